//! Turns protobuf schemas into Rust, with no `protoc`. `cargo xtask codegen` calls it as
//! `xtask-codegen write|check [SCHEMA OUTPUT text|binary]...`.
//!
//! A schema is one self-contained file. Its `bytes` fields share the buffer that they are decoded
//! from, and fields that it does not list are dropped from binary input and refused in text.

#![forbid(unsafe_code)]

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};

/// What buffa's text parsers do with a field that they don't know, and what ours do instead.
/// A name in brackets is an extension or the contents of an `Any`, and no misspelling.
const LENIENT: &str = "_ => dec.skip_value()?,";
const STRICT: &str = "_ if __name.starts_with('[') => dec.skip_value()?, \
                      _ => return Err(dec.unknown_field()),";

/// In text, an `Any` that holds an asset has a field whose name no schema can spell.
const ASSET: &str = r#""expanded_asset" =>"#;
const ASSET_IN_TEXT: &str = r#""[type.googleapis.com/tensorflow.AssetFileDef]" =>"#;

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let Some((mode, schemas)) = args.split_first() else { bail!("run `cargo xtask codegen`") };
    for [schema, output, formats] in schemas.as_chunks().0 {
        let code = generate(Path::new(schema), formats == "text")
            .with_context(|| format!("cannot generate code for {schema}"))?;
        if fs::read_to_string(output).is_ok_and(|committed| committed == code) {
            continue;
        }
        ensure!(mode == "write", "{output} is out of date: run `cargo xtask codegen`");
        fs::write(output, code).with_context(|| format!("cannot write {output}"))?;
        eprintln!("wrote {output}");
    }
    Ok(())
}

fn generate(schema: &Path, text: bool) -> Result<String> {
    let folder = schema.parent().context("the schema has no folder")?;
    let name = schema.file_name().context("the schema has no name")?;
    let scratch = tempfile::tempdir()?;
    let descriptors = scratch.path().join("descriptors");
    let generated = scratch.path().join("generated");

    let mut compiler = protox::Compiler::new([folder])?;
    fs::write(&descriptors, compiler.open_file(name)?.encode_file_descriptor_set())?;
    buffa_build::Config::new()
        .descriptor_set(descriptors)
        .files(&[name])
        .out_dir(&generated)
        .file_per_package(true)
        .generate_text(text)
        .generate_views(false)
        .generate_with_setters(false)
        .idiomatic_enum_aliases(false)
        .preserve_unknown_fields(false)
        .use_bytes_type()
        .compile()
        .map_err(|error| anyhow!("{error}"))?;

    let file = fs::read_dir(generated)?.next().context("buffa wrote no file")??;
    let code = fs::read_to_string(file.path())?;
    ensure!(!text || code.contains(LENIENT), "buffa's text parsers changed: make them strict anew");
    Ok(make_strict(&code).replace(ASSET, ASSET_IN_TEXT))
}

/// A message with no fields still skips its contents, which lets a schema leave parts unread.
fn make_strict(code: &str) -> String {
    let mut strict = String::new();
    for line in code.split_inclusive('\n') {
        let has_no_fields = strict.ends_with("match __name {\n");
        strict += &if has_no_fields { line.to_owned() } else { line.replace(LENIENT, STRICT) };
    }
    strict
}
