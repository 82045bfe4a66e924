//! Small sets of conditions, each stored once, so that most comparisons are of two integers.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::NodeId;

/// The most atoms in a union. A node whose set would be larger gets an atom of its own instead,
/// which loses precision and keeps the analysis linear.
const MAX_ATOMS: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Atom {
    /// The node is live or, in a set of effects, it is done.
    Node(NodeId),
    /// The predicate with this number has this value.
    Test(u32, bool),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SetId(u32);

impl SetId {
    pub(crate) const EMPTY: SetId = SetId(0);
}

pub(crate) struct Sets {
    members: Vec<Rc<[Atom]>>,
    ids: FxHashMap<Rc<[Atom]>, SetId>,
}

impl Sets {
    pub(super) fn new() -> Self {
        Sets { members: vec![Rc::from([])], ids: FxHashMap::default() }
    }

    /// The atoms of a set, sorted.
    pub(crate) fn atoms(&self, set: SetId) -> &[Atom] {
        &self.members[set.0 as usize]
    }

    pub(super) fn intern(&mut self, atoms: impl IntoIterator<Item = Atom>) -> SetId {
        let mut atoms: SmallVec<[Atom; 2 * MAX_ATOMS]> = atoms.into_iter().collect();
        atoms.sort_unstable();
        atoms.dedup();
        if atoms.is_empty() {
            return SetId::EMPTY;
        }
        if let Some(&known) = self.ids.get(&atoms[..]) {
            return known;
        }
        let (id, atoms) = (SetId(self.members.len() as u32), Rc::<[Atom]>::from(&atoms[..]));
        self.members.push(atoms.clone());
        self.ids.insert(atoms, id);
        id
    }

    pub(super) fn with(&mut self, set: SetId, atom: Atom) -> SetId {
        let atoms = self.members[set.0 as usize].clone();
        self.intern(atoms.iter().copied().chain([atom]))
    }

    /// The set that stands for `node` itself.
    pub(super) fn own(&mut self, node: NodeId) -> SetId {
        self.intern([Atom::Node(node)])
    }

    /// The union of the sets that `node` inherits, or its own set if that would be too large.
    pub(super) fn union(&mut self, node: NodeId, sets: impl IntoIterator<Item = SetId>) -> SetId {
        let mut union = SetId::EMPTY;
        for set in sets {
            if union == SetId::EMPTY {
                union = set;
            } else if set != union && set != SetId::EMPTY {
                let [a, b] = [union, set].map(|set| self.members[set.0 as usize].clone());
                union = self.intern(a.iter().chain(b.iter()).copied());
            }
            if self.atoms(union).len() > MAX_ATOMS {
                return self.own(node);
            }
        }
        union
    }

    pub(super) fn intersection(&mut self, a: SetId, b: SetId) -> SetId {
        let [a, b] = [a, b].map(|set| self.members[set.0 as usize].clone());
        self.intern(a.iter().copied().filter(|atom| b.contains(atom)))
    }

    /// Whether the set wants one predicate both true and false.
    pub(super) fn is_contradictory(&self, set: SetId) -> bool {
        self.atoms(set).windows(2).any(|pair| are_opposite(pair[0], pair[1]))
    }

    /// Whether the sets differ only in the value of one predicate.
    pub(super) fn are_complementary(&self, a: SetId, b: SetId) -> bool {
        let (a, b) = (self.atoms(a), self.atoms(b));
        let mut differences = a.iter().zip(b).filter(|(a, b)| a != b);
        a.len() == b.len()
            && differences.next().is_some_and(|(&a, &b)| are_opposite(a, b))
            && differences.next().is_none()
    }
}

fn are_opposite(a: Atom, b: Atom) -> bool {
    matches!((a, b), (Atom::Test(p, x), Atom::Test(q, y)) if p == q && x != y)
}
