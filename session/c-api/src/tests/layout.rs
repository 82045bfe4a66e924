//! Compares an entry's declaration with the header's.

use std::any::TypeId;

use ort_sys::{OrtApi, OrtStatusPtr};

use crate::status::Status;

pub struct Declaration {
    /// Their sizes.
    pub parameters: Vec<usize>,
    pub result: usize,
    pub gives_status: bool,
}

pub trait Entry {
    fn declaration() -> Declaration;
}

macro_rules! entries {
    ($($first:ident $($rest:ident)*)?) => {
        impl<R: 'static, $($first, $($rest),*)?> Entry
            for unsafe extern "system" fn($($first, $($rest),*)?) -> R
        {
            fn declaration() -> Declaration {
                let statuses = [TypeId::of::<OrtStatusPtr>(), TypeId::of::<*mut Status>()];
                Declaration {
                    parameters: vec![$(size_of::<$first>(), $(size_of::<$rest>()),*)?],
                    result: size_of::<R>(),
                    gives_status: statuses.contains(&TypeId::of::<R>()),
                }
            }
        }
        $(entries!($($rest)*);)?
    };
}
entries!(A B C D E F G H I J K L);

pub fn theirs<E: Entry>(_: fn(&OrtApi) -> E) -> Declaration {
    E::declaration()
}

pub fn compare<E: Entry>(name: &str, _ours: E, theirs: Declaration) {
    let ours = E::declaration();
    assert_eq!(ours.gives_status, theirs.gives_status, "{name}");
    // Only `NULL` stands in for entries with other parameters.
    if !ours.parameters.is_empty() {
        assert_eq!((ours.parameters, ours.result), (theirs.parameters, theirs.result), "{name}");
    }
}

/// Calls an entry that we lack, which reads no argument.
pub fn check_refusal(name: &str, offset: usize, theirs: Declaration) {
    assert!(theirs.gives_status, "{name}");
    let entry = std::ptr::from_ref(super::client::api()).wrapping_byte_add(offset);
    let status = unsafe { entry.cast::<extern "system" fn() -> OrtStatusPtr>().read()() };
    let error = super::client::outcome(status).unwrap_err();
    assert_eq!(error.code, ort_sys::OrtErrorCode::ORT_NOT_IMPLEMENTED);
    assert!(error.message.ends_with(&format!("::{name}")), "{error:?}");
}

macro_rules! check {
    ($name:ident) => {{
        use $crate::tests::layout::{check_refusal, theirs};
        let offset = std::mem::offset_of!(ort_sys::OrtApi, $name);
        check_refusal(stringify!($name), offset, theirs(|api| api.$name))
    }};
    ($name:ident, $entry:expr) => {{
        use $crate::tests::layout::{compare, theirs};
        compare(stringify!($name), $entry, theirs(|api| api.$name))
    }};
}
pub(crate) use check;
