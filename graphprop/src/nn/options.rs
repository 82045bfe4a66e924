//! A model's options as text. Weight files hold these words, so they never change.

use super::config::Fraction;
use super::{Activation, Aggregator, Architecture, Config, Jump, Norm};
use crate::{Error, Reduction, Result};

pub(super) trait Word: Copy {
    fn write(self) -> String;

    fn read(text: &str) -> Option<Self>;
}

pub(super) fn name(option: impl Word) -> String {
    option.write()
}

macro_rules! words {
    ($($kind:ty { $($word:literal => $($path:ident)::+ $(($inner:path))?),+ })+) => {$(
        impl Word for $kind {
            fn write(self) -> String {
                match self { $($($path)::+ $(($inner))? => $word.into()),+ }
            }

            fn read(text: &str) -> Option<Self> {
                match text { $($word => Some($($path)::+ $(($inner))?),)+ _ => None }
            }
        }
    )+};
}

words! {
    Architecture {
        "gcn" => Self::Gcn, "sage" => Self::Sage, "gat" => Self::Gat, "gatv2" => Self::GatV2,
        "gin" => Self::Gin, "appnp" => Self::Appnp, "rgcn" => Self::Rgcn
    }
    Activation {
        "relu" => Self::Relu, "leaky-relu" => Self::LeakyRelu, "elu" => Self::Elu, "gelu" => Self::Gelu,
        "silu" => Self::Silu, "tanh" => Self::Tanh, "sigmoid" => Self::Sigmoid, "none" => Self::Identity
    }
    Reduction { "sum" => Self::Sum, "mean" => Self::Mean, "max" => Self::Max, "min" => Self::Min }
    Aggregator {
        "sum" => Self::Reduce(Reduction::Sum), "mean" => Self::Reduce(Reduction::Mean),
        "max" => Self::Reduce(Reduction::Max), "min" => Self::Reduce(Reduction::Min),
        "pool-sum" => Self::Pool(Reduction::Sum), "pool-mean" => Self::Pool(Reduction::Mean),
        "pool" => Self::Pool(Reduction::Max), "pool-min" => Self::Pool(Reduction::Min),
        "gcn" => Self::Gcn, "lstm" => Self::Lstm
    }
    Norm { "batch" => Self::Batch, "layer" => Self::Layer, "node" => Self::Node, "graph" => Self::Graph }
    Jump { "last" => Self::Last, "cat" => Self::Cat, "max" => Self::Max, "lstm" => Self::Lstm }
}

macro_rules! plain_words {
    ($($kind:ty),+) => {$(
        impl Word for $kind {
            fn write(self) -> String {
                self.to_string()
            }

            fn read(text: &str) -> Option<Self> {
                text.parse().ok()
            }
        }
    )+};
}

plain_words!(bool, usize);

impl Word for Fraction {
    fn write(self) -> String {
        self.0.to_string()
    }

    fn read(text: &str) -> Option<Self> {
        text.parse().ok().map(Self)
    }
}

fn read<T: Word>(name: &str, text: &str) -> Result<T> {
    T::read(text)
        .ok_or_else(|| Error::Weights(format!("{text:?} is not supported as the option {name:?}")))
}

macro_rules! fields {
    ($($name:literal => $field:ident),+) => {
        impl Config {
            /// The architecture as `model`, and each option that is set, in the words of the command line.
            ///
            /// ```
            /// use graphprop::nn::{Architecture, Config, Norm};
            ///
            /// let config = Config::new(Architecture::Gin).norm(Norm::Batch);
            /// assert_eq!(config.options(), [("model", "gin".into()), ("norm", "batch".into())]);
            /// assert_eq!(Config::from_options([("norm", "batch"), ("model", "gin")])?, config);
            /// # Ok::<(), graphprop::Error>(())
            /// ```
            pub fn options(&self) -> Vec<(&'static str, String)> {
                let mut options = vec![("model", name(self.architecture))];
                $(options.extend(self.$field.map(|option| ($name, name(option))));)+
                options
            }

            /// Reads [`options`](Self::options) back. One that it does not know is an error.
            pub fn from_options<'a>(options: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self> {
                let (mut architecture, mut config) = (None, Self::new(Architecture::Gcn));
                for (name, text) in options {
                    match name {
                        "model" => architecture = Some(read(name, text)?),
                        $($name => config.$field = Some(read(name, text)?),)+
                        _ => return Err(Error::Weights(format!("the option {name:?} is not supported"))),
                    }
                }
                let missing = || Error::Weights("the options name no \"model\"".into());
                Ok(Self { architecture: architecture.ok_or_else(missing)?, ..config })
            }

            /// Takes each option that is not set from `other`.
            pub fn or(self, other: Self) -> Self {
                Self { $($field: self.$field.or(other.$field),)+ ..self }
            }
        }
    };
}

fields! {
    "activation" => activation, "aggregation" => aggregator, "norm" => norm, "jump" => jump,
    "residual" => residual, "normalize-features" => normalize_features, "readout" => readout,
    "steps" => steps, "alpha" => alpha
}
