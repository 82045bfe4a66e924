//! From a file's tables to a graph.

mod body;
mod builder;
mod constant;
mod operator;
mod quantized;
mod reshapes;
mod scope;
mod sparse;
mod subgraph;
mod tensor;

use std::collections::{HashMap, hash_map};

use graphpass::Port;
use ndtensor::MappedFile;

use crate::error::item;
use crate::flatbuffer::{self, File, Table};
use crate::schema::field::{entry, model, signature};
use crate::{Error, LoadOptions, Model, Result, Signature, TensorInfo};
use body::Importer;
use builder::Builder;
use constant::Buffers;
use scope::Scope;
use subgraph::Subgraph;

const SCHEMA_VERSION: u32 = 3;
/// Longer metadata is no text for people.
const MAX_TEXT_BYTES: usize = 4096;

/// A signature as the file has it, with the indices of its tensors.
struct Entry {
    name: String,
    subgraph: u32,
    inputs: Vec<(String, i32)>,
    outputs: Vec<(String, i32)>,
}

pub fn model(source: MappedFile, options: &LoadOptions) -> Result<Model> {
    if !flatbuffer::is_marked(&source) {
        return Err(Error::NotTfLite);
    }
    let file = File::new(source)?;
    let root = file.root()?;
    let version = root.number(model::VERSION, 0)?;
    if version != SCHEMA_VERSION {
        return Err(Error::UnsupportedVersion { version });
    }
    let buffers = Buffers::read(&file, root, options.max_expansion)?;
    let subgraphs = Subgraph::read_all(root)?;
    let importer = Importer::new(&buffers, &subgraphs, options.max_nesting)?;

    let mut entries = root.tables(model::SIGNATURES, Entry::read)?;
    if entries.is_empty() {
        entries.push(Entry::of_first(item(&subgraphs, 0, "subgraph")?)?);
    }
    let mut builder = Builder::default();
    let signatures = add_signatures(&importer, &mut builder, entries)?;
    let initializers = importer.add_initializers(&mut builder);
    Ok(Model {
        graph: builder.graph,
        signatures,
        initializers,
        description: root.text(model::DESCRIPTION)?,
        metadata: metadata(&file, root, &buffers)?,
    })
}

fn add_signatures(
    importer: &Importer,
    builder: &mut Builder,
    entries: Vec<Entry>,
) -> Result<Vec<Signature>> {
    let (mut signatures, mut added) = (Vec::new(), HashMap::new());
    for Entry { name, subgraph: index, inputs, outputs } in entries {
        let subgraph = item(importer.subgraphs, index, "subgraph")?;
        // Several signatures may name one subgraph.
        let [input_ports, output_ports] = &*match added.entry(index) {
            hash_map::Entry::Occupied(known) => known.into_mut(),
            hash_map::Entry::Vacant(new) => {
                new.insert(Scope::add(importer, builder, subgraph, 0)?.into_entry()?)
            }
        };
        let describe = |ports: &HashMap<i32, Port>, list: Vec<(String, i32)>| {
            let info = |(name, tensor): (String, i32)| {
                let declared = subgraph.tensor(tensor)?;
                let port = ports.get(&tensor).ok_or_else(|| {
                    Error::of_tensor(&declared.name, "it is no input or output of its subgraph")
                })?;
                let (fact, quantization) = (declared.fact(), declared.quantization.clone());
                Ok(TensorInfo { name, tensor: builder.graph.port_name(*port), fact, quantization })
            };
            list.into_iter().map(info).collect::<Result<_>>()
        };
        let (inputs, outputs) = (describe(input_ports, inputs)?, describe(output_ports, outputs)?);
        signatures.push(Signature { name, inputs, outputs });
    }
    Ok(signatures)
}

impl Entry {
    fn read(table: Table) -> Result<Self> {
        let pair = |pair: Table| Ok((pair.text(entry::NAME)?, pair.number(entry::INDEX, 0)?));
        Ok(Self {
            name: table.text(signature::KEY)?,
            subgraph: table.number(signature::SUBGRAPH, 0)?,
            inputs: table.tables(signature::INPUTS, pair)?,
            outputs: table.tables(signature::OUTPUTS, pair)?,
        })
    }

    fn of_first(subgraph: &Subgraph) -> Result<Self> {
        let named = |indices: &[i32]| {
            let pair = |&index| Ok((subgraph.tensor(index)?.name.clone(), index));
            indices.iter().map(pair).collect::<Result<_>>()
        };
        let (inputs, outputs) = (named(&subgraph.inputs)?, named(&subgraph.outputs)?);
        Ok(Self { name: "serving_default".into(), subgraph: 0, inputs, outputs })
    }
}

fn metadata(file: &File, root: Table, buffers: &Buffers) -> Result<Vec<(String, String)>> {
    let entries = root.tables(model::METADATA, |table| {
        let place = buffers.place(table.number(entry::INDEX, 0)?)?;
        let bytes = if place.len() <= MAX_TEXT_BYTES { file.bytes(place)? } else { &[] };
        let text = str::from_utf8(bytes).unwrap_or_default().trim_end_matches('\0');
        let is_text = !text.is_empty() && !text.contains('\0');
        Ok(Some((table.text(entry::NAME)?, text.to_owned())).filter(|_| is_text))
    })?;
    Ok(entries.into_iter().flatten().collect())
}
