//! The rewrites that any pass may use.

use ndtensor::Tensor;

use super::{NO_INPUTS, Waits, become_op, bypass, forward};
use crate::{Context, Graph, NodeId, Operator, Port};

/// Rewrites that are safe in any graph. The pass answers for one thing: that the new value equals
/// the old one, and that the replaced node's own op need not run.
///
/// The result still waits for all that the old nodes did, be it an assertion, a side effect or one
/// side of a `Switch`, and pure nodes that nothing needs any more are removed. Where that cannot be
/// done, as for a parameter or a `Merge`, a rewrite changes nothing and says so.
impl<O: Operator> Context<'_, O> {
    /// Gives a node another op and other inputs. It keeps its name and its consumers.
    ///
    /// ```
    /// # use graphpass::{Graph, NamedOp, PassManager};
    /// let mut graph: Graph<NamedOp> = "x = Input(); y = Mul(x, x); results: y".parse()?;
    /// PassManager::<NamedOp>::new()
    ///     .node_fn("square", |graph, node, context| {
    ///         if let ("Mul", &[Some(a), Some(b)]) = (graph.op(node).name(), graph.inputs(node))
    ///             && a == b
    ///         {
    ///             context.replace_with_op(graph, node, NamedOp::new("Square"), &[a]);
    ///         }
    ///         Ok(())
    ///     })
    ///     .run(&mut graph)?;
    /// assert_eq!(graph, "x = Input(); y = Square(x); results: y".parse()?);
    /// # Ok::<(), graphpass::Error>(())
    /// ```
    pub fn replace_with_op(
        &mut self,
        graph: &mut Graph<O>,
        node: NodeId,
        op: O,
        inputs: &[Port],
    ) -> bool {
        let has_outputs = graph.used_ports(node).all(|port| port.index < op.output_count());
        let waits = self.waits(graph, node, inputs).filter(|_| has_outputs);
        let Some(controls) = waits.and_then(|waits| waits.resolve(graph, self)) else {
            return false;
        };
        become_op(graph, node, op, inputs.iter().copied(), &controls);
        true
    }

    /// Lets `value` take the place of `output`, whose node has no other output in use. If control
    /// edges have to be kept, the node may become the dialect's identity.
    ///
    /// ```
    /// # use graphpass::{Graph, NamedOp, PassManager};
    /// let text = "x = Input(); check = Assert(x); d = Dropout(x, ^check); y = Relu(d); results: y";
    /// let mut graph: Graph<NamedOp> = text.parse()?;
    /// PassManager::<NamedOp>::new()
    ///     .node_fn("strip-dropout", |graph, node, context| {
    ///         if let ("Dropout", Some(input)) = (graph.op(node).name(), graph.input(node, 0)) {
    ///             context.replace_with_value(graph, node.into(), input);
    ///         }
    ///         Ok(())
    ///     })
    ///     .run(&mut graph)?;
    /// assert_eq!(graph, "x = Input(); check = Assert(x); y = Relu(x, ^check); results: y".parse()?);
    /// # Ok::<(), graphpass::Error>(())
    /// ```
    pub fn replace_with_value(&mut self, graph: &mut Graph<O>, output: Port, value: Port) -> bool {
        let node = output.node;
        let is_alone = value.node != node && graph.used_ports(node).all(|port| port == output);
        let Some(waits) = self.waits(graph, node, &[value]).filter(|_| is_alone) else {
            return false;
        };
        if forward(graph, self, output, value, waits.clone()) {
            return true;
        }
        // There is no identity to hold the control edges, so the consumers take them.
        let Some(mut controls) = waits.resolve_in_place(graph) else { return false };
        controls.extend_from_slice(graph.control_inputs(node));
        graph.use_count(output) > 0 && bypass(graph, self, output, value, &controls)
    }

    /// Turns a node into the dialect's constants. `values` has one for each of its outputs in use.
    ///
    /// ```
    /// # use graphpass::{Dialect, Graph, NamedOp, PassManager, Role, Tensor};
    /// struct Plain;
    /// impl Dialect<NamedOp> for Plain {
    ///     fn constant(&self, value: Tensor) -> Option<NamedOp> {
    ///         Some(NamedOp::new("Const").with_role(Role::Constant(value)))
    ///     }
    /// }
    ///
    /// let mut graph: Graph<NamedOp> = "flag = IsTraining(); results: flag".parse()?;
    /// PassManager::new()
    ///     .with_dialect(&Plain)
    ///     .node_fn("for-inference", |graph, node, context| {
    ///         if graph.op(node).name() == "IsTraining" {
    ///             context.replace_with_constants(graph, node, vec![(node.into(), false.into())]);
    ///         }
    ///         Ok(())
    ///     })
    ///     .run(&mut graph)?;
    /// assert_eq!(graph.to_string(), "flag = Const{value: bool[] false}()\nresults: flag\n");
    /// # Ok::<(), graphpass::Error>(())
    /// ```
    pub fn replace_with_constants(
        &mut self,
        graph: &mut Graph<O>,
        node: NodeId,
        mut values: Vec<(Port, Tensor)>,
    ) -> bool {
        values.sort_by_key(|(port, _)| *port);
        let is_given = |port| values.binary_search_by_key(&port, |(port, _)| *port).is_ok();
        let fits = graph.used_ports(node).all(is_given)
            && values.iter().all(|(port, _)| port.node == node);
        let dialect = self.dialect();
        let ops = values.into_iter().map(|(port, value)| Some((port, dialect.constant(value)?)));
        let mut ops = ops.collect::<Option<Vec<_>>>().filter(|_| fits).into_iter().flatten();
        let Some((first_port, first)) = ops.next() else { return false };
        let waits = self.waits(graph, node, &[]);
        let Some(mut controls) = waits.and_then(|waits| waits.resolve(graph, self)) else {
            return false;
        };
        controls.extend_from_slice(graph.control_inputs(node));
        for (port, op) in ops {
            let constant = graph.add(format!("{}/{}", graph.name(node), port.index), op, &[]);
            graph.add_controls(&controls, constant);
            graph.move_uses(port, constant.into());
        }
        // The node itself becomes the first constant, and so keeps its name and control edges.
        if first_port.index != 0 {
            graph.move_uses(first_port, node.into());
            graph.forget_tensor_name(node.into());
        }
        become_op(graph, node, first, NO_INPUTS, &controls);
        true
    }

    /// Adds one of the dialect's constants that is live when `like` is, in the same loop frame.
    ///
    /// ```
    /// # use graphpass::{Dialect, Graph, NamedOp, PassManager, Role, Tensor};
    /// # struct Plain;
    /// # impl Dialect<NamedOp> for Plain {
    /// #     fn constant(&self, value: Tensor) -> Option<NamedOp> {
    /// #         Some(NamedOp::new("Const").with_role(Role::Constant(value)))
    /// #     }
    /// # }
    /// let mut graph: Graph<NamedOp> = "x = Input(); y = Relu(x); results: y".parse()?;
    /// PassManager::new()
    ///     .with_dialect(&Plain)
    ///     .node_fn("expand-relu", |graph, node, context| {
    ///         if let ("Relu", Some(x)) = (graph.op(node).name(), graph.input(node, 0))
    ///             && let Some(zero) = context.add_constant(graph, "zero", 0f32.into(), x)
    ///         {
    ///             context.replace_with_op(graph, node, NamedOp::new("Max"), &[x, zero]);
    ///         }
    ///         Ok(())
    ///     })
    ///     .run(&mut graph)?;
    /// assert!(graph.to_string().contains("y = Max(x, zero)"));
    /// # Ok::<(), graphpass::Error>(())
    /// ```
    pub fn add_constant(
        &mut self,
        graph: &mut Graph<O>,
        name: impl AsRef<str>,
        value: Tensor,
        like: Port,
    ) -> Option<Port> {
        let op = self.dialect().constant(value)?;
        let controls = Waits::for_port(graph, like).resolve(graph, self)?;
        let constant = graph.add(name, op, &[]);
        graph.add_controls(&controls, constant);
        Some(constant.into())
    }

    fn waits(&mut self, graph: &Graph<O>, node: NodeId, kept: &[Port]) -> Option<Waits> {
        let is_replaceable = !graph.is_structural(node) && !graph.op(node).yields_reference();
        is_replaceable.then(|| Waits::for_replacement(graph, self, node, kept))?
    }
}
