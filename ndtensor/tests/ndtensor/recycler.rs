//! The recycler, and the claims that some operations do not allocate.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;

use ndtensor::{DType, Recycler, Tensor};
use proptest::prelude::*;

use crate::support::seeded;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call goes on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn allocations(work: impl FnOnce()) -> usize {
    let before = ALLOCATIONS.get();
    work();
    ALLOCATIONS.get() - before
}

#[test]
fn small_tensors_and_clones_do_not_allocate() {
    let large = Tensor::zeros(DType::F32, &[2, 3, 4, 5, 6]).unwrap();
    let count = allocations(|| {
        black_box(Tensor::scalar(1.0).cast(DType::I32).unwrap());
        black_box(Tensor::from_slice(&[4], &[1i64, 2, 3, 4]).unwrap());
        black_box(large.clone().rows(1..2).unwrap().reshape(&[360]).unwrap());
    });
    assert_eq!(count, 0);
    assert!(size_of::<Tensor>() <= 104);
}

#[test]
fn the_latest_buffer_is_reused_first() {
    let mut recycler = Recycler::default();
    for tensor in [1.0f32, 2.0].map(|value| {
        let mut tensor = recycler.take(DType::F32, &[100]).unwrap();
        tensor.as_mut_slice().unwrap().fill(value);
        tensor
    }) {
        recycler.give(tensor);
    }
    assert_eq!(recycler.take(DType::F32, &[90]).unwrap(), Tensor::full(&[90], 2f32).unwrap());
}

#[test]
fn shared_and_foreign_memory_is_not_kept() {
    let mut recycler = Recycler::default();
    let tensor = recycler.take(DType::F32, &[100]).unwrap();
    recycler.give(tensor.clone());
    recycler.give(Tensor::from_shared(DType::U8, &[400], vec![0; 400]).unwrap());
    recycler.give(Tensor::zeros(DType::String, &[100]).unwrap());
    assert_eq!(recycler.held_bytes(), 0);
    recycler.give(tensor);
    assert!(recycler.held_bytes() >= 400);
}

#[test]
fn bools_never_get_the_bytes_of_numbers() {
    let mut recycler = Recycler::default();
    recycler.give(Tensor::full(&[128], 0xffu8).unwrap());
    let flags = recycler.take(DType::Bool, &[128]).unwrap();
    assert!(flags.as_bytes().unwrap().iter().all(|&byte| byte <= 1));
}

#[test]
fn what_is_held_stays_bounded() {
    let mut recycler = Recycler::default();
    for len in (1..200_000).step_by(997) {
        let pair = [(); 2].map(|()| recycler.take(DType::U8, &[len]).unwrap());
        pair.into_iter().for_each(|tensor| recycler.give(tensor));
        assert!(recycler.held_bytes() <= 3 * len + 4096, "at {len}: {recycler:?}");
    }
    let before = recycler.held_bytes();
    for _ in 0..1000 {
        recycler.give(Tensor::zeros(DType::U8, &[1000]).unwrap());
    }
    assert!(recycler.held_bytes() <= before + 5000);
}

#[test]
fn lent_results_come_back_but_no_more_than_the_latest() {
    let mut recycler = Recycler::default();
    let mut results = [(); 3].map(|()| {
        let mut result = [recycler.take(DType::U8, &[1 << 20]).unwrap()];
        recycler.lend(&mut result);
        result
    });
    results[0][0].as_mut_slice::<u8>().unwrap()[0] = 7;
    drop(results);
    let again = recycler.take(DType::U8, &[1 << 20]).unwrap();
    assert_eq!((again.as_slice::<u8>().unwrap()[0], recycler.held_bytes()), (7, 0));
}

#[test]
fn trimming_frees_what_was_not_needed_since_the_last_time() {
    let mut recycler = Recycler::default();
    let cycle = |recycler: &mut Recycler, len| {
        let tensor = recycler.take(DType::U8, &[len]).unwrap();
        recycler.give(tensor);
    };
    cycle(&mut recycler, 1 << 20);
    cycle(&mut recycler, 1024);
    assert_eq!(recycler.trim(), 0);
    cycle(&mut recycler, 1024);
    assert_eq!((recycler.trim(), recycler.held_bytes()), (1 << 20, 1024));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..seeded() })]

    #[test]
    fn a_repeated_computation_stops_allocating(
        steps in prop::collection::vec((0..8usize, 0..3000usize), 1..60),
    ) {
        let mut recycler = Recycler::default();
        let mut run = || {
            let mut slots = [const { None }; 8];
            for &(slot, len) in &steps {
                let tensor = recycler.take(DType::F32, &[len]).unwrap();
                assert!(tensor.is_unique() && tensor.len() == len);
                slots[slot].replace(tensor).into_iter().for_each(|old| recycler.give(old));
            }
            slots.into_iter().flatten().for_each(|tensor| recycler.give(tensor));
        };
        (0..4).for_each(|_| run());
        prop_assert_eq!(allocations(run), 0);
    }
}

#[test]
fn many_strings_reuse_their_list_and_come_back_empty() {
    let mut recycler = Recycler::default();
    let words = Tensor::full(&[3000], ndtensor::ByteString::from("word")).unwrap();
    let address = words.as_slice::<ndtensor::ByteString>().unwrap().as_ptr();
    recycler.give(words);
    let again = recycler.take(DType::String, &[2, 1000]).unwrap();
    assert_eq!(again.as_slice().unwrap().as_ptr(), address);
    assert_eq!(again, Tensor::zeros(DType::String, &[2, 1000]).unwrap());
}
