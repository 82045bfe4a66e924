//! Colour spaces and adjustments, for images whose last axis is the channels.

use ndtensor::{DType, Element};
use num_traits::Float;
use runtime::{Args, Context, Op, OpResult, Outputs, bail, dispatch, ensure, halves_via_f32};

/// Changes each pixel of three channels by itself. Operand 1 is the amount of an adjustment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recolor {
    RgbToHsv,
    HsvToRgb,
    /// By a fraction of the colour wheel.
    TurnHue,
    ScaleSaturation,
}

impl Op for Recolor {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let dtype = args.tensor(0)?.dtype();
        halves_via_f32!(self, args, cx, dtype);
        ensure!(args.tensor(0)?.shape().last() == Some(&3), "a pixel must have three channels");
        dispatch!(dtype, float, T => self.apply::<T>(args, cx))
    }
}

impl Recolor {
    fn apply<T: Element + Float + From<u8>>(
        self,
        args: &mut Args,
        cx: &Context,
    ) -> OpResult<Outputs> {
        let amount = if args.has(1) { args.scalar::<T>(1)? } else { T::zero() };
        let mut images = args.take(0)?;
        cx.cpu.for_each_rows(images.as_mut_slice::<T>()?, 3, 32, |_, part| {
            for pixel in part.as_chunks_mut().0 {
                *pixel = match self {
                    Self::RgbToHsv => {
                        let (hue, low, high) = hue_and_range(*pixel);
                        [hue, saturation(low, high), high]
                    }
                    Self::HsvToRgb => rgb(pixel[0], pixel[2] * (T::one() - pixel[1]), pixel[2]),
                    Self::TurnHue => {
                        let (hue, low, high) = hue_and_range(*pixel);
                        rgb(hue + amount - (hue + amount).floor(), low, high)
                    }
                    Self::ScaleSaturation => {
                        let (hue, low, high) = hue_and_range(*pixel);
                        let scaled = (saturation(low, high) * amount).max(T::zero()).min(T::one());
                        rgb(hue, high * (T::one() - scaled), high)
                    }
                };
            }
        });
        Ok(images.into())
    }
}

/// The hue in [0, 1), the least channel and the greatest.
fn hue_and_range<T: Float + From<u8>>([red, green, blue]: [T; 3]) -> (T, T, T) {
    let (low, high) = (red.min(green).min(blue), red.max(green).max(blue));
    let (sixths, lead): (u8, T) = match high {
        _ if high == low => return (T::zero(), low, high),
        _ if high == red => (0, green - blue),
        _ if high == green => (2, blue - red),
        _ => (4, red - green),
    };
    let hue = (lead / (high - low) + sixths.into()) / 6.into();
    (if hue < T::zero() { hue + T::one() } else { hue }, low, high)
}

fn saturation<T: Float>(low: T, high: T) -> T {
    if high > T::zero() { (high - low) / high } else { T::zero() }
}

fn rgb<T: Float + From<u8>>(hue: T, low: T, high: T) -> [T; 3] {
    let from = |sixths: u8| (hue * 6.into() - sixths.into()).abs();
    let shares = [from(3) - T::one(), -from(2) + 2.into(), -from(4) + 2.into()];
    shares.map(|share| low + (high - low) * share.max(T::zero()).min(T::one()))
}

/// Scales each channel's distance from its mean over the image by operand 1.
#[derive(Debug)]
pub struct ScaleContrast;

impl Op for ScaleContrast {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (images, factor) = (args.tensor(0)?, args.scalar::<f32>(1)?);
        let &[.., height, width, channels] = images.shape() else {
            bail!("an image has three axes")
        };
        if images.is_empty() {
            return Ok(images.clone().into());
        }
        let mut result = cx.cast(images, DType::F32)?;
        for image in result.as_mut_slice::<f32>()?.chunks_mut(height * width * channels) {
            for channel in 0..channels {
                let sum: f64 =
                    image[channel..].iter().step_by(channels).map(|&x| f64::from(x)).sum();
                let mean = (sum / (height * width) as f64) as f32;
                let plane = image[channel..].iter_mut().step_by(channels);
                plane.for_each(|x| *x = (*x - mean) * factor + mean);
            }
        }
        Ok(cx.cast(&result, images.dtype())?.into())
    }
}
