//! The two halves of batch norm: statistics by channel, and an affine map by channel.

use ndtensor::{DType, Tensor};
use runtime::{
    Args, ChannelsLast, Context, Dims, Op, OpResult, Outputs, Role, Site, Stages, bail, ensure,
    halves_via_f32,
};

use crate::elementwise::Binary;
use crate::reduce::Reduction;

/// Operands: images, then a factor and an addend for each channel.
#[derive(Clone, Copy, Debug)]
pub struct ScaleShift {
    pub channels_first: bool,
}

impl Op for ScaleShift {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [x, scale, shift] = args.tensors()?;
        halves_via_f32!(self, args, cx, x.dtype());
        let channels = from_channels(x, self.channels_first)?;
        let mut along_channels = |values: &Tensor| {
            let fits = channels.starts_with(values.shape());
            ensure!(fits, "the statistics do not have one value for each channel");
            let mut shape = Dims::from_slice(values.shape());
            shape.resize(channels.len(), 1);
            Ok(cx.cast(values, x.dtype())?.into_shape(&shape)?)
        };
        let (scale, shift) = (along_channels(scale)?, along_channels(shift)?);
        let scaled = cx.run(&Binary::Mul, [args.take_value(0), scale.into()])?.into_first()?;
        cx.run(&Binary::Add, [scaled.into(), shift.into()])
    }

    fn role(&self) -> Role {
        Role::SameShape
    }

    fn channels_last(&self, at: &dyn Site, rank: Option<usize>) -> Option<ChannelsLast> {
        let has_vectors =
            [1, 2].iter().all(|&slot| at.constant(slot).is_some_and(|x| x.rank() == 1));
        ChannelsLast::of(
            Self { channels_first: false },
            rank.filter(|_| self.channels_first && has_vectors)?,
        )
    }

    fn stages(&self, _: &dyn Site) -> Option<Stages> {
        use tensorill_kernels::Binary::{Add, Mul};
        (!self.channels_first).then(|| Stages::per_channel(&[Mul, Add]))
    }
}

/// Gives each channel's mean, variance and unbiased variance: as f64 for f64 images, else as f32.
#[derive(Debug)]
pub struct ChannelMoments {
    pub channels_first: bool,
}

impl Op for ChannelMoments {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let x = args.tensor(0)?;
        let sizes = from_channels(x, self.channels_first)?;
        let (channels, run) = (sizes[0], sizes[1..].iter().product::<usize>());
        let count = (x.len() / channels.max(1)) as f64;
        let wide = cx.cast(x, DType::F64)?;
        let mut average = |term: &dyn Fn(usize, f64) -> f64, count: f64| {
            let mut sums = cx.zeros(DType::F64, &[channels])?;
            let totals = sums.as_mut_slice::<f64>()?;
            for (at, &value) in wide.as_slice::<f64>()?.iter().enumerate() {
                totals[at / run % channels] += term(at / run % channels, value);
            }
            totals.iter_mut().for_each(|total| *total /= count);
            OpResult::Ok(sums)
        };
        let mean = average(&|_, value| value, count)?;
        let means = mean.to_vec::<f64>()?;
        let deviation = |channel: usize, value: f64| (value - means[channel]).powi(2);
        let moments =
            [mean, average(&deviation, count)?, average(&deviation, (count - 1.0).max(1.0))?];
        let dtype = if x.dtype() == DType::F64 { DType::F64 } else { DType::F32 };
        moments.iter().map(|moment| cx.cast(moment, dtype)).collect()
    }
}

/// The sizes of the channel axis and of those after it.
fn from_channels(x: &Tensor, channels_first: bool) -> OpResult<&[usize]> {
    match x.shape() {
        // A vector is a batch with one channel.
        [_] if channels_first => Ok(&[1]),
        [] | [_] => bail!("the input needs a batch axis and a channel axis"),
        shape => Ok(&shape[if channels_first { 1 } else { shape.len() - 1 }..]),
    }
}

/// The sum of each channel: the gradient of a bias.
#[derive(Clone, Copy, Debug)]
pub struct ChannelSums {
    pub channels_first: bool,
}

impl Op for ChannelSums {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let x = args.tensor(0)?;
        halves_via_f32!(self, args, cx, x.dtype());
        let sizes = from_channels(x, self.channels_first)?;
        let summed = Vec::from_iter(
            (0..x.rank()).map(|axis| x.rank() == 1 || axis != x.rank() - sizes.len()),
        );
        Ok(Reduction::Sum.apply(cx, x, &summed)?.into_shape(&sizes[..1])?.into())
    }
}
