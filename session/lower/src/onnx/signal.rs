//! Fourier transforms, windows and mel filters.

use ndtensor::DType;
use ops::elementwise::Cast;
use ops_extra::signal::fourier::{FourierOfPairs, Transform, Transformer};
use ops_extra::signal::frames::{CosineWindow, ShortTimeFourier};
use ops_extra::signal::mel::MelWeights;
use runtime::{Op, OpResult};

use super::{Keep, Node, Ports, Table};

pub const RULES: Table = &[
    ("BlackmanWindow", Keep, |n| window(n, CosineWindow::BLACKMAN)),
    ("DFT", Keep, fourier),
    ("HammingWindow", Keep, hamming_window),
    ("HannWindow", Keep, |n| window(n, CosineWindow::HANN)),
    ("MelWeightMatrix", Keep, |n| table(n, MelWeights)),
    ("STFT", Keep, |n| {
        n.direct(ShortTimeFourier(transformer(false, n.attr_or("onesided", true)?)))
    }),
];

fn transformer(is_inverse: bool, is_one_sided: bool) -> Transformer {
    Transformer::new(match (is_inverse, is_one_sided) {
        (false, false) => Transform::Forward,
        (false, true) => Transform::RealForward,
        (true, false) => Transform::Inverse,
        (true, true) => Transform::RealInverse,
    })
}

fn fourier(n: &Node) -> OpResult<Ports> {
    let transformer = transformer(n.attr_or("inverse", false)?, n.attr_or("onesided", false)?);
    let default_axis = if n.version() < 20 { n.attr_or("axis", 1i64)? } else { -2 };
    let axis = n.optional(2).unwrap_or_else(|| n.scalar(default_axis));
    Ok(vec![n.emit(FourierOfPairs(transformer), [Some(n.input(0)?), n.optional(1), Some(axis)])])
}

fn hamming_window(n: &Node) -> OpResult<Ports> {
    if n.version() < 29 {
        return window(n, CosineWindow::HAMMING);
    }
    let (alpha, beta) = (n.attr_or("alpha", 0.54f32)?, n.attr_or("beta", 0.46f32)?);
    window(n, [f64::from(alpha), -f64::from(beta), 0.0])
}

fn window(n: &Node, weights: [f64; 3]) -> OpResult<Ports> {
    table(n, CosineWindow { weights, is_periodic: n.attr_or("periodic", true)? })
}

fn table(n: &Node, op: impl Op) -> OpResult<Ports> {
    let dtype = n.element_type("output_datatype")?.unwrap_or(DType::F32);
    Ok(vec![n.emit(Cast(dtype), [n.emit(op, n.inputs()?)])])
}
