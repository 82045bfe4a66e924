//! The gradient of a pooling. Of equal maxima, the first gets all of it.

use ndtensor::{DType, Element, Tensor};
use num_traits::{Float, FromPrimitive};
use runtime::{Args, Context, Op, OpResult, Outputs, dispatch, ensure, halves_via_f32};
use tensorill_kernels::max_pool_gradient;

use super::pool::{MaxPoolBy, Pool, Pooling, pooled_shape, taps_on_padded};
use super::window::{
    Axis, Image, for_each_tap, has_vector_kernels, in_channels_last, kernel_extents,
    kernel_windows, to_channels_last,
};
use crate::movement::transpose;
use crate::util::expect_same_dtype;

/// Operands: the pooling's, and as the fourth its cotangent.
#[derive(Debug)]
pub enum PoolGradient {
    Of(Pool),
    By(MaxPoolBy),
}

impl Op for PoolGradient {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (images, cotangent) = (args.tensor(0)?, args.tensor(3)?);
        halves_via_f32!(self, args, cx, expect_same_dtype(images, cotangent)?);
        let (pool, added) = match self {
            Self::Of(pool) => (pool.clone(), &[][..]),
            Self::By(op) => op.as_pool(args)?,
        };
        let [x, cotangent] = [images, cotangent].map(|x| x.reshape(&[x.shape(), added].concat()));
        let (is_first, mut cotangent) = (pool.window.channels_first, cotangent?);
        if is_first {
            cotangent = transpose(cx, &cotangent, &to_channels_last(cotangent.rank()))?;
        }
        let result = in_channels_last(
            cx,
            is_first,
            &x?,
            |cx, x| dispatch!(x.dtype(), float, T => spread::<T>(cx, &pool, x, &cotangent)),
        )?;
        Ok(result.into_shape(images.shape())?.into())
    }
}

fn spread<T: Element + Float + FromPrimitive>(
    cx: &mut Context,
    pool: &Pool,
    x: &Tensor,
    cotangent: &Tensor,
) -> OpResult<Tensor> {
    let image = Image::of(x.shape())?;
    let axes = pool.place(image.spatial)?;
    let expected = pooled_shape(&image, &axes);
    ensure!(
        cotangent.shape() == &expected[..],
        "the cotangent must have the shape {expected:?}, channels last"
    );
    if x.is_empty() || cotangent.is_empty() {
        return cx.zeros(T::DTYPE, x.shape());
    }
    let mut result = cx.alloc(T::DTYPE, x.shape())?;
    if (pool.pooling, T::DTYPE) == (Pooling::Max, DType::F32) && has_vector_kernels(axes.len()) {
        let (windows, extents) = (kernel_windows(&axes), kernel_extents(&axes));
        let (sizes, operands) =
            ([image.batch, image.channels], [x.as_slice()?, cotangent.as_slice()?]);
        max_pool_gradient(cx.cpu, sizes, &windows, &extents, operands, result.as_mut_slice()?);
        return Ok(result);
    }
    let (values, slopes) = (x.as_slice::<T>()?, cotangent.as_slice::<T>()?);
    let (len, pooled_len) = (values.len() / image.batch, slopes.len() / image.batch);
    cx.cpu.for_each_rows(result.as_mut_slice::<T>()?, len, 4 * len, |images, block| {
        let (mut places, mut state) = (Vec::new(), vec![T::zero(); 2 * image.channels]);
        for (index, sums) in images.zip(block.chunks_exact_mut(len)) {
            sums.fill(T::zero());
            for (position, slopes) in
                slopes[index * pooled_len..][..pooled_len].chunks_exact(image.channels).enumerate()
            {
                places.clear();
                for_each_tap(&axes, position, &mut |_, place| places.push(place * image.channels));
                window(
                    pool.pooling,
                    (&axes, position),
                    &places,
                    [&values[index * len..], slopes],
                    &mut state,
                    sums,
                );
            }
        }
    });
    Ok(result)
}

/// Adds one pixel's `slopes` to the `sums` at the `places` of its window.
fn window<T: Float + FromPrimitive>(
    pooling: Pooling,
    at: (&[Axis], usize),
    places: &[usize],
    [values, slopes]: [&[T]; 2],
    state: &mut [T],
    sums: &mut [T],
) {
    let (number, channels) = (|x: f64| T::from_f64(x).unwrap_or(T::nan()), slopes.len());
    let (best, left) = state.split_at_mut(channels);
    left.copy_from_slice(slopes);
    best.fill(if pooling == Pooling::Max { T::neg_infinity() } else { T::zero() });
    for row in places.iter().map(|&place| &values[place..][..channels]) {
        let pairs = best.iter_mut().zip(row);
        match pooling {
            Pooling::Max => pairs.for_each(|(best, &x)| *best = if x > *best { x } else { *best }),
            Pooling::Norm { power } => {
                pairs.for_each(|(total, &x)| *total = *total + x.abs().powf(number(power)))
            }
            Pooling::Mean { .. } => {}
        }
    }
    let count = number(if pooling == (Pooling::Mean { counts_padding: true }) {
        taps_on_padded(at.0, at.1)
    } else {
        places.len() as f64
    });
    for &place in places {
        let all = sums[place..][..channels]
            .iter_mut()
            .zip(&values[place..][..channels])
            .zip(best.iter().zip(&mut *left));
        match pooling {
            // What a tap takes is gone for the later ones.
            Pooling::Max => all.for_each(|((sum, x), (best, left))| {
                (*sum, *left) = if x == best { (*sum + *left, T::zero()) } else { (*sum, *left) };
            }),
            Pooling::Mean { .. } => {
                all.for_each(|((sum, _), (_, slope))| *sum = *sum + *slope / count)
            }
            Pooling::Norm { power } => {
                all.filter(|((_, x), _)| !x.is_zero()).for_each(|((sum, &x), (total, slope))| {
                    *sum = *sum
                        + *slope * x.abs().powf(number(power)) / x
                            * total.powf(number(power.recip() - 1.0));
                })
            }
        }
    }
}
