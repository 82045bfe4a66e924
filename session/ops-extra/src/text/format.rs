//! Numbers and whole tensors as text.

use std::io::Write;

use ndtensor::{ByteString, Complex64, DType, Tensor};
use runtime::{Args, Context, Effects, Op, OpResult, Outputs, ensure};

use super::numbers::parse_numbers;
use super::{append, build_strings, map_strings, strings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    /// `%f`
    Fixed,
    /// `%e`
    Scientific,
    /// `%g`
    Shortest,
}

/// Writes each element as C's `printf` does.
#[derive(Clone, Copy, Debug)]
pub struct Printf {
    pub notation: Notation,
    pub precision: u16,
    pub width: u16,
    /// One of the bytes of `" +-0#"`.
    pub flag: Option<u8>,
}

impl Op for Printf {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        Ok(self.texts(cx, args.tensor(0)?)?.into())
    }
}

impl Printf {
    fn texts(self, cx: &mut Context, tensor: &Tensor) -> OpResult<Tensor> {
        let dtype = tensor.dtype();
        let wide = match dtype {
            DType::Bool | DType::String | DType::U64 => tensor.clone(),
            _ if dtype.is_integer() => cx.cast(tensor, DType::I64)?,
            _ if dtype.is_complex() => cx.cast(tensor, DType::C128)?,
            _ => cx.cast(tensor, DType::F64)?,
        };
        build_strings(cx, tensor.shape(), |cx, at, text| {
            let written = match wide.dtype() {
                DType::String => {
                    let own = &strings(&wide)?[at];
                    let pad = vec![b' '; usize::from(self.width).saturating_sub(own.len())];
                    let parts =
                        if self.flag == Some(b'-') { [own, &pad[..]] } else { [&pad[..], own] };
                    return append(cx, text, &parts.concat());
                }
                DType::Bool => wide.as_slice::<bool>()?[at].to_string(),
                DType::U64 => self.pad("", &wide.as_slice::<u64>()?[at].to_string(), true),
                DType::I64 => {
                    let value = wide.as_slice::<i64>()?[at];
                    self.pad(self.sign(value < 0), &value.unsigned_abs().to_string(), true)
                }
                DType::C128 => {
                    let value = wide.as_slice::<Complex64>()?[at];
                    format!("({},{})", self.float(value.re), self.float(value.im))
                }
                _ => self.float(wide.as_slice::<f64>()?[at]),
            };
            append(cx, text, written.as_bytes())
        })
    }

    fn float(self, value: f64) -> String {
        let (size, precision) = (value.abs(), usize::from(self.precision));
        let digits = match self.notation {
            _ if value.is_nan() => "nan".into(),
            _ if value.is_infinite() => "inf".into(),
            Notation::Fixed => self.mantissa(format!("{size:.precision$}")),
            Notation::Scientific | Notation::Shortest => {
                let is_shortest = self.notation == Notation::Shortest;
                let decimals = precision.saturating_sub(usize::from(is_shortest));
                let scientific = format!("{size:.decimals$e}");
                let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
                match exponent.parse::<isize>().unwrap_or(0) {
                    exponent if is_shortest && (-4..=decimals as isize).contains(&exponent) => {
                        self.mantissa(format!("{size:.*}", (decimals as isize - exponent) as usize))
                    }
                    exponent => format!("{}e{exponent:+03}", self.mantissa(mantissa.into())),
                }
            }
        };
        self.pad(self.sign(value.is_sign_negative()), &digits, value.is_finite())
    }

    fn mantissa(self, digits: String) -> String {
        match (self.flag == Some(b'#'), digits.contains('.')) {
            (true, false) => digits + ".",
            (false, true) if self.notation == Notation::Shortest => {
                digits.trim_end_matches('0').trim_end_matches('.').into()
            }
            _ => digits,
        }
    }

    fn sign(self, is_negative: bool) -> &'static str {
        match self.flag {
            _ if is_negative => "-",
            Some(b'+') => "+",
            Some(b' ') => " ",
            _ => "",
        }
    }

    fn pad(self, sign: &str, digits: &str, takes_zeros: bool) -> String {
        let room = usize::from(self.width).saturating_sub(sign.len() + digits.len());
        match self.flag {
            Some(b'-') => [sign, digits, &" ".repeat(room)].concat(),
            Some(b'0') if takes_zeros => [sign, &"0".repeat(room), digits].concat(),
            _ => [&" ".repeat(room), sign, digits].concat(),
        }
    }
}

