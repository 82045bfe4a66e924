//! A graph of a few random ops. Operands are constants, feeds or earlier results, so that folding,
//! packing and fusion all get their turn.

use graphpass::{Attr, Dialect, Fact, Graph, NamedOp, Operator, Port};
use libfuzzer_sys::arbitrary::{Error, Result, Unstructured};
use ndtensor::{DType, Tensor};
use session::{Format, Model};
use tensorill_onnx::OnnxDialect;
use tensorill_tensorflow::{DataType, TensorFlow, complete_op, output_types};

use crate::schema::Schema;
use crate::values;

/// Builds the graph that the bytes stand for, if any, and runs it.
pub fn run_random_ops(bytes: &[u8]) -> Result<()> {
    let u = &mut Unstructured::new(bytes);
    let format = *u.choose(&[Format::TensorFlow, Format::Onnx])?;
    let mut chain = Chain { format, graph: Graph::new(), feeds: Vec::new(), results: Vec::new() };
    for _ in 0..*u.choose(&[1, 1, 2, 3])? {
        let schema = u.choose(Schema::all(format))?;
        if format == Format::Onnx {
            chain.add_onnx(u, schema)?;
        } else {
            chain.add_tensorflow(u, schema)?;
        }
    }
    crate::run(Model::from_graph(format, chain.graph), chain.feeds);
    Ok(())
}

struct Chain {
    format: Format,
    graph: Graph<NamedOp>,
    feeds: Vec<(String, Tensor)>,
    /// The ops' outputs so far. ONNX's types are not known before a run.
    results: Vec<(Port, Option<DataType>)>,
}

impl Chain {
    fn add_onnx(&mut self, u: &mut Unstructured, schema: &Schema) -> Result<()> {
        let (domain, name) = schema.name().rsplit_once('.').unwrap_or(("", schema.name()));
        let [inputs, outputs] = schema.onnx_counts();
        let op = NamedOp::new(name).with_domain(domain).with_output_count(u.int_in_range(outputs)?);
        let op = with_attributes(u, op, schema, &[])?;
        let (usual, mut operands) = (values::dtype(u)?, Vec::new());
        for _ in 0..u.int_in_range(inputs)? {
            let other = values::dtype(u)?;
            let dtype = *u.choose(&[usual, DType::I64, other])?;
            operands.push(self.operand(u, Some(dtype))?.0);
        }
        let op = OnnxDialect::new(schema.onnx_version()).stamp(op);
        self.add(op, &operands, |_| None);
        Ok(())
    }

    fn add_tensorflow(&mut self, u: &mut Unstructured, schema: &Schema) -> Result<()> {
        // The attributes that the operands decide, and the dtype chosen for each.
        let (mut implied, mut chosen) = (Vec::new(), Vec::<(&str, DType)>::new());
        let (mut operands, list_len) = (Vec::new(), u.int_in_range(1..=3)?);
        for input in schema.tensorflow_inputs() {
            let is_list = input.contains(['*', '[']);
            implied.extend(input.split(['*', '[', ']']));
            let name = input.rsplit('*').next().unwrap_or(input);
            chosen.push((name, values::dtype(u)?));
            let dtype = match name.strip_prefix("DT_") {
                Some(fixed) => fixed_dtype(fixed),
                None => chosen.iter().find(|choice| choice.0 == name).map(|choice| choice.1),
            };
            for _ in 0..if is_list { list_len } else { 1 } {
                operands.push(self.operand(u, dtype)?);
            }
        }
        let (ports, types): (Vec<_>, Vec<_>) = operands.into_iter().unzip();
        let types: Vec<_> = types.into_iter().flatten().collect();
        let op = with_attributes(u, NamedOp::new(schema.name()), schema, &implied)?;
        let op = complete_op(&op, &types).map_err(|_| Error::IncorrectFormat)?;
        let outputs = output_types(&op).unwrap_or_default();
        self.add(op, &ports, |index| outputs.get(index).copied());
        Ok(())
    }

    fn add(&mut self, op: NamedOp, inputs: &[Port], dtype: impl Fn(usize) -> Option<DataType>) {
        let outputs = op.output_count().min(8);
        let node = self.graph.add(format!("op{}", self.graph.len()), op, inputs);
        self.results.extend((0..outputs).map(|index| (node.port(index), dtype(index))));
    }

    /// Without a dtype, the operand is a resource or a list, which only an earlier op can give.
    fn operand(
        &mut self,
        u: &mut Unstructured,
        dtype: Option<DType>,
    ) -> Result<(Port, Option<DataType>)> {
        let reuses = !self.results.is_empty() && u.arbitrary()?;
        let Some(dtype) = dtype.filter(|_| !reuses) else {
            return u.choose(&self.results).copied();
        };
        let (value, is_fed) = (values::tensor(u, dtype)?, u.arbitrary()?);
        let onnx = OnnxDialect::new(tensorill_onnx::NEWEST_OPSET);
        let op = match (self.format == Format::Onnx, is_fed) {
            (true, true) => Some(onnx.input(Fact::of_dtype(dtype))),
            (true, false) => onnx.constant(value.clone()),
            (false, true) => {
                complete_op(&NamedOp::new("Placeholder").with_attr("dtype", dtype), &[]).ok()
            }
            (false, false) => TensorFlow.constant(value.clone()),
        };
        let name = format!("x{}", self.graph.len());
        let node = self.graph.add(&name, op.ok_or(Error::IncorrectFormat)?, &[]);
        if is_fed {
            self.feeds.push((name, value));
        }
        Ok((node.port(0), Some(dtype.into())))
    }
}

fn with_attributes(
    u: &mut Unstructured,
    mut op: NamedOp,
    schema: &Schema,
    implied: &[&str],
) -> Result<NamedOp> {
    for attribute in schema.attributes().filter(|attribute| !implied.contains(&attribute.name)) {
        if attribute.is_optional && !u.arbitrary()? {
            continue;
        }
        let value: Option<Attr> = values::attribute(u, attribute.kind)?;
        op = op.with_attrs(value.map(|value| (attribute.name, value)));
    }
    Ok(op)
}

fn fixed_dtype(name: &str) -> Option<DType> {
    match name {
        "FLOAT" => Some(DType::F32),
        "DOUBLE" => Some(DType::F64),
        _ => DType::ALL.iter().copied().find(|dtype| dtype.name().eq_ignore_ascii_case(name)),
    }
}
