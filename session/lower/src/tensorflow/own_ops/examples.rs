//! Reading features from `tf.train.Example` and `tf.train.SequenceExample` records.

use std::sync::Arc;

use ndtensor::{ByteString, DType, Tensor};
use ops::movement::broadcast_to;
use ops::state::list::Pattern;
use ops::util::{index_tensor, volume};
use ops_extra::sparse::{place, sizes};
use ops_extra::text::strings;
use runtime::{Args, Context, Fault, Object, Op, OpResult, Outputs, bail, ensure};
use tensorill_tensorflow::{Example, Feature};

#[derive(Debug)]
struct Records {
    examples: Vec<Example>,
    /// If not, there is one, and results have no axis for the batch.
    is_batch: bool,
}

impl Object for Records {
    fn kind(&self) -> &'static str {
        "decoded examples"
    }
}

/// Decodes one record or a vector of them, once for all their features.
#[derive(Debug)]
pub struct DecodeExamples;

impl Op for DecodeExamples {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        let records = args.tensor(0)?;
        ensure!(records.rank() <= 1, "the records must be a scalar or a vector");
        let examples =
            strings(records)?.iter().map(|record| Example::from_bytes(record).map_err(Fault::new));
        Ok(Arc::new(Records {
            examples: examples.collect::<OpResult<_>>()?,
            is_batch: records.rank() == 1,
        })
        .into())
    }
}

#[derive(Clone, Debug)]
pub enum Form {
    /// Results: coordinates, values and a shape.
    Sparse,
    /// Results: values, then row splits of this dtype.
    Ragged(DType),
    /// Results: the values, each record's or step's in this shape, and for a feature list the
    /// number of steps. If the first size is open, records are padded to the longest.
    Dense(Pattern),
}

/// Operands: the records, names, and for a dense feature its default. In its place a feature list
/// has a flag for each name, which says whether the list may be missing.
#[derive(Debug)]
pub struct ReadFeature {
    /// Which of the names.
    pub index: usize,
    pub is_list: bool,
    pub dtype: DType,
    pub form: Form,
}

impl Op for ReadFeature {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let records = args.object::<Records>(0)?;
        let Some(name) = strings(args.tensor(1)?)?.get(self.index) else {
            bail!("it has too few names")
        };
        let found = self.find(records, name)?;
        let batch = &[records.examples.len()][..usize::from(records.is_batch)];
        match &self.form {
            Form::Sparse => self.sparse(cx, found, records.is_batch),
            Form::Ragged(dtype) => self.ragged(cx, found, *dtype),
            Form::Dense(pattern) => self.dense(cx, found, pattern, batch, args.tensor(2)?),
        }
    }
}

/// One feature of all records. A step of a plain feature is its one list of values.
struct Found {
    name: ByteString,
    values: Tensor,
    /// For each record, how many values each of its steps has; nothing if it lacks the feature.
    steps: Vec<Option<Vec<usize>>>,
}

impl Found {
    fn records(&self) -> impl Iterator<Item = &[usize]> + Clone {
        self.steps.iter().map(|steps| steps.as_deref().unwrap_or_default())
    }

    fn max_steps(&self) -> usize {
        self.records().map(<[_]>::len).max().unwrap_or(0)
    }

    fn max_values(&self) -> usize {
        self.records().flatten().copied().max().unwrap_or(0)
    }

    /// The record, the step and the place in it of each value.
    fn points(&self) -> impl Iterator<Item = [usize; 3]> {
        self.records().enumerate().flat_map(|(record, steps)| {
            let points = move |(step, &len)| (0..len).map(move |at| [record, step, at]);
            steps.iter().enumerate().flat_map(points)
        })
    }
}

