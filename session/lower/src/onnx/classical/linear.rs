//! Linear models and support vector machines.

use graphpass::Port;
use ndtensor::{ByteString, DType, Tensor};
use ops::elementwise::{Binary, Compare, Select};
use ops::nn::MatMul;
use ops_extra::classical::features::AsRows;
use ops_extra::classical::scores::{Choice, OtherClass, PickLabel, Transform};
use ops_extra::classical::svm::{CountWins, Couple, Decide, Decision, Kernel, KernelKind, pairs};
use runtime::{OpResult, bail, ensure};

use super::{Node, Ports, TRANSFORMS, both_classes, floats, list, transformed};

pub fn regressor(n: &Node) -> OpResult<Ports> {
    let scores = weighted_sums(n, n.attr_or("targets", 1)?, floats(n, "intercepts")?)?;
    Ok(vec![transformed(n, scores)?])
}

pub fn classifier(n: &Node) -> OpResult<Ports> {
    // It tells how the model was trained. `post_transform` says what follows from that.
    n.ignore(&["multi_class"]);
    let (mut labels, intercepts) = (class_labels(n)?, floats(n, "intercepts")?);
    let (classes, count) = (labels.len(), intercepts.len());
    let is_lone = count == 1 && classes <= 2 || classes == 1;
    let scores = weighted_sums(n, if is_lone { 1 } else { classes }, intercepts)?;
    if classes == 1 {
        labels = match labels.dtype() {
            DType::String => Tensor::vector(["0", "1"].map(ByteString::from).to_vec()),
            _ => Tensor::vector(vec![0i64, 1]),
        };
    }
    let choice = if is_lone { Choice::SecondIfAbove(0.0) } else { Choice::Highest };
    let label = n.emit(PickLabel { labels, choice }, [scores]);
    match is_lone && classes == 2 {
        true => Ok(vec![label, both_classes(n, scores, OtherClass::Complement)?]),
        false => Ok(vec![label, transformed(n, scores)?]),
    }
}

pub fn svm_regressor(n: &Node) -> OpResult<Ports> {
    let (kernel, count, bias) = (kernel(n)?, n.attr_or("n_supports", 0)?, first_rho(n)?);
    let mut scores = match count {
        0 => weighted_sums(n, 1, vec![bias])?,
        _ => {
            let decision = Decision { terms: [(0..count, 0), (0..0, 0)], bias };
            decide(n, kernel, [1, count], vec![decision])?
        }
    };
    if n.attr_or("one_class", false)? {
        let is_inlier = n.emit(Compare::Greater, [scores, n.scalar(0f32)]);
        scores = n.emit(Select, [is_inlier, n.scalar(1f32), n.scalar(-1f32)]);
    }
    Ok(vec![transformed(n, scores)?])
}

pub fn svm_classifier(n: &Node) -> OpResult<Ports> {
    let (kernel, labels) = (kernel(n)?, class_labels(n)?);
    let (classes, counts) = (labels.len(), n.attr_or("vectors_per_class", Vec::<usize>::new())?);
    let (slopes, offsets, rho) = (floats(n, "prob_a")?, floats(n, "prob_b")?, floats(n, "rho")?);
    if counts.iter().all(|&count| count == 0) {
        ensure!(slopes.is_empty(), "it has probabilities, but no support vectors");
        return linear_svm_classifier(n, labels);
    }
    let needed = classes * (classes - 1) / 2;
    let has_all = |list: &[f32]| list.len() >= needed;
    let is_whole = classes > 1 && counts.len() == classes && has_all(&rho);
    ensure!(is_whole, "'vectors_per_class' and 'rho' do not go with {classes} classes");
    let mut starts = vec![0usize];
    counts.iter().for_each(|&count| starts.push(count.saturating_add(starts[starts.len() - 1])));
    // A class's vectors have a row of coefficients for each other class.
    let of = |class: usize| starts[class]..starts[class + 1];
    let decision = |((i, j), bias)| Decision { terms: [(of(i), j - 1), (of(j), i)], bias };
    let decisions = pairs(classes).zip(rho).map(decision).collect();
    let values = decide(n, kernel, [classes - 1, starts[classes]], decisions)?;

    let wins = n.emit(CountWins { classes }, [values]);
    let label = n.emit(PickLabel { labels, choice: Choice::Highest }, [wins]);
    let scores = if !slopes.is_empty() {
        ensure!(has_all(&slopes) && has_all(&offsets), "'prob_a' or 'prob_b' is too short");
        let sigmoids = slopes.into_iter().zip(offsets).collect();
        transformed(n, n.emit(Couple { classes, sigmoids }, [values]))?
    } else if classes > 2 {
        transformed(n, values)?
    } else if n.choice("post_transform", TRANSFORMS)? == Transform::None {
        both_classes(n, values, OtherClass::Negated)?
    } else {
        both_classes(n, values, OtherClass::Complement)?
    };
    Ok(vec![label, scores])
}

