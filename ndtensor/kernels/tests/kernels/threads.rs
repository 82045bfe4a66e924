//! The thread pool's promises.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tensorill_kernels::Cpu;

#[test]
fn each_task_runs_once_even_when_calls_nest_and_compete() {
    let cpu = Cpu::new(3);
    let exercise = || {
        for tasks in 0..40 {
            let counts: Vec<_> = (0..tasks).map(|_| AtomicUsize::new(0)).collect();
            cpu.for_each(tasks, |i| cpu.for_each(2, |_| _ = counts[i].fetch_add(1, Relaxed)));
            assert!(counts.iter().all(|count| count.load(Relaxed) == 2));
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(exercise)));
}

#[test]
fn a_workers_panic_reaches_the_caller_and_the_pool_lives_on() {
    let (cpu, both) = (Cpu::new(2), Barrier::new(2));
    let caller = std::thread::current().id();
    for _ in 0..2 {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            cpu.for_each(2, |_| {
                both.wait();
                assert!(std::thread::current().id() == caller, "from the worker");
            });
        }));
        assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&"from the worker"));
    }
}

#[test]
fn chunks_parts_and_rows_get_their_own_elements() {
    let cpu = Cpu::new(2);
    let mut data = [9; 7];
    cpu.for_each_chunk(&mut data, 3, |i, chunk| chunk.fill(i));
    assert_eq!(data, [0, 0, 0, 1, 1, 1, 2]);
    cpu.for_each_part(&mut data, &[1, 2, 2, 6], |i, part| part.fill(i + 5));
    assert_eq!(data, [0, 5, 7, 7, 7, 7, 2]);
    cpu.for_each_rows(&mut data[..6], 2, usize::MAX, |rows, part| part.fill(rows.start));
    assert_eq!(data, [0, 0, 1, 1, 2, 2, 2]);
}

#[test]
fn a_worker_helps_one_caller_while_another_callers_job_is_open() {
    let (opened, finished, both) = (Barrier::new(2), Barrier::new(2), Barrier::new(2));
    let hold = |caller| {
        let held = AtomicUsize::new(0);
        Cpu::new(2).for_each(1000, |_| {
            if std::thread::current().id() != caller {
                while held.load(Relaxed) == 0 {}
            } else if held.fetch_add(1, Relaxed) == 0 {
                opened.wait();
                finished.wait();
            }
        });
    };
    std::thread::scope(|scope| {
        scope.spawn(|| hold(std::thread::current().id()));
        opened.wait();
        // One thread alone would never get past this barrier.
        Cpu::new(2).for_each(2, |_| _ = both.wait());
        finished.wait();
    });
}

#[test]
fn a_job_takes_no_more_threads_than_it_may() {
    for threads in [5, 2, 3] {
        let seen = std::sync::Mutex::new(std::collections::HashSet::new());
        Cpu::new(threads).for_each(200, |_| {
            seen.lock().unwrap().insert(std::thread::current().id());
            std::thread::yield_now();
        });
        assert!(seen.into_inner().unwrap().len() <= threads);
    }
}

#[test]
fn a_panic_whose_payload_panics_when_dropped_leaves_the_pool_whole() {
    struct Bomb(std::thread::ThreadId);
    impl Drop for Bomb {
        fn drop(&mut self) {
            let is_on_caller = std::thread::current().id() == self.0;
            assert!(std::thread::panicking() || !is_on_caller, "dropped");
        }
    }
    let (both, caller) = (Barrier::new(2), std::thread::current().id());
    for _ in 0..2 {
        let throw = |_| {
            both.wait();
            std::panic::panic_any(Bomb(caller));
        };
        let outcome = catch_unwind(AssertUnwindSafe(|| Cpu::new(2).for_each(2, throw)));
        assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&"dropped"));
    }
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[test]
fn workers_treat_subnormals_as_their_caller_does() {
    use tensorill_kernels::Subnormals::{Flush, Keep};
    let flushes = || (std::hint::black_box(f32::MIN_POSITIVE) / 2.0).to_bits() == 0;
    let both = Barrier::new(2);
    for mode in [Flush, Keep, Flush] {
        mode.scope(|| {
            Cpu::new(2).for_each(2, |_| {
                both.wait();
                assert_eq!(flushes(), mode == Flush);
            });
        });
        assert!(!flushes());
    }
}
