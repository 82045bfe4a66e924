//! Hands built-in messages and reductions to the kernels, in whichever type they have.

use ndtensor::{DType, Element, Tensor};
use tensorill_kernels::Cpu;
use tensorill_kernels::sparse::{
    self, Formula, FormulaError, MAX_MESSAGE_WIDTH, Messages, Operation,
};

use super::message::{Expression, Operand, Place};
use super::{Reduction, Scene, integers};
use crate::adjacency::Adjacency;
use crate::features::check_dtype;
use crate::{EdgeId, Error, NodeId, Result, memory, rows};

const VALUES: &str = "the values to reduce";

/// Evaluates `$body` with `$T` naming the type of `$dtype`, which [`check_float`] has passed.
macro_rules! with_float {
    ($dtype:expr, $T:ident => $body:expr) => {
        if $dtype == ndtensor::DType::F32 {
            type $T = f32;
            $body
        } else {
            type $T = f64;
            $body
        }
    };
}
pub(crate) use with_float;

pub(super) fn check_float(name: &str, tensor: &Tensor) -> Result<DType> {
    match tensor.dtype() {
        dtype @ (DType::F32 | DType::F64) => Ok(dtype),
        found => Err(Error::NotFloat { name: name.into(), found }),
    }
}

pub(super) fn check_number(name: &str, tensor: &Tensor) -> Result<DType> {
    match tensor.dtype() {
        dtype if dtype.is_integer() || matches!(dtype, DType::F32 | DType::F64) => Ok(dtype),
        dtype => Err(Error::argument(
            format!("{name:?}"),
            format!("is {dtype}, but float32, float64 or integers are needed"),
        )),
    }
}

/// Some edges and their ends. `destinations` may be empty if the expression does not read there.
#[derive(Clone, Copy)]
pub(super) struct Route<'a> {
    pub sources: &'a [NodeId],
    pub destinations: &'a [NodeId],
    pub edges: &'a [EdgeId],
}

/// An expression that was checked against a graph's features.
pub(super) struct Checked<'a> {
    expression: &'a Expression,
    formula: Formula,
    dtype: DType,
    operand_shapes: [Vec<usize>; 2],
}

impl<'a> Checked<'a> {
    pub fn new(scene: &Scene<'_>, expression: &'a Expression) -> Result<Self> {
        let [left_operand, right_operand] = &expression.operands;
        let [left, right] = [feature(scene, left_operand)?, feature(scene, right_operand)?];
        let dtype = check_number(&left_operand.name, left)?;
        check_dtype(&right_operand.name, dtype, right.dtype())?;
        let shapes = [rows::shape(left), rows::shape(right)];
        let formula =
            formula(expression, expression.operation, shapes, expression.shape.as_deref())?;
        Ok(Self { expression, formula, dtype, operand_shapes: shapes.map(<[usize]>::to_vec) })
    }

    /// Checks again if a closure has since made an operand anew.
    pub fn refresh(&mut self, scene: &Scene<'_>) -> Result<()> {
        for (operand, shape) in self.expression.operands.iter().zip(&self.operand_shapes) {
            let tensor = feature(scene, operand)?;
            if tensor.dtype() != self.dtype || rows::shape(tensor) != shape {
                *self = Self::new(scene, self.expression)?;
                break;
            }
        }
        Ok(())
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn shape(&self) -> &[usize] {
        self.formula.shape()
    }

    /// The destination of each entry of `mail`, if the expression needs them.
    pub fn destinations(&self, targets: &[NodeId], mail: &Adjacency) -> Result<Vec<NodeId>> {
        if self.expression.operands.iter().all(|operand| operand.place != Place::Destination) {
            return Ok(Vec::new());
        }
        Adjacency::spread(&mail.offsets, targets.iter().copied())
    }

    /// Whether the message is much smaller than the two node rows that it is made from.
    pub fn shrinks_node_rows(&self) -> bool {
        let places = self.expression.operands.each_ref().map(|operand| operand.place);
        self.dtype.is_float()
            && self.expression.operation == Operation::Dot
            && !places.contains(&Place::Edge)
    }

    /// Reduces the messages of each run of `route` into the first rows of `out`.
    pub fn reduce(
        &self,
        scene: &Scene<'_>,
        route: Route,
        offsets: &[u32],
        how: Reduction,
        out: &mut Tensor,
    ) -> Result<()> {
        if self.dtype.is_integer() {
            return self.integers(scene, route)?.reduce(scene.cpu, offsets, how, out);
        }
        let len = (offsets.len() - 1) * self.formula.width();
        with_float!(self.dtype, T => {
            let (messages, out) = (self.messages::<T>(scene, route)?, &mut out.as_mut_slice()?[..len]);
            sparse::reduce(scene.cpu, &messages, offsets, how.kernel(), out);
        });
        Ok(())
    }

    /// The message of each edge of `route`: in the row that `places` gives, or else in turn.
    pub fn store(&self, scene: &Scene<'_>, route: Route, places: Option<&[u32]>) -> Result<Tensor> {
        let mut out = rows::zeros(self.dtype, route.edges.len(), self.shape())?;
        if self.dtype.is_integer() {
            let singles = memory::count_up(route.edges.len() + 1)?;
            return self.reduce(scene, route, &singles, Reduction::Sum, &mut out).map(|()| out);
        }
        with_float!(self.dtype, T => {
            sparse::map(scene.cpu, &self.messages::<T>(scene, route)?, places, out.as_mut_slice()?);
        });
        Ok(out)
    }

    fn messages<'b, T: Element>(
        &'b self,
        scene: &Scene<'b>,
        route: Route<'b>,
    ) -> Result<Messages<'b, T>> {
        let [left, right] = self.operands(scene, route)?.map(|(tensor, rows)| table(tensor, rows));
        Ok(Messages::paired(&self.formula, left?, right?))
    }

    fn integers<'b>(
        &'b self,
        scene: &Scene<'b>,
        route: Route<'b>,
    ) -> Result<integers::Messages<'b>> {
        let (name, operation) = (&*self.expression.operands[0].name, self.expression.operation);
        Ok(integers::Messages {
            name,
            operation,
            formula: &self.formula,
            operands: self.operands(scene, route)?,
        })
    }

    /// Each operand's table, and the row that each edge takes from it.
    #[inline(always)]
    fn operands<'b>(
        &self,
        scene: &Scene<'b>,
        route: Route<'b>,
    ) -> Result<[(&'b Tensor, &'b [u32]); 2]> {
        let find = |operand: &Operand| {
            let rows = match operand.place {
                Place::Source => route.sources,
                Place::Destination => route.destinations,
                Place::Edge => route.edges,
            };
            feature(scene, operand).map(|tensor| (tensor, rows))
        };
        let left = find(&self.expression.operands[0])?;
        match self.expression.operation {
            Operation::Copy => Ok([left; 2]),
            _ => Ok([left, find(&self.expression.operands[1])?]),
        }
    }
}

