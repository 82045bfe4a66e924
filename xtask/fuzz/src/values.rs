//! Tensors and attributes: mostly plausible, so that an op gets far, and now and then extreme.

use graphpass::{Attr, Dim};
use libfuzzer_sys::arbitrary::{Error, Result, Unstructured};
use ndtensor::{ByteString, DType, Tensor};

const EXTREMES: &[i64] =
    &[i64::MIN, i64::MAX, 1 << 62, 1 << 32, 1 << 31, (1 << 31) - 1, -(1 << 31), 65_536, 1000];
const FLOATS: &[f32] =
    &[1.0, 0.0, 0.5, -1.0, 2.0, -0.0, 1e-30, 1e30, f32::NAN, f32::INFINITY, f32::NEG_INFINITY];
const WORDS: &str = "VALID SAME EXPLICIT NHWC NCHW NDHWC NCDHW NOTSET SAME_UPPER SAME_LOWER \
    REFLECT SYMMETRIC constant reflect edge wrap nearest linear cubic bilinear half_pixel \
    align_corners asymmetric tf_crop_and_resize floor ceil forward reverse bidirectional Sigmoid \
    Tanh add mul max min mean sum none DCR CRD LEFT RIGHT LEFT_RIGHT BYTE UTF8_CHAR UTF-8 \
    ij,jk->ik ...ii->...i (a*)|b 12 -1.5 é";

pub fn integer(u: &mut Unstructured) -> Result<i64> {
    Ok(match u.arbitrary::<u8>()? {
        byte @ ..160 => [1, 0, 2, 1][usize::from(byte % 4)],
        byte @ ..240 => i64::from(byte % 16) - 5,
        _ => *u.choose(EXTREMES)?,
    })
}

fn float(u: &mut Unstructured) -> Result<f32> {
    u.choose(FLOATS).copied()
}

fn word(u: &mut Unstructured) -> Result<Vec<u8>> {
    match u.int_in_range(0..=7)? {
        7 => list(u, |u| u.arbitrary()),
        _ => Ok(u.choose_iter(Vec::from_iter(WORDS.split_whitespace()))?.into()),
    }
}

pub fn dtype(u: &mut Unstructured) -> Result<DType> {
    let common = [DType::F32, DType::I32, DType::I64];
    let choices = if u.int_in_range(0..=3)? < 3 { &common } else { DType::ALL };
    u.choose(choices).copied()
}

fn list<T>(u: &mut Unstructured, item: fn(&mut Unstructured) -> Result<T>) -> Result<Vec<T>> {
    (0..*u.choose(&[2, 4, 1, 0, 3, 5, 6, 8])?).map(|_| item(u)).collect()
}

/// Only a tensor with no elements can afford a huge axis.
fn shape(u: &mut Unstructured) -> Result<Vec<usize>> {
    let rank = *u.choose(&[0, 1, 2, 4, 3, 1, 5])?;
    let sizes: &[usize] = if rank < 4 { &[2, 1, 3, 4, 0, 17] } else { &[2, 1, 3, 4, 0] };
    let mut shape = (0..rank).map(|_| u.choose(sizes).copied()).collect::<Result<Vec<_>>>()?;
    if shape.contains(&0) && u.arbitrary()? {
        shape[u.choose_index(rank)?] = *u.choose(&[1 << 31, 1 << 40, 1 << 56])?;
    }
    Ok(if shape.iter().any(|&size| size > 17) && !shape.contains(&0) { vec![0] } else { shape })
}

pub fn tensor(u: &mut Unstructured, dtype: DType) -> Result<Tensor> {
    fn cycled<T: Clone>(values: Vec<T>, len: usize, spare: T) -> Vec<T> {
        values.iter().cycle().cloned().chain(std::iter::repeat(spare)).take(len).collect()
    }
    let shape = shape(u)?;
    let len = if shape.contains(&0) { 0 } else { shape.iter().product() };
    let tensor = if dtype == DType::String {
        let words = cycled(list(u, word)?, len, Vec::new());
        Tensor::from_vec(&shape, words.into_iter().map(ByteString::from).collect())
    } else if dtype.is_float() {
        Tensor::from_vec(&shape, cycled(list(u, float)?, len, 0.0))
    } else {
        Tensor::from_vec(&shape, cycled(list(u, integer)?, len, 0))
    };
    tensor.and_then(|tensor| tensor.cast(dtype)).map_err(|_| Error::IncorrectFormat)
}

fn any_tensor(u: &mut Unstructured) -> Result<Tensor> {
    let dtype = dtype(u)?;
    tensor(u, dtype)
}

fn declared_shape(u: &mut Unstructured) -> Result<Option<Vec<Dim>>> {
    let dims = list(u, integer)?.into_iter().map(Dim::Known).collect();
    Ok(u.arbitrary::<bool>()?.then_some(dims))
}

/// `None` for a kind, such as a body, that is left to the targets that read whole files.
pub fn attribute(u: &mut Unstructured, kind: &str) -> Result<Option<Attr>> {
    Ok(Some(match kind {
        "int" => Attr::Int(integer(u)?),
        "float" => Attr::Float(float(u)?),
        "bool" => Attr::Bool(u.arbitrary()?),
        "string" => Attr::Bytes(word(u)?),
        "type" => Attr::DType(dtype(u)?),
        "shape" => Attr::Shape(declared_shape(u)?),
        "tensor" => Attr::Tensor(any_tensor(u)?),
        "list(int)" => Attr::Ints(list(u, integer)?),
        "list(float)" => Attr::Floats(list(u, float)?),
        "list(string)" => Attr::Strings(list(u, word)?),
        "list(type)" => Attr::DTypes(list(u, dtype)?),
        "list(shape)" => Attr::Shapes(list(u, declared_shape)?),
        _ => return Ok(None),
    }))
}
