//! The contract of everything that computes.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use graphpass::{Effects, Fact, Role};
use ndtensor::{DType, Tensor};
use smallvec::SmallVec;

use crate::args::{Args, Operand};
use crate::context::Context;
use crate::dispatch::is_half;
use crate::fault::OpResult;
use crate::scalar::ScalarOp;
use crate::stage::Stages;
use crate::value::{Dims, Object, Value};

/// One op of the lowered set. It knows no file format: its fields say all that it computes.
///
/// Only [`run`](Self::run) is required. The other methods are what the stages ask of an op, and
/// each default is the safe answer, which keeps the op out of that rewrite.
pub trait Op: Any + Debug + Send + Sync {
    /// Trusts nothing about its operands, whatever the facts. It checks dtypes, ranks, sizes and
    /// indices, and answers with a fault, never a panic.
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs>;

    /// What it computes. Its results' facts follow from this, and so does its channels-last form.
    fn role(&self) -> Role {
        Role::Opaque
    }

    /// Its results' facts, where the role does not tell them.
    fn infer(&self, _operands: &[Option<&Fact>]) -> Option<Vec<Fact>> {
        None
    }

    /// An op that is not pure is never folded or fused, and keeps its order among others like it.
    fn effects(&self) -> Effects {
        Effects::Pure
    }

    /// An operand that it changes in place. That operand's other readers are scheduled first.
    fn updates(&self) -> Option<usize> {
        None
    }

    /// Whether it takes a [`Cache`](crate::Cache) as this operand.
    fn on_cache(&self, _slot: usize) -> CacheUse {
        CacheUse::Copy
    }

    /// The same op for operand 0 with its channels last, where the role does not tell it. `rank` is
    /// that operand's if it is in that layout already; an op that gains from it may answer without.
    fn channels_last(&self, _at: &dyn Site, _rank: Option<usize>) -> Option<ChannelsLast> {
        None
    }

    /// What it does to f32 in operand 0, as stages of an element-wise chain or of an epilogue.
    fn stages(&self, _at: &dyn Site) -> Option<Stages> {
        None
    }

    /// Itself, if it only changes the shape of operand 0.
    fn as_view(&self) -> Option<&dyn View> {
        None
    }

    /// Whether the last bit of an operand can move its result by a whole step, as for `Floor`.
    fn is_step_function(&self) -> bool {
        false
    }

    /// Whether fusion must see it with this constant as operand 0, so that nothing folds it before.
    fn waits_for_fusion(&self, _constant: &Tensor) -> bool {
        false
    }

    /// What the executor may do in its place if both operands are scalars.
    fn on_scalars(&self) -> Option<ScalarOp> {
        None
    }

    /// Floating-point operations of one call, for profiles; 0 where they are beside the point.
    fn flops(&self, _operands: &[&[usize]], _result: &[usize]) -> u64 {
        0
    }

    /// What profiles call it.
    fn name(&self) -> &'static str {
        short_name(std::any::type_name::<Self>())
    }
}

#[inline(never)]
fn short_name(path: &str) -> &str {
    path.rsplit("::").next().unwrap_or(path)
}

/// The role of an element-wise op whose result has the dtype of the operand at `slot`.
pub fn elementwise(slot: usize) -> Role {
    Role::Elementwise { commutative: false, dtype: graphpass::ElementType::OfInput(slot) }
}

/// What is known of a node's operands while its graph is rewritten.
pub trait Site {
    /// `None` for an operand that is left out.
    fn fact(&self, slot: usize) -> Option<Fact>;

    fn constant(&self, slot: usize) -> Option<&Tensor>;

    /// Whether an operand is sure to be one number, of a rank that broadcasts to any vector.
    fn is_one_number(&self, slot: usize) -> bool {
        matches!(self.fact(slot).and_then(|fact| fact.known_shape()).as_deref(), Some([] | [1]))
    }
}

/// What an op does with a [`Cache`](crate::Cache) in place of a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CacheUse {
    /// It cannot take one, and is given a copy.
    Copy,
    Read,
    /// It reads it, and this result may be a cache too.
    PassOn(usize),
}

/// The answer to [`Op::channels_last`].
pub struct ChannelsLast {
    pub op: Arc<dyn Op>,
    /// The rank of operand 0 and of the result.
    pub rank: usize,
    /// A constant that it takes after the old op's operands.
    pub extra_operand: Option<Tensor>,
}

