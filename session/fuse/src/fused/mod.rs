//! Steps that do the work of several ops.
//!
//! Fusion needs no shapes, so each fused step checks its assumptions when it runs. Where they fail,
//! the ops that it stands for run one by one, and give their own results or their own errors.

pub mod attention;
mod bottleneck;
mod chain;
mod gemm;
mod hoisted;
mod narrow;
mod quantized;
mod rotary;
mod rows;

use std::any::Any;
use std::fmt;
use std::sync::OnceLock;

pub use bottleneck::Bottleneck;
pub use chain::Chain;
pub use gemm::{PackedGemm, Product, Source};
use graphpass::Graph;
pub use hoisted::HoistedGemm;
pub use narrow::{Format, NarrowWeights};
use ndtensor::Tensor;
pub use quantized::{ByteSum, ByteTable, IntegerGemm};
pub use rotary::RotateHalves;
pub use rows::RowNorm;
use runtime::{
    Args, CacheUse, Context, Fault, LoweredOp, Op, OpResult, Outputs, Plan, Role, Site, Stages,
    elementwise,
};

pub trait FastPath: Any + fmt::Debug + Send + Sync {
    /// The result; or none, with no operand taken, if these operands are not what it is made for.
    fn try_run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Option<Tensor>>;

    /// What profiles call it.
    fn name(&self) -> &'static str;

    /// Whether it can read a cache as this operand.
    fn reads_cache(&self, _slot: usize) -> bool {
        false
    }

    /// As [`Op::flops`].
    fn flops(&self, _operands: &[&[usize]], _result: &[usize]) -> u64 {
        0
    }
}

pub struct Fused {
    fast: Box<dyn FastPath>,
    /// The ops that it stands for, with its operands as their parameters.
    original: Graph<LoweredOp>,
    original_plan: OnceLock<Plan>,
}

impl Fused {
    pub fn new(fast: impl FastPath, original: Graph<LoweredOp>) -> Self {
        Self { fast: Box::new(fast), original, original_plan: OnceLock::new() }
    }

    pub fn fast_path<F: FastPath>(&self) -> Option<&F> {
        (&*self.fast as &dyn Any).downcast_ref()
    }

    #[cold]
    fn run_original(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let plan = match self.original_plan.get() {
            Some(plan) => plan,
            None => {
                let plan = Plan::new(&self.original)?;
                self.original_plan.get_or_init(|| plan)
            }
        };
        let mut results = Vec::new();
        let arguments = (0..args.len()).map(|index| cx.without_cache(args.take_value(index)));
        let mut arguments = arguments.collect::<OpResult<Vec<_>>>()?.into_iter();
        plan.run(cx, &mut arguments, &mut results).map_err(Fault::as_is)?;
        Ok(Outputs(results.into()))
    }
}

impl Op for Fused {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        match self.fast.try_run(args, cx)? {
            Some(result) => Ok(result.into()),
            None => self.run_original(args, cx),
        }
    }

    fn role(&self) -> Role {
        if self.fast_path::<Chain>().is_some() { elementwise(0) } else { Role::Opaque }
    }

    fn on_cache(&self, slot: usize) -> CacheUse {
        if self.fast.reads_cache(slot) { CacheUse::Read } else { CacheUse::Copy }
    }

    fn stages(&self, _: &dyn Site) -> Option<Stages> {
        let Chain { stages, min_rank } = self.fast_path()?;
        Some(Stages { list: stages.clone(), min_rank: *min_rank, is_per_channel: false })
    }

    fn flops(&self, operands: &[&[usize]], result: &[usize]) -> u64 {
        self.fast.flops(operands, result)
    }

    fn name(&self) -> &'static str {
        self.fast.name()
    }
}

impl fmt::Debug for Fused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fast.fmt(f)
    }
}