impl ReadFeature {
    fn find(&self, records: &Records, name: &ByteString) -> OpResult<Found> {
        let (mut texts, mut floats, mut integers) = (Vec::new(), Vec::new(), Vec::new());
        let mut take = |feature: Feature<'_>| {
            let before = texts.len() + floats.len() + integers.len();
            match (feature, self.dtype) {
                (Feature::Bytes(new), DType::String) => {
                    texts.extend(new.into_iter().map(ByteString::from))
                }
                (Feature::Floats(new), DType::F32) => floats.extend_from_slice(new),
                (Feature::Ints(new), DType::I64) => integers.extend_from_slice(new),
                (Feature::Unset, _) => {}
                _ => bail!("the feature {name:?} is not of {}", self.dtype),
            }
            Ok(texts.len() + floats.len() + integers.len() - before)
        };
        let mut steps = Vec::with_capacity(records.examples.len());
        for example in &records.examples {
            let features = match self.is_list {
                true => example.feature_list(name),
                false => {
                    example.feature(name).filter(|one| *one != Feature::Unset).map(|one| vec![one])
                }
            };
            steps.push(features.map(|all| all.into_iter().map(&mut take).collect()).transpose()?);
        }
        let values = match self.dtype {
            DType::String => Tensor::vector(texts),
            DType::F32 => Tensor::vector(floats),
            DType::I64 => Tensor::vector(integers),
            other => return Err(Fault::dtype(other)),
        };
        Ok(Found { name: name.clone(), values, steps })
    }

    fn sparse(&self, cx: &mut Context, found: Found, is_batch: bool) -> OpResult<Outputs> {
        let has_axis = [is_batch, self.is_list, true];
        let kept = |point: [usize; 3]| {
            point.into_iter().zip(has_axis).filter_map(|(at, has)| has.then_some(at))
        };
        let shape: Vec<usize> =
            kept([found.steps.len(), found.max_steps(), found.max_values()]).collect();
        let points = found.points().flat_map(kept).map(|at| at as i64);
        let coordinates = cx.collect(&[found.values.len(), shape.len()], points)?;
        Ok([coordinates, found.values, sizes(cx, &shape)?].into())
    }

    fn ragged(&self, cx: &mut Context, found: Found, dtype: DType) -> OpResult<Outputs> {
        let mut splits = |lengths: Vec<usize>| {
            let mut ends = vec![0];
            lengths.into_iter().for_each(|len| ends.push(ends[ends.len() - 1] + len as i64));
            index_tensor(cx, dtype, &[ends.len()], ends)
        };
        let mut outputs = Outputs::from(found.values.clone());
        if self.is_list {
            outputs.push(splits(found.records().map(<[_]>::len).collect())?);
            outputs.push(splits(found.records().flatten().copied().collect())?);
        } else {
            outputs.push(splits(found.records().map(|steps| steps.iter().sum()).collect())?);
        }
        Ok(outputs)
    }

    fn dense(
        &self,
        cx: &mut Context,
        found: Found,
        pattern: &Pattern,
        batch: &[usize],
        default: &Tensor,
    ) -> OpResult<Outputs> {
        let name = &found.name;
        let (is_padded, fixed) = match pattern.sizes() {
            Some(sizes) => (false, Some(sizes)),
            None => (!self.is_list, pattern.split_first()?.1.sizes().filter(|_| !self.is_list)),
        };
        let Some(fixed) = fixed else {
            bail!("the feature {name:?} cannot have the shape {pattern}")
        };
        let unit = fixed.iter().fold(1, |unit, size| size.saturating_mul(unit));
        let is_optional = match self.is_list {
            true => default.as_slice::<bool>()?.get(self.index) == Some(&true),
            false => is_padded || !default.is_empty(),
        };
        for (record, steps) in found.steps.iter().enumerate() {
            let is_valid = steps.is_some() || is_optional;
            ensure!(is_valid, "example {record} lacks the required feature {name:?}");
            for &len in steps.iter().flatten() {
                let fits = if is_padded { len.is_multiple_of(unit) } else { len == unit };
                ensure!(
                    fits,
                    "the feature {name:?} of example {record} has {len} values for the shape {pattern}"
                );
            }
        }
        let longest = match (self.is_list, is_padded) {
            (true, _) => vec![found.max_steps()],
            (_, true) => vec![found.max_values() / unit.max(1)],
            _ => Vec::new(),
        };
        let shape = [batch, &longest, &fixed].concat();
        let filled = if self.is_list || default.is_empty() {
            cx.zeros(self.dtype, &shape)?
        } else {
            broadcast_to(cx, &default.reshape(if is_padded { &[] } else { &fixed })?, &shape)?
        };
        let (len, stride) = (filled.len(), volume(&shape[batch.len()..]));
        let places: Vec<usize> =
            found.points().map(|[record, step, at]| record * stride + step * unit + at).collect();
        let values =
            place(cx, filled.into_shape(&[len])?, &places, &found.values)?.into_shape(&shape)?;
        Ok([values, cx.collect(batch, found.records().map(|steps| steps.len() as i64))?].into())
    }
}