impl ChannelsLast {
    pub fn of(op: impl Op, rank: usize) -> Option<Self> {
        Some(Self { op: Arc::new(op), rank, extra_operand: None })
    }
}

/// An op that gives operand 0 another shape and touches no element. Each is an [`Op`].
pub trait View: Any + Debug + Send + Sync {
    /// The new shape. `operand` is operand 1.
    fn shape(&self, old: &[usize], operand: Option<&Tensor>) -> OpResult<Dims>;

    fn role(&self) -> Role;
}

impl<V: View> Op for V {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let shape = self.shape(args.shape(0)?, args.optional(1)?)?;
        match args.value(0).cache() {
            None => Ok(args.take(0)?.into_shape(&shape)?.into()),
            Some(cache) => match cache.reshape(&shape) {
                Some(cache) => Ok(Arc::new(cache).into()),
                None => cx.run_on_copies(self, args),
            },
        }
    }

    fn on_cache(&self, slot: usize) -> CacheUse {
        if slot == 0 { CacheUse::PassOn(0) } else { CacheUse::Copy }
    }

    fn role(&self) -> Role {
        View::role(self)
    }

    fn as_view(&self) -> Option<&dyn View> {
        Some(self)
    }
}

/// An op's results: `tensor.into()`, `[a, b].into()`, `Arc::new(list).into()`, or collected.
#[derive(Debug, Default)]
pub struct Outputs(pub SmallVec<[Value; 1]>);

impl Outputs {
    pub fn none() -> Self {
        Self::default()
    }

    pub fn push(&mut self, value: impl Into<Value>) {
        self.0.push(value.into());
    }

    pub fn into_first(self) -> OpResult<Tensor> {
        self.0.into_iter().next().unwrap_or_default().into_tensor()
    }
}

impl From<Value> for Outputs {
    #[inline]
    fn from(value: Value) -> Self {
        Self(SmallVec::from_buf([value]))
    }
}

impl From<Tensor> for Outputs {
    #[inline]
    fn from(tensor: Tensor) -> Self {
        Value::Tensor(tensor).into()
    }
}

impl<T: Object> From<Arc<T>> for Outputs {
    fn from(object: Arc<T>) -> Self {
        Value::from(object).into()
    }
}

impl<V: Into<Value>, const N: usize> From<[V; N]> for Outputs {
    fn from(values: [V; N]) -> Self {
        values.into_iter().collect()
    }
}

impl<V: Into<Value>> FromIterator<V> for Outputs {
    fn from_iter<I: IntoIterator<Item = V>>(values: I) -> Self {
        Self(values.into_iter().map(Into::into).collect())
    }
}

impl Context<'_> {
    /// Runs another op on these tensors, and gives its first result.
    pub fn apply(&mut self, op: &dyn Op, operands: &[&Tensor]) -> OpResult<Tensor> {
        self.run(op, operands.iter().map(|&tensor| tensor.clone().into()))?.into_first()
    }

    /// Runs another op, which may consume its operands. A dead one counts as left out.
    pub fn run(
        &mut self,
        op: &dyn Op,
        values: impl IntoIterator<Item = Value>,
    ) -> OpResult<Outputs> {
        let mut slots: SmallVec<[Value; 4]> = values.into_iter().collect();
        let operands: SmallVec<[_; 4]> = (0..slots.len() as u32).map(Operand::LastUse).collect();
        let outputs = op.run(&mut Args::new(&operands, &[], &mut slots), self);
        slots.into_iter().for_each(|value| self.discard(value));
        outputs
    }

    /// Runs `op` with its f16 and bf16 operands widened, and narrows its f32 results to `half`.
    pub fn run_in_f32(&mut self, op: &dyn Op, args: &Args, half: DType) -> OpResult<Outputs> {
        let widened = (0..args.len())
            .map(|index| match args.value(index) {
                Value::Tensor(x) if is_half(x.dtype()) => Ok(self.cast(x, DType::F32)?.into()),
                other => Ok(other.clone()),
            })
            .collect::<OpResult<Vec<Value>>>()?;
        let mut outputs = self.run(op, widened)?;
        for output in &mut outputs.0 {
            if let Value::Tensor(wide) = output
                && wide.dtype() == DType::F32
            {
                let narrow = self.cast(wide, half)?;
                self.recycle(std::mem::replace(wide, narrow));
            }
        }
        Ok(outputs)
    }
}
