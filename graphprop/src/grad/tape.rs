//! The weights, and the record of what was computed from them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use ndtensor::{DType, Tensor};

use super::Var;
use super::data::{Data, Machine, lock};
use super::var::Records;
use crate::error::list;
use crate::random::Random;
use crate::{Error, Result, Threads, rows};

/// How a weight is filled when it is first asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Init {
    /// With this value.
    Constant(f64),
    /// Uniformly between minus this bound and the bound.
    Uniform(f64),
    /// Uniformly, within the bound that Glorot and Bengio give for the last two axes.
    Glorot,
}

impl Init {
    /// PyTorch's default for a linear map.
    pub(crate) fn for_inputs(count: usize) -> Self {
        Self::Uniform((count.max(1) as f64).sqrt().recip())
    }
}

/// Named weights, and the record of what was computed from them since the last
/// [`backward`](Var::backward). Clones and [scopes](Self::scope) are the same tape.
///
/// It starts out training. The [module](super) has an example.
#[derive(Clone)]
pub struct Tape {
    pub(super) shared: Arc<Shared>,
    prefix: String,
}

pub(super) struct Shared {
    pub machine: Arc<Machine>,
    pub records: Mutex<Records>,
    pub store: Mutex<Store>,
    seed: u64,
}

#[derive(Default)]
pub(super) struct Store {
    pub weights: BTreeMap<String, Weight>,
    /// Whether a weight that is missing is an error, and not made.
    is_sealed: bool,
    /// How many streams of random numbers have been handed out.
    streams: u64,
}

impl Store {
    fn missing(&self, name: &str) -> Error {
        Error::Weights(format!(
            "the weights have no {name:?}; they have {}",
            list(self.weights.keys())
        ))
    }
}

pub(super) struct Weight {
    pub tensor: Tensor,
    is_used: bool,
}

impl Tape {
    /// A tape of `f32`, on all cores. The seed decides new weights and dropout.
    pub fn new(seed: u64) -> Self {
        Self::of(seed, DType::F32, &Threads::default())
    }

    /// As [`new`](Self::new), with another float type or other threads.
    ///
    /// # Errors
    /// Unless `dtype` is `f32` or `f64`.
    pub fn with_options(seed: u64, dtype: DType, threads: &Threads) -> Result<Self> {
        match dtype {
            DType::F32 | DType::F64 => Ok(Self::of(seed, dtype, threads)),
            found => Err(Error::NotFloat { name: "the tape".into(), found }),
        }
    }

    /// For inference with exactly these weights.
    pub(crate) fn sealed(threads: &Threads, weights: &[(String, Tensor)]) -> Self {
        let tape = Self::of(0, DType::F32, threads);
        tape.load(weights.iter().cloned());
        tape.seal();
        tape.set_training(false);
        tape
    }

    fn of(seed: u64, dtype: DType, threads: &Threads) -> Self {
        let machine =
            Arc::new(Machine { cpu: threads.0.clone(), dtype, buffers: Mutex::default() });
        let (records, store) = Default::default();
        Self { shared: Arc::new(Shared { machine, records, store, seed }), prefix: String::new() }
    }

    /// The same tape, on which names begin with `name` and a dot.
    #[must_use]
    pub fn scope(&self, name: &str) -> Self {
        Self { shared: Arc::clone(&self.shared), prefix: self.full_name(name) }
    }

    pub(crate) fn unscoped(&self) -> Self {
        Self { shared: Arc::clone(&self.shared), prefix: String::new() }
    }

    /// Whether ops are recorded and dropout drops. Turn it off to evaluate, or the record grows.
    pub fn set_training(&self, is_training: bool) {
        lock(&self.shared.records).is_paused = !is_training;
    }

    /// What [`set_training`](Self::set_training) set.
    pub fn is_training(&self) -> bool {
        !lock(&self.shared.records).is_paused
    }

    /// Does `work` with training turned off.
    pub fn evaluating<T>(&self, work: impl FnOnce() -> T) -> T {
        let was_training = self.is_training();
        self.set_training(false);
        let result = work();
        self.set_training(was_training);
        result
    }

    /// A value that has no gradient, converted to the tape's dtype.
    pub fn constant(&self, value: impl Into<Tensor>) -> Result<Var> {
        Ok(Var::constant(self, self.data("the constant", value.into())?))
    }

    /// The weight of this name, which an [`Optimizer`](super::Optimizer) trains. It is made if it is new.
    ///
    /// # Errors
    /// If it exists with another shape.
    pub fn parameter(&self, name: &str, shape: &[usize], init: Init) -> Result<Var> {
        Ok(self.buffer(name, shape, init)?.into_leaf(self.full_name(name)))
    }

    /// As [`parameter`](Self::parameter), for one that a layer can do without, such as a bias. It is
    /// `None` if the tape is [sealed](Self::seal) and lacks it.
    pub fn optional_parameter(
        &self,
        name: &str,
        shape: &[usize],
        init: Init,
    ) -> Result<Option<Var>> {
        let is_sealed = lock(&self.shared.store).is_sealed;
        (!is_sealed || self.has(name)).then(|| self.parameter(name, shape, init)).transpose()
    }

    /// Whether there is a weight of this name.
    pub fn has(&self, name: &str) -> bool {
        lock(&self.shared.store).weights.contains_key(&self.full_name(name))
    }

