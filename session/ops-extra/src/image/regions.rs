//! Ops that cut boxes out of images and bring them to one size.

use ndtensor::{DType, Element, Tensor};
use num_traits::Float;
use ops::nn::resize::Between;
use runtime::{Args, Context, Op, OpResult, Outputs, bail, dispatch, ensure, halves_via_f32};

use super::samples::{Beyond, Interpolation, Samples};
use super::sizes_of;

/// The image that each of `boxes` lies in, once both operands are checked.
fn owners(boxes: &Tensor, numbers: &[i64], batch: usize) -> OpResult<Vec<usize>> {
    let fits = boxes.shape() == [numbers.len(), 4] || (boxes.is_empty() && numbers.is_empty());
    ensure!(fits, "each box needs four coordinates and the number of its image");
    numbers.iter().map(|&number| owner(number, batch)).collect()
}

fn owner(number: i64, batch: usize) -> OpResult<usize> {
    let is_valid = (0..batch as i64).contains(&number);
    ensure!(is_valid, "a box is in image {number}, but there are {batch}");
    Ok(number as usize)
}

/// Operands: channels-last images, boxes as fractions (top, left, bottom, right), the number of
/// each box's image, and the crops' height and width.
#[derive(Debug)]
pub struct CropAndResize {
    pub is_linear: bool,
    pub fill: f32,
}

impl Op for CropAndResize {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [images, boxes] = args.tensors()?;
        let [batch, height, width, channels] = sizes_of(images, "the images")?;
        let owners = owners(boxes, &args.ints(2)?, batch)?;
        let [rows @ 1..=usize::MAX, columns @ 1..=usize::MAX] = args.dims(3)?[..] else {
            bail!("the crop size must be two positive numbers");
        };
        ensure!(height > 0 && width > 0, "the images are empty");
        let wide = cx.cast(images, DType::F32)?;
        let (pixels, boxes) = (wide.as_slice::<f32>()?, boxes.as_slice::<f32>()?.as_chunks().0);
        let mut crops = cx.alloc(DType::F32, &[owners.len(), rows, columns, channels])?;
        let row_len = columns * channels;
        cx.cpu.for_each_rows(crops.as_mut_slice::<f32>()?, row_len, 4 * row_len, |range, part| {
            for (row, target) in range.zip(part.chunks_exact_mut(row_len)) {
                let [top, left, bottom, right] = boxes[row / rows];
                let down = self.locate((top, bottom), row % rows, rows, height);
                let pixel = |y, x| {
                    &pixels[((owners[row / rows] * height + y) * width + x) * channels..]
                        [..channels]
                };
                for (column, target) in target.chunks_exact_mut(channels).enumerate() {
                    match down.zip(self.locate((left, right), column, columns, width)) {
                        None => target.fill(self.fill),
                        Some((y, x)) if !self.is_linear => {
                            target.copy_from_slice(pixel(y.low, x.low))
                        }
                        Some((y, x)) => {
                            let along = |y| {
                                pixel(y, x.low)
                                    .iter()
                                    .zip(pixel(y, x.high))
                                    .map(|(&a, &b)| x.blend(a, b))
                            };
                            for (place, (above, below)) in
                                target.iter_mut().zip(along(y.low).zip(along(y.high)))
                            {
                                *place = y.blend(above, below);
                            }
                        }
                    }
                }
            }
        });
        Ok(crops.into())
    }
}

impl CropAndResize {
    /// Where output `index` of `count` lies on an axis of `size`, unless that is outside.
    fn locate(
        &self,
        (start, end): (f32, f32),
        index: usize,
        count: usize,
        size: usize,
    ) -> Option<Between> {
        let last = (size - 1) as f32;
        let position = match count {
            1 => 0.5 * (start + end) * last,
            _ => start * last + index as f32 * ((end - start) * last / (count - 1) as f32),
        };
        let read = if self.is_linear { position } else { position.round() };
        (0.0..=last).contains(&position).then(|| Between::new(read, size))
    }
}

/// Operands: the images, boxes and owners of a cropping, and its cotangent. Results: the gradients for
/// the images and for the boxes.
#[derive(Debug)]
pub struct CropGradient(pub CropAndResize);

