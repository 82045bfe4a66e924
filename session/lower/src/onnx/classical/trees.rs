//! The two ways in which ONNX lists trees: that of `TreeEnsemble`, and that of the two older ops.

use graphpass::{Attr, Port};
use ndtensor::{DType, Tensor};
use ops::elementwise::{Cast, CastLike};
use ops_extra::classical::forest::{Aggregate, Forest, Fork, Question, TreeNode, Trees, Vote};
use ops_extra::classical::scores::{Choice, OtherClass, PickLabel};
use runtime::{Fault, OpResult, bail, ensure};
use rustc_hash::FxHashMap;

use super::{Node, Ports, TRANSFORMS, both_classes, floats, list, transformed};

type Comparison = fn(f64) -> Question;

/// In the order of their codes. The code after them asks for membership of a set.
const MODES: [(&[u8], Comparison); 6] = [
    (b"BRANCH_LEQ", Question::IsAtMost),
    (b"BRANCH_LT", Question::IsBelow),
    (b"BRANCH_GTE", Question::IsAtLeast),
    (b"BRANCH_GT", Question::IsAbove),
    (b"BRANCH_EQ", |value| Question::IsAmong(vec![value])),
    (b"BRANCH_NEQ", Question::IsNot),
];

pub fn ensemble(n: &Node) -> OpResult<Ports> {
    use Aggregate::{Max, Mean, Min, Sum};
    n.ignore(&["nodes_hitrates"]);
    let modes = n.attr::<&Tensor>("nodes_modes")?.cast(DType::I64)?.into_vec::<i64>()?;
    let (splits, weights) =
        (n.attr::<&Tensor>("nodes_splits")?, n.attr::<&Tensor>("leaf_weights")?);
    let is_double = splits.dtype() == DType::F64;
    let (splits, weights, len) = (doubles(splits)?, doubles(weights)?, modes.len());
    ensure!(splits.len() == len, "'nodes_splits' has {} entries, not {len}", splits.len());
    let members = n.optional_attr("membership_values")?.map(doubles).transpose()?;
    let mut sets = members.iter().flat_map(|members| members.split(|member| member.is_nan()));

    // The leaves follow the forks.
    let side = |answer: bool| -> OpResult<Vec<usize>> {
        let ids = indices(n, &format!("nodes_{answer}nodeids"), len)?.into_iter();
        let node = |(id, is_leaf): (usize, usize)| match is_leaf {
            0 if id >= len => bail!("there is no node {id}"),
            0 => Ok(id),
            _ => Ok(id.saturating_add(len)),
        };
        ids.zip(indices(n, &format!("nodes_{answer}leafs"), len)?).map(node).collect()
    };
    let (no, yes, features) = (side(false)?, side(true)?, indices(n, "nodes_featureids", len)?);
    let mut nodes = Vec::new();
    for (at, if_missing) in missing_answers(n, len)?.into_iter().enumerate() {
        let question = match usize::try_from(modes[at]).ok().and_then(|mode| MODES.get(mode)) {
            Some((_, comparison)) => comparison(splits[at]),
            None if modes[at] != MODES.len() as i64 => bail!("there is no mode {}", modes[at]),
            None if let Some(set) = sets.next() => Question::IsAmong(set.to_vec()),
            None => bail!("'membership_values' has too few sets"),
        };
        let (feature, next) = (features[at], [no[at], yes[at]]);
        nodes.push(TreeNode::Fork(Fork { feature, question, if_missing, next }));
    }
    let votes = indices(n, "leaf_targetids", weights.len())?.into_iter().zip(weights);
    nodes.extend(votes.map(|(target, weight)| TreeNode::Leaf(vec![Vote { target, weight }])));

    let aggregate = by_code(n, "aggregate_function", 1, &[Mean, Sum, Min, Max])?;
    let (roots, targets) = (n.attr("tree_roots")?, n.attr("n_targets")?);
    let trees = Trees { nodes, roots, targets, aggregate, base: Vec::new(), is_double };
    let scores = n.emit(by_code(n, "post_transform", 0, TRANSFORMS)?.1, [scores(n, trees)?]);
    Ok(vec![n.emit(CastLike, [scores, n.input(0)?])])
}

pub fn regressor(n: &Node) -> OpResult<Ports> {
    use Aggregate::{Max, Mean, Min, Sum};
    let aggregates = [("SUM", Sum), ("AVERAGE", Mean), ("MIN", Min), ("MAX", Max)];
    let trees = listed_trees(n, "target", n.attr("n_targets")?)?;
    let trees = Trees { aggregate: n.choice("aggregate_function", &aggregates)?, ..trees };
    Ok(vec![n.emit(Cast(DType::F32), [transformed(n, scores(n, trees)?)?])])
}

pub fn classifier(n: &Node) -> OpResult<Ports> {
    let labels = list(n, "classlabels_strings", "classlabels_int64s")?;
    let mut trees = listed_trees(n, "class", labels.len())?;
    let classes: Vec<usize> = n.attr_or("class_ids", Vec::new())?;
    let votes_only_for = |class| labels.len() == 2 && classes.iter().all(|&id| id == class);
    // Exporters give a model of two classes one score: a probability, or else a margin.
    let is_probability = numbers(n, "class_weights")?.iter().all(|&weight| weight >= 0.0);
    let (is_lone, limit) = (votes_only_for(0), if is_probability { 0.5 } else { 0.0 });
    let choice = match is_lone || votes_only_for(1) {
        true => Choice::SecondIfAbove(limit),
        false => Choice::HighestWithVotes,
    };
    if is_lone {
        trees.targets = 1;
        trees.base.truncate(1);
    } else if labels.len() == 2 && trees.base.len() == 1 {
        trees.base.push(0.0);
    }
    let raw = scores(n, trees)?;
    let scores = match (is_lone, is_probability) {
        (true, true) => both_classes(n, raw, OtherClass::Complement)?,
        (true, false) => both_classes(n, raw, OtherClass::Negated)?,
        (false, _) => transformed(n, raw)?,
    };
    Ok(vec![n.emit(PickLabel { labels, choice }, [raw]), n.emit(Cast(DType::F32), [scores])])
}

