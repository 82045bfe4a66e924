//! The format of the ops `Save` and `Restore`: tables that hold the values themselves, as protobuf.
//!
//! A table's first row lists its tensors and their slices, and each other row is one slice.

use std::collections::BTreeMap;
use std::path::Path;

use buffa::MessageField;
use ndtensor::{ByteString, Complex32, Complex64, DType, Tensor, f16};
use tensorill_protobuf::Payloads;

use super::region::Region;
use super::replace::replace_file;
use super::write::{Bundle, VERSIONS};
use super::{Checkpoint, dtype, extents, shape, slice_key::slice_key, table};
use crate::error::Fault;
use crate::proto::data::{
    BundleEntry, Extent, SavedList, SavedRow, SavedSlice, SavedTensor, TensorSlice,
};
use crate::proto::{self, TensorProto};
use crate::tensor::{self, TensorDecoder};
use crate::{Error, Reader, Result};

impl Checkpoint {
    /// Reads a checkpoint in the V1 format of `tf.raw_ops.Save`, from its one file or from all its
    /// shards. All its tensors are read at once.
    ///
    /// ```
    /// use ndtensor::Tensor;
    /// use tensorill_tensorflow::Checkpoint;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("model.ckpt");
    /// Checkpoint::write_v1(&path, [("step", "", &Tensor::scalar(7i64))])?;
    /// assert_eq!(Checkpoint::open_v1(&[path])?.tensor("step")?, Tensor::scalar(7i64));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn open_v1(files: &[impl AsRef<Path>]) -> Result<Self> {
        let mut checkpoint = Checkpoint {
            prefix: files.first().map(|path| path.as_ref().into()).unwrap_or_default(),
            entries: BTreeMap::new(),
            shards: Vec::new(),
            decoded: BTreeMap::new(),
        };
        for path in files {
            let file = Reader::new().open_member(path.as_ref())?;
            let added = checkpoint.add_table(&file.head(usize::MAX)?);
            added.map_err(|fault| file.is_not("V1 checkpoint", fault))?;
        }
        Ok(checkpoint)
    }

    /// As [`write_slices`](Self::write_slices), but as one file in the V1 format. That has no
    /// bfloat16, and no slice of 2 GiB or more.
    pub fn write_v1<'a>(
        path: impl AsRef<Path>,
        slices: impl IntoIterator<Item = (&'a str, &'a str, &'a Tensor)>,
    ) -> Result<()> {
        let rows = Bundle::of(slices).and_then(|bundle| rows(&bundle));
        let rows = rows.map_err(Error::in_checkpoint(path.as_ref()))?;
        replace_file(path.as_ref(), &table::write(&rows))
    }

    fn add_table(&mut self, file: &[u8]) -> Result<(), Fault> {
        let mut rows = table::read(file)?.into_iter();
        let (_, first) = rows.next().filter(|(key, _)| key.is_empty()).ok_or("it has no header")?;
        let first: SavedRow = proto::decode_binary(first.into())?;
        for saved in &first.list.as_option().ok_or("it lists no tensors")?.tensor {
            let (dtype, shape) = (saved.dtype, saved.shape.clone());
            let new = BundleEntry { dtype, shape, ..BundleEntry::default() };
            let entry = self.entries.entry(saved.name.clone().into()).or_insert(new);
            if (entry.dtype, &entry.shape) != (saved.dtype, &saved.shape) {
                return Err(format!("the slices of `{}` are not of one tensor", saved.name).into());
            }
            entry.slices.extend(saved.slices.iter().cloned());
        }
        for (key, row) in rows {
            let row: SavedRow = proto::decode_binary(row.into())?;
            let saved = row.slice.into_option().ok_or("a row holds no values")?;
            let entry = self.entry(saved.name.as_bytes())?;
            // A tensor of such a type is refused when it is asked for.
            let Ok(_) = dtype(entry) else { continue };
            let region = Region::new(&extents(&saved.place), &shape(entry)?)?;
            let values = decode(proto::decode_binary(saved.values)?, entry, &region);
            self.decoded.insert(key, values.map_err(|_| "a slice lacks some of its values")?);
        }
        Ok(())
    }
}

/// The message has only the values.
fn decode(values: TensorProto, entry: &BundleEntry, region: &Region) -> Result<Tensor, Fault> {
    let dims: Vec<_> = region.shape().into_iter().map(Into::into).collect();
    TensorDecoder::new(Payloads::default(), 0).decode(TensorProto {
        dtype: entry.dtype.into(),
        tensor_shape: MessageField::some(tensor::encode_shape(Some(&dims))),
        tensor_content: Default::default(),
        ..values
    })
}

fn rows(bundle: &Bundle) -> Result<Vec<table::Entry>, Fault> {
    let (mut listed, mut rows) = (Vec::new(), BTreeMap::new());
    for (key, (entry, whole)) in bundle.0.iter().filter(|(key, _)| !key.starts_with(&[0])) {
        let name = String::from_utf8_lossy(key).into_owned();
        let slices = match whole {
            Some(whole) => vec![TensorSlice { extent: vec![Extent::default(); whole.rank()] }],
            None => entry.slices.clone(),
        };
        for place in &slices {
            let key = slice_key(&name, &extents(place));
            let part = whole.as_ref().or_else(|| bundle.0.get(&key)?.1.as_ref());
            let values = proto::encode_binary(&encode(part.ok_or("a slice is missing")?)?)?;
            let (name, place) = (name.clone(), MessageField::some(place.clone()));
            let slice = MessageField::some(SavedSlice { name, place, values: values.into() });
            rows.insert(key, proto::encode_binary(&SavedRow { slice, ..SavedRow::default() })?);
        }
        listed.push(SavedTensor { name, shape: entry.shape.clone(), dtype: entry.dtype, slices });
    }
    let list = MessageField::some(SavedList { tensor: listed, versions: VERSIONS.into() });
    rows.insert(Vec::new(), proto::encode_binary(&SavedRow { list, ..SavedRow::default() })?);
    Ok(rows.into_iter().collect())
}

/// TensorFlow reads these values only from the field of their type.
fn encode(tensor: &Tensor) -> Result<TensorProto, Fault> {
    let mut values = TensorProto::default();
    match tensor.dtype() {
        DType::F32 => values.float_val = tensor.to_vec()?,
        DType::F64 => values.double_val = tensor.to_vec()?,
        DType::Bool => values.bool_val = tensor.to_vec()?,
        DType::I64 => values.int64_val = tensor.to_vec()?,
        DType::U32 => values.uint32_val = tensor.to_vec()?,
        DType::U64 => values.uint64_val = tensor.to_vec()?,
        DType::I8 | DType::I16 | DType::I32 | DType::U8 | DType::U16 => {
            values.int_val = tensor.cast(DType::I32)?.to_vec()?;
        }
        DType::F16 => {
            values
                .half_val
                .extend(tensor.as_slice::<f16>()?.iter().map(|x| i32::from(x.to_bits())));
        }
        DType::C64 => {
            let numbers = tensor.as_slice::<Complex32>()?.iter();
            values.scomplex_val.extend(numbers.flat_map(|z| [z.re, z.im]));
        }
        DType::C128 => {
            let numbers = tensor.as_slice::<Complex64>()?.iter();
            values.dcomplex_val.extend(numbers.flat_map(|z| [z.re, z.im]));
        }
        DType::String => {
            let strings = tensor.as_slice::<ByteString>()?.iter();
            values.string_val.extend(strings.map(|string| string.to_vec().into()));
        }
        other => return Err(format!("the V1 format cannot hold {other}").into()),
    }
    Ok(values)
}
