//! `Run` and `RunAsync`.

use std::ffi::{CStr, c_void};
use std::thread;

use crate::border::{Argument, Array, ArrayOf, guard};
use crate::exchange::{adopt, lend};
use crate::inference::{Handle, Inference, Outlet, Places};
use crate::run_options::RunOptions;
use crate::status::{Code, Result, Status};
use crate::types::{TensorType, Type};
use crate::value::Value;

/// One run, with nothing left in it that borrows from the caller's arguments.
pub struct Job {
    pub places: Places,
    pub feeds: Vec<Value>,
    /// For each output, the tensor that the caller wants it written into, if any.
    pub targets: Vec<Option<Value>>,
    pub options: session::RunOptions,
}

impl Job {
    /// Gives the outputs, of which those with a target are that target.
    pub fn run(mut self, inference: &Inference) -> Result<Vec<Value>> {
        if self.places.outputs.is_empty() {
            return Err(Status::invalid("a run needs at least one output"));
        }
        for (place, input) in inference.feeds[..inference.input_count].iter().enumerate() {
            if matches!(input.declared, Type::Optional(_)) && !self.places.feeds.contains(&place) {
                self.places.feeds.push(place);
                self.feeds.push(Value::Nothing);
            }
        }
        for (&place, value) in self.places.feeds.iter().zip(&self.feeds) {
            check_shape(&inference.feeds[place], value)?;
        }
        let outputs = self.places.outputs.iter().map(|&place| &inference.outputs[place]);
        let prepared = inference.prepare(&self.places)?;
        let results = if inference.has_only_tensors {
            // On this way the session gets the memory of released outputs back.
            let tensors: Vec<_> =
                self.feeds.iter().map(|feed| feed.tensor()?.lend()).collect::<Result<_>>()?;
            prepared.run_with(&tensors, &self.options)?.into_iter().map(Into::into).collect()
        } else {
            let feeds: Vec<_> = self.feeds.iter().map(lend).collect::<Result<_>>()?;
            prepared.run_values(&feeds, &self.options)?
        };

        // A target may be a feed too, so no result may still read a feed when the first is written.
        let results =
            outputs.clone().zip(results).map(|(output, result)| adopt(result, &output.declared));
        let mut results: Vec<_> = results.collect::<Result<_>>()?;
        for ((output, result), target) in outputs.zip(&mut results).zip(self.targets) {
            if let Some(target) = target {
                write(output, result, &target)?;
                *result = target;
            }
        }
        Ok(results)
    }
}

/// The session checks the sizes that the file declares, but not those that the options fixed.
fn check_shape(input: &Outlet, value: &Value) -> Result {
    if let (Type::Tensor(TensorType { sizes: Some(sizes), .. }), Value::Tensor(tensor)) =
        (&input.declared, value)
        && sizes.iter().zip(&tensor.sizes).any(|(&wanted, &size)| wanted >= 0 && wanted != size)
    {
        let (name, wanted, given) = (&input.name, &input.declared, value.own_type());
        return Err(Status::invalid(format!("input '{name}' is {given}, but must be {wanted}")));
    }
    Ok(())
}

fn write(output: &Outlet, result: &Value, target: &Value) -> Result {
    let (name, made, wanted) = (&output.name, result.own_type(), target.own_type());
    if made != wanted {
        return Err(Status::invalid(format!("output '{name}' is {made}, but was given {wanted}")));
    }
    target.tensor()?.assign(result.tensor()?)
}

/// The caller's array of outputs, in which the null pointers are to be replaced.
#[derive(Clone, Copy)]
struct Slots(*mut *mut Value);

impl Slots {
    fn fill(self, results: Vec<Value>) {
        for (index, result) in results.into_iter().enumerate() {
            // SAFETY: the array has a pointer for each output, and lives until the run has ended.
            let slot = unsafe { &mut *self.0.add(index) };
            if slot.is_null() {
                *slot = Box::into_raw(Box::new(result));
            }
        }
    }
}

type Names<'a> = ArrayOf<'a, &'a CStr>;

fn read_job(
    inference: &Inference,
    options: Option<&RunOptions>,
    (input_names, inputs, input_count): (Names, ArrayOf<&Value>, usize),
    (output_names, outputs, count): (Names, Array<*const Value>, usize),
) -> Result<(Job, Slots)> {
    let feeds = input_names.items(input_count)?.into_iter().map(|name| inference.find_feed(name));
    let fetches = output_names.items(count)?.into_iter().map(|name| inference.find_output(name));
    let slots = Slots(outputs.start(count)?.cast());
    let job = Job {
        places: Places {
            feeds: feeds.collect::<Result<_>>()?,
            outputs: fetches.collect::<Result<_>>()?,
        },
        feeds: inputs.items::<&Value>(input_count)?.into_iter().cloned().collect(),
        targets: outputs
            .items::<Option<&Value>>(count)?
            .into_iter()
            .map(Option::<&_>::cloned)
            .collect(),
        options: RunOptions::current(options),
    };
    Ok((job, slots))
}

#[expect(clippy::too_many_arguments, reason = "the header's")]
pub fn run(
    handle: &Handle,
    options: Option<&RunOptions>,
    input_names: Names,
    inputs: ArrayOf<&Value>,
    input_count: usize,
    output_names: Names,
    output_count: usize,
    outputs: Array<*const Value>,
) -> Result {
    let (inputs, outputs) =
        ((input_names, inputs, input_count), (output_names, outputs, output_count));
    let (job, slots) = read_job(handle, options, inputs, outputs)?;
    slots.fill(job.run(handle)?);
    Ok(())
}

/// It gets the caller's state, the outputs and their number, and a status that it must release.
type Callback = unsafe extern "C" fn(*mut c_void, *mut *mut Value, usize, *mut Status);

impl Argument for Callback {
    type Raw = Option<Self>;

    unsafe fn read(raw: Self::Raw) -> Option<Self> {
        raw
    }
}

/// Where a run in the background leaves its outcome.
struct Reply {
    slots: Slots,
    callback: Callback,
    state: *mut c_void,
}

// SAFETY: the header says that the callback comes on another thread.
unsafe impl Send for Reply {}

impl Reply {
    fn send(self, job: Job, handle: Handle) {
        let count = job.targets.len();
        let status = guard(move || job.run(&handle).map(|results| self.slots.fill(results)));
        let count = if status.is_null() { count } else { 0 };
        // SAFETY: these are the arguments that the header promises.
        unsafe { (self.callback)(self.state, self.slots.0, count, status) }
    }
}

#[expect(clippy::too_many_arguments, reason = "the header's")]
pub fn run_in_background(
    handle: &Handle,
    options: Option<&RunOptions>,
    input_names: Names,
    inputs: ArrayOf<&Value>,
    input_count: usize,
    output_names: Names,
    output_count: usize,
    outputs: Array<*const Value>,
    callback: Callback,
    state: *mut c_void,
) -> Result {
    let (inputs, outputs) =
        ((input_names, inputs, input_count), (output_names, outputs, output_count));
    let (job, slots) = read_job(handle, options, inputs, outputs)?;
    let (reply, handle) = (Reply { slots, callback, state }, handle.clone());
    let started = thread::Builder::new().spawn(move || reply.send(job, handle));
    started.map(drop).map_err(|error| Status::new(Code::Fail, format!("no thread starts: {error}")))
}
