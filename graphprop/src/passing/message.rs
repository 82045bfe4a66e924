//! What an edge sends.

use std::fmt;
use std::sync::Arc;

use ndtensor::{Element, Tensor};
use tensorill_kernels::sparse::Operation;

use super::{Edge, Scene};
use crate::{EdgeId, Error, Result, memory};

/// A feature of an edge's source, of its destination or of the edge itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operand {
    pub(super) place: Place,
    pub(super) name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Source,
    Destination,
    Edge,
}

impl Operand {
    /// A node feature at the edge's source: DGL's `u`.
    pub fn src(name: impl Into<String>) -> Self {
        Self { place: Place::Source, name: name.into() }
    }

    /// A node feature at the edge's destination: DGL's `v`.
    pub fn dst(name: impl Into<String>) -> Self {
        Self { place: Place::Destination, name: name.into() }
    }

    /// An edge feature: DGL's `e`.
    pub fn edge(name: impl Into<String>) -> Self {
        Self { place: Place::Edge, name: name.into() }
    }
}

/// What each edge sends to its destination.
///
/// The built-in messages take `f32`, `f64` or integer features, both of the same type. Integer
/// division rounds toward zero, and an overflow is an error. Their rows broadcast
/// by NumPy's rules, with the node or edge axis set aside: `[N, 2, 3]` goes with `[E]`, `[E, 3]` and
/// `[E, 2, 1]`, but not with `[E, 2]`. Under a built-in [`Reducer`](crate::Reducer) they are never
/// stored.
#[derive(Clone)]
pub struct Message<'a>(pub(super) Kind<'a>);

#[derive(Clone)]
pub(super) enum Kind<'a> {
    BuiltIn(Expression),
    /// Gives one row for each of the edges.
    Custom(Arc<ComputeRows<'a>>),
}

