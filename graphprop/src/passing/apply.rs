//! Computing features on edges or on nodes, with nothing reduced.

use ndtensor::Tensor;
use tensorill_kernels::sparse;

use super::built_in::{Checked, Route, check_float, with_float};
use super::message::Kind;
use super::step::apply_in_order;
use super::{Message, Node, Scene, Stage, Update};
use crate::{Domain, EdgeId, Graph, NodeId, Result, memory, rows};

impl Graph {
    /// Stores each edge's message as the edge feature `name`.
    ///
    /// # Errors
    /// If the message's features are missing or do not go together.
    ///
    /// # Example
    /// Dot-product attention:
    /// ```
    /// use graphprop::{Graph, Message, Operand, Reducer, Rule, Tensor};
    ///
    /// let mut graph = Graph::from_edges(3, [(0, 2), (1, 2)])?;
    /// let x = Tensor::from_vec(&[3, 2], vec![2.0f32, 0.0, 0.0, 2.0, 1.0, 1.0])?;
    /// graph.node_data_mut().insert("x", x)?;
    ///
    /// graph.apply_edges(&Message::dot(Operand::src("x"), Operand::dst("x")), "score")?;
    /// graph.edge_softmax("score", "weight")?;
    /// let weighted = Message::mul(Operand::src("x"), Operand::edge("weight"));
    /// graph.update_all(&Rule::new(weighted, Reducer::sum("h")))?;
    /// assert_eq!(graph.node_data().row::<f32>("h", 2)?, [1.0, 1.0]);
    /// # Ok::<(), graphprop::Error>(())
    /// ```
    pub fn apply_edges(&mut self, message: &Message, name: &str) -> Result<()> {
        let values = self.scene().all_messages(message)?;
        self.edge_data_mut().insert(name, values)
    }

    /// As [`apply_edges`](Self::apply_edges), on `edges` alone. The others keep their values, or
    /// get zeros if the feature is new.
    pub fn apply_edges_at(
        &mut self,
        edges: &[EdgeId],
        message: &Message,
        name: &str,
    ) -> Result<()> {
        self.check_ids(Domain::Edge, edges)?;
        let scene = &self.scene();
        let values = match &message.0 {
            Kind::Custom(_) if edges.is_empty() => return Ok(()),
            Kind::Custom(compute) => compute(scene, edges)?,
            Kind::BuiltIn(expression) => {
                let pick =
                    |ends: &[NodeId]| memory::collect(edges.iter().map(|&e| ends[e as usize]));
                let (sources, destinations) = (&pick(self.sources())?, &pick(self.destinations())?);
                Checked::new(scene, expression)?.store(
                    scene,
                    Route { sources, destinations, edges },
                    None,
                )?
            }
        };
        self.edge_data_mut().set_rows(name, edges, &values)
    }

    /// Stores the softmax of the edge feature `scores` over each node's in-edges as `name`. Each
    /// value of a row, such as each head's, is normalised on its own.
    ///
    /// # Errors
    /// If `scores` is missing, or neither `f32` nor `f64`.
    pub fn edge_softmax(&mut self, scores: &str, name: &str) -> Result<()> {
        let values = self.edge_data.get(scores)?;
        let mut weights = Tensor::zeros(check_float(scores, values)?, values.shape())?;
        let (incoming, width) = (self.incoming()?, rows::width(values));
        with_float!(values.dtype(), T => {
            let (values, out) = (values.as_slice::<T>()?, weights.as_mut_slice()?);
            sparse::softmax(self.cpu(), values, width, &incoming.edges, &incoming.offsets, out);
        });
        self.edge_data_mut().insert(name, weights)
    }

    /// Calls `apply` for each node in turn, and then writes all that it set.
    ///
    /// # Errors
    /// If `apply` fails; nothing is written then.
    ///
    /// # Example
    /// ```
    /// use graphprop::{Graph, Tensor};
    ///
    /// let mut graph = Graph::from_edges(2, [(0, 1)])?;
    /// graph.node_data_mut().insert("x", Tensor::vector(vec![-1.0f32, 3.0]))?;
    /// graph.apply_nodes(|node, update| {
    ///     update.set("x", node.data::<f32>("x")?.iter().map(|x| x.max(0.0)))
    /// })?;
    /// assert_eq!(graph.node_data().get("x")?.as_slice::<f32>()?, [0.0, 3.0]);
    /// # Ok::<(), graphprop::Error>(())
    /// ```
    pub fn apply_nodes(
        &mut self,
        mut apply: impl FnMut(Node<'_>, &mut Update) -> Result<()>,
    ) -> Result<()> {
        let nodes = self.ids(Domain::Node);
        apply_in_order(self, nodes, &mut apply)
    }

    /// As [`apply_nodes`](Self::apply_nodes), once for each of `nodes`, by ascending id.
    pub fn apply_nodes_at(
        &mut self,
        nodes: &[NodeId],
        mut apply: impl FnMut(Node<'_>, &mut Update) -> Result<()>,
    ) -> Result<()> {
        self.check_ids(Domain::Node, nodes)?;
        let mut nodes = memory::collect(nodes.iter().copied())?;
        nodes.sort_unstable();
        nodes.dedup();
        apply_in_order(self, nodes.into_iter(), &mut apply)
    }
}

impl Scene<'_> {
    pub(crate) fn all_messages(&self, message: &Message) -> Result<Tensor> {
        let relation = self.relation;
        let all_edges = || memory::count_up(relation.edge_count());
        let message = match &message.0 {
            Kind::Custom(compute) => return compute(self, &all_edges()?),
            Kind::BuiltIn(expression) => Checked::new(self, expression)?,
        };
        if !message.shrinks_node_rows() {
            let (sources, destinations) = (relation.sources(), relation.destinations());
            return message.store(
                self,
                Route { sources, destinations, edges: &all_edges()? },
                None,
            );
        }
        // Going by destination halves the rows to fetch, for the price of scattering small results.
        let incoming = relation.incoming()?;
        let destinations =
            &message.destinations(&memory::count_up(relation.destination_count())?, incoming)?;
        let route = Route { sources: &incoming.neighbours, destinations, edges: &incoming.edges };
        message.store(self, route, Some(&incoming.edges))
    }
}
