//! From one vector for each token to one for the text.

use std::str::FromStr;

use crate::config::Config;
use crate::{Error, Result};

/// How the vectors of a text's tokens become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pooling {
    /// The first token's.
    Cls,
    /// The largest of each component.
    Max,
    /// Their mean.
    Mean,
    /// Their sum, over the square root of their number.
    MeanSqrtLen,
    /// Their mean, weighted by position.
    WeightedMean,
    /// The last token's.
    LastToken,
}

/// Each with its name and its older flag, in the order in which sentence-transformers joins them.
const MODES: [(Pooling, &str, &str); 6] = [
    (Pooling::Cls, "cls", "pooling_mode_cls_token"),
    (Pooling::Max, "max", "pooling_mode_max_tokens"),
    (Pooling::Mean, "mean", "pooling_mode_mean_tokens"),
    (Pooling::MeanSqrtLen, "mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"),
    (Pooling::WeightedMean, "weightedmean", "pooling_mode_weightedmean_tokens"),
    (Pooling::LastToken, "lasttoken", "pooling_mode_lasttoken"),
];

/// Takes the names that sentence-transformers uses.
impl FromStr for Pooling {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = MODES.iter().find(|mode| mode.1.eq_ignore_ascii_case(name));
        found.map(|mode| mode.0).ok_or_else(|| {
            let names = MODES.map(|mode| mode.1).join(", ");
            Error::Invalid(format!("there is no pooling '{name}', only {names}"))
        })
    }
}

impl Pooling {
    pub(super) fn read(config: &Config) -> Result<Vec<Self>> {
        let named: Option<Vec<String>> = match config.value()["pooling_mode"].as_str() {
            Some(name) => Some(vec![name.into()]),
            None => config.get("pooling_mode")?,
        };
        let mut modes = Vec::new();
        for name in named.iter().flatten() {
            modes.push(name.parse()?);
        }
        for (mode, _, flag) in MODES.into_iter().filter(|_| named.is_none()) {
            if config.get(flag)?.unwrap_or(mode == Self::Mean) {
                modes.push(mode);
            }
        }
        if modes.is_empty() {
            Err(config.fault("pooling_mode", &"none is chosen"))
        } else {
            Ok(modes)
        }
    }

    /// Pools rows of `width` values, of which there is at least one past the `skipped` ones.
    pub(super) fn apply(self, tokens: &[f32], width: usize, skipped: usize) -> Vec<f32> {
        let rows = || tokens.chunks_exact(width).enumerate().skip(skipped);
        let fold = |start: f32, join: fn(f32, f32, f32) -> f32, divisor: f32| {
            let mut pooled = vec![start; width];
            for (place, row) in rows() {
                let position = (place + 1) as f32;
                pooled.iter_mut().zip(row).for_each(|(all, &x)| *all = join(*all, x, position));
            }
            pooled.into_iter().map(|value| value / divisor).collect()
        };
        let count = rows().len() as f32;
        match self {
            Self::Cls => tokens[..width].into(),
            Self::LastToken => tokens[tokens.len() - width..].into(),
            Self::Max => fold(f32::NEG_INFINITY, |most, x, _| most.max(x), 1.0),
            Self::Mean => fold(0.0, |sum, x, _| sum + x, count),
            Self::MeanSqrtLen => fold(0.0, |sum, x, _| sum + x, count.sqrt()),
            Self::WeightedMean => {
                let total = rows().map(|(place, _)| (place + 1) as f32).sum();
                fold(0.0, |sum, x, position| sum + x * position, total)
            }
        }
    }
}
