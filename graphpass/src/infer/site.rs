//! One node's inputs, as the rules for its role read them.

use ndtensor::DType;

use super::symbols::Symbols;
use crate::{Dim, ElementType, Fact, Operand, Role};

pub(super) struct Site<'a, 's> {
    /// `None` for an unconnected slot.
    pub(super) inputs: &'a [Option<&'a Fact>],
    pub(super) output_count: usize,
    pub(super) symbols: &'s mut Symbols,
}

impl<'a> Site<'a, '_> {
    pub(super) fn input(&self, slot: usize) -> &'a Fact {
        static UNKNOWN: Fact = Fact::UNKNOWN;
        self.inputs.get(slot).copied().flatten().unwrap_or(&UNKNOWN)
    }

    pub(super) fn shape(&self, slot: usize) -> Option<&'a [Dim]> {
        self.input(slot).shape()
    }

    /// The connected inputs, but for the one that holds `operand`.
    pub(super) fn data(
        &self,
        operand: &Operand,
    ) -> impl Iterator<Item = &'a Fact> + Clone + use<'a> {
        let skipped = operand.slot(self.inputs.len());
        let slots = self.inputs.iter().enumerate().filter(move |&(slot, _)| Some(slot) != skipped);
        slots.filter_map(|(_, input)| *input)
    }

    pub(super) fn is_absent(&self, operand: &Operand) -> bool {
        match operand.slot(self.inputs.len()) {
            Some(slot) => self.inputs.get(slot).copied().flatten().is_none(),
            None => *operand == Operand::Absent,
        }
    }

    /// The entries of an operand, if at least their number is known.
    pub(super) fn entries(&self, operand: &Operand) -> Option<Vec<Dim>> {
        match operand {
            Operand::Fixed(numbers) => Some(numbers.iter().copied().map(Dim::Known).collect()),
            _ => elements(self.input(operand.slot(self.inputs.len())?)),
        }
    }

    /// The entries of an operand, if all are known.
    pub(super) fn numbers(&self, operand: &Operand) -> Option<Vec<i64>> {
        self.entries(operand)?.iter().map(Dim::known).collect()
    }

    /// An operand that names one axis of a tensor of this rank. Absent is 0.
    pub(super) fn axis(&self, operand: &Operand, rank: usize) -> Option<usize> {
        match self.axes(operand, rank).as_deref() {
            Some(&[axis]) => Some(axis),
            _ => (self.is_absent(operand) && rank > 0).then_some(0),
        }
    }

    pub(super) fn axes(&self, operand: &Operand, rank: usize) -> Option<Vec<usize>> {
        self.numbers(operand)?.into_iter().map(|axis| super::resolve_axis(axis, rank)).collect()
    }

    /// The element type of the first output of a computation.
    pub(super) fn output_dtype(&self, role: &Role) -> Option<DType> {
        match role {
            Role::Cast(dtype) | Role::Size(dtype) | Role::Shape { dtype, .. } => Some(*dtype),
            Role::Rank => Some(DType::I32),
            Role::Elementwise { dtype, .. } => match *dtype {
                ElementType::OfInput(slot) => self.input(slot).dtype(),
                ElementType::Fixed(dtype) => Some(dtype),
                ElementType::Unknown => None,
            },
            Role::Concat { axis } => self.data(axis).find_map(Fact::dtype),
            Role::Add | Role::Sub | Role::Mul | Role::Div | Role::AddN => {
                self.data(&Operand::Absent).find_map(Fact::dtype)
            }
            Role::Fill | Role::NoOp | Role::ControlTrigger => None,
            Role::RefVariable | Role::VariableHandle | Role::ReadVariable | Role::WriteVariable => {
                None
            }
            _ => self.input(0).dtype(),
        }
    }
}

/// The elements of a small tensor, which are unknowns if only their number is known.
pub(super) fn elements(fact: &Fact) -> Option<Vec<Dim>> {
    if let Some(elements) = fact.elements() {
        return Some(elements.to_vec());
    }
    let count =
        fact.shape()?.iter().try_fold(1_i64, |count, dim| count.checked_mul(dim.known()?))?;
    let count = usize::try_from(count).ok().filter(|&count| count <= Fact::MAX_ELEMENTS)?;
    Some(vec![Dim::Unknown; count])
}