/// One string, in which each operand stands between two of `pieces`.
#[derive(Debug)]
pub struct Template {
    pub pieces: Vec<ByteString>,
    /// How many entries to show at either end of an axis.
    pub at_ends: usize,
}

impl Op for Template {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (places, count) = (self.pieces.len().saturating_sub(1), args.len());
        ensure!(places == count, "the template has {places} places for {count} tensors");
        let mut text = Vec::new();
        for (index, piece) in self.pieces.iter().enumerate() {
            append(cx, &mut text, piece)?;
            match args.optional(index)? {
                Some(tensor) if tensor.is_empty() => text.extend(b"[]"),
                Some(tensor) => {
                    self.show(strings(&shown_elements(cx, tensor)?)?, tensor.shape(), 0, &mut text)
                }
                None => {}
            }
        }
        Ok(Tensor::scalar(ByteString::from(text)).into())
    }
}

impl Template {
    fn show(&self, elements: &[ByteString], shape: &[usize], depth: usize, text: &mut Vec<u8>) {
        let Some((&size, inner)) = shape.split_first() else {
            return text.extend_from_slice(&elements[0]);
        };
        let gap = match inner.len() {
            0 => " ".to_owned(),
            axes => "\n".repeat(axes) + &" ".repeat(depth + 1),
        };
        let head = self.at_ends.min(size);
        let tail = (size - head).max(head);
        let skipped = (tail > head).then_some(None);
        let shown = (0..head).map(Some).chain(skipped).chain((tail..size).map(Some));
        text.push(b'[');
        for (count, index) in shown.enumerate() {
            text.extend(gap.bytes().filter(|_| count > 0));
            match index {
                Some(at) => {
                    let len = elements.len() / size;
                    self.show(&elements[at * len..][..len], inner, depth + 1, text)
                }
                None => text.extend(b"..."),
            }
        }
        text.push(b']');
    }
}

/// As a C literal, but for the bytes beyond ASCII, which stay.
fn quote(text: &[u8], quoted: &mut Vec<u8>) {
    quoted.push(b'"');
    for &byte in text {
        match byte {
            b'\t' | b'\n' | b'\r' | b' '..=b'~' => quoted.extend(byte.escape_ascii()),
            0x80.. => quoted.push(byte),
            _ => quoted.extend(format!("\\{byte:03o}").bytes()),
        }
    }
    quoted.push(b'"');
}

fn shown_elements(cx: &mut Context, tensor: &Tensor) -> OpResult<Tensor> {
    // Showing recurses once for each axis. This is TensorFlow's own limit.
    const MAX_AXES: usize = 254;
    ensure!(tensor.rank() <= MAX_AXES, "a tensor has more than {MAX_AXES} axes");
    let precision = if tensor.dtype() == DType::F64 { 17 } else { 9 };
    let style = Printf { notation: Notation::Shortest, precision, width: 0, flag: None };
    match tensor.dtype() {
        DType::Bool => style.texts(cx, &tensor.cast(DType::U8)?),
        DType::String => map_strings(cx, tensor, |text, quoted| {
            quote(text, quoted);
            Ok(())
        }),
        DType::F32 | DType::F64 => {
            // The short form stands wherever it reads back as the same number.
            let short = Printf { precision: if precision == 9 { 6 } else { 15 }, ..style }
                .texts(cx, tensor)?;
            let read = parse_numbers(short.clone(), tensor.dtype())?.cast(DType::F64)?;
            let (exact, long) = (tensor.cast(DType::F64)?, style.texts(cx, tensor)?);
            let pairs = read.as_slice::<f64>()?.iter().zip(exact.as_slice::<f64>()?);
            let forms = strings(&short)?.iter().zip(strings(&long)?);
            let chosen =
                pairs.zip(forms).map(|((a, b), (short, long))| if a == b { short } else { long });
            cx.collect(tensor.shape(), chosen.cloned())
        }
        _ => style.texts(cx, tensor),
    }
}

/// Writes a string, and then this ending, to standard error.
#[derive(Debug)]
pub struct Print(pub ByteString);

impl Op for Print {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        let line = [&args.tensor(0)?.to_scalar::<ByteString>()?[..], &self.0].concat();
        // A closed stream is no reason to fail a run.
        _ = std::io::stderr().write_all(&line);
        Ok(Outputs::none())
    }

    fn effects(&self) -> Effects {
        Effects::Writes
    }
}
