//! Making values, and reading them.

use std::ffi::c_void;

use super::client::*;
use super::models::{self, bytes, input, model, nested, node, number, output, tensor};

fn container(kind: ONNXType, parts: &[*mut OrtValue]) -> Outcome<*mut OrtValue> {
    try_get!(CreateValue(parts.as_ptr().cast(), parts.len(), kind))
}

fn part(value: *mut OrtValue, index: i32) -> *mut OrtValue {
    get!(GetValue(value, index, allocator()))
}

#[test]
fn an_element_is_found_by_its_index() {
    let value = blank(INT64, &[2, 3]);
    overwrite(value, &[0i64, 1, 2, 3, 4, 5]);
    let at = |index: [i64; 2]| try_get!(TensorAt(value, index.as_ptr(), 2));
    assert_eq!(items::<i64>(at([1, 1]).unwrap().cast(), 1), [4]);
    fails(at([0, 3]), ORT_INVALID_ARGUMENT, "[2, 3]");

    let (mut dtype, mut sizes) = (FLOAT, null());
    let rank = get!(GetTensorElementTypeAndShapeDataReference(value, &mut dtype, &mut sizes));
    assert_eq!((dtype, items(sizes, rank)), (INT64, vec![2, 3]));
    assert_eq!(text(get!(MemoryInfoGetName(get!(GetTensorMemoryInfo(value))))), "Cpu");
}

#[test]
fn strings_are_written_singly_and_read_together() {
    let value = strings(&[c"one", c"two", c"three"]);
    call!(FillStringTensorElement(value, c"2".as_ptr(), 1));
    let buffer = get!(GetResizedStringTensorElementBuffer(value, 2, 2));
    unsafe { buffer.cast::<[u8; 2]>().write(*b"\0!") };
    assert_eq!(get!(GetStringTensorDataLength(value)), 6);

    let (mut text, mut starts) = ([0u8; 6], [9; 3]);
    let (to, offsets) = (text.as_mut_ptr().cast(), starts.as_mut_ptr());
    fails(
        attempt!(GetStringTensorContent(value, to, 5, offsets, 3)),
        ORT_INVALID_ARGUMENT,
        "5 of 6",
    );
    call!(GetStringTensorContent(value, to, 6, offsets, 3));
    assert_eq!((&text, starts), (b"one2\0!", [0, 3, 4]));
}

#[test]
fn a_callers_allocator_gets_each_block_back_once() {
    #[repr(C)]
    struct Counting(OrtAllocator, i32);
    unsafe extern "system" fn allocate(this: *mut OrtAllocator, size: usize) -> *mut c_void {
        unsafe { (*this.cast::<Counting>()).1 += 1 };
        get!(AllocatorAlloc(allocator(), size))
    }
    unsafe extern "system" fn free(this: *mut OrtAllocator, block: *mut c_void) {
        unsafe { (*this.cast::<Counting>()).1 -= 1 };
        call!(AllocatorFree(allocator(), block));
    }
    unsafe extern "system" fn info(_: *const OrtAllocator) -> *const OrtMemoryInfo {
        cpu()
    }
    let empty = unsafe { OrtAllocator::default() };
    let table = OrtAllocator { Alloc: Some(allocate), Free: Some(free), Info: Some(info), ..empty };
    let counting = Box::into_raw(Box::new(Counting(table, 0)));
    let (own, live) = (counting.cast(), || unsafe { (*counting).1 });

    let made = get!(CreateTensorAsOrtValue(own, &4, 1, FLOAT));
    let block = get!(AllocatorAlloc(own, 16));
    let take_over =
        |size| try_get!(CreateTensorWithDataAndDeleterAsOrtValue(own, block, 16, &size, 1, FLOAT));
    fails(take_over(5), ORT_INVALID_ARGUMENT, "needs 20 bytes");
    let taken = take_over(4).unwrap();
    assert_eq!(live(), 2);
    plain!(ReleaseValue(made));
    plain!(ReleaseValue(taken));
    assert_eq!(live(), 0);
}

