//! The values that closures set, held back until every node of the step has read the old ones.

use std::any::Any;
use std::fmt;

use ndtensor::{DType, Element, Tensor};

use crate::features::check_rows;
use crate::{Error, FeaturesMut, NodeId, Result, memory, rows};

/// Takes a node's new feature values from a reduce or apply function.
pub struct Update {
    node: NodeId,
    columns: Vec<Column>,
}

struct Column {
    name: String,
    dtype: DType,
    width: usize,
    /// Strictly ascending.
    nodes: Vec<NodeId>,
    values: Box<dyn Values>,
}

/// A `Vec` of any element type.
trait Values: Any {
    fn into_tensor(self: Box<Self>, shape: &[usize]) -> Result<Tensor>;
}

impl<T: Element> Values for Vec<T> {
    fn into_tensor(self: Box<Self>, shape: &[usize]) -> Result<Tensor> {
        Ok(Tensor::from_vec(shape, *self)?)
    }
}

impl Update {
    /// Sets this node's row of a feature, once the step is over. A new feature starts as zeros.
    ///
    /// # Errors
    /// If other nodes of the step set values of another type or number. The step itself fails if
    /// they do not fit the feature, unless every node of the graph sets it, which makes it anew.
    pub fn set<T: Element>(
        &mut self,
        name: &str,
        values: impl IntoIterator<Item = T>,
    ) -> Result<()> {
        let known = self.columns.iter().position(|column| column.name == name);
        let index = known.unwrap_or(self.columns.len());
        if known.is_none() {
            let (name, values) = (name.into(), Box::new(Vec::<T>::new()));
            self.columns.push(Column {
                name,
                dtype: T::DTYPE,
                width: 0,
                nodes: Vec::new(),
                values,
            });
        }
        let Column { dtype, width, nodes, values: stored, .. } = &mut self.columns[index];
        let Some(stored) = (&mut **stored as &mut dyn Any).downcast_mut::<Vec<T>>() else {
            return Err(Error::DType { name: name.into(), expected: *dtype, found: T::DTYPE });
        };

        // A node that sets a feature twice keeps the later values.
        nodes.pop_if(|last| *last == self.node);
        let start = nodes.len() * *width;
        stored.truncate(start);
        memory::extend(stored, values)?;
        if nodes.is_empty() {
            *width = stored.len();
        } else if stored.len() - start != *width {
            let (expected, found) = (vec![*width], vec![stored.len() - start]);
            stored.truncate(start);
            return Err(Error::RowShape { name: name.into(), expected, found });
        }
        memory::push(nodes, self.node)
    }

    pub(super) fn new() -> Self {
        Self { node: 0, columns: Vec::new() }
    }

    /// Moves on to a node with a higher id.
    pub(super) fn at(&mut self, node: NodeId) -> &mut Self {
        self.node = node;
        self
    }

    pub(super) fn write_to(self, mut features: FeaturesMut) -> Result<()> {
        for Column { name, width, nodes, values, .. } in self.columns {
            let values = values.into_tensor(&[nodes.len(), width])?;
            let fits = |old| check_rows(&name, old, values.dtype(), rows::shape(&values)).is_ok();
            if nodes.len() == features.row_count() && !features.get(&name).is_ok_and(fits) {
                features.insert(&name, values)?;
            } else {
                features.set_rows(&name, &nodes, &values)?;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Update {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Update").field("node", &self.node).finish_non_exhaustive()
    }
}
