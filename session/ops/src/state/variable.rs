//! Variables, which keep their values from one run to the next.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use ndtensor::{DType, Tensor};
use runtime::{
    Args, Context, Effects, ErrorKind, Fault, Object, Op, OpResult, Outputs, Value, ensure, lock,
};

use crate::elementwise::Binary;
use crate::index::Scatter;
use crate::movement::SliceUpdate;
use crate::util::expect_same_dtype;

/// Each change to a frozen variable costs a new plan, so one that keeps changing stays a variable.
const MAX_THAWS: u8 = 2;

/// Both a reference and a resource handle point at one of these.
#[derive(Debug)]
pub struct Variable {
    name: String,
    dtype: DType,
    /// Counts the changes.
    version: AtomicU64,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    value: Option<Tensor>,
    /// Whether a plan has taken this value for a constant.
    is_frozen: bool,
    thaws: u8,
    /// Counts the next change, once a plan relies on there being none.
    watcher: Option<Arc<AtomicU64>>,
}

impl Variable {
    pub fn new(name: &str, dtype: DType) -> Self {
        Self { name: name.to_owned(), dtype, version: AtomicU64::new(0), state: Mutex::default() }
    }

    /// A snapshot, which later writes leave as it is.
    pub fn read(&self) -> OpResult<Tensor> {
        lock(&self.state).value.clone().ok_or_else(|| self.has_no_value())
    }

    /// The tensor must have the variable's dtype.
    pub fn set(&self, new: Tensor) -> OpResult<()> {
        self.change(|value| Ok(value.replace(new))).map(drop)
    }

    pub fn version(&self) -> u64 {
        self.version.load(Ordering::Acquire)
    }

    /// The value, if any, for a plan to rely on while the version lasts. A variable that has
    /// changed under its plans too often declines.
    pub fn freeze(&self, watcher: &Arc<AtomicU64>) -> Option<(u64, Option<Tensor>)> {
        let mut state = lock(&self.state);
        (state.thaws < MAX_THAWS).then(|| {
            (state.is_frozen, state.watcher) = (state.value.is_some(), Some(Arc::clone(watcher)));
            (self.version(), state.value.clone())
        })
    }

    /// Other threads see all of a change or none of it. One that fails must leave the value alone.
    fn change<T>(&self, change: impl FnOnce(&mut Option<Tensor>) -> OpResult<T>) -> OpResult<T> {
        let mut state = lock(&self.state);
        let outcome = change(&mut state.value)?;
        state.thaws += u8::from(std::mem::take(&mut state.is_frozen));
        self.version.fetch_add(1, Ordering::Release);
        state.watcher.take().map(|changes| changes.fetch_add(1, Ordering::Release));
        Ok(outcome)
    }

    pub fn update<T>(&self, update: impl FnOnce(&mut Tensor) -> OpResult<T>) -> OpResult<T> {
        self.change(|value| update(value.as_mut().ok_or_else(|| self.has_no_value())?))
    }

    #[cold]
    fn has_no_value(&self) -> Fault {
        let name = &self.name;
        Fault::of_kind(
            ErrorKind::InvalidModel,
            format_args!("the variable '{name}' is uninitialized: run its initializer first"),
        )
    }
}

impl Object for Variable {
    fn kind(&self) -> &'static str {
        "a variable"
    }
}

/// Stands in for a variable, or for its saved value, whose dtype no tensor can hold.
#[derive(Debug)]
pub struct Unreadable;

impl Object for Unreadable {
    fn kind(&self) -> &'static str {
        "a variable of a dtype that is not supported"
    }
}

/// The variable in operand 0.
fn variable<'a>(args: &'a Args) -> OpResult<&'a Variable> {
    ensure!(
        args.tensor(0).is_err(),
        "its operand is a constant or another plain tensor, and not a variable: was the graph frozen?"
    );
    args.object(0)
}

/// Gives the handle of something that lasts as long as the session.
#[derive(Debug)]
pub struct Handle(pub Arc<dyn Object>);

impl Op for Handle {
    fn run(&self, _: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        Ok(Value::Object(Arc::clone(&self.0)).into())
    }
}

