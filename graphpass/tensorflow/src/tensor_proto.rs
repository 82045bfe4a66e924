//! A tensor as a message of its own, as `tf.io.serialize_tensor` writes it.

use ndtensor::Tensor;
use tensorill_protobuf::Payloads;

use crate::error::{Error, Fault, Result};
use crate::proto;
use crate::tensor::{TensorDecoder, encode_in_full};

/// Reads a serialised `TensorProto`. One that lists too few elements may grow by `max_expansion` bytes.
///
/// ```
/// use tensorill_tensorflow::{ndtensor::Tensor, parse_tensor, serialize_tensor};
///
/// let tensor = Tensor::from([1.5f32, 2.5]);
/// assert_eq!(parse_tensor(&serialize_tensor(&tensor)?, 0)?, tensor);
/// # Ok::<(), tensorill_tensorflow::Error>(())
/// ```
pub fn parse_tensor(message: &[u8], max_expansion: usize) -> Result<Tensor> {
    let mut decoder = TensorDecoder::new(Payloads::default(), max_expansion);
    proto::decode_binary(message.to_vec().into()).and_then(|x| decoder.decode(x)).map_err(invalid)
}

/// Writes a `TensorProto`, which must stay below 2 GiB.
pub fn serialize_tensor(tensor: &Tensor) -> Result<Vec<u8>> {
    encode_in_full(tensor).and_then(|message| proto::encode_binary(&message)).map_err(invalid)
}

fn invalid(fault: Fault) -> Error {
    Error::TensorProto { reason: fault.to_string() }
}
