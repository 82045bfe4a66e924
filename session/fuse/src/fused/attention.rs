//! Attention that a model spells out, with the transposes around it done by strides.

use ndtensor::{DType, Tensor};
use ops::util::{resolve_axis, strides};
use runtime::{Args, Context, Dims, OpResult};
use tensorill_kernels::{Attention, HeadOrder, Heads, attention};

use super::FastPath;

/// `softmax(scale * query * key^T + mask) * value`. Operands: query, key, value, optional mask.
#[derive(Debug)]
pub struct FusedAttention {
    /// How the query, the key and the value are read.
    pub views: [HeadView; 3],
    pub scale: f32,
    /// Expected to be the last.
    pub softmax_axis: i64,
    pub order: HeadOrder,
    /// The constants that were folded in would broadcast operands of lower rank.
    pub min_rank: usize,
}

#[derive(Clone, Debug, Default)]
pub struct HeadView {
    /// A transpose, if there is one.
    pub order: Option<Dims>,
    /// Whether the last two axes are swapped after it.
    pub is_transposed: bool,
}

impl HeadView {
    /// An operand as `[batch, head, row, column]`. Axes of size 1 get the stride 0, and so broadcast.
    fn read<'a>(&self, args: &'a Args, index: usize) -> Option<([usize; 4], Heads<'a>)> {
        let (tensor, data) = args.floats(index)?;
        let missing = 4usize.checked_sub(tensor.rank())?;
        let order = self.order.clone().unwrap_or_else(|| (0..tensor.rank()).collect());
        let (own_strides, mut sizes, mut strides) = (strides(tensor.shape()), [1; 4], [0; 4]);
        for (place, &axis) in (missing..).zip(order.iter().filter(|_| order.len() == tensor.rank()))
        {
            sizes[place] = tensor.shape()[axis];
            strides[place] = if sizes[place] == 1 { 0 } else { own_strides[axis] };
        }
        if self.is_transposed {
            sizes.swap(2, 3);
            strides.swap(2, 3);
        }
        (order.len() == tensor.rank()).then_some((sizes, Heads { data, strides }))
    }
}

impl FastPath for FusedAttention {
    fn try_run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Option<Tensor>> {
        let Some((operands, rank)) = self.operands(args) else { return Ok(None) };
        let Attention { batch, heads, queries, value_depth, .. } = operands;
        let shape = match self.order {
            HeadOrder::HeadsFirst => [batch, heads, queries, value_depth],
            HeadOrder::QueriesFirst => [batch, queries, heads, value_depth],
        };
        let mut result = cx.alloc(DType::F32, &shape[4 - rank..])?;
        attention(cx.cpu, &operands, self.order, result.as_mut_slice()?);
        Ok(Some(result))
    }

    fn name(&self) -> &'static str {
        "Attention"
    }

    fn flops(&self, operands: &[&[usize]], result: &[usize]) -> u64 {
        let value = operands[2];
        let keys = self.views[2]
            .order
            .as_ref()
            .map_or(value.len().checked_sub(2), |order| order.iter().rev().nth(1).copied());
        let keys = keys.and_then(|axis| value.get(axis)).copied().unwrap_or(0);
        2 * keys as u64
            * (operands[0].iter().product::<usize>() + result.iter().product::<usize>()) as u64
    }
}

impl FusedAttention {
    fn operands<'a>(&self, args: &'a Args) -> Option<(Attention<'a>, usize)> {
        let ([batch, heads, queries, depth], query) = self.views[0].read(args, 0)?;
        let (key_sizes @ [_, _, keys, key_depth], key) = self.views[1].read(args, 1)?;
        let (value_sizes @ [_, _, values, value_depth], value) = self.views[2].read(args, 2)?;
        let mask = if args.has(3) { Some(HeadView::default().read(args, 3)?) } else { None };

        let rank_of = |index| args.tensor(index).map_or(0, Tensor::rank);
        let rank = rank_of(0);
        let scores = [batch, heads, queries, keys];
        let broadcasts =
            |sizes: &[usize]| sizes.iter().zip(scores).all(|(&size, to)| size == 1 || size == to);
        let fits = rank >= self.min_rank.max(2)
            && [rank_of(1), rank_of(2)] == [rank; 2]
            && rank_of(3) <= rank
            && (self.order == HeadOrder::HeadsFirst || rank == 4)
            && resolve_axis(self.softmax_axis, rank).is_ok_and(|axis| axis + 1 == rank)
            && (key_depth, values) == (depth, keys)
            && broadcasts(&key_sizes[..2])
            && broadcasts(&value_sizes[..2])
            && mask.is_none_or(|(sizes, _)| broadcasts(&sizes));
        let (key_heads, scale, mask) = (heads, self.scale, mask.map(|(_, mask)| mask));
        let attention = Attention {
            batch,
            heads,
            key_heads,
            queries,
            keys,
            depth,
            value_depth,
            scale,
            query,
            key,
            value,
            mask,
        };
        fits.then_some((attention, rank))
    }
}
