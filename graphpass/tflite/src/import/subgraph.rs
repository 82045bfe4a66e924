//! A subgraph as the file lists it.

use graphpass::NamedOp;

use super::tensor::Declared;
use crate::Result;
use crate::error::item;
use crate::flatbuffer::Table;
use crate::schema::builtin_name;
use crate::schema::field::{code, model, operator, subgraph};

/// Stands for an input that is left out.
const ABSENT: i32 = -1;

pub struct Subgraph<'a> {
    pub index: usize,
    pub name: String,
    pub tensors: Vec<Declared<'a>>,
    pub inputs: Vec<i32>,
    pub outputs: Vec<i32>,
    /// In the order in which they run.
    pub operators: Vec<Operator<'a>>,
}

pub struct Operator<'a> {
    /// With no attributes yet.
    pub op: NamedOp,
    pub inputs: Vec<Option<i32>>,
    pub outputs: Vec<i32>,
    pub table: Table<'a>,
}

impl<'a> Subgraph<'a> {
    pub fn read_all(root: Table<'a>) -> Result<Vec<Self>> {
        let ops = root.tables(model::OPERATOR_CODES, op_of_code)?;
        let read_operator = |table: Table<'a>| {
            let inputs = table.numbers(operator::INPUTS)?.into_iter();
            Ok(Operator {
                op: item(&ops, table.number(operator::CODE, 0u32)?, "kind of op")?.clone(),
                inputs: inputs.map(|index| (index != ABSENT).then_some(index)).collect(),
                outputs: table.numbers(operator::OUTPUTS)?,
                table,
            })
        };
        let mut count = 0;
        root.tables(model::SUBGRAPHS, |table| {
            let mut tensors = table.tables(subgraph::TENSORS, Declared::read)?;
            for (index, tensor) in tensors.iter_mut().enumerate().filter(|x| x.1.name.is_empty()) {
                tensor.name = format!("tensor{index}");
            }
            count += 1;
            Ok(Self {
                index: count - 1,
                name: table.text(subgraph::NAME)?,
                tensors,
                inputs: table.numbers(subgraph::INPUTS)?,
                outputs: table.numbers(subgraph::OUTPUTS)?,
                operators: table.tables(subgraph::OPERATORS, read_operator)?,
            })
        })
    }

    pub fn tensor(&self, index: i32) -> Result<&Declared<'a>> {
        item(&self.tensors, index, "tensor")
    }
}

impl Operator<'_> {
    /// The name of a built-in op, and else nothing.
    pub fn builtin(&self) -> &str {
        if self.op.domain().is_empty() { self.op.name() } else { "" }
    }

    pub fn input(&self, slot: usize) -> Option<i32> {
        *self.inputs.get(slot)?
    }
}

fn op_of_code(table: Table) -> Result<NamedOp> {
    // Codes outgrew the first field, and old files have only that one.
    let short = table.number(code::SHORT_BUILTIN, 0u8)?;
    let number = table.number(code::BUILTIN, 0i32)?.max(short.into());
    let op = match builtin_name(number) {
        Some("CUSTOM") => NamedOp::new(table.text(code::CUSTOM)?).with_domain("custom"),
        Some(name) => NamedOp::new(name),
        None => NamedOp::new(format!("BUILTIN_{number}")),
    };
    Ok(op.with_version(table.number(code::VERSION, 1i32)?.into()))
}
