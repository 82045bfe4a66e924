//! The text form of a graph, which `Display` writes and [`Graph::parse`](crate::Graph::parse) reads.
//!
//! ```text
//! x = Input()
//! half = Const{value: float32[] 0.5}()     # details follow the op's name
//! check = Assert(x)
//! parts = Split(x, _, ^check)              # an unconnected input, and a control input
//! "y:first" = Call(parts:1) {              # output 1, and a body
//!     a = Input()
//!     parameters: a
//!     results: a
//! }
//! parameters: x
//! results: half, y = "y:first"             # the second has a name of its own
//! targets: check
//! ```
//!
//! A `;` ends a statement as a new line does, and nodes may come in any order. A body without a
//! line of parameters takes its nodes of that role. A body that was written before is `{as 0}`,
//! which counts the bodies from the top.
//!
//! The elements of a tensor of more than eight are written only with `{:#}`. Roles, versions,
//! devices and the names of tensors are not written: whoever parses the text supplies them.
//!
//! So a pass is tested as text before and after:
//!
//! ```
//! use graphpass::passes::CancelPairs;
//! use graphpass::{Graph, NamedOp, PassManager, Role};
//!
//! let parse = |text| Graph::parse(text, |op| Ok(match op.name {
//!     "Neg" => NamedOp::new("Neg").with_role(Role::Neg),
//!     _ => op.text.parse()?,
//! }));
//! let mut graph = parse("x = Input(); a = Neg(x); b = Neg(a); y = Sin(b); results: y")?;
//! PassManager::new().pass(CancelPairs).run(&mut graph)?;
//! assert_eq!(graph.diff(&parse("x = Input(); y = Sin(x); results: y")?), None);
//! # Ok::<(), graphpass::Error>(())
//! ```

mod attrs;
mod diff;
mod parse;
mod scanner;
mod write;

pub use diff::Diff;
pub use parse::OpText;
