//! Moving blocks of pixels to and from the channels or the batch.

use graphpass::Layout;
use ndtensor::Tensor;
use runtime::{Args, Context, Dims, Ints, Op, OpResult, Outputs, bail, ensure};

use super::pad::{PadMode, pad};
use super::strided::Strided;

/// How square blocks of an image's pixels lie among the channels of a smaller image.
#[derive(Clone, Copy, Debug)]
pub struct Blocks {
    pub size: usize,
    pub layout: Layout,
    /// Whether each channel's pixels stay together, or else each pixel's channels.
    pub by_channel: bool,
}

/// The six axes that both images are made of.
const BATCH: usize = 0;
const ROW: usize = 1;
const ROW_IN_BLOCK: usize = 2;
const COLUMN: usize = 3;
const COLUMN_IN_BLOCK: usize = 4;
const CHANNEL: usize = 5;

impl Blocks {
    /// The order of the axes in the large image.
    fn spread(self) -> [usize; 6] {
        match self.layout {
            Layout::ChannelsLast => [BATCH, ROW, ROW_IN_BLOCK, COLUMN, COLUMN_IN_BLOCK, CHANNEL],
            Layout::ChannelsFirst => [BATCH, CHANNEL, ROW, ROW_IN_BLOCK, COLUMN, COLUMN_IN_BLOCK],
        }
    }

    /// The order of the axes in the small image.
    fn packed(self) -> [usize; 6] {
        let [outer, middle, inner] = match self.by_channel {
            true => [CHANNEL, ROW_IN_BLOCK, COLUMN_IN_BLOCK],
            false => [ROW_IN_BLOCK, COLUMN_IN_BLOCK, CHANNEL],
        };
        match self.layout {
            Layout::ChannelsLast => [BATCH, ROW, COLUMN, outer, middle, inner],
            Layout::ChannelsFirst => [BATCH, outer, middle, inner, ROW, COLUMN],
        }
    }

    /// An image's batch, rows, columns and channels, and the number of pixels in a block.
    fn measure(self, image: &Tensor) -> OpResult<([usize; 4], usize)> {
        let Some(area @ 1..) = self.size.checked_mul(self.size) else {
            bail!("the block size {} is out of range", self.size);
        };
        match (self.layout, image.shape()) {
            (Layout::ChannelsLast, &[batch, rows, columns, channels])
            | (Layout::ChannelsFirst, &[batch, channels, rows, columns]) => {
                Ok(([batch, rows, columns, channels], area))
            }
            _ => bail!("the image must have rank 4"),
        }
    }

    fn shape(self, [batch, rows, columns, channels]: [usize; 4]) -> [usize; 4] {
        match self.layout {
            Layout::ChannelsLast => [batch, rows, columns, channels],
            Layout::ChannelsFirst => [batch, channels, rows, columns],
        }
    }
}

/// Reads `data` as the axes `from`, whose sizes `sizes` lists by number, in the order `to`.
fn regroup(
    cx: &mut Context,
    data: &Tensor,
    sizes: &[usize],
    (from, to): (&[usize], &[usize]),
    shape: &[usize],
) -> OpResult<Tensor> {
    if data.is_empty() {
        return Ok(data.reshape(shape)?);
    }
    let whole = Strided::whole(&from.iter().map(|&axis| sizes[axis]).collect::<Dims>());
    let mut by_number = whole.axes.clone();
    from.iter().zip(&whole.axes).for_each(|(&number, &axis)| by_number[number] = axis);
    let axes = to.iter().map(|&number| by_number[number]).collect();
    Strided { offset: 0, axes }.read_as(cx, data, shape)
}

#[derive(Debug)]
pub struct DepthToSpace(pub Blocks);

impl Op for DepthToSpace {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (blocks, size, image) = (self.0, self.0.size, args.tensor(0)?);
        let ([batch, rows, columns, depth], area) = blocks.measure(image)?;
        ensure!(depth % area == 0, "{depth} channels do not make blocks of {size} by {size}");
        let sizes = [batch, rows, size, columns, size, depth / area];
        let large = [batch, rows.saturating_mul(size), columns.saturating_mul(size), depth / area];
        let orders = (&blocks.packed()[..], &blocks.spread()[..]);
        Ok(regroup(cx, image, &sizes, orders, &blocks.shape(large))?.into())
    }
}

#[derive(Debug)]
pub struct SpaceToDepth(pub Blocks);

