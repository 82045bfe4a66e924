//! Building TensorFlow graphs in Rust.
//!
//! A [`GraphBuilder`] hands out [`Output`]s, which stand for tensors and combine like numbers. No
//! step returns a `Result`: the first mistake, such as shapes that do not fit, is kept with the
//! line that made it, and reported when the graph is finished.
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
//! A [`Trainer`] fits the variables, [`GraphBuilder::saved_model`] and [`GraphBuilder::save`] write
//! files that TensorFlow runs, and [`GraphBuilder::op`] adds any op that has no method here.

mod arrays;
mod checks;
mod clip;
mod control;
mod draft;
mod forwards;
mod gradients;
mod layers;
mod losses;
mod maths;
mod op;
mod operand;
mod operators;
mod output;
mod random;
mod reach;
mod saving;
mod schedule;
mod shapes;
mod strings;
mod trainer;
mod update;
mod variable;

use std::cell::RefCell;
use std::fmt;

use graphpass::{Attr, Dim, Graph, NamedOp};
use ndtensor::{DType, Tensor};

use crate::{Error, Format, Model, Result, Session};
use draft::{Caller, Draft, Edge};
pub use tensorill_tensorflow::{DataType, GraphDef};

pub use clip::Clip;
pub use layers::Padding;
pub use op::OpBuilder;
pub use operand::Operand;
pub use output::{Operation, Output};
pub use saving::SavedModelBuilder;
pub use schedule::Schedule;
pub use trainer::Trainer;
pub use update::UpdateRule;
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
    #[track_caller]
    pub fn constant<'g>(&'g self, value: impl Into<Operand<'g>>) -> Output<'g> {
        self.note_caller();
        value.into().place(self, None)
    }

    /// An input. In `shape`, -1 stands for any size.
    #[track_caller]
    pub fn placeholder(&self, name: &str, dtype: DType, shape: &[i64]) -> Output<'_> {
        let dim = |&size: &i64| if size < 0 { Dim::Unknown } else { Dim::Known(size) };
        self.input(name, dtype, Some(shape.iter().map(dim).collect()))
    }

    /// An input of any rank and shape.
    #[track_caller]
    pub fn placeholder_of_any_shape(&self, name: &str, dtype: DType) -> Output<'_> {
        self.input(name, dtype, None)
    }

    /// An input that has this value, and its shape, unless it is fed another.
    #[track_caller]
    pub fn placeholder_with_default<'g>(
        &'g self,
        name: &str,
        default: impl Into<Operand<'g>>,
    ) -> Output<'g> {
        let default = self.constant(default);
        self.refuse_inside_body("placeholder", name);
        let shape = Attr::Shape(default.known().fact.shape().map(<[Dim]>::to_vec));
        default.apply("PlaceholderWithDefault").attr("shape", shape).output().named(name)
    }

    /// Puts `name/` before the names of all that `build` adds. A scope's second use is `name_1/`.
    ///
    /// ```
    /// # let g = session::build::GraphBuilder::new();
    /// let bias = || g.scope("dense", || g.variable("bias", [0f32]));
    /// assert_eq!([bias().name()?, bias().name()?], ["dense/bias", "dense_1/bias"]);
    /// # Ok::<(), session::Error>(())
    /// ```
    #[track_caller]
    pub fn scope<T>(&self, name: &str, build: impl FnOnce() -> T) -> T {
        self.note_caller();
        let outer = self.draft.borrow_mut().open_name_scope(name);
        let built = build();
        self.draft.borrow_mut().prefix = outer;
        built
    }

    /// Starts any of TensorFlow's ops, by the name that it has in `tf.raw_ops`.
    ///
    /// ```
    /// # let g = session::build::GraphBuilder::new();
    /// let [_, places] = g.op("TopKV2").input([3f32, 9.0, 5.0]).input(2).attr("sorted", true).outputs();
    /// assert_eq!(places.eval(&g.session()?)?, [1, 2].into());
    /// # Ok::<(), session::Error>(())
    /// ```
    #[track_caller]
    pub fn op(&self, name: &str) -> OpBuilder<'_> {
        OpBuilder::new(self, NamedOp::new(name.to_owned()))
    }

    /// An operation that does nothing but wait for these.
    #[track_caller]
    pub fn group<'g>(
        &'g self,
        operations: impl IntoIterator<Item = Operation<'g>>,
    ) -> Operation<'g> {
        operations.into_iter().fold(self.op("NoOp"), OpBuilder::after).operation()
    }

    /// The graph so far, for a [session with settings](Session::builder).
    pub fn model(&self) -> Result<Model> {
        Ok(Model::from_graph(Format::TensorFlow, self.finish()?))
    }

    /// A session on the graph so far. It does not see nodes that are added later.
    pub fn session(&self) -> Result<Session> {
        Session::new(self.model()?)
    }

    #[track_caller]
    fn input(&self, name: &str, dtype: DType, shape: Option<Vec<Dim>>) -> Output<'_> {
        self.note_caller();
        self.refuse_inside_body("placeholder", name);
        let op = self.op("Placeholder").attr("dtype", dtype).attr("shape", Attr::Shape(shape));
        op.output().named(name)
    }

    fn finish(&self) -> Result<Graph<NamedOp>> {
        self.draft.borrow().finish().map_err(Error::InvalidGraph)
    }

    fn tensor(&self, value: Tensor) -> Output<'_> {
        self.op("Const").attr("dtype", value.dtype()).attr("value", value).output()
    }

    fn output(&self, edge: Edge) -> Output<'_> {
        Output { builder: self, edge: Some(edge) }
    }

    #[track_caller]
    fn note_caller(&self) -> Caller {
        let mut draft = self.draft.borrow_mut();
        draft.note_caller();
        draft.caller
    }

    fn refuse_inside_body(&self, kind: &str, name: &str) {
        if self.draft.borrow().is_in_body() {
            let mistake = format!("the {kind} '{name}' must be made outside branches and loops");
            self.draft.borrow_mut().fail(mistake);
        }
    }

    /// Keeps the first mistake, and gives an output that later steps pass over.
    #[track_caller]
    fn fail(&self, mistake: String) -> Output<'_> {
        self.note_caller();
        self.draft.borrow_mut().fail(mistake);
        Output { builder: self, edge: None }
    }
}

impl fmt::Debug for GraphBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GraphBuilder").finish_non_exhaustive()
    }
}
