//! Opening models, and asking about them.

use std::ffi::c_char;

use super::client::*;
use super::models::{self, bytes, entry, model, number, scaling};

fn axes(declared: *const OrtTypeInfo) -> Vec<(i64, String)> {
    let tensor = get!(CastTypeInfoToTensorInfo(declared));
    let rank = get!(GetDimensionsCount(tensor));
    let (mut sizes, mut names) = (vec![0; rank], vec![null(); rank]);
    call!(GetDimensions(tensor, sizes.as_mut_ptr(), rank));
    call!(GetSymbolicDimensions(tensor, names.as_mut_ptr(), rank));
    sizes.into_iter().zip(names.into_iter().map(text)).collect()
}

#[test]
fn every_version_up_to_the_stated_one_is_served() {
    let version = text(unsafe { (base().GetVersionString)() });
    assert_eq!(version, format!("1.{ORT_API_VERSION}.0"));
    let is_served = |version| !unsafe { (base().GetApi)(version) }.is_null();
    assert!(is_served(1) && is_served(ORT_API_VERSION) && !is_served(ORT_API_VERSION + 1));

    let mut names = null_mut();
    assert_eq!(get!(GetAvailableProviders(&mut names)), 1);
    assert_eq!(text(items(names, 1)[0]), "CPUExecutionProvider");
}

#[test]
fn an_input_with_a_default_is_listed_apart() {
    let session = open(&scaling());
    assert_eq!(get!(SessionGetInputCount(session)), 1);
    assert_eq!(get!(SessionGetOutputCount(session)), 2);
    assert_eq!(get!(SessionGetOverridableInitializerCount(session)), 1);
    let names = [
        get!(SessionGetInputName(session, 0, allocator())),
        get!(SessionGetOutputName(session, 1, allocator())),
        get!(SessionGetOverridableInitializerName(session, 0, allocator())),
    ];
    assert_eq!(names.map(take_text), ["x", "same", "scale"]);
    assert_eq!(axes(get!(SessionGetInputTypeInfo(session, 0))), [(-1, "n".into())]);
    assert_eq!(axes(get!(SessionGetOverridableInitializerTypeInfo(session, 0))), [(1, "".into())]);

    let declared = get!(SessionGetOutputTypeInfo(session, 0));
    assert_eq!(get!(GetOnnxTypeFromTypeInfo(declared)), ONNX_TYPE_TENSOR);
    assert_eq!(get!(GetTensorElementType(get!(CastTypeInfoToTensorInfo(declared)))), FLOAT);
    assert!(get!(CastTypeInfoToMapTypeInfo(declared)).is_null());
}

#[test]
fn a_fixed_axis_is_reported_and_checked() {
    let options = get!(CreateSessionOptions());
    call!(AddFreeDimensionOverrideByName(options, c"n".as_ptr(), 2));
    let session = try_open(&scaling(), get!(CloneSessionOptions(options))).unwrap();
    assert_eq!(axes(get!(SessionGetInputTypeInfo(session, 0))), [(2, "".into())]);
    run(session, &[(c"x", floats(&[1.0, 2.0]))], c"y").unwrap();
    fails(run(session, &[(c"x", floats(&[1.0]))], c"y"), ORT_INVALID_ARGUMENT, "float32[2]");
}

#[test]
fn metadata_is_the_files() {
    let floats = models::tensor(models::FLOAT, &["1"]);
    let (x, y) = (models::input("x", &floats), models::output("x", &floats));
    let file = [
        model(&[x, y, bytes(2, "graph"), bytes(10, "about the graph")]),
        [bytes(2, "producer"), bytes(4, "domain"), number(5, 7), bytes(6, "about it")].concat(),
        [entry(14, "labels", "a,b"), entry(14, "size", "2")].concat(),
    ];
    let session = open(&file.concat());
    let (metadata, allocator) = (get!(SessionGetModelMetadata(session)), allocator());
    plain!(ReleaseSession(session));
    let lookup =
        |key: *const c_char| get!(ModelMetadataLookupCustomMetadataMap(metadata, allocator, key));
    let texts = [
        get!(ModelMetadataGetProducerName(metadata, allocator)),
        get!(ModelMetadataGetDomain(metadata, allocator)),
        get!(ModelMetadataGetDescription(metadata, allocator)),
        get!(ModelMetadataGetGraphName(metadata, allocator)),
        get!(ModelMetadataGetGraphDescription(metadata, allocator)),
        lookup(c"labels".as_ptr()),
    ];
    let expected = ["producer", "domain", "about it", "graph", "about the graph", "a,b"];
    assert_eq!(texts.map(take_text), expected);
    assert!(lookup(c"other".as_ptr()).is_null());
    assert_eq!(get!(ModelMetadataGetVersion(metadata)), 7);

    let mut keys = null_mut();
    let count = get!(ModelMetadataGetCustomMetadataMapKeys(metadata, allocator, &mut keys));
    let keys: Vec<_> = items(keys, count as usize).into_iter().map(take_text).collect();
    assert_eq!(keys, ["labels", "size"]);
}

