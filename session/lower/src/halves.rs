//! Keeps an ONNX model's f16 values in f32 from one op to the next, as ONNX Runtime does.
//!
//! An op gets its operands widened and its result narrowed. The next op reads the result from before
//! the narrowing, so that is pruned. What is left fuses and packs like a model in f32.

use graphpass::{Facts, Operator, Port, Role};
use ndtensor::DType;
use ops::elementwise::CastOnly;
use runtime::OpResult;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::node::{Node, Ports};

/// What ONNX Runtime does with an op on f16. Each ONNX rule says.
#[derive(Clone, Copy, PartialEq)]
pub enum OnF16 {
    /// It works on the f16 values, as all of TensorFlow's ops do.
    Keep,
    /// It works in f32, and its first result has the dtype of its data.
    Widen,
    /// The same, if its second operand is f16 too: its result has that one's dtype.
    WidenByScale,
    /// It rounds nothing, and works in f32 only where its data is there already.
    Follow,
    /// It reads the f32 values if there are any, and its result has a dtype of its own.
    Read,
}

#[derive(Default)]
pub struct Halves {
    /// For a lowered value in f16, the same in f32.
    wide: FxHashMap<Port, Port>,
    /// Those of them that were computed in f32.
    narrowed: FxHashSet<Port>,
}

impl Halves {
    pub fn lower(
        &mut self,
        node: &mut Node,
        (on_f16, facts): (OnF16, &Facts),
        rule: impl FnOnce(&Node) -> OpResult<Ports>,
    ) -> OpResult<Ports> {
        let dtype = |slot| facts.of(node.source_input(slot)?).dtype();
        let is_wide = |slot| node.unread(slot).is_some_and(|port| self.narrowed.contains(&port));
        let keeps_half = matches!(node.op().role(), Role::Cast(DType::F16));
        if keeps_half && is_wide(0) {
            return rule(node).and(node.inputs());
        }
        // An op that works in f32 reads what was there before a cast to f16, which may not fit one.
        // Only a cast straight back to f32 says that the rounding is meant.
        if let Some(source @ (DType::F32 | DType::F64 | DType::I32 | DType::I64)) = dtype(0)
            && let Some(port) = node.unread(0).filter(|_| keeps_half && on_f16 == OnF16::Read)
            && !node.is_read_by(&Role::Cast(DType::F32))
        {
            let results = rule(node)?;
            let wide = match source {
                DType::F32 => port,
                _ => node.emit(CastOnly(source, DType::F32), [port]),
            };
            self.wide.insert(results[0], wide);
            return Ok(results);
        }
        let is_f16 = |slot| is_wide(slot) || dtype(slot) == Some(DType::F16);
        let widens = match on_f16 {
            OnF16::Keep => false,
            OnF16::Widen => is_f16(0),
            OnF16::WidenByScale => is_f16(0) && is_f16(1),
            OnF16::Follow => (0..node.input_count()).any(is_wide),
            OnF16::Read => is_wide(0),
        };
        let has_other_results = (1..node.output_count()).any(|output| node.is_used(output));
        if !widens || (has_other_results && !matches!(node.op().role(), Role::Split { .. })) {
            return rule(node);
        }

        let (widen, narrow) = (CastOnly(DType::F16, DType::F32), CastOnly(DType::F32, DType::F16));
        let operand = |slot| {
            let port = node.unread(slot)?;
            Some(match dtype(slot) {
                Some(other) if other != DType::F16 => port,
                _ => *self.wide.entry(port).or_insert_with(|| node.emit(widen, [port])),
            })
        };
        node.operands = Some((0..node.input_count()).map(operand).collect());
        let mut results = rule(node)?;
        for result in results.iter_mut().filter(|_| on_f16 != OnF16::Read) {
            let wide = std::mem::replace(result, node.emit(narrow, [*result]));
            self.wide.insert(*result, wide);
            self.narrowed.insert(*result);
        }
        Ok(results)
    }
}
