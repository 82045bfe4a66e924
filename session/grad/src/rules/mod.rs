//! The gradient of each op, by family.

mod arithmetic;
mod attention;
mod functions;
mod indexing;
mod linalg;
mod lists;
mod movement;
mod norms;
mod products;
mod recurrent;
mod reductions;
mod signal;
mod windows;

use std::any::{Any, TypeId};
use std::sync::LazyLock;

use runtime::control::first_argument;
use runtime::{Op, OpResult, bail};
use rustc_hash::FxHashMap;

use crate::backward::Backward;
use crate::control::through_bodies;
use crate::loops::through_loop;
use crate::wiring::Wiring;

type Rule = Box<dyn Fn(&dyn Any, &Backward) -> OpResult<()> + Send + Sync>;

#[derive(Default)]
struct Rules(FxHashMap<TypeId, (&'static str, Rule)>);

impl Rules {
    fn add<K: Op>(&mut self, rule: fn(&K, &Backward) -> OpResult<()>) {
        let rule: Rule =
            Box::new(move |op, at| op.downcast_ref().map_or(Ok(()), |op| rule(op, at)));
        let name = std::any::type_name::<K>();
        assert!(self.0.insert(TypeId::of::<K>(), (name, rule)).is_none(), "{name} has two rules");
    }
}

static RULES: LazyLock<Rules> = LazyLock::new(|| {
    let mut rules = Rules::default();
    let families = [
        arithmetic::add,
        attention::add,
        functions::add,
        indexing::add,
        linalg::add,
        lists::add,
        movement::add,
        norms::add,
        products::add,
        recurrent::add,
        reductions::add,
        signal::add,
        windows::add,
    ];
    families.into_iter().for_each(|add: fn(&mut Rules)| add(&mut rules));
    rules
});

#[cfg(test)]
pub fn listed() -> impl Iterator<Item = (TypeId, &'static str)> {
    RULES.0.iter().map(|(&kind, &(name, _))| (kind, name))
}

pub fn apply(op: &dyn Op, at: &Backward) -> OpResult<()> {
    let any: &dyn Any = op;
    if let Some((_, rule)) = RULES.0.get(&any.type_id()) {
        rule(any, at)
    } else if op.as_view().is_some() {
        let [x] = at.operands()?;
        at.give(0, || at.g().shaped_like(x));
        Ok(())
    } else if let Some(first) = first_argument(at.node) {
        through_bodies(at, first)
    } else if let Some(wiring) = Wiring::of(at.node, at.inputs.len()) {
        through_loop(at, wiring)
    } else {
        no_gradient()
    }
}

fn no_gradient<T>() -> OpResult<T> {
    bail!("this op has no gradient")
}

/// The rule of an op whose first result is its first operand.
fn unchanged<K>(_: &K, at: &Backward) -> OpResult<()> {
    at.give(0, || at.g());
    Ok(())
}
