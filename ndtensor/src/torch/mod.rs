//! Reading the tensors that `torch.save` wrote, in PyTorch 1.6 or later: `.pt`, `.pth` and `.bin`.
//!
//! Such a file holds a pickle, which Python would run. Here nothing in it is executed, and one that
//! names any class but a tensor's or an ordered dict's is refused.
//!
//! Nested dicts and lists give dotted names, as in `model.layers.0.bias`, and a lone tensor has the
//! empty name. Numbers and text beside the tensors are passed over. A file may give about 2 GiB more
//! than its size, and its pickle may have 64 MiB.
//!
//! ```no_run
//! for (name, tensor) in ndtensor::torch::load("model.pt")? {
//!     println!("{name}: {:?}", tensor.shape());
//! }
//! # Ok::<(), ndtensor::Error>(())
//! ```

mod pickle;

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use zip::ZipArchive;

use self::pickle::{Id, Value};
use crate::buffer::try_vec;
use crate::byte_order::from_little_endian;
use crate::error::Format;
use crate::{DType, Error, Result, Tensor, files, strided};

const TORCH: Format = Format("torch.save");
const ZIP_START: &[u8] = b"PK\x03\x04";
/// A pickle of the magic number that began the files of PyTorch 1.5 and earlier.
const LEGACY_START: &[u8] = b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
const MAX_EXPANSION: u64 = 2 << 30;
const MAX_PICKLE_BYTES: u64 = 64 << 20;
/// What a value costs besides its name and data, so that a pickle that holds itself ends soon.
const VALUE_BYTES: u64 = 1024;

/// Whether `path` is a regular file that begins as those of `torch.save` do.
pub fn recognises(path: impl AsRef<Path>) -> bool {
    let start = path.as_ref().is_file().then(|| File::open(path).and_then(start_of));
    matches!(start, Some(Ok(start)) if recognises_bytes(&start))
}

/// Whether `bytes` begin as the files of `torch.save` do.
pub fn recognises_bytes(bytes: &[u8]) -> bool {
    bytes.starts_with(ZIP_START) || bytes.starts_with(LEGACY_START)
}

/// Reads the file at `path`.
pub fn load(path: impl AsRef<Path>) -> Result<Vec<(String, Tensor)>> {
    files::in_file(path.as_ref(), |path| read(BufReader::new(File::open(path)?)))
}

/// Reads a file's tensors, in its order.
pub fn read(mut reader: impl Read + Seek) -> Result<Vec<(String, Tensor)>> {
    if start_of(&mut reader)? == LEGACY_START {
        return Err(TORCH.unsupported("the layout of PyTorch 1.5 and earlier"));
    }
    let budget = reader.seek(SeekFrom::End(0))?.saturating_mul(2).saturating_add(MAX_EXPANSION);
    let zip =
        ZipArchive::new(&mut reader as &mut dyn Source).map_err(|error| TORCH.malformed(error))?;
    let folder =
        zip.file_names().find_map(|name| name.ok()?.strip_suffix("data.pkl").map(String::from));
    let folder = folder.ok_or_else(|| TORCH.malformed("the archive has no data.pkl"))?;
    let mut archive = Archive { zip, folder, budget, storages: HashMap::new() };
    if archive.member("byteorder", 16).is_ok_and(|order| order != b"little") {
        return Err(TORCH.unsupported("big-endian byte order"));
    }
    let bytes = archive.member("data.pkl", MAX_PICKLE_BYTES)?;
    let (values, whole) = pickle::read(&bytes, allow)?;

    let (mut tensors, mut pending) = (Vec::new(), vec![(String::new(), whole)]);
    while let Some((name, id)) = pending.pop() {
        let children: Vec<(Option<&Value>, Id)> = match &values[id] {
            Value::Dict(entries) => {
                entries.chunks_exact(2).map(|pair| (Some(&values[pair[0]]), pair[1])).collect()
            }
            Value::Items(items) => items.iter().map(|&item| (None, item)).collect(),
            Value::Call { .. } => {
                let view =
                    View::of(&values, id).ok_or_else(|| TORCH.malformed("this is no tensor"));
                let tensor = files::in_entry(&name, view.and_then(|view| archive.tensor(&view)))?;
                tensors.push((name, tensor));
                continue;
            }
            _ => continue,
        };
        for (place, (key, child)) in children.into_iter().enumerate().rev() {
            let key = match key {
                Some(Value::Text(text)) => (*text).to_owned(),
                Some(Value::Integer(number)) => number.to_string(),
                _ => place.to_string(),
            };
            archive.spend((name.len() + key.len()) as u64 + VALUE_BYTES)?;
            pending.push((if name.is_empty() { key } else { format!("{name}.{key}") }, child));
        }
    }
    files::check_unique(tensors.iter().map(|(name, _)| name.as_str()))?;
    Ok(tensors)
}

fn start_of(reader: impl Read) -> std::io::Result<Vec<u8>> {
    let mut start = Vec::new();
    reader.take(LEGACY_START.len() as u64).read_to_end(&mut start).map(|_| start)
}

