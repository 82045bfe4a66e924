//! Tensor lists, tensor arrays, stacks and optionals.

use graphpass::{Attr, Port};
use ndtensor::DType;
use ops::elementwise::Binary;
use ops::state::list::Pattern;
use ops::state::list::array::{Habits, NewArray, OnArray};
use ops::state::list::bulk::{ConcatItems, ScatterItems, SplitIntoItems, StackItems};
use ops::state::list::items::{
    GetItem, InsertItem, ItemShape, JoinLists, ListLength, ListOf, NewList, RemoveItem, ResizeList,
    SetItem,
};
use ops::state::list::optional::{HasValue, Nothing, Spread, Unwrap};
use ops_extra::sparse::boxed::OnBoxes;
use runtime::{Op, OpResult};
use tensorill_tensorflow::DataType;

use super::{Node, Ports, Table};

pub const RULES: Table = &[
    ("EmptyTensorList", |n| Ok(vec![new_list(n, [n.optional(0), None, n.optional(1)])?])),
    ("OptionalFromValue", optional),
    ("OptionalGetValue", optional_value),
    ("OptionalHasValue", |n| n.direct(HasValue)),
    ("OptionalNone", |n| n.direct(Nothing)),
    ("Stack StackV2", stack),
    ("StackClose StackCloseV2 TensorArrayCloseV2 TensorArrayCloseV3", |n| on(n, OnArray::Close)),
    ("StackPop StackPopV2", |n| on(n, OnArray::Pop)),
    ("StackPush StackPushV2", |n| on(n, OnArray::Push)),
    ("TensorArrayConcatV2 TensorArrayConcatV3", concat_array),
    ("TensorArrayGatherV2", |n| on(n, OnArray::Gather(pattern(n, "element_shape")?))),
    ("TensorArrayGatherV3", |n| on(n, OnArray::Gather(pattern(n, "element_shape")?))),
    ("TensorArrayReadV2 TensorArrayReadV3", |n| on(n, OnArray::Read)),
    ("TensorArrayScatterV2 TensorArrayScatterV3", |n| on(n, OnArray::Scatter)),
    ("TensorArraySizeV2 TensorArraySizeV3", |n| on(n, OnArray::Size)),
    ("TensorArraySplitV2 TensorArraySplitV3", |n| on(n, OnArray::Split)),
    ("TensorArrayV2 TensorArrayV3", array),
    ("TensorArrayWriteV2 TensorArrayWriteV3", |n| on(n, OnArray::Write)),
    ("TensorListConcat", concat_list),
    ("TensorListConcatLists", |n| on(n, JoinLists)),
    ("TensorListConcatV2", |n| on(n, ConcatItems)),
    ("TensorListElementShape", |n| on(n, ItemShape(n.attr("shape_type")?))),
    ("TensorListFromTensor", from_tensor),
    ("TensorListGather", gather),
    ("TensorListGetItem", |n| on(n, GetItem { wraps: false })),
    ("TensorListLength", |n| on(n, ListLength(DType::I32))),
    ("TensorListPopBack", |n| on(n, RemoveItem)),
    ("TensorListPushBack", |n| on(n, InsertItem)),
    ("TensorListReserve", |n| Ok(vec![new_list(n, [n.optional(0), n.optional(1), None])?])),
    ("TensorListResize", |n| on(n, ResizeList)),
    ("TensorListScatter TensorListScatterV2", scatter),
    ("TensorListScatterIntoExistingList", |n| on(n, ScatterItems)),
    ("TensorListSetItem", |n| on(n, SetItem { grows: n.attr("resize_if_index_out_of_bounds")? })),
    ("TensorListSplit", split),
    ("TensorListStack", stack_list),
];

/// The list itself knows its dtype, and everything stays in memory.
fn on(n: &Node, op: impl Op) -> OpResult<Ports> {
    n.ignore(&["element_dtype", "shape_type", "dtype", "elem_type", "swap_memory"]);
    n.direct(op)
}

