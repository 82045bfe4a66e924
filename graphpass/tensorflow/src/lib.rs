#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

#[cfg(target_endian = "big")]
compile_error!("TensorFlow's files are little-endian, and their tensors are read in place");

mod attr;
mod checkpoint;
mod data_type;
mod dialect;
mod error;
mod example;
mod export;
mod file;
mod graph_def;
mod import;
mod library;
mod op;
mod op_table;
mod proto;
mod quantized;
mod reader;
mod saved_model;
mod signature;
mod tensor;
mod tensor_proto;

pub use checkpoint::Checkpoint;
pub use data_type::DataType;
pub use dialect::TensorFlow;
pub use error::{Error, Result};
pub use example::{Example, Feature};
pub use graph_def::GraphDef;
pub use op::{check_allowed, complete_op, op_names, output_types};
pub use quantized::quantized_constant;
pub use reader::Reader;
pub use saved_model::{FileFeed, Restore, SavedModel, SavedModelWriter};
pub use signature::{Signature, TensorInfo};
pub use tensor_proto::{parse_tensor, serialize_tensor};
pub use {graphpass, ndtensor};
