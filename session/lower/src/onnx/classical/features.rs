//! The steps of a pipeline that come before its model.

use ndtensor::{ByteString, DType, Tensor};
use ops::elementwise::{CastLike, Compare};
use ops_extra::classical::categories::{Categories, EncodeOneHot, TranslateEitherWay};
use ops_extra::classical::features::{Distances, Impute, JoinFeatures, NormalizeRows, Standardize};
use ops_extra::classical::map::MapToRow;
use ops_extra::table::Translate;
use runtime::{Fault, OpResult, ensure};

use super::{Node, Ports, floats, integers, list, texts};

pub fn binarize(n: &Node) -> OpResult<Ports> {
    let x = n.input(0)?;
    let threshold = n.scalar(f64::from(n.attr_or("threshold", 0f32)?));
    let is_above = n.emit(Compare::Greater, [n.emit(CastLike, [x, threshold]), threshold]);
    Ok(vec![n.emit(CastLike, [is_above, x])])
}

pub fn scale(n: &Node) -> OpResult<Ports> {
    let (offsets, scales) = (n.attr_or("offset", vec![0.0])?, n.attr_or("scale", vec![1.0])?);
    n.direct(Standardize { offsets, scales })
}

pub fn normalize(n: &Node) -> OpResult<Ports> {
    use NormalizeRows::{L1, L2, Max};
    n.direct(n.choice("norm", &[("MAX", Max), ("L1", L1), ("L2", L2)])?)
}

pub fn impute(n: &Node) -> OpResult<Ports> {
    let of_floats = Impute {
        missing: Tensor::scalar(n.attr_or("replaced_value_float", 0f32)?),
        values: Tensor::vector(floats(n, "imputed_value_floats")?),
    };
    let of_integers = Impute {
        missing: Tensor::scalar(n.attr_or("replaced_value_int64", 0i64)?),
        values: integers(n, "imputed_value_int64s")?,
    };
    let is_one_kind = of_floats.values.is_empty() != of_integers.values.is_empty();
    ensure!(is_one_kind, "it must have either floats or integers to impute");
    n.direct(if of_floats.values.is_empty() { of_integers } else { of_floats })
}

pub fn join(n: &Node) -> OpResult<Ports> {
    n.direct(JoinFeatures { widths: n.attr("inputdimensions")? })
}

pub fn distances(n: &Node) -> OpResult<Ports> {
    let metrics = [("sqeuclidean", true), ("euclidean", false)];
    n.direct(Distances { is_squared: n.choice("metric", &metrics)? })
}

pub fn one_hot(n: &Node) -> OpResult<Ports> {
    let categories = Categories::new(list(n, "cats_strings", "cats_int64s")?);
    n.direct(EncodeOneHot { categories, allows_unknown: n.attr_or("zeros", true)? })
}

pub fn cast_map(n: &Node) -> OpResult<Ports> {
    let dtypes = [("TO_FLOAT", DType::F32), ("TO_INT64", DType::I64), ("TO_STRING", DType::String)];
    let is_sparse = n.choice("map_form", &[("DENSE", false), ("SPARSE", true)])?;
    let width = is_sparse.then(|| n.attr_or("max_map", 1)).transpose()?;
    n.ignore(&["max_map"]);
    n.direct(MapToRow { dtype: n.choice("cast_to", &dtypes)?, width })
}

pub fn map_categories(n: &Node) -> OpResult<Ports> {
    either_way(n, texts(n, "cats_strings")?, integers(n, "cats_int64s")?)
}

fn either_way(n: &Node, names: Tensor, codes: Tensor) -> OpResult<Ports> {
    ensure!(names.len() == codes.len(), "its strings and its integers differ in number");
    let (no_code, no_name) = (default_of(n, DType::I64)?, default_of(n, DType::String)?);
    n.direct(TranslateEitherWay {
        strings: Translate::new(names.clone(), codes.clone(), no_code, false),
        integers: Translate::new(codes, names, no_name, false),
    })
}

pub fn encode_labels(n: &Node) -> OpResult<Ports> {
    if n.version() < 2 {
        let names = texts(n, "classes_strings")?;
        let codes = Tensor::vector((0..names.len() as i64).collect());
        return either_way(n, names, codes);
    }
    n.ignore(&["default_string", "default_int64", "default_float"]);
    let (keys, values) = (labels(n, "keys")?, labels(n, "values")?);
    let default = match n.optional_attr::<&Tensor>("default_tensor")? {
        Some(default) => default.clone(),
        None => default_of(n, values.dtype())?,
    };
    n.direct(Translate::new(keys, values, default, n.version() >= 4))
}

/// Whichever of `keys_strings`, `keys_floats` and so on is given.
fn labels(n: &Node, side: &str) -> OpResult<Tensor> {
    let name = |kind| format!("{side}_{kind}");
    let strings = n.optional_attr::<Vec<Vec<u8>>>(&name("strings"))?;
    let given = [
        n.optional_attr::<&Tensor>(&name("tensor"))?.cloned(),
        n.optional_attr::<Vec<i64>>(&name("int64s"))?.map(Tensor::vector),
        n.optional_attr::<Vec<f32>>(&name("floats"))?.map(Tensor::vector),
        strings.map(|texts| Tensor::vector(texts.into_iter().map(ByteString::from).collect())),
    ];
    given.into_iter().flatten().next().ok_or_else(|| Fault::new(format_args!("it has no {side}")))
}

fn default_of(n: &Node, dtype: DType) -> OpResult<Tensor> {
    Ok(match dtype {
        DType::String => Tensor::scalar(n.attr_or("default_string", ByteString::from("_Unused"))?),
        _ if dtype.is_float() => Tensor::scalar(n.attr_or("default_float", -0f32)?).cast(dtype)?,
        _ => Tensor::scalar(n.attr_or("default_int64", -1i64)?).cast(dtype)?,
    })
}
