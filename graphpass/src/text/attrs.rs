//! Reading a [`NamedOp`] and its attributes.

use std::str::FromStr;

use ndtensor::{ByteString, Complex32, Complex64, DType, Element, Tensor, dispatch};

use super::scanner::Scanner;
use crate::{Attr, Body, Dim, Error, Graph, NamedOp, Result};

/// Reads an op as a graph's [text form](crate::text) has it. It is opaque, and its bodies are empty.
///
/// ```
/// # use graphpass::{Attr, NamedOp};
/// let op: NamedOp = r#"Gelu@com.microsoft{approximate: "tanh", axes: [0, -1]}"#.parse()?;
/// assert_eq!((op.domain(), op.name()), ("com.microsoft", "Gelu"));
/// assert_eq!(op.attr("axes"), Some(&Attr::Ints(vec![0, -1])));
/// # Ok::<(), graphpass::Error>(())
/// ```
impl FromStr for NamedOp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = &mut Scanner::new(text);
        let mut op = NamedOp::new(text.name()?);
        if text.eat("@") {
            op = op.with_domain(text.name()?);
        }
        if text.eat("{") {
            let named = |text: &mut Scanner<'_>| {
                let name = text.name()?;
                text.expect(":")?;
                Ok((name, attr(text)?))
            };
            op = op.with_attrs(text.list("}", named)?);
        }
        text.peek().map_or(Ok(op), |_| Err(text.expected("the end of the op")))
    }
}

fn attr(text: &mut Scanner<'_>) -> Result<Attr> {
    if !text.eat("[") {
        return single(text);
    }
    let items = text.list("]", single)?;
    macro_rules! all {
        ($($one:ident => $many:ident),+) => {
            None$(.or_else(|| {
                let each = items.iter().map(|item| match item {
                    Attr::$one(value) => Some(value.to_owned()),
                    _ => None,
                });
                each.collect::<Option<_>>().map(Attr::$many)
            }))+
        };
    }
    all!(Int => Ints, Float => Floats, Bool => Bools, Bytes => Strings, DType => DTypes,
        Shape => Shapes, Tensor => Tensors, Body => Bodies)
    .ok_or_else(|| text.error("the items of a list must be of one kind"))
}

fn single(text: &mut Scanner<'_>) -> Result<Attr> {
    match text.peek() {
        Some('"') => return text.bytes().map(Attr::Bytes),
        Some('<') => return Err(left_out(text)),
        _ if text.eat("@") => return Ok(Body::new(text.name()?, Graph::new()).into()),
        _ => {}
    }
    let (start, word) = (*text, text.plain());
    match (word, word.parse::<DType>()) {
        ("opaque", _) => text.bytes().map(Attr::Opaque),
        ("shape", _) if text.eat("[..]") => Ok(Attr::Shape(None)),
        ("shape", _) if text.eat("[") => Ok(Attr::Shape(Some(text.list("]", dim)?))),
        (_, Ok(dtype)) if text.eat("[") => tensor(text, dtype).map(Attr::Tensor),
        (_, Ok(dtype)) => Ok(Attr::DType(dtype)),
        _ => (word.parse().map(Attr::Int).ok())
            .or_else(|| word.parse().map(Attr::Float).ok())
            .or_else(|| word.parse().map(Attr::Bool).ok())
            .ok_or_else(|| start.expected("a value")),
    }
}

fn dim(text: &mut Scanner<'_>) -> Result<Dim> {
    Ok(match text.peek() {
        Some('"') => Dim::Named(text.name()?.into()),
        _ if text.eat("?") => Dim::Unknown,
        _ if text.eat("$") => Dim::Symbol(text.parsed("a number")?),
        _ => Dim::Known(text.parsed("a length")?),
    })
}

/// What follows a tensor's dtype and the bracket that opens its shape.
fn tensor(text: &mut Scanner<'_>, dtype: DType) -> Result<Tensor> {
    let shape: Vec<usize> = text.list("]", |text| text.parsed("a length"))?;
    if matches!(text.peek(), Some(',' | ']' | '}')) {
        return Err(left_out(text));
    }
    match dtype {
        DType::String => elements(text, &shape, |text| text.bytes().map(ByteString::from)),
        DType::C64 => elements(text, &shape, |text| pair(text).map(|[a, b]| Complex32::new(a, b))),
        DType::C128 => elements(text, &shape, |text| pair(text).map(|[a, b]| Complex64::new(a, b))),
        DType::Bool => elements::<bool>(text, &shape, |text| text.parsed("true or false")),
        _ => dispatch!(dtype,
            T in real => elements::<T>(text, &shape, |text| text.parsed(T::DTYPE.name())),
            _ => Err(text.error(format_args!("{dtype} has no text form"))),
        ),
    }
}

fn elements<T: Element>(
    text: &mut Scanner<'_>,
    shape: &[usize],
    element: fn(&mut Scanner<'_>) -> Result<T>,
) -> Result<Tensor> {
    let values = match shape {
        [] => vec![element(text)?],
        _ => text.expect("[").and_then(|()| text.list("]", element))?,
    };
    Tensor::from_vec(shape, values).map_err(|error| text.error(error))
}

fn pair<T: FromStr>(text: &mut Scanner<'_>) -> Result<[T; 2]> {
    text.expect("[")?;
    let parts = text.list("]", |text| text.parsed("a number"))?;
    parts.try_into().map_err(|_| text.error("a complex number has two parts"))
}

fn left_out(text: &Scanner<'_>) -> Error {
    text.error("a large value was left out of the text; write the graph with `{:#}`")
}
