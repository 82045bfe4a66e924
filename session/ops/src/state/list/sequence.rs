//! Lists whose items may differ in shape: cutting along any axis, joining, and mapping.

use std::sync::Arc;

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Op, OpResult, Outputs, Value, bail, ensure};

use super::List;
use crate::movement::{Split, Unstack, concat, stack};
use crate::util::{resolve_axis, sizes};

/// Operands: a tensor, and optionally the length of each part or of all parts, which is else 1.
#[derive(Debug)]
pub struct SplitToList {
    pub axis: i64,
    /// Whether parts keep the axis when no lengths are given.
    pub keeps_axis: bool,
}

impl Op for SplitToList {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let data = args.tensor(0)?;
        let size = data.shape()[resolve_axis(self.axis, data.rank())?];
        cx.reserve(DType::U8, &[size, size_of::<Value>()])?;
        let lengths = match args.optional(1)? {
            Some(lengths) if lengths.rank() > 0 => args.dims(1)?.into_vec(),
            Some(_) => match usize::try_from(args.int(1)?) {
                Ok(each @ 1..) => {
                    (0..size).step_by(each).map(|start| each.min(size - start)).collect()
                }
                _ => bail!("the length of the parts must be positive"),
            },
            None if self.keeps_axis => vec![1; size],
            None => {
                let parts =
                    cx.run(&Unstack { axis: self.axis, parts: size }, [data.clone().into()])?;
                return Ok(Arc::new(List::of(parts.0)?).into());
            }
        };
        let operands = [data.clone(), Tensor::scalar(self.axis), sizes(cx, &lengths)?];
        let parts =
            cx.run(&Split { parts: lengths.len(), uneven: false }, operands.map(Value::from))?;
        Ok(Arc::new(List::of(parts.0)?).into())
    }
}

#[derive(Debug)]
pub struct JoinList {
    pub axis: i64,
    pub is_new_axis: bool,
}

impl Op for JoinList {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let items = args.object::<List>(0)?.items.iter().map(Value::tensor);
        let parts = items.collect::<OpResult<Vec<_>>>()?;
        ensure!(!parts.is_empty(), "the list is empty");
        Ok(if self.is_new_axis {
            stack(cx, &parts, self.axis)
        } else {
            concat(cx, &parts, self.axis)
        }?
        .into())
    }
}

/// Runs a body for each item of operand 0, and gives a list for each of its results. Of the first
/// `mapped` operands, each list gives its item; everything else is passed whole.
#[derive(Debug)]
pub struct MapList {
    pub mapped: usize,
    pub results: usize,
}

impl Op for MapList {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let len = args.object::<List>(0)?.items.len();
        let list = |index| args.object::<List>(index).ok().filter(|_| index < self.mapped);
        let agree = (0..args.len()).filter_map(list).all(|list| list.items.len() == len);
        ensure!(agree, "the lists differ in length");
        let (mut lists, mut results) = (vec![List::default(); self.results], Vec::new());
        for at in 0..len {
            let argument = |index| list(index).map_or(args.value(index), |list| &list.items[at]);
            args.body(0)?.call(cx, &mut (0..args.len()).map(argument).cloned(), &mut results)?;
            ensure!(results.len() == lists.len(), "its body gives {} results", results.len());
            lists.iter_mut().zip(results.drain(..)).try_for_each(|(list, item)| list.push(item))?;
        }
        Ok(lists.into_iter().map(Arc::new).collect())
    }
}
