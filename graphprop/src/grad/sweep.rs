//! Propagation along frontiers, with gradients.

use super::Var;
use crate::{Block, Result};

/// Takes one step for each block, as [`Graph::propagate`](crate::Graph::propagate) does for each
/// frontier, and gives the table after the last.
///
/// `step` gets the block and the table's rows for its sources, and gives the new rows for its
/// destinations. Both ways a step costs what its block costs, however large the table is.
///
/// ```
/// use graphprop::grad::{Init, Tape, propagate, spmm};
/// use graphprop::{Direction, Graph, Reduction};
///
/// // The sum over each subtree, and how much each node adds to the root's.
/// let tree = Graph::from_edges(4, [(1, 0), (2, 0), (3, 2)])?;
/// let blocks = tree.frontier_blocks(&tree.topological_nodes(Direction::Forward)?)?;
/// let x = Tape::new(0).parameter("x", &[4], Init::Constant(1.0))?;
/// let totals = propagate(&blocks, x, |block, rows| {
///     let own = rows.slice_axis(0, 0..block.destinations().len())?;
///     own.add(&spmm(&block.relation, rows.src(), Reduction::Sum)?.scale(0.5)?)
/// })?;
/// let gradients = totals.rows(&[0])?.backward()?;
/// assert_eq!(gradients.get("x"), Some(&[1f32, 0.5, 0.5, 0.25].into()));
/// # Ok::<(), graphprop::Error>(())
/// ```
pub fn propagate(
    blocks: &[Block],
    table: Var,
    mut step: impl FnMut(&Block, Var) -> Result<Var>,
) -> Result<Var> {
    blocks.iter().try_fold(table, |table, block| {
        let new = step(block, table.rows(&block.sources)?)?;
        table.with_rows(block.destinations(), &new)
    })
}