fn allow(module: &str, name: &str) -> Result<()> {
    match (module, name) {
        ("collections", "OrderedDict")
        | ("torch._utils", "_rebuild_tensor_v2" | "_rebuild_parameter") => Ok(()),
        ("torch", _) if dtype_of(name).is_some() => Ok(()),
        _ => Err(TORCH.unsupported(format!(
            "the Python object {:?} (save tensors alone, as model.state_dict() has)",
            format!("{module}.{name}")
        ))),
    }
}

fn dtype_of(storage: &str) -> Option<DType> {
    Some(match storage.strip_suffix("Storage")? {
        "Double" => DType::F64,
        "Float" => DType::F32,
        "Half" => DType::F16,
        "BFloat16" => DType::BF16,
        "Long" => DType::I64,
        "Int" => DType::I32,
        "Short" => DType::I16,
        "Char" => DType::I8,
        "Byte" => DType::U8,
        "Bool" => DType::Bool,
        "ComplexFloat" => DType::C64,
        "ComplexDouble" => DType::C128,
        _ => return None,
    })
}

/// The arguments of `_rebuild_tensor_v2`.
struct View<'a> {
    storage: &'a str,
    dtype: DType,
    offset: usize,
    shape: Vec<usize>,
    strides: Vec<usize>,
}

impl<'a> View<'a> {
    fn of(values: &[Value<'a>], id: Id) -> Option<Self> {
        let items =
            |id: Id| if let Value::Items(items) = &values[id] { Some(&items[..]) } else { None };
        let size = |&id: &Id| {
            if let Value::Integer(size) = values[id] { usize::try_from(size).ok() } else { None }
        };
        let call = |id: Id, wanted| match values[id] {
            Value::Call { function, arguments } if matches!(values[function], Value::Global { name, .. } if name == wanted) => {
                items(arguments)
            }
            _ => None,
        };
        let id =
            call(id, "_rebuild_parameter").and_then(<[Id]>::first).map_or(id, |&tensor| tensor);
        // A seventh argument would mark a view as negated or conjugated.
        let [storage, offset, shape, strides, _, _] = call(id, "_rebuild_tensor_v2")? else {
            return None;
        };
        let Value::Persistent(storage) = values[*storage] else { return None };
        let &[_, class, key, ..] = items(storage)? else { return None };
        let (Value::Global { name, .. }, &Value::Text(storage)) = (&values[class], &values[key])
        else {
            return None;
        };
        let sizes = |id: &Id| {
            items(*id).filter(|axes| axes.len() <= 64)?.iter().map(size).collect::<Option<Vec<_>>>()
        };
        let (shape, strides) = (sizes(shape)?, sizes(strides)?);
        (shape.len() == strides.len()).then_some(Self {
            storage,
            dtype: dtype_of(name)?,
            offset: size(offset)?,
            shape,
            strides,
        })
    }
}

trait Source: Read + Seek {}

impl<T: Read + Seek> Source for T {}

struct Archive<'a> {
    zip: ZipArchive<&'a mut dyn Source>,
    folder: String,
    /// How many more bytes may be made.
    budget: u64,
    storages: HashMap<String, Vec<u8>>,
}

impl Archive<'_> {
    fn spend(&mut self, bytes: u64) -> Result<()> {
        self.budget =
            self.budget.checked_sub(bytes).ok_or(Error::ExpansionLimit { limit: MAX_EXPANSION })?;
        Ok(())
    }

    fn member(&mut self, name: &str, limit: u64) -> Result<Vec<u8>> {
        let member = self.zip.by_name(&format!("{}{name}", self.folder));
        let member = member.map_err(|error| TORCH.malformed(format!("{name:?}: {error}")))?;
        let size = member.size();
        if size > limit {
            return Err(Error::ExpansionLimit { limit });
        }
        // The byte past the end makes the archive verify its checksum.
        let mut bytes = try_vec(size.try_into().unwrap_or(usize::MAX))?;
        member.take(size + 1).read_to_end(&mut bytes)?;
        self.spend(size).map(|()| bytes)
    }

    fn tensor(&mut self, view: &View) -> Result<Tensor> {
        let View { storage, dtype, offset, shape, strides } = view;
        if shape.contains(&0) {
            return Tensor::zeros(*dtype, shape);
        }
        let len = shape.iter().fold(dtype.size(), |bytes, &len| bytes.saturating_mul(len));
        self.spend(len as u64)?;
        if !self.storages.contains_key(*storage) {
            let bytes = self.member(&format!("data/{storage}"), self.budget)?;
            self.storages.insert((*storage).into(), bytes);
        }
        let (stored, axes) = (&self.storages[*storage], shape.iter().zip(strides));
        let last = axes.clone().fold(*offset, |last, (len, &stride)| {
            last.saturating_add(stride.saturating_mul(len - 1))
        });
        if last >= stored.len() / dtype.size() {
            return Err(TORCH.malformed("the tensor reaches past its storage"));
        }
        // The leading axis serves a scalar.
        let steps = Vec::from_iter(
            [0].into_iter()
                .chain(axes.map(|(&len, &stride)| if len == 1 { 0 } else { stride as isize })),
        );
        let mut bytes = try_vec(len)?;
        bytes.resize(len, 0);
        let item = |at: isize, size| &stored[(offset + at as usize) * size..][..size];
        strided::gather(&[&[1], &shape[..]].concat(), &steps, dtype.size(), item, &mut bytes);
        from_little_endian(Tensor::from_shared(*dtype, shape, bytes)?)
    }
}
