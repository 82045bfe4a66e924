//! Greyscale dilation: a depthwise convolution with the maximum for a sum and a sum for a product.

use ndtensor::DType;
use runtime::{Args, Context, Op, OpResult, Outputs, bail, ensure};

use crate::nn::window::{Image, Window, for_each_tap};

/// Operands: channels-last images, and a filter `[taps.., channels]`.
#[derive(Debug)]
pub struct Dilation(pub Window);

impl Op for Dilation {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [images, filter] = args.tensors()?;
        let image = Image::of(images.shape())?;
        let [taps @ .., channels] = filter.shape() else { bail!("a scalar is no filter") };
        ensure!(*channels == image.channels, "the images and the filter differ in channels");
        let axes = self.0.place(image.spatial, taps)?;
        let shape = image.resized(axes.iter().map(|axis| axis.output), *channels);

        let (values, offsets) = (cx.cast(images, DType::F64)?, cx.cast(filter, DType::F64)?);
        let (values, offsets) = (values.as_slice::<f64>()?, offsets.as_slice::<f64>()?);
        let mut result = cx.collect(&shape, std::iter::repeat(f64::from(f32::MIN)))?;
        let positions: usize = axes.iter().map(|axis| axis.output).product();
        for (pixel, best) in
            result.as_mut_slice::<f64>()?.chunks_exact_mut((*channels).max(1)).enumerate()
        {
            for_each_tap(&axes, pixel % positions, &mut |tap, place| {
                let values = &values[(pixel / positions * image.places() + place) * channels..];
                for ((best, value), offset) in
                    best.iter_mut().zip(values).zip(&offsets[tap * channels..])
                {
                    *best = best.max(value + offset);
                }
            });
        }
        Ok(cx.cast(&result, images.dtype())?.into())
    }
}
