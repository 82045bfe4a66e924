//! The three ways to run a model.

use std::ffi::c_void;
use std::sync::mpsc::{Sender, channel};

use super::client::*;
use super::models::{self, scaling, unary};

#[test]
fn feeds_come_in_any_order_and_override_defaults() {
    let (session, x, scale) = (open(&scaling()), floats(&[1.0, -2.0]), floats(&[3.0]));
    let y = |inputs: &[_]| read::<f32>(run(session, inputs, c"y").unwrap());
    assert_eq!(y(&[(c"x", x)]), [2.0, -4.0]);
    assert_eq!(y(&[(c"x", x), (c"scale", scale)]), [3.0, -6.0]);
    assert_eq!(y(&[(c"scale", scale), (c"x", x)]), [3.0, -6.0]);
    assert_eq!(y(&[(c"x", floats(&[]))]), [0.0; 0]);
}

#[test]
fn borrowed_memory_is_read_at_each_run_and_is_never_an_output() {
    let (session, mut data) = (open(&scaling()), [1f32; 100]);
    let start = data.as_mut_ptr().cast();
    let x = get!(CreateTensorWithDataAsOrtValue(cpu(), start, 400, &100, 1, FLOAT));
    assert_eq!(get!(GetTensorMutableData(x)), start);
    let same = run(session, &[(c"x", x)], c"same").unwrap();
    overwrite(x, &[4f32; 100]);
    let y = run(session, &[(c"x", x)], c"y").unwrap();
    plain!(ReleaseValue(x));
    plain!(ReleaseSession(session));
    assert_eq!((read::<f32>(same), read::<f32>(y)), (vec![1.0; 100], vec![8.0; 100]));
    assert_eq!(data, [4.0; 100]);
}

#[test]
fn an_output_may_be_written_into_an_input() {
    let (session, x) = ((open(&scaling()), null()), floats(&[1.0; 100]));
    let outputs = run_into(session, &[(c"x", x)], &[(c"y", x), (c"same", null_mut())]).unwrap();
    assert_eq!(outputs[0], x);
    assert_eq!((read::<f32>(x), read::<f32>(outputs[1])), (vec![2.0; 100], vec![1.0; 100]));

    let outcome = run_into(session, &[(c"x", x)], &[(c"y", blank(FLOAT, &[99]))]);
    fails(outcome, ORT_INVALID_ARGUMENT, "'y' is float32[100], but was given float32[99]");
}

#[test]
fn strings_and_booleans_pass() {
    let session = open(&unary("Identity", &models::tensor(models::STRING, &["n"])));
    let y = run(session, &[(c"x", strings(&[c"größe", c""]))], c"y").unwrap();
    assert_eq!(read_strings(y), ["größe", ""]);

    let session = open(&unary("Not", &models::tensor(models::BOOL, &["n"])));
    assert_eq!(read::<u8>(run(session, &[(c"x", vector(BOOL, &[0u8, 1]))], c"y").unwrap()), [1, 0]);
}

#[test]
fn a_binding_sees_new_inputs_and_keeps_old_results() {
    let (session, x, y) = (open(&scaling()), floats(&[1.0]), blank(FLOAT, &[1]));
    let binding = get!(CreateIoBinding(session));
    call!(BindInput(binding, c"x".as_ptr(), x));
    call!(BindOutputToDevice(binding, c"same".as_ptr(), cpu()));
    call!(BindOutput(binding, c"y".as_ptr(), y));
    let step = |number: f32| {
        overwrite(x, &[number]);
        call!(RunWithBinding(session, null(), binding));
        let mut values = null_mut();
        let count = get!(GetBoundOutputValues(binding, allocator(), &mut values));
        items(values, count)
    };
    let results: Vec<_> =
        [step(3.0), step(5.0)].concat().into_iter().map(|x| read::<f32>(x)[0]).collect();
    assert_eq!((results, read::<f32>(y)), (vec![3.0, 10.0, 5.0, 10.0], vec![10.0]));

    let (mut names, mut lens) = (null_mut(), null_mut());
    let count = get!(GetBoundOutputNames(binding, allocator(), &mut names, &mut lens));
    assert_eq!((items(lens, count), items(names.cast::<u8>(), 5)), (vec![4, 1], b"samey".into()));

    plain!(ClearBoundInputs(binding));
    fails(attempt!(RunWithBinding(session, null(), binding)), ORT_INVALID_ARGUMENT, "'x'");
}

#[test]
fn another_thread_ends_an_endless_run_in_the_background() {
    use models::{bytes, input, nested, node, number, output, tensor};
    unsafe extern "C" fn done(
        state: *mut c_void,
        _: *mut *mut OrtValue,
        count: usize,
        status: OrtStatusPtr,
    ) {
        let sender = unsafe { Box::<Sender<Outcome<usize>>>::from_raw(state.cast()) };
        sender.send(outcome(status).map(|()| count)).unwrap();
    }
    let (flag, declared) = (tensor(models::BOOL, &[]), tensor(models::FLOAT, &["1"]));
    let body = [
        [input("i", &tensor(models::INT64, &[])), input("goes", &flag), input("a", &declared)]
            .concat(),
        [node("Neg", &["a"], "b", &[]), output("goes", &flag), output("b", &declared)].concat(),
    ];
    let body = nested(5, &[bytes(1, "body"), nested(6, &body), number(20, 5)]);
    let session = open(&models::model(&[
        input("n", &tensor(models::INT64, &[])),
        input("x", &declared),
        node("Loop", &["n", "", "x"], "y", &[body]),
        output("y", &declared),
    ]));
    let (options, mut y) = (get!(CreateRunOptions()), null_mut());
    let mut start = |steps: i64| {
        let (sender, receiver) = channel::<Outcome<usize>>();
        let (n, state) = (blank(INT64, &[]), Box::into_raw(Box::new(sender)).cast());
        overwrite(n, &[steps]);
        let (names, values) = ([c"n".as_ptr(), c"x".as_ptr()], [n, floats(&[2.0])]);
        let (names, values, name) = (names.as_ptr(), values.as_ptr().cast(), &c"y".as_ptr());
        call!(RunAsync(session, options, names, values, 2, name, 1, &mut y, Some(done), state));
        receiver
    };
    let endless = start(i64::MAX);
    call!(RunOptionsUnsetTerminate(options));
    call!(RunOptionsSetTerminate(options));
    fails(endless.recv().unwrap(), ORT_FAIL, "cancelled");
    fails(start(3).recv().unwrap(), ORT_FAIL, "cancelled");

    call!(RunOptionsUnsetTerminate(options));
    assert_eq!(start(3).recv().unwrap().unwrap(), 1);
    assert_eq!(read::<f32>(y), [-2.0]);
}

#[test]
fn run_options_give_back_their_settings() {
    let (options, key) =
        (get!(CreateRunOptions()), c"memory.enable_memory_arena_shrinkage".as_ptr());
    call!(RunOptionsSetRunTag(options, c"tag".as_ptr()));
    call!(RunOptionsSetRunLogSeverityLevel(options, 3));
    call!(RunOptionsSetRunLogVerbosityLevel(options, 4));
    call!(AddRunConfigEntry(options, key, c"cpu:0".as_ptr()));
    assert_eq!(text(get!(RunOptionsGetRunTag(options))), "tag");
    assert_eq!(get!(RunOptionsGetRunLogSeverityLevel(options)), 3);
    assert_eq!(get!(RunOptionsGetRunLogVerbosityLevel(options)), 4);
    assert_eq!(text(plain!(GetRunConfigEntry(options, key))), "cpu:0");
}
