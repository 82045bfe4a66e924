//! Lookup tables.

use graphpass::Dim;
use ops_extra::table::{Layout, OnTable, OpenTable, Table};
use ops_extra::vocabulary::{Column, FillFromText};
use runtime::{Dims, OpResult, bail, ensure};

use super::own_ops::files::ReadFile;
use super::variables::resource_name;
use super::{Node, Ports, Table as Rules};

pub const RULES: Rules = &[
    ("AnonymousHashTable", |n| n.direct(OpenTable::New(layout(n, false)?))),
    ("AnonymousMutableDenseHashTable", |n| n.direct(OpenTable::New(layout(n, true)?))),
    ("AnonymousMutableHashTable", |n| n.direct(OpenTable::New(layout(n, true)?))),
    ("AnonymousMutableHashTableOfTensors", |n| n.direct(OpenTable::New(layout(n, true)?))),
    ("HashTable HashTableV2", |n| shared(n, false)),
    ("InitializeTable InitializeTableV2 LookupTableImport", |n| on(n, OnTable::Fill)),
    ("InitializeTableFromTextFile InitializeTableFromTextFileV2", from_text),
    ("LookupTableExport LookupTableExportV2", |n| on(n, OnTable::Export)),
    ("LookupTableFind LookupTableFindV2", |n| on(n, OnTable::Find)),
    ("LookupTableImportV2", |n| on(n, OnTable::Fill)),
    ("LookupTableInsert LookupTableInsertV2", |n| on(n, OnTable::Insert)),
    ("LookupTableRemoveV2", |n| on(n, OnTable::Remove)),
    ("LookupTableSize LookupTableSizeV2", |n| on(n, OnTable::Size)),
    ("MutableDenseHashTable MutableDenseHashTableV2 MutableHashTable", |n| shared(n, true)),
    ("MutableHashTableOfTensors MutableHashTableOfTensorsV2", |n| shared(n, true)),
    ("MutableHashTableV2", |n| shared(n, true)),
];

fn layout(n: &Node, is_mutable: bool) -> OpResult<Layout> {
    n.ignore(&["initial_num_buckets", "max_load_factor"]);
    let size = |dim: &Dim| usize::try_from(dim.known()?).ok();
    let dims = n.attr_or::<Option<&[Dim]>>("value_shape", Some(&[]))?;
    let value_shape = dims.and_then(|dims| dims.iter().map(size).collect::<Option<Dims>>());
    let is_small = |shape: &Dims| shape.iter().try_fold(1usize, |a, &b| a.checked_mul(b)).is_some();
    let Some(value_shape) = value_shape.filter(is_small) else {
        bail!("its values have no fixed shape");
    };
    Ok(Layout { key: n.attr("key_dtype")?, value: n.attr("value_dtype")?, value_shape, is_mutable })
}

fn shared(n: &Node, is_mutable: bool) -> OpResult<Ports> {
    n.ignore(&["container", "shared_name", "use_node_name_sharing"]);
    let (layout, (name, key)) = (layout(n, is_mutable)?, resource_name("table", n.op(), n.name()));
    let table = n.environment().resources.get_or_create(&key, || Table::new(layout.clone()))?;
    ensure!(table.layout == layout, "'{name}' already names a table of another kind");
    n.direct(OpenTable::Shared(table))
}

fn on(n: &Node, op: OnTable) -> OpResult<Ports> {
    n.ignore(&["Tout"]);
    n.direct(op)
}

fn from_text(n: &Node) -> OpResult<Ports> {
    let first = n.attr_or("offset", 0)?;
    let column = |name| match n.attr::<i64>(name)? {
        -2 => Ok(Column::WholeLine),
        -1 => Ok(Column::LineNumber { first }),
        _ => n.attr(name).map(Column::Field),
    };
    let &[delimiter] = n.attr::<&[u8]>("delimiter")? else {
        bail!("its delimiter is not one byte")
    };
    let line_count = usize::try_from(n.attr::<i64>("vocab_size")?).ok();
    let (key, value) = (column("key_index")?, column("value_index")?);
    let text = n.emit(ReadFile(n.environment().folder.clone()), [n.input(1)?]);
    Ok(n.emit_many(FillFromText { key, value, delimiter, line_count }, [n.input(0)?, text], 0))
}
