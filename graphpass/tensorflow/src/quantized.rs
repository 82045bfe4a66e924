//! The quantised types, such as `quint8`, which are plain integers under another name.

use graphpass::NamedOp;
use ndtensor::{DType, Tensor};

use crate::proto::DataType as Code;
use crate::proto::attr_value::Value;
use crate::tensor::TensorDecoder;
use crate::{DataType, Error, Result, attr};

const INTEGERS: [(Code, DType); 5] = [
    (Code::DT_QINT8, DType::I8),
    (Code::DT_QUINT8, DType::U8),
    (Code::DT_QINT16, DType::I16),
    (Code::DT_QUINT16, DType::U16),
    (Code::DT_QINT32, DType::I32),
];

/// These constants are decoded after the file's own allowance for growing is gone. Weights are
/// stored in full, and need none.
const MAX_EXPANSION: usize = 64 << 10;

impl DataType {
    /// For a quantised type, the integers that hold it: `uint8` for `quint8`.
    pub fn quantized_as(self) -> Option<DType> {
        let found = INTEGERS.iter().find(|(code, _)| Self::from_code(*code as i32) == self);
        found.map(|&(_, dtype)| dtype)
    }
}

/// The integers that a `Const` of a quantised type holds, and `None` for any other op.
///
/// Such a constant has no role, so that no pass changes its type.
pub fn quantized_constant(op: &NamedOp) -> Option<Result<Tensor>> {
    let value = op.attr("value").filter(|_| op.name() == "Const")?;
    let Value::Tensor(mut proto) = attr::open_opaque(value)? else { return None };
    proto.dtype = DataType::from(DataType::from_proto(proto.dtype).quantized_as()?).to_proto();
    let decoded = TensorDecoder::new(Default::default(), MAX_EXPANSION).decode(*proto);
    Some(decoded.map_err(|fault| Error::Op { op: op.name().into(), reason: fault.to_string() }))
}
