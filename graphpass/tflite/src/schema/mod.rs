//! What the numbers in a file mean: the facts of version 3 of the schema.

mod names;
mod options;

use ndtensor::DType;

pub use names::builtin_name;
pub use options::{Kind, Union, options_of};

/// The numbers of the fields of each table.
pub mod field {
    pub mod model {
        pub const VERSION: usize = 0;
        pub const OPERATOR_CODES: usize = 1;
        pub const SUBGRAPHS: usize = 2;
        pub const DESCRIPTION: usize = 3;
        pub const BUFFERS: usize = 4;
        pub const METADATA: usize = 6;
        pub const SIGNATURES: usize = 7;
    }

    pub mod code {
        pub const SHORT_BUILTIN: usize = 0;
        pub const CUSTOM: usize = 1;
        pub const VERSION: usize = 2;
        pub const BUILTIN: usize = 3;
    }

    pub mod buffer {
        pub const DATA: usize = 0;
        pub const OFFSET: usize = 1;
        pub const SIZE: usize = 2;
    }

    pub mod signature {
        pub const INPUTS: usize = 0;
        pub const OUTPUTS: usize = 1;
        pub const KEY: usize = 2;
        pub const SUBGRAPH: usize = 4;
    }

    /// Of a signature's input or output, and of an entry of the metadata.
    pub mod entry {
        pub const NAME: usize = 0;
        pub const INDEX: usize = 1;
    }

    pub mod subgraph {
        pub const TENSORS: usize = 0;
        pub const INPUTS: usize = 1;
        pub const OUTPUTS: usize = 2;
        pub const OPERATORS: usize = 3;
        pub const NAME: usize = 4;
    }

    pub mod operator {
        pub const CODE: usize = 0;
        pub const INPUTS: usize = 1;
        pub const OUTPUTS: usize = 2;
        /// A union takes two fields: which kind of table it holds, and that table.
        pub const OPTIONS: usize = 3;
        pub const CUSTOM_OPTIONS: usize = 5;
        pub const MORE_OPTIONS: usize = 11;
    }

    pub mod tensor {
        pub const SHAPE: usize = 0;
        pub const TYPE: usize = 1;
        pub const BUFFER: usize = 2;
        pub const NAME: usize = 3;
        pub const QUANTIZATION: usize = 4;
        pub const IS_VARIABLE: usize = 5;
        pub const SPARSITY: usize = 6;
        pub const SHAPE_SIGNATURE: usize = 7;
        pub const HAS_RANK: usize = 8;
        pub const EXTERNAL_BUFFER: usize = 10;
    }

    pub mod quantization {
        pub const SCALE: usize = 2;
        pub const ZERO_POINT: usize = 3;
        pub const DETAILS: usize = 4;
        pub const AXIS: usize = 6;
    }

    pub mod sparsity {
        pub const TRAVERSAL_ORDER: usize = 0;
        pub const BLOCK_MAP: usize = 1;
        pub const LEVELS: usize = 2;
    }

    pub mod level {
        pub const IS_SPARSE: usize = 0;
        pub const DENSE_SIZE: usize = 1;
        pub const SEGMENTS: usize = 2;
        pub const INDICES: usize = 4;
    }
}

/// What the elements of a tensor are.
#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    Plain(DType),
    /// Two signed integers to a byte, the first in the low bits.
    Int4,
    /// The handle of a variable or a table.
    Resource,
    Unsupported(&'static str),
}

impl Element {
    pub fn of_code(code: u8) -> Self {
        use DType::*;
        const FIRST: [DType; 13] =
            [F32, F16, I32, U8, I64, String, Bool, I16, C64, I8, F64, C128, U64];
        match code {
            0..13 => Self::Plain(FIRST[usize::from(code)]),
            13 => Self::Resource,
            14 => Self::Unsupported("the type VARIANT"),
            15 => Self::Plain(U32),
            16 => Self::Plain(U16),
            17 => Self::Int4,
            18 => Self::Plain(BF16),
            19 => Self::Unsupported("the type INT2"),
            20 => Self::Unsupported("the type UINT4"),
            21 => Self::Unsupported("the type FLOAT8_E4M3FN"),
            22 => Self::Unsupported("the type FLOAT8_E5M2"),
            _ => Self::Unsupported("an unknown type"),
        }
    }

    /// The dtype that it has in the graph.
    pub fn dtype(self) -> Option<DType> {
        match self {
            Self::Plain(dtype) => Some(dtype),
            Self::Int4 => Some(DType::I8),
            Self::Resource | Self::Unsupported(_) => None,
        }
    }
}
