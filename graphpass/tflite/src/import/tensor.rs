//! What a subgraph declares about a tensor.

use graphpass::{Dim, Fact};
use ndtensor::DType;

use crate::flatbuffer::Table;
use crate::schema::Element;
use crate::schema::field::{quantization, tensor};
use crate::{Error, Quantization, Result};

pub struct Declared<'a> {
    pub name: String,
    pub element: Element,
    /// The shape of a constant or of state. Other tensors have 1 for a size that varies.
    shape: Vec<i32>,
    pub dims: Option<Vec<Dim>>,
    pub buffer: u32,
    pub quantization: Option<Quantization>,
    pub sparsity: Option<Table<'a>>,
    /// Whether it keeps its value from one run to the next.
    pub is_state: bool,
    /// What about it is not supported.
    pub unsupported: Option<&'static str>,
}

impl<'a> Declared<'a> {
    pub fn read(table: Table<'a>) -> Result<Self> {
        let name = table.text(tensor::NAME)?;
        let element = Element::of_code(table.number(tensor::TYPE, 0)?);
        let shape = table.numbers(tensor::SHAPE)?;
        let varying: Vec<i32> = table.numbers(tensor::SHAPE_SIGNATURE)?;
        let sizes = if varying.is_empty() { &shape } else { &varying };
        let dim = |&size: &i32| if size < 0 { Dim::Unknown } else { Dim::Known(size.into()) };
        let has_rank = !sizes.is_empty() || table.flag(tensor::HAS_RANK)?;

        let parameters = table.table(tensor::QUANTIZATION)?.unwrap_or(table.empty());
        let unsupported = match (element, parameters.number(quantization::DETAILS, 0u8)?) {
            (Element::Unsupported(name), _) => Some(name),
            (_, 1) => Some("custom quantisation"),
            (_, 2..) => Some("quantisation by blocks"),
            _ if table.number(tensor::EXTERNAL_BUFFER, 0u32)? != 0 => Some("an external buffer"),
            _ => None,
        };
        Ok(Self {
            element,
            dims: has_rank.then(|| sizes.iter().map(dim).collect()),
            shape,
            buffer: table.number(tensor::BUFFER, 0)?,
            quantization: match element.dtype().filter(|dtype| dtype.is_integer()) {
                Some(dtype) => read_quantization(parameters, dtype, &name)?,
                None => None,
            },
            sparsity: table.table(tensor::SPARSITY)?,
            is_state: table.flag(tensor::IS_VARIABLE)?,
            unsupported,
            name,
        })
    }

    pub fn dtype(&self) -> Option<DType> {
        self.element.dtype()
    }

    pub fn fact(&self) -> Fact {
        self.dims.iter().cloned().fold(Fact::UNKNOWN.with_dtype(self.dtype()), Fact::with_shape)
    }

    /// The shape, and the number of elements.
    pub fn fixed_shape(&self) -> Result<(Vec<usize>, usize)> {
        let sizes = self.shape.iter().map(|&size| usize::try_from(size).ok());
        let counted = sizes.collect::<Option<Vec<_>>>().and_then(|shape| {
            let len = shape.iter().try_fold(1usize, |len, &size| len.checked_mul(size))?;
            Some((shape, len))
        });
        counted.ok_or_else(|| self.invalid(format_args!("{:?} is no shape", self.shape)))
    }

    pub fn invalid(&self, problem: impl ToString) -> Error {
        Error::of_tensor(&self.name, problem)
    }
}

fn read_quantization(table: Table, dtype: DType, name: &str) -> Result<Option<Quantization>> {
    let scales: Vec<f32> = table.numbers(quantization::SCALE)?;
    if scales.iter().all(|&scale| scale == 0.0) {
        return Ok(None);
    }
    let mut zero_points: Vec<i64> = table.numbers(quantization::ZERO_POINT)?;
    if zero_points.len() <= 1 {
        zero_points.resize(scales.len(), zero_points.first().copied().unwrap_or(0));
    }
    let count = 1i128 << (8 * dtype.size());
    let range = if dtype.is_signed() { -count / 2..count / 2 } else { 0..count };
    let fits = zero_points.iter().all(|&zero| range.contains(&zero.into()));
    if !fits || zero_points.len() != scales.len() {
        return Err(Error::of_tensor(name, "its zero points do not fit its type and its scales"));
    }
    let axis = table.number(quantization::AXIS, 0i32)?.into();
    Ok(Some(Quantization { scales, zero_points, axis }))
}