#[test]
fn a_map_is_sorted_by_its_keys() {
    let map = container(ONNX_TYPE_MAP, &[strings(&[c"b", c"a", c"b"]), floats(&[1.0, 2.0, 3.0])])
        .unwrap();
    assert_eq!(read_strings(part(map, 0)), ["a", "b"]);
    assert_eq!(read::<f32>(part(map, 1)), [2.0, 1.0]);

    let maps = get!(GetTypeInfo(container(ONNX_TYPE_SEQUENCE, &[map]).unwrap()));
    let item = get!(GetSequenceElementType(get!(CastTypeInfoToSequenceTypeInfo(maps))));
    let item = get!(CastTypeInfoToMapTypeInfo(item));
    assert_eq!(get!(GetMapKeyType(item)), STRING);
    let values = get!(CastTypeInfoToTensorInfo(get!(GetMapValueType(item))));
    assert_eq!(get!(GetTensorElementType(values)), FLOAT);
}

#[test]
fn a_sequence_holds_copies_of_one_type() {
    let (first, second) = (floats(&[1.0; 50]), floats(&[2.0]));
    let sequence = container(ONNX_TYPE_SEQUENCE, &[first, second]).unwrap();
    overwrite(first, &[7f32]);
    overwrite(part(sequence, 0), &[7f32]);
    assert_eq!((get!(GetValueCount(sequence)), get!(IsTensor(sequence))), (2, 0));
    assert_eq!(read::<f32>(part(sequence, 0)), [1.0; 50]);

    fails(try_get!(GetValue(sequence, 2, allocator())), ORT_INVALID_ARGUMENT, "part 2");
    fails(container(ONNX_TYPE_SEQUENCE, &[first, strings(&[])]), ORT_INVALID_ARGUMENT, "string");
}

#[test]
fn a_model_takes_a_map_and_gives_a_sequence_of_them() {
    let scores = nested(5, &[number(1, models::STRING), bytes(2, tensor(models::FLOAT, &[]))]);
    let classical = |name, words: [&str; 2]| {
        let words = words.map(|word| bytes(9, word)).concat();
        [bytes(7, "ai.onnx.ml"), nested(5, &[bytes(1, name), words, number(20, 8)])]
    };
    let session = open(&model(&[
        input("x", &scores),
        node("DictVectorizer", &["x"], "row", &classical("string_vocabulary", ["a", "b"])),
        node("ZipMap", &["row"], "y", &classical("classlabels_strings", ["yes", "no"])),
        output("y", &nested(4, &[bytes(1, &scores)])),
    ]));
    assert_eq!(
        get!(GetOnnxTypeFromTypeInfo(get!(SessionGetInputTypeInfo(session, 0)))),
        ONNX_TYPE_MAP
    );
    let x = container(ONNX_TYPE_MAP, &[strings(&[c"b", c"a"]), floats(&[1.0, 2.0])]).unwrap();
    let y = run(session, &[(c"x", x)], c"y").unwrap();
    assert_eq!((get!(GetValueType(y)), get!(GetValueCount(y))), (ONNX_TYPE_SEQUENCE, 1));
    assert_eq!(read_strings(part(part(y, 0), 0)), ["no", "yes"]);
    assert_eq!(read::<f32>(part(part(y, 0), 1)), [1.0, 2.0]);
}

#[test]
fn an_optional_sequence_passes_or_is_left_out() {
    let sequence = nested(4, &[bytes(1, tensor(models::FLOAT, &["n"]))]);
    let session = open(&models::unary("Identity", &nested(9, &[bytes(1, sequence)])));
    let declared = get!(CastTypeInfoToOptionalTypeInfo(get!(SessionGetInputTypeInfo(session, 0))));
    let content = get!(GetOptionalContainedTypeInfo(declared));
    assert_eq!(get!(GetOnnxTypeFromTypeInfo(content)), ONNX_TYPE_SEQUENCE);

    let x = container(ONNX_TYPE_SEQUENCE, &[floats(&[1.0]), floats(&[2.0, 3.0])]).unwrap();
    assert_eq!(read::<f32>(part(run(session, &[(c"x", x)], c"y").unwrap(), 1)), [2.0, 3.0]);
    assert_eq!(get!(HasValue(run(session, &[], c"y").unwrap())), 0);
    fails(run(session, &[(c"x", floats(&[1.0]))], c"y"), ORT_INVALID_ARGUMENT, "sequence");
}
