//! Adding any op by name. Every other way to add a node goes through here.

use graphpass::{Attr, NamedOp};
use ndtensor::DType;
use tensorill_tensorflow::{
    DataType, Error as FormatError, check_allowed, complete_op, op_names, output_types,
};

use super::draft::{Caller, Edge, Mistake, Place};
use super::{GraphBuilder, Operand, Operation, Output, checks, shapes};
use crate::Error;

/// An op that is being put together. [`GraphBuilder::op`] starts one.
///
/// Inputs are given in the order of `tf.raw_ops`. Attributes that follow from them, such as `T`
/// and `N`, and those with defaults may be left out.
///
/// ```
/// let g = session::build::GraphBuilder::new();
/// let scores = g.constant([1f32, 9.0, 4.0]);
/// let [values, indices] = g.op("TopKV2").input(scores).input(2).attr("sorted", true).outputs();
/// assert_eq!(indices.eval(&g.session()?)?.as_slice::<i32>()?, [1, 2]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
#[must_use = "the op is added by `output`, `outputs`, `all_outputs` or `operation`"]
pub struct OpBuilder<'g> {
    builder: &'g GraphBuilder,
    op: NamedOp,
    inputs: Vec<Output<'g>>,
    after: Vec<Operation<'g>>,
    custom_outputs: Option<Vec<DataType>>,
    caller: Caller,
}

impl<'g> OpBuilder<'g> {
    #[track_caller]
    pub(super) fn new(builder: &'g GraphBuilder, op: NamedOp) -> Self {
        let caller = builder.note_caller();
        OpBuilder {
            builder,
            op,
            inputs: Vec::new(),
            after: Vec::new(),
            custom_outputs: None,
            caller,
        }
    }

    /// Adds an input. Plain numbers keep their Rust type.
    pub fn input(self, input: impl Into<Operand<'g>>) -> Self {
        self.input_as(input, None)
    }

    /// Adds several inputs, such as a list.
    pub fn inputs<I: Into<Operand<'g>>>(self, inputs: impl IntoIterator<Item = I>) -> Self {
        inputs.into_iter().fold(self, Self::input)
    }

    /// Sets an attribute.
    pub fn attr(mut self, name: &str, value: impl Into<Attr>) -> Self {
        self.op = self.op.with_attr(name.to_owned(), value);
        self
    }

    /// Makes the op wait for another.
    pub fn after(mut self, operation: Operation<'g>) -> Self {
        self.after.push(operation);
        self
    }

    /// Declares the outputs of an op that TensorFlow lacks, and that the session will be
    /// [given](crate::SessionBuilder::op).
    pub fn custom<T: Into<DataType>>(mut self, outputs: impl IntoIterator<Item = T>) -> Self {
        self.custom_outputs = Some(outputs.into_iter().map(Into::into).collect());
        self
    }

    /// Adds the op, and gives its first output.
    pub fn output(self) -> Output<'g> {
        let [first] = self.outputs();
        first
    }

    /// Adds the op, and gives its first `N` outputs.
    pub fn outputs<const N: usize>(self) -> [Output<'g>; N] {
        let (builder, op) = (self.builder, self.op.clone());
        let all = self.all_outputs();
        let too_few =
            || builder.fail(format!("{} has {} output(s), not {N}", op.name(), all.len()));
        std::array::from_fn(|index| all.get(index).copied().unwrap_or_else(too_few))
    }

    /// Adds the op, and gives all its outputs. After a mistake there are none.
    pub fn all_outputs(self) -> Vec<Output<'g>> {
        let builder = self.builder;
        let Some((place, types)) = self.add() else { return Vec::new() };
        let edges = (0..).zip(types).map(|(index, data_type)| Edge { place, index, data_type });
        edges.map(|edge| Output { builder, edge: Some(edge) }).collect()
    }

    /// Adds the op, to be run for its effect.
    pub fn operation(self) -> Operation<'g> {
        Operation { builder: self.builder, place: self.add().map(|(place, _)| place) }
    }

    /// Adds an input, with plain numbers as this dtype.
    pub(super) fn input_as(mut self, input: impl Into<Operand<'g>>, dtype: Option<DType>) -> Self {
        self.inputs.push(input.into().place(self.builder, dtype));
        self
    }

    /// Adds an input, with plain numbers as the dtype of the input before it.
    pub(super) fn alike(self, input: impl Into<Operand<'g>>) -> Self {
        let dtype = self.inputs.last().and_then(|previous| previous.dtype());
        self.input_as(input, dtype)
    }

    fn add(self) -> Option<(Place, Vec<DataType>)> {
        let inputs: Vec<Edge> =
            self.inputs.iter().map(|input| input.edge).collect::<Option<_>>()?;
        let after: Vec<Place> =
            self.after.iter().map(|earlier| earlier.place).collect::<Option<_>>()?;
        let mut draft = self.builder.draft.borrow_mut();
        draft.caller = self.caller;
        let added = self.complete(&inputs).and_then(|(op, types)| {
            let mut known: Vec<_> = inputs.iter().map(|&edge| draft.known(edge)).collect();
            if self.custom_outputs.is_some() {
                // Its name may be that of an op whose rules it does not follow.
                return Ok((draft.add(op, &inputs, &after)?, types));
            }
            checks::check(&op, &mut known)?;
            let outputs = shapes::infer(&op, &known, &types);
            let place = draft.add(op, &inputs, &after)?;
            draft.set_known(place, outputs);
            Ok((place, types))
        });
        added.map_err(|mistake| draft.fail(mistake)).ok()
    }

    fn complete(&self, inputs: &[Edge]) -> Result<(NamedOp, Vec<DataType>), Mistake> {
        if self.after.iter().any(|earlier| !std::ptr::eq(earlier.builder, self.builder)) {
            return Err("an operation of another graph is used".into());
        }
        if let Some(types) = &self.custom_outputs {
            let facts =
                types.iter().map(|output| graphpass::Fact::UNKNOWN.with_dtype(output.dtype()));
            let op = self.op.clone().with_output_count(types.len()).with_output_facts(facts);
            return Ok((op, types.clone()));
        }
        let types: Vec<DataType> = inputs.iter().map(|edge| edge.data_type).collect();
        let op = complete_op(&self.op, &types).map_err(describe)?;
        check_allowed(&op).map_err(describe)?;
        let types = output_types(&op).unwrap_or_default();
        Ok((op, types))
    }
}

fn describe(error: FormatError) -> Mistake {
    if let FormatError::UnknownOp { op } = &error
        && let Error::UnknownName { nearest: Some(nearest), .. } =
            Error::unknown_name("op", op, op_names())
    {
        return format!("{error}; the nearest is `{nearest}`");
    }
    error.to_string()
}

impl<'g> Output<'g> {
    /// The same value, once `operation` has run.
    ///
    /// ```
    /// # let g = session::build::GraphBuilder::new();
    /// let check = g.op("Assert").input(false).input("no").operation();
    /// let checked = g.constant(1).after(g.group([check]));
    /// assert!(matches!(checked.eval(&g.session()?), Err(session::Error::Node(_))));
    /// # Ok::<(), session::Error>(())
    /// ```
    #[track_caller]
    pub fn after(self, operation: Operation<'g>) -> Self {
        self.apply("Identity").after(operation).output()
    }

    /// Starts an op whose first input is this tensor.
    #[track_caller]
    pub(super) fn apply(self, op: &str) -> OpBuilder<'g> {
        self.builder.op(op).input(self)
    }
}
