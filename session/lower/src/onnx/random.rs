//! Random numbers and dropout.

use graphpass::Port;
use ndtensor::DType;
use ops::elementwise::{Binary, Cast, CastLike, Compare};
use ops::movement::{Fill, Shape};
use ops_extra::random::{Categorical, Distribution, Dropout, RandomFloats};
use runtime::OpResult;

use super::{Keep, Node, Ports, Table};
use crate::random::fresh_key;

pub const RULES: Table = &[
    ("Bernoulli", Keep, bernoulli),
    ("Dropout", Keep, dropout),
    ("Multinomial", Keep, multinomial),
    ("RandomNormal RandomNormalLike", Keep, normal),
    ("RandomUniform RandomUniformLike", Keep, uniform),
];

fn key(n: &Node) -> OpResult<[Port; 2]> {
    fresh_key(n, n.optional_attr::<f32>("seed")?.map(|seed| [seed.to_bits().into(), 0]))
}

fn shape_of(n: &Node, x: Port) -> Port {
    n.emit(Shape::whole(DType::I64), [x])
}

/// Shaped like the input, if there is one.
fn floats(n: &Node, distribution: Distribution, scale: f32, shift: f32) -> OpResult<Ports> {
    let (like, [key, counter]) = (n.optional(0), key(n)?);
    let shape = match like {
        Some(x) => shape_of(n, x),
        None => n.ints(&n.attr::<Vec<i64>>("shape")?),
    };
    let dtype = n.element_type("dtype")?.or(like.is_none().then_some(DType::F32));
    let x =
        n.emit(RandomFloats { distribution, dtype }, [Some(key), Some(counter), Some(shape), like]);
    let scaled = n.emit(Binary::Mul, [x, n.scalar_like(scale, x)]);
    Ok(vec![n.emit(Binary::Add, [scaled, n.scalar_like(shift, x)])])
}

fn normal(n: &Node) -> OpResult<Ports> {
    floats(n, Distribution::Normal, n.attr_or("scale", 1.0)?, n.attr_or("mean", 0.0)?)
}

fn uniform(n: &Node) -> OpResult<Ports> {
    let (low, high) = (n.attr_or("low", 0.0)?, n.attr_or("high", 1.0)?);
    floats(n, Distribution::Uniform, high - low, low)
}

fn bernoulli(n: &Node) -> OpResult<Ports> {
    let (chances, [key, counter]) = (n.input(0)?, key(n)?);
    let op = RandomFloats { distribution: Distribution::Uniform, dtype: Some(DType::F64) };
    let draws = n.emit(op, [key, counter, shape_of(n, chances)]);
    let hits = n.emit(Compare::Less, [draws, n.emit(Cast(DType::F64), [chances])]);
    Ok(vec![match n.element_type("dtype")? {
        Some(dtype) => n.emit(Cast(dtype), [hits]),
        None => n.emit(CastLike, [hits, chances]),
    }])
}

fn multinomial(n: &Node) -> OpResult<Ports> {
    let ([key, counter], count) = (key(n)?, n.attr_or("sample_size", 1i64)?);
    let classes = n.emit(Categorical, [key, counter, n.input(0)?, n.scalar(count)]);
    Ok(vec![n.emit(Cast(n.element_type("dtype")?.unwrap_or(DType::I32)), [classes])])
}

fn dropout(n: &Node) -> OpResult<Ports> {
    let (x, seed) = (n.input(0)?, n.optional_attr::<i64>("seed")?);
    let is_off =
        |&flag: &Port| n.constant_at(flag).is_some_and(|x| matches!(x.to_scalar(), Ok(false)));
    if let Some(is_training) = n.optional(2).filter(|flag| !is_off(flag)) {
        let [key, counter] = fresh_key(n, seed.map(|seed| [seed as u64, 0]))?.map(Some);
        let operands = [key, counter, Some(x), n.optional(1), Some(is_training)];
        return Ok(n.emit_many(Dropout, operands, 2));
    }
    n.ignore(&["ratio"]);
    if !n.is_used(1) {
        return Ok(vec![x]);
    }
    let kept = if n.version() < 10 { n.scalar_like(1, x) } else { n.scalar(true) };
    Ok(vec![x, n.emit(Fill, [shape_of(n, x), kept])])
}
