//! Counts, addresses and coalescing, on chunks of three.

use chunked_array::{ChunkedArray, Error};
use proptest::prelude::*;

const SIZE: usize = 3;
const VALUES: [i32; 7] = [1, 5, 2, 4, 9, 8, 7];

fn holding(values: &[i32]) -> ChunkedArray<i32> {
    let mut array = ChunkedArray::new(SIZE).unwrap();
    values.iter().for_each(|&value| array.push(value));
    array
}

#[test]
fn a_chunk_size_of_zero_is_refused() {
    assert_eq!(ChunkedArray::<i32>::new(0), Err(Error::ZeroChunkSize));
}

#[test]
fn an_impossible_chunk_size_is_refused() {
    assert!(matches!(ChunkedArray::<i32>::new(usize::MAX), Err(Error::OutOfMemory { .. })));
}

#[test]
fn the_chunk_size_is_the_one_given() {
    for size in 1..10 {
        assert_eq!(ChunkedArray::<i32>::new(size).unwrap().chunk_size(), size);
    }
}

#[test]
fn the_chunk_size_never_changes() {
    for len in 0..3 * SIZE {
        assert_eq!(holding(&vec![0; len]).chunk_size(), SIZE);
    }
}

#[test]
fn a_chunk_is_added_only_when_needed() {
    let mut array = holding(&[]);
    assert_eq!(array.chunk_count(), 1);
    for index in 0..3 * SIZE {
        array.push(0);
        assert_eq!(array.chunk_count(), index / SIZE + 1);
    }
}

#[test]
fn len_counts_pushes() {
    for len in 0..3 * SIZE {
        assert_eq!(holding(&vec![0; len]).len(), len);
    }
}

#[test]
fn coalescing_gives_what_was_pushed() {
    let mut copy = [0; VALUES.len()];
    holding(&VALUES).copy_to_slice(&mut copy).unwrap();
    assert_eq!(copy, VALUES);
}

#[test]
fn coalescing_checks_the_length_of_its_target() {
    let (array, mut target) = (holding(&VALUES), [0; 8]);
    let mismatch = |expected| Err(Error::LengthMismatch { expected, found: 8 });
    assert_eq!(array.copy_to_slice(&mut target), mismatch(7));
    assert_eq!(array.copy_slots_to_slice(&mut target), mismatch(9));
}

#[test]
fn a_cleared_array_can_be_filled_again() {
    let mut array = holding(&VALUES);
    assert_eq!(array.to_vec().unwrap(), VALUES);
    array.clear();
    array.extend([1, 2, 5, -1]);
    assert_eq!(array.to_vec().unwrap(), [1, 2, 5, -1]);
}

#[test]
fn release_can_be_repeated() {
    let mut array = holding(&VALUES);
    array.release();
    array.release();
    assert_eq!((array.chunk_count(), array.len(), array.last_chunk_len()), (0, 0, 0));
}

#[test]
fn the_counts_add_up() {
    let array = holding(&VALUES);
    let in_full_chunks = (array.chunk_count() - 1) * array.chunk_size();
    assert_eq!(in_full_chunks, VALUES.len() / SIZE * SIZE);
    assert_eq!(array.last_chunk_len(), VALUES.len() % SIZE);
    assert_eq!(in_full_chunks + array.last_chunk_len(), array.len());
    assert_eq!(holding(&VALUES[..6]).last_chunk_len(), SIZE);
}

#[test]
fn elements_fill_the_chunks_in_order() {
    let array = holding(&VALUES);
    for (index, value) in VALUES.into_iter().enumerate() {
        assert_eq!(array.slot(index / SIZE, index % SIZE), Some(value));
    }
}

#[test]
fn pushing_uses_added_chunks_before_new_ones() {
    let mut array = holding(&[]);
    array.add_chunk();
    array.extend(&VALUES[..4]);
    assert_eq!(array.chunk_count(), 2);
    assert_eq!(array.to_vec().unwrap(), VALUES[..4]);
}

#[cfg(feature = "ndtensor")]
#[test]
fn a_tensor_needs_whole_rows() {
    let expected = ndtensor::Tensor::from_slice(&[3, 2], &VALUES[..6]).unwrap();
    assert_eq!(holding(&VALUES[..6]).into_tensor(2).unwrap(), expected);
    assert_eq!(holding(&[]).into_tensor(2).unwrap().shape(), [0, 2]);
    for row_len in [0, 2] {
        assert_eq!(
            holding(&VALUES).into_tensor(row_len),
            Err(Error::PartialRow { len: 7, row_len })
        );
    }
}

const MAX_CHUNKS: usize = 5;

/// Enough random writes to try each address, valid or not, about a hundred times.
fn writes() -> impl Strategy<Value = Vec<(usize, usize, i32)>> {
    prop::collection::vec((0..MAX_CHUNKS, 0..2 * SIZE, 0..99_999), MAX_CHUNKS * 2 * SIZE * 100)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2, ..crate::seeded() })]

    #[test]
    fn each_added_chunk_makes_more_addresses_valid(
        rounds in prop::collection::vec(writes(), MAX_CHUNKS - 1),
    ) {
        let mut array = holding(&[]);
        let mut latest = [0; MAX_CHUNKS * SIZE];
        for (chunk_count, writes) in (1..).zip(rounds) {
            prop_assert_eq!(array.chunk_count(), chunk_count);
            for (chunk, offset, value) in writes {
                let is_valid = chunk < chunk_count && offset < SIZE;
                prop_assert_eq!(array.set_slot(chunk, offset, value).is_ok(), is_valid);
                prop_assert_eq!(array.slot(chunk, offset), is_valid.then_some(value));
                if is_valid {
                    latest[chunk * SIZE + offset] = value;
                }
            }
            array.add_chunk();
        }

        let mut coalesced = [-99; MAX_CHUNKS * SIZE];
        array.copy_slots_to_slice(&mut coalesced)?;
        prop_assert_eq!(coalesced, latest);
        for (index, value) in latest.into_iter().enumerate() {
            prop_assert_eq!(array.slot(index / SIZE, index % SIZE), Some(value));
        }
    }
}
