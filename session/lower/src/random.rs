//! Where the random ops of all formats get their keys and counters.

use std::hash::{BuildHasher, RandomState};

use graphpass::Port;
use ops_extra::random::{Advance, Stream};
use runtime::OpResult;
use rustc_hash::FxBuildHasher;

use crate::node::Node;

/// A key, and a counter that is new on each run. Without a `seed` of its own the node takes the
/// session's, or failing that an unpredictable one.
pub fn fresh_key(n: &Node, seed: Option<[u64; 2]>) -> OpResult<[Port; 2]> {
    let environment = n.environment();
    let stream =
        environment.resources.get_or_create(&format!("random {seed:?} {}", n.name()), || {
            let shared = environment.seed.unwrap_or_else(|| RandomState::new().hash_one(()));
            Stream::new(seed.unwrap_or([shared, FxBuildHasher.hash_one(n.name())]))
        })?;
    // The node's inputs tie the draw to its branch, and to each iteration of its loop.
    let ports = n.emit_many(Advance(stream), (0..n.input_count()).map(|slot| n.optional(slot)), 2);
    Ok([ports[0], ports[1]])
}
