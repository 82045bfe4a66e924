//! A list that grows in a loop is never copied, which the bytes that a run allocates show.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use session::build::{GraphBuilder, Output};
use session::{DType, Result, Session, Tensor};

thread_local! {
    static ALLOCATED: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does all the work, and counting allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get().wrapping_add(layout.size()));
        // SAFETY: the caller's promises are those that `System` asks for.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `alloc` had this block from `System`.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// `append` is given the list and the turn's number, which it is to put at the end.
fn check_appending(
    append: for<'g> fn(&'g GraphBuilder, Output<'g>, Output<'g>) -> [Output<'g>; 2],
) -> Result<()> {
    let g = GraphBuilder::new();
    let turns = g.placeholder("turns", DType::I32, &[]);
    let on_items = |op| g.op(op).attr("element_dtype", DType::I32);
    let empty = on_items("EmptyTensorList").input(-1).input(-1).output();
    let [_, list] = g.while_loop(
        [g.constant(0), empty],
        |[turn, _]| turn.less(turns),
        |[turn, list]| append(&g, list, turn),
    );
    let stacked = on_items("TensorListStack").input(list).input(-1).output();

    for optimize in [true, false] {
        let session = Session::builder().optimize(optimize).build(g.model()?)?;
        let cost = |count: i32| -> Result<usize> {
            let before = ALLOCATED.get();
            let items = stacked.eval_with(&session, &[(turns, Tensor::scalar(count))])?;
            let bytes = ALLOCATED.get() - before;
            assert_eq!(items, Tensor::vector((0..count).collect()));
            Ok(bytes)
        };
        cost(1)?;
        let (short, long) = (cost(256)?, cost(2048)?);
        assert!(long < 12 * short, "8 times the turns took {long} bytes against {short}");
    }
    Ok(())
}

#[test]
fn pushing_costs_the_same_in_each_turn() -> Result<()> {
    check_appending(|g, list, turn| {
        [turn + 1, g.op("TensorListPushBack").input(list).input(turn).output()]
    })
}

#[test]
fn setting_past_the_end_costs_the_same_in_each_turn() -> Result<()> {
    check_appending(|g, list, turn| {
        let set = g.op("TensorListSetItem").attr("resize_if_index_out_of_bounds", true);
        [turn + 1, set.input(list).input(turn).input(turn).output()]
    })
}

#[test]
fn a_look_at_the_old_list_costs_no_copy() -> Result<()> {
    check_appending(|g, list, turn| {
        let longer = g.op("TensorListPushBack").input(list).input(turn).output();
        [g.op("TensorListLength").input(list).output() + 1, longer]
    })
}
