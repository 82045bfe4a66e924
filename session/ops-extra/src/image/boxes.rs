//! Drawing boxes on images.

use ndtensor::DType;
use runtime::{Args, Context, Op, OpResult, Outputs, ensure, halves_via_f32};

use super::sizes_of;

/// Yellow, blue, red, lime, purple, olive, maroon, navy, aqua and fuchsia.
const COLORS: [[f32; 3]; 10] = [
    [1.0, 1.0, 0.0],
    [0.0, 0.0, 1.0],
    [1.0, 0.0, 0.0],
    [0.0, 1.0, 0.0],
    [0.5, 0.0, 0.5],
    [0.5, 0.5, 0.0],
    [0.5, 0.0, 0.0],
    [0.0, 0.0, 0.5],
    [0.0, 1.0, 1.0],
    [1.0, 0.0, 1.0],
];

/// Operands: images with their channels last; each one's boxes as top, left, bottom and right from 0
/// to 1; and optionally the colours that the boxes take in turn.
#[derive(Debug)]
pub struct DrawBoxes;

impl Op for DrawBoxes {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        halves_via_f32!(self, args, cx, args.tensor(0)?.dtype());
        let [batch, height, width, depth] = sizes_of(args.tensor(0)?, "the images")?;
        let [box_batch, count, sides] = sizes_of(args.tensor(1)?, "the boxes")?;
        ensure!(box_batch == batch && sides == 4, "each image needs its boxes, of four sides each");
        ensure!(matches!(depth, 1 | 3 | 4), "an image has 1, 3 or 4 channels, not {depth}");
        let own = COLORS.map(|[r, g, b]| if depth == 1 { [1.0; 4] } else { [r, g, b, 1.0] });
        let given = args.optional(2)?.filter(|colors| !colors.is_empty()).cloned();
        let colors = match &given {
            Some(colors) => {
                let [_, len] = sizes_of(colors, "the colours")?;
                ensure!(len >= depth, "a colour of {len} values cannot fill {depth} channels");
                colors.as_slice::<f32>()?.chunks_exact(len)
            }
            None => own.as_flattened().chunks_exact(4),
        };
        let (boxes, mut images) = (cx.cast(args.tensor(1)?, DType::F32)?, args.take(0)?);
        let canvases =
            images.as_mut_slice::<f32>()?.chunks_exact_mut((height * width * depth).max(1));
        for (canvas, boxes) in
            canvases.zip(boxes.as_slice::<f32>()?.chunks_exact((4 * count).max(1)))
        {
            for (&[top, left, bottom, right], color) in
                boxes.as_chunks().0.iter().zip(colors.clone().cycle())
            {
                cx.check_interrupt()?;
                let (Some(rows), Some(columns)) =
                    (Span::new([top, bottom], height), Span::new([left, right], width))
                else {
                    continue;
                };
                let across = rows.edges().flat_map(|y| columns.inside().map(move |x| (y, x)));
                let down = columns.edges().flat_map(|x| rows.inside().map(move |y| (y, x)));
                for (y, x) in across.chain(down) {
                    canvas[(y * width + x) * depth..][..depth].copy_from_slice(&color[..depth]);
                }
            }
        }
        Ok(images.into())
    }

    fn is_step_function(&self) -> bool {
        true
    }
}

/// A box's first and last pixel along one axis, which may lie outside the image.
#[derive(Clone, Copy)]
struct Span {
    ends: [i64; 2],
    size: i64,
}

impl Span {
    /// `None` for one that is the wrong way round, or all outside.
    fn new(ends: [f32; 2], size: usize) -> Option<Self> {
        let (ends, size) = (ends.map(|end| (end * (size - 1) as f32) as i64), size as i64);
        (ends[0] <= ends[1] && ends[0] < size && ends[1] >= 0).then_some(Self { ends, size })
    }

    fn edges(self) -> impl Iterator<Item = usize> {
        self.ends
            .into_iter()
            .filter(move |end| (0..self.size).contains(end))
            .map(|end| end as usize)
    }

    fn inside(self) -> impl Iterator<Item = usize> {
        self.ends[0].max(0) as usize..=self.ends[1].min(self.size - 1) as usize
    }
}
