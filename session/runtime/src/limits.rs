//! Bounds on what a model may ask for.

/// How much a model may ask for. Past a limit, loading or the run fails with an error that says so.
///
/// ```
/// # use runtime as session;
/// let limits = session::Limits::default().tensor_bytes(64 << 20).run_bytes(256 << 20);
/// assert_eq!(limits.nesting, 64);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub struct Limits {
    /// What [`tensor_bytes`](Self::tensor_bytes()) set.
    pub tensor_bytes: usize,
    /// What [`run_bytes`](Self::run_bytes()) set.
    pub run_bytes: usize,
    /// What [`nesting`](Self::nesting()) set.
    pub nesting: usize,
}

const GIB: usize = 1 << 30;

impl Default for Limits {
    fn default() -> Self {
        Self { tensor_bytes: GIB.saturating_mul(2), run_bytes: GIB.saturating_mul(16), nesting: 64 }
    }
}

impl Limits {
    /// The default limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// The size of the largest tensor that an op may make, or that a constant in a file may expand
    /// to. The default is 2 GiB.
    pub fn tensor_bytes(mut self, bytes: usize) -> Self {
        self.tensor_bytes = bytes;
        self
    }

    /// The size of all the values that one run holds at a time, weights aside. The default is 16 GiB.
    pub fn run_bytes(mut self, bytes: usize) -> Self {
        self.run_bytes = bytes;
        self
    }

    /// How deep a file may nest functions, and the bodies of branches and loops. The default is 64,
    /// and more than 100 counts as 100.
    pub fn nesting(mut self, depth: usize) -> Self {
        self.nesting = depth;
        self
    }
}
