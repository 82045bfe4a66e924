//! The bias of the projections that come before attention.

use ndtensor::Tensor;
use runtime::{Args, Context, Op, OpResult, Outputs, bail, ensure};

use crate::elementwise::Binary;

/// Operands: queries, keys, values, and their three biases end to end. Results: the three sums.
///
/// Keys and values of four axes come from a KV cache, and have had their bias.
#[derive(Debug)]
pub struct ProjectionBias;

impl Op for ProjectionBias {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [queries, keys, values, bias] = args.tensors()?;
        let (&[_, _, width], &[len]) = (queries.shape(), bias.shape()) else {
            bail!("the queries must have three axes, and the bias one")
        };
        ensure!(len / 2 >= width, "a bias of {len} is too short for queries of width {width}");
        let parts = [(queries, 0..width), (keys, width..2 * width), (values, 2 * width..len)];
        let add = |(x, part): (&Tensor, std::ops::Range<usize>)| match x.rank() {
            4 => Ok(x.clone()),
            _ => cx.apply(&Binary::Add, &[x, &bias.rows(part)?]),
        };
        parts.into_iter().map(add).collect()
    }
}
