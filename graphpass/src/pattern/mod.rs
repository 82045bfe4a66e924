//! Patterns that read like the formula.
//!
//! Rust's operators stand for the ops of their [roles](Role), a number for a scalar constant, and
//! [`op`] for an op by its name. The operands of a commutative op match in either order, and a
//! variable that comes twice matches the same port twice.
//!
//! ```
//! use graphpass::pattern::{op, variables};
//! use graphpass::{ElementType, Graph, NamedOp, PassManager, Role};
//!
//! # let parse = |text| Graph::parse(text, |op| Ok(op.text.parse::<NamedOp>()?.with_role(match op.name {
//! #     "Mul" => Role::Mul,
//! #     "Sigmoid" => Role::Elementwise { commutative: false, dtype: ElementType::OfInput(0) },
//! #     _ => Role::Opaque,
//! # })));
//! let mut graph = parse("x = Input(); s = Sigmoid(x); y = Mul(s, x); results: y")?;
//!
//! let [x] = variables();
//! let swish = x * op("Sigmoid", x);
//! PassManager::new()
//!     .node_fn("fuse-swish", |graph, node, context| {
//!         if let Some(found) = swish.at(graph, node) {
//!             context.replace_with_op(graph, node, NamedOp::new("Swish"), &[found[x]]);
//!         }
//!         Ok(())
//!     })
//!     .run(&mut graph)?;
//!
//! assert_eq!(graph, parse("x = Input(); y = Swish(x); results: y")?);
//! # Ok::<(), graphpass::Error>(())
//! ```
//!
//! An op inside a pattern matches only if nothing else reads it, so that a fusion repeats no work;
//! [`Pattern::shared`] lifts that. Control edges never prevent a match, since the rewrites of
//! [`Context`](crate::Context) keep them. They also keep an inner op that may have effects.

mod matching;
mod operators;

use std::sync::atomic::{AtomicUsize, Ordering};

pub use matching::Match;

use crate::Role;

/// Matches any port, and names it in the [`Match`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable(usize);

/// New variables, as in `let [a, b] = variables();`.
pub fn variables<const N: usize>() -> [Variable; N] {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    std::array::from_fn(|_| Variable(COUNT.fetch_add(1, Ordering::Relaxed)))
}

/// A formula to look for. The [module](self) has an example.
#[derive(Clone, Debug)]
#[must_use]
pub struct Pattern {
    kind: Kind,
    /// The variables that are bound to the port that it matches.
    names: Vec<Variable>,
    may_be_shared: bool,
}

#[derive(Clone, Debug)]
enum Kind {
    Any,
    Constant,
    Number(f64),
    Op(Test, Vec<Pattern>),
}

#[derive(Clone, Debug)]
enum Test {
    Name(String),
    Role(fn(&Role) -> bool),
}

/// The first output of an op of this name, with just these operands.
pub fn op(name: impl Into<String>, operands: impl Operands) -> Pattern {
    Pattern::new(Kind::Op(Test::Name(name.into()), operands.into_patterns()))
}

/// As [`op`], for any op whose role passes a test.
///
/// ```
/// # use graphpass::pattern::{role, variables};
/// # use graphpass::{DType, Graph, NamedOp, Role};
/// let mut graph = Graph::new();
/// let input = graph.add("x", NamedOp::new("Input"), &[]);
/// let cast = graph.add("y", NamedOp::new("ToHalf").with_role(Role::Cast(DType::F16)), &[input.into()]);
///
/// let [x] = variables();
/// assert!(role(|role| matches!(role, Role::Cast(_)), x).at(&graph, cast).is_some());
/// ```
pub fn role(test: fn(&Role) -> bool, operands: impl Operands) -> Pattern {
    Pattern::new(Kind::Op(Test::Role(test), operands.into_patterns()))
}

/// Matches any constant, as `variable`.
///
/// ```
/// # use graphpass::pattern::{constant, op, variables};
/// # use graphpass::{Graph, NamedOp, Role};
/// let mut graph = Graph::new();
/// let input = graph.add("x", NamedOp::new("Input"), &[]);
/// let three = graph.add("three", NamedOp::new("Const").with_role(Role::Constant(3.into())), &[]);
/// let cube = graph.add("cube", NamedOp::new("Pow"), &[input.into(), three.into()]);
///
/// let [x, exponent] = variables();
/// let found = op("Pow", (x, constant(exponent))).at(&graph, cube).unwrap();
/// assert_eq!(graph.constant(found[exponent]), Some(3.into()));
/// ```
pub fn constant(variable: Variable) -> Pattern {
    Pattern::new(Kind::Constant).named(variable)
}

impl Pattern {
    fn new(kind: Kind) -> Self {
        Self { kind, names: Vec::new(), may_be_shared: false }
    }

    /// Binds a variable to the port that this part matches, so that its op can be looked at.
    ///
    /// ```
    /// # use graphpass::pattern::{op, variables};
    /// # use graphpass::{Graph, NamedOp};
    /// let graph: Graph<NamedOp> = "x = Input(); a = Elu{alpha: 2.0}(x); y = Abs(a)".parse()?;
    /// let [x, elu] = variables();
    /// let found = op("Abs", op("Elu", x).named(elu)).at(&graph, graph.find("y").unwrap()).unwrap();
    /// assert_eq!(graph.op(found[elu].node).attr("alpha"), Some(&2.0.into()));
    /// # Ok::<(), graphpass::Error>(())
    /// ```
    pub fn named(mut self, variable: Variable) -> Self {
        self.names.push(variable);
        self
    }

    /// Lets this op match though it is read more than once.
    ///
    /// ```
    /// # use graphpass::pattern::{op, variables};
    /// # use graphpass::{Graph, NamedOp};
    /// let graph: Graph<NamedOp> = "x = Input(); e = Exp(x); y = Log(e); results: e, y".parse()?;
    /// let ([x], y) = (variables(), graph.find("y").unwrap());
    /// assert!(op("Log", op("Exp", x)).at(&graph, y).is_none());
    /// assert!(op("Log", op("Exp", x).shared()).at(&graph, y).is_some());
    /// # Ok::<(), graphpass::Error>(())
    /// ```
    pub fn shared(mut self) -> Self {
        self.may_be_shared = true;
        self
    }
}

impl From<Variable> for Pattern {
    fn from(variable: Variable) -> Self {
        Self::new(Kind::Any).named(variable)
    }
}

/// Matches a constant with no axes that holds this number, rounded if its dtype is a float.
impl From<f64> for Pattern {
    fn from(number: f64) -> Self {
        Self::new(Kind::Number(number))
    }
}

/// The operands of [`op`]: one variable, number or pattern, or a tuple of up to five.
pub trait Operands {
    /// One pattern for each input slot.
    fn into_patterns(self) -> Vec<Pattern>;
}

impl<A: Into<Pattern>> Operands for A {
    fn into_patterns(self) -> Vec<Pattern> {
        vec![self.into()]
    }
}

/// For an op with more.
impl Operands for Vec<Pattern> {
    fn into_patterns(self) -> Vec<Pattern> {
        self
    }
}

macro_rules! tuples {
    ($(($($part:ident $index:tt),*))+) => {$(
        impl<$($part: Into<Pattern>),*> Operands for ($($part,)*) {
            fn into_patterns(self) -> Vec<Pattern> {
                vec![$(self.$index.into()),*]
            }
        }
    )+};
}

tuples!(() (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4));
