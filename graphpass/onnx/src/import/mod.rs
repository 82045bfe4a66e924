//! From a file's messages to a graph. The messages are consumed, so that their lists move into
//! tensors and attributes without a copy.

mod attribute;
mod function;
mod graph;
mod node;
mod source;
mod tensor;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use graphpass::Attr;
use ndtensor::{DType, Tensor};
use tensorill_protobuf::{Payloads, Source};

pub(crate) use source::open;

use crate::{Error, LoadOptions, Model, NEWEST_OPSET, Result, proto};
use function::FunctionId;
use source::ExternalFiles;

struct Importer {
    payloads: Payloads,
    external: ExternalFiles,
    /// Tied weights name the same bytes of a file, and become one tensor.
    external_tensors: HashMap<([Option<String>; 3], DType, usize), Tensor>,
    functions: HashMap<FunctionId, Rc<proto::Function>>,
    ir_version: i64,
    /// The bytes that calls and constants may still add, and what that was at first.
    allowance: usize,
    max_expansion: usize,
    max_nesting: usize,
}

/// What the nodes of the main graph, or of one call, see. Their subgraphs see the same.
#[derive(Default)]
struct Frame {
    opsets: HashMap<String, i64>,
    /// The attributes that the call gives, or the function's defaults.
    bindings: HashMap<String, Attr>,
    /// The function's inputs that the call leaves out.
    absent: HashSet<String>,
    is_call: bool,
}

/// Where a graph or a node stands.
#[derive(Clone, Copy)]
struct Scope<'a> {
    frame: &'a Frame,
    depth: usize,
}

impl Scope<'_> {
    fn nested(self, limit: usize) -> Result<Self> {
        if self.depth >= limit {
            return Err(Error::TooDeep { limit });
        }
        Ok(Scope { depth: self.depth + 1, ..self })
    }

    fn standard_opset(self) -> i64 {
        self.frame.opsets.get("").copied().unwrap_or(NEWEST_OPSET)
    }
}

pub(crate) fn model(source: Source, path: Option<&Path>, options: &LoadOptions) -> Result<Model> {
    let (mut header, payloads) = proto::decode(&source, path.unwrap_or("".as_ref()))?;
    let not_onnx = |problem: &str| Error::NotOnnx { problem: problem.into() };
    let main = header.graph.take().ok_or_else(|| not_onnx("it has no graph"))?;
    if header.opset_import.is_empty() {
        return Err(not_onnx("it imports no opset"));
    }
    let mut importer = Importer {
        payloads,
        external: ExternalFiles::new(path.and_then(Path::parent), options),
        external_tensors: HashMap::new(),
        functions: function::index(std::mem::take(&mut header.functions))?,
        ir_version: header.ir_version,
        allowance: options.max_expansion,
        max_expansion: options.max_expansion,
        max_nesting: options.max_nesting,
    };
    let frame = Frame { opsets: opsets(&header.opset_import)?, ..Frame::default() };
    let main = importer.graph(main, Scope { frame: &frame, depth: 0 })?.closed()?;
    main.graph.validate_structure()?;
    let (graph, graph_name, declarations) = (main.graph, main.name, main.declarations);
    Ok(Model { graph, header, graph_name, declarations, data_files: importer.external.paths() })
}

fn opsets(imports: &[proto::Opset]) -> Result<HashMap<String, i64>> {
    let entry = |opset: &proto::Opset| match (opset.canonical_domain(), opset.version) {
        ("", version) if version > NEWEST_OPSET => Err(Error::OpsetTooNew { version }),
        (domain, version) => Ok((domain.to_owned(), version)),
    };
    imports.iter().map(entry).collect()
}

impl Importer {
    /// Accounts for memory that no file's size stands for.
    fn spend(&mut self, bytes: usize) -> Result<()> {
        let left = self.allowance.checked_sub(bytes);
        self.allowance = left.ok_or(Error::TooLarge { limit: self.max_expansion })?;
        Ok(())
    }
}
