//! Packs the constant weights of a matrix product or a convolution, and folds in what follows it:
//! factors and addends by channel, a reshape, a residual and an activation.

use std::sync::Arc;

use graphpass::{NodeId, Port};
use ndtensor::Tensor;
use ops::nn::conv::{Conv, ConvTranspose, FilterShape, ResultSize};
use ops::nn::{MatMul, has_vector_kernels};
use ops::state::list::items::GetItem;
use ops::util::volume;
use runtime::{Dims, Op, Packed, Stage};
use tensorill_kernels::{Activation, Binary, Unary};

use crate::Editor;
use crate::fused::{Format, HoistedGemm, PackedGemm, Product, Source};
use crate::rounding::{are_round, is_power_of_two};

const MAX_EPILOGUE_OPS: usize = 16;
/// Larger addends keep their order: adding one and subtracting it again is a way to round.
const MAX_ADDEND: f32 = 256.0;
/// In the weights, other factors could overflow or underflow where the result does not.
const FACTORS: std::ops::Range<f32> = 1e-24..1e12;

pub fn pack(editor: &mut Editor, node: NodeId) -> Option<()> {
    let right = editor.input(node, 1)?;
    let (source, (product, outputs)) = if let Some(floats) = editor.float_constant(right) {
        (Source::Floats(floats.clone()), product(editor, node, floats.shape())?)
    } else if let Some(mut weights) = editor.narrow_weights(right).cloned() {
        let &MatMul { transpose_b, may_round, .. } = editor.op(node)?;
        let format = if transpose_b { weights.format.transposed() } else { weights.format };
        weights.format = Format { may_round, ..format };
        (Source::Narrow(weights), (Product::Dense { is_transposed: false }, format.shape[1]))
    } else {
        let is_product = editor.op::<MatMul>(node).is_some() || editor.op::<Conv>(node).is_some();
        return editor.require(!is_product, node, "its right operand is no float32 constant");
    };
    let are_round = !matches!(&source, Source::Floats(weights) if !are_round(weights));
    let may_reorder = !are_round && !editor.reaches_step_function(node);
    let mut tail = EpilogueOps { outputs, may_reorder, ..EpilogueOps::default() };
    let (mut end, mut last) = (node, node);
    for _ in 0..MAX_EPILOGUE_OPS {
        let Some(reader) = editor.only_reader(end.into()) else { break };
        let Some(longer) = tail.with(editor, end.into(), reader) else { break };
        (tail, end) = (longer, reader);
        // A view at the end stays a step of its own: folded in, it could only force a fallback.
        if !editor.is_view(reader) {
            last = reader;
        }
    }
    let (view, view_operand) = tail.view.take().filter(|_| last == end).unzip();
    let inputs = vec![Some(editor.input(node, 0)?), tail.residual, view_operand.flatten()];
    let step = tail.into_step(product, source, view);
    editor.fuse(node, last, inputs, step);
    Some(())
}

/// Takes a product of a list's item out of the loop that reads the list, in effect.
pub fn hoist(editor: &mut Editor, node: NodeId) -> Option<()> {
    let item = editor.input(node, 0)?;
    editor.op(item).filter(|get: &&GetItem| !get.wraps)?;
    let source = editor.float_constant(editor.input(node, 1)?)?.clone();
    let (product @ Product::Dense { .. }, outputs) = product(editor, node, source.shape())? else {
        return None;
    };
    let step = EpilogueOps { outputs, ..EpilogueOps::default() }.into_step(
        product,
        Source::Floats(source),
        None,
    );
    editor.fuse(node, node, editor.graph.inputs(item.node).to_vec(), HoistedGemm(step));
    Some(())
}

/// What kind of product a node is, and its number of output channels.
fn product(editor: &Editor, node: NodeId, weights: &[usize]) -> Option<(Product, usize)> {
    if let Some(&MatMul { transpose_a: false, transpose_b: is_transposed, .. }) = editor.op(node) {
        let &[rows, columns] = weights else { return None };
        return Some((
            Product::Dense { is_transposed },
            if is_transposed { rows } else { columns },
        ));
    }
    let transposed =
        editor.op(node).filter(|conv: &&ConvTranspose| conv.size != ResultSize::Operand);
    let conv: &Conv = editor.op(node).or(transposed.map(|conv| &conv.forward))?;
    let filter = FilterShape::of(conv.layout, weights).ok()?;
    if conv.window.channels_first || !has_vector_kernels(filter.taps.len()) {
        return None;
    }
    Some(match transposed {
        Some(conv) => (
            Product::ConvTranspose(conv.clone()),
            filter
                .input_channels()
                .filter(|&count| count <= weights.iter().product() && count > 0)?,
        ),
        None => (Product::Conv(conv.clone()), filter.outputs),
    })
}

fn without_leading_ones(constant: &Tensor) -> &[usize] {
    let shape = constant.shape();
    &shape[shape.iter().take_while(|&&size| size == 1).count()..]
}

/// What has been folded in so far.
#[derive(Clone, Default)]
pub struct EpilogueOps {
    outputs: usize,
    /// Whether constants may be combined in ways that change the last bits of the result.
    may_reorder: bool,
    scale: Option<Vec<f32>>,
    pub bias: Option<Vec<f32>>,
    view: Option<(Arc<dyn Op>, Option<Port>)>,
    /// The last axes that the constants after the view are made for.
    viewed_channels: Dims,
    pub residual: Option<Port>,
    pub activation: Activation,
    pub min_rank: usize,
}

