//! The header of an npy file: magic, version, length, and a dictionary that describes the array.

use std::io::{self, Read};

use super::item::{Item, Kind};
use super::{NPY, literal};
use crate::shape::{element_count, too_large};
use crate::{ByteString, DType, Error, Result, Tensor};

const MAGIC: &[u8; 6] = b"\x93NUMPY";
const DATA_ALIGNMENT: usize = 64;
const MAX_RANK: usize = 64;
const MAX_DICTIONARY_LEN: usize = 1 << 20;
/// Strings of width zero take memory but no room in the file, which so sets no bound on them.
const MAX_ZERO_WIDTH_STRINGS: usize = 1 << 20;

/// A checked description of an array: none of its sizes overflows.
pub(crate) struct Header {
    pub(super) item: Item,
    pub(super) fortran_order: bool,
    pub(super) shape: Vec<usize>,
    pub(super) count: usize,
    /// Where the data starts in the file that the header was read from.
    pub(super) data_start: usize,
}

impl Header {
    pub(crate) fn read(reader: &mut dyn Read) -> Result<Self> {
        let mut opening = [0; MAGIC.len() + 2];
        fill(reader, &mut opening)?;
        let [magic @ .., major, minor] = opening;
        if magic != *MAGIC {
            return Err(NPY.malformed(match magic {
                [b'P', b'K', ..] => "this is a zip archive, such as an npz file",
                [0x80, 2..=5, ..] => "this is a pickle, which is never loaded",
                _ => "it does not start with \\x93NUMPY",
            }));
        }
        let length_size = match (major, minor) {
            (1, 0) => 2,
            (2 | 3, 0) => 4,
            _ => return Err(NPY.unsupported(format!("version {major}.{minor}"))),
        };
        let mut length = [0; 4];
        fill(reader, &mut length[..length_size])?;
        let length = u32::from_le_bytes(length) as usize;
        if length > MAX_DICTIONARY_LEN {
            return Err(NPY.unsupported(format!("a header of {length} bytes")));
        }
        let mut dictionary = vec![0; length];
        fill(reader, &mut dictionary)?;

        let dictionary = String::from_utf8_lossy(&dictionary);
        let fields = literal::parse(&dictionary)?;
        Ok(Self {
            fortran_order: fields.fortran_order,
            data_start: opening.len() + length_size + length,
            ..Self::new(Item::parse(fields.descr)?, fields.shape)?
        })
    }

    /// The header that `tensor` is written under.
    pub(crate) fn describe(tensor: &Tensor) -> Result<Self> {
        let (kind, size) = match tensor.dtype() {
            DType::String => {
                let strings = tensor.as_slice::<ByteString>()?;
                if let Some(index) = strings.iter().position(|string| string.last() == Some(&0)) {
                    return Err(NPY.unsupported(format!(
                        "string {index}, which ends in a zero byte that NumPy would drop,"
                    )));
                }
                (Kind::Bytes, strings.iter().map(|string| string.len()).fold(1, usize::max))
            }
            dtype => (Kind::Number(dtype), dtype.size()),
        };
        Self::new(Item { kind, size, big_endian: false }, tensor.shape().to_vec())
    }

    fn new(item: Item, shape: Vec<usize>) -> Result<Self> {
        if shape.len() > MAX_RANK {
            return Err(NPY.unsupported(format!("an array of {} axes", shape.len())));
        }
        let count = element_count(item.dtype(), &shape)?;
        if count.saturating_mul(item.size) > isize::MAX as usize {
            return Err(too_large(item.dtype(), &shape));
        }
        if item.size == 0 && count > MAX_ZERO_WIDTH_STRINGS {
            return Err(NPY.unsupported(format!("an array of {count} strings of width zero")));
        }
        Ok(Self { item, fortran_order: false, shape, count, data_start: 0 })
    }

    /// A version 1 header, which has room for any array of up to [`MAX_RANK`] axes.
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let shape = match self.shape.as_slice() {
            [len] => format!("{len},"),
            dims => dims.iter().map(usize::to_string).collect::<Vec<_>>().join(", "),
        };
        let dictionary =
            format!("{{'descr': '{}', 'fortran_order': False, 'shape': ({shape}), }}", self.item);
        let opening_len = MAGIC.len() + 4;
        let total = (opening_len + dictionary.len() + 1).next_multiple_of(DATA_ALIGNMENT);
        let length = ((total - opening_len) as u16).to_le_bytes();
        let mut bytes = [MAGIC.as_slice(), &[1, 0], &length, dictionary.as_bytes()].concat();
        bytes.resize(total - 1, b' ');
        bytes.push(b'\n');
        bytes
    }

    pub(crate) fn into_type(self) -> (DType, Vec<usize>) {
        (self.item.dtype(), self.shape)
    }

    /// The size of the data in the file.
    pub(crate) fn data_len(&self) -> usize {
        self.count * self.item.size
    }

    /// The memory that the tensor takes beyond [`data_len`](Self::data_len), at most.
    pub(crate) fn overhead(&self) -> usize {
        if self.item.dtype() == DType::String { self.count * DType::String.size() } else { 0 }
    }

    pub(super) fn cut_short(&self, found: u64) -> Error {
        let (dtype, shape, needed) = (self.item.dtype(), &self.shape, self.data_len());
        NPY.malformed(format!(
            "the file is cut short: {dtype} of shape {shape:?} takes {needed} bytes, \
             but {found} follow the header"
        ))
    }
}

/// `read_exact`, with an early end reported as a fault of the file.
pub(super) fn fill(reader: &mut dyn Read, buffer: &mut [u8]) -> Result<()> {
    reader.read_exact(buffer).map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => NPY.malformed("the file is cut short"),
        _ => error.into(),
    })
}
