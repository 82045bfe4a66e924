//! `OrtStatus`: an error's code and message.

use std::ffi::{CStr, CString, c_char, c_int};
use std::{fmt, io};

use session::{ErrorKind, ndtensor, onnx};

pub type Result<T = ()> = std::result::Result<T, Status>;

#[derive(Debug)]
pub struct Status {
    code: c_int,
    message: CString,
}

/// The members of `OrtErrorCode` that this library gives.
#[derive(Clone, Copy)]
pub enum Code {
    Fail = 1,
    InvalidArgument = 2,
    NoSuchFile = 3,
    RuntimeException = 6,
    InvalidProtobuf = 7,
    NotImplemented = 9,
    InvalidGraph = 10,
}

impl Status {
    pub fn new(code: Code, message: impl fmt::Display) -> Self {
        Self { code: code as c_int, message: c_string(&message.to_string()) }
    }

    pub fn invalid(message: impl fmt::Display) -> Self {
        Self::new(Code::InvalidArgument, message)
    }

    pub fn lacking(what: impl fmt::Display) -> Self {
        Self::new(Code::NotImplemented, format!("Tensorill does not implement {what}"))
    }

    pub fn out_of_memory(bytes: usize) -> Self {
        Self::new(Code::Fail, format!("there is no memory for {bytes} bytes"))
    }

    pub fn create(code: c_int, message: *const c_char) -> *mut Self {
        // SAFETY: the header asks for a C string, and ONNX Runtime also takes none.
        let message = if message.is_null() { c"" } else { unsafe { CStr::from_ptr(message) } };
        Box::into_raw(Box::new(Self { code, message: message.into() }))
    }

    /// No status stands for success.
    pub fn code(status: Option<&Self>) -> c_int {
        status.map_or(0, |status| status.code)
    }

    pub fn message(status: Option<&Self>) -> *const c_char {
        status.map_or(c"", |status| &status.message).as_ptr()
    }
}

/// A NUL inside would cut the text short, so it is spelt out.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

impl From<session::Error> for Status {
    fn from(error: session::Error) -> Self {
        let code = match error.kind() {
            ErrorKind::InvalidRequest => Code::InvalidArgument,
            ErrorKind::InvalidModel => Code::InvalidGraph,
            ErrorKind::Unsupported => Code::NotImplemented,
            _ => Code::Fail,
        };
        Self::new(code, error)
    }
}

impl From<onnx::Error> for Status {
    fn from(error: onnx::Error) -> Self {
        use onnx::Error::*;
        let code = match &error {
            Read { error, .. } if error.kind() == io::ErrorKind::NotFound => Code::NoSuchFile,
            NotOnnx { .. } => Code::InvalidProtobuf,
            OpsetTooNew { .. } | UnsupportedType { .. } => Code::NotImplemented,
            Invalid { .. } | Graph(_) => Code::InvalidGraph,
            _ => Code::Fail,
        };
        Self::new(code, error)
    }
}

impl From<ndtensor::Error> for Status {
    fn from(error: ndtensor::Error) -> Self {
        session::Error::from(error).into()
    }
}
