//! `OrtIoBinding`: inputs and outputs that stay in place from one run to the next.

use std::ffi::CStr;
use std::sync::{Arc, Mutex};

use crate::allocator::Allocator;
use crate::border::{Out, lock};
use crate::inference::{Handle, Places};
use crate::memory_info::MemoryInfo;
use crate::run::Job;
use crate::run_options::RunOptions;
use crate::status::{Result, Status};
use crate::value::Value;

pub struct Binding {
    handle: Handle,
    /// Each list has places in the session's, in the order in which they were first bound.
    inputs: Mutex<Vec<(usize, Value)>>,
    outputs: Mutex<Vec<(usize, Output)>>,
}

enum Output {
    /// The caller's tensor, which each run writes into.
    Target(Value),
    /// What the last run gave. The next makes a new value, whose shape may differ.
    Fresh(Value),
}

impl Binding {
    pub fn create(handle: &Handle) -> Result<Box<Self>> {
        let (inputs, outputs) = Default::default();
        Ok(Box::new(Self { handle: handle.clone(), inputs, outputs }))
    }

    /// The value is not copied: a run sees what has been written into it since.
    pub fn bind_input(&self, name: &CStr, value: &Value) -> Result {
        bind(&self.inputs, self.handle.find_feed(name)?, value.clone())
    }

    pub fn bind_output(&self, name: &CStr, value: &Value) -> Result {
        bind(&self.outputs, self.handle.find_output(name)?, Output::Target(value.clone()))
    }

    pub fn bind_fresh_output(&self, name: &CStr, _: &MemoryInfo) -> Result {
        bind(&self.outputs, self.handle.find_output(name)?, Output::Fresh(Value::Nothing))
    }

    pub fn clear_inputs(&self) {
        lock(&self.inputs).clear();
    }

    pub fn clear_outputs(&self) {
        lock(&self.outputs).clear();
    }

    /// The CPU has no queue of work to wait for.
    pub fn synchronize(&self) -> Result {
        Ok(())
    }

    /// Gives their number. The names follow one another, with no NUL.
    pub fn output_names(
        &self,
        allocator: Allocator,
        text: Out<*mut u8>,
        lens: Out<*mut usize>,
    ) -> Result<usize> {
        let name = |&(place, _): &(usize, Output)| self.handle.outputs[place].name.as_bytes();
        let names: Vec<_> = lock(&self.outputs).iter().map(name).collect();
        text.write(allocator.array(names.concat())?);
        lens.write(allocator.array(names.iter().map(|name| name.len()).collect())?);
        Ok(names.len())
    }

    /// Gives their number.
    pub fn output_values(
        &self,
        allocator: Allocator,
        values: Out<*mut Box<Value>>,
    ) -> Result<usize> {
        let outputs = lock(&self.outputs);
        let share = |(_, Output::Target(value) | Output::Fresh(value)): &(usize, Output)| {
            Box::new(value.clone())
        };
        values.write(allocator.array(outputs.iter().map(share).collect())?);
        Ok(outputs.len())
    }
}

pub fn run(handle: &Handle, options: Option<&RunOptions>, binding: &Binding) -> Result {
    if !Arc::ptr_eq(handle, &binding.handle) {
        return Err(Status::invalid("the binding was made for another session"));
    }
    let mut bound = lock(&binding.outputs);
    let target = |(place, output): &(usize, Output)| match output {
        Output::Target(value) => (*place, Some(value.clone())),
        Output::Fresh(_) => (*place, None),
    };
    let (outputs, targets) = bound.iter().map(target).unzip();
    let (inputs, feeds) = lock(&binding.inputs).iter().cloned().unzip();
    let (places, options) = (Places { feeds: inputs, outputs }, RunOptions::current(options));
    let results = Job { places, feeds, targets, options }.run(handle)?;
    for ((_, Output::Target(value) | Output::Fresh(value)), result) in bound.iter_mut().zip(results)
    {
        *value = result;
    }
    Ok(())
}

fn bind<T>(list: &Mutex<Vec<(usize, T)>>, place: usize, item: T) -> Result {
    let mut list = lock(list);
    match list.iter_mut().find(|bound| bound.0 == place) {
        Some(bound) => bound.1 = item,
        None => list.push((place, item)),
    }
    Ok(())
}