fn linear_svm_classifier(n: &Node, labels: Tensor) -> OpResult<Ports> {
    let scores = weighted_sums(n, labels.len(), vec![first_rho(n)?; labels.len()])?;
    let is_positive = floats(n, "coefficients")?.iter().all(|&weight| weight >= 0.0);
    let choice = match labels.len() {
        2 => Choice::SecondIfAnyAbove(if is_positive { 0.5f64.next_down() } else { 0.0 }),
        _ => Choice::Highest,
    };
    Ok(vec![n.emit(PickLabel { labels, choice }, [scores]), transformed(n, scores)?])
}

fn class_labels(n: &Node) -> OpResult<Tensor> {
    list(n, "classlabels_strings", "classlabels_ints")
}

fn first_rho(n: &Node) -> OpResult<f32> {
    let Some(&rho) = floats(n, "rho")?.first() else { bail!("the attribute 'rho' is missing") };
    Ok(rho)
}

/// An attribute that lists the elements of a matrix of so many rows.
fn matrix(n: &Node, name: &str, rows: usize) -> OpResult<Tensor> {
    let values = floats(n, name)?;
    let len = values.len();
    ensure!(len > 0 && len.is_multiple_of(rows), "the {len} '{name}' do not make {rows} rows");
    Ok(Tensor::from_vec(&[rows, len / rows], values)?)
}

fn weighted_sums(n: &Node, count: usize, intercepts: Vec<f32>) -> OpResult<Port> {
    let weights = n.constant(matrix(n, "coefficients", count)?);
    let sums = n.emit(MatMul::new(false, true), [n.emit(AsRows, [n.input(0)?]), weights]);
    match intercepts.len() {
        0 => Ok(sums),
        len if len == count => {
            Ok(n.emit(Binary::Add, [sums, n.constant(Tensor::vector(intercepts))]))
        }
        len => bail!("it has {len} intercepts for {count} scores"),
    }
}

fn kernel(n: &Node) -> OpResult<Kernel> {
    use KernelKind::{Linear, Polynomial, Radial, Sigmoid};
    let kinds = [("LINEAR", Linear), ("POLY", Polynomial), ("RBF", Radial), ("SIGMOID", Sigmoid)];
    let [gamma, offset, degree] = match floats(n, "kernel_params")?[..] {
        [] => [0.0; 3],
        [gamma, offset, degree] => [gamma, offset, degree],
        _ => bail!("'kernel_params' must be three numbers"),
    };
    Ok(Kernel { kind: n.choice("kernel_type", &kinds)?, gamma, offset, degree })
}

/// `shape` is that of the coefficients.
fn decide(n: &Node, kernel: Kernel, shape: [usize; 2], decisions: Vec<Decision>) -> OpResult<Port> {
    let vectors = matrix(n, "support_vectors", shape[1])?.transpose()?;
    let coefficients = matrix(n, "coefficients", shape[0])?;
    ensure!(coefficients.shape() == shape, "its coefficients do not go with its support vectors");
    let rows = n.emit(AsRows, [n.input(0)?]);
    Ok(n.emit(Decide { kernel, vectors, coefficients, decisions }, [rows]))
}
