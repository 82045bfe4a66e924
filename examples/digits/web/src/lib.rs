//! The WebAssembly behind `index.html`. Bytes pass both ways through one buffer, so that the page
//! needs no generated glue.

#![allow(unsafe_code, reason = "the exports need `no_mangle`")]

use std::cell::RefCell;
use std::error::Error;

use session::{Format, Model, Session, Tensor};

/// The model reads squares of this many pixels a side.
const SIDE: usize = 20;

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = RefCell::default();
    static SESSION: RefCell<Option<Session>> = RefCell::default();
}

/// Gives the buffer this length, and returns its address.
#[unsafe(no_mangle)]
pub extern "C" fn buffer(len: usize) -> *mut u8 {
    BUFFER.with_borrow_mut(|buffer| {
        buffer.resize(len, 0);
        buffer.as_mut_ptr()
    })
}

/// Starts a session on the frozen model in the buffer.
#[unsafe(no_mangle)]
pub extern "C" fn load() -> usize {
    reply(|bytes| {
        SESSION.set(Some(Session::new(Model::from_bytes(Format::TensorFlow, bytes)?)?));
        Ok("Draw a digit.".into())
    })
}

/// Reads the drawing in the buffer: a byte for each pixel, with 255 for ink.
#[unsafe(no_mangle)]
pub extern "C" fn read_digit() -> usize {
    reply(|pixels| {
        let session = SESSION.with_borrow(Clone::clone).ok_or("no model is loaded")?;
        let images = Tensor::from_vec(&[1, SIDE, SIDE], pixels)?;
        let outputs = session.run([("images", images)], &["digit", "percent_sure"])?;
        let (digit, percent) = (outputs[0].as_slice::<i64>()?[0], outputs[1].as_slice::<i32>()?[0]);
        Ok(format!("It reads {digit}, and is {percent}% sure."))
    })
}

/// Replaces the buffer's bytes with the text that `work` makes of them, and returns its length.
fn reply(work: impl FnOnce(Vec<u8>) -> Result<String, Box<dyn Error>>) -> usize {
    let text = work(BUFFER.take()).unwrap_or_else(|error| format!("Error: {error}"));
    let len = text.len();
    BUFFER.set(text.into());
    len
}
