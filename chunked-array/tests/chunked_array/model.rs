//! Random sequences of operations, against a `Vec` of all the slots and a length.

use std::fmt::Debug;
use std::io::Write;

use chunked_array::ChunkedArray;
use proptest::prelude::*;

#[derive(Clone, Debug)]
enum Step {
    Push(u8),
    ExtendFromSlice(Vec<u8>),
    Extend(Vec<u8>),
    Append(Vec<u8>),
    Pop,
    Resize(usize, u8),
    AddChunk,
    SetSlot(usize, usize, u8),
    Advance(usize),
    BumpElements,
    BumpChunks,
    BumpSlots,
    Clone,
    Clear,
    Release,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let values = || prop::collection::vec(any::<u8>(), 0..20);
    let rare = vec![
        Step::BumpElements,
        Step::BumpChunks,
        Step::BumpSlots,
        Step::Clone,
        Step::Clear,
        Step::Release,
    ];
    let step = prop_oneof![
        any::<u8>().prop_map(Step::Push),
        values().prop_map(Step::ExtendFromSlice),
        values().prop_map(Step::Extend),
        values().prop_map(Step::Append),
        Just(Step::Pop),
        (0..40usize, any::<u8>()).prop_map(|(len, value)| Step::Resize(len, value)),
        Just(Step::AddChunk),
        Just(Step::AddChunk),
        (0..12usize, 0..6usize, any::<u8>()).prop_map(|(c, o, v)| Step::SetSlot(c, o, v)),
        (0..8usize).prop_map(Step::Advance),
        prop::sample::select(rare),
    ];
    prop::collection::vec(step, 0..30)
}

struct Model {
    chunk_size: usize,
    slots: Vec<u8>,
    len: usize,
    /// The slots that stay when the array is shortened.
    added: usize,
}

impl Model {
    fn new(chunk_size: usize, chunk_count: usize) -> Self {
        let added = chunk_size * chunk_count;
        Self { chunk_size, slots: vec![0; added], len: 0, added }
    }

    fn add_chunk(&mut self) {
        self.slots.resize(self.slots.len() + self.chunk_size, 0);
    }

    fn shorten(&mut self, len: usize) {
        self.len = len;
        self.slots.truncate(len);
        self.slots.resize(len.next_multiple_of(self.chunk_size).max(self.added), 0);
    }

    fn append(&mut self, values: &[u8]) {
        for &value in values {
            if self.len == self.slots.len() {
                self.add_chunk();
            }
            self.slots[self.len] = value;
            self.len += 1;
        }
    }
}

fn bump<'a>(ours: impl Iterator<Item = &'a mut u8>, model: &'a mut [u8]) {
    ours.chain(model).for_each(|value| *value = value.wrapping_add(1));
}

fn apply(step: Step, array: &mut ChunkedArray<u8>, model: &mut Model) {
    match step {
        Step::Push(value) => {
            array.push(value);
            model.append(&[value]);
        }
        Step::ExtendFromSlice(values) => {
            array.extend_from_slice(&values);
            model.append(&values);
        }
        Step::Extend(values) => {
            array.extend(&values);
            model.append(&values);
        }
        Step::Append(values) => {
            let mut other = ChunkedArray::new(3).unwrap();
            other.write_all(&values).unwrap();
            array.append(&mut other);
            assert_eq!((other.len(), other.chunk_size()), (0, 3));
            model.append(&values);
        }
        Step::Pop => {
            assert_eq!(array.pop(), model.slots[..model.len].last().copied());
            model.len.checked_sub(1).into_iter().for_each(|len| model.shorten(len));
        }
        Step::Resize(len, value) => {
            array.resize(len, value);
            match len.checked_sub(model.len) {
                Some(more) => model.append(&vec![value; more]),
                None => model.shorten(len),
            }
        }
        Step::AddChunk => {
            array.add_chunk();
            model.add_chunk();
            model.added = model.slots.len();
        }
        Step::SetSlot(chunk, offset, value) => {
            let mut chunks = model.slots.chunks_mut(model.chunk_size);
            let written =
                chunks.nth(chunk).and_then(|c| c.get_mut(offset)).map(|slot| *slot = value);
            assert_eq!(array.set_slot(chunk, offset, value).ok(), written);
        }
        Step::Advance(count) => {
            let fits = model.len + count <= model.slots.len();
            assert_eq!(array.advance(count).is_ok(), fits);
            model.len += if fits { count } else { 0 };
        }
        Step::BumpElements => bump(array.iter_mut().rev(), &mut model.slots[..model.len]),
        Step::BumpChunks => bump(array.chunks_mut().flatten(), &mut model.slots[..model.len]),
        Step::BumpSlots => bump(array.slots_mut().unwrap().flatten(), &mut model.slots),
        Step::Clone => *array = array.clone(),
        Step::Clear => {
            array.clear();
            *model = Model::new(model.chunk_size, 1);
        }
        Step::Release => {
            array.release();
            *model = Model::new(model.chunk_size, 0);
        }
    }
}

/// Takes items from both ends in turn, checking the length at each step.
fn assert_same<T: PartialEq + Debug>(
    mut ours: impl DoubleEndedIterator<Item = T> + ExactSizeIterator,
    mut model: impl DoubleEndedIterator<Item = T> + ExactSizeIterator,
) {
    for _ in 0..=model.len() / 2 {
        assert_eq!(ours.len(), model.len());
        assert_eq!((ours.next(), ours.next_back()), (model.next(), model.next_back()));
    }
}

fn check(array: &mut ChunkedArray<u8>, model: &mut Model) {
    let mut slots = vec![1; model.slots.len()];
    array.copy_slots_to_slice(&mut slots).unwrap();
    assert_eq!(slots, model.slots);
    assert_eq!(array.chunk_count(), slots.len() / model.chunk_size);

    let elements = &mut model.slots[..model.len];
    for index in 0..slots.len() + 2 {
        assert_eq!(array.get(index), elements.get(index));
        assert_eq!(array.get_mut(index), elements.get_mut(index));
    }
    assert_same(array.iter(), elements.iter());
    assert_same(array.clone().into_iter(), elements.iter().copied());
    assert_same(array.chunks(), elements.chunks(model.chunk_size));
    assert_same(array.chunks_mut(), elements.chunks_mut(model.chunk_size));
    assert_eq!(
        array.last_chunk_len(),
        elements.chunks(model.chunk_size).last().map_or(0, <[_]>::len)
    );
    assert_eq!(array.to_vec().unwrap(), elements);
    assert_eq!(array.clone().into_vec().unwrap(), elements);
    assert_eq!(*array, elements.iter().copied().collect());
    assert_eq!(*array, ChunkedArray::from(elements.to_vec()));
    assert_eq!(format!("{array:?}"), format!("{elements:?}"));
    #[cfg(feature = "serde")]
    {
        let json = serde_json::to_string(elements).unwrap();
        assert_eq!(serde_json::to_string(array).unwrap(), json);
        assert_eq!(*array, serde_json::from_str(&json).unwrap());
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn behaves_as_the_model(chunk_size in 1..6usize, steps in steps()) {
        let (mut array, mut model) = (ChunkedArray::new(chunk_size)?, Model::new(chunk_size, 1));
        for step in steps {
            apply(step, &mut array, &mut model);
            check(&mut array, &mut model);
        }
    }
}
