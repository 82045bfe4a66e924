//! Constants, in each of the forms in which a file can hold their elements.

use std::mem::take;

use buffa::Message;
use graphpass::Attr;
use ndtensor::{ByteString, Complex32, Complex64, DType, Element, Tensor, bf16, f16};
use tensorill_protobuf::Source;

use super::Importer;
use crate::types::dtype_of;
use crate::{Error, Result, proto};

impl Importer {
    /// A tensor or, if no dtype can hold its elements, an opaque attribute that contains them.
    pub(super) fn constant(&mut self, mut message: proto::Tensor) -> Result<Attr> {
        if dtype_of(message.data_type.into()).is_ok() {
            return self.tensor(message).map(Attr::Tensor);
        }
        let data = if message.data_location == proto::EXTERNAL {
            let data = self.external_data(&message)?;
            self.spend(data.len())?;
            (message.data_location, message.external_data) = (0, Vec::new());
            Some(data)
        } else {
            message.raw_data.take().map(|data| self.payloads.get(data))
        };
        let data = data.as_ref().map(Source::read).transpose();
        message.raw_data = data.map_err(|error| Error::of_tensor(&message.name, error))?;
        let kind = proto::kind::TENSOR;
        opaque(&proto::Attribute { kind, t: message.into(), ..Default::default() })
    }

    /// As [`Self::constant`], but the bytes of an opaque one come apart from it, and stay in the file.
    pub(super) fn initialiser(
        &mut self,
        mut message: proto::Tensor,
    ) -> Result<(Attr, Option<Tensor>)> {
        let data = match dtype_of(message.data_type.into()) {
            Ok(_) => None,
            Err(_) if message.data_location == proto::EXTERNAL => {
                let data = self.external_data(&message)?;
                self.spend(data.len())?;
                (message.data_location, message.external_data) = (0, Vec::new());
                Some(data)
            }
            Err(_) => message.raw_data.take().map(|data| self.payloads.get(data)),
        };
        let bytes = data.map(|data| data.tensor(DType::U8, &[data.len()])).transpose();
        let bytes = bytes.map_err(|error| Error::of_tensor(&message.name, error))?;
        Ok((self.constant(message)?, bytes))
    }

    pub(super) fn tensor(&mut self, mut message: proto::Tensor) -> Result<Tensor> {
        let dtype = dtype_of(message.data_type.into())?;
        let shape = shape_of(&message.dims, &message.name)?;
        if message.segment.is_some() {
            return Err(Error::of_tensor(&message.name, "segments are not supported"));
        }
        if message.data_location == proto::EXTERNAL {
            return self.external_tensor(&message, dtype, &shape);
        }
        let tensor = match message.raw_data.take().filter(|data| !data.is_empty()) {
            Some(data) => self.payloads.get(data).tensor(dtype, &shape),
            None => listed(dtype, &shape, &mut message),
        };
        tensor.map_err(|error| Error::of_tensor(&message.name, error))
    }

    fn external_tensor(
        &mut self,
        message: &proto::Tensor,
        dtype: DType,
        shape: &[usize],
    ) -> Result<Tensor> {
        let invalid = |error| Error::of_tensor(&message.name, error);
        let place = ["location", "offset", "length"].map(|key| external_field(message, key));
        let key = (place, dtype, byte_len(dtype, shape));
        if let Some(known) = self.external_tensors.get(&key) {
            return known.reshape(shape).map_err(invalid);
        }
        let mut data = self.external_data(message)?;
        if external_field(message, "length").is_none() {
            data = data.slice(0..byte_len(dtype, shape)).unwrap_or(data);
        }
        // Tensors may overlap in the file, and each may be read into memory of its own.
        self.spend(data.len())?;
        let tensor = data.tensor(dtype, shape).map_err(invalid)?;
        self.external_tensors.insert(key, tensor.clone());
        Ok(tensor)
    }

    fn external_data(&mut self, message: &proto::Tensor) -> Result<Source> {
        let invalid = |problem: String| Error::of_tensor(&message.name, problem);
        let number = |key| {
            let parse = |text: String| text.parse::<usize>().map_err(|_| text);
            let parsed = external_field(message, key).map(parse).transpose();
            parsed.map_err(|text| invalid(format!("the {key} of its external data is `{text}`")))
        };
        let location = external_field(message, "location")
            .ok_or_else(|| invalid("its external data has no location".into()))?;
        let (file, is_new) = self.external.open(&location)?;
        let size = file.len();
        if is_new {
            self.allowance = self.allowance.saturating_add(size);
        }
        let start = number("offset")?.unwrap_or(0);
        let end = number("length")?.map_or(size.max(start), |len| start.saturating_add(len));
        file.slice(start..end).ok_or_else(|| {
            invalid(format!("it ends at byte {end} of `{location}`, which has {size}"))
        })
    }

