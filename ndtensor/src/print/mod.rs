//! Printing tensors as NumPy's `print` does: nested brackets, aligned columns, lines of 75
//! characters, and only the edges of a large tensor.

mod floats;

use std::fmt::{self, Write};

use self::floats::FloatStyle;
use crate::{ByteString, Complex64, DType, Result, Tensor};

const LINE_WIDTH: usize = 75;
/// Tensors with more elements than this are cut short.
const THRESHOLD: usize = 1000;
/// How much of each end of an axis is left then.
const EDGE_ITEMS: usize = 3;
/// Many short axes can leave a lot even so. Past these bounds, a tensor prints as one axis.
const MAX_SHOWN: usize = 10_000;
const MAX_RANK: usize = 32;
const DEFAULT_PRECISION: usize = 8;

/// As NumPy prints arrays, except that strings are in double quotes. A precision, as in `{:.3}`,
/// bounds the digits after the point.
///
/// ```
/// let tensor = ndtensor::Tensor::from_vec(&[2, 2], vec![1.0, -2.5, 30.0, 0.125])?;
/// assert_eq!(tensor.to_string(), "[[ 1.    -2.5  ]\n [30.     0.125]]");
/// # Ok::<(), ndtensor::Error>(())
/// ```
impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return f.write_str("[]");
        }
        let axes = shown_axes(self);
        match words(self, &axes, f.precision()) {
            Ok(words) => write_nested(f, &axes, 0, &words),
            // An `fmt::Error` would make `to_string` panic.
            Err(error) => write!(f, "<{error}>"),
        }
    }
}

/// The dtype and shape, then the elements as `Display` gives them.
impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.rank() > 1 && !self.is_empty() { '\n' } else { ' ' };
        write!(f, "{}{:?}{separator}", self.dtype(), self.shape())?;
        fmt::Display::fmt(self, f)
    }
}

#[derive(Clone, Copy)]
struct Axis {
    len: usize,
    is_cut: bool,
}

impl Axis {
    fn shown_len(self) -> usize {
        if self.is_cut { 2 * EDGE_ITEMS } else { self.len }
    }

    fn shown(self) -> impl Iterator<Item = usize> {
        let skipped = self.len - self.shown_len();
        (0..self.shown_len()).map(move |at| if at < EDGE_ITEMS { at } else { at + skipped })
    }

    fn has_gap_before(self, shown_index: usize) -> bool {
        self.is_cut && shown_index == EDGE_ITEMS
    }
}

fn shown_axes(tensor: &Tensor) -> Vec<Axis> {
    let axis = |len| Axis { len, is_cut: tensor.len() > THRESHOLD && len > 2 * EDGE_ITEMS };
    let axes: Vec<_> = tensor.shape().iter().copied().map(axis).collect();
    let shown: usize = axes.iter().map(|axis| axis.shown_len()).product();
    if axes.len() > MAX_RANK || shown > MAX_SHOWN { vec![axis(tensor.len())] } else { axes }
}

/// The text of each element that is shown, padded so that columns line up.
fn words(tensor: &Tensor, axes: &[Axis], precision: Option<usize>) -> Result<Vec<String>> {
    let indices = axes.iter().fold(vec![0], |outer, axis| {
        outer.iter().flat_map(|row| axis.shown().map(move |at| row * axis.len + at)).collect()
    });
    let flat = tensor.reshape(&[tensor.len()])?;
    let picks: Result<Vec<_>> = indices.into_iter().map(|at| flat.rows(at..at + 1)).collect();
    let shown = Tensor::concat(&picks?, 0)?;

    let (dtype, is_scalar) = (tensor.dtype(), axes.is_empty());
    Ok(match dtype {
        DType::String => each(&shown, |string: &ByteString| format!("{string:?}"))?,
        DType::Bool => {
            let yes = if is_scalar { "True" } else { " True" };
            each(&shown, |&flag| if flag { yes } else { "False" }.to_owned())?
        }
        DType::U64 => right_align(each(&shown, u64::to_string)?),
        _ if dtype.is_integer() => right_align(each(&shown.cast(DType::I64)?, i64::to_string)?),
        _ => {
            let style = FloatStyle { dtype, precision: precision.unwrap_or(DEFAULT_PRECISION) };
            let values = shown.cast(DType::C128)?.into_vec::<Complex64>()?;
            if is_scalar && precision.is_none() {
                vec![style.scalar(values[0])]
            } else {
                style.column(&values)
            }
        }
    })
}

fn each<T: crate::Element>(tensor: &Tensor, word: impl Fn(&T) -> String) -> Result<Vec<String>> {
    Ok(tensor.as_slice()?.iter().map(word).collect())
}

fn right_align(words: Vec<String>) -> Vec<String> {
    let width = words.iter().map(String::len).max().unwrap_or(0);
    words.iter().map(|word| format!("{word:>width$}")).collect()
}

fn write_nested(out: &mut dyn Write, axes: &[Axis], depth: usize, words: &[String]) -> fmt::Result {
    let Some((&axis, inner)) = axes.split_first() else { return out.write_str(&words[0]) };
    let indent = " ".repeat(depth + 1);
    out.write_char('[')?;
    if inner.is_empty() {
        write_row(out, axis, &indent, words)?;
    } else {
        let separator = "\n".repeat(inner.len()) + &indent;
        for (index, block) in words.chunks(words.len() / axis.shown_len()).enumerate() {
            if index > 0 {
                out.write_str(&separator)?;
            }
            if axis.has_gap_before(index) {
                write!(out, "...{separator}")?;
            }
            write_nested(out, inner, depth + 1, block)?;
        }
    }
    out.write_char(']')
}

fn write_row(out: &mut dyn Write, axis: Axis, indent: &str, words: &[String]) -> fmt::Result {
    // Each level of nesting takes one column on the left, and one bracket on the right.
    let room = LINE_WIDTH - 2 * indent.len();
    let items = words.iter().enumerate().flat_map(|(index, word)| {
        axis.has_gap_before(index).then_some("...").into_iter().chain([word.as_str()])
    });
    let mut line = String::new();
    for item in items {
        if !line.is_empty() {
            line.push(' ');
            if line.chars().count() + item.chars().count() > room {
                write!(out, "{}\n{indent}", line.trim_end())?;
                line.clear();
            }
        }
        line.push_str(item);
    }
    out.write_str(&line)
}