impl Op for CropGradient {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [images, boxes, _, cotangent] = args.tensors()?;
        let [batch, height, width, channels] = sizes_of(images, "the images")?;
        let ([count, rows, columns, depth], owners) =
            (sizes_of(cotangent, "the cotangent")?, owners(boxes, &args.ints(2)?, batch)?);
        ensure!(
            count == owners.len() && depth == channels && !images.is_empty(),
            "the cotangent does not fit the images and boxes"
        );
        let (wide, slopes) = (cx.cast(images, DType::F32)?, cx.cast(cotangent, DType::F32)?);
        let (mut of_images, mut of_boxes) =
            (cx.zeros(DType::F32, images.shape())?, cx.zeros(DType::F32, boxes.shape())?);
        let (pixels, sums, corners) = (
            wide.as_slice::<f32>()?,
            of_images.as_mut_slice::<f32>()?,
            of_boxes.as_mut_slice::<f32>()?,
        );
        for (at, slopes) in slopes.as_slice::<f32>()?.chunks_exact(channels).enumerate() {
            let (number, row, column) = (at / columns / rows, at / columns % rows, at % columns);
            let [top, left, bottom, right] = boxes.as_slice::<f32>()?.as_chunks().0[number];
            let located = self.0.locate((top, bottom), row, rows, height).zip(self.0.locate(
                (left, right),
                column,
                columns,
                width,
            ));
            let Some((y, x)) = located else { continue };
            let start = |row, column| ((owners[number] * height + row) * width + column) * channels;
            // At a whole position, TensorFlow takes both neighbours to be that pixel.
            let [below, beside] =
                [y, x].map(|axis| if axis.fraction == 0.0 { axis.low } else { axis.high });
            let places = [
                start(y.low, x.low),
                start(y.low, beside),
                start(below, x.low),
                start(below, beside),
            ];
            let (mut down, mut across) = (0.0, 0.0);
            for (channel, &slope) in slopes.iter().enumerate() {
                let [a, b, c, d] = places.map(|place| pixels[place + channel]);
                (down, across) =
                    (down + slope * x.blend(c - a, d - b), across + slope * y.blend(b - a, d - c));
                let shares = [1.0 - y.fraction, y.fraction]
                    .map(|share| [share * (1.0 - x.fraction), share * x.fraction]);
                places
                    .iter()
                    .zip(shares.as_flattened())
                    .for_each(|(place, share)| sums[place + channel] += slope * share);
            }
            for (end, slope, index, count, size) in
                [(0, down, row, rows, height), (1, across, column, columns, width)]
            {
                let share = if count == 1 { 0.5 } else { index as f32 / (count - 1) as f32 };
                corners[4 * number + end] += slope * (size - 1) as f32 * (1.0 - share);
                corners[4 * number + end + 2] += slope * (size - 1) as f32 * share;
            }
        }
        Ok([cx.cast(&of_images, images.dtype())?, of_boxes].into())
    }
}

/// Operands: channels-first images, boxes (left, top, right, bottom), and each box's image.
#[derive(Debug)]
pub struct RoiAlign {
    pub size: [usize; 2],
    pub scale: f32,
    /// Points along each side of a bin. With 0 there is about one for each pixel.
    pub points: usize,
    pub is_half_pixel: bool,
    /// Whether a bin is the largest of its weighted neighbours, and not the mean of its points.
    pub takes_max: bool,
}

impl Op for RoiAlign {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [images, boxes] = args.tensors()?;
        halves_via_f32!(self, args, cx, images.dtype());
        let [batch, channels, height, width] = sizes_of(images, "the images")?;
        let owners = owners(boxes, &args.ints(2)?, batch)?;
        let mut result =
            cx.alloc(images.dtype(), &[owners.len(), channels, self.size[0], self.size[1]])?;
        if result.is_empty() {
            return Ok(result.into());
        }
        let len = result.len() / owners.len();
        dispatch!(images.dtype(), float, T => {
            let boxes = boxes.as_slice::<T>()?.as_chunks().0.iter().zip(owners);
            for ((&corners, image), bins) in boxes.zip(result.as_mut_slice::<T>()?.chunks_mut(len)) {
                cx.check_interrupt()?;
                let combine = |a: T, b: T| if self.takes_max { a.max(b) } else { a + b };
                let samples = self.bins(cx, corners, [height, width])?;
                samples.read(cx, images.rows(image..image + 1)?.as_slice()?, combine, bins);
            }
        });
        Ok(result.into())
    }
}

