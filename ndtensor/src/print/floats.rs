//! Floats and complex numbers as text: the fewest digits that tell a value from its neighbours in
//! its own dtype, in one notation for the whole tensor.

use crate::{Complex64, DType, bf16, f16};

const SMALLEST_POSITIONAL: f64 = 1e-4;
const WIDEST_POSITIONAL_RANGE: f64 = 1e3;
/// An `f64` never needs more digits than this after its first.
const MAX_DIGITS: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct FloatStyle {
    pub(super) dtype: DType,
    /// The most digits after the point.
    pub(super) precision: usize,
}

impl FloatStyle {
    /// Words of equal width, with their points in line.
    pub(super) fn column(self, values: &[Complex64]) -> Vec<String> {
        let real = self.real_column(values.iter().map(|z| z.re).collect(), false);
        if !self.dtype.is_complex() {
            return real;
        }
        let imaginary = self.real_column(values.iter().map(|z| z.im).collect(), true);
        let words = real.iter().zip(&imaginary).map(|(re, im)| {
            let (digits, padding) = im.split_at(im.trim_end().len());
            format!("{re}{digits}j{padding}")
        });
        words.collect()
    }

    /// A number on its own, with all the digits that it needs.
    pub(super) fn scalar(self, value: Complex64) -> String {
        let shortest = |x: f64| {
            let text = format!("{x:.*e}", self.shortest(x).0);
            format!("{:?}", text.parse().unwrap_or(x)).to_lowercase()
        };
        if !self.dtype.is_complex() {
            return shortest(value.re);
        }
        let sign = if value.im.is_sign_negative() { '-' } else { '+' };
        format!("({}{sign}{}j)", shortest(value.re), shortest(value.im.abs()))
    }

    fn real_column(self, values: Vec<f64>, signed: bool) -> Vec<String> {
        let finite = || values.iter().copied().filter(|x| x.is_finite());
        let parts: Vec<_> = if self.needs_exponents(finite()) {
            let mantissa = |x| self.scientific(x, self.shortest(x).0.min(self.precision));
            let digits = finite().map(|x| mantissa(x).fraction.trim_end_matches('0').len()).max();
            finite().map(|x| self.scientific(x, digits.unwrap_or(0))).collect()
        } else {
            finite().map(|x| self.positional(x)).collect()
        };
        let plus = |text: &str| if signed && !text.starts_with('-') { "+" } else { "" };
        let widest = |len: &dyn Fn(&Parts) -> usize| parts.iter().map(len).max().unwrap_or(0);
        let fraction_width = widest(&|part| part.fraction.len());
        let exponent_width = widest(&|part| part.exponent.map_or(0, |e| format!("{e:+03}").len()));

        let mut parts = parts.iter();
        let words = values.iter().map(|x| match x.is_finite().then(|| parts.next()).flatten() {
            Some(Parts { whole, fraction, exponent }) => {
                let exponent = exponent.map(|e| format!("e{e:+0exponent_width$}"));
                let (sign, exponent) = (plus(whole), exponent.unwrap_or_default());
                format!("{sign}{whole}.{fraction:fraction_width$}{exponent}")
            }
            None => {
                let name = x.to_string().to_lowercase();
                format!("{}{name}", plus(&name))
            }
        });
        super::right_align(words.collect())
    }

    fn needs_exponents(self, finite: impl Iterator<Item = f64>) -> bool {
        let magnitudes = finite.map(f64::abs).filter(|&x| x != 0.0);
        let (min, max) =
            magnitudes.fold((f64::INFINITY, 0.0), |(min, max), x| (x.min(min), x.max(max)));
        let too_large = match self.dtype {
            DType::F16 | DType::BF16 => 1e3,
            DType::F32 | DType::C64 => 1e6,
            _ => 1e8,
        };
        max >= too_large
            || min < self.round(SMALLEST_POSITIONAL)
            || self.round(max / min) > WIDEST_POSITIONAL_RANGE
    }

    fn positional(self, x: f64) -> Parts {
        let (digits, exponent) = self.shortest(x);
        let decimals = digits.saturating_add_signed(-exponent as isize).min(self.precision);
        let mut parts = Parts::split(&format!("{x:.decimals$}"));
        parts.fraction.truncate(parts.fraction.trim_end_matches('0').len());
        parts
    }

    fn scientific(self, x: f64, digits: usize) -> Parts {
        Parts::split(&format!("{x:.digits$e}"))
    }

    /// How many digits after the first it takes to identify `x`, and its power of ten.
    fn shortest(self, x: f64) -> (usize, i32) {
        let identifies = |&digits: &usize| {
            format!("{x:.digits$e}").parse().is_ok_and(|parsed| self.round(parsed) == x)
        };
        let digits = (0..MAX_DIGITS).find(identifies).unwrap_or(MAX_DIGITS);
        (digits, self.scientific(x, digits).exponent.unwrap_or(0))
    }

    /// The nearest value that the dtype has.
    fn round(self, x: f64) -> f64 {
        match self.dtype {
            DType::F16 => f16::from_f64(x).into(),
            DType::BF16 => bf16::from_f64(x).into(),
            DType::F32 | DType::C64 => (x as f32).into(),
            _ => x,
        }
    }
}

/// A finite number, split at its point and its `e`.
struct Parts {
    whole: String,
    fraction: String,
    exponent: Option<i32>,
}

impl Parts {
    fn split(text: &str) -> Self {
        let (mantissa, exponent) = text.split_once('e').unwrap_or((text, ""));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        Self { whole: whole.into(), fraction: fraction.into(), exponent: exponent.parse().ok() }
    }
}
