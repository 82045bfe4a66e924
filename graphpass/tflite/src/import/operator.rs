//! An operator's options, as attributes.

use graphpass::{Attr, Body, NamedOp};

use super::subgraph::Operator;
use crate::Result;
use crate::flatbuffer::Table;
use crate::roles::UNSUPPORTED;
use crate::schema::field::operator;
use crate::schema::{Element, Kind, Union, options_of};

impl<'a> Operator<'a> {
    /// The op with all its options. `body` gets the name of an option and the subgraph that it names.
    pub fn with_options(&self, body: &dyn Fn(&str, i32) -> Result<Body>) -> Result<NamedOp> {
        if self.builtin().is_empty() {
            let options = self.table.numbers(operator::CUSTOM_OPTIONS)?;
            return Ok(self.op.clone().with_attr("custom_options", Attr::Bytes(options)));
        }
        let (union, mut fields) = options_of(self.builtin());
        let (place, code) = match union {
            Union::First(code) => (operator::OPTIONS, code),
            Union::Second(code) => (operator::MORE_OPTIONS, code),
        };
        let given = self.table.table(place + 1)?.unwrap_or(self.table.empty());
        // A table of another op's options says nothing about this one's.
        let is_own = self.table.number(place, 0u8)? == code;
        let table = if is_own { given } else { given.empty() };
        let mut attrs = Vec::with_capacity(fields.len());
        for (field, &(name, kind)) in fields.iter().enumerate() {
            let value = read(table, field, kind, &|index| body(name, index))?;
            attrs.extend(value.map(|value| (name, value)));
        }
        if !is_own {
            fields = &[];
        }
        let unknown = given.fields().find(|&field| field >= fields.len());
        let unknown = unknown.map(|field| format!("the unknown option {field}"));
        attrs.extend(unknown.map(|text| (UNSUPPORTED, Attr::from(&*text))));
        Ok(self.op.clone().with_attrs(attrs))
    }
}

fn read(
    table: Table,
    field: usize,
    kind: Kind,
    body: &dyn Fn(i32) -> Result<Body>,
) -> Result<Option<Attr>> {
    let byte = || table.number(field, 0u8);
    Ok(Some(match kind {
        Kind::Int(default) => i64::from(table.number(field, default)?).into(),
        Kind::Long => table.number(field, 0i64)?.into(),
        Kind::Float => table.number(field, 0f32)?.into(),
        Kind::Flag(default) => (table.number(field, u8::from(default))? != 0).into(),
        Kind::Choice(names) => {
            let code = byte()?;
            names.get(usize::from(code)).map_or(i64::from(code).into(), |&name| name.into())
        }
        Kind::Type => {
            let code = byte()?;
            Element::of_code(code).dtype().map_or(i64::from(code).into(), Attr::DType)
        }
        Kind::Ints => Attr::Ints(table.numbers::<i32>(field)?.into_iter().map(i64::from).collect()),
        Kind::Floats => Attr::Floats(table.numbers(field)?),
        Kind::Text => Attr::Bytes(table.numbers(field)?),
        Kind::Subgraph => body(table.number(field, 0)?)?.into(),
        Kind::Subgraphs => {
            Attr::Bodies(table.numbers(field)?.into_iter().map(body).collect::<Result<_>>()?)
        }
        Kind::Redundant => return Ok(None),
    }))
}