pub(super) type ComputeRows<'a> =
    dyn Fn(&Scene<'_>, &[EdgeId]) -> Result<Tensor> + Send + Sync + 'a;

#[derive(Clone, Debug)]
pub(super) struct Expression {
    pub operation: Operation,
    /// A copy has its one operand twice.
    pub operands: [Operand; 2],
    pub shape: Option<Vec<usize>>,
}

#[allow(clippy::should_implement_trait, reason = "these are constructors, named as in DGL")]
impl<'a> Message<'a> {
    /// The built-in message that DGL calls `name`: `copy_u`, `copy_e`, or two of `u`, `v` and `e` around
    /// `add`, `sub`, `mul`, `div` or `dot`. `u` and `v` read `node_feature`, and `e` reads `edge_feature`.
    ///
    /// ```
    /// # use graphprop::Message;
    /// assert!(Message::from_name("u_mul_e", "cost", "count").is_some());
    /// assert!(Message::from_name("u_pow_e", "cost", "count").is_none());
    /// ```
    pub fn from_name(name: &str, node_feature: &str, edge_feature: &str) -> Option<Self> {
        let operand = |letter| match letter {
            "u" => Some(Operand::src(node_feature)),
            "v" => Some(Operand::dst(node_feature)),
            "e" => Some(Operand::edge(edge_feature)),
            _ => None,
        };
        let (combine, left, right): (fn(_, _) -> _, _, _) = match *Vec::from_iter(name.split('_')) {
            ["copy", only] => return Some(Self::copy(operand(only)?)),
            [left, "add", right] => (Self::add, left, right),
            [left, "sub", right] => (Self::sub, left, right),
            [left, "mul", right] => (Self::mul, left, right),
            [left, "div", right] => (Self::div, left, right),
            [left, "dot", right] => (Self::dot, left, right),
            _ => return None,
        };
        Some(combine(operand(left)?, operand(right)?))
    }

    /// The operand as it is.
    pub fn copy(operand: Operand) -> Self {
        Self::built_in(Operation::Copy, operand.clone(), operand)
    }

    /// `left + right`
    pub fn add(left: Operand, right: Operand) -> Self {
        Self::built_in(Operation::Add, left, right)
    }

    /// `left - right`
    pub fn sub(left: Operand, right: Operand) -> Self {
        Self::built_in(Operation::Sub, left, right)
    }

    /// `left * right`
    pub fn mul(left: Operand, right: Operand) -> Self {
        Self::built_in(Operation::Mul, left, right)
    }

    /// `left / right`
    pub fn div(left: Operand, right: Operand) -> Self {
        Self::built_in(Operation::Div, left, right)
    }

    /// The dot product along the last axes, which must be equal and leave an axis of 1.
    pub fn dot(left: Operand, right: Operand) -> Self {
        Self::built_in(Operation::Dot, left, right)
    }

    /// A message that `send` computes for each edge, by appending to an empty vector. All edges of
    /// a step must send equally many values. It runs on the calling thread, and the step's
    /// messages are stored until they are reduced.
    ///
    /// ```
    /// use graphprop::Message;
    ///
    /// let squared_gap = Message::from_fn(|edge, message: &mut Vec<f32>| {
    ///     let (from, to) = (edge.src::<f32>("x")?, edge.dst::<f32>("x")?);
    ///     message.extend(from.iter().zip(to).map(|(a, b)| (a - b) * (a - b)));
    ///     Ok(())
    /// });
    /// ```
    pub fn from_fn<T: Element>(
        send: impl Fn(Edge<'_>, &mut Vec<T>) -> Result<()> + Send + Sync + 'a,
    ) -> Self {
        Self(Kind::Custom(Arc::new(move |scene: &Scene<'_>, edges: &[EdgeId]| {
            let (mut all, mut message, mut width) = (Vec::new(), Vec::new(), 0);
            for (position, &id) in edges.iter().enumerate() {
                send(Edge { scene, id }, &mut message)?;
                if position == 0 {
                    width = message.len();
                    memory::reserve(&mut all, width.saturating_mul(edges.len()))?;
                } else if message.len() != width {
                    let (expected, found) = (vec![width], vec![message.len()]);
                    return Err(Error::RowShape { name: "the message".into(), expected, found });
                }
                all.append(&mut message);
            }
            Ok(Tensor::from_vec(&[edges.len(), width], all)?)
        })))
    }

    /// Broadcasts the message further, to rows of `shape`.
    #[must_use]
    pub fn broadcast_to(self, shape: &[usize]) -> Self {
        let shape = shape.to_vec();
        Self(match self.0 {
            Kind::BuiltIn(expression) => {
                Kind::BuiltIn(Expression { shape: Some(shape), ..expression })
            }
            Kind::Custom(compute) => {
                Kind::Custom(Arc::new(move |scene: &Scene<'_>, edges: &[EdgeId]| {
                    super::built_in::broadcast_rows(scene.cpu, &compute(scene, edges)?, &shape)
                }))
            }
        })
    }

    fn built_in(operation: Operation, left: Operand, right: Operand) -> Self {
        Self(Kind::BuiltIn(Expression { operation, operands: [left, right], shape: None }))
    }
}

impl fmt::Display for Expression {
    /// In DGL's spelling, such as `u_mul_e("x", "w")`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [left, right] = &self.operands;
        let [l, r] = [left, right].map(|operand| match operand.place {
            Place::Source => 'u',
            Place::Destination => 'v',
            Place::Edge => 'e',
        });
        let operation = format!("{:?}", self.operation).to_lowercase();
        match self.operation {
            Operation::Copy => write!(f, "copy_{l}({:?})", left.name),
            _ => write!(f, "{l}_{operation}_{r}({:?}, {:?})", left.name, right.name),
        }
    }
}

impl fmt::Debug for Message<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::BuiltIn(expression) => write!(f, "{expression}"),
            Kind::Custom(_) => f.write_str("from_fn(..)"),
        }
    }
}