    /// The shape of a weight that must be there, with this many axes and some values.
    pub(crate) fn shape_of<const RANK: usize>(&self, name: &str) -> Result<[usize; RANK]> {
        let (name, store) = (self.full_name(name), lock(&self.shared.store));
        let found = store.weights.get(&name).ok_or_else(|| store.missing(&name))?.tensor.shape();
        found.try_into().ok().filter(|_| !found.contains(&0)).ok_or_else(|| {
            Error::Weights(format!(
                "{name:?} has shape {found:?}, but [{}] is needed",
                ["_"; RANK].join(", ")
            ))
        })
    }

    /// As [`parameter`](Self::parameter), for a weight that is not trained, such as a running mean.
    pub fn buffer(&self, name: &str, shape: &[usize], init: Init) -> Result<Var> {
        let (name, mut store) = (self.full_name(name), lock(&self.shared.store));
        if !store.weights.contains_key(&name) {
            if store.is_sealed {
                return Err(store.missing(&name));
            }
            let tensor = fill(shape, init, Random::named(self.shared.seed, &name))?;
            store.weights.insert(name.clone(), Weight { tensor, is_used: true });
        }
        let weight = store.weights.get_mut(&name).expect("it was there, or has just been made");
        if weight.tensor.shape() != shape {
            let found = weight.tensor.shape();
            return Err(Error::Weights(format!(
                "{name:?} has shape {found:?}, but {shape:?} is needed"
            )));
        }
        let data = self.data(&name, weight.tensor.clone())?;
        *weight = Weight { tensor: data.tensor.clone(), is_used: true };
        Ok(Var::constant(self, data))
    }

    /// Sets weights by name, such as those of a file, or of an earlier [`state_dict`](Self::state_dict).
    pub fn load(&self, weights: impl IntoIterator<Item = (impl AsRef<str>, Tensor)>) {
        let store = &mut lock(&self.shared.store).weights;
        for (name, tensor) in weights {
            let name = self.full_name(name.as_ref());
            let is_used = store.get(&name).is_some_and(|old| old.is_used);
            store.insert(name, Weight { tensor, is_used });
        }
    }

    /// All the weights, by their full names. Later steps leave these tensors as they are.
    pub fn state_dict(&self) -> Vec<(String, Tensor)> {
        let weights = &lock(&self.shared.store).weights;
        weights.iter().map(|(name, weight)| (name.clone(), weight.tensor.clone())).collect()
    }

    /// The names of the weights that were loaded and never asked for, which is often a mistake.
    pub fn unused(&self) -> Vec<String> {
        let weights = &lock(&self.shared.store).weights;
        weights.iter().filter(|(_, weight)| !weight.is_used).map(|(name, _)| name.clone()).collect()
    }

    /// Makes it an error to ask for a weight that is not there.
    pub fn seal(&self) {
        lock(&self.shared.store).is_sealed = true;
    }

    /// Adds 1 to an integer weight that nothing computes with, if the tape is training.
    pub(crate) fn count(&self, name: &str) -> Result<()> {
        let (step, mut store) = (i64::from(self.is_training()), lock(&self.shared.store));
        let old = store.weights.get(&self.full_name(name)).map(|old| old.tensor.cast(DType::I64));
        let old: i64 = old.map_or(Ok(0), |old| old?.to_scalar())?;
        let tensor = old.saturating_add(step).into();
        store.weights.insert(self.full_name(name), Weight { tensor, is_used: true });
        Ok(())
    }

    pub(crate) fn random(&self) -> Random {
        let streams = &mut lock(&self.shared.store).streams;
        *streams += 1;
        Random::new(self.shared.seed, *streams)
    }

    fn data(&self, name: &str, tensor: Tensor) -> Result<Data> {
        let machine = Arc::clone(&self.shared.machine);
        Ok(Data { tensor: rows::as_floats(name, &tensor, machine.dtype)?, machine })
    }

    pub(crate) fn full_name(&self, name: &str) -> String {
        let dot = if self.prefix.is_empty() || name.is_empty() { "" } else { "." };
        [&self.prefix, dot, name].concat()
    }
}

fn fill(shape: &[usize], init: Init, mut random: Random) -> Result<Tensor> {
    let mut tensor = Tensor::zeros(DType::F64, shape)?;
    let fans: usize = shape.iter().rev().take(2).sum();
    let (middle, bound) = match init {
        Init::Constant(value) => (value, 0.0),
        Init::Uniform(bound) => (0.0, bound),
        Init::Glorot => (0.0, (6.0 / fans.max(1) as f64).sqrt()),
    };
    tensor.as_mut_slice()?.fill_with(|| middle + bound * (2.0 * random.uniform() - 1.0));
    Ok(tensor)
}

impl fmt::Debug for Tape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tape").field("scope", &self.prefix).finish_non_exhaustive()
    }
}

/// The gradient of a loss with respect to each parameter that it was computed from.
#[derive(Debug)]
pub struct Gradients {
    pub(super) tape: Tape,
    pub(super) by_name: BTreeMap<String, Tensor>,
}

impl Gradients {
    /// The gradient for the parameter of this full name.
    pub fn get(&self, name: &str) -> Option<&Tensor> {
        self.by_name.get(name)
    }

    /// All of them, in the order of their names.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Tensor)> {
        self.by_name.iter().map(|(name, tensor)| (name.as_str(), tensor))
    }
}
