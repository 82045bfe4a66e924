//! Inference on a whole graph for the plainest models, a block of nodes at a time. What lies between
//! two gathers stays in cache, and is never stored for the whole graph.

mod block;
mod gat;
mod gcn;
mod gin;
mod linear;
mod sage;
mod tree_lstm;

pub use tree_lstm::{TreeLstm, TreeState};

use ndtensor::{DType, Tensor};
use tensorill_kernels::{Activation as Fused, Cpu};

use self::block::{Block, Buffer, Scratch, for_each_block};
use self::linear::Linear;
use super::{Activation, Architecture, Config};
use crate::adjacency::Adjacency;
use crate::grad::{Init, Tape};
use crate::{Domain, Graph, Reduction, Result, memory, rows};

/// A graph convolution, in two parts: one that each node does alone, and one that gathers what its
/// neighbours made in the first.
trait Layer: Send + Sync {
    fn output_width(&self) -> usize;

    /// What turns a node's input into the row that is gathered; without it, the input is gathered.
    /// Linear maps commute with sums, so a layer that narrows the rows does that first.
    fn projection(&self) -> Option<&Linear>;

    /// Computes the block's rows of output.
    fn finish(
        &self,
        block: &Block,
        activation: Fused,
        scratch: &mut Scratch,
        out: &mut [f32],
    ) -> Result<()>;
}

pub(super) struct Plan {
    architecture: Architecture,
    activation: Activation,
    aggregation: Reduction,
    /// At least one.
    layers: Vec<Box<dyn Layer>>,
}

impl Plan {
    /// `None` for a model that needs the general layers: one with any other option or weight.
    pub fn new(config: Config, tape: &Tape, names: &[String]) -> Option<Self> {
        let (architecture, activation, aggregation) =
            (config.architecture, config.activation?, config.reduction()?);
        let layer = |name: &String| -> Option<Box<dyn Layer>> {
            let tape = &tape.scope(name);
            Some(match architecture {
                Architecture::Gcn => Box::new(gcn::Gcn::load(tape).ok()?),
                Architecture::Sage => Box::new(sage::Sage::load(tape, aggregation).ok()?),
                Architecture::Gat => Box::new(gat::Gat::load(tape).ok()?),
                Architecture::Gin => Box::new(gin::Gin::load(tape, activation, aggregation).ok()?),
                _ => return None,
            })
        };
        let layers = names.iter().map(layer).collect::<Option<_>>()?;
        let is_plain = ![config.residual, config.normalize_features].contains(&Some(true))
            && tape.unused().is_empty();
        is_plain.then_some(Self { architecture, activation, aggregation, layers })
    }

    /// `table` is `f32`, and the graph has no edge weights.
    pub fn run(&self, graph: &Graph, mut table: Tensor) -> Result<Tensor> {
        let adds_loops = matches!(self.architecture, Architecture::Gcn | Architecture::Gat);
        let adjacency = if adds_loops { graph.looped()? } else { graph.incoming()? };
        let scaled = graph.ids(Domain::Node).take_while(|_| self.architecture == Architecture::Gcn);
        let scales =
            memory::collect(scaled.map(|node| (adjacency.span(node).len() as f32).sqrt().recip()))?;
        if let Some(projection) = self.layers[0].projection() {
            let mut projected =
                rows::zeros(DType::F32, table.shape()[0], &[projection.output_width()])?;
            projection.apply(
                graph.cpu(),
                table.as_slice()?,
                Fused::None,
                projected.as_mut_slice()?,
            );
            table = projected;
        }
        (0..self.layers.len()).try_fold(table, |table, index| {
            self.run_layer(graph.cpu(), (adjacency, &scales), index, &table)
        })
    }

    /// Finishes a layer and, while each block is in cache, begins the next. Returns the table that
    /// the next layer gathers from, or the output.
    fn run_layer(
        &self,
        cpu: &Cpu,
        (adjacency, scales): (&Adjacency, &[f32]),
        index: usize,
        table: &Tensor,
    ) -> Result<Tensor> {
        let (layer, next) = (&self.layers[index], self.layers.get(index + 1));
        let activation = if next.is_some() { self.activation } else { Activation::Identity };
        let projection = next.and_then(|next| next.projection());
        let width = projection.map_or(layer.output_width(), |projection| projection.output_width());

        let (row_count, stride) = (table.shape()[0], rows::width(table));
        let (serial, table) = (&cpu.serial(), table.as_slice()?);
        // The kernels' `max` and `min` pass over NaN as DGL's do, but PyTorch Geometric's keep it.
        let hides_nan = !self.aggregation.is_linear() && table.iter().copied().any(f32::is_nan);
        let mut output = rows::zeros(DType::F32, row_count, &[width])?;
        let work = |rows, (scratch, hidden): &mut (Scratch, Buffer), out: &mut [f32]| {
            let block = Block { cpu: serial, rows, adjacency, table, stride, scales };
            let mut finish = |out: &mut [f32]| {
                layer.finish(&block, activation.fused(), scratch, out)?;
                activation.complete(out);
                if hides_nan {
                    block.spread_nan(out);
                }
                Ok(())
            };
            let Some(projection) = projection else { return finish(out) };
            let hidden = hidden.take(block.rows.len() * layer.output_width())?;
            finish(hidden)?;
            projection.apply(serial, hidden, Fused::None, out);
            Ok(())
        };
        for_each_block(cpu, &adjacency.offsets, width, output.as_mut_slice()?, work)?;
        Ok(output)
    }
}

/// A weight of a sealed tape. Where `shape` has `None`, any size will do.
fn take<const RANK: usize>(
    tape: &Tape,
    name: &str,
    shape: [Option<usize>; RANK],
) -> Result<Tensor> {
    let found = tape.shape_of::<RANK>(name)?;
    let shape: [usize; RANK] = std::array::from_fn(|axis| shape[axis].unwrap_or(found[axis]));
    Ok(tape.buffer(name, &shape, Init::Constant(0.0))?.tensor().clone())
}

/// Zeros for a layer that was built without.
fn take_bias(tape: &Tape, name: &str, width: usize) -> Result<Vec<f32>> {
    if tape.has(name) {
        Ok(take(tape, name, [Some(width)])?.to_vec()?)
    } else {
        memory::zeroed(width)
    }
}
