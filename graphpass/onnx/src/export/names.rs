//! Names that are unique across a model's graphs, as ONNX demands of nested ones.

use std::collections::HashMap;

#[derive(Default)]
pub(super) struct Names {
    /// Each name in use, with the last suffix that was tried on it.
    taken: HashMap<String, usize>,
}

impl Names {
    /// Keeps a name from being claimed.
    pub fn reserve(&mut self, name: &str) {
        self.taken.entry(name.to_owned()).or_default();
    }

    /// The wanted name, or the nearest free one.
    pub fn claim(&mut self, wanted: &str) -> String {
        let wanted = if wanted.is_empty() { "unnamed" } else { wanted };
        let mut name = wanted.to_owned();
        while self.taken.contains_key(&name) {
            let suffix = self.taken.entry(wanted.to_owned()).or_default();
            *suffix += 1;
            name = format!("{wanted}_{suffix}");
        }
        self.reserve(&name);
        name
    }
}
