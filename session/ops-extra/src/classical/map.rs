//! Maps from strings or integers to single values.

use std::sync::Arc;

use ndtensor::{ByteString, DType, Tensor};
use ops::index::Gather;
use ops::util::sizes;
use runtime::{Args, Context, Fault, Object, Op, OpResult, Outputs, bail, dispatch, ensure};

use super::categories::Categories;
use super::rows_of;
use crate::text::numbers::parse_numbers;

/// One map, or a sequence of maps with the same keys.
#[derive(Debug)]
pub struct Map {
    keys: Tensor,
    /// A vector, or for a sequence a matrix with a row for each map.
    values: Tensor,
}

impl Map {
    pub fn new(keys: Tensor, values: Tensor) -> OpResult<Self> {
        let (shape, (_, width)) = (keys.shape(), rows_of(&values)?);
        ensure!(shape == [width], "keys of the shape {shape:?} do not go with {width} values");
        Ok(Self { keys, values })
    }

    pub fn keys(&self) -> &Tensor {
        &self.keys
    }

    pub fn values(&self) -> &Tensor {
        &self.values
    }

    fn operand<'a>(args: &'a Args) -> OpResult<&'a Self> {
        args.object(0)
            .map_err(|_| Fault::new(format_args!("it takes a map, not {}", args.value(0))))
    }
}

impl Object for Map {
    fn kind(&self) -> &'static str {
        if self.values.rank() == 1 { "a map" } else { "a sequence of maps" }
    }

    fn byte_len(&self) -> usize {
        self.values.byte_len()
    }

    fn as_tensor(&self) -> Option<Tensor> {
        Some(self.values.clone())
    }
}

/// Makes a map of each row.
#[derive(Debug)]
pub struct ZipRows {
    pub keys: Tensor,
}

impl Op for ZipRows {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        let (rows, width) = rows_of(args.tensor(0)?)?;
        let values = args.tensor(0)?.reshape(&[rows, width])?;
        Ok(Arc::new(Map::new(self.keys.clone(), values)?).into())
    }
}

/// Moves each column of `values` to its place in `target`, which has as many rows.
fn spread(values: &Tensor, places: &[Option<usize>], mut target: Tensor) -> OpResult<Outputs> {
    let (_, width) = rows_of(&target)?;
    dispatch!(values.dtype(), width, T => {
        let targets = target.as_bits_mut::<T>()?.chunks_exact_mut(width.max(1));
        for (target, row) in targets.zip(values.as_bits::<T>()?.chunks_exact(places.len().max(1))) {
            for (&place, value) in places.iter().zip(row) {
                place.into_iter().for_each(|place| target[place].clone_from(value));
            }
        }
    });
    Ok(target.into())
}

/// A row for each map, with a column for each word of the vocabulary. Other keys are left out.
#[derive(Debug)]
pub struct VectorizeMap(pub Categories);

impl Op for VectorizeMap {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let Map { keys, values } = Map::operand(args)?;
        let zeros = cx.zeros(values.dtype(), &[rows_of(values)?.0, self.0.len])?;
        spread(values, &self.0.find(cx, keys)?, zeros)
    }
}

/// A row for each map of integers, with its values in the order of their keys.
#[derive(Debug)]
pub struct MapToRow {
    pub dtype: DType,
    /// If there is one, each key is its value's place in a row of this width.
    pub width: Option<usize>,
}

impl Op for MapToRow {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let Map { keys, values } = Map::operand(args)?;
        let (keys, (rows, len)) = (keys.as_slice::<i64>()?, rows_of(values)?);
        let values = self.convert(cx, &values.reshape(&[rows, len])?)?;
        let Some(width) = self.width else {
            let mut order: Vec<usize> = (0..len).collect();
            order.sort_by_key(|&entry| keys[entry]);
            let order = sizes(cx, &order)?;
            return Ok(Gather::STRICT.gather(cx, &values, &order, 1)?.into());
        };
        if let Some(key) = keys.iter().find(|&&key| key < 0) {
            bail!("the key {key} is no place in a row");
        }
        let places =
            keys.iter().map(|&key| usize::try_from(key).ok().filter(|&place| place < width));
        let zeros = match self.dtype {
            // ONNX Runtime's spelling.
            DType::String => cx.collect(&[rows, width], std::iter::repeat(ByteString::from("0.f"))),
            dtype => cx.zeros(dtype, &[rows, width]),
        };
        spread(&values, &places.collect::<Vec<_>>(), zeros?)
    }
}

impl MapToRow {
    fn convert(&self, cx: &mut Context, values: &Tensor) -> OpResult<Tensor> {
        match (values.dtype(), self.dtype) {
            (from, to) if from == to => Ok(values.clone()),
            (DType::String, dtype) => parse_numbers(values.clone(), dtype),
            (_, DType::String) => {
                let text = |value: &f32| ByteString::from(format!("{value:.6}"));
                cx.collect(values.shape(), values.as_slice()?.iter().map(text))
            }
            (_, dtype) => cx.cast(values, dtype),
        }
    }
}
