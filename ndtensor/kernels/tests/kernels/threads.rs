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
