//! Random numbers. Each op comes in up to three forms, by where its key is from.

use graphpass::Port;
use ndtensor::DType;
use ops::elementwise::{Cast, CastLike};
use ops::movement::{Concat, Shape};
use ops_extra::random::Distribution::{self, Normal, TruncatedNormal, Uniform};
use ops_extra::random::{
    AdvanceVariable, Categorical, EnsurePhilox, KeyFromSeed, RandomFloats, RandomIntegers, Shuffle,
    Skewed,
};
use runtime::{Op, OpResult};

use super::{Node, Ports, Table};
use crate::random::fresh_key;

pub const RULES: Table = &[
    ("Multinomial", |n| categorical(n, stateful(n)?)),
    ("RandomGamma", |n| skewed_samples(n, Skewed::Gamma)),
    ("RandomPoisson RandomPoissonV2", |n| skewed_samples(n, Skewed::Poisson)),
    ("RandomShuffle", |n| Ok(vec![draw(n, Shuffle, stateful(n)?)])),
    ("RandomStandardNormal", |n| floats(n, Normal, stateful(n)?)),
    ("RandomUniform", |n| floats(n, Uniform, stateful(n)?)),
    ("RandomUniformInt", |n| integers(n, "Tout", stateful(n)?)),
    ("RngReadAndSkip", |n| n.direct(AdvanceVariable)),
    ("StatelessMultinomial", |n| categorical(n, seeded(n, 2)?)),
    ("StatelessRandomGammaV2", |n| skewed(n, Skewed::Gamma, seeded(n, 1)?)),
    ("StatelessRandomGammaV3", |n| skewed(n, Skewed::Gamma, keyed(n)?)),
    ("StatelessRandomGetAlg", |n| Ok(vec![n.scalar(EnsurePhilox::CODE)])),
    ("StatelessRandomGetKeyCounter", |n| n.direct(KeyFromSeed)),
    ("StatelessRandomGetKeyCounterAlg", |n| {
        Ok([seeded(n, 0)?, vec![n.scalar(EnsurePhilox::CODE)]].concat())
    }),
    ("StatelessRandomNormal", |n| floats(n, Normal, seeded(n, 1)?)),
    ("StatelessRandomNormalV2", |n| floats(n, Normal, keyed(n)?)),
    ("StatelessRandomPoisson", |n| skewed(n, Skewed::Poisson, seeded(n, 1)?)),
    ("StatelessRandomUniform", |n| floats(n, Uniform, seeded(n, 1)?)),
    ("StatelessRandomUniformFullInt", |n| integers(n, "dtype", seeded(n, 1)?)),
    ("StatelessRandomUniformFullIntV2", |n| integers(n, "dtype", keyed(n)?)),
    ("StatelessRandomUniformInt", |n| integers(n, "dtype", seeded(n, 1)?)),
    ("StatelessRandomUniformIntV2", |n| integers(n, "dtype", keyed(n)?)),
    ("StatelessRandomUniformV2", |n| floats(n, Uniform, keyed(n)?)),
    ("StatelessShuffle", |n| Ok(vec![draw(n, Shuffle, keyed(n)?)])),
    ("StatelessTruncatedNormal", |n| floats(n, TruncatedNormal, seeded(n, 1)?)),
    ("StatelessTruncatedNormalV2", |n| floats(n, TruncatedNormal, keyed(n)?)),
    ("TruncatedNormal", |n| floats(n, TruncatedNormal, stateful(n)?)),
];

/// A key, a counter and then the node's other inputs, as from [`seeded`] and [`keyed`].
fn stateful(n: &Node) -> OpResult<Ports> {
    let seed = [n.attr::<i64>("seed")? as u64, n.attr::<i64>("seed2")? as u64];
    Ok([fresh_key(n, (seed != [0, 0]).then_some(seed))?.to_vec(), n.inputs()?].concat())
}

fn seeded(n: &Node, slot: usize) -> OpResult<Ports> {
    let key = n.emit_many(KeyFromSeed, [n.input(slot)?], 2);
    let others = (0..n.input_count()).filter(|&other| other != slot).map(|other| n.input(other));
    key.into_iter().map(Ok).chain(others).collect()
}

fn keyed(n: &Node) -> OpResult<Ports> {
    let [first, key, counter, algorithm] = n.first_inputs()?;
    Ok([&[n.emit(EnsurePhilox, [key, algorithm]), counter, first], &n.inputs()?[4..]].concat())
}

fn draw(n: &Node, op: impl Op, operands: Ports) -> Port {
    n.ignore(&["R", "Rtype", "S", "shape_dtype"]);
    n.emit(op, operands)
}

fn floats(n: &Node, distribution: Distribution, operands: Ports) -> OpResult<Ports> {
    Ok(vec![draw(n, RandomFloats { distribution, dtype: Some(n.attr("dtype")?) }, operands)])
}

fn integers(n: &Node, dtype: &str, operands: Ports) -> OpResult<Ports> {
    Ok(vec![draw(n, RandomIntegers(n.attr(dtype)?), operands)])
}

fn categorical(n: &Node, operands: Ports) -> OpResult<Ports> {
    Ok(vec![n.emit(Cast(n.attr("output_dtype")?), [draw(n, Categorical, operands)])])
}

fn skewed(n: &Node, op: Skewed, operands: Ports) -> OpResult<Ports> {
    let (parameters, draws) = (operands.get(3).copied(), draw(n, op, operands));
    Ok(vec![match n.optional_attr("dtype")? {
        Some(dtype) => n.emit(Cast(dtype), [draws]),
        None => n.emit(CastLike, [Some(draws), parameters]),
    }])
}

/// The shape that is given is that of the draws for each parameter.
fn skewed_samples(n: &Node, op: Skewed) -> OpResult<Ports> {
    let ([shape, parameters], mut operands) = (n.first_inputs()?, stateful(n)?);
    let sizes = [n.emit(Cast(DType::I64), [shape]), n.emit(Shape::whole(DType::I64), [parameters])];
    operands[2] = n.emit(Concat, [n.scalar(0i64), sizes[0], sizes[1]]);
    skewed(n, op, operands)
}
