//! A summary for people, and for scripts.

use std::fmt;

use graphpass::{Dim, Fact};
use serde_json::{Map, Value, json};

use super::summary::{Entry, Interface, Summary};
use crate::table::Align::{Left, Right};
use crate::table::Table;

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} nodes", self.format, self.nodes)?;
        if self.nodes_in_bodies > 0 {
            write!(f, ", and {} in functions, branches and loops", self.nodes_in_bodies)?;
        }
        let size = &self.parameters;
        writeln!(f, "\nParameters: {} values, {}\n", size.elements, in_units(size.bytes))?;

        if self.signatures.is_empty() {
            writeln!(f, "Inputs and outputs:\n{}", self.default)?;
        }
        for (name, interface) in &self.signatures {
            writeln!(f, "Signature {name}:\n{interface}")?;
        }
        let mut ops = Table::new([("count", Right), ("op", Left)]);
        self.ops.iter().for_each(|(op, count)| ops.push([count, op]));
        writeln!(f, "Ops:\n{ops}")?;

        if self.unsupported.is_empty() {
            return writeln!(f, "All ops are supported.");
        }
        writeln!(f, "Not supported, which matters only to the fetches that need them:")?;
        self.unsupported.iter().try_for_each(|refusal| writeln!(f, "- {refusal}"))
    }
}

impl fmt::Display for Interface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = Table::new(["", "name", "type", ""].map(|title| (title, Left)));
        for (kind, entries) in [("input", &self.inputs), ("output", &self.outputs)] {
            for Entry { name, tensor, fact, value_type, quantization, has_default } in entries {
                let shown = value_type
                    .as_ref()
                    .map_or_else(|| without_symbols(fact).to_string(), ToString::to_string);
                let alias = (name != tensor).then_some(tensor.as_str());
                let meaning =
                    quantization.map(|(scale, zero)| format!("scale {scale}, zero point {zero}"));
                let notes = [alias, has_default.then_some("optional"), meaning.as_deref()];
                let notes: Vec<_> = notes.into_iter().flatten().collect();
                table.push([&kind, name, &shown, &notes.join(", ")]);
            }
        }
        table.fmt(f)
    }
}

/// The symbols that inference makes up mean nothing to the model's owner.
fn without_symbols(fact: &Fact) -> Fact {
    let plain = |dim: &Dim| if let Dim::Symbol(_) = dim { Dim::Unknown } else { dim.clone() };
    let dtype = Fact::UNKNOWN.with_dtype(fact.dtype());
    fact.shape().into_iter().map(|dims| dims.iter().map(plain)).fold(dtype, Fact::with_shape)
}

fn in_units(bytes: usize) -> String {
    match bytes.checked_ilog(1024).unwrap_or(0).min(3) {
        0 => format!("{bytes} bytes"),
        power => {
            let unit = ["KiB", "MiB", "GiB"][power as usize - 1];
            format!("{:.1} {unit}", bytes as f64 / 1024f64.powi(power as i32))
        }
    }
}

impl Summary {
    pub fn to_json(&self) -> Value {
        let signatures = self.signatures.iter().map(|(name, Interface { inputs, outputs })| {
            (name.clone(), json!({"inputs": entries(inputs), "outputs": entries(outputs)}))
        });
        let ops = self.ops.iter().map(|(op, count)| (op.clone(), json!(count)));
        let unsupported = (self.unsupported.iter())
            .map(|refusal| json!({"op": refusal.op, "node": refusal.node, "cause": refusal.cause}));
        json!({
            "format": self.format, "nodes": self.nodes, "nodes_in_bodies": self.nodes_in_bodies,
            "inputs": entries(&self.default.inputs), "outputs": entries(&self.default.outputs),
            "signatures": signatures.collect::<Map<_, _>>(), "ops": ops.collect::<Map<_, _>>(),
            "parameters": self.parameters.elements, "parameter_bytes": self.parameters.bytes,
            "unsupported": unsupported.collect::<Value>(),
        })
    }
}

/// A dimension is a number, a name or `null`. So is a shape of unknown rank.
fn entries(entries: &[Entry]) -> Value {
    let dim = |dim: &Dim| match dim {
        Dim::Named(name) => json!(**name),
        _ => json!(dim.known()),
    };
    let entry = |Entry { name, tensor, fact, value_type, quantization, has_default }: &Entry| {
        let mut entry = json!({
            "name": name, "tensor": tensor, "optional": has_default,
            "dtype": fact.dtype().map(|dtype| dtype.to_string()),
            "shape": fact.shape().map(|dims| dims.iter().map(dim).collect::<Value>()),
        });
        if let Some(value_type) = value_type {
            entry["type"] = json!(value_type.to_string());
        }
        if let Some((scale, zero_point)) = quantization {
            entry["quantization"] = json!({"scale": scale, "zero_point": zero_point});
        }
        entry
    };
    entries.iter().map(entry).collect()
}
