//! Sums, means and extremes along one axis.
//!
//! Long sums are added up in blocks, which keeps rounding errors small. The blocks depend on the
//! shape alone.

use crate::Cpu;
use crate::cpu::{blocks, even_part};
use crate::memory::Scratch;
use crate::simd::{Vector, dispatch};
use crate::window::volume;

/// The vectors that are combined side by side.
const WIDTH: usize = 4;
/// The most values that one lane combines before its total is set aside.
const BLOCK: usize = 32;
/// A few long reductions are cut into this many parts, which threads can share.
const PARTS: usize = 16;

/// How values are combined. NaN gives NaN in all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    /// The sum; zero of nothing.
    Sum,
    /// The mean; NaN of nothing.
    Mean,
    /// The largest; minus infinity of nothing.
    Max,
    /// The smallest; infinity of nothing.
    Min,
}

/// Reduces `[outer, len, inner]` to `[outer, inner]`.
///
/// Rows are reduced with an `inner` of one, and columns with an `outer` of one. The mean over all
/// positions of a channels-last array takes `[batch, positions, channels]`.
///
/// # Panics
/// If a length disagrees with the shape.
pub fn reduce(
    cpu: &Cpu,
    reduction: Reduction,
    shape: [usize; 3],
    input: &[f32],
    output: &mut [f32],
) {
    let [outer, len, inner] = shape;
    assert_eq!(input.len(), volume(&shape), "wrong input length");
    assert_eq!(output.len(), volume(&[outer, inner]), "wrong output length");
    let in_parts = outer < PARTS && len >= PARTS * PARTS && input.len() >= 32 * 1024;
    if in_parts {
        let mut totals = Scratch::new(PARTS * output.len());
        cpu.for_each_rows(&mut totals, inner, len / PARTS * inner, |indices, totals| {
            for (index, total) in indices.zip(totals.chunks_exact_mut(inner)) {
                let (part, first) = (even_part(len, PARTS, index % PARTS), index / PARTS * len);
                let values = &input[(first + part.start) * inner..(first + part.end) * inner];
                reduce_serially(cpu, reduction, [part.len(), inner], values, total);
            }
        });
        reduce_serially(cpu, reduction, [PARTS, inner], &totals, output);
    } else {
        cpu.for_each_rows(output, inner, len.saturating_mul(inner), |indices, output| {
            let values = &input[indices.start * len * inner..indices.end * len * inner];
            reduce_serially(cpu, reduction, [len, inner], values, output);
        });
    }
    if reduction == Reduction::Mean {
        output.iter_mut().for_each(|sum| *sum /= len as f32);
    }
}

fn reduce_serially(
    cpu: &Cpu,
    reduction: Reduction,
    shape: [usize; 2],
    input: &[f32],
    output: &mut [f32],
) {
    dispatch!(cpu, V => match reduction {
        Reduction::Sum | Reduction::Mean => each::<V, Sum>(shape, input, output),
        Reduction::Max => each::<V, Max>(shape, input, output),
        Reduction::Min => each::<V, Min>(shape, input, output),
    })
}

pub(crate) trait Combine {
    const NEUTRAL: f32;

    fn combine<V: Vector>(a: V, b: V) -> V;
}

macro_rules! combiner {
    ($name:ident, $neutral:expr, $method:ident) => {
        pub(crate) struct $name;

        impl Combine for $name {
            const NEUTRAL: f32 = $neutral;

            #[inline(always)]
            fn combine<V: Vector>(a: V, b: V) -> V {
                a.$method(b)
            }
        }
    };
}
combiner!(Sum, 0.0, add);
combiner!(Max, f32::NEG_INFINITY, maximum);
combiner!(Min, f32::INFINITY, minimum);
combiner!(MaxOfNumbers, f32::NEG_INFINITY, at_least);

#[inline(always)]
fn each<V: Vector, C: Combine>([len, inner]: [usize; 2], input: &[f32], output: &mut [f32]) {
    for (index, output) in output.chunks_exact_mut(inner).enumerate() {
        let values = &input[index * len * inner..][..len * inner];
        if inner == 1 {
            output[0] = reduce_row::<V, C>(
                values,
                #[inline(always)]
                |x| x,
            );
            continue;
        }
        output.fill(C::NEUTRAL);
        let wide = inner - inner % (WIDTH * V::LANES);
        for rows in values.chunks(BLOCK * inner) {
            for part in blocks(0..wide, WIDTH * V::LANES) {
                add_columns::<V, C, WIDTH>(&rows[part.start..], inner, &mut output[part]);
            }
            for part in blocks(wide..inner, V::LANES) {
                add_columns::<V, C, 1>(&rows[part.start..], inner, &mut output[part]);
            }
        }
    }
}

/// Combines what an `#[inline(always)]` function makes of each value.
#[inline(always)]
pub(crate) fn reduce_row<V: Vector, C: Combine>(values: &[f32], map: impl Fn(V) -> V) -> f32 {
    let neutral = V::splat(C::NEUTRAL);
    let (wide, mut rest) = values.split_at(values.len() - values.len() % (WIDTH * V::LANES));
    let mut total = neutral;
    for block in wide.chunks(BLOCK * WIDTH * V::LANES) {
        let mut totals = [neutral; WIDTH];
        for group in block.chunks_exact(WIDTH * V::LANES) {
            for v in 0..WIDTH {
                totals[v] = C::combine(totals[v], map(V::read(&group[v * V::LANES..])));
            }
        }
        let halves = (C::combine(totals[0], totals[1]), C::combine(totals[2], totals[3]));
        total = C::combine(total, C::combine(halves.0, halves.1));
    }
    while let Some(vector) = rest.split_off(..V::LANES) {
        total = C::combine(total, map(V::read(vector)));
    }
    if !rest.is_empty() {
        total = C::combine(total, map(V::read(rest)).first_or(rest.len(), neutral));
    }
    total.fold(
        #[inline(always)]
        |a, b| C::combine(a, b),
    )
}

/// Combines the leading columns of some rows into `output`, which has `N` vectors.
#[inline(always)]
fn add_columns<V: Vector, C: Combine, const N: usize>(
    rows: &[f32],
    stride: usize,
    output: &mut [f32],
) {
    let len = if N == 1 { output.len() } else { N * V::LANES };
    let mut totals = [V::splat(C::NEUTRAL); N];
    for row in rows.chunks(stride) {
        for v in 0..N {
            totals[v] = C::combine(totals[v], V::read(&row[..len][v * V::LANES..]));
        }
    }
    for v in 0..N {
        let output = &mut output[..len][v * V::LANES..];
        C::combine(V::read(output), totals[v]).write(output);
    }
}
