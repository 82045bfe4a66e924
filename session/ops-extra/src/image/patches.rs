//! Between images and the contents of a window that slides over them.

use ops::nn::{Image, Window, for_each_tap};
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, bail, dispatch, ensure, halves_via_f32};

/// Each window of channels-last images as one pixel, whose channels are by tap and then by channel.
#[derive(Debug)]
pub struct ExtractPatches {
    pub window: Window,
    pub taps: Vec<usize>,
}

impl Op for ExtractPatches {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let x = args.tensor(0)?;
        let image = Image::of(x.shape())?;
        let axes = self.window.place(image.spatial, &self.taps)?;
        let channels = image.channels;
        let depth = self.taps.iter().fold(channels, |depth, &taps| depth.saturating_mul(taps));
        let mut result =
            cx.zeros(x.dtype(), &image.resized(axes.iter().map(|axis| axis.output), depth))?;
        let places: usize = axes.iter().map(|axis| axis.output).product();
        dispatch!(x.dtype(), width, T => {
            let pixels = x.as_bits::<T>()?;
            cx.cpu.for_each_rows(result.as_bits_mut::<T>()?, depth, depth, |range, part| {
                for (index, patch) in range.zip(part.chunks_exact_mut(depth)) {
                    let pixels = &pixels[index / places * image.places() * channels..];
                    for_each_tap(&axes, index % places, &mut |tap, place| {
                        patch[tap * channels..][..channels].clone_from_slice(&pixels[place * channels..][..channels]);
                    });
                }
            });
        });
        Ok(result.into())
    }
}

/// Adds windows up into channels-first images.
///
/// Operands: the windows by image, channel and tap, and position; the images' size; the window's.
#[derive(Debug)]
pub struct Col2Im(pub Window);

impl Op for Col2Im {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (x, size, taps) = (args.tensor(0)?, args.dims(1)?, args.dims(2)?);
        halves_via_f32!(self, args, cx, x.dtype());
        let [batch, depth, places] = super::sizes_of(x, "the columns")?;
        Image::of(&[&[batch], &size[..], &[1]].concat())?;
        let axes = self.0.place(&size, &taps)?;
        let tap_count = taps.iter().fold(1usize, |count, &taps| count.saturating_mul(taps));
        let windows = axes.iter().fold(1usize, |count, axis| count.saturating_mul(axis.output));
        let is_valid = depth.is_multiple_of(tap_count) && places == windows;
        ensure!(is_valid, "the columns are not those of {windows} windows of {tap_count} taps");
        let mut result = cx.zeros(x.dtype(), &[&[batch, depth / tap_count], &size[..]].concat())?;
        let plane_len = size.iter().product();
        dispatch!(x.dtype(), float, T => {
            let columns = x.as_slice::<T>()?;
            let len = tap_count * places;
            cx.cpu.for_each_rows(result.as_mut_slice::<T>()?, plane_len, len, |range, part| {
                for (index, plane) in range.zip(part.chunks_exact_mut(plane_len)) {
                    let columns = &columns[index * len..];
                    for window in 0..places {
                        for_each_tap(&axes, window, &mut |tap, at| plane[at] += columns[tap * places + window]);
                    }
                }
            });
        });
        Ok(result.into())
    }
}

/// Puts the maxima of a pooling back where they were found, with zeros between them.
///
/// Operands: the maxima, their row-major places, and optionally the result's shape.
#[derive(Debug)]
pub struct MaxUnpool {
    pub window: Window,
    pub taps: Vec<usize>,
}

impl Op for MaxUnpool {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [x, places] = args.tensors()?;
        ensure!(x.shape() == places.shape(), "the values and the indices differ in shape");
        ensure!(x.rank() == self.taps.len() + 2, "the window does not fit the values");
        let shape = if args.has(2) { args.dims(2)? } else { self.unpooled(x.shape())? };
        let mut result = cx.zeros(x.dtype(), &shape)?;
        dispatch!(x.dtype(), width, T => {
            let targets = result.as_bits_mut::<T>()?;
            for (value, &place) in x.as_bits::<T>()?.iter().zip(places.as_slice::<i64>()?) {
                match usize::try_from(place).ok().and_then(|place| targets.get_mut(place)) {
                    Some(target) => target.clone_from(value),
                    None => bail!("the index {place} is out of range for the shape {shape:?}"),
                }
            }
        });
        Ok(result.into())
    }
}

impl MaxUnpool {
    fn unpooled(&self, pooled: &[usize]) -> OpResult<Dims> {
        self.window.check_rank(self.taps.len())?;
        let mut shape = Dims::from_slice(pooled);
        for (axis, size) in shape[2..].iter_mut().enumerate() {
            let (stride, _, span) = self.window.steps(axis, self.taps[axis])?;
            let (before, after) = self.window.padding.split(axis, || 0);
            let padded = size.saturating_sub(1).saturating_mul(stride).saturating_add(span);
            *size = padded.saturating_sub(before).saturating_sub(after);
        }
        Ok(shape)
    }
}
