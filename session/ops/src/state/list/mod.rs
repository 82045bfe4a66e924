//! Lists of tensors. A list is a value: an op changes it in place on its last use, and else copies.

pub mod array;
pub mod bulk;
pub mod gradient;
pub mod items;
pub mod optional;
mod pattern;
pub mod sequence;

use std::sync::Arc;

use ndtensor::{DType, Tensor};
pub use pattern::Pattern;
use runtime::{Args, Context, Object, OpResult, Outputs, Value, bail, ensure};

/// Dropping a list recurses once for each level of lists in it.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug, Default)]
pub struct List {
    /// The dtype of all items, if that was declared.
    dtype: Option<DType>,
    /// What is known of the shape of all items.
    pattern: Pattern,
    /// An item that was never set is dead, and reads as zeros.
    items: Vec<Value>,
    max_items: Option<usize>,
    item_bytes: usize,
    depth: usize,
}

impl List {
    pub fn new(dtype: Option<DType>, pattern: Pattern) -> Self {
        Self { dtype, pattern, ..Self::default() }
    }

    /// A list that declares nothing about its items.
    pub fn of(values: impl IntoIterator<Item = Value>) -> OpResult<Self> {
        let mut list = Self::default();
        values.into_iter().try_for_each(|value| list.push(value))?;
        Ok(list)
    }

    /// Changes the list in operand 0, and gives it.
    #[inline]
    fn edit(
        args: &mut Args,
        edit: impl FnOnce(&mut Self, &mut Args) -> OpResult<()>,
    ) -> OpResult<Outputs> {
        let mut shared = args.take_value(0).into_object::<Self>()?;
        if Arc::strong_count(&shared) > 1 {
            shared = Arc::new(shared.try_clone()?);
        }
        edit(Arc::make_mut(&mut shared), args)?;
        Ok(shared.into())
    }

    #[cold]
    fn try_clone(&self) -> OpResult<Self> {
        let mut items = Vec::new();
        items.try_reserve_exact(self.items.len())?;
        items.extend_from_slice(&self.items);
        Ok(Self { items, pattern: self.pattern.clone(), ..*self })
    }

    pub fn items(&self) -> &[Value] {
        &self.items
    }

    #[inline]
    fn index(&self, index: i64) -> OpResult<usize> {
        let len = self.items.len();
        match usize::try_from(index) {
            Ok(index) if index < len => Ok(index),
            _ => bail!("the index {index} is out of range for a list of {len}"),
        }
    }

    /// Checks that a value may be an item, and counts it.
    #[inline]
    fn admit(&mut self, value: &Value) -> OpResult<()> {
        if let Value::Tensor(tensor) = value {
            if let Some(dtype) = self.dtype {
                ensure!(tensor.dtype() == dtype, "the list holds {dtype}, not {value}");
            }
            let pattern = &self.pattern;
            let fits = pattern.allows(tensor.shape());
            ensure!(fits, "the list holds the shape {pattern}, not {value}");
        } else if let Ok(inner) = value.object::<Self>() {
            ensure!(inner.depth < MAX_DEPTH, "lists nest more than {MAX_DEPTH} deep");
            self.depth = self.depth.max(inner.depth + 1);
        }
        self.item_bytes = self.item_bytes.saturating_add(value.byte_len() + value.text_bytes());
        Ok(())
    }

    #[inline]
    fn release(&mut self, value: Value) -> Value {
        self.item_bytes = self.item_bytes.saturating_sub(value.byte_len() + value.text_bytes());
        value
    }

    #[inline]
    pub fn push(&mut self, value: Value) -> OpResult<()> {
        self.insert(self.items.len(), value)
    }

    #[inline]
    fn insert(&mut self, index: usize, value: Value) -> OpResult<()> {
        let len = self.items.len();
        ensure!(self.max_items.is_none_or(|most| len < most), "the list is full at {len} items");
        self.items.try_reserve(1)?;
        self.admit(&value)?;
        self.items.insert(index, value);
        Ok(())
    }

    /// Returns what was there.
    #[inline]
    fn set(&mut self, index: usize, value: Value) -> OpResult<Value> {
        self.admit(&value)?;
        let old = std::mem::replace(&mut self.items[index], value);
        Ok(self.release(old))
    }

    fn remove(&mut self, index: usize) -> Value {
        let old = self.items.remove(index);
        self.release(old)
    }

    fn resize(&mut self, cx: &mut Context, len: i64) -> OpResult<()> {
        let Ok(len) = usize::try_from(len) else { bail!("a list cannot have {len} items") };
        cx.count(DType::U8, &[len, size_of::<Value>()])?;
        self.items.try_reserve(len.saturating_sub(self.items.len()))?;
        while self.items.len() > len {
            self.remove(self.items.len() - 1);
        }
        self.items.resize(len, Value::Dead);
        Ok(())
    }

    /// Makes the list long enough to have this index.
    fn grow_to(&mut self, cx: &mut Context, index: i64) -> OpResult<()> {
        if index >= self.items.len() as i64 {
            // The list as a whole is checked, but only its growth is new memory.
            let before = cx.step_bytes;
            self.resize(cx, index.saturating_add(1))?;
            cx.step_bytes = before;
        }
        Ok(())
    }

    /// What an item that was never set reads as. The other items may have to tell its shape.
    fn zeros(&self, cx: &mut Context, hint: &Pattern) -> OpResult<Tensor> {
        let mut pattern = self.pattern.merge(hint)?;
        if pattern.sizes().is_none() {
            for item in self.items.iter().filter_map(|item| item.tensor().ok()) {
                pattern = pattern.merge(&Pattern::exactly(item.shape()))?;
            }
        }
        match (self.dtype, pattern.sizes()) {
            (Some(dtype), Some(shape)) => cx.zeros(dtype, &shape),
            _ => bail!("an item was never set, and its shape is only known as {pattern}"),
        }
    }
}

impl Object for List {
    fn kind(&self) -> &'static str {
        "a list"
    }

    fn byte_len(&self) -> usize {
        self.item_bytes.saturating_add(self.items.len() * size_of::<Value>())
    }
}
