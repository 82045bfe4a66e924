//! Lookup tables, which map keys to rows of values.

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use ndtensor::{ByteString, DType, Tensor};
use ops::index::{Combine, Gather, Scatter};
use ops::movement::concat;
use ops::util::volume;
use runtime::{
    Args, Context, Dims, Effects, Object, Op, OpResult, Outputs, Value, bail, dispatch, ensure,
};
use rustc_hash::FxHashMap;

#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    pub key: DType,
    pub value: DType,
    pub value_shape: Dims,
    /// If not, it is filled once.
    pub is_mutable: bool,
}

#[derive(Debug)]
pub struct Table {
    pub layout: Layout,
    contents: RwLock<Contents>,
}

#[derive(Debug, Default)]
struct Contents {
    /// By a key's bytes, which need no allocation for numbers and short strings.
    rows: FxHashMap<ByteString, i64>,
    /// The keys and the values by row, with room to spare; nothing before the table is filled.
    columns: Option<[Tensor; 2]>,
    /// Rows whose keys were removed.
    free: Vec<i64>,
    /// The keys that stand for no entry in a checkpoint of an open-addressed table.
    markers: Vec<ByteString>,
}

impl Object for Table {
    fn kind(&self) -> &'static str {
        "a table"
    }
}

impl Table {
    pub fn new(layout: Layout) -> Self {
        Self { layout, contents: RwLock::default() }
    }

    fn read(&self) -> RwLockReadGuard<'_, Contents> {
        self.contents.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Contents> {
        self.contents.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// Calls `visit` with the bytes of each key.
    #[inline]
    fn for_each_key(&self, keys: &Tensor, mut visit: impl FnMut(&[u8])) -> OpResult<()> {
        let dtype = self.layout.key;
        ensure!(keys.dtype() == dtype, "the table's keys are {dtype}, not {}", keys.dtype());
        match dtype {
            DType::String => keys.as_slice::<ByteString>()?.iter().for_each(|key| visit(key)),
            _ => keys.as_bytes()?.chunks_exact(dtype.size()).for_each(visit),
        }
        Ok(())
    }

    /// `default` is one value for all keys, or one for each.
    pub fn find(&self, cx: &mut Context, keys: &Tensor, default: &Tensor) -> OpResult<Tensor> {
        let (layout, contents) = (&self.layout, self.read());
        let is_ready = layout.is_mutable || contents.columns.is_some();
        ensure!(is_ready, "the table is not initialized: run its initializer first");
        let mut found = cx.alloc(layout.value, &[keys.shape(), &layout.value_shape].concat())?;
        let width = volume(&layout.value_shape);
        let fits = default.dtype() == layout.value && [width, found.len()].contains(&default.len());
        ensure!(fits, "{} is no default for this table", Value::from(default.clone()));
        let default_stride = if default.len() == width { 0 } else { width };
        let mut rows = Vec::with_capacity(keys.len());
        self.for_each_key(keys, |key| rows.push(contents.rows.get(key).copied()))?;
        let values = contents.columns.as_ref().map_or(default, |[_, values]| values);
        dispatch!(layout.value, width, T => {
            let (values, default) = (values.as_bits::<T>()?, default.as_bits::<T>()?);
            let places = found.as_bits_mut::<T>()?.chunks_exact_mut(width.max(1));
            for (index, (place, row)) in places.zip(rows).enumerate() {
                place.clone_from_slice(match row {
                    Some(row) => &values[row as usize * width..][..width],
                    None => &default[index * default_stride..][..width],
                });
            }
        });
        Ok(found)
    }

    /// Replaces all entries. A table that is not mutable takes the same number again, and ignores it.
    pub fn fill(&self, cx: &mut Context, keys: &Tensor, values: &Tensor) -> OpResult<()> {
        let mut contents = self.write();
        let is_final = !self.layout.is_mutable && contents.columns.is_some();
        if is_final && contents.rows.len() == keys.len() {
            return Ok(());
        }
        let mut new = Contents { markers: contents.markers.clone(), ..Contents::default() };
        self.insert(cx, &mut new, keys, values)?;
        if is_final {
            let is_same = new.rows.len() == contents.rows.len();
            ensure!(is_same, "the table was already initialized with other entries");
            return Ok(());
        }
        new.free.extend(new.markers.iter().filter_map(|marker| new.rows.remove(marker)));
        *contents = new;
        Ok(())
    }

    fn insert(
        &self,
        cx: &mut Context,
        contents: &mut Contents,
        keys: &Tensor,
        values: &Tensor,
    ) -> OpResult<()> {
        let layout = &self.layout;
        let shape = |rows| [&[rows], &layout.value_shape[..]].concat();
        let fits = values.dtype() == layout.value
            && keys.len().checked_mul(volume(&layout.value_shape)) == Some(values.len());
        ensure!(fits, "{} are not the values of {} keys", Value::from(values.clone()), keys.len());
        let new = [keys.reshape(&[keys.len()])?, values.reshape(&shape(keys.len()))?];

        let needed = contents.rows.len() + contents.free.len() + keys.len();
        let room = contents.columns.as_ref().map(|[keys, _]| keys.len());
        if room.is_none_or(|room| room < needed) {
            let more = needed.max(2 * room.unwrap_or(0)) - room.unwrap_or(0);
            let mut grown = [cx.zeros(layout.key, &[more])?, cx.zeros(layout.value, &shape(more))?];
            for (grown, old) in grown.iter_mut().zip(contents.columns.iter().flatten()) {
                *grown = concat(cx, &[old, grown], 0)?;
            }
            contents.columns = Some(grown);
        }
        contents.rows.try_reserve(keys.len())?;
        let (mut rows, Contents { rows: known, free, .. }) = (Vec::new(), &mut *contents);
        self.for_each_key(keys, |key| {
            let next = (known.len() + free.len()) as i64;
            rows.push(*known.entry(key.into()).or_insert_with(|| free.pop().unwrap_or(next)));
        })?;
        let rows = Tensor::vector(rows);
        for (column, new) in contents.columns.iter_mut().flatten().zip(&new) {
            Scatter::rows(Combine::Replace).scatter(cx, column, &rows, new, 0)?;
        }
        if let Some([_, stored]) = &contents.columns
            && !layout.is_mutable
            && contents.rows.len() < keys.len()
        {
            let kept = Gather::STRICT.gather(cx, stored, &rows, 0)?;
            ensure!(kept == new[1], "a key comes twice, with different values");
        }
        Ok(())
    }

    fn export(&self, cx: &mut Context) -> OpResult<Outputs> {
        let (layout, contents) = (&self.layout, self.read());
        ensure!(contents.markers.is_empty(), "the buckets of a dense table cannot be exported");
        let Some(columns) = &contents.columns else {
            let shape = [&[0], &layout.value_shape[..]].concat();
            return Ok([cx.zeros(layout.key, &[0])?, cx.zeros(layout.value, &shape)?].into());
        };
        let mut rows: Vec<i64> = contents.rows.values().copied().collect();
        rows.sort_unstable();
        let rows = Tensor::vector(rows);
        columns.iter().map(|column| Gather::STRICT.gather(cx, column, &rows, 0)).collect()
    }
}

/// Gives a table's handle. The operands, if any, are the keys that mark its unused buckets.
#[derive(Debug)]
pub enum OpenTable {
    Shared(Arc<Table>),
    /// One that lasts as long as its handle.
    New(Layout),
}

impl Op for OpenTable {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        let table = match self {
            Self::Shared(table) => Arc::clone(table),
            Self::New(layout) => Arc::new(Table::new(layout.clone())),
        };
        if args.len() > 0 {
            let mut markers = Vec::new();
            for marker in args.rest(0)? {
                ensure!(marker.len() == 1, "keys of several elements are not supported");
                table.for_each_key(marker, |key| markers.push(key.into()))?;
            }
            table.write().markers = markers;
        }
        Ok(table.into())
    }

