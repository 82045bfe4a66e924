//! Building TensorFlow graphs in Rust.
//!
//! A [`GraphBuilder`] hands out [`Output`]s, which stand for tensors and combine like numbers. No
//! step returns a `Result`: the first mistake is kept, and reported when the graph is finished.
//!
//! ```
//! use session::build::GraphBuilder;
//! use session::{DType, Tensor};
//!
//! let g = GraphBuilder::new();
//! let x = g.placeholder("x", DType::F32, &[-1, 2]);
//! let weights = g.variable("weights", [[3f32], [-1.0]]);
//! let y = (x.matmul(weights) + 0.5).relu().named("y");
//! let init = g.initializer();
//!
//! let session = g.session()?;
//! init.run(&session)?;
//! let batch = Tensor::from_vec(&[2, 2], vec![1f32, 1.0, 0.0, 1.0])?;
//! assert_eq!(y.eval_with(&session, &[(x, batch)])?.as_slice::<f32>()?, [2.5, 0.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`GraphBuilder::save`] writes a file that TensorFlow runs, and [`GraphBuilder::op`] adds any op
//! that has no method here.

mod arrays;
mod control;
mod draft;
mod layers;
mod maths;
mod op;
mod operand;
mod output;
mod variable;

use std::cell::RefCell;
use std::fmt;
use std::path::Path;

use graphpass::{Attr, Dim};
use ndtensor::{DType, Tensor};

use crate::tensorflow_error::sorted;
use crate::{Error, Model, Result, Session};
use draft::Draft;
pub use tensorill_tensorflow::{DataType, GraphDef};

pub use layers::Padding;
pub use op::OpBuilder;
pub use operand::Operand;
pub use output::{Operation, Output};
pub use variable::Variable;

/// A TensorFlow graph in the making. See the [module](self).
#[derive(Default)]
pub struct GraphBuilder {
    draft: RefCell<Draft>,
}

impl GraphBuilder {
    /// An empty graph.
    pub fn new() -> Self {
        Self::default()
    }

    /// A constant: a tensor, a number, a string, or an array of them. Its dtype is that of the Rust
    /// value, so `1.0` is a `float64` and `1f32` a `float32`.
    pub fn constant<'g>(&'g self, value: impl Into<Operand<'g>>) -> Output<'g> {
        value.into().place(self, None)
    }

    /// An input. In `shape`, -1 stands for any size.
    pub fn placeholder(&self, name: &str, dtype: DType, shape: &[i64]) -> Output<'_> {
        let dim = |&size: &i64| if size < 0 { Dim::Unknown } else { Dim::Known(size) };
        self.input(name, dtype, Some(shape.iter().map(dim).collect()))
    }

    /// An input of any rank and shape.
    pub fn placeholder_of_any_shape(&self, name: &str, dtype: DType) -> Output<'_> {
        self.input(name, dtype, None)
    }

    /// Starts any of TensorFlow's ops, by the name that it has in `tf.raw_ops`.
    ///
    /// ```
    /// # let g = session::build::GraphBuilder::new();
    /// let [_, places] = g.op("TopKV2").input([3f32, 9.0, 5.0]).input(2).attr("sorted", true).outputs();
    /// assert_eq!(places.eval(&g.session()?)?, [1, 2].into());
    /// # Ok::<(), session::Error>(())
    /// ```
    pub fn op(&self, name: &str) -> OpBuilder<'_> {
        OpBuilder::new(self, name)
    }

    /// An operation that does nothing but wait for these.
    pub fn group<'g>(
        &'g self,
        operations: impl IntoIterator<Item = Operation<'g>>,
    ) -> Operation<'g> {
        operations.into_iter().fold(self.op("NoOp"), OpBuilder::after).operation()
    }

    /// The graph so far, to turn into bytes or to change further.
    ///
    /// # Errors
    ///
    /// The first mistake that was made in building, if there was one.
    pub fn graph_def(&self) -> Result<GraphDef> {
        self.draft.borrow().finish().map(GraphDef::new).map_err(Error::InvalidGraph)
    }

    /// Saves the graph so far for TensorFlow: as text if `path` ends in `.pbtxt`, and else binary.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.graph_def()?.save(path).map_err(sorted)
    }

    /// The graph so far, for a [session with settings](Session::builder).
    pub fn model(&self) -> Result<Model> {
        self.graph_def().map(Model::from)
    }

    /// A session on the graph so far. It does not see nodes that are added later.
    pub fn session(&self) -> Result<Session> {
        Session::new(self.model()?)
    }

    fn input(&self, name: &str, dtype: DType, shape: Option<Vec<Dim>>) -> Output<'_> {
        self.refuse_inside_body("placeholder", name);
        let op = self.op("Placeholder").attr("dtype", dtype).attr("shape", Attr::Shape(shape));
        op.output().named(name)
    }

    fn tensor(&self, value: Tensor) -> Output<'_> {
        self.op("Const").attr("dtype", value.dtype()).attr("value", value).output()
    }

    fn refuse_inside_body(&self, kind: &str, name: &str) {
        if self.draft.borrow().is_in_body() {
            let mistake = format!("the {kind} '{name}' must be made outside branches and loops");
            self.draft.borrow_mut().fail(mistake);
        }
    }

    /// Keeps the first mistake, and gives an output that later steps pass over.
    fn fail(&self, mistake: String) -> Output<'_> {
        self.draft.borrow_mut().fail(mistake);
        Output { builder: self, edge: None }
    }
}

impl fmt::Debug for GraphBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GraphBuilder").finish_non_exhaustive()
    }
}
