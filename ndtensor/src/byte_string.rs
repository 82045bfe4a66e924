//! The element of string tensors.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

/// An immutable string of arbitrary bytes that is cheap to clone.
///
/// Short strings, such as most words, need no allocation; longer ones are shared.
///
/// ```
/// let word = ndtensor::ByteString::from("naïve");
/// assert_eq!(word.len(), 6);
/// assert_eq!(str::from_utf8(&word), Ok("naïve"));
/// ```
pub struct ByteString(Repr);

const SHORT_CAPACITY: usize = 22;

/// The bytes past a short string's length are zeros.
enum Repr {
    Short { len: u8, bytes: [u8; SHORT_CAPACITY] },
    Long(Arc<[u8]>),
}

impl Clone for ByteString {
    #[inline]
    fn clone(&self) -> Self {
        match &self.0 {
            // Field by field, the copy is of odd pieces, and takes several times as long.
            #[allow(unsafe_code)]
            // SAFETY: a short string is plain bytes, and owns nothing.
            Repr::Short { .. } => unsafe { std::ptr::read(self) },
            Repr::Long(bytes) => Self(Repr::Long(Arc::clone(bytes))),
        }
    }
}

impl Default for ByteString {
    #[inline]
    fn default() -> Self {
        Self(Repr::Short { len: 0, bytes: [0; SHORT_CAPACITY] })
    }
}

impl Deref for ByteString {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.0 {
            Repr::Short { len, bytes } => &bytes[..usize::from(*len)],
            Repr::Long(bytes) => bytes,
        }
    }
}

impl From<&[u8]> for ByteString {
    #[inline]
    fn from(source: &[u8]) -> Self {
        if source.len() > SHORT_CAPACITY {
            return Self(Repr::Long(source.into()));
        }
        let mut bytes = [0; SHORT_CAPACITY];
        bytes[..source.len()].copy_from_slice(source);
        Self(Repr::Short { len: source.len() as u8, bytes })
    }
}

impl<const N: usize> From<&[u8; N]> for ByteString {
    fn from(bytes: &[u8; N]) -> Self {
        bytes.as_slice().into()
    }
}

impl From<Vec<u8>> for ByteString {
    fn from(bytes: Vec<u8>) -> Self {
        bytes.as_slice().into()
    }
}

impl From<&str> for ByteString {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl From<String> for ByteString {
    fn from(text: String) -> Self {
        text.as_bytes().into()
    }
}

impl AsRef<[u8]> for ByteString {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Borrow<[u8]> for ByteString {
    #[inline]
    fn borrow(&self) -> &[u8] {
        self
    }
}

impl PartialEq for ByteString {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Repr::Short { len, bytes }, Repr::Short { len: other_len, bytes: other_bytes }) => {
                len == other_len && bytes == other_bytes
            }
            _ => **self == **other,
        }
    }
}

impl Eq for ByteString {}

impl PartialOrd for ByteString {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for ByteString {
    fn cmp(&self, other: &Self) -> Ordering {
        (**self).cmp(&**other)
    }
}

impl Hash for ByteString {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

/// Quoted and escaped, with bytes that are not UTF-8 as `\xff`.
impl fmt::Debug for ByteString {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("\"")?;
        for chunk in self.utf8_chunks() {
            write!(f, "{}{}", chunk.valid().escape_debug(), chunk.invalid().escape_ascii())?;
        }
        f.write_str("\"")
    }
}

/// As text, with bytes that are not UTF-8 replaced.
impl fmt::Display for ByteString {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from_utf8_lossy(self))
    }
}
