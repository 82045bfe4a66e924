//! An edge index as NumPy saves it.

use std::io::{self, Read};

use ndtensor::{DType, Element, Tensor, npy};

use super::collector::{Collector, End};
use super::{GraphFile, ReadError, ReadOptions};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// More than any array's header takes.
const MAX_HEADER_BYTES: u64 = 1 << 20;

pub(super) fn read(input: impl Read, options: &ReadOptions) -> Result<GraphFile, ReadError> {
    let limit = Collector::new(options, None).max_edges();
    let mut input = input.take(MAX_HEADER_BYTES + 2 * size_of::<u64>() as u64 * limit as u64);
    let array = npy::read(&mut input);
    // Only at its end does a compressed stream check its sum.
    io::copy(&mut input.by_ref().take(1), &mut io::sink())?;
    if input.limit() == 0 {
        return Err(ReadError::TooManyEdges { limit });
    }
    of_tensor(&array?, None, options)
}

/// `node_count` is what the file says, if anything.
pub(super) fn of_tensor(
    array: &Tensor,
    node_count: Option<u64>,
    options: &ReadOptions,
) -> Result<GraphFile, ReadError> {
    let mut edges = Collector::new(options, options.plain_sides());
    if let Some(last) = node_count.and_then(|count| count.checked_sub(1)) {
        edges.node(End::Source, last, None)?;
    }
    match array {
        array if array.dtype() == DType::U64 => collect::<u64>(array, options, &mut edges)?,
        array if matches!(array.dtype(), DType::I64 | DType::U32) => {
            collect::<i64>(&array.cast(DType::I64)?, options, &mut edges)?
        }
        array if array.dtype().is_integer() => {
            collect::<i32>(&array.cast(DType::I32)?, options, &mut edges)?
        }
        array => {
            let dtype = array.dtype();
            return Err(ReadError::Format(format!(
                "an array of edges holds integers, not {dtype}"
            )));
        }
    }
    edges.finish()
}

fn collect<T>(array: &Tensor, options: &ReadOptions, edges: &mut Collector) -> Result<(), ReadError>
where
    T: Element + Copy + ToString + TryInto<u64>,
{
    let (count, edge_step, end_step) = match *array.shape() {
        [2, count] => (count, 1, count),
        [count, 2] => (count, 2, 1),
        ref shape => {
            return Err(ReadError::Format(format!(
                "an array of edges has shape [2, E], not {shape:?}"
            )));
        }
    };
    let node = |edges: &mut Collector, end, id: T| match id.try_into() {
        _ if options.relabel => edges.named_node(end, &id.to_string(), None),
        Ok(id) => edges.node(end, id, None),
        Err(_) => Err(ReadError::NotAnId { line: None, id: id.to_string() }),
    };
    let ids = array.as_slice::<T>()?;
    for start in (0..count).map(|edge| edge * edge_step) {
        let (source, destination) = (
            node(edges, End::Source, ids[start])?,
            node(edges, End::Destination, ids[start + end_step])?,
        );
        edges.push(source, destination)?;
    }
    Ok(())
}
