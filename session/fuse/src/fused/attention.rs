//! Attention that a model spells out, with the transposes around it done by strides.

use ndtensor::{DType, Tensor};
use ops::movement::Reshape;
use ops::util::{broadcast_shapes, index_tensor, resolve_axis, strides};
use runtime::{Args, Context, Dims, OpResult, View};
use tensorill_kernels::{Attention, HeadOrder, Heads, Scoring, Selection, ZeroedRows, attention};

use super::FastPath;

/// The operands after the query, the key and the value. All are optional.
pub mod slot {
    pub const MASK: usize = 3;
    pub const FLAGS: usize = 4;
    pub const FILL: usize = 5;
    pub const COUNT: usize = 10;

    /// The first of the two shapes of a [`Repeat`](super::Repeat) of the key or the value.
    pub fn shapes(operand: usize) -> usize {
        4 + 2 * operand
    }
}

/// `softmax(scale * query * key^T + mask) * value`.
#[derive(Debug)]
pub struct FusedAttention {
    /// How the query, the key and the value are read.
    pub views: [HeadView; 3],
    pub scale: f32,
    pub selection: Option<Where>,
    /// Expected to be the last.
    pub softmax_axis: i64,
    pub zeroed: ZeroedRows,
    pub order: HeadOrder,
    /// The constants that were folded in would broadcast operands of lower rank.
    pub min_rank: usize,
}

/// The settings of a [`Selection`].
#[derive(Clone, Copy, Debug)]
pub struct Where {
    pub keeps: bool,
    pub follows_mask: bool,
}

#[derive(Clone, Debug, Default)]
pub struct HeadView {
    pub repeat: Option<Repeat>,
    /// A transpose after that, if there is one.
    pub order: Option<Dims>,
    /// Whether the last two axes are swapped after it.
    pub is_transposed: bool,
}

/// An expand of `[batch, heads, 1, rows, columns]` along its third axis, and a reshape to four axes.
#[derive(Clone, Copy, Debug)]
pub struct Repeat {
    pub mutual: bool,
    pub zero_copies: bool,
}

impl Repeat {
    /// The shape after it and how often each head comes, if the shapes at `slot` do just that.
    fn read(self, args: &Args, own: &[usize], slot: usize) -> Option<([usize; 4], usize)> {
        let wanted = args.dims(slot).ok()?;
        let expanded = if self.mutual { broadcast_shapes(own, &wanted).ok()? } else { wanted };
        let &[batch, heads, times @ 1..=0xffff, rows, columns] = &expanded[..] else { return None };
        (own == [batch, heads, 1, rows, columns] && !own.contains(&0)).then_some(())?;
        let reshape = Reshape { zero_copies: self.zero_copies };
        let (shape, repeated) = (
            reshape.shape(&expanded, args.tensor(slot + 1).ok()).ok()?,
            [batch, heads * times, rows, columns],
        );
        (shape[..] == repeated).then_some((repeated, times))
    }
}

/// The shape after a [`Repeat`]. Operands: the heads, and the two shapes.
#[derive(Debug)]
pub struct RepeatedShape {
    pub repeat: Repeat,
    pub dtype: DType,
}

impl FastPath for RepeatedShape {
    fn try_run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Option<Tensor>> {
        let shape = args.shape(0).ok().and_then(|heads| self.repeat.read(args, heads, 1));
        shape
            .map(|(shape, _)| index_tensor(cx, self.dtype, &[4], shape.map(|size| size as i64)))
            .transpose()
    }

    fn reads_cache(&self, slot: usize) -> bool {
        slot == 0
    }

    fn name(&self) -> &'static str {
        "Shape"
    }
}

/// An operand as `[batch, head, row, column]`. Axes of size 1 get the stride 0, and so broadcast.
struct Operand<'a, T> {
    sizes: [usize; 4],
    heads: Heads<'a, T>,
    rank: usize,
    /// How many query heads each of its own serves, if it was to be repeated.
    times: usize,
}

impl HeadView {
    /// `room` is the shape of `data`, which is larger than the operand's for a KV cache.
    fn read<'a, T>(
        &self,
        args: &Args,
        index: usize,
        (room, data): (&[usize], &'a [T]),
    ) -> Option<Operand<'a, T>> {
        let (mut shape, mut times) = (Dims::from_slice(args.shape(index).ok()?), 1);
        let mut own_strides = strides(room);
        if let Some(repeat) = self.repeat {
            (_, times) = repeat.read(args, &shape, slot::shapes(index))?;
            shape.remove(2);
            own_strides.remove(2);
        }
        let rank = shape.len();
        let order = self.order.clone().unwrap_or_else(|| (0..rank).collect());
        (order.len() == rank && (times == 1 || order[1] == 1) && !shape.contains(&0))
            .then_some(())?;
        let (mut sizes, mut strides) = ([1; 4], [0; 4]);
        for (place, &axis) in (4usize.checked_sub(rank)?..).zip(&order) {
            sizes[place] = shape[axis];
            strides[place] = if sizes[place] == 1 { 0 } else { own_strides[axis] };
        }
        if self.is_transposed {
            sizes.swap(2, 3);
            strides.swap(2, 3);
        }
        Some(Operand { sizes, heads: Heads { data, strides }, rank, times })
    }
}

