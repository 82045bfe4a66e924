//! Named tensors with one row for each node, or for each edge.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::{Deref, Range};

use ndtensor::{DType, Element, Tensor};

use crate::relation::check_ids;
use crate::{Domain, Error, Result, rows};

/// A graph's node features or its edge features. Row `i` of each belongs to node or edge `i`.
///
/// Methods that take a name fail if no feature has it, and those that take ids if one does not
/// exist.
///
/// ```
/// use graphprop::{Graph, Tensor};
///
/// let mut graph = Graph::from_edges(3, [(0, 1)])?;
/// graph.node_data_mut().insert("x", Tensor::full(&[3, 2], 0.0f32)?)?;
/// graph.node_data_mut().set_rows("x", &[2], &Tensor::from_vec(&[1, 2], vec![5.0f32, 6.0])?)?;
/// assert_eq!(graph.node_data().row::<f32>("x", 2)?, [5.0, 6.0]);
/// assert_eq!(graph.node_data().rows("x", &[2, 0])?.as_slice::<f32>()?, [5.0, 6.0, 0.0, 0.0]);
/// # Ok::<(), graphprop::Error>(())
/// ```
#[derive(Clone)]
pub struct Features {
    domain: Domain,
    row_count: usize,
    tensors: BTreeMap<String, Tensor>,
    /// The names that were written to, while somebody wants to know.
    written: Option<BTreeSet<String>>,
}

impl Features {
    /// A whole feature. Cloning the tensor copies nothing.
    pub fn get(&self, name: &str) -> Result<&Tensor> {
        self.tensors.get(name).ok_or_else(|| self.missing(name))
    }

    /// Whether there is a feature of this name.
    pub fn contains(&self, name: &str) -> bool {
        self.tensors.contains_key(name)
    }

    /// The features, in the order of their names.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Tensor)> {
        self.tensors.iter().map(|(name, tensor)| (name.as_str(), tensor))
    }

    /// One node's or edge's values. Fails unless they are of type `T`.
    pub fn row<T: Element>(&self, name: &str, id: u32) -> Result<&[T]> {
        self.check_ids(&[id])?;
        let tensor = self.get(name)?;
        check_dtype(name, T::DTYPE, tensor.dtype())?;
        let width = rows::width(tensor);
        Ok(&tensor.as_slice()?[id as usize * width..][..width])
    }

    /// A copy of the given rows, in the given order.
    pub fn rows(&self, name: &str, ids: &[u32]) -> Result<Tensor> {
        self.check_ids(ids)?;
        rows::gather(self.get(name)?, ids)
    }

    pub(crate) fn new(domain: Domain, row_count: usize) -> Self {
        Self { domain, row_count, tensors: BTreeMap::new(), written: None }
    }

    pub(crate) fn row_count(&self) -> usize {
        self.row_count
    }

    pub(crate) fn check_ids(&self, ids: &[u32]) -> Result<()> {
        check_ids(self.domain, self.row_count, ids)
    }

    /// Adds rows of zeros to every feature, or else to none.
    pub(crate) fn grow(&mut self, more: usize) -> Result<Range<u32>> {
        let end = self.row_count.checked_add(more).and_then(|end| u32::try_from(end).ok());
        let added = self.row_count as u32..end.ok_or(Error::TooMany { domain: self.domain })?;
        let mut resize = |count: u32| {
            self.tensors.values_mut().try_for_each(|tensor| tensor.resize_rows(count as usize))
        };
        resize(added.end).or_else(|error| resize(added.start).and(Err(error)))?;
        self.row_count = added.end as usize;
        Ok(added)
    }

    /// The given rows of every feature.
    pub(crate) fn select(&self, ids: &[u32]) -> Result<Self> {
        self.map(ids.len(), |tensor| rows::gather(tensor, ids))
    }

    /// Consecutive rows of every feature, without a copy.
    pub(crate) fn slice(&self, ids: Range<usize>) -> Result<Self> {
        self.map(ids.len(), |tensor| Ok(tensor.rows(ids.clone())?))
    }

    /// The feature that rows of this type and shape can be written to: zeros if it is new.
    pub(crate) fn for_writing(
        &mut self,
        name: &str,
        dtype: DType,
        row_shape: &[usize],
    ) -> Result<&mut Tensor> {
        self.note_write(name);
        match self.tensors.get(name) {
            Some(existing) => check_rows(name, existing, dtype, row_shape)?,
            None => {
                self.tensors.insert(name.into(), rows::zeros(dtype, self.row_count, row_shape)?);
            }
        }
        Ok(self.tensors.get_mut(name).expect("the feature was there, or has just been made"))
    }

    pub(crate) fn note_writes(&mut self) {
        self.written = Some(BTreeSet::new());
    }

    /// Takes out the features that were written since [`Self::note_writes`].
    pub(crate) fn take_writes(&mut self) -> Vec<(String, Tensor)> {
        let names = self.written.take().into_iter().flatten();
        names.filter_map(|name| self.tensors.remove_entry(&name)).collect()
    }

    fn note_write(&mut self, name: &str) {
        self.written.iter_mut().for_each(|written| _ = written.insert(name.into()));
    }

    fn map(&self, row_count: usize, change: impl Fn(&Tensor) -> Result<Tensor>) -> Result<Self> {
        let changed = self.iter().map(|(name, tensor)| Ok((name.into(), change(tensor)?)));
        Ok(Self { tensors: changed.collect::<Result<_>>()?, ..Self::new(self.domain, row_count) })
    }

    fn missing(&self, name: &str) -> Error {
        let known = self.tensors.keys().cloned().collect();
        Error::NoSuchFeature { domain: self.domain, name: name.into(), known }
    }
}