/// Makes a variable that lasts as long as its handle, with zeros of `shape` in it if there is one.
#[derive(Debug)]
pub struct NewVariable {
    pub name: String,
    pub dtype: DType,
    pub shape: Option<Vec<usize>>,
}

impl Op for NewVariable {
    fn run(&self, _: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let variable = Variable::new(&self.name, self.dtype);
        let zeros = self.shape.as_ref().map(|shape| cx.zeros(self.dtype, shape));
        lock(&variable.state).value = zeros.transpose()?;
        Ok(Arc::new(variable).into())
    }

    fn effects(&self) -> Effects {
        Effects::Writes
    }
}

/// Reads the variable in operand 0. Further operands only hold the read back until they are ready.
#[derive(Debug)]
pub struct Dereference;

impl Op for Dereference {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        Ok(match args.object::<Variable>(0) {
            Ok(variable) => variable.read()?.into(),
            // The oldest tables and stacks are references to their own handles.
            Err(_) => args.take_value(0).into(),
        })
    }

    fn effects(&self) -> Effects {
        Effects::Writes
    }
}

#[derive(Debug)]
pub struct IsInitialized;

impl Op for IsInitialized {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        Ok(Tensor::scalar(lock(&variable(args)?.state).value.is_some()).into())
    }

    fn effects(&self) -> Effects {
        Effects::Writes
    }
}

/// Operands: a variable, then what the change needs. The result is the variable.
#[derive(Debug)]
pub enum Assign {
    /// The next operand becomes the value.
    Replace {
        keeps_shape: bool,
    },
    /// The next operand, of the same shape, is added or subtracted.
    Combine(Binary),
    Scatter(Scatter),
    Slice(SliceUpdate),
    /// It is as if the variable had never had a value.
    Clear,
}

impl Op for Assign {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        self.apply(variable(args)?, args, cx)?;
        Ok(args.take_value(0).into())
    }

    fn effects(&self) -> Effects {
        Effects::Writes
    }
}

impl Assign {
    fn apply(&self, variable: &Variable, args: &Args, cx: &mut Context) -> OpResult<()> {
        match self {
            Self::Replace { keeps_shape } => variable.change(|value| {
                let (new, name, dtype) = (args.tensor(1)?, &variable.name, variable.dtype);
                ensure!(new.dtype() == dtype, "'{name}' holds {dtype}, not {}", new.dtype());
                if let Some(old) = value.as_ref().filter(|_| *keeps_shape) {
                    expect_same_shape(old, new)?;
                }
                value.replace(new.clone()).into_iter().for_each(|old| cx.recycle(old));
                Ok(())
            }),
            Self::Combine(op) => variable.update(|value| {
                let change = args.tensor(1)?;
                expect_same_dtype(value, change)?;
                expect_same_shape(value, change)?;
                let new = cx.apply(op, &[value, change])?;
                cx.recycle(std::mem::replace(value, new));
                Ok(())
            }),
            Self::Scatter(scatter) => variable
                .update(|value| scatter.scatter(cx, value, args.tensor(1)?, args.tensor(2)?, 0)),
            Self::Slice(slice) => variable.update(|value| slice.assign(cx, value, args)),
            Self::Clear => variable.change(|value| Ok(value.take())).map(drop),
        }
    }
}

fn expect_same_shape(old: &Tensor, new: &Tensor) -> OpResult<()> {
    let (old, new) = (old.shape(), new.shape());
    ensure!(old == new, "the variable has the shape {old:?}, but the value has {new:?}");
    Ok(())
}

/// Gives the integer in a variable and adds one to it, or fails once it has reached the limit.
#[derive(Debug)]
pub struct CountUpTo(pub i64);

impl Op for CountUpTo {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        variable(args)?.update(|value| {
            let count: i64 = value.cast(DType::I64)?.to_scalar()?;
            ensure!(count < self.0, "the count has reached its limit of {}", self.0);
            let next = Tensor::scalar(count + 1).cast(value.dtype())?;
            Ok(std::mem::replace(value, next).into())
        })
    }

    fn effects(&self) -> Effects {
        Effects::Writes
    }
}
