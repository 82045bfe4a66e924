//! Message passing: what is sent ([`Message`]), what a node makes of it ([`Reducer`]), and the
//! methods of [`Graph`] that say where and when.

mod across;
mod apply;
mod built_in;
mod integers;
mod mailboxes;
mod message;
mod rule;
mod scene;
mod stable;
mod step;
mod update;
mod views;

pub(crate) use across::{Part, merge};
pub(crate) use built_in::{formula, reduce_runs, table, with_float};
pub(crate) use mailboxes::Mailboxes;
pub(crate) use message::Place;
pub use message::{Message, Operand};
pub use rule::{Reducer, Reduction, Rule};
pub(crate) use scene::{Scene, Stage};
pub use update::Update;
pub use views::{Edge, Mailbox, Node};

use self::step::Step;
use crate::{Domain, EdgeId, Frontiers, Graph, NodeId, Result, memory};

/// Each of these takes one step or several. Within a step, every message and reducer reads the
/// values from before it.
///
/// They fail, before anything changes, on an id that does not exist and on a built-in message whose
/// features are missing or do not go together. When a closure fails, what was written stays.
impl Graph {
    /// Sends a message along every edge, and reduces at every node.
    ///
    /// A built-in reducer that stores makes its feature anew, whatever the shape it had.
    ///
    /// ```
    /// use graphprop::{Graph, Message, Operand, Reducer, Rule, Tensor};
    ///
    /// let mut graph = Graph::from_edges(3, [(0, 2), (1, 2)])?;
    /// graph.node_data_mut().insert("x", Tensor::vector(vec![1.0f32, 2.0, 4.0]))?;
    /// graph.edge_data_mut().insert("w", Tensor::vector(vec![10.0f32, 100.0]))?;
    ///
    /// let weighted = Message::mul(Operand::src("x"), Operand::edge("w"));
    /// graph.update_all(&Rule::new(weighted, Reducer::sum("h")))?;
    /// assert_eq!(graph.node_data().get("h")?.as_slice::<f32>()?, [0.0, 0.0, 210.0]);
    /// # Ok::<(), graphprop::Error>(())
    /// ```
    pub fn update_all(&mut self, rule: &Rule) -> Result<()> {
        update_all(self, rule)
    }

    /// Reduces at `nodes`, over all their in-edges. A node given twice gets each message twice.
    pub fn pull(&mut self, nodes: &[NodeId], rule: &Rule) -> Result<()> {
        self.check_ids(Domain::Node, nodes)?;
        self.take_steps(Domain::Node, [nodes].into_iter(), rule)
    }

    /// Sends along `edges` alone, and reduces at their destinations. An edge given twice sends
    /// twice.
    pub fn send_and_recv(&mut self, edges: &[EdgeId], rule: &Rule) -> Result<()> {
        self.check_ids(Domain::Edge, edges)?;
        self.take_steps(Domain::Edge, [edges].into_iter(), rule)
    }

    /// [`send_and_recv`](Self::send_and_recv) on the out-edges of `nodes`.
    pub fn push(&mut self, nodes: &[NodeId], rule: &Rule) -> Result<()> {
        self.check_ids(Domain::Node, nodes)?;
        let outgoing = self.outgoing()?;
        let edges =
            memory::collect(nodes.iter().flat_map(|&node| outgoing.edges_of(node)).copied())?;
        self.send_and_recv(&edges, rule)
    }

    /// Takes one step for each frontier: a [`pull`](Self::pull) for one of nodes, and a
    /// [`send_and_recv`](Self::send_and_recv) for one of edges. A step costs what its edges cost,
    /// however large the graph is.
    ///
    /// ```
    /// use graphprop::{Direction, Graph, Message, Operand, Reducer, Reduction, Rule, Tensor};
    ///
    /// // The size of each subtree, from the leaves up.
    /// let mut tree = Graph::from_edges(5, [(1, 0), (2, 0), (3, 2), (4, 2)])?;
    /// tree.node_data_mut().insert("size", Tensor::full(&[5], 1.0f32)?)?;
    /// let rule = Rule::new(
    ///     Message::copy(Operand::src("size")),
    ///     Reducer::add_to("size", Reduction::Sum),
    /// );
    /// tree.propagate(&tree.topological_nodes(Direction::Forward)?, &rule)?;
    /// assert_eq!(tree.node_data().get("size")?.as_slice::<f32>()?, [5.0, 1.0, 3.0, 1.0, 1.0]);
    /// # Ok::<(), graphprop::Error>(())
    /// ```
    pub fn propagate(&mut self, frontiers: &Frontiers, rule: &Rule) -> Result<()> {
        self.check_ids(frontiers.domain(), frontiers.ids())?;
        self.take_steps(frontiers.domain(), frontiers.iter(), rule)
    }

    fn take_steps<'a>(
        &mut self,
        domain: Domain,
        frontiers: impl Iterator<Item = &'a [u32]>,
        rule: &Rule,
    ) -> Result<()> {
        let mut step = Step::new(&self.scene(), rule)?;
        step.prepare_output(self)?;
        let mut mailboxes = Mailboxes::default();
        for frontier in frontiers {
            match domain {
                Domain::Node => mailboxes.fill_from_nodes(
                    self.incoming()?,
                    frontier,
                    rule.acts_without_messages(),
                )?,
                Domain::Edge => mailboxes.fill_from_edges(self, frontier)?,
            }
            step.run(self, &mailboxes.targets, &mailboxes.mail)?;
        }
        Ok(())
    }
}

pub(crate) fn update_all(stage: &mut dyn Stage, rule: &Rule) -> Result<()> {
    let scene = stage.scene();
    let (mut step, incoming) = (Step::new(&scene, rule)?, scene.relation.incoming()?.clone());
    step.run(stage, &memory::count_up(incoming.offsets.len() - 1)?, &incoming)
}
