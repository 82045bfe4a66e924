//! Folding a scale and a shift of each channel into the weights that made the channel.

use ndtensor::{DType, Tensor};

use crate::rewrite::Waits;
use crate::{Context, Conv, Graph, Layout, NodeId, NodePass, Operator, Port, Result, Role};

/// Folds batch norm, and products and sums with a constant for each channel, into the `f32`
/// weights and the bias of the convolution or matrix product before them.
///
/// The results differ by rounding, so a layer is left alone where that would show: if its sums can
/// be exact, as a box filter's are, or its bias dwarfs its weights. So are weights that another node
/// reads too, which would be stored twice. A runtime that folds while it packs weights can do
/// without this pass.
///
#[doc = include_str!("doc_ops.md")]
/// turns(
///     FoldBatchNorm,
///     "x = Input(); w = Const{value: float32[2, 1] [0.3, 0.7]}(); two = Const{value: float32[] 2}()
///      a = MatMul(x, w); y = Mul(a, two); results: y",
///     "x = Input(); a/weights = Const{value: float32[2, 1] [0.6, 1.4]}()
///      a = MatMul(x, a/weights); y = Identity(a); results: y",
/// );
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct FoldBatchNorm;

/// A bias this many times the largest weight rounds away a visible part of the sum.
const DWARFING: f64 = 4096.0;

super::named!(FoldBatchNorm, "fold-batch-norm");

impl<O: Operator> NodePass<O> for FoldBatchNorm {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn visit(
        &mut self,
        graph: &mut Graph<O>,
        node: NodeId,
        context: &mut Context<'_, O>,
    ) -> Result<()> {
        fold(graph, context, node);
        Ok(())
    }
}

/// A convolution or matrix product with constant weights, and the bias that is added to it.
struct Layer {
    node: NodeId,
    weights: Tensor,
    channels: usize,
    /// How many weights in a row belong to one channel, before the next channel's turn.
    run: usize,
    /// How many axes of the output follow its channel axis.
    trailing_axes: usize,
    /// The rank of the output, or 1 if all that is known is that it has channels.
    rank: usize,
    /// The node and slot that take the bias: the layer itself, or an addition after it.
    bias: Option<(NodeId, usize)>,
}

/// `x * scale + shift`, for each channel. `None` is a neutral part.
struct Affine {
    scale: Option<Vec<f64>>,
    shift: Option<Vec<f64>>,
}

impl Affine {
    fn scale(&self, channel: usize) -> f64 {
        self.scale.as_ref().map_or(1.0, |scale| scale[channel])
    }

    fn shift(&self, channel: usize) -> f64 {
        self.shift.as_ref().map_or(0.0, |shift| shift[channel])
    }

    /// The bias after folding, which may be none.
    fn applied_to(&self, bias: Option<Vec<f64>>) -> Option<Vec<f64>> {
        let Some(bias) = bias else { return self.shift.clone() };
        Some(bias.iter().enumerate().map(|(c, old)| old * self.scale(c) + self.shift(c)).collect())
    }
}

fn fold<O: Operator>(
    graph: &mut Graph<O>,
    context: &mut Context<'_, O>,
    node: NodeId,
) -> Option<()> {
    let role = graph.op(node).role();
    let slot = data_slot(graph, node, &role)?;
    let data = graph.input(node, slot)?;
    let layer = Layer::giving(graph, context, data)?;
    let affine = layer.affine(graph, node, &role, slot)?;
    let dialect = context.dialect();
    // A lone addition is what a bias looks like, unless the layer can take it in.
    let biased = layer.bias.is_none().then(|| dialect.with_bias(graph.op(layer.node))).flatten();
    if affine.scale.is_none() && layer.bias.is_none() && biased.is_none() {
        return None;
    }

    let mut constants = Vec::new();
    let mut last = dialect.identity(Some(DType::F32));
    let mut new_ops = Vec::new();
    let old_bias = layer.old_bias(graph)?;
    if layer.rounding_would_show(old_bias.as_deref(), &affine)? {
        return None;
    }
    if let Some(shift) = affine.applied_to(old_bias) {
        let (holder, slot) = match (layer.bias, biased) {
            (Some(place), _) => place,
            (None, Some(op)) => {
                new_ops.push((layer.node, op));
                (layer.node, 2)
            }
            (None, None) => {
                last = dialect.add(Some(DType::F32));
                (node, 1)
            }
        };
        let is_vector = holder == layer.node
            || (holder != node && matches!(graph.op(holder).role(), Role::BiasAdd(_)));
        let mut shape = vec![1; 1 + if is_vector { 0 } else { layer.trailing_axes }];
        shape[0] = layer.channels;
        let shift = Tensor::from_vec(&shape, shift.iter().map(|&x| x as f32).collect()).ok()?;
        constants.push((holder, slot, "bias", dialect.constant(finite(shift)?)?));
    }
    let last = last?;
    if let Some(scale) = &affine.scale {
        constants.push((layer.node, 1, "weights", dialect.constant(layer.scaled_weights(scale)?)?));
    }

    // All inputs that change are constants, so there is no Switch to anchor, and no declining.
    let frame = Waits::for_port(graph, graph.input(layer.node, 1)?).resolve(graph, context)?;
    context.replace_with_op(graph, node, last, &[data]).then_some(())?;
    new_ops.into_iter().for_each(|(node, op)| drop(graph.replace_op(node, op)));
    for (holder, slot, label, op) in constants {
        let constant = graph.add(format!("{}/{label}", graph.name(holder)), op, &[]);
        let old = graph.input(holder, slot).map(|port| Waits::for_port(graph, port));
        let waits = old.unwrap_or_default().resolve(graph, context)?;
        graph.add_controls(&[&frame[..], &waits[..]].concat(), constant);
        graph.with_cleanup(holder, |graph| graph.set_input(holder, slot, Port::from(constant)));
    }
    [layer.node.into(), data].into_iter().for_each(|port| graph.forget_tensor_name(port));
    Some(())
}

