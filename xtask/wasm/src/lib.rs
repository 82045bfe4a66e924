//! Carries out a conformance case with the libraries alone, as the commands need files.
//!
//! `host.mjs` adds the parts of a request: the arguments as JSON, and then each file's name and
//! contents. It calls [`run`], and reads the reply.

#![allow(unsafe_code, reason = "the exports need `no_mangle`")]

#[path = "../../../session/cli/src/arrays.rs"]
mod arrays;
mod call;
mod graphs;
mod limits;
mod models;
mod networks;

use std::cell::RefCell;

use anyhow::{Result, bail};

use crate::call::Call;

thread_local! {
    static PARTS: RefCell<Vec<Vec<u8>>> = RefCell::default();
    static REPLY: RefCell<Vec<u8>> = RefCell::default();
}

/// Where the host is to write the request's next part.
#[unsafe(no_mangle)]
pub extern "C" fn add_part(len: usize) -> *mut u8 {
    PARTS.with_borrow_mut(|parts| parts.push_mut(vec![0; len]).as_mut_ptr())
}

/// Whether the case succeeded. The reply is then its output, and otherwise a message.
#[unsafe(no_mangle)]
pub extern "C" fn run() -> bool {
    std::panic::set_hook(Box::new(|panic| REPLY.set(format!("{panic}\n").into())));
    let outcome = Call::new(PARTS.take()).and_then(carry_out);
    let succeeded = outcome.is_ok();
    REPLY.set(outcome.unwrap_or_else(|error| format!("{error:#}").into()));
    succeeded
}

/// Where the reply starts.
#[unsafe(no_mangle)]
pub extern "C" fn reply_address() -> *const u8 {
    REPLY.with_borrow(|reply| reply.as_ptr())
}

/// How many bytes the reply has.
#[unsafe(no_mangle)]
pub extern "C" fn reply_len() -> usize {
    REPLY.with_borrow(Vec::len)
}

fn carry_out(mut call: Call) -> Result<Vec<u8>> {
    let output = match &*call.verb {
        "run" | "gradients" => models::run(&mut call),
        "info" => graphs::info(&mut call),
        "traverse" => graphs::traverse(&mut call),
        "propagate" => graphs::propagate(&mut call),
        "infer" => networks::infer(&mut call),
        "train" => networks::train(&mut call),
        "limits" => limits::check().map(|()| Vec::new()),
        verb => bail!("xtask/wasm has no verb `{verb}`"),
    }?;
    call.finish().map(|()| output)
}
