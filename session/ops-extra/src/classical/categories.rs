//! Categories as codes.

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Op, OpResult, Outputs, bail};

use crate::table::Translate;

/// Turns strings into integers, and integers into strings.
#[derive(Debug)]
pub struct TranslateEitherWay {
    pub strings: Translate,
    pub integers: Translate,
}

impl Op for TranslateEitherWay {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        match args.tensor(0)?.dtype() {
            DType::String => self.strings.run(args, cx),
            _ => self.integers.run(args, cx),
        }
    }
}

/// A list of strings or of i64, in which others are looked up.
#[derive(Debug)]
pub struct Categories {
    places: Translate,
    pub(super) len: usize,
}

impl Categories {
    pub fn new(list: Tensor) -> Self {
        let (len, places) = (list.len(), Tensor::vector((0..list.len() as i64).collect()));
        Self { places: Translate::new(list, places, Tensor::scalar(-1i64), false), len }
    }

    /// Where each key is in the list, if it is. Floats lose their fractions first.
    pub(super) fn find(&self, cx: &mut Context, keys: &Tensor) -> OpResult<Vec<Option<usize>>> {
        let keys = match keys.dtype() {
            DType::String => keys.clone(),
            dtype if dtype.is_float() => {
                let floats = cx.cast(keys, DType::F64)?;
                let whole = |&x: &f64| if x.is_nan() { i64::MIN } else { x as i64 };
                cx.collect(keys.shape(), floats.as_slice()?.iter().map(whole))?
            }
            _ => cx.cast(keys, DType::I64)?,
        };
        let places = cx.apply(&self.places, &[&keys])?;
        cx.reserve(DType::I64, &[places.len(), 2])?;
        Ok(places.as_slice::<i64>()?.iter().map(|&place| place.try_into().ok()).collect())
    }
}

/// Adds a last axis of f32, which is 1 at each element's category.
#[derive(Debug)]
pub struct EncodeOneHot {
    pub categories: Categories,
    /// Whether an element of no category gives zeros, and not an error.
    pub allows_unknown: bool,
}

impl Op for EncodeOneHot {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (x, len) = (args.tensor(0)?, self.categories.len);
        let mut codes = cx.zeros(DType::F32, &[x.shape(), &[len]].concat())?;
        let ones = codes.as_mut_slice::<f32>()?;
        for (index, place) in self.categories.find(cx, x)?.into_iter().enumerate() {
            match place {
                Some(place) => ones[index * len + place] = 1.0,
                None if self.allows_unknown => {}
                None => {
                    let element = x.reshape(&[x.len()])?.index_axis(0, index)?;
                    bail!("{element} is none of the categories")
                }
            }
        }
        Ok(codes.into())
    }

    fn is_step_function(&self) -> bool {
        true
    }
}