impl fmt::Debug for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |tensor: &Tensor| format!("{} {:?}", tensor.dtype(), tensor.shape());
        f.debug_map().entries(self.iter().map(|(name, tensor)| (name, describe(tensor)))).finish()
    }
}

/// [`Features`] that can be changed, though never in their number of rows.
#[derive(Debug)]
pub struct FeaturesMut<'a>(pub(crate) &'a mut Features);

impl<'a> FeaturesMut<'a> {
    /// Adds a feature of any dtype, or replaces the one of this name.
    ///
    /// # Errors
    /// Unless the tensor has one row for each node or edge.
    pub fn insert(&mut self, name: &str, tensor: Tensor) -> Result<()> {
        rows::check_count(self.domain, name, &tensor, self.row_count)?;
        self.0.note_write(name);
        self.0.tensors.insert(name.into(), tensor);
        Ok(())
    }

    /// Takes a feature out.
    pub fn remove(&mut self, name: &str) -> Result<Tensor> {
        self.0.tensors.remove(name).ok_or_else(|| self.missing(name))
    }

    /// Writes row `i` of `values` to row `ids[i]`. A new feature starts as zeros.
    ///
    /// # Errors
    /// Unless `values` has one row for each id, of the feature's dtype and row shape. A flat row
    /// of the right length fits any shape.
    pub fn set_rows(&mut self, name: &str, ids: &[u32], values: &Tensor) -> Result<()> {
        self.check_ids(ids)?;
        rows::check_count(self.domain, name, values, ids.len())?;
        let feature = self.0.for_writing(name, values.dtype(), rows::shape(values))?;
        rows::copy(values, feature, ids.iter().enumerate().map(|(from, &to)| (from, to as usize)))
    }

    /// One node's or edge's values, to change in place. Fails unless they are of type `T`.
    pub fn row_mut<T: Element>(self, name: &str, id: u32) -> Result<&'a mut [T]> {
        let width = self.row::<T>(name, id)?.len();
        let feature = self.0.for_writing(name, T::DTYPE, &[width])?;
        Ok(&mut feature.as_mut_slice()?[id as usize * width..][..width])
    }
}

impl Deref for FeaturesMut<'_> {
    type Target = Features;

    fn deref(&self) -> &Features {
        self.0
    }
}

pub(crate) fn check_dtype(name: &str, expected: DType, found: DType) -> Result<()> {
    if expected == found {
        Ok(())
    } else {
        Err(Error::DType { name: name.into(), expected, found })
    }
}

/// Whether rows of this type and shape can stand among those of `feature`.
pub(crate) fn check_rows(
    name: &str,
    feature: &Tensor,
    dtype: DType,
    shape: &[usize],
) -> Result<()> {
    check_dtype(name, dtype, feature.dtype())?;
    let expected = rows::shape(feature);
    let is_flat_match = || {
        shape.len().min(expected.len()) <= 1
            && shape.iter().product::<usize>() == rows::width(feature)
    };
    if shape == expected || is_flat_match() {
        return Ok(());
    }
    Err(Error::RowShape { name: name.into(), expected: expected.to_vec(), found: shape.to_vec() })
}
