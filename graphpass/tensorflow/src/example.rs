//! Decoding `tf.train.Example` and `tf.train.SequenceExample` records.

use crate::error::{Error, Result};
use crate::proto::{self, data};

/// A decoded `tf.train.Example` or `tf.train.SequenceExample`.
///
/// ```
/// use tensorill_tensorflow::{Example, Feature};
///
/// let record = b"\n\x0e\n\x0c\n\x03age\x12\x05\x1a\x03\n\x01\x2a";
/// let example = Example::from_bytes(record)?;
/// assert_eq!(example.feature("age"), Some(Feature::Ints(&[42])));
/// assert_eq!(example.feature("height"), None);
/// # Ok::<(), tensorill_tensorflow::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Example(data::SequenceExample);

/// The values of one feature of an [`Example`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Feature<'a> {
    /// A list of byte strings.
    Bytes(Vec<&'a [u8]>),
    /// A list of floats.
    Floats(&'a [f32]),
    /// A list of integers.
    Ints(&'a [i64]),
    /// The feature is named, but holds no list of any kind.
    Unset,
}

impl Example {
    /// Decodes one serialised record.
    pub fn from_bytes(record: &[u8]) -> Result<Self> {
        let decoded = proto::decode_binary(record.to_vec().into());
        decoded.map(Self).map_err(|fault| Error::Example { reason: fault.to_string() })
    }

    /// A feature of an `Example`, or of a `SequenceExample`'s context.
    pub fn feature(&self, name: impl AsRef<[u8]>) -> Option<Feature<'_>> {
        // Records may be concatenated, and then the last entry of a name counts.
        let entry = self.0.context.feature.iter().rfind(|entry| entry.key == name.as_ref())?;
        Some(Feature::of(&entry.value))
    }

    /// The steps of one of a `SequenceExample`'s feature lists.
    pub fn feature_list(&self, name: impl AsRef<[u8]>) -> Option<Vec<Feature<'_>>> {
        let lists = &self.0.feature_lists.feature_list;
        let entry = lists.iter().rfind(|entry| entry.key == name.as_ref())?;
        Some(entry.value.feature.iter().map(Feature::of).collect())
    }
}

impl<'a> Feature<'a> {
    fn of(feature: &'a data::Feature) -> Self {
        use data::feature::Kind;
        match &feature.kind {
            Some(Kind::BytesList(list)) => Self::Bytes(list.value.iter().map(|s| &s[..]).collect()),
            Some(Kind::FloatList(list)) => Self::Floats(&list.value),
            Some(Kind::Int64List(list)) => Self::Ints(&list.value),
            None => Self::Unset,
        }
    }
}
