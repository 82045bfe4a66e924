//! The child-sum Tree-LSTM of Tai, Socher and Manning, run from the leaves to the roots.

use std::fmt;

use ndtensor::{DType, Tensor};
use tensorill_kernels::sparse::{self, Formula, Operation, Write};
use tensorill_kernels::{Activation, unary};

use super::block::{Block, Buffer, add, for_each_block, formula};
use super::{Linear, take, take_bias};
use crate::grad::Tape;
use crate::nn::{Hop, check_input, refuse_unused};
use crate::passing::Mailboxes;
use crate::{Direction, Graph, NodeId, Reduction, Result, Threads, rows};

/// A node's state is `h`, `c`, and `U_f(h)`, which each of its parents needs.
const STATE_PARTS: usize = 3;

/// A child-sum Tree-LSTM. Edges lead from children to parents; a forest, or any graph without a
/// cycle, runs as one.
///
/// The state dict holds four `torch.nn.Linear` modules, each with or without a bias. With `s` as
/// the sum of the children's `h`, a node with input `x` computes
///
/// ```text
/// i, o, u = split(W_iou(x) + U_iou(s))
/// c = sigmoid(i) * tanh(u) + sum over children k of sigmoid(W_f(x) + U_f(h[k])) * c[k]
/// h = sigmoid(o) * tanh(c)
/// ```
///
/// The cell of DGL's example has a bias `b_iou` and no `W_f`, and only its leaves see their `x`.
/// [`TreeLstmLayer`](crate::nn::TreeLstmLayer) trains either.
pub struct TreeLstm {
    /// `W_iou` and `W_f` side by side, with all four biases.
    from_input: Linear,
    u_iou: Linear,
    u_f: Linear,
    copy_h: Formula,
    /// Whether a node with children sees its input.
    feeds_parents: bool,
}

/// What a [`TreeLstm`] computes, with one row for each node.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TreeState {
    /// `h`
    pub hidden: Tensor,
    /// `c`
    pub cell: Tensor,
}

impl TreeLstm {
    /// Builds the cell from `W_iou.weight`, `U_iou.weight`, `W_f.weight`, `U_f.weight` and any of
    /// their biases. All names may begin alike, as with `cell.`.
    ///
    /// # Errors
    /// If a weight is missing, has the wrong shape, or is left over.
    pub fn from_state_dict(state_dict: impl IntoIterator<Item = (String, Tensor)>) -> Result<Self> {
        let state_dict = Vec::from_iter(state_dict);
        let module = state_dict.iter().find_map(|(name, _)| name.strip_suffix(".W_iou.weight"));
        let tape = &Tape::sealed(&Threads::new(1), &state_dict).scope(module.unwrap_or_default());
        let ([width, _], [_, inputs]) =
            (tape.shape_of("U_f.weight")?, tape.shape_of("W_iou.weight")?);
        let w_iou = take(tape, "W_iou.weight", [Some(3 * width), None])?;
        let feeds_parents = !tape.has("b_iou");
        let w_f = match feeds_parents {
            true => take(tape, "W_f.weight", [Some(width), Some(inputs)])?,
            false => Tensor::zeros(DType::F32, &[width, inputs])?,
        };
        let u_iou = take(tape, "U_iou.weight", [Some(3 * width), Some(width)])?;
        let u_f = take(tape, "U_f.weight", [Some(width), Some(width)])?;
        let mut bias = Vec::new();
        for (gates, len) in [("iou", 3 * width), ("f", width)] {
            let mut both = match gates {
                _ if feeds_parents => take_bias(tape, &format!("W_{gates}.bias"), len)?,
                "iou" => take(tape, "b_iou", [Some(1), Some(len)])?.to_vec()?,
                _ => vec![0.0; len],
            };
            add(&mut both, &take_bias(tape, &format!("U_{gates}.bias"), len)?);
            bias.extend(both);
        }
        refuse_unused(tape, "Tree-LSTM")?;
        Ok(Self {
            from_input: Linear::new(&Tensor::concat(&[w_iou, w_f], 0)?, Some(bias))?,
            u_iou: Linear::new(&u_iou, None)?,
            u_f: Linear::new(&u_f, None)?,
            copy_h: formula(Operation::Copy, &[width], &[])?,
            feeds_parents,
        })
    }

    /// Builds the cell that is one module of a larger model, whose other weights are the caller's to use.
    ///
    /// ```
    /// # use graphprop::{Graph, grad::Tape, nn::{Linear, Network, TreeLstm, TreeLstmLayer}};
    /// let (tape, tree) = (Tape::new(0), Graph::from_edges(2, [(1, 0)])?);
    /// let classifier = Network::new().layer("cell", TreeLstmLayer::new(4)).directly("out", Linear::new(2));
    /// classifier.infer(&tape, &tree, &[[1f32], [2.0]].into())?;
    /// assert_eq!(TreeLstm::from_module(tape.state_dict(), "cell")?.output_width(), 4);
    /// # Ok::<(), graphprop::Error>(())
    /// ```
    pub fn from_module(
        state_dict: impl IntoIterator<Item = (String, Tensor)>,
        module: &str,
    ) -> Result<Self> {
        let prefix = format!("{module}.");
        Self::from_state_dict(state_dict.into_iter().filter(|(name, _)| name.starts_with(&prefix)))
    }

    /// The number of features that it takes for each node.
    pub fn input_width(&self) -> usize {
        self.from_input.input_width()
    }

    /// The number of values in a node's `h`, and in its `c`.
    pub fn output_width(&self) -> usize {
        self.u_f.output_width()
    }

