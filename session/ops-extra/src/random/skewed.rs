//! The distributions that have a parameter, and are drawn by rejection.

use ndtensor::DType;
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, ensure};

use super::{DOUBLE, Philox, normal_pair};

/// Draws f64. Further operands: the result's shape, and parameters that have its last sizes.
#[derive(Clone, Copy, Debug)]
pub enum Skewed {
    Gamma,
    Poisson,
}

impl Op for Skewed {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (mut words, shape): (_, Dims) = (Philox::from_operands(args)?, args.dims(2)?);
        let parameters = cx.cast(args.tensor(3)?, DType::F64)?;
        ensure!(shape.ends_with(parameters.shape()), "the shape must end with the parameters' own");
        let draws = parameters.as_slice::<f64>()?.iter().cycle().map(|&parameter| match self {
            _ if parameter.is_nan() || parameter < 0.0 => f64::NAN,
            _ if parameter.is_infinite() => parameter,
            Self::Gamma => gamma(&mut words, parameter),
            Self::Poisson => poisson(&mut words, parameter),
        });
        Ok(cx.collect(&shape, draws)?.into())
    }
}

/// The method of Marsaglia and Tsang.
fn gamma(words: &mut Philox, shape: f64) -> f64 {
    if shape < 1.0 {
        return gamma(words, shape + 1.0) * words.fraction(DOUBLE).powf(shape.recip());
    }
    let mode = shape - 1.0 / 3.0;
    loop {
        let [x, _] = normal_pair(words, DOUBLE);
        let cube = (1.0 + x / (3.0 * mode.sqrt())).powi(3);
        if cube > 0.0 && words.fraction(DOUBLE).ln() < 0.5 * x * x + mode * (1.0 - cube + cube.ln())
        {
            return mode * cube;
        }
    }
}

/// Counts the arrivals of a unit process. The time of the `n`th has a gamma distribution, so most
/// of a long wait is skipped in a few steps.
fn poisson(words: &mut Philox, mut time: f64) -> f64 {
    const SHORT: f64 = 256.0;
    /// An arrival this many standard deviations early is never late in practice.
    const MARGIN: f64 = 10.0;
    let mut count = 0.0;
    while time > SHORT {
        let arrivals = (time - MARGIN * time.sqrt()).floor();
        (count, time) = (count + arrivals, time - gamma(words, arrivals));
    }
    loop {
        time += (1.0 - words.fraction(DOUBLE)).ln();
        if time <= 0.0 {
            return count;
        }
        count += 1.0;
    }
}
