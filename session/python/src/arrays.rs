//! NumPy's arrays as tensors, and back.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use numpy::npyffi::{NPY_ARRAY_WRITEABLE, NpyTypes, PY_ARRAY_API, get_type_object};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyString};
use session::ndtensor::ByteString;
use session::{DType, ErrorKind, Tensor};

use crate::error::{Error, Result};

/// A result up to this size is copied, which costs less than to keep its tensor.
const SMALL_BYTES: usize = 1024;

/// How a value becomes a tensor.
#[derive(Clone, Copy)]
pub struct Import<'a> {
    /// What errors call it.
    pub name: &'a str,
    /// Whether the tensor may read the array in place. It then must not outlive the call, since
    /// Python may write to the array afterwards.
    pub borrows: bool,
    /// The dtype for lists and Python's numbers, if NumPy is not to choose.
    pub dtype: Option<DType>,
}

/// A tensor for the length of a call.
pub fn borrow(name: &str, value: &Bound<'_, PyAny>) -> Result<Tensor> {
    Import { name, borrows: true, dtype: None }.tensor(value)
}

/// A tensor that may be kept.
pub fn copy(name: &str, value: &Bound<'_, PyAny>) -> Result<Tensor> {
    Import { name, borrows: false, dtype: None }.tensor(value)
}

impl Import<'_> {
    pub fn tensor(self, value: &Bound<'_, PyAny>) -> Result<Tensor> {
        if let Ok(array) = value.cast::<PyUntypedArray>()
            && let Some(tensor) = self.numbers(array)?
        {
            return Ok(tensor);
        }
        let arguments = (self.name, value, self.dtype.map(DType::name));
        let array = helper(value.py(), "to_dense")?.call1(arguments)?;
        let array = array.cast::<PyUntypedArray>().map_err(PyErr::from)?;
        self.numbers(array)?.map_or_else(|| self.strings(array), Ok)
    }

    /// `None` unless they are dense numbers in this machine's byte order.
    fn numbers(self, array: &Bound<'_, PyUntypedArray>) -> Result<Option<Tensor>> {
        let Some(dtype) = dtype_of(&array.dtype()).filter(|_| array.is_c_contiguous()) else {
            return Ok(None);
        };
        if array.is_empty() {
            return Ok(Some(Tensor::zeros(dtype, array.shape())?));
        }
        let elements = Elements {
            start: data(array).cast(),
            len: array.len() * dtype.size(),
            _array: array.clone().unbind(),
        };
        Ok(Some(match self.borrows {
            true => Tensor::from_shared(dtype, array.shape(), elements)?,
            false => Tensor::from_bytes(dtype, array.shape(), elements.as_ref())?,
        }))
    }

    fn strings(self, array: &Bound<'_, PyUntypedArray>) -> Result<Tensor> {
        let name = self.name;
        if !b"OSUT".contains(&array.dtype().kind()) {
            let message = format!("'{name}' has the dtype {}, which no tensor has", array.dtype());
            return Err(Error::invalid(message));
        }
        let string = |item: PyResult<Bound<'_, PyAny>>| -> Result<ByteString> {
            let item = item?;
            match (item.cast::<PyString>(), item.cast::<PyBytes>()) {
                (Ok(text), _) => Ok(text.to_str()?.into()),
                (_, Ok(bytes)) => Ok(bytes.as_bytes().into()),
                _ => Err(Error::invalid(format!(
                    "'{name}' holds a {}, where an array of objects must hold str or bytes",
                    item.get_type().name()?
                ))),
            }
        };
        let shape = array.shape().to_vec();
        let strings = array.getattr("flat")?.try_iter()?.map(string).collect::<Result<_>>()?;
        Ok(Tensor::from_vec(&shape, strings)?)
    }
}

/// The bytes of a contiguous array that has some.
struct Elements {
    start: *const u8,
    len: usize,
    _array: Py<PyUntypedArray>,
}

// SAFETY: the bytes are only read, and any thread may drop a `Py`.
unsafe impl Send for Elements {}
// SAFETY: as above.
unsafe impl Sync for Elements {}

impl AsRef<[u8]> for Elements {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: NumPy neither frees nor resizes an array that is referred to. As with NumPy's own
        // functions, the user must not write to it from another thread during the call.
        unsafe { std::slice::from_raw_parts(self.start, self.len) }
    }
}

fn data(array: &Bound<'_, PyUntypedArray>) -> *mut c_void {
    // SAFETY: it is an array, and alive.
    unsafe { (*array.as_array_ptr()).fields.data.cast() }
}

