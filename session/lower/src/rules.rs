//! A format's rules. Each reads a node's attributes and emits ops. It knows no shapes and no
//! dtypes: whatever depends on them is the op's business, when it runs.

use graphpass::Attr;
use runtime::OpResult;
use rustc_hash::FxHashMap;

use crate::halves::OnF16;
use crate::node::{Node, Ports};

pub type Rule = fn(&Node) -> OpResult<Ports>;

#[derive(Default)]
pub struct RuleSet {
    /// The names of the ops in each family. One outside the format's own domain is `domain.Name`.
    pub families: Vec<(&'static str, Vec<&'static str>)>,
    pub(super) rules: FxHashMap<&'static str, (OnF16, Rule)>,
    /// Whether an attribute only repeats what the operands tell, or has no bearing on results.
    pub(super) is_incidental: Option<fn(&str, &Attr) -> bool>,
}

impl RuleSet {
    /// Ops that share a rule share its entry, with spaces between their names.
    pub fn with(mut self, family: &'static str, rules: Vec<(&'static str, OnF16, Rule)>) -> Self {
        let each = rules.iter().flat_map(|&(names, on_f16, rule)| {
            names.split(' ').map(move |name| (name, on_f16, rule))
        });
        self.families.push((family, each.clone().map(|rule| rule.0).collect()));
        for (name, on_f16, rule) in each {
            assert!(self.rules.insert(name, (on_f16, rule)).is_none(), "{name} has two rules");
        }
        self
    }
}

/// The rule of an op on image files, in a build that has no codecs.
#[cfg(all(not(feature = "image-files"), any(feature = "onnx", feature = "tensorflow")))]
pub fn lacks_image_files(_: &Node) -> OpResult<Ports> {
    runtime::bail!("this op needs the feature `image-files` of tensorill-session")
}