impl RoiAlign {
    fn bins<T: Element + Float + Into<f64> + From<f32>>(
        &self,
        cx: &mut Context,
        corners: [T; 4],
        plane: [usize; 2],
    ) -> OpResult<Samples<T>> {
        let number = |x: f32| -> T { x.into() };
        let shift = number(if self.is_half_pixel { 0.5 } else { 0.0 });
        let [left, top, right, bottom] = corners.map(|x| x * number(self.scale) - shift);
        // For each axis: the start, a bin's length, and the points along a bin.
        let [down, across] =
            [(top, bottom, self.size[0]), (left, right, self.size[1])].map(|(start, end, bins)| {
                let len =
                    if self.is_half_pixel { end - start } else { (end - start).max(T::one()) };
                let bin: f64 = (len / number(bins as f32)).into();
                (start.into(), bin, if self.points > 0 { self.points } else { bin.ceil() as usize })
            });
        let points = down.2.saturating_mul(across.2);
        let mut samples = Samples::new(cx, self.size[0] * self.size[1], points.saturating_mul(4))?;
        let weight = if self.takes_max { 1.0 } else { 1.0 / points as f64 };
        let position = |(start, bin, points): (f64, f64, usize), index: usize, point: usize| {
            start + bin * (index as f64 + (point as f64 + 0.5) / points as f64)
        };
        for bin in 0..self.size[0] * self.size[1] {
            for point in 0..points {
                let y = position(down, bin / self.size[1], point / across.2);
                let x = position(across, bin % self.size[1], point % across.2);
                let point = [(y, plane[0]), (x, plane[1])];
                let is_near = point.iter().all(|&(at, size)| (-1.0..=size as f64).contains(&at));
                let inside = point.map(|(at, size)| (at.min(size as f64 - 1.0).max(0.0), size));
                let weight = if is_near { weight } else { 0.0 };
                samples.add(inside.into_iter(), (Interpolation::Linear, Beyond::Edge), weight);
            }
            samples.end_sample();
        }
        Ok(samples)
    }
}

/// Operands: channels-first images, and boxes (image, left, top, right, bottom).
#[derive(Debug)]
pub struct MaxRoiPool {
    pub size: [usize; 2],
    pub scale: f32,
}

impl Op for MaxRoiPool {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [images, boxes] = args.tensors()?;
        halves_via_f32!(self, args, cx, images.dtype());
        let [batch, channels, height, width] = sizes_of(images, "the images")?;
        let [count, 5] = sizes_of(boxes, "the boxes")? else { bail!("a box needs five numbers") };
        let (pixels, boxes) =
            (images.as_slice::<f32>()?, boxes.as_slice::<f32>()?.as_chunks::<5>().0);
        let owners = boxes.iter().map(|region| owner(region[0] as i64, batch));
        let owners = owners.collect::<OpResult<Vec<_>>>()?;
        let [rows, columns] = self.size;
        let mut result = cx.alloc(DType::F32, &[count, channels, rows, columns])?;
        for (index, value) in result.as_mut_slice::<f32>()?.iter_mut().enumerate() {
            let plane = index / columns / rows;
            let [_, left, top, right, bottom] = boxes[plane / channels];
            let down = self.bin((top, bottom), index / columns % rows, rows, height);
            let across = self.bin((left, right), index % columns, columns, width);
            let first_row = (owners[plane / channels] * channels + plane % channels) * height;
            // An image of no width can have any number of rows.
            let inside = down
                .take_while(|_| !across.is_empty())
                .flat_map(|y| across.clone().map(move |x| pixels[(first_row + y) * width + x]));
            *value = inside.reduce(f32::max).unwrap_or(0.0);
        }
        Ok(result.into())
    }
}

impl MaxRoiPool {
    fn bin(
        &self,
        (start, end): (f32, f32),
        index: usize,
        bins: usize,
        size: usize,
    ) -> std::ops::Range<usize> {
        let (start, end) = ((start * self.scale).round(), (end * self.scale).round());
        let len = (end - start + 1.0).max(1.0) / bins as f32;
        let inside = |offset: f32| ((start + offset) as usize).min(size);
        inside((index as f32 * len).floor())..inside(((index + 1) as f32 * len).ceil())
    }
}
