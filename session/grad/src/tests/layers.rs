//! Norms, losses, windows, attention and recurrent layers.

use ndtensor::Tensor;
use ops::elementwise::BiasAdd;
use ops::nn::attention::Attention;
use ops::nn::conv::{Conv, ConvTranspose, FilterLayout, ResultSize};
use ops::nn::recurrent::{Cell, Direction, Gate, GateOrder, GruCell, LstmCell, Recurrent};
use ops::nn::resize::{Coordinates, Filter, Method, Resize, Rounding};
use ops::nn::*;
use ops_extra::image::patches::ExtractPatches;
use ops_extra::image::regions::CropAndResize;

use super::{check, ints, many, narrow, none, one, positive, x};

pub fn norms() {
    let cube = || x(&[2, 4, 4], 0);
    for flag in [false, true] {
        one(BiasAdd { channels_first: flag }, &[cube(), x(&[4], 1)]);
        one(ScaleShift { channels_first: flag }, &[cube(), x(&[4], 1), x(&[4], 2)]);
        many(ChannelMoments { channels_first: flag }, &[cube()], 3, 3);
        one(Softmax { axis: 1, log: flag }, &[cube()]);
        one(TrailingSoftmax { axis: 1, log: flag }, &[cube()]);
        one(
            LayerNorm { axis: -2, epsilon: 0.5, centers: flag, gives_statistics: false },
            &[cube(), x(&[4], 1), x(&[4, 4], 2)],
        );
        one(
            GroupNorm { groups: flag.then_some(2), epsilon: 0.5 },
            &[cube(), x(&[4], 1), x(&[4], 2)],
        );
        one(
            LocalResponse {
                channels_first: flag,
                radius: (1, 2),
                bias: 1.0,
                alpha: 0.5,
                beta: 0.75,
            },
            &[narrow(x(&[1, 4, 2, 4], 0))],
        );
    }
    for summary in [Summary::Each, Summary::Sum, Summary::Mean] {
        one(NegativeLogLikelihood { summary, ignored_label: None }, &[x(&[2, 3], 0), ints([2, 0])]);
        check(&[x(&[2, 3, 2], 0), [[2i64, -100], [0, 2]].into()], &|sheet, given| {
            let op = NegativeLogLikelihood { summary, ignored_label: Some(-100) };
            vec![sheet.op(op, &[given[0], given[1], sheet.constant(positive(&[3], 1))])]
        });
    }
}

pub fn windows() {
    for channels_first in [false, true] {
        let images = |channels| {
            x(&if channels_first { [2, channels, 4, 3] } else { [2, 4, 3, channels] }, 0)
        };
        let plain = Window { channels_first, ..Window::default() };
        let windows = [
            Window { strides: vec![2, 1], padding: Padding::SameUpper, ..plain.clone() },
            Window {
                dilations: vec![1, 2],
                padding: Padding::Explicit(vec![(1, 0), (0, 1)]),
                ..plain.clone()
            },
        ];
        for window in windows {
            let layouts = [
                (FilterLayout::OutputsLast, [3, 2, 2, 3], 3),
                (FilterLayout::OutputsFirst { groups: 1 }, [3, 2, 3, 2], 3),
                (FilterLayout::OutputsFirst { groups: 2 }, [4, 1, 3, 2], 4),
                (FilterLayout::TapsBetween { outputs_first: true }, [3, 3, 2, 2], 3),
                (FilterLayout::TapsBetween { outputs_first: false }, [2, 3, 2, 3], 3),
                (FilterLayout::Depthwise, [3, 2, 2, 1], 2),
            ];
            for (layout, filter, outputs) in layouts {
                let (forward, size) = (
                    Conv { window: window.clone(), layout },
                    ResultSize::Derived { extra: vec![], wanted: vec![] },
                );
                one(forward.clone(), &[images(2), x(&filter, 1)]);
                // The product in f32 is other code.
                one(forward.clone(), &[images(2), x(&filter, 1)].map(narrow));
                one(ConvTranspose { forward, size }, &[images(outputs), x(&filter, 1)]);
            }
            let kinds = [
                Pooling::Max,
                Pooling::Mean { counts_padding: false },
                Pooling::Mean { counts_padding: true },
                Pooling::Norm { power: 3.0 },
            ];
            for pooling in kinds {
                one(Pool::new(pooling, vec![3, 2], window.clone()), &[images(2)]);
                one(GlobalPool(pooling), &[images(2)]);
            }
            let index = PlaceIndex { counts_batch: false, column_major: false };
            many(
                ArgMaxPool { pool: Pool::new(Pooling::Max, vec![2, 2], window), index },
                &[images(2)],
                2,
                1,
            );
        }
        one(MaxPoolBy(plain), &[images(2), ints([1, 2, 1, 2]), ints([1, 1, 1, 1])]);
    }
    let images = || x(&[1, 4, 3, 2], 0);
    one(
        ExtractPatches {
            window: Window { padding: Padding::SameUpper, ..Window::default() },
            taps: vec![2, 2],
        },
        &[images()],
    );
    let cubic =
        Method::Filtered { filter: Filter::Cubic(-0.5), antialias: true, drops_outside: true };
    for method in [Method::LINEAR, cubic, Method::Area, Method::Nearest(Rounding::Down)] {
        one(Resize::new(method, Coordinates::Asymmetric), &[images(), ints([1, 3, 5, 2]), none()]);
    }
    let boxes = Tensor::from([[0.1f32, 0.15, 0.8, 0.9], [0.9, 0.6, 0.2, 1.3]]);
    one(
        CropAndResize { is_linear: true, fill: 2.0 },
        &[narrow(images()), boxes, ints([0, 0]), ints([2, 2])],
    );
}