impl Op for SpaceToDepth {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (blocks, size, image) = (self.0, self.0.size, args.tensor(0)?);
        let ([batch, rows, columns, channels], area) = blocks.measure(image)?;
        let divides = rows % size == 0 && columns % size == 0;
        ensure!(divides, "{rows} by {columns} pixels do not make blocks of {size} by {size}");
        let sizes = [batch, rows / size, size, columns / size, size, channels];
        let small = [batch, rows / size, columns / size, channels.saturating_mul(area)];
        let orders = (&blocks.spread()[..], &blocks.packed()[..]);
        Ok(regroup(cx, image, &sizes, orders, &blocks.shape(small))?.into())
    }
}

/// The operands that [`SpaceToBatch`] and [`BatchToSpace`] share. Their axes are numbered: the
/// batch, then a block and a place in it for each spatial axis, then all the rest as one.
struct BatchBlocks {
    sizes: Dims,
    /// Two amounts for every axis of the data.
    margins: Ints,
}

impl BatchBlocks {
    fn new(args: &Args) -> OpResult<Self> {
        let (rank, sizes) = (args.tensor(0)?.rank(), args.dims(1)?);
        let count = sizes.len();
        let fits = count < rank && !sizes.contains(&0);
        ensure!(fits, "the blocks {sizes:?} do not suit rank {rank}");
        ensure!(args.tensor(2)?.shape() == [count, 2], "the margins must have shape [{count}, 2]");
        let mut margins: Ints = smallvec::smallvec![0; 2];
        margins.extend(args.dims(2)?.iter().map(|&amount| amount as i64));
        margins.resize(2 * rank, 0);
        Ok(Self { sizes, margins })
    }

    fn area(&self) -> usize {
        self.sizes.iter().fold(1, |area, &size| area.saturating_mul(size))
    }

    /// The sizes of the numbered axes, given the shape that has the blocks in its batch.
    fn numbered(&self, batch: usize, packed: &[usize]) -> Dims {
        let spatial = packed[1..].iter().zip(&self.sizes).flat_map(|(&count, &size)| [count, size]);
        let rest = packed[1 + self.sizes.len()..].iter().product();
        [batch].into_iter().chain(spatial).chain([rest]).collect()
    }

    fn spread(&self) -> Dims {
        (0..2 * self.sizes.len() + 2).collect()
    }

    fn packed(&self) -> Dims {
        let spatial = || 0..self.sizes.len();
        let places = spatial().map(|axis| 2 * axis + 2);
        let blocks = spatial().map(|axis| 2 * axis + 1);
        places.chain([0]).chain(blocks).chain([2 * self.sizes.len() + 1]).collect()
    }
}

/// Operands: data, the block's size on each axis after the batch, and what to pad those with first.
#[derive(Debug)]
pub struct SpaceToBatch;

impl Op for SpaceToBatch {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let blocks = BatchBlocks::new(args)?;
        let padded = pad(cx, args.tensor(0)?, &blocks.margins, PadMode::Constant, None)?;
        let mut shape = Dims::from_slice(padded.shape());
        for (len, &size) in shape[1..].iter_mut().zip(&blocks.sizes) {
            ensure!(*len % size == 0, "a padded size of {len} does not make blocks of {size}");
            *len /= size;
        }
        let sizes = blocks.numbered(shape[0], &shape);
        shape[0] = shape[0].saturating_mul(blocks.area());
        let result = regroup(cx, &padded, &sizes, (&blocks.spread(), &blocks.packed()), &shape)?;
        cx.recycle(padded);
        Ok(result.into())
    }
}

/// Operands: data, the block's size on each axis after the batch, and what to crop those by last.
#[derive(Debug)]
pub struct BatchToSpace;

impl Op for BatchToSpace {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (data, blocks) = (args.tensor(0)?, BatchBlocks::new(args)?);
        let mut shape = Dims::from_slice(data.shape());
        let (batch, area) = (shape[0], blocks.area());
        ensure!(batch % area == 0, "a batch of {batch} does not make blocks of {:?}", blocks.sizes);
        shape[0] /= area;
        let sizes = blocks.numbered(shape[0], &shape);
        for (len, &size) in shape[1..].iter_mut().zip(&blocks.sizes) {
            *len = len.saturating_mul(size);
        }
        let whole = regroup(cx, data, &sizes, (&blocks.packed(), &blocks.spread()), &shape)?;
        let crops: Ints = blocks.margins.iter().map(|amount| -amount).collect();
        let result = pad(cx, &whole, &crops, PadMode::Constant, None)?;
        cx.recycle(whole);
        Ok(result.into())
    }
}