impl EpilogueOps {
    /// What follows a product whose weights take no factor, and the last node of it.
    pub fn unscaled(editor: &Editor, product: NodeId, outputs: usize) -> Option<(Self, NodeId)> {
        let longer = |(tail, end): &(Self, NodeId)| {
            let reader = editor.only_reader((*end).into())?;
            let tail = tail.with(editor, (*end).into(), reader)?;
            (tail.scale.is_none() && tail.view.is_none()).then_some((tail, reader))
        };
        let may_reorder = !editor.reaches_step_function(product);
        let bare = (Self { outputs, may_reorder, ..Self::default() }, product);
        std::iter::successors(longer(&bare), longer).take(MAX_EPILOGUE_OPS).last()
    }

    fn into_step(self, product: Product, source: Source, view: Option<Arc<dyn Op>>) -> PackedGemm {
        let Self { outputs, scale, bias, viewed_channels, activation, min_rank, .. } = self;
        let packed = Packed::default();
        PackedGemm {
            product,
            source,
            scale,
            packed,
            outputs,
            bias,
            view,
            viewed_channels,
            activation,
            min_rank,
        }
    }

    /// The tail with `node` folded in, which reads the value so far at `port`.
    fn with(&self, editor: &Editor, port: Port, node: NodeId) -> Option<Self> {
        let mut longer = self.clone();
        longer.absorb(editor, port, node).map(|()| longer)
    }

    fn absorb(&mut self, editor: &Editor, port: Port, node: NodeId) -> Option<()> {
        if self.activation != Activation::None {
            return None;
        }
        if editor.is_view(node) {
            // What came before it would have to be checked against the shape before it.
            let is_first = self.view.is_none() && self.residual.is_none() && self.min_rank <= 1;
            (is_first && editor.input(node, 0) == Some(port)).then_some(())?;
            self.view = Some((Arc::clone(editor.computation(node)?), editor.input(node, 1)));
            return Some(());
        }
        let (stages, others) = editor.stages_on(port, node)?;
        self.min_rank = self.min_rank.max(stages.min_rank);
        stages.list.iter().try_for_each(|stage| match *stage {
            Stage::Unary(Unary::Activation(activation)) => {
                self.activation = activation;
                Some(())
            }
            Stage::Binary { op, other, is_reversed } => {
                let row = editor.float_constant(others[other]).filter(|row| {
                    match stages.is_per_channel {
                        true => row.shape() == [self.outputs] && self.suits(row.shape()),
                        false => row.len() == 1 || self.suits(without_leading_ones(row)),
                    }
                });
                match row {
                    Some(row) => {
                        let folded = self.absorb_constant(op, row, is_reversed).is_some();
                        editor.require(folded, node, "folding its constant would change results")
                    }
                    None => {
                        (op == Binary::Add && !stages.is_per_channel && self.residual.is_none())
                            .then(|| self.residual = Some(others[other]))
                    }
                }
            }
            _ => None,
        })
    }

    fn absorb_constant(&mut self, op: Binary, row: &Tensor, is_reversed: bool) -> Option<()> {
        let values = row.as_slice::<f32>().ok()?.iter().cycle().take(self.outputs);
        let each = |f: fn(f32) -> f32| values.clone().map(|&value| f(value)).collect::<Vec<_>>();
        match op {
            Binary::Add => self.add(&each(|value| value))?,
            Binary::Sub if !is_reversed => self.add(&each(|value| -value))?,
            Binary::Mul => self.multiply(&each(|value| value))?,
            Binary::Div if !is_reversed && values.clone().copied().all(is_power_of_two) => {
                self.multiply(&each(f32::recip))?;
            }
            _ => return None,
        }
        self.min_rank = self.min_rank.max(row.rank());
        if self.view.is_some() && row.len() > 1 {
            self.viewed_channels = without_leading_ones(row).into();
        }
        Some(())
    }

    /// Whether a constant of this shape can have one value for each channel. A view may have cut
    /// the channels up, as into the heads of attention.
    fn suits(&self, shape: &[usize]) -> bool {
        match self.view {
            None => shape == [self.outputs],
            Some(_) if self.viewed_channels.is_empty() => volume(shape) == self.outputs,
            Some(_) => shape == &self.viewed_channels[..],
        }
    }

    fn add(&mut self, addends: &[f32]) -> Option<()> {
        let keeps_order = self.bias.is_none() && self.residual.is_none();
        let bias = self.bias.get_or_insert_with(|| vec![0.0; addends.len()]);
        let are_modest = bias.iter().chain(addends).all(|addend| addend.abs() <= MAX_ADDEND);
        bias.iter_mut().zip(addends).for_each(|(bias, addend)| *bias += addend);
        (keeps_order || self.may_reorder && are_modest).then_some(())
    }

    fn multiply(&mut self, factors: &[f32]) -> Option<()> {
        let old = |channel: usize| self.scale.as_ref().map_or(1.0, |scale| scale[channel]);
        let scale: Vec<f32> =
            factors.iter().enumerate().map(|(at, factor)| old(at) * factor).collect();
        let are_modest =
            scale.iter().all(|&factor| factor == 0.0 || FACTORS.contains(&factor.abs()));
        let is_exact = factors.iter().copied().all(is_power_of_two);
        if self.residual.is_some() || !are_modest || !(is_exact || self.may_reorder) {
            return None;
        }
        self.bias.iter_mut().flatten().zip(factors).for_each(|(bias, factor)| *bias *= factor);
        self.scale = Some(scale);
        Some(())
    }
}