fn dtype_of(descr: &Bound<'_, PyArrayDescr>) -> Option<DType> {
    use DType::*;
    let dtype = match (descr.kind(), descr.itemsize()) {
        (b'b', 1) => Bool,
        (b'i', 1) => I8,
        (b'i', 2) => I16,
        (b'i', 4) => I32,
        (b'i', 8) => I64,
        (b'u', 1) => U8,
        (b'u', 2) => U16,
        (b'u', 4) => U32,
        (b'u', 8) => U64,
        (b'f', 2) => F16,
        (b'f', 4) => F32,
        (b'f', 8) => F64,
        (b'c', 8) => C64,
        (b'c', 16) => C128,
        (b'V', 2) if descr.typeobj().name().is_ok_and(|name| name == "bfloat16") => BF16,
        _ => return None,
    };
    (descr.is_native_byteorder() != Some(false)).then_some(dtype)
}

fn descr_of(py: Python<'_>, dtype: DType) -> PyResult<Bound<'_, PyArrayDescr>> {
    static KNOWN: [PyOnceLock<Py<PyArrayDescr>>; DType::ALL.len()] =
        [const { PyOnceLock::new() }; DType::ALL.len()];
    let find = || -> PyResult<_> {
        Ok(PyArrayDescr::new(py, helper(py, "numpy_dtype")?.call1((dtype.name(),))?)?.unbind())
    };
    Ok(KNOWN[dtype as usize].get_or_try_init(py, find)?.bind(py).clone())
}

fn helper<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import("tensorill._arrays")?.getattr(name)
}

/// The base of an array whose elements are a tensor's.
#[pyclass(frozen, module = "tensorill._native")]
struct Storage {
    _tensor: Tensor,
}

/// A writable array of its own. Strings become `bytes` objects.
pub fn export(py: Python<'_>, mut tensor: Tensor) -> Result<Bound<'_, PyAny>> {
    if tensor.dtype() == DType::String {
        return export_strings(py, &tensor, false);
    }
    if tensor.byte_len() <= SMALL_BYTES {
        let bytes = tensor.as_bytes()?;
        // SAFETY: NumPy allocates as many bytes as the tensor has.
        unsafe {
            let array = new_array(py, &tensor, null_mut())?;
            data(&array).cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            return Ok(array.into_any());
        }
    }
    // Asking to write copies elements that are shared with a feed or a weight.
    let start: *mut c_void = match tensor.dtype() {
        DType::Bool => tensor.as_mut_slice::<bool>()?.as_mut_ptr().cast(),
        _ => tensor.as_bytes_mut()?.as_mut_ptr().cast(),
    };
    // SAFETY: so many elements are on the heap, where they stay when the tensor moves. The array
    // takes over the one reference to the tensor, which nothing else reads.
    unsafe {
        let array = new_array(py, &tensor, start)?;
        let base = Bound::new(py, Storage { _tensor: tensor })?.into_ptr();
        if PY_ARRAY_API.PyArray_SetBaseObject(py, array.as_array_ptr(), base) != 0 {
            return Err(PyErr::fetch(py).into());
        }
        Ok(array.into_any())
    }
}

/// An array of objects: `str` if the strings are text, or else `bytes`.
pub fn export_strings<'py>(
    py: Python<'py>,
    tensor: &Tensor,
    is_text: bool,
) -> Result<Bound<'py, PyAny>> {
    let strings = tensor.as_slice::<ByteString>()?.iter();
    let strings: Vec<_> = strings.map(|string| PyBytes::new(py, string)).collect();
    Ok(helper(py, "from_strings")?.call1((strings, tensor.shape(), is_text))?)
}

/// An array of the tensor's dtype and shape.
///
/// # Safety
/// `start` must be null, for new memory, or point to such elements for as long as the array lives.
unsafe fn new_array<'py>(
    py: Python<'py>,
    like: &Tensor,
    start: *mut c_void,
) -> Result<Bound<'py, PyUntypedArray>> {
    let too_deep = |_| Error::new(ErrorKind::Limit, "a result has more axes than NumPy takes");
    let rank = c_int::try_from(like.rank()).map_err(too_deep)?;
    let (descr, dims) = (descr_of(py, like.dtype())?, like.shape().as_ptr().cast_mut().cast());
    let flags = if start.is_null() { 0 } else { NPY_ARRAY_WRITEABLE };
    // SAFETY: NumPy takes over the descriptor, and only reads and checks the sizes.
    unsafe {
        let (class, descr) = (get_type_object(py, NpyTypes::PyArray_Type), descr.into_dtype_ptr());
        let (strides, model) = (null_mut(), null_mut());
        let array = PY_ARRAY_API
            .PyArray_NewFromDescr(py, class, descr, rank, dims, strides, start, flags, model);
        Ok(Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked())
    }
}
