//! From a file's ops to the lowered set.
//!
//! Each format has tables of rules, one file for each family of ops. A rule reads a node's
//! attributes and emits kernels. It knows no shapes and no dtypes: whatever depends on them is the
//! kernel's business, when it runs.

mod attributes;
mod einsum;
mod formulas;
mod halves;
mod node;
#[cfg(feature = "onnx")]
mod onnx;
mod random;
mod structure;
#[cfg(feature = "tensorflow")]
mod tensorflow;
mod walk;

use std::sync::LazyLock;

use graphpass::Port;
use rustc_hash::FxHashMap;

use crate::Format;
use crate::exec::OpResult;
pub(crate) use node::Node;
#[cfg(feature = "tensorflow")]
pub(crate) use tensorflow::variable_of;
pub(crate) use walk::Compiler;

/// Where a node's outputs come from, in order. Outputs that nothing uses may be left off the end.
pub(crate) type Ports = Vec<Port>;

pub(crate) type Rule = fn(&Node<'_>) -> OpResult<Ports>;

/// Op names with their rules. An op outside the format's own domain is written `domain.Name`.
pub(crate) type Table = &'static [(&'static str, Rule)];

/// A format's tables, each under the title that the list of ops gives it.
type Families = &'static [(&'static str, Table)];

impl Format {
    /// The ops of this format that can run, by family.
    pub fn supported_ops(self) -> impl Iterator<Item = (&'static str, Vec<&'static str>)> {
        let names = |table: Table| table.iter().map(|&(name, _)| name).collect();
        self.families().iter().map(move |&(title, table)| (title, names(table)))
    }

    fn families(self) -> Families {
        match self {
            #[cfg(feature = "tensorflow")]
            Self::TensorFlow => tensorflow::FAMILIES,
            #[cfg(feature = "onnx")]
            Self::Onnx => onnx::FAMILIES,
        }
    }

    /// TensorFlow rounds to f16 after every op.
    fn widens_halves(self) -> bool {
        match self {
            #[cfg(feature = "tensorflow")]
            Self::TensorFlow => false,
            #[cfg(feature = "onnx")]
            Self::Onnx => true,
        }
    }

    fn rule(self, op: &str) -> Option<Rule> {
        static RULES: LazyLock<FxHashMap<(Format, &str), Rule>> = LazyLock::new(|| {
            let rules = |format: Format| {
                let entries = format.families().iter().flat_map(|&(_, table)| table);
                entries.map(move |&(name, rule)| ((format, name), rule))
            };
            Format::ALL.iter().copied().flat_map(rules).collect()
        });
        RULES.get(&(self, op)).copied()
    }

    /// Whether an attribute only repeats what the operands tell, or has no bearing on results.
    fn is_incidental(self, name: &str, value: &graphpass::Attr) -> bool {
        match self {
            #[cfg(feature = "tensorflow")]
            Self::TensorFlow => tensorflow::is_incidental(name, value),
            #[cfg(feature = "onnx")]
            Self::Onnx => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_op_has_two_rules() {
        for format in Format::ALL {
            let mut names: Vec<_> = format.supported_ops().flat_map(|(_, names)| names).collect();
            names.sort_unstable();
            let repeated: Vec<_> = names.windows(2).filter(|pair| pair[0] == pair[1]).collect();
            assert!(repeated.is_empty(), "{format:?} lowers these twice: {repeated:?}");
        }
    }
}
