//! Gradients of ops that are simpler ops put together in a way that depends on shapes. Their formula is
//! written out and differentiated when the shapes are known, at the first run with each.

use std::any::Any;
use std::fmt;
use std::sync::{Arc, Mutex};

use graphpass::Fact;
use ndtensor::DType;
use runtime::{Args, Context, Dims, Fault, Op, OpResult, Origin, Outputs, Plan, lock};

use crate::backward::{Backward, Sweep};
use crate::term::{Sheet, Term, tidy};

const MAX_PLANS: usize = 8;

/// An op's results from its operands, whose shapes are known. Results may be left off the end.
pub type Formula<K> = for<'a> fn(&K, &Operands<'a>) -> OpResult<Vec<Term<'a>>>;

pub struct Operands<'a> {
    pub sheet: &'a Sheet,
    pub all: Vec<Option<Term<'a>>>,
}

impl<'a> Operands<'a> {
    pub fn optional(&self, slot: usize) -> Option<Term<'a>> {
        *self.all.get(slot)?
    }

    pub fn get(&self, slot: usize) -> OpResult<Term<'a>> {
        self.optional(slot).ok_or_else(|| Fault::new("an operand is missing"))
    }
}

pub fn by_formula<K: Op>(at: &Backward, formula: Formula<K>) -> OpResult<()> {
    let slots = Vec::from_iter((0..at.inputs.len()).filter(|&slot| at.wants(slot)));
    let (op, origin) = (at.op()?, Arc::clone(&at.sheet().origin.borrow()));
    let write = move |operands: &Operands<'_>| -> OpResult<Vec<graphpass::Port>> {
        let op = (&*op as &dyn Any)
            .downcast_ref()
            .ok_or_else(|| Fault::new("the formula is another op's"))?;
        Ok(formula(op, operands)?.into_iter().map(|term| term.port).collect())
    };
    let op = Deferred {
        write: Box::new(write),
        operands: at.inputs.len(),
        slots: slots.clone(),
        origin,
        sweep: at.totals.sweep,
        plans: Mutex::default(),
    };
    let found = at.sheet().many(op, &[at.inputs.clone(), at.cotangents()].concat(), slots.len());
    at.give_each(slots, found);
    Ok(())
}

type Write = dyn Fn(&Operands<'_>) -> OpResult<Vec<graphpass::Port>> + Send + Sync;
type Key = Vec<Option<(DType, Dims)>>;

/// Operands: the op's, then a cotangent or nothing for each of its results.
struct Deferred {
    write: Box<Write>,
    operands: usize,
    slots: Vec<usize>,
    origin: Arc<Origin>,
    sweep: Sweep,
    plans: Mutex<Vec<(Key, Arc<Plan>)>>,
}

impl Op for Deferred {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let describe = |slot| Ok(args.optional(slot)?.map(|x| (x.dtype(), x.shape().into())));
        let key = (0..args.len()).map(describe).collect::<OpResult<Key>>()?;
        let known = lock(&self.plans)
            .iter()
            .find(|(other, _)| *other == key)
            .map(|(_, plan)| Arc::clone(plan));
        let plan = match known {
            Some(plan) => plan,
            None => {
                let (plan, mut plans) = (Arc::new(self.plan(args)?), lock(&self.plans));
                plans.truncate(MAX_PLANS - 1);
                plans.insert(0, (key, Arc::clone(&plan)));
                plan
            }
        };
        let mut results = Vec::new();
        plan.run(
            cx,
            &mut (0..args.len()).map(|slot| args.take_value(slot)).filter(|value| !value.is_dead()),
            &mut results,
        )?;
        Ok(results.into_iter().collect())
    }
}

impl Deferred {
    fn plan(&self, args: &Args) -> OpResult<Plan> {
        let sheet = Sheet::new(Default::default(), &self.origin);
        let fact = |x: &ndtensor::Tensor| {
            Fact::UNKNOWN
                .with_dtype(x.dtype())
                .with_shape(x.shape().iter().map(|&size| graphpass::Dim::Known(size as _)))
        };
        let parameter = |slot| Ok(args.optional(slot)?.map(|x| sheet.parameter(fact(x))));
        let mut all = (0..args.len()).map(parameter).collect::<OpResult<Vec<_>>>()?;
        let cotangents = all.split_off(self.operands);
        let operands = Operands { sheet: &sheet, all };
        let results = (self.write)(&operands)?;
        let mut ys = Vec::new();
        for (index, cotangent) in
            cotangents.into_iter().enumerate().filter_map(|(index, g)| Some((index, g?)))
        {
            let y = sheet.at(*results
                .get(index)
                .ok_or_else(|| Fault::new(format_args!("result {index} has no gradient")))?);
            ys.push((y, cotangent.cast_like(y).shaped_like(y)));
        }
        let xs = self.slots.iter().map(|&slot| operands.get(slot)).collect::<OpResult<Vec<_>>>()?;
        let found =
            Vec::from_iter((self.sweep)(&sheet, &ys, &xs)?.into_iter().map(|term| term.port));
        let mut graph = sheet.graph.into_inner();
        found.into_iter().for_each(|port| graph.add_result(port));
        tidy(&mut graph);
        Ok(Plan::new(&graph)?)
    }
}

impl fmt::Debug for Deferred {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Deferred").field("slots", &self.slots).finish_non_exhaustive()
    }
}
