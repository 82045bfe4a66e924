//! Rotary position embedding: pairs of a head's elements rotate by angles that depend on their place.

use runtime::{Args, Context, Ints, Op, OpResult, Outputs, bail, ensure, halves_via_f32};

use super::heads::Heads;

/// Operands: heads in either layout of attention, cosines, sines, and optionally positions.
///
/// The tables have a row for each position, or without positions for each entry and place. A
/// single position is that of every entry's first place.
#[derive(Debug)]
pub struct Rotary {
    /// If it is needed and not given, the tables cover whole heads.
    pub heads: Option<usize>,
    /// How many of a head's first elements rotate. By default as many as the tables cover.
    pub rotated: Option<usize>,
    /// Whether neighbours pair up, and not elements half of the rotated ones apart.
    pub is_interleaved: bool,
}

impl Op for Rotary {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [x, cosines, sines] = args.tensors()?;
        halves_via_f32!(self, args, cx, x.dtype());
        let (Some(&width), &[.., pairs @ 1..=usize::MAX]) = (x.shape().last(), cosines.shape())
        else {
            bail!("the tables have no columns");
        };
        let Heads { batch, count, len, size, is_joined, .. } =
            Heads::of(x, self.heads.or(Some(width / (2 * pairs))))?;
        let rotated = self.rotated.unwrap_or(2 * pairs);
        let fits = rotated <= size && rotated == 2 * pairs && cosines.shape() == sines.shape();
        ensure!(fits, "tables of {pairs} columns cannot rotate {rotated} of {size} elements");
        let rows = table_rows(args, batch, len, cosines.len() / pairs)?;
        let mut result = args.take(0)?;
        let (cosines, sines) =
            (args.tensor(1)?.as_slice::<f32>()?, args.tensor(2)?.as_slice::<f32>()?);
        cx.cpu.for_each_rows(result.as_mut_slice::<f32>()?, size, 2 * size, |range, part| {
            for (index, head) in range.zip(part.chunks_exact_mut(size)) {
                let token =
                    if is_joined { index / count } else { index / len / count * len + index % len };
                let row = rows[token] as usize * pairs;
                let angles = cosines[row..][..pairs].iter().zip(&sines[row..][..pairs]);
                if self.is_interleaved {
                    let pairs = head.as_chunks_mut().0.iter_mut();
                    pairs.zip(angles).for_each(|([a, b], angle)| rotate(a, b, angle));
                } else {
                    let (front, back) = head.split_at_mut(pairs);
                    let pairs = front.iter_mut().zip(back);
                    pairs.zip(angles).for_each(|((a, b), angle)| rotate(a, b, angle));
                }
            }
        });
        Ok(result.into())
    }
}

#[inline]
fn rotate(a: &mut f32, b: &mut f32, (cosine, sine): (&f32, &f32)) {
    (*a, *b) = (cosine * *a - sine * *b, sine * *a + cosine * *b);
}

/// The row of the tables for each entry and place.
fn table_rows(args: &Args, batch: usize, len: usize, available: usize) -> OpResult<Ints> {
    let tokens = 0..(batch * len).min(args.tensor(0)?.len()) as i64;
    let rows: Ints = match args.optional(3)? {
        None => {
            ensure!(available == batch * len, "the tables need a row for each entry and place");
            tokens.collect()
        }
        Some(positions) if positions.shape() == [batch, len] => args.ints(3)?,
        Some(_) => {
            let first = args.int(3)?;
            tokens.map(|token| first.saturating_add(token % len as i64)).collect()
        }
    };
    match rows.iter().find(|&&row| !(0..available as i64).contains(&row)) {
        Some(row) => bail!("the position {row} is out of range for tables of {available} rows"),
        None => Ok(rows),
    }
}
