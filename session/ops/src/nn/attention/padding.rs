//! The ways in which ONNX Runtime's own attention ops say which keys are padding.

use ndtensor::Tensor;
use runtime::{Args, Context, Op, OpResult, Outputs, bail};

/// Turns a description of the padding into addends for the scores.
///
/// Operands: the description, the keys, and optionally past keys. The description is each entry's
/// length, or all ends and then all starts, or a flag for each key, or one for each query and key.
#[derive(Debug)]
pub struct KeyPadding {
    /// The addend for a key that is padding.
    pub hidden: f32,
}

impl Op for KeyPadding {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [mask, keys] = args.tensors()?;
        let &[batch, .., len, _] = keys.shape() else { bail!("the keys have too few axes") };
        let len = len.saturating_add(past_length(args.optional(2)?)?);
        let addend = |is_seen| if is_seen { 0.0 } else { self.hidden };
        let numbers = args.ints(0)?;
        let flags = numbers.iter().map(|&flag| addend(flag > 0));
        let addends = match *mask.shape() {
            [count] if count == batch || count == batch.saturating_mul(2) => {
                let seen =
                    |entry: usize| numbers.get(batch + entry).copied().unwrap_or(0)..numbers[entry];
                let row =
                    |entry| (0..len as i64).map(move |key| addend(seen(entry).contains(&key)));
                cx.collect(&[batch, 1, 1, len], (0..batch).flat_map(row))?
            }
            [entries, keys] if keys == len => cx.collect(&[entries, 1, 1, len], flags)?,
            [entries, queries, keys] if keys == len => {
                cx.collect(&[entries, 1, queries, len], flags)?
            }
            _ => bail!("a mask of this shape is not supported for {batch} entries of {len} keys"),
        };
        Ok(cx.cast(&addends, keys.dtype())?.into())
    }
}

fn past_length(keys: Option<&Tensor>) -> OpResult<usize> {
    match keys.map(Tensor::shape) {
        None => Ok(0),
        Some(&[_, _, len, _]) => Ok(len),
        Some(_) => bail!("past keys must have four axes"),
    }
}