fn scores(n: &Node, trees: Trees) -> OpResult<Port> {
    Ok(n.emit(Forest::new(trees)?, [n.input(0)?]))
}

/// The older ops name a node by its tree and an id. The names of the votes' lists start with `kind`.
fn listed_trees(n: &Node, kind: &str, targets: usize) -> OpResult<Trees> {
    n.ignore(&["nodes_hitrates", "nodes_hitrates_as_tensor"]);
    let modes: Vec<Vec<u8>> = n.attr("nodes_modes")?;
    let (len, thresholds) = (modes.len(), numbers(n, "nodes_values")?);
    ensure!(thresholds.len() == len, "'nodes_values' has {} entries, not {len}", thresholds.len());
    let of_nodes = |name| entries(n, &format!("nodes_{name}"), len);
    let (trees, ids, features) =
        (of_nodes("treeids")?, of_nodes("nodeids")?, of_nodes("featureids")?);
    let places: FxHashMap<_, _> = (0..len).map(|at| ((trees[at], ids[at]), at)).collect();
    ensure!(places.len() == len, "two nodes of a tree have the same id");
    let find = |tree: i64, id: i64| {
        let unknown = || Fault::new(format_args!("tree {tree} has no node {id}"));
        places.get(&(tree, id)).copied().ok_or_else(unknown)
    };

    let (no, yes, mut nodes) = (of_nodes("falsenodeids")?, of_nodes("truenodeids")?, Vec::new());
    for (at, if_missing) in missing_answers(n, len)?.into_iter().enumerate() {
        nodes.push(match MODES.iter().find(|(name, _)| *name == modes[at]) {
            Some((_, comparison)) => TreeNode::Fork(Fork {
                feature: features[at]
                    .try_into()
                    .map_err(|_| Fault::new("a feature is negative"))?,
                question: comparison(thresholds[at]),
                if_missing,
                next: [find(trees[at], no[at])?, find(trees[at], yes[at])?],
            }),
            None if modes[at] == b"LEAF" => TreeNode::Leaf(Vec::new()),
            None => bail!("there is no mode {:?}", String::from_utf8_lossy(&modes[at])),
        });
    }
    let weights = numbers(n, &format!("{kind}_weights"))?;
    let of_votes = |name| entries(n, &format!("{kind}_{name}"), weights.len());
    let leaves = of_votes("treeids")?.into_iter().zip(of_votes("nodeids")?);
    let votes = indices(n, &format!("{kind}_ids"), weights.len())?.into_iter().zip(&weights);
    for ((tree, id), (target, &weight)) in leaves.zip(votes) {
        // Old exporters gave forks weights too, which no path ends at.
        if let TreeNode::Leaf(votes) = &mut nodes[find(tree, id)?] {
            votes.push(Vote { target, weight });
        }
    }

    // A tree's first node is its root.
    let mut seen = rustc_hash::FxHashSet::default();
    let roots = (0..len).filter(|&at| seen.insert(trees[at])).collect();
    let is_double = n
        .op()
        .attrs()
        .any(|(_, value)| matches!(value, Attr::Tensor(numbers) if numbers.dtype() == DType::F64));
    let base = numbers(n, "base_values")?;
    Ok(Trees { nodes, roots, targets, aggregate: Aggregate::Sum, base, is_double })
}

/// A list of floats, or the tensor that may stand for it.
fn numbers(n: &Node, name: &str) -> OpResult<Vec<f64>> {
    let singles = floats(n, name)?;
    match n.optional_attr(&format!("{name}_as_tensor"))? {
        Some(_) if !singles.is_empty() => bail!("it has '{name}' both as a list and as a tensor"),
        Some(tensor) => doubles(tensor),
        None => Ok(singles.into_iter().map(f64::from).collect()),
    }
}

fn doubles(tensor: &Tensor) -> OpResult<Vec<f64>> {
    Ok(tensor.cast(DType::F64)?.into_vec()?)
}

fn entries(n: &Node, name: &str, len: usize) -> OpResult<Vec<i64>> {
    let entries: Vec<i64> = n.attr_or(name, Vec::new())?;
    ensure!(entries.len() == len, "'{name}' has {} entries, not {len}", entries.len());
    Ok(entries)
}

fn indices(n: &Node, name: &str, len: usize) -> OpResult<Vec<usize>> {
    let indices = entries(n, name, len)?.into_iter().map(usize::try_from);
    let negative = |_| Fault::new(format_args!("'{name}' has a negative entry"));
    indices.collect::<Result<_, _>>().map_err(negative)
}

fn missing_answers(n: &Node, len: usize) -> OpResult<Vec<bool>> {
    let answers: Vec<i64> = n.attr_or("nodes_missing_value_tracks_true", Vec::new())?;
    Ok((0..len).map(|at| answers.get(at).is_some_and(|&answer| answer != 0)).collect())
}

fn by_code<T: Copy>(n: &Node, name: &str, default: usize, choices: &[T]) -> OpResult<T> {
    let code = n.attr_or(name, default)?;
    let unknown = || Fault::new(format_args!("the attribute '{name}' = {code} is not supported"));
    choices.get(code).copied().ok_or_else(unknown)
}
