//! Random sliding windows, and the plain definition of what they read.

use proptest::prelude::*;
use tensorill_kernels::{Extent, Window};

#[derive(Clone, Debug)]
pub struct Sliding {
    pub batch: usize,
    pub windows: Vec<Window>,
    pub extents: Vec<Extent>,
}

/// An axis whose last window may overhang the padding by `extra` outputs.
pub fn axis(
    [size, stride, dilation]: [usize; 3],
    input: usize,
    pads: [usize; 2],
    extra: usize,
) -> (Window, Extent) {
    let room = (input + pads[0] + pads[1]).checked_sub((size - 1) * dilation + 1);
    let output = room.map_or(0, |room| room / stride + 1) + extra;
    (
        Window { size, stride, dilation },
        Extent { input, output, pad_before: pads[0], pad_after: pads[1] },
    )
}

fn any_axis(longest: usize, widest: usize) -> impl Strategy<Value = (Window, Extent)> {
    let step = || prop_oneof![4 => Just(1), 2 => Just(2), 1 => Just(3usize)];
    let pad = || prop_oneof![Just(0), 0..4usize];
    (1..=widest, step(), step(), 0..=longest, [pad(), pad()], prop::bool::weighted(0.2)).prop_map(
        |(size, stride, dilation, input, pads, extra)| {
            axis([size, stride, dilation], input, pads, extra.into())
        },
    )
}

pub fn sliding() -> impl Strategy<Value = Sliding> {
    let axes = prop_oneof![
        2 => prop::collection::vec(any_axis(60, 9), 1),
        4 => (any_axis(6, 3), any_axis(24, 7)).prop_map(|(height, width)| vec![height, width]),
        1 => prop::collection::vec(any_axis(5, 3), 3),
    ];
    (prop_oneof![1 => Just(0), 20 => 1..3usize], axes)
        .prop_map(|(batch, axes)| Sliding::new(batch, axes))
}

impl Sliding {
    pub fn new(batch: usize, axes: Vec<(Window, Extent)>) -> Self {
        let (windows, extents) = axes.into_iter().unzip();
        Self { batch, windows, extents }
    }

    pub fn taps(&self) -> usize {
        self.windows.iter().map(|window| window.size).product()
    }

    pub fn inputs(&self) -> usize {
        self.batch * self.extents.iter().map(|extent| extent.input).product::<usize>()
    }

    pub fn outputs(&self) -> usize {
        self.batch * self.extents.iter().map(|extent| extent.output).product::<usize>()
    }

    /// The input pixel under a tap, if any, and whether the tap is within the stated padding.
    pub fn read(&self, mut output: usize, mut tap: usize) -> (Option<usize>, bool) {
        let (mut pixel, mut scale, mut inside, mut within_padding) = (0, 1, true, true);
        for (window, extent) in self.windows.iter().zip(&self.extents).rev() {
            let at = output % extent.output * window.stride + tap % window.size * window.dilation;
            inside &= (extent.pad_before..extent.pad_before + extent.input).contains(&at);
            within_padding &= at < extent.pad_before + extent.input + extent.pad_after;
            pixel += at.saturating_sub(extent.pad_before) * scale;
            (output, tap, scale) =
                (output / extent.output, tap / window.size, scale * extent.input);
        }
        (inside.then_some(pixel + output * scale), within_padding)
    }

    /// Every output pixel, tap and input pixel that meet.
    pub fn meetings(&self) -> impl Iterator<Item = [usize; 3]> {
        (0..self.outputs()).flat_map(move |output| {
            (0..self.taps()).filter_map(move |tap| Some([output, tap, self.read(output, tap).0?]))
        })
    }
}
