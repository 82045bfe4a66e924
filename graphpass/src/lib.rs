#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod attr;
mod dialect;
mod draw;
mod error;
mod fact;
mod flow;
mod graph;
mod infer;
mod manager;
mod named_op;
mod operator;
pub mod passes;
pub mod pattern;
mod rewrite;
mod role;
mod tensors;
pub mod text;
mod value_type;
mod word;

pub use attr::{Attr, Body, Extra};
pub use dialect::{Dialect, Evaluator, Recipe};
pub use error::{Error, Result};
pub use fact::{Dim, Fact};
pub use graph::{Cut, Graph, Inlet, NodeId, Port};
pub use infer::{DeclaredShapes, Facts};
pub use manager::{Context, NodePass, Pass, PassManager, PassSummary, Report};
pub use named_op::NamedOp;
pub use ndtensor::{self, DType, Tensor};
pub use operator::{Effects, Operator};
pub use role::{Conv, ElementType, Layout, Operand, Padding, Role, SliceMasks, Window};
pub use value_type::ValueType;
