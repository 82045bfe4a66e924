//! The input product of a recurrent layer, done for many iterations of its loop at once.
//!
//! One iteration has too few rows to keep a processor busy, and reads all the weights for them. No loop
//! is rewritten: the step sees that it is asked for one item after another, and works ahead.

use ndtensor::{DType, Tensor};
use ops::state::list::List;
use runtime::{Args, Context, OpResult, Operand, Value};

use super::{FastPath, PackedGemm};

/// How many items are multiplied on first sight, before it is known that they will be wanted.
const FIRST_GUESS: usize = 32;
/// More rows at a time gain nothing, and would push the weights out of the cache.
const MAX_ROWS: usize = 128;

/// A list's item times constant weights. Operands: the list, the index, and the item's shape.
#[derive(Debug)]
pub struct HoistedGemm(pub PackedGemm);

/// What one [`HoistedGemm`] has worked out in this run.
struct Lookahead {
    first: usize,
    /// While they are held here, nothing can write to them.
    items: Vec<Tensor>,
    products: Tensor,
}

impl FastPath for HoistedGemm {
    fn try_run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Option<Tensor>> {
        let (Ok(list), Ok(Ok(index))) = (args.object::<List>(0), args.int(1).map(usize::try_from))
        else {
            return Ok(None);
        };
        let Some(items @ [Value::Tensor(item), ..]) = list.items().get(index..) else {
            return Ok(None);
        };
        let (&[rows, _], false) = (item.shape(), item.is_empty()) else { return Ok(None) };

        let step_address = std::ptr::from_ref(self).addr();
        let own = cx.memos.iter().position(|memo| memo.0 == step_address);
        let ahead = match own.and_then(|at| cx.memos.swap_remove(at).1.downcast::<Lookahead>().ok())
        {
            Some(ahead) if ahead.has(index, item) => ahead,
            earlier => {
                let count = earlier.as_ref().map_or(FIRST_GUESS, |ahead| ahead.next_count(index));
                earlier.into_iter().for_each(|ahead| cx.recycle(ahead.products));
                let items = like_the_first(items, count.min(MAX_ROWS.div_ceil(rows)));
                let Some(products) = self.multiply(cx, &items)? else { return Ok(None) };
                Box::new(Lookahead { first: index, items, products })
            }
        };
        let mut result = cx.alloc(DType::F32, &[rows, self.0.outputs])?;
        let len = result.len();
        result.copy_from_slice(
            &ahead.products.as_slice::<f32>()?[(index - ahead.first) * len..][..len],
        )?;
        cx.memos.push((step_address, ahead));
        Ok(Some(result))
    }

    fn name(&self) -> &'static str {
        "HoistedMatMul"
    }

    fn flops(&self, operands: &[&[usize]], result: &[usize]) -> u64 {
        self.0.flops(operands, result)
    }
}

impl HoistedGemm {
    fn multiply(&self, cx: &mut Context, items: &[Tensor]) -> OpResult<Option<Tensor>> {
        let Some(first) = items.first() else { return Ok(None) };
        let mut stacked =
            cx.alloc(DType::F32, &[items.len() * first.shape()[0], first.shape()[1]])?;
        for (place, item) in stacked.as_mut_slice::<f32>()?.chunks_mut(first.len()).zip(items) {
            place.copy_from_slice(item.as_slice()?);
        }
        let mut slots = [stacked.into()];
        let products = self.0.try_run(&mut Args::new(&[Operand::Slot(0)], &[], &mut slots), cx);
        slots.into_iter().for_each(|stacked| cx.discard(stacked));
        products
    }
}

impl Lookahead {
    fn has(&self, index: usize, item: &Tensor) -> bool {
        let known = index.checked_sub(self.first).and_then(|at| self.items.get(at));
        known.is_some_and(|known| {
            known.shape() == item.shape() && (known.shares_data(item) || has_same_bits(known, item))
        })
    }

    /// Grows while items are read in order, so that no other way of reading wastes much.
    fn next_count(&self, index: usize) -> usize {
        if index == self.first + self.items.len() { 4 * self.items.len() } else { 1 }
    }
}

/// Small tensors share nothing with their clones.
fn has_same_bits(a: &Tensor, b: &Tensor) -> bool {
    a.dtype() == b.dtype() && a.as_bytes().is_ok_and(|a| b.as_bytes().is_ok_and(|b| a == b))
}

/// Up to `count` leading items that are f32 and of one shape.
fn like_the_first(items: &[Value], count: usize) -> Vec<Tensor> {
    let tensors = items.iter().map_while(|item| item.tensor().ok());
    let shape = tensors.clone().next().map(Tensor::shape);
    let is_alike = |item: &&Tensor| item.dtype() == DType::F32 && Some(item.shape()) == shape;
    tensors.take(count).take_while(is_alike).cloned().collect()
}
