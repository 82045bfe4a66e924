//! Multiplies out the arithmetic between nodes.
//!
//! Exporters write one formula in many ways: in another order, with a quotient for a product, with
//! a factor taken out. As polynomials these are all the same, so a rewrite states its formula once.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Sub};

use graphpass::{NodeId, Port};
use ops::elementwise::{BiasAdd, Binary, Unary};

use crate::Editor;

/// No formula that is looked for has more nodes, or more terms on the way.
const MAX_NODES: usize = 32;
const MAX_TERMS: usize = 16;
/// Constants are written to six or seven digits.
const TOLERANCE: f64 = 2e-6;

/// The power of each port.
pub type Monomial = BTreeMap<Port, i32>;

/// Terms that cancel stay, with the factor 0, since infinities and shapes do not cancel.
#[derive(Clone, Debug)]
pub struct Polynomial {
    pub terms: BTreeMap<Monomial, f64>,
    /// The highest rank among the one-element constants that went into it.
    pub rank: usize,
}

impl Polynomial {
    pub fn is(&self, formula: &Self) -> bool {
        let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= TOLERANCE * b.abs();
        self.terms.keys().eq(formula.terms.keys())
            && self.terms.values().zip(formula.terms.values()).all(is_close)
    }

    /// Only a single term has one.
    pub fn reciprocal(&self) -> Option<Self> {
        let (monomial, factor) = self.terms.first_key_value().filter(|_| self.terms.len() == 1)?;
        let monomial = monomial.iter().map(|(&port, power)| (port, -power)).collect();
        Some(Self { terms: [(monomial, factor.recip())].into(), rank: self.rank })
    }

    /// For the small powers that formulas have.
    pub fn power(&self, power: i32) -> Option<Self> {
        let base = if power < 0 { self.reciprocal()? } else { self.clone() };
        let one = Self { rank: self.rank, ..1.0.into() };
        (power.abs() <= 3).then(|| (0..power.abs()).fold(one, |product, _| product * base.clone()))
    }

    /// The polynomial with each power of a port replaced.
    pub fn substitute(&self, replace: impl Fn(Port, i32) -> Option<Self>) -> Option<Self> {
        let zero = Self { terms: BTreeMap::new(), rank: self.rank };
        self.terms.iter().try_fold(zero, |sum, (monomial, &factor)| {
            let term = monomial.iter().try_fold(Self::from(factor), |term, (&port, &power)| {
                (term * replace(port, power)?).if_small()
            })?;
            (sum + term).if_small()
        })
    }

    fn if_small(self) -> Option<Self> {
        (self.terms.len() <= MAX_TERMS).then_some(self)
    }

    /// Drops the terms that have cancelled and have no other ports than `symbols`.
    pub fn cancel(mut self, symbols: &[Port]) -> Self {
        let has_others = |monomial: &Monomial| monomial.keys().any(|port| !symbols.contains(port));
        self.terms.retain(|monomial, factor| *factor != 0.0 || has_others(monomial));
        self
    }

    /// The ports in it, some of them more than once.
    pub fn ports(&self) -> impl Iterator<Item = Port> {
        self.terms.keys().flat_map(|monomial| monomial.keys().copied())
    }

    pub fn constant_term(&self) -> f64 {
        self.terms.get(&Monomial::new()).copied().unwrap_or(0.0)
    }
}

impl From<f64> for Polynomial {
    fn from(number: f64) -> Self {
        Self { terms: [(Monomial::new(), number)].into(), rank: 0 }
    }
}

impl From<Port> for Polynomial {
    fn from(port: Port) -> Self {
        Self { terms: [([(port, 1)].into(), 1.0)].into(), rank: 0 }
    }
}

/// Starts a formula: `of(x) * (of(y) + 1.0)`.
pub fn of(port: Port) -> Polynomial {
    port.into()
}

impl<T: Into<Polynomial>> Add<T> for Polynomial {
    type Output = Self;

    fn add(mut self, other: T) -> Self {
        let other = other.into();
        self.rank = self.rank.max(other.rank);
        for (monomial, factor) in other.terms {
            *self.terms.entry(monomial).or_default() += factor;
        }
        self
    }
}

impl<T: Into<Polynomial>> Sub<T> for Polynomial {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self + other.into() * -1.0
    }
}

impl<T: Into<Polynomial>> Mul<T> for Polynomial {
    type Output = Self;

