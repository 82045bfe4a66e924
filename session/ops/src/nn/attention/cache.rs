//! A KV cache whose entries differ in length, and which may have spare room.

use std::sync::Arc;

use ndtensor::{DType, Tensor};
use runtime::{
    Args, Cache, CacheUse, Context, Dims, Op, OpResult, Outputs, bail, ensure, halves_via_f32,
    is_half, to_size,
};

use super::heads::Heads;
use crate::util::sizes;

/// Finds where each entry's new keys go.
///
/// Operands: the queries, the index of each entry's last key, the greatest length, and optionally
/// positions and how many of each entry's queries are no padding. Results: how many keys each entry
/// had, how many it has now, how many places it fills, and the positions to rotate by.
#[derive(Debug)]
pub struct CacheLengths;

impl Op for CacheLengths {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let &[batch, len, _] = args.tensor(0)?.shape() else {
            bail!("the queries must have three axes")
        };
        let (lasts, total) = (args.ints(1)?, args.int(2)?);
        let fits = lasts.len() == batch && lasts.iter().all(|last| (0..total).contains(last));
        ensure!(
            fits,
            "each of {batch} entries needs a last key below {total}, but they are {lasts:?}"
        );
        let counts = args.has(4).then(|| args.dims(4)).transpose()?;
        let fits = counts
            .as_ref()
            .is_none_or(|all| all.len() == batch && all.iter().all(|&count| count <= len));
        ensure!(fits, "each of {batch} entries needs a number of queries up to {len}");

        // A first prompt is padded on the right.
        let is_first = counts.is_none() && total == len as i64;
        let ends = lasts.iter().map(|&last| to_size(last + 1)).collect::<OpResult<Dims>>()?;
        let start = |(entry, &end): (usize, &usize)| match &counts {
            _ if is_first => Some(0),
            Some(counts) => end.checked_sub(counts[entry]),
            None => end.checked_sub(len),
        };
        let Some(starts) = ends.iter().enumerate().map(start).collect::<Option<Dims>>() else {
            bail!("the lengths {ends:?} have no room for {len} new keys");
        };
        // Its padding goes into the cache too, though no query sees it.
        let filled: Dims = ends.iter().map(|&end| if is_first { len } else { end }).collect();
        let positions = match args.optional(3)? {
            // A first prompt counts on from the first position, whatever the others say.
            Some(given) if is_first => given.reshape(&[given.len()])?.rows(0..1)?,
            Some(given) => given.clone(),
            None => {
                let places = |(&start, &end)| {
                    (start..).take(len).map(move |at: usize| at.min(end - 1) as i64)
                };
                cx.collect(&[batch, len], starts.iter().zip(&filled).flat_map(places))?
            }
        };
        Ok([sizes(cx, &starts)?, sizes(cx, &ends)?, sizes(cx, &filled)?, positions].into())
    }
}

/// Gives the cache with new keys or values in it, and zeros after each entry's last.
///
/// Operands: the new ones as `[batch, length, heads * size]`, the cache if there is one, the first
/// and third lengths from [`CacheLengths`], and the least number of places.
#[derive(Debug)]
pub struct AppendToCache {
    pub heads: Option<usize>,
}

impl Op for AppendToCache {
    fn on_cache(&self, slot: usize) -> CacheUse {
        if slot == 1 { CacheUse::PassOn(0) } else { CacheUse::Copy }
    }

    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        halves_via_f32!(self, args, cx, args.tensor(0)?.dtype());
        let carried =
            args.value(1).cache().is_some().then(|| args.take_value(1).into_object::<Cache>());
        let carried = carried.transpose()?;
        let new = Heads::of(args.tensor(0)?, self.heads)?;
        let Heads { batch, count, size, .. } = new;
        let room = match carried.as_ref().map(|old| old.shape()).or(args.shape(1).ok()) {
            None => 0,
            Some(&[b, c, room, s]) if (b, c, s) == (batch, count, size) => room,
            Some(_) => bail!("the cache must have {batch} entries of {count} heads of size {size}"),
        };
        let (starts, ends) = (args.dims(2)?, args.dims(3)?);
        let places = room.max(usize::try_from(args.int(4)?).unwrap_or(0));
        let fits = |(&start, &end): (&usize, &usize)| {
            start <= room && (start..=places.min(start + new.len)).contains(&end)
        };
        let fits = [starts.len(), ends.len()] == [batch; 2] && starts.iter().zip(&ends).all(fits);
        ensure!(fits, "a cache of {room} places cannot go from the lengths {starts:?} to {ends:?}");

        if let Some(old) = carried {
            return Ok(Arc::new(write_in_place(cx, old, new, [&starts, &ends], places)?).into());
        }
        let old = args.optional(1)?.map_or(Ok(&[][..]), Tensor::as_slice)?;
        let mut cache = cx.alloc(DType::F32, &[batch, count, places, size])?;
        cx.cpu.for_each_rows(cache.as_mut_slice::<f32>()?, size, size / 2, |rows, mut rest| {
            while !rest.is_empty() {
                let row = rows.end - rest.len() / size;
                let (head, place, entry) = (row / places, row % places, row / places / count);
                let len = starts[entry].saturating_sub(place).clamp(1, rest.len() / size) * size;
                let run;
                (run, rest) = rest.split_at_mut(len);
                match place.checked_sub(starts[entry]) {
                    None => run.copy_from_slice(&old[(head * room + place) * size..][..len]),
                    Some(at) if place < ends[entry] => {
                        run.copy_from_slice(new.vector(entry, head % count, at))
                    }
                    Some(_) => run.fill(0.0),
                }
            }
        });
        Ok(cache.into())
    }
}

fn write_in_place(
    cx: &mut Context,
    mut old: Arc<Cache>,
    new: Heads,
    [starts, ends]: [&Dims; 2],
    places: usize,
) -> OpResult<Cache> {
    let (dtype, room, size) = (old.dtype(), old.shape()[2], new.size);
    ensure!(dtype == DType::F32 || is_half(dtype), "a cache of {dtype} is not supported");
    // A short entry's new keys replace its padding, which only the caller's state may still see.
    let first = starts.iter().copied().min().unwrap_or(room);
    if !old.is_private() && first < room {
        old = Arc::new(old.to_tensor(Some(cx))?.into());
    }
    old.extend(cx, 2, first..places, |data| {
        let lane = (data.shape()[1] * size).max(1);
        for (head, rows) in data.as_mut_slice::<f32>()?.chunks_exact_mut(lane).enumerate() {
            let entry = head / new.count;
            rows[room * size..places * size].fill(0.0);
            for (at, place) in (starts[entry]..ends[entry]).enumerate() {
                rows[place * size..][..size].copy_from_slice(new.vector(
                    entry,
                    head % new.count,
                    at,
                ));
            }
        }
        Ok(())
    })
}