    /// The state of every node, on the graph's threads.
    ///
    /// # Errors
    /// If the graph has a cycle or edge weights, or `features` does not have a row of
    /// [`input_width`](Self::input_width) numbers for each node.
    pub fn infer(&self, graph: &Graph, features: &Tensor) -> Result<TreeState> {
        check_input(graph, features, self.input_width())?;
        Hop::whole(graph).refuse_weights("Tree-LSTM")?;
        let features = rows::as_floats("features", features, DType::F32)?;
        let (cpu, stride) = (graph.cpu(), STATE_PARTS * self.output_width());
        let mut states = rows::zeros(DType::F32, graph.node_count(), &[stride])?;
        let (mut mailboxes, mut staging) = (Mailboxes::default(), Buffer::default());
        for frontier in graph.topological_nodes(Direction::Forward)?.iter() {
            mailboxes.fill_from_nodes(graph.incoming()?, frontier, true)?;
            let Mailboxes { targets, mail: adjacency, .. } = &mailboxes;
            let (table, inputs) = (states.as_slice()?, features.as_slice()?);
            let new_states = staging.take(targets.len() * stride)?;
            for_each_block(cpu, &adjacency.offsets, stride, new_states, |rows, scratch, out| {
                let nodes = &targets[rows.clone()];
                let block =
                    Block { cpu: &cpu.serial(), rows, adjacency, table, stride, scales: &[] };
                self.step(&block, nodes, inputs, scratch, out)
            })?;
            sparse::scatter(
                cpu,
                new_states,
                stride,
                targets,
                Write::Replace,
                states.as_mut_slice()?,
            );
        }
        Ok(TreeState { hidden: self.part(&states, 0)?, cell: self.part(&states, 1)? })
    }

    /// The states of `nodes`, whose children's are in the block's table.
    fn step(
        &self,
        block: &Block,
        nodes: &[NodeId],
        inputs: &[f32],
        scratch: &mut [Buffer; 4],
        out: &mut [f32],
    ) -> Result<()> {
        let (width, input_width) = (self.output_width(), self.input_width());
        let [x, gates, h, work] = scratch;
        let x = x.take(nodes.len() * input_width)?;
        for ((row, &node), ends) in
            x.chunks_exact_mut(input_width).zip(nodes).zip(block.offsets().windows(2))
        {
            match self.feeds_parents || ends[0] == ends[1] {
                true => row.copy_from_slice(&inputs[node as usize * input_width..][..input_width]),
                false => row.fill(0.0),
            }
        }
        let (gates, h) = (gates.take(nodes.len() * 4 * width)?, h.take(nodes.len() * width)?);
        self.from_input.apply(block.cpu, x, Activation::None, gates);
        // Half of a binary tree's nodes are leaves, whose sum of children is zero.
        if block.offsets().first() != block.offsets().last() {
            block.gather(&self.copy_h, Reduction::Sum, h);
            self.u_iou.add_to(block.cpu, h, Activation::None, gates, 4 * width);
        }

        let states = out.chunks_exact_mut(block.stride).zip(gates.chunks_exact_mut(4 * width));
        for ((row, (state, gates)), h) in
            block.rows.clone().zip(states).zip(h.chunks_exact_mut(width))
        {
            let children = block.adjacency.neighbours_of(row as u32);
            update_cell(block, children, gates, &mut state[width..2 * width], h);
            state[..width].copy_from_slice(h);
        }

        let for_parents = work.take(h.len())?;
        self.u_f.apply(block.cpu, h, Activation::None, for_parents);
        for (state, values) in
            out.chunks_exact_mut(block.stride).zip(for_parents.chunks_exact(width))
        {
            state[2 * width..].copy_from_slice(values);
        }
        Ok(())
    }

    fn part(&self, states: &Tensor, index: usize) -> Result<Tensor> {
        let width = self.output_width();
        let mut part = rows::zeros(DType::F32, states.shape()[0], &[width])?;
        let states = states.as_slice::<f32>()?.chunks_exact(STATE_PARTS * width);
        for (row, state) in part.as_mut_slice()?.chunks_exact_mut(width).zip(states) {
            row.copy_from_slice(&state[index * width..][..width]);
        }
        Ok(part)
    }
}

/// Computes one node's `c` and `h`. `gates` holds `i`, `o`, `u` and `W_f(x)`, before activation.
fn update_cell(
    block: &Block,
    children: &[NodeId],
    gates: &mut [f32],
    c: &mut [f32],
    h: &mut [f32],
) {
    let width = c.len();
    let (i_and_o, u_and_f) = gates.split_at_mut(2 * width);
    let (u, from_input) = u_and_f.split_at_mut(width);
    block.activate(Activation::Sigmoid, i_and_o);
    let (i, o) = i_and_o.split_at(width);
    unary(block.cpu, Activation::Tanh.into(), u, c);
    multiply(c, i);

    let forget = u;
    for &child in children {
        let state = &block.table[child as usize * block.stride..][..block.stride];
        forget.copy_from_slice(from_input);
        add(forget, &state[2 * width..]);
        block.activate(Activation::Sigmoid, forget);
        multiply(forget, &state[width..]);
        add(c, forget);
    }
    unary(block.cpu, Activation::Tanh.into(), c, h);
    multiply(h, o);
}

fn multiply(products: &mut [f32], factors: &[f32]) {
    products.iter_mut().zip(factors).for_each(|(product, factor)| *product *= factor);
}

impl fmt::Debug for TreeLstm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TreeLstm")
            .field("widths", &[self.input_width(), self.output_width()])
            .finish()
    }
}
