//! Ranking, searching, sets and histograms.

use graphpass::Port;
use ndtensor::{DType, Tensor};
use ops::reduce::{
    Bincount, Bucketize, Difference, Grouping, Histogram, InTopK, NthElement, SearchSorted, TopK,
    Unique,
};
use ops_extra::ctc::{BeamDecoder, GreedyDecoder};
use ops_extra::sparse::groups::{CombineSets, EditDistance, SetOperation, SetSizes};
use runtime::{OpResult, ensure};

use super::own_ops::shortlist::ShortlistSize;
use super::{Node, Ports, Table};

pub const RULES: Table = &[
    ("ApproxTopK", approximate_top_k),
    ("Bincount", |n| bincount(n, Grouping::Whole, &[0, 1, 2])),
    ("Bucketize", bucketize),
    ("CTCBeamSearchDecoder", beam_decoder),
    ("CTCGreedyDecoder", greedy_decoder),
    ("DenseBincount", |n| bincount(n, Grouping::Dense, &[0, 1, 2])),
    ("DenseToDenseSetOperation", |n| combine_sets(n, [false, false])),
    ("DenseToSparseSetOperation", |n| combine_sets(n, [false, true])),
    ("EditDistance", |n| n.direct(EditDistance { is_relative: n.attr("normalize")? })),
    ("HistogramFixedWidth", |n| n.direct(Histogram { dtype: n.attr("dtype")? })),
    ("InTopK", |n| Ok(vec![n.emit(InTopK, [n.input(0)?, n.input(1)?, fixed_k(n)?])])),
    ("InTopKV2", |n| n.direct(InTopK)),
    ("ListDiff", |n| n.direct(Difference { index_dtype: n.attr("out_idx")? })),
    ("LowerBound", |n| search_sorted(n, false)),
    ("NthElement", |n| n.direct(NthElement { descending: n.attr("reverse")? })),
    ("RaggedBincount", |n| bincount(n, Grouping::Ragged, &[1, 2, 3, 0])),
    ("SetSize", |n| n.direct(SetSizes { checks_order: n.attr("validate_indices")? })),
    ("SparseBincount", |n| bincount(n, Grouping::Sparse, &[1, 3, 4, 0, 2])),
    ("SparseToSparseSetOperation", |n| combine_sets(n, [true, true])),
    ("TopK", |n| top_k(n, fixed_k(n)?)),
    ("TopKV2", |n| top_k(n, n.input(1)?)),
    ("Unique UniqueV2 UniqueWithCounts UniqueWithCountsV2", unique),
    ("UpperBound", |n| search_sorted(n, true)),
];

/// `slots` are the inputs that hold the op's operands.
fn bincount(n: &Node, grouping: Grouping, slots: &[usize]) -> OpResult<Ports> {
    let operands = slots.iter().map(|&slot| n.input(slot)).collect::<OpResult<Ports>>()?;
    Ok(vec![n.emit(Bincount { grouping, binary: n.attr_or("binary_output", false)? }, operands)])
}

fn bucketize(n: &Node) -> OpResult<Ports> {
    let edges: Vec<f32> = n.attr("boundaries")?;
    ensure!(edges.is_sorted(), "the boundaries are not sorted");
    Ok(vec![n.emit(Bucketize, [n.input(0)?, n.constant(Tensor::vector(edges))])])
}

fn search_sorted(n: &Node, after_equals: bool) -> OpResult<Ports> {
    n.direct(SearchSorted { after_equals, index_dtype: n.attr("out_type")? })
}

fn fixed_k(n: &Node) -> OpResult<Port> {
    Ok(n.scalar(n.attr::<i64>("k")?))
}

fn top_k(n: &Node, k: Port) -> OpResult<Ports> {
    // Where any order will do, the sorted one does too.
    n.ignore(&["sorted"]);
    let index_dtype = n.attr_or("index_type", DType::I32)?;
    Ok(n.emit_many(TopK { axis: -1, largest: true, index_dtype }, [n.input(0)?, k], 2))
}

/// It is exact, as it is on XLA's CPU.
fn approximate_top_k(n: &Node) -> OpResult<Ports> {
    let (x, axis, k) = (n.input(0)?, n.attr("reduction_dimension")?, n.attr("k")?);
    let whole_size = usize::try_from(n.attr::<i64>("reduction_input_size_override")?).ok();
    let shortlist = ShortlistSize { axis, k, recall: n.attr("recall_target")?, whole_size };
    let count = if n.attr("aggregate_to_topk")? { fixed_k(n)? } else { n.emit(shortlist, [x]) };
    let op = TopK { axis, largest: n.attr("is_max_k")?, index_dtype: DType::I32 };
    Ok(n.emit_many(op, [x, count], 2))
}

fn combine_sets(n: &Node, are_sparse: [bool; 2]) -> OpResult<Ports> {
    use SetOperation::{FirstOnly, Intersection, SecondOnly, Union};
    let names =
        [("a-b", FirstOnly), ("b-a", SecondOnly), ("intersection", Intersection), ("union", Union)];
    let operation = n.choice("set_operation", &names)?;
    n.direct(CombineSets { operation, are_sparse, checks_order: n.attr("validate_indices")? })
}

fn unique(n: &Node) -> OpResult<Ports> {
    n.direct(Unique { sorted: false, equal_nans: false, index_dtype: n.attr("out_idx")? })
}

fn greedy_decoder(n: &Node) -> OpResult<Ports> {
    n.direct(GreedyDecoder {
        blank: n.attr("blank_index")?,
        merges_repeats: n.attr("merge_repeated")?,
    })
}

fn beam_decoder(n: &Node) -> OpResult<Ports> {
    let (width, paths) = (n.attr("beam_width")?, n.attr("top_paths")?);
    n.direct(BeamDecoder { width, paths, merges_repeats: n.attr("merge_repeated")? })
}
