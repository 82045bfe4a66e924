//! The `ai.onnx.ml` domain: classical machine learning. Where its specification is silent, as on
//! the scores of two classes, the rules follow ONNX Runtime.

mod features;
mod linear;
mod trees;

use graphpass::Port;
use ndtensor::{ByteString, Tensor};
use ops::index::Columns;
use ops_extra::classical::categories::Categories;
use ops_extra::classical::map::{VectorizeMap, ZipRows};
use ops_extra::classical::scores::{OtherClass, Transform};
use runtime::{Fault, OpResult};

use super::{Keep, Node, Ports, Table};

pub const RULES: Table = &[
    ("ai.onnx.ml.ArrayFeatureExtractor", Keep, |n| n.direct(Columns)),
    ("ai.onnx.ml.Binarizer", Keep, features::binarize),
    ("ai.onnx.ml.CastMap", Keep, features::cast_map),
    ("ai.onnx.ml.CategoryMapper", Keep, features::map_categories),
    ("ai.onnx.ml.DictVectorizer", Keep, |n| {
        n.direct(VectorizeMap(Categories::new(list(n, "string_vocabulary", "int64_vocabulary")?)))
    }),
    ("ai.onnx.ml.FeatureVectorizer", Keep, features::join),
    ("ai.onnx.ml.Imputer", Keep, features::impute),
    ("ai.onnx.ml.LabelEncoder", Keep, features::encode_labels),
    ("ai.onnx.ml.LinearClassifier", Keep, linear::classifier),
    ("ai.onnx.ml.LinearRegressor", Keep, linear::regressor),
    ("ai.onnx.ml.Normalizer", Keep, features::normalize),
    ("ai.onnx.ml.OneHotEncoder", Keep, features::one_hot),
    ("ai.onnx.ml.SVMClassifier", Keep, linear::svm_classifier),
    ("ai.onnx.ml.SVMRegressor", Keep, linear::svm_regressor),
    ("ai.onnx.ml.Scaler", Keep, features::scale),
    ("ai.onnx.ml.TreeEnsemble", Keep, trees::ensemble),
    ("ai.onnx.ml.TreeEnsembleClassifier", Keep, trees::classifier),
    ("ai.onnx.ml.TreeEnsembleRegressor", Keep, trees::regressor),
    ("ai.onnx.ml.ZipMap", Keep, |n| {
        n.direct(ZipRows { keys: list(n, "classlabels_strings", "classlabels_int64s")? })
    }),
    ("com.microsoft.CDist", Keep, features::distances),
];

/// In the order of their codes.
const TRANSFORMS: &[(&str, Transform)] = &[
    ("NONE", Transform::None),
    ("SOFTMAX", Transform::Softmax),
    ("LOGISTIC", Transform::Logistic),
    ("SOFTMAX_ZERO", Transform::SoftmaxZero),
    ("PROBIT", Transform::Probit),
];

fn transformed(n: &Node, scores: Port) -> OpResult<Port> {
    Ok(n.emit(n.choice("post_transform", TRANSFORMS)?, [scores]))
}

/// The scores of two classes from that of the second. They get no softmax.
fn both_classes(n: &Node, scores: Port, other: OtherClass) -> OpResult<Port> {
    let (other, transform) = match n.choice("post_transform", TRANSFORMS)? {
        Transform::Logistic => (OtherClass::Negated, Transform::Logistic),
        Transform::Probit => (other, Transform::Probit),
        _ => (other, Transform::None),
    };
    Ok(n.emit(transform, [n.emit(other, [scores])]))
}

fn floats(n: &Node, name: &str) -> OpResult<Vec<f32>> {
    n.attr_or(name, Vec::new())
}

fn texts(n: &Node, name: &str) -> OpResult<Tensor> {
    let texts = n.attr_or::<Vec<Vec<u8>>>(name, Vec::new())?;
    Ok(Tensor::vector(texts.into_iter().map(ByteString::from).collect()))
}

fn integers(n: &Node, name: &str) -> OpResult<Tensor> {
    Ok(Tensor::vector(n.attr_or::<Vec<i64>>(name, Vec::new())?))
}

/// A list that is one of two attributes, according to its dtype.
fn list(n: &Node, of_texts: &str, of_integers: &str) -> OpResult<Tensor> {
    let given = [texts(n, of_texts)?, integers(n, of_integers)?];
    let missing = || Fault::new(format_args!("it has neither '{of_texts}' nor '{of_integers}'"));
    given.into_iter().find(|list| !list.is_empty()).ok_or_else(missing)
}
