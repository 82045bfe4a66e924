//! The `ai.onnx.ml` domain: classical machine learning.

use ndtensor::{ByteString, DType, Tensor};
use ops::elementwise::{CastLike, Compare};
use ops::index::Columns;
use ops_extra::forest::{Forest, Fork, Next, Question, Vote};
use ops_extra::table::Translate;
use runtime::{Fault, OpResult, bail};

use super::{Keep, Node, Ports, Table};

pub const RULES: Table = &[
    ("ai.onnx.ml.ArrayFeatureExtractor", Keep, |n| n.direct(Columns)),
    ("ai.onnx.ml.Binarizer", Keep, binarize),
    ("ai.onnx.ml.LabelEncoder", Keep, encode_labels),
    ("ai.onnx.ml.TreeEnsemble", Keep, forest),
];

fn binarize(n: &Node) -> OpResult<Ports> {
    let x = n.input(0)?;
    let threshold = n.scalar(f64::from(n.attr_or("threshold", 0f32)?));
    let is_above = n.emit(Compare::Greater, [n.emit(CastLike, [x, threshold]), threshold]);
    Ok(vec![n.emit(CastLike, [is_above, x])])
}

/// Whichever of `keys_strings`, `keys_floats` and so on is given.
fn labels(n: &Node, side: &str) -> OpResult<Tensor> {
    let name = |kind| format!("{side}_{kind}");
    let texts = n.optional_attr::<Vec<Vec<u8>>>(&name("strings"))?;
    let given = [
        n.optional_attr::<&Tensor>(&name("tensor"))?.cloned(),
        n.optional_attr::<Vec<i64>>(&name("int64s"))?.map(Tensor::vector),
        n.optional_attr::<Vec<f32>>(&name("floats"))?.map(Tensor::vector),
        texts.map(|texts| Tensor::vector(texts.into_iter().map(ByteString::from).collect())),
    ];
    given.into_iter().flatten().next().ok_or_else(|| Fault::new(format_args!("it has no {side}")))
}

fn encode_labels(n: &Node) -> OpResult<Ports> {
    n.ignore(&["default_string", "default_int64", "default_float"]);
    let (keys, values) = (labels(n, "keys")?, labels(n, "values")?);
    let default = match (n.optional_attr::<&Tensor>("default_tensor")?, values.dtype()) {
        (Some(default), _) => default.clone(),
        (_, DType::String) => {
            Tensor::scalar(n.attr_or("default_string", ByteString::from("_Unused"))?)
        }
        (_, dtype) if dtype.is_float() => {
            Tensor::scalar(n.attr_or("default_float", -0f32)?).cast(dtype)?
        }
        (_, dtype) => Tensor::scalar(n.attr_or("default_int64", -1i64)?).cast(dtype)?,
    };
    n.direct(Translate::new(keys, values, default, n.version() >= 4))
}

fn forest(n: &Node) -> OpResult<Ports> {
    const COMPARISONS: [fn(&f64, &f64) -> bool; 6] =
        [f64::le, f64::lt, f64::ge, f64::gt, f64::eq, f64::ne];
    n.ignore(&["nodes_hitrates"]);
    n.require("post_transform", 0i64)?;
    let numbers = |name| -> OpResult<Vec<f64>> {
        let Some(tensor) = n.optional_attr::<&Tensor>(name)? else { return Ok(Vec::new()) };
        Ok(tensor.cast(DType::F64)?.into_vec()?)
    };
    let list = |name: &str| n.attr_or::<Vec<usize>>(name, Vec::new());
    let (targets, weights) = (list("leaf_targetids")?, numbers("leaf_weights")?);
    let side = |answer: bool| -> OpResult<Vec<Option<Next>>> {
        let next = |(id, is_leaf): (usize, usize)| match is_leaf {
            0 => Some(Next::Fork(id)),
            _ => Some(Next::Leaf { target: *targets.get(id)?, weight: *weights.get(id)? }),
        };
        let ids = list(&format!("nodes_{answer}nodeids"))?.into_iter();
        Ok(ids.zip(list(&format!("nodes_{answer}leafs"))?).map(next).collect())
    };
    let (if_false, if_true, features) = (side(false)?, side(true)?, list("nodes_featureids")?);
    let (modes, thresholds) = (numbers("nodes_modes")?, numbers("nodes_splits")?);
    let (members, missing) =
        (numbers("membership_values")?, list("nodes_missing_value_tracks_true")?);
    let mut sets = members.split(|member| member.is_nan());
    let fork = |at: usize| {
        let question = match COMPARISONS.get(modes[at] as usize) {
            Some(&holds) => Question::Compare(holds, *thresholds.get(at)?),
            None => Question::IsAmong(sets.next()?.to_vec()),
        };
        let (next, if_missing) =
            ([(*if_false.get(at)?)?, (*if_true.get(at)?)?], missing.get(at) == Some(&1));
        Some(Fork { feature: *features.get(at)?, question, if_missing, next })
    };
    let Some(forks) = (0..modes.len()).map(fork).collect() else {
        bail!("its lists of nodes do not agree")
    };
    let votes = [Vote::Mean, Vote::Sum, Vote::Min, Vote::Max];
    let Some(&vote) = votes.get(n.attr_or("aggregate_function", 1usize)?) else {
        bail!("its aggregate function is not supported");
    };
    n.direct(Forest { forks, roots: list("tree_roots")?, targets: n.attr("n_targets")?, vote })
}