/// Reduces each run of consecutive rows of `values` to one.
pub(crate) fn reduce_runs(
    cpu: &Cpu,
    values: &Tensor,
    offsets: &[u32],
    how: Reduction,
) -> Result<Tensor> {
    reduce_rows(cpu, values, offsets, how, rows::shape(values))
}

/// Broadcasts each row of `values` to `shape`.
pub(super) fn broadcast_rows(cpu: &Cpu, values: &Tensor, shape: &[usize]) -> Result<Tensor> {
    let count = values.shape()[0];
    if count == 0 {
        return rows::zeros(values.dtype(), 0, shape);
    }
    reduce_rows(cpu, values, &memory::count_up(count + 1)?, Reduction::Sum, shape)
}

fn reduce_rows(
    cpu: &Cpu,
    values: &Tensor,
    offsets: &[u32],
    how: Reduction,
    shape: &[usize],
) -> Result<Tensor> {
    let dtype = check_number(VALUES, values)?;
    let formula = formula(&"as given", Operation::Copy, [rows::shape(values); 2], Some(shape))?;
    let in_turn = memory::count_up(values.shape()[0])?;
    let mut out = rows::zeros(dtype, offsets.len() - 1, shape)?;
    if dtype.is_integer() {
        let (operation, operands) = (Operation::Copy, [(values, &in_turn[..]); 2]);
        let messages = integers::Messages { name: VALUES, operation, formula: &formula, operands };
        return messages.reduce(cpu, offsets, how, &mut out).map(|()| out);
    }
    with_float!(dtype, T => {
        let messages = Messages::copied(&formula, table::<T>(values, &in_turn)?);
        sparse::reduce(cpu, &messages, offsets, how.kernel(), out.as_mut_slice()?);
    });
    Ok(out)
}

fn feature<'a>(scene: &Scene<'a>, operand: &Operand) -> Result<&'a Tensor> {
    let features = match operand.place {
        Place::Source => scene.sources,
        Place::Destination => scene.destinations,
        Place::Edge => scene.edges,
    };
    features.get(&operand.name)
}

pub(crate) fn table<'a, T: Element>(
    tensor: &'a Tensor,
    rows: &'a [u32],
) -> Result<sparse::Operand<'a, T>> {
    Ok(sparse::Operand { values: tensor.as_slice()?, stride: rows::width(tensor), rows })
}

pub(crate) fn formula(
    message: &dyn std::fmt::Display,
    operation: Operation,
    [left, right]: [&[usize]; 2],
    shape: Option<&[usize]>,
) -> Result<Formula> {
    Formula::new(operation, left, right, shape).map_err(|error| {
        let rows = match operation {
            Operation::Copy => format!("rows of shape {left:?}"),
            _ => format!("rows of shapes {left:?} and {right:?}"),
        };
        let problem = match (error, shape) {
            (FormulaError::TooWide, _) => {
                format!("{rows} pass the limit of {MAX_MESSAGE_WIDTH} values")
            }
            (FormulaError::Mismatch, Some(shape)) => {
                format!("{rows} do not broadcast to {shape:?}")
            }
            (FormulaError::Mismatch, None) => format!("{rows} do not go together"),
        };
        Error::Message { message: message.to_string(), problem }
    })
}
