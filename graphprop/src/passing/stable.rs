//! Repeating a step until nothing changes.

use ndtensor::{DType, Tensor};

use super::Rule;
use crate::{Error, Features, Graph, NodeId, Result, memory, rows};

impl Graph {
    /// Repeats [`update_all`](Self::update_all) until no node feature changes by more than
    /// `tolerance`, and returns the number of steps. Integers must not change at all.
    ///
    /// A step leaves out the nodes whose own values and whose predecessors' did not change, so the
    /// rule must depend on nothing but features.
    ///
    /// ```
    /// use graphprop::{Graph, Message, Operand, Reducer, Reduction::Min, Rule};
    ///
    /// let mut roads = Graph::from_edges(3, [(0, 1), (1, 2), (0, 2)])?;
    /// roads.edge_data_mut().insert("km", [2f32, 3.0, 9.0].into())?;
    /// roads.node_data_mut().insert("distance", [0.0, f32::INFINITY, f32::INFINITY].into())?;
    ///
    /// let via = Message::add(Operand::src("distance"), Operand::edge("km"));
    /// roads.propagate_until_stable(&Rule::new(via, Reducer::combine("distance", Min, Min)), 0.0, 100)?;
    /// assert_eq!(roads.node_data().get("distance")?, &[0f32, 2.0, 5.0].into());
    /// # Ok::<(), graphprop::Error>(())
    /// ```
    ///
    /// # Errors
    /// As `update_all`, and if values still change after `max_steps`. They stay as they are then.
    pub fn propagate_until_stable(
        &mut self,
        rule: &Rule,
        tolerance: f64,
        max_steps: usize,
    ) -> Result<usize> {
        self.propagate_until_stable_or(rule, tolerance, max_steps, || false)
    }

    /// As [`propagate_until_stable`](Self::propagate_until_stable), but asks `should_stop` after each step.
    ///
    /// ```
    /// use graphprop::{Error, Graph, Message, Operand, Reducer, Rule};
    ///
    /// // Two nodes that swap their values for ever.
    /// let mut pair = Graph::from_edges(2, [(0, 1), (1, 0)])?;
    /// pair.node_data_mut().insert("x", [1f32, 2.0].into())?;
    /// let swap = Rule::new(Message::copy(Operand::src("x")), Reducer::sum("x"));
    /// let outcome = pair.propagate_until_stable_or(&swap, 0.0, 100, || true);
    /// assert!(matches!(outcome, Err(Error::NotStable { steps: 1, changed: 2 })));
    /// # Ok::<(), graphprop::Error>(())
    /// ```
    ///
    /// # Errors
    /// A stop is an error, as if `max_steps` were over.
    pub fn propagate_until_stable_or(
        &mut self,
        rule: &Rule,
        tolerance: f64,
        max_steps: usize,
        mut should_stop: impl FnMut() -> bool,
    ) -> Result<usize> {
        let mut active = memory::count_up(self.node_count())?;
        let (mut is_active, mut changed) = (memory::zeroed(self.node_count())?, active.len());
        for step in 1..=max_steps {
            let before = watched_rows(&self.node_data, rule, &active)?;
            // The index of the whole graph is ready, and a part's would have to be copied.
            match active.len() > self.node_count() / 2 {
                true => self.update_all(rule)?,
                false => self.pull(&active, rule)?,
            }
            let changes =
                changes(&before, &watched_rows(&self.node_data, rule, &active)?, active.len())?;
            changed = changes.iter().filter(|&&change| change > tolerance).count();
            if changed == 0 {
                return Ok(step);
            }
            if should_stop() {
                return Err(Error::NotStable { steps: step, changed });
            }
            let (outgoing, mut next) = (self.outgoing()?, Vec::new());
            for (node, _) in active.iter().zip(changes).filter(|&(_, change)| change > 0.0) {
                let affected = outgoing.neighbours_of(*node).iter().chain([node]).copied();
                let is_new =
                    |&node: &NodeId| !std::mem::replace(&mut is_active[node as usize], true);
                memory::extend(&mut next, affected.filter(is_new))?;
            }
            next.iter().for_each(|&node| is_active[node as usize] = false);
            next.sort_unstable();
            active = next;
        }
        Err(Error::NotStable { steps: max_steps, changed })
    }
}

fn watched_rows(features: &Features, rule: &Rule, nodes: &[NodeId]) -> Result<Vec<Tensor>> {
    let is_watched = |(name, _): &(&str, _)| rule.only_output().is_none_or(|only| only == *name);
    features.iter().filter(is_watched).map(|(_, table)| rows::gather(table, nodes)).collect()
}

/// The largest change in each row, which is infinite for what is no float.
fn changes(before: &[Tensor], after: &[Tensor], count: usize) -> Result<Vec<f64>> {
    let mut changes = memory::zeroed(count)?;
    let is_alike =
        |(old, new): (&Tensor, &Tensor)| (old.dtype(), old.shape()) == (new.dtype(), new.shape());
    if before.len() != after.len() || !before.iter().zip(after).all(is_alike) {
        changes.fill(f64::INFINITY);
        return Ok(changes);
    }
    for (old, new) in before.iter().zip(after).filter(|(old, _)| !old.is_empty()) {
        let width = rows::width(old);
        let mut note =
            |at: usize, change: f64| changes[at / width] = change.max(changes[at / width]);
        if old.dtype().is_float() {
            let (old, new) = (old.cast(DType::F64)?, new.cast(DType::F64)?);
            for (at, (a, b)) in
                old.as_slice::<f64>()?.iter().zip(new.as_slice::<f64>()?).enumerate()
            {
                // `max` passes over the NaN that two equal infinities leave.
                note(at, if a.is_nan() == b.is_nan() { (a - b).abs() } else { f64::INFINITY });
            }
        } else {
            ndtensor::dispatch!(old.dtype(), T => {
                let pairs = old.as_slice::<T>()?.iter().zip(new.as_slice::<T>()?).enumerate();
                pairs.filter(|(_, (a, b))| a != b).for_each(|(at, _)| note(at, f64::INFINITY));
            });
        }
    }
    Ok(changes)
}
