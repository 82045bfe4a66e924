//! A layer norm or an RMS norm that a model spells out.

use ndtensor::Tensor;
use ops::nn::normalize_rows;
use ops::util::resolve_axis;
use runtime::{Args, Context, OpResult};
use tensorill_kernels::{Norm, Normalization};

use super::FastPath;

#[derive(Debug)]
pub struct RowNorm {
    /// Expected to be the last.
    pub axis: i64,
    pub epsilon: f32,
    pub centers: bool,
    pub scale: Option<Tensor>,
    pub bias: Option<Tensor>,
    /// The constants that were folded in would broadcast an input of lower rank.
    pub min_rank: usize,
}

impl FastPath for RowNorm {
    fn try_run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Option<Tensor>> {
        let Some((x, _)) = args.floats(0) else { return Ok(None) };
        let Some(&row_len) = x.shape().last() else { return Ok(None) };
        let is_row = |row: &Tensor| row.len() == row_len && row.rank() <= x.rank();
        let fits = x.rank() >= self.min_rank
            && resolve_axis(self.axis, x.rank()).is_ok_and(|axis| axis + 1 == x.rank())
            && self.scale.iter().chain(&self.bias).all(is_row);
        if !fits {
            return Ok(None);
        }
        let norm = Norm {
            epsilon: self.epsilon,
            scale: self.scale.as_ref().map(Tensor::as_slice).transpose()?,
            bias: self.bias.as_ref().map(Tensor::as_slice).transpose()?,
        };
        let kind = if self.centers { Normalization::Layer(norm) } else { Normalization::Rms(norm) };
        normalize_rows(cx, kind, row_len, args.take(0)?).map(Some)
    }

    fn name(&self) -> &'static str {
        "LayerNorm"
    }
}
