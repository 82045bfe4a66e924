//! Comparing two graphs by their text.

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::word::Word;
use crate::{Graph, NodeId, Operator, Role, tensors};

/// The lines in which two graphs differ. Its `Debug` form is the same text, so that a failed
/// `assert_eq!(graph.diff(&expected), None)` is easy to read.
#[derive(Clone, PartialEq, Eq)]
pub struct Diff(Vec<String>);

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}

impl fmt::Debug for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

/// Whether there is no [`diff`](Graph::diff).
impl<O: Operator> PartialEq for Graph<O> {
    fn eq(&self, other: &Self) -> bool {
        self.diff(other).is_none()
    }
}

/// Pairs of bodies that have been compared, since a body may be shared many times over.
type Seen<O> = FxHashSet<[*const Graph<O>; 2]>;

impl<O: Operator> Graph<O> {
    /// How the [text form](crate::text) changes from this graph to `other`, if it does. Nodes are
    /// paired by name, whatever their order, and large constants are compared too.
    ///
    /// ```
    /// # use graphpass::{Graph, NamedOp};
    /// let before: Graph<NamedOp> = "x = Input(); y = Sin(x); results: y".parse()?;
    /// let after = "y = Cos(x); x = Input(); results: y".parse()?;
    /// assert_eq!(before.diff(&after).unwrap().to_string(), "- y = Sin(x)\n+ y = Cos(x)\n");
    /// # Ok::<(), graphpass::Error>(())
    /// ```
    pub fn diff(&self, other: &Self) -> Option<Diff> {
        Some(self.changes(other, 0, &mut Seen::default())).filter(|all| !all.is_empty()).map(Diff)
    }

    fn changes(&self, other: &Self, depth: usize, seen: &mut Seen<O>) -> Vec<String> {
        let mut lines = Vec::new();
        for node in self.written_order() {
            let (old, twin) = (self.line(node), other.find(self.name(node)));
            let new = twin.map(|twin| other.line(twin));
            match twin.filter(|_| new.as_ref() == Some(&old)) {
                Some(twin) => lines.extend(self.inner_changes(node, other.op(twin), depth, seen)),
                None => push_change(&mut lines, Some(old), new),
            }
        }
        for node in other.written_order() {
            if self.find(other.name(node)).is_none() {
                push_change(&mut lines, None, Some(other.line(node)));
            }
        }
        for (old, new) in self.boundary_lines().into_iter().zip(other.boundary_lines()) {
            push_change(&mut lines, old, new);
        }
        lines
    }

    /// What differs in the parts of an op that its line leaves out.
    fn inner_changes(
        &self,
        node: NodeId,
        twin: &O,
        depth: usize,
        seen: &mut Seen<O>,
    ) -> Vec<String> {
        let (op, name) = (self.op(node), Word(self.name(node)));
        let in_full = |op: &O| format!("{:#}", fmt::from_fn(|f| op.write_details(f)));
        let has_same_values = match (op.role(), twin.role()) {
            (Role::Constant(a), Role::Constant(b)) => tensors::identical(&a, &b),
            _ => in_full(op) == in_full(twin),
        };
        let mut lines =
            Vec::from_iter((!has_same_values).then(|| format!("~ {name} has other values")));
        let (ours, theirs) = (op.bodies(), twin.bodies());
        if ours.len() != theirs.len() {
            lines.push(format!("~ {name} has {} bodies for {}", theirs.len(), ours.len()));
        }
        for (index, (old, new)) in ours.into_iter().zip(theirs).enumerate() {
            if Arc::ptr_eq(old, new) || !seen.insert([old, new].map(Arc::as_ptr)) {
                continue;
            }
            let inner = match depth < Self::MAX_DEPTH {
                true => old.changes(new, depth + 1, seen),
                false => vec!["~ it is nested too deep to compare".into()],
            };
            lines.extend((!inner.is_empty()).then(|| format!("in body {index} of {name}:")));
            lines.extend(inner.iter().map(|line| format!("    {line}")));
        }
        lines
    }

    fn line(&self, node: NodeId) -> String {
        fmt::from_fn(|f| self.write_node(f, node)).to_string()
    }
}

fn push_change(lines: &mut Vec<String>, old: Option<String>, new: Option<String>) {
    if old != new {
        lines.extend(old.map(|line| format!("- {line}")));
        lines.extend(new.map(|line| format!("+ {line}")));
    }
}
