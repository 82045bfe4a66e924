//! The length and the JSON with which a file starts.

use std::collections::BTreeMap;
use std::io::Read;
use std::ops::Range;

use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use super::SAFETENSORS;
use crate::{DType, Result, Tensor, files};

const LENGTH_SIZE: usize = size_of::<u64>();
/// The format's own limit.
const MAX_HEADER_LEN: u64 = 100_000_000;
const RESERVED_NAME: &str = "__metadata__";

const DTYPES: [(Dtype, DType); 14] = [
    (Dtype::BOOL, DType::Bool),
    (Dtype::I8, DType::I8),
    (Dtype::I16, DType::I16),
    (Dtype::I32, DType::I32),
    (Dtype::I64, DType::I64),
    (Dtype::U8, DType::U8),
    (Dtype::U16, DType::U16),
    (Dtype::U32, DType::U32),
    (Dtype::U64, DType::U64),
    (Dtype::F16, DType::F16),
    (Dtype::BF16, DType::BF16),
    (Dtype::F32, DType::F32),
    (Dtype::F64, DType::F64),
    (Dtype::C64, DType::C64),
];

/// What the header says of one tensor.
pub(super) struct Stored {
    pub(super) name: String,
    dtype: Dtype,
    pub(super) shape: Vec<usize>,
    /// From the start of the file.
    pub(super) range: Range<usize>,
}

impl Stored {
    pub(super) fn dtype(&self) -> Result<DType> {
        let known = DTYPES.iter().find(|(stored, _)| *stored == self.dtype);
        known.map(|&(_, dtype)| dtype).ok_or_else(|| no_such_dtype(self.dtype))
    }
}

/// The tensors in the order of their data, which has no gaps and fills the file, and the metadata.
pub(super) fn read(
    reader: &mut dyn Read,
    file_len: Option<u64>,
) -> Result<(Vec<Stored>, BTreeMap<String, String>)> {
    let length = read_bytes(reader, LENGTH_SIZE as u64, Vec::new())?;
    let header_len = u64::from_le_bytes(length.try_into().map_err(|_| cut_short())?);
    if header_len > MAX_HEADER_LEN {
        return Err(SAFETENSORS.malformed("it does not start with the length of a header"));
    }
    let header = read_bytes(reader, header_len, Vec::new())?;
    let metadata: Metadata = serde_json::from_slice(&header)
        .map_err(|error| SAFETENSORS.malformed(format!("in the header, {error}")))?;

    let start = LENGTH_SIZE + header.len();
    let claimed = start.checked_add(metadata.data_len()).ok_or_else(cut_short)? as u64;
    if let Some(found) = file_len.filter(|&found| found != claimed) {
        let reason = format!("the header describes {claimed} bytes, but the file has {found}");
        return Err(SAFETENSORS.malformed(reason));
    }
    let mut infos: Vec<_> = metadata.tensors().into_iter().collect();
    // Empty tensors have the same offsets, so the name settles their order.
    infos.sort_by(|(a, left), (b, right)| (left.data_offsets, a).cmp(&(right.data_offsets, b)));
    let tensors = infos.into_iter().map(|(name, info)| {
        let (from, to) = info.data_offsets;
        Stored {
            name,
            dtype: info.dtype,
            shape: info.shape.clone(),
            range: start + from..start + to,
        }
    });
    Ok((tensors.collect(), metadata.metadata().clone().into_iter().flatten().collect()))
}

pub(super) fn read_bytes(reader: &mut dyn Read, len: u64, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
    let found = reader.take(len).read_to_end(&mut bytes)?;
    if (found as u64) < len { Err(cut_short()) } else { Ok(bytes) }
}

pub(super) fn encode(
    tensors: &[(&str, &Tensor)],
    text: &BTreeMap<String, String>,
) -> Result<Vec<u8>> {
    let mut infos = Vec::new();
    let mut offset = 0;
    for &(name, tensor) in tensors {
        if name == RESERVED_NAME {
            return Err(SAFETENSORS.unsupported(format!("a tensor named {name}")));
        }
        let known = DTYPES.iter().find(|(_, dtype)| *dtype == tensor.dtype());
        let &(dtype, _) =
            files::in_entry(name, known.ok_or_else(|| no_such_dtype(tensor.dtype())))?;
        let data_offsets = (offset, offset + tensor.byte_len());
        offset = data_offsets.1;
        let info = TensorInfo { dtype, shape: tensor.shape().to_vec(), data_offsets };
        infos.push((name.to_owned(), info));
    }
    let text = (!text.is_empty()).then(|| text.clone().into_iter().collect());
    let metadata = Metadata::new(text, infos).map_err(|error| SAFETENSORS.malformed(error))?;
    let mut header = serde_json::to_vec(&metadata).map_err(|error| SAFETENSORS.malformed(error))?;
    header.resize(header.len().next_multiple_of(LENGTH_SIZE), b' ');
    if header.len() as u64 > MAX_HEADER_LEN {
        return Err(SAFETENSORS.unsupported(format!("a header of {} bytes", header.len())));
    }
    Ok(header)
}

fn cut_short() -> crate::Error {
    SAFETENSORS.malformed("the file is cut short")
}

fn no_such_dtype(dtype: impl std::fmt::Display) -> crate::Error {
    SAFETENSORS.unsupported(format!("the dtype {dtype}"))
}