    pub(super) fn dense(&mut self, mut sparse: proto::SparseTensor) -> Result<Tensor> {
        let name = sparse.values.name.clone();
        let shape = shape_of(&sparse.dims, &name)?;
        let values = self.tensor(sparse.values.take().unwrap_or_default())?;
        let indices = match sparse.indices.take() {
            Some(indices) => self.tensor(indices)?,
            None => Tensor::vector(Vec::<i64>::new()),
        };
        self.spend(byte_len(values.dtype(), &shape))?;
        let invalid = |error| Error::of_tensor(&name, error);
        let dense = Tensor::zeros(values.dtype(), &shape).map_err(invalid)?;
        let places = places(&indices.cast(DType::I64).map_err(invalid)?, &dense)
            .filter(|places| places.len() == values.len())
            .ok_or_else(|| Error::of_tensor(&name, "its indices do not fit its values or shape"))?;
        scatter(dense, &places, &values).map_err(invalid)
    }
}

pub(super) fn opaque(attribute: &proto::Attribute) -> Result<Attr> {
    attribute.try_encode_to_vec().map(Attr::Opaque).map_err(|_| Error::PastProtobufLimit)
}

fn external_field(message: &proto::Tensor, key: &str) -> Option<String> {
    let entry = message.external_data.iter().find(|entry| entry.key == key)?;
    Some(String::from_utf8_lossy(&entry.value).into_owned())
}

fn shape_of(dims: &[i64], name: &str) -> Result<Vec<usize>> {
    let shape = dims.iter().map(|&dim| usize::try_from(dim)).collect::<Result<_, _>>();
    shape.map_err(|_| Error::of_tensor(name, format!("its shape {dims:?} has a negative size")))
}

fn byte_len(dtype: DType, shape: &[usize]) -> usize {
    shape.iter().fold(dtype.size(), |size, &dim| size.saturating_mul(dim))
}

/// A tensor whose elements are in the list that the standard assigns to their type.
fn listed(dtype: DType, shape: &[usize], message: &mut proto::Tensor) -> ndtensor::Result<Tensor> {
    fn mapped<S, T: Element>(
        shape: &[usize],
        items: &[S],
        convert: impl Fn(&S) -> T,
    ) -> ndtensor::Result<Tensor> {
        Tensor::from_vec(shape, items.iter().map(convert).collect())
    }
    match dtype {
        DType::F32 => Tensor::from_vec(shape, take(&mut message.float_data)),
        DType::F64 => Tensor::from_vec(shape, take(&mut message.double_data)),
        DType::I64 => Tensor::from_vec(shape, take(&mut message.int64_data)),
        DType::U32 | DType::U64 => {
            Tensor::from_vec(shape, take(&mut message.uint64_data))?.cast(dtype)
        }
        DType::F16 => mapped(shape, &message.int32_data, |&bits| f16::from_bits(bits as u16)),
        DType::BF16 => mapped(shape, &message.int32_data, |&bits| bf16::from_bits(bits as u16)),
        DType::C64 => {
            mapped(shape, message.float_data.as_chunks().0, |&[re, im]| Complex32::new(re, im))
        }
        DType::C128 => {
            mapped(shape, message.double_data.as_chunks().0, |&[re, im]| Complex64::new(re, im))
        }
        DType::String => mapped(shape, &message.string_data, |text| ByteString::from(&text[..])),
        _ => Tensor::from_vec(shape, take(&mut message.int32_data))?.cast(dtype),
    }
}

/// The row-major places in `dense` that a vector of places, or a matrix of coordinates, names.
fn places(indices: &Tensor, dense: &Tensor) -> Option<Vec<usize>> {
    let all = [dense.len()];
    let bounds = match *indices.shape() {
        [_] => &all,
        [_, rank] if rank > 0 && rank == dense.rank() => dense.shape(),
        _ => return None,
    };
    let place = |coordinates: &[i64]| {
        coordinates.iter().zip(bounds).try_fold(0, |place, (&index, &bound)| {
            Some(place * bound + usize::try_from(index).ok().filter(|&index| index < bound)?)
        })
    };
    indices.as_slice::<i64>().ok()?.chunks(bounds.len()).map(place).collect()
}

fn scatter(mut dense: Tensor, places: &[usize], values: &Tensor) -> ndtensor::Result<Tensor> {
    fn put<T: Clone>(dense: &mut [T], places: &[usize], values: &[T], width: usize) {
        for (place, value) in places.iter().zip(values.chunks(width)) {
            dense[place * width..][..width].clone_from_slice(value);
        }
    }
    match values.dtype() {
        DType::String => put::<ByteString>(dense.as_mut_slice()?, places, values.as_slice()?, 1),
        DType::Bool => put::<bool>(dense.as_mut_slice()?, places, values.as_slice()?, 1),
        dtype => put(dense.as_bytes_mut()?, places, values.as_bytes()?, dtype.size()),
    }
    Ok(dense)
}
