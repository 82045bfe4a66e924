//! One node, as its gradient rule sees it.

use std::cell::RefCell;
use std::sync::Arc;

use graphpass::{Fact, Port};
use ops::state::list::gradient::{SumOf, ZerosOf};
use runtime::{Fault, Kind, LoweredOp, Op, OpResult, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::term::{Sheet, Term};
use crate::unmove::Unmove;

/// From each y with its cotangent, the gradient for each x.
pub type Sweep =
    for<'a> fn(&'a Sheet, &[(Term<'a>, Term<'a>)], &[Term<'a>]) -> Result<Vec<Term<'a>>>;

/// The sum so far of each port's cotangents.
pub struct Totals<'a> {
    pub sheet: &'a Sheet,
    /// The ports that depend on what the gradient is taken by.
    pub active: FxHashSet<Port>,
    /// Whether a term may lie in an untaken branch.
    pub has_switch: bool,
    pub sums: RefCell<FxHashMap<Port, Port>>,
    /// For the rules that differentiate a body or a formula in their turn.
    pub sweep: Sweep,
}

impl<'a> Totals<'a> {
    pub fn get(&self, of: Term<'a>) -> Option<Term<'a>> {
        self.sums.borrow().get(&of.port).map(|&port| Term { port, ..of })
    }

    pub fn or_zeros(&self, of: Term<'a>) -> Term<'a> {
        self.get(of).unwrap_or_else(|| zeros(of))
    }

    pub fn add(&self, of: Term<'a>, mut term: Term<'a>) {
        if self.has_switch {
            // An untaken branch adds nothing, and must not make the sum dead.
            term =
                self.sheet.add(self.sheet.node(Kind::Merge, 2), &[Some(term), Some(zeros(of))])[0];
        }
        let sum = match self.get(of) {
            Some(total) if of.dtype.is_some() => total + term,
            Some(total) => total.then(SumOf, &[term]),
            None => term,
        };
        self.sums.borrow_mut().insert(of.port, sum.port);
    }
}

/// A value of no known dtype may be a list or a variable.
fn zeros(like: Term<'_>) -> Term<'_> {
    if like.dtype.is_some() { like.zeros() } else { like.then(ZerosOf, &[]) }
}

pub struct Backward<'a, 'b> {
    pub totals: &'b Totals<'a>,
    pub node: &'b LoweredOp,
    pub inputs: Vec<Option<Term<'a>>>,
    pub outputs: Vec<Term<'a>>,
}

impl<'a> Backward<'a, '_> {
    pub fn sheet(&self) -> &'a Sheet {
        self.totals.sheet
    }

    pub fn optional(&self, slot: usize) -> Option<Term<'a>> {
        *self.inputs.get(slot)?
    }

    /// The first `N` operands.
    pub fn operands<const N: usize>(&self) -> OpResult<[Term<'a>; N]> {
        let present: Vec<_> = self.inputs.iter().take(N).flatten().copied().collect();
        present.try_into().map_err(|_| Fault::new("an operand is missing"))
    }

    /// The first result.
    pub fn y(&self) -> Term<'a> {
        self.outputs[0]
    }

    /// The first result's cotangent.
    pub fn g(&self) -> Term<'a> {
        self.totals.or_zeros(self.y())
    }

    /// Each result's cotangent, if it has one.
    pub fn cotangents(&self) -> Vec<Option<Term<'a>>> {
        self.outputs.iter().map(|&output| self.totals.get(output)).collect()
    }

    pub fn cotangents_or_zeros(&self) -> Vec<Term<'a>> {
        self.outputs.iter().map(|&output| self.totals.or_zeros(output)).collect()
    }

    pub fn wants(&self, slot: usize) -> bool {
        self.optional(slot).is_some_and(|input| self.totals.active.contains(&input.port))
    }

    /// Adds to an operand's gradient, if it needs one.
    pub fn give(&self, slot: usize, gradient: impl FnOnce() -> Term<'a>) {
        if let Some(input) = self.optional(slot).filter(|_| self.wants(slot)) {
            self.totals.add(input, gradient());
        }
    }

    /// As [`Self::give`], for an operand that was broadcast to the result's shape.
    pub fn give_summed(&self, slot: usize, gradient: impl FnOnce() -> Term<'a>) {
        let Some(input) = self.optional(slot) else { return };
        let shape = |term: Term| term.fact().known_shape();
        let is_scalar = |other: &Option<Term>| {
            other.is_none_or(|other| other.port == input.port || other.fact().rank() == Some(0))
        };
        let is_whole = self.inputs.iter().all(is_scalar)
            || shape(input).is_some_and(|own| shape(self.y()) == Some(own));
        self.give(slot, || if is_whole { gradient() } else { gradient().summed_to(input) });
    }

    /// Lets `change` add to a part of an operand's gradient in place, which costs only that part.
    pub fn give_into(&self, slot: usize, change: impl FnOnce(Term<'a>) -> Term<'a>) {
        match self.optional(slot).filter(|_| self.wants(slot)) {
            Some(input) if self.totals.has_switch => self.totals.add(input, change(zeros(input))),
            Some(input) => {
                let total = change(self.totals.or_zeros(input));
                self.totals.sums.borrow_mut().insert(input.port, total.port);
            }
            None => {}
        }
    }

    /// Gives each of `slots` its term.
    pub fn give_each(&self, slots: impl IntoIterator<Item = usize>, terms: Vec<Term<'a>>) {
        slots.into_iter().zip(terms).for_each(|(slot, term)| self.give(slot, || term));
    }

    /// For an operand that has a derivative, but no rule for it.
    pub fn refuse(&self, slot: usize, what: &str) -> OpResult<()> {
        if self.wants(slot) {
            Err(Fault::new(format_args!("it has no gradient for its {what}")))
        } else {
            Ok(())
        }
    }

    pub fn op(&self) -> OpResult<Arc<dyn Op>> {
        self.node.computation().cloned().ok_or_else(|| Fault::new("it computes nothing"))
    }

    /// The whole rule of an op that only moves the elements of these operands.
    pub fn moves(&self, data: impl IntoIterator<Item = usize>) -> OpResult<()> {
        self.moves_as(self.op()?, data)
    }

    pub fn moves_as(&self, op: Arc<dyn Op>, data: impl IntoIterator<Item = usize>) -> OpResult<()> {
        let data = Vec::from_iter(data.into_iter().filter(|&slot| self.optional(slot).is_some()));
        let op = Unmove { op, operands: self.inputs.len(), data: data.clone() };
        let gradients =
            self.sheet().many(op, &[self.inputs.clone(), self.cotangents()].concat(), data.len());
        self.give_each(data, gradients);
        Ok(())
    }
}

/// The sizes of a term whose shape is sure to be known.
pub fn sizes(term: Term<'_>) -> OpResult<Vec<usize>> {
    let known =
        Fact::known_shape(&term.fact()).ok_or_else(|| Fault::new("an operand is no tensor"))?;
    Ok(known.to_vec())
}