    #[allow(clippy::suspicious_arithmetic_impl, reason = "powers add, and so do like terms")]
    fn mul(self, other: T) -> Self {
        let other = other.into();
        let mut terms = BTreeMap::new();
        for (left, left_factor) in &self.terms {
            for (right, right_factor) in &other.terms {
                let mut monomial = left.clone();
                for (&port, &power) in right {
                    let total = monomial.entry(port).or_default();
                    *total = power.saturating_add(*total).clamp(-64, 64);
                }
                *terms.entry(monomial).or_default() += left_factor * right_factor;
            }
        }
        Self { terms, rank: self.rank.max(other.rank) }
    }
}

impl Editor<'_> {
    /// The value at `port`, in terms of `symbols` and of whatever is not plain arithmetic.
    pub fn expand(&self, port: Port, symbols: &[Port]) -> Option<Polynomial> {
        self.expand_up_to(port, symbols, &mut { MAX_NODES })
    }

    fn expand_up_to(&self, port: Port, symbols: &[Port], budget: &mut usize) -> Option<Polynomial> {
        if let Some(value) = self.scalar(port) {
            return Some(Polynomial {
                rank: self.constant(port)?.rank(),
                ..f64::from(value).into()
            });
        }
        if symbols.contains(&port) || !self.is_arithmetic(port) {
            return Some(port.into());
        }
        *budget = budget.checked_sub(1)?;
        let mut operand = |slot| self.expand_up_to(self.input(port.node, slot)?, symbols, budget);
        let a = operand(0)?;
        let result = match (self.op(port), self.op(port)) {
            (Some(Unary::Neg), _) => a * -1.0,
            (Some(Unary::Square), _) => a.clone() * a,
            (Some(Unary::Reciprocal), _) => a.reciprocal()?,
            (_, Some(Binary::Sub)) => a - operand(1)?,
            (_, Some(Binary::Mul)) => a * operand(1)?,
            (_, Some(Binary::Div)) => a * operand(1)?.reciprocal()?,
            (_, Some(Binary::SquaredDifference)) => {
                let difference = a - operand(1)?;
                difference.clone() * difference
            }
            (_, Some(Binary::Pow)) => {
                let (power, rank) = self.small_power(port.node)?;
                Polynomial { rank: rank.max(a.rank), ..a }.power(power)?
            }
            _ => a + operand(1)?,
        };
        result.if_small()
    }

    /// The exponent of a Pow, if it is 2 or 3, and its rank.
    fn small_power(&self, node: NodeId) -> Option<(i32, usize)> {
        let exponent =
            self.constant(self.input(node, 1)?).filter(|exponent| exponent.len() == 1)?;
        let power: f64 = exponent.cast(ndtensor::DType::F64).ok()?.to_scalar().ok()?;
        [2.0, 3.0].contains(&power).then_some((power as i32, exponent.rank()))
    }

    pub fn is_arithmetic(&self, port: Port) -> bool {
        use Binary::{Add, Div, Mul, Pow, SquaredDifference, Sub};
        match self.op(port) {
            Some(Add | Sub | Mul | Div | SquaredDifference) => true,
            Some(Pow) => self.small_power(port.node).is_some(),
            _ => {
                matches!(self.op(port), Some(Unary::Neg | Unary::Square | Unary::Reciprocal))
                    || self.op(port).is_some_and(|add: &BiasAdd| !add.channels_first)
            }
        }
    }

    /// `start` and the arithmetic that follows it closely, the farthest first.
    pub fn arithmetic_after(&self, start: NodeId) -> Vec<NodeId> {
        self.nearby(start, |node| {
            let readers = self.graph.consumers(node.into()).iter().map(|reader| reader.node);
            readers.filter(|&reader| self.is_arithmetic(reader.into())).take(MAX_NEARBY).collect()
        })
    }

    /// `end` and the values that close arithmetic makes it from, constants aside, the farthest first.
    pub fn arithmetic_before(&self, end: Port) -> Vec<Port> {
        self.nearby(end, |port| {
            let inputs = self.graph.inputs(port.node).iter().flatten().copied();
            inputs
                .filter(|&input| self.is_arithmetic(port) && self.constant(input).is_none())
                .collect()
        })
    }

    fn nearby<T: Copy + PartialEq>(&self, start: T, neighbours: impl Fn(T) -> Vec<T>) -> Vec<T> {
        let (mut found, mut next) = (vec![start], 0);
        while next < found.len() && found.len() < MAX_NEARBY {
            for neighbour in neighbours(found[next]) {
                if !found.contains(&neighbour) {
                    found.push(neighbour);
                }
            }
            next += 1;
        }
        found.reverse();
        found
    }
}

/// How many nodes around a formula's centre are tried as its beginning or its end.
const MAX_NEARBY: usize = 10;