impl FastPath for FusedAttention {
    fn try_run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Option<Tensor>> {
        let floats = |slot| args.value(slot).cache().filter(|x| x.dtype() == DType::F32)?.floats();
        let cached = [None, floats(1), floats(2)];
        let Some((operands, rank)) = self.operands(args, &cached) else { return Ok(None) };
        let Attention { batch, heads, queries, value_depth, .. } = operands;
        let shape = match self.order {
            HeadOrder::HeadsFirst => [batch, heads, queries, value_depth],
            HeadOrder::QueriesFirst => [batch, queries, heads, value_depth],
        };
        let mut result = cx.alloc(DType::F32, &shape[4 - rank..])?;
        attention(cx.cpu, &operands, self.order, result.as_mut_slice()?);
        Ok(Some(result))
    }

    fn reads_cache(&self, slot: usize) -> bool {
        slot == 1 || slot == 2
    }

    fn name(&self) -> &'static str {
        "Attention"
    }

    fn flops(&self, operands: &[&[usize]], result: &[usize]) -> u64 {
        let value = operands.get(2).copied().unwrap_or_default();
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
    fn operands<'a>(
        &self,
        args: &'a Args,
        cached: &'a [Option<Tensor>],
    ) -> Option<(Attention<'a>, usize)> {
        let read = |view: &HeadView, index: usize| {
            let data = cached.get(index).and_then(Option::as_ref);
            let data = data.or_else(|| Some(args.floats(index)?.0))?;
            view.read(args, index, (data.shape(), data.as_slice::<f32>().ok()?))
        };
        let [query, key, value] = [0, 1, 2].map(|index| read(&self.views[index], index));
        let (query, key, value, as_is) = (query?, key?, value?, &HeadView::default());
        let ([batch, heads, queries, depth], rank) = (query.sizes, query.rank);
        let ([_, key_heads, keys, key_depth], [_, value_heads, values, value_depth]) =
            (key.sizes, value.sizes);
        let scores = [batch, heads, queries, keys];
        let broadcasts =
            |sizes: &[usize]| sizes.iter().zip(scores).all(|(&size, to)| size == 1 || size == to);

        let mut scoring = Scoring { zeroed: self.zeroed, ..Scoring::default() };
        if args.has(slot::MASK) {
            scoring.mask = Some(
                read(as_is, slot::MASK).filter(|x| x.rank <= rank && broadcasts(&x.sizes))?.heads,
            );
        }
        if let Some(Where { keeps, follows_mask }) = self.selection {
            let flags =
                args.tensor(slot::FLAGS).ok().filter(|flags| flags.dtype() == DType::Bool)?;
            let flags = as_is.read(args, slot::FLAGS, (flags.shape(), flags.as_bytes().ok()?))?;
            let (fill, &[fill_value]) = args.floats(slot::FILL)? else { return None };
            (flags.rank.max(fill.rank()) <= rank && broadcasts(&flags.sizes)).then_some(())?;
            scoring.selection =
                Some(Selection { flags: flags.heads, keeps, fill: fill_value, follows_mask });
        }

        let serves_all = |own: usize, times: usize| own * times == heads || own * times == 1;
        let fits = rank >= self.min_rank.max(2)
            && [key.rank, value.rank] == [rank; 2]
            && (self.order == HeadOrder::HeadsFirst || rank == 4)
            && resolve_axis(self.softmax_axis, rank).is_ok_and(|axis| axis + 1 == rank)
            && (key_depth, values) == (depth, keys)
            && (broadcasts(&key.sizes[..1]) && broadcasts(&value.sizes[..1]))
            && (serves_all(key_heads, key.times) && serves_all(value_heads, value.times))
            && (key_heads == value_heads || key_heads.min(value_heads) == 1);
        let (key_heads, scale) = (key_heads.max(value_heads), self.scale);
        let [query, key, value] = [query, key, value].map(|operand| operand.heads);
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
            scoring,
        };
        fits.then_some((attention, rank))
    }
}