/// The slot of the data, for a node that applies constants to it.
fn data_slot<O: Operator>(graph: &Graph<O>, node: NodeId, role: &Role) -> Option<usize> {
    let is_constant = |slot| graph.constant_input(node, slot).is_some();
    let slot = match role {
        Role::Add | Role::Mul if is_constant(0) => 1,
        Role::Add | Role::Mul | Role::Sub | Role::Div | Role::BiasAdd(_) if is_constant(1) => 0,
        Role::BatchNorm { .. } if graph.used_ports(node).all(|port| port.index == 0) => 0,
        _ => return None,
    };
    graph.is_computation(node).then_some(slot)
}

impl Layer {
    /// The layer whose output, with or without an added bias, is `port` and is read only once.
    fn giving<O: Operator>(
        graph: &Graph<O>,
        context: &mut Context<'_, O>,
        port: Port,
    ) -> Option<Self> {
        let role = graph.op(port.node).role();
        if !matches!(role, Role::Add | Role::BiasAdd(_)) {
            return Layer::at(graph, context, port);
        }
        let slot = data_slot(graph, port.node, &role).filter(|_| graph.use_count(port) == 1)?;
        let layer = Layer::at(graph, context, graph.input(port.node, slot)?)?;
        layer.affine(graph, port.node, &role, slot).filter(|_| layer.bias.is_none())?;
        Some(Layer { bias: Some((port.node, 1 - slot)), ..layer })
    }

    fn at<O: Operator>(graph: &Graph<O>, context: &mut Context<'_, O>, port: Port) -> Option<Self> {
        let (node, role) = (port.node, graph.op(port.node).role());
        if !matches!(role, Role::Conv(_) | Role::MatMul { .. })
            || !graph.is_computation(node)
            || graph.use_count(port) != 1
            || graph.use_count(graph.input(node, 1)?) != 1
        {
            return None;
        }
        let weights =
            graph.constant_input(node, 1).filter(|w| w.dtype() == DType::F32 && !w.is_empty())?;
        let (channels, run, trailing_axes, rank) = match (&role, weights.shape()) {
            (Role::Conv(conv), shape @ [first, .., inputs, last]) => {
                let (channels, run) = match **conv {
                    Conv::OutputsFirst(_) => (*first, weights.len() / first),
                    Conv::OutputsLast(_) => (*last, 1),
                    Conv::Depthwise(_) => (inputs * last, 1),
                };
                let is_first = conv.window().layout == Layout::ChannelsFirst;
                (channels, run, if is_first { shape.len() - 2 } else { 0 }, shape.len())
            }
            (Role::MatMul { transpose_b, .. }, &[rows, columns]) => {
                let (channels, run) = if *transpose_b { (rows, columns) } else { (columns, 1) };
                (channels, run, 0, context.facts(graph).of(port).rank().unwrap_or(1))
            }
            _ => return None,
        };
        let bias = graph.input(node, 2).map(|_| (node, 2));
        Some(Layer { node, weights, channels, run, trailing_axes, rank, bias })
    }

