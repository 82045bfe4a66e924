//! Short ways to call the table. Tests release only the objects whose release they look at.

use std::ffi::{CStr, c_char};
pub use std::ptr::{null, null_mut};

pub use ort_sys::ONNXTensorElementDataType::{
    ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL as BOOL, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT as FLOAT,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64 as INT64, ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING as STRING,
};
pub use ort_sys::{ONNXType::*, OrtErrorCode::*, *};

#[derive(Debug)]
pub struct Failure {
    pub code: OrtErrorCode,
    pub message: String,
}

pub type Outcome<T = ()> = Result<T, Failure>;

pub fn base() -> &'static OrtApiBase {
    unsafe { &*std::ptr::from_ref(crate::OrtGetApiBase()).cast() }
}

pub fn api() -> &'static OrtApi {
    unsafe { &*(base().GetApi)(ORT_API_VERSION) }
}

/// Calls an entry, and gives what it returns.
macro_rules! plain {
    ($name:ident($($argument:expr),*)) => {{
        #[allow(unused_unsafe, reason = "calls are nested")]
        unsafe { (api().$name)($($argument),*) }
    }};
}

macro_rules! attempt {
    ($($call:tt)*) => { outcome(plain!($($call)*)) };
}

macro_rules! call {
    ($($call:tt)*) => { attempt!($($call)*).unwrap() };
}

/// Calls an entry whose last argument, left out here, receives its result.
macro_rules! try_get {
    ($name:ident($($argument:expr),*)) => {
        receive(|out| plain!($name($($argument,)* out)))
    };
}

macro_rules! get {
    ($($call:tt)*) => { try_get!($($call)*).unwrap() };
}

pub fn receive<T>(call: impl FnOnce(*mut T) -> OrtStatusPtr) -> Outcome<T> {
    let mut out = std::mem::MaybeUninit::uninit();
    outcome(call(out.as_mut_ptr())).map(|()| unsafe { out.assume_init() })
}

pub fn outcome(OrtStatusPtr(status): OrtStatusPtr) -> Outcome {
    if status.is_null() {
        return Ok(());
    }
    let (code, message) = (plain!(GetErrorCode(status)), text(plain!(GetErrorMessage(status))));
    plain!(ReleaseStatus(status));
    Err(Failure { code, message })
}

#[track_caller]
pub fn fails<T: std::fmt::Debug>(outcome: Outcome<T>, code: OrtErrorCode, words: &str) {
    let failure = outcome.unwrap_err();
    assert!(failure.code == code && failure.message.contains(words), "{failure:?}");
}

pub fn text(start: *const c_char) -> String {
    unsafe { CStr::from_ptr(start) }.to_str().unwrap().into()
}

/// Reads and frees a text of the default allocator's.
pub fn take_text(start: *mut c_char) -> String {
    let text = text(start);
    call!(AllocatorFree(allocator(), start.cast()));
    text
}

pub fn items<T: Clone>(start: *const T, len: usize) -> Vec<T> {
    unsafe { std::slice::from_raw_parts(start, len) }.to_vec()
}

pub fn os_path(path: impl AsRef<std::path::Path>) -> Vec<os_char> {
    let path = path.as_ref().to_str().unwrap();
    #[cfg(windows)]
    return path.encode_utf16().chain([0]).collect();
    #[cfg(not(windows))]
    path.bytes().chain([0]).map(|byte| byte as os_char).collect()
}

pub fn allocator() -> *mut OrtAllocator {
    get!(GetAllocatorWithDefaultOptions())
}

pub fn cpu() -> *mut OrtMemoryInfo {
    get!(CreateCpuMemoryInfo(OrtAllocatorType::OrtArenaAllocator, OrtMemType::OrtMemTypeDefault))
}

pub fn environment() -> *mut OrtEnv {
    get!(CreateEnv(OrtLoggingLevel::ORT_LOGGING_LEVEL_WARNING, c"test".as_ptr()))
}

pub fn try_open(model: &[u8], options: *const OrtSessionOptions) -> Outcome<*mut OrtSession> {
    try_get!(CreateSessionFromArray(environment(), model.as_ptr().cast(), model.len(), options))
}

pub fn open(model: &[u8]) -> *mut OrtSession {
    try_open(model, null()).unwrap()
}

pub fn blank(dtype: ONNXTensorElementDataType, shape: &[i64]) -> *mut OrtValue {
    get!(CreateTensorAsOrtValue(allocator(), shape.as_ptr(), shape.len(), dtype))
}

pub fn vector<T: Copy>(dtype: ONNXTensorElementDataType, elements: &[T]) -> *mut OrtValue {
    let value = blank(dtype, &[elements.len() as i64]);
    overwrite(value, elements);
    value
}

pub fn floats(elements: &[f32]) -> *mut OrtValue {
    vector(FLOAT, elements)
}

pub fn strings(texts: &[&CStr]) -> *mut OrtValue {
    let value = blank(STRING, &[texts.len() as i64]);
    let starts: Vec<_> = texts.iter().map(|text| text.as_ptr()).collect();
    call!(FillStringTensor(value, starts.as_ptr(), starts.len()));
    value
}

pub fn overwrite<T: Copy>(value: *mut OrtValue, elements: &[T]) {
    assert!(size_of_val(elements) <= get!(GetTensorSizeInBytes(value)));
    let start = get!(GetTensorMutableData(value));
    unsafe { start.cast::<T>().copy_from(elements.as_ptr(), elements.len()) };
}

pub fn count(value: *const OrtValue) -> usize {
    get!(GetTensorShapeElementCount(get!(GetTensorTypeAndShape(value))))
}

pub fn read<T: Clone>(value: *const OrtValue) -> Vec<T> {
    items(get!(GetTensorData(value)).cast(), count(value))
}

pub fn read_strings(value: *const OrtValue) -> Vec<String> {
    let string = |index| {
        let mut bytes = vec![0u8; get!(GetStringTensorElementLength(value, index))];
        call!(GetStringTensorElement(value, bytes.len(), index, bytes.as_mut_ptr().cast()));
        String::from_utf8(bytes).unwrap()
    };
    (0..count(value)).map(string).collect()
}

pub fn run_into(
    (session, options): (*mut OrtSession, *const OrtRunOptions),
    inputs: &[(&CStr, *mut OrtValue)],
    outputs: &[(&CStr, *mut OrtValue)],
) -> Outcome<Vec<*mut OrtValue>> {
    let split = |pairs: &[(&CStr, *mut OrtValue)]| -> (Vec<_>, Vec<_>) {
        pairs.iter().map(|(name, value)| (name.as_ptr(), *value)).unzip()
    };
    let ((fed, feeds), (fetched, mut results)) = (split(inputs), split(outputs));
    let (feeds, count, out) = (feeds.as_ptr().cast(), results.len(), results.as_mut_ptr());
    attempt!(Run(session, options, fed.as_ptr(), feeds, fed.len(), fetched.as_ptr(), count, out))?;
    Ok(results)
}

pub fn run(
    session: *mut OrtSession,
    inputs: &[(&CStr, *mut OrtValue)],
    output: &CStr,
) -> Outcome<*mut OrtValue> {
    Ok(run_into((session, null()), inputs, &[(output, null_mut())])?[0])
}