pub fn sequences() {
    let floats = |shapes: &[&[usize]]| {
        Vec::from_iter(shapes.iter().zip(0..).map(|(shape, salt)| narrow(x(shape, salt))))
    };
    let grouped = Attention {
        query_heads: Some(2),
        key_heads: Some(1),
        cap: Some(2.0),
        window: (Some(2), Some(0)),
        ..Attention::default()
    };
    let with_past =
        floats(&[&[1, 2, 4], &[1, 2, 2], &[1, 2, 3], &[2, 4], &[1, 1, 2, 2], &[1, 1, 2, 3]]);
    many(Attention { gives_cache: true, ..grouped }, &with_past, 3, 3);
    let masked = [
        floats(&[&[1, 2, 2, 2], &[1, 2, 3, 2], &[1, 2, 3, 2]]),
        vec![[[true, false, true], [false; 3]].into()],
    ]
    .concat();
    many(Attention { scale: Some(0.5), ..Attention::default() }, &masked, 3, 1);

    let gru = |resets_product| {
        Cell::Gru(GruCell {
            functions: [Gate::SIGMOID, Gate::Softsign],
            clip: None,
            resets_product,
        })
    };
    let lstm = |is_coupled| Cell::Lstm(LstmCell { is_coupled, ..LstmCell::new(GateOrder::Iofc) });
    let cells = [
        (Cell::Plain { function: Gate::ScaledTanh(1.5, 0.5), clip: None }, 1),
        (gru(false), 3),
        (gru(true), 3),
        (lstm(false), 4),
        (lstm(true), 4),
    ];
    for ((cell, gates), batch_first) in cells.into_iter().zip([false, true].into_iter().cycle()) {
        let (inputs, state) =
            if batch_first { ([3, 2, 1], [3, 2, 2]) } else { ([2, 3, 1], [2, 3, 2]) };
        let mut operands = floats(&[
            &inputs,
            &[2, 2 * gates, 1],
            &[2, 2 * gates, 2],
            &[2, 4 * gates],
            &state,
            &state,
            &[2, 6],
        ]);
        operands.insert(4, ints([2, 1, 0]));
        operands.truncate(if gates == 4 { 8 } else { 6 });
        let directions = [false, true].map(|is_reversed| Direction::new(cell, is_reversed)).into();
        many(
            Recurrent { directions, units: None, batch_first, rounds_to_bytes: false },
            &operands,
            3,
            2 + gates / 4,
        );
    }
}