fn pattern(n: &Node, name: &str) -> OpResult<Pattern> {
    Ok(Pattern::declared(n.attr(name)?))
}

fn new_list(n: &Node, shape_len_most: [Option<Port>; 3]) -> OpResult<Port> {
    n.ignore(&["shape_type"]);
    // A list of lists has no dtype of ours.
    Ok(n.emit(NewList(n.attr::<&Attr>("element_dtype")?.as_dtype()), shape_len_most))
}

/// Whether an attribute names the type of lists, ragged tensors and other wrapped values.
pub fn is_variant(n: &Node, name: &str) -> OpResult<bool> {
    Ok(n.optional_attr(name)?.and_then(DataType::of_attr) == Some(DataType::VARIANT))
}

fn from_tensor(n: &Node) -> OpResult<Ports> {
    if is_variant(n, "element_dtype")? {
        n.ignore(&["shape_type"]);
        return Ok(vec![n.emit(OnBoxes::ToList, [n.input(0)?])]);
    }
    let list = new_list(n, [n.optional(1), None, None])?;
    Ok(vec![n.emit(ScatterItems, [list, n.input(0)?])])
}

fn scatter(n: &Node) -> OpResult<Ports> {
    // A length of -1 leaves it to the indices.
    let len = n.optional(3).map(|len| n.emit(Binary::Max, [len, n.scalar(0)]));
    let list = new_list(n, [n.optional(2), len, None])?;
    Ok(vec![n.emit(ScatterItems, [list, n.input(0)?, n.input(1)?])])
}

fn split(n: &Node) -> OpResult<Ports> {
    let list = new_list(n, [n.optional(1), None, None])?;
    Ok(vec![n.emit(SplitIntoItems, [list, n.input(0)?, n.input(2)?])])
}

fn stack_list(n: &Node) -> OpResult<Ports> {
    if is_variant(n, "element_dtype")? {
        n.ignore(&["num_elements"]);
        return on(n, OnBoxes::FromList);
    }
    on(n, StackItems { len: usize::try_from(n.attr::<i64>("num_elements")?).ok() })
}

fn gather(n: &Node) -> OpResult<Ports> {
    n.ignore(&["element_dtype"]);
    let [list, indices, shape] = n.first_inputs()?;
    Ok(vec![n.emit(StackItems { len: None }, [list, shape, indices])])
}

fn concat_list(n: &Node) -> OpResult<Ports> {
    n.ignore(&["element_dtype"]);
    let shape = n.constant(pattern(n, "element_shape")?.to_tensor());
    Ok(n.emit_many(ConcatItems, [n.input(0)?, shape], 2))
}

fn array(n: &Node) -> OpResult<Ports> {
    n.ignore(&["tensor_array_name"]);
    let habits = Habits {
        grows: n.attr("dynamic_size")?,
        clears: n.attr("clear_after_read")?,
        has_one_shape: n.attr_or("identical_element_shapes", false)?,
    };
    n.direct(NewArray { dtype: n.attr("dtype")?, pattern: pattern(n, "element_shape")?, habits })
}

fn concat_array(n: &Node) -> OpResult<Ports> {
    on(n, OnArray::Concat(pattern(n, "element_shape_except0")?.in_rows()))
}

fn stack(n: &Node) -> OpResult<Ports> {
    n.ignore(&["stack_name"]);
    let (pattern, habits) = Default::default();
    let stack = NewArray { dtype: n.attr("elem_type")?, pattern, habits };
    Ok(vec![n.emit(stack, [None, n.optional(0)])])
}

fn optional(n: &Node) -> OpResult<Ports> {
    n.ignore(&["Toutput_types"]);
    n.direct(ListOf)
}

fn optional_value(n: &Node) -> OpResult<Ports> {
    n.ignore(&["output_types", "output_shapes"]);
    let count = n.output_count();
    Ok(n.emit_many(Spread(count), [n.emit(Unwrap, [n.input(0)?])], count))
}