#[test]
fn external_data_comes_from_a_file_or_from_memory() {
    let declared = models::tensor(models::FLOAT, &["1"]);
    let file = model(&[
        models::weight("w", &[entry(13, "location", "w.bin"), number(14, 1)]),
        models::node("Neg", &["w"], "y", &[]),
        models::output("y", &declared),
    ]);
    let folder = tempfile::tempdir().unwrap();
    // ONNX Runtime opens a model whatever its name.
    std::fs::write(folder.path().join("blob"), &file).unwrap();
    std::fs::write(folder.path().join("w.bin"), 3f32.to_le_bytes()).unwrap();
    let path = os_path(folder.path().join("blob"));
    let session = get!(CreateSession(environment(), path.as_ptr(), null()));
    assert_eq!(read::<f32>(run(session, &[], c"y").unwrap()), [-3.0]);

    let options = get!(CreateSessionOptions());
    fails(try_open(&file, options), ORT_FAIL, "w.bin");
    let (name, mut data) = (os_path("w.bin"), 5f32.to_le_bytes());
    call!(AddExternalInitializersFromMemory(
        options,
        &name.as_ptr(),
        &data.as_mut_ptr().cast(),
        &4,
        1
    ));
    let session = try_open(&file, options).unwrap();
    data.fill(0);
    plain!(ReleaseSessionOptions(options));
    assert_eq!(read::<f32>(run(session, &[], c"y").unwrap()), [-5.0]);
}

#[test]
fn shared_threads_need_an_environment_that_has_them() {
    let (options, threading) = (get!(CreateSessionOptions()), get!(CreateThreadingOptions()));
    call!(DisablePerSessionThreads(options));
    fails(try_open(&scaling(), options), ORT_INVALID_ARGUMENT, "CreateEnvWithGlobalThreadPools");

    call!(SetGlobalIntraOpNumThreads(threading, 2));
    let (level, file) = (OrtLoggingLevel::ORT_LOGGING_LEVEL_ERROR, scaling());
    let shared = get!(CreateEnvWithGlobalThreadPools(level, c"".as_ptr(), threading));
    let session = get!(CreateSessionFromArray(shared, file.as_ptr().cast(), file.len(), options));
    assert_eq!(read::<f32>(run(session, &[(c"x", floats(&[4.0]))], c"y").unwrap()), [8.0]);
}

#[test]
fn a_hint_is_kept_and_what_would_change_results_is_refused() {
    let (options, key) =
        (get!(CreateSessionOptions()), c"session.intra_op.allow_spinning".as_ptr());
    assert_eq!(get!(HasSessionConfigEntry(options, key)), 0);
    call!(AddSessionConfigEntry(options, key, c"0".as_ptr()));
    let (mut value, mut size) = ([1; 2], 0);
    call!(GetSessionConfigEntry(options, key, null_mut(), &mut size));
    call!(GetSessionConfigEntry(options, key, value.as_mut_ptr(), &mut size));
    assert_eq!((size, &*text(value.as_ptr())), (2, "0"));

    let key = c"session.set_denormal_as_zero".as_ptr();
    call!(AddSessionConfigEntry(options, key, c"0".as_ptr()));
    fails(
        attempt!(AddSessionConfigEntry(options, key, c"1".as_ptr())),
        ORT_NOT_IMPLEMENTED,
        "denormal",
    );
    let add =
        |name| attempt!(SessionOptionsAppendExecutionProvider(options, name, null(), null(), 0));
    add(c"CPU".as_ptr()).unwrap();
    fails(add(c"XNNPACK".as_ptr()), ORT_NOT_IMPLEMENTED, "XNNPACK");
}
