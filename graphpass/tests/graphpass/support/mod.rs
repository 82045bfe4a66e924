//! A small op set, with its dialect and kernels, and a way to write its graphs as text.

pub mod ops;
mod text;

pub use text::{assert_graph, parse};

use graphpass::{DeclaredShapes, NamedOp, PassManager};

pub type Manager = PassManager<'static, NamedOp>;

/// Gives a manager all that passes can use, and has it validate after each.
pub fn equipped(manager: Manager) -> Manager {
    let manager = manager.with_dialect(&ops::Toy).with_evaluator(&ops::Toy);
    manager.with_declared_shapes(DeclaredShapes::Trust).with_validation(true)
}