    /// What `node`, whose data is at `slot`, does to each channel.
    fn affine<O: Operator>(
        &self,
        graph: &Graph<O>,
        node: NodeId,
        role: &Role,
        slot: usize,
    ) -> Option<Affine> {
        let scale = |scale| Affine { scale: Some(scale), shift: None };
        let shift = |shift| Affine { scale: None, shift: Some(shift) };
        let partner =
            || self.per_channel(&graph.constant_input(node, 1 - slot)?, self.trailing_axes);
        let vector = |layout: Layout, slot| {
            let is_channel_axis = match layout {
                Layout::ChannelsLast => self.trailing_axes == 0,
                Layout::ChannelsFirst => self.trailing_axes + 2 == self.rank,
            };
            let value =
                graph.constant_input(node, slot).filter(|v| v.shape() == [self.channels])?;
            self.per_channel(&value, 0).filter(|_| is_channel_axis)
        };
        Some(match *role {
            Role::Add => shift(partner()?),
            Role::Sub => shift(partner()?.iter().map(|x| -x).collect()),
            Role::Mul => scale(partner()?),
            Role::Div => scale(partner()?.iter().map(|x| x.recip()).collect()),
            Role::BiasAdd(layout) => shift(vector(layout, 1)?),
            Role::BatchNorm { epsilon, layout } => {
                let [gain, offset, mean, variance] = [1, 2, 3, 4].map(|slot| vector(layout, slot));
                let (gain, offset, mean, variance) = (gain?, offset?, mean?, variance?);
                let channel = |c: usize| {
                    let scale = gain[c] / (variance[c] + f64::from(epsilon)).sqrt();
                    (scale, offset[c] - mean[c] * scale)
                };
                let (scale, shift) = (0..self.channels).map(channel).unzip();
                Affine { scale: Some(scale), shift: Some(shift) }
            }
            _ => return None,
        })
    }

    /// A constant's value for each channel, if it varies along no other axis of the output.
    fn per_channel(&self, value: &Tensor, trailing_axes: usize) -> Option<Vec<f64>> {
        let channel_dim = value.shape().iter().rev().nth(trailing_axes);
        let lies_along_channels =
            value.len() == self.channels && channel_dim == Some(&self.channels);
        if value.rank() > self.rank || !(value.len() == 1 || lies_along_channels) {
            return None;
        }
        let values = value.as_slice::<f32>().ok()?.iter().cycle().take(self.channels);
        Some(values.map(|&value| value.into()).collect())
    }

    /// The bias of each channel, if there is one. The outer `None` declines.
    fn old_bias<O: Operator>(&self, graph: &Graph<O>) -> Option<Option<Vec<f64>>> {
        let Some((holder, slot)) = self.bias else { return Some(None) };
        let old = graph.constant_input(holder, slot)?;
        let is_broadcast = matches!(graph.op(holder).role(), Role::Add);
        self.per_channel(&old, if is_broadcast { self.trailing_axes } else { 0 }).map(Some)
    }

    fn rounding_would_show(&self, bias: Option<&[f64]>, affine: &Affine) -> Option<bool> {
        let weights = self.weights.as_slice::<f32>().ok()?;
        let of_channel = |c: usize| {
            let runs = weights.chunks(self.run).skip(c).step_by(self.channels);
            runs.flatten().map(|&weight| f64::from(weight))
        };
        let old = |c: usize| bias.map_or(0.0, |bias| bias[c]);
        let loses_exact_sums = |c: usize| {
            let (scale, shift) = (affine.scale(c), affine.shift(c));
            let stays_exact = || {
                of_channel(c).all(|weight| is_round(weight * scale))
                    && (old(c) == 0.0 || [old(c), old(c) * scale, shift].into_iter().all(is_round))
            };
            of_channel(c).all(is_round) && of_channel(c).any(|w| w != 0.0) && !stays_exact()
        };
        // Adding and then subtracting a large number is a way to round to whole numbers.
        let largest_bias = (0..self.channels).map(|c| old(c).abs()).fold(0.0, f64::max);
        let is_dwarfed = |&weight: &f32| f64::from(weight.abs()) * DWARFING < largest_bias;
        Some(weights.iter().all(is_dwarfed) || (0..self.channels).any(loses_exact_sums))
    }

    fn scaled_weights(&self, scale: &[f64]) -> Option<Tensor> {
        let mut scaled = self.weights.clone();
        let weights = scaled.as_mut_slice::<f32>().ok()?;
        let multiply = |weight: &mut f32, scale: f64| *weight = (f64::from(*weight) * scale) as f32;
        if self.run == 1 {
            for row in weights.chunks_mut(self.channels) {
                row.iter_mut().zip(scale).for_each(|(weight, &scale)| multiply(weight, scale));
            }
        } else {
            for (run, &scale) in weights.chunks_mut(self.run).zip(scale) {
                run.iter_mut().for_each(|weight| multiply(weight, scale));
            }
        }
        finite(scaled)
    }
}

/// Whether a number is whole or has at most eight significant bits. Sums of such numbers are often
/// exact, and a `Floor`, a cast or a comparison may rely on that.
fn is_round(number: f64) -> bool {
    let single = number as f32;
    f64::from(single) == number && (single.fract() == 0.0 || single.to_bits() as u16 == 0)
}

/// An `f32` tensor, unless an element is not finite: infinities do not distribute.
fn finite(tensor: Tensor) -> Option<Tensor> {
    let elements = tensor.as_slice::<f32>().ok()?;
    // With no early exit, this loop is vectorised.
    elements.iter().fold(true, |all, element| all & element.is_finite()).then_some(tensor)
}