    fn effects(&self) -> Effects {
        Effects::Writes
    }
}

/// Operand 0 is the table.
#[derive(Debug)]
pub enum OnTable {
    /// Takes keys and the default.
    Find,
    /// Takes keys and values.
    Fill,
    /// Takes keys and values.
    Insert,
    /// Takes keys.
    Remove,
    Size,
    /// Gives keys and values.
    Export,
}

impl Op for OnTable {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let table = args.object::<Table>(0)?;
        let may_change = table.layout.is_mutable;
        match self {
            Self::Find => return Ok(table.find(cx, args.tensor(1)?, args.tensor(2)?)?.into()),
            Self::Size => return Ok(Tensor::scalar(table.read().rows.len() as i64).into()),
            Self::Export => return table.export(cx),
            Self::Fill => table.fill(cx, args.tensor(1)?, args.tensor(2)?)?,
            Self::Insert | Self::Remove if !may_change => bail!("the table is not mutable"),
            Self::Insert => {
                table.insert(cx, &mut table.write(), args.tensor(1)?, args.tensor(2)?)?
            }
            Self::Remove => {
                let Contents { rows, free, .. } = &mut *table.write();
                table.for_each_key(args.tensor(1)?, |key| free.extend(rows.remove(key)))?;
            }
        }
        Ok(Outputs::none())
    }

    fn effects(&self) -> Effects {
        Effects::Writes
    }
}

/// Looks operand 0 up in a table that is part of the op. Of equal keys, the last counts.
#[derive(Debug)]
pub struct Translate {
    table: Table,
    entries: [Tensor; 2],
    default: Tensor,
    /// Whether a NaN matches any other, and not only one of the same bits.
    equal_nans: bool,
}

impl Translate {
    pub fn new(keys: Tensor, values: Tensor, default: Tensor, equal_nans: bool) -> Self {
        let (key, value, value_shape) = (keys.dtype(), values.dtype(), Dims::new());
        let table = Table::new(Layout { key, value, value_shape, is_mutable: true });
        Self { table, entries: [keys, values], default, equal_nans }
    }

    /// The table goes by bytes, so floats that count as equal must have the same ones.
    fn canonical(&self, cx: &mut Context, keys: &Tensor) -> OpResult<Tensor> {
        if !keys.dtype().is_float() {
            return Ok(keys.clone());
        }
        let mut wide = cx.cast(keys, DType::F64)?;
        for key in wide.as_mut_slice::<f64>()? {
            if *key == 0.0 {
                *key = 0.0;
            } else if key.is_nan() && self.equal_nans {
                *key = f64::NAN;
            }
        }
        cx.cast(&wide, keys.dtype())
    }
}

impl Op for Translate {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        if self.table.read().columns.is_none() {
            let keys = self.canonical(cx, &self.entries[0])?;
            self.table.fill(cx, &keys, &self.entries[1])?;
        }
        let keys = self.canonical(cx, args.tensor(0)?)?;
        Ok(self.table.find(cx, &keys, &self.default)?.into())
    }
}
