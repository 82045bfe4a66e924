//! Finding operands whose known types or shapes cannot go together.

use super::{DeclaredShapes, Facts, resolve_axis};
use crate::{Dim, Error, Fact, Graph, NodeId, Operand, Operator, Result, Role};

impl<O: Operator> Graph<O> {
    /// Checks the graph and its bodies.
    ///
    /// ```
    /// # use graphpass::{Graph, NamedOp, Role, Tensor};
    /// let constant = |value: Tensor| NamedOp::new("Const").with_role(Role::Constant(value));
    /// let mut graph = Graph::new();
    /// let a = graph.add("a", constant([1, 2].into()), &[]);
    /// let b = graph.add("b", constant([1, 2, 3].into()), &[]);
    /// graph.add("sum", NamedOp::new("Add").with_role(Role::Add), &[a.into(), b.into()]);
    ///
    /// assert!(graph.validate_structure().is_ok());
    /// let message = graph.validate().unwrap_err().to_string();
    /// assert_eq!(message, "`sum` (Add) cannot take int32[2] and int32[3] together");
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`validate_structure`](Self::validate_structure), or if the operands of arithmetic, a
    /// matrix product or a join are known to have types or shapes that do not fit each other.
    pub fn validate(&self) -> Result<()> {
        self.validate_structure()?;
        for (index, graph) in self.with_bodies().into_iter().enumerate() {
            let shapes = if index == 0 { DeclaredShapes::Trust } else { DeclaredShapes::Ignore };
            graph.check_types(graph.nodes(), shapes)?;
        }
        Ok(())
    }

    pub(crate) fn check_types(
        &self,
        nodes: impl Iterator<Item = NodeId>,
        shapes: DeclaredShapes,
    ) -> Result<()> {
        let facts = Facts::infer(self, shapes);
        for node in nodes {
            let (role, inputs) = (self.op(node).role(), self.inputs(node));
            let axis_slot =
                if let Role::Concat { axis } = &role { axis.slot(inputs.len()) } else { None };
            let data = inputs.iter().enumerate().filter(|(slot, _)| Some(*slot) != axis_slot);
            let mut data = data.filter_map(|(_, port)| Some(facts.of((*port)?)));
            let Some(first) = data.next() else { continue };
            // A product's third operand is a bias.
            let mut others = data.take(if let Role::MatMul { .. } = role { 1 } else { usize::MAX });
            if let Some(other) = others.find(|other| clash(&role, first, other)) {
                let problem = format!("cannot take {first} and {other} together");
                let (node, op) = (self.name(node).into(), self.op(node).name().into());
                return Err(Error::Malformed { node, op, problem });
            }
        }
        Ok(())
    }
}

fn clash(role: &Role, a: &Fact, b: &Fact) -> bool {
    let fit: &dyn Fn(&[Dim], &[Dim]) -> bool = match role {
        Role::Add | Role::Sub | Role::Mul | Role::Div | Role::AddN => &broadcast,
        Role::Stack { .. } => &|a, b| agree(a, b, None),
        Role::Concat { axis: Operand::Fixed(axis) } if axis.len() == 1 => {
            &|a, b| agree(a, b, resolve_axis(axis[0], a.len()))
        }
        Role::Concat { .. } => &|a, b| a.len() == b.len(),
        Role::MatMul { transpose_a, transpose_b } => &|a, b| {
            let from_end =
                |dims: &[Dim], back: usize| dims.get(dims.len().saturating_sub(back)).cloned();
            let inner = from_end(a, 1 + usize::from(*transpose_a))
                .zip(from_end(b, 2 - usize::from(*transpose_b)));
            let batches = [a, b].map(|dims| &dims[..dims.len().saturating_sub(2)]);
            inner.is_some_and(|(a, b)| !differ(&a, &b)) && broadcast(batches[0], batches[1])
        },
        _ => return false,
    };
    a.dtype().zip(b.dtype()).is_some_and(|(a, b)| a != b)
        || a.shape().zip(b.shape()).is_some_and(|(a, b)| !fit(a, b))
}

fn differ(a: &Dim, b: &Dim) -> bool {
    a.known().zip(b.known()).is_some_and(|(a, b)| a != b)
}

fn broadcast(a: &[Dim], b: &[Dim]) -> bool {
    let mut pairs = a.iter().rev().zip(b.iter().rev());
    pairs.all(|(a, b)| !differ(a, b) || [a, b].contains(&&Dim::Known(1)))
}

fn agree(a: &[Dim], b: &[Dim], except: Option<usize>) -> bool {
    let mut pairs = a.iter().zip(b).enumerate();
    a.len() == b.len() && pairs.all(|(axis, (a, b))| Some(axis) == except || !differ(a, b))
}
