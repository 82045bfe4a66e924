//! `tensorill run` and `tensorill gradients`.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result};
use graphpass::ValueType;
use session::ndtensor::{npy, npz};
use session::{Format, LoadOptions, Model, Request, RunOptions, Session, Signature, Value};

use crate::arrays;
use crate::call::Call;

pub fn run(call: &mut Call) -> Result<Vec<u8>> {
    let builder = Session::builder().check_facts(true).optimize(!call.has("no-optimize"));
    let session = builder.build(model(call)?)?;
    for op in call.words("init") {
        session.run_targets(&[&op])?;
    }

    let signature = match call.words("signature").pop() {
        Some(name) => Some(session.model().signature(&name)?),
        None => session.model().default_signature().ok(),
    };
    let mut fetches = call.words("fetch");
    if fetches.is_empty() {
        let outputs = signature.context("there is nothing to fetch")?.outputs();
        fetches.extend(outputs.iter().map(|spec| spec.name.clone()));
    }
    let (feeds, wrt) = (feeds(call, session.model())?, call.words("wrt"));
    let request = signature.map(Signature::name).map_or_else(Request::new, Request::signature);
    let request = feeds.iter().fold(request, |request, feed| request.feed(&feed.0));
    let request = wrt.iter().fold(fetches.iter().fold(request, Request::fetch), Request::gradient);
    let feeds: Vec<_> = feeds.into_iter().map(|feed| feed.1).collect();
    let results = session.prepare(&request)?.run_values(&feeds, &RunOptions::new())?;

    // Gradients follow the other results.
    let names = if wrt.is_empty() { fetches } else { wrt };
    let named: BTreeMap<_, _> = names.iter().zip(&results[results.len() - names.len()..]).collect();
    let parts = named.into_iter().flat_map(|(name, value)| arrays::parts(name, value));
    let (arrays, mut archive) = (arrays::of_parts(parts.collect()), Cursor::new(Vec::new()));
    npz::write(&mut archive, arrays.iter().map(|(name, array)| (name, array)))?;
    Ok(archive.into_inner())
}

fn model(call: &mut Call) -> Result<Model> {
    let name = call.word("")?;
    let Ok(bytes) = call.contents(&name) else { return Ok(Model::open(name)?) };
    let format = match Path::new(&name).extension().and_then(|kind| kind.to_str()) {
        Some("onnx") => Format::Onnx,
        Some("tflite") => Format::TfLite,
        _ => Format::TensorFlow,
    };
    let supply = |options: LoadOptions, (name, bytes)| options.external_data(name, bytes);
    let options = call.files.clone().into_iter().fold(LoadOptions::new(), supply);
    Ok(Model::from_bytes_with(format, bytes, &options)?)
}

fn feeds(call: &mut Call, model: &Model) -> Result<Vec<(String, Value)>> {
    let mut archive = call.file("inputs")?.map(Cursor::new).map_or(Ok(Vec::new()), npz::read)?;
    for input in call.words("input") {
        let (name, text) = input.split_once('=').context("an input has a name")?;
        let value = match call.contents(text) {
            Ok(bytes) => npy::read(bytes)?,
            Err(_) => serde_json::from_str(text)?,
        };
        archive.push((name.into(), value));
    }
    let mut feeds = Vec::new();
    for spec in model.default_signature().map(Signature::inputs).unwrap_or_default() {
        let Some(kind) = model.value_type(&spec.name) else { continue };
        let nothing = matches!(kind, ValueType::Optional(_)).then_some(Value::Nothing);
        let value = arrays::take(&mut archive, &spec.name, kind)?.or(nothing);
        feeds.extend(value.map(|value| (spec.name.clone(), value)));
    }
    feeds.extend(archive.into_iter().map(|(name, array)| (name, array.into())));
    Ok(feeds)
}
