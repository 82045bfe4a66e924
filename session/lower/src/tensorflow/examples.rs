//! Parsing `tf.train.Example` records. The ops differ in how they are told the features' names.

use graphpass::{Dim, Port};
use ndtensor::{ByteString, DType, Tensor};
use ops::movement::Stack;
use ops::state::list::Pattern;
use runtime::{OpResult, bail};

use super::own_ops::examples::{DecodeExamples, Form, ReadFeature};
use super::own_ops::tensors::{ParseTensor, SerializeTensor};
use super::sparse::regroup;
use super::{Node, Ports, Table};

pub const RULES: Table = &[
    ("ParseExample", parse_v1),
    ("ParseExampleV2", parse),
    ("ParseSequenceExampleV2", parse_sequences),
    ("ParseSingleExample", parse_single),
    ("ParseTensor", |n| {
        let max_bytes = n.environment().runtime.limits.tensor_bytes;
        n.direct(ParseTensor { dtype: n.attr("out_type")?, max_bytes })
    }),
    ("SerializeTensor", |n| n.direct(SerializeTensor)),
];

/// One part of the records: their plain features, or their feature lists.
struct Part<'a> {
    n: &'a Node<'a>,
    records: Port,
    /// What the names of the part's attributes start with.
    prefix: &'static str,
    is_list: bool,
}

impl<'a> Part<'a> {
    fn new(n: &'a Node<'a>) -> OpResult<Self> {
        // The lists of dtypes tell these counts too.
        n.ignore(&["num_sparse", "Nsparse", "Ndense", "Ncontext_sparse"]);
        n.ignore(&["Nfeature_list_sparse", "Nfeature_list_dense"]);
        Ok(Self { n, records: n.emit(DecodeExamples, [n.input(0)?]), prefix: "", is_list: false })
    }

    fn dtypes(&self, name: &str) -> OpResult<Vec<DType>> {
        self.n.attr(&format!("{}{name}", self.prefix))
    }

    /// The first result of each feature, then the second of each, and so on.
    fn read(
        &self,
        names: Port,
        features: impl Iterator<Item = (DType, Form, Option<Port>)>,
        results: usize,
    ) -> Ports {
        let read = |(index, (dtype, form, default))| {
            let op = ReadFeature { index, is_list: self.is_list, dtype, form };
            self.n.emit_many(op, [Some(self.records), Some(names), default], results)
        };
        regroup(&features.enumerate().flat_map(read).collect::<Ports>(), results).collect()
    }

    fn sparse(&self, names: Port) -> OpResult<Ports> {
        let dtypes = self.dtypes("sparse_types")?.into_iter();
        Ok(self.read(names, dtypes.map(|dtype| (dtype, Form::Sparse, None)), 3))
    }

    fn ragged(&self, names: Port) -> OpResult<Ports> {
        let dtypes =
            self.dtypes("ragged_value_types")?.into_iter().zip(self.dtypes("ragged_split_types")?);
        let features = dtypes.map(|(dtype, splits)| (dtype, Form::Ragged(splits), None));
        Ok(self.read(names, features, 2 + usize::from(self.is_list)))
    }

    /// The inputs from `first_default` on are the defaults; feature lists share that one input.
    fn dense(&self, names: Port, dtypes: &str, first_default: usize) -> OpResult<Ports> {
        let dtypes: Vec<DType> = self.n.attr(dtypes)?;
        let shapes: Vec<Option<Vec<Dim>>> = self.n.attr(&format!("{}dense_shapes", self.prefix))?;
        if shapes.len() != dtypes.len() {
            bail!("it has {} shapes for {} dense features", shapes.len(), dtypes.len());
        }
        let features = dtypes.into_iter().zip(shapes).enumerate().map(|(index, (dtype, shape))| {
            let default = self.n.optional(first_default + if self.is_list { 0 } else { index });
            (dtype, Form::Dense(Pattern::declared(shape.as_deref())), default)
        });
        Ok(self.read(names, features, 1 + usize::from(self.is_list)))
    }
}

fn parse(n: &Node) -> OpResult<Ports> {
    let (part, [_, _, sparse, dense, ragged]) = (Part::new(n)?, n.first_inputs()?);
    Ok([part.sparse(sparse)?, part.dense(dense, "Tdense", 5)?, part.ragged(ragged)?].concat())
}

fn parse_v1(n: &Node) -> OpResult<Ports> {
    let (part, inputs) = (Part::new(n)?, n.inputs()?);
    let (sparse, dense): (usize, usize) = (n.attr("Nsparse")?, n.attr("Ndense")?);
    let names = |first: usize, count: usize| match count {
        0 => n.constant(Tensor::vector(Vec::<ByteString>::new())),
        _ => n.emit(Stack { axis: 0 }, inputs.iter().copied().skip(first).take(count)),
    };
    let first_default = sparse.saturating_add(dense).min(inputs.len()) + 2;
    Ok([
        part.sparse(names(2, sparse))?,
        part.dense(names(2 + sparse, dense), "Tdense", first_default)?,
    ]
    .concat())
}

fn parse_single(n: &Node) -> OpResult<Ports> {
    let names = |attr| {
        let names: Vec<Vec<u8>> = n.attr(attr)?;
        OpResult::Ok(n.constant(Tensor::vector(names.into_iter().map(ByteString::from).collect())))
    };
    let part = Part::new(n)?;
    Ok([part.sparse(names("sparse_keys")?)?, part.dense(names("dense_keys")?, "Tdense", 1)?]
        .concat())
}

fn parse_sequences(n: &Node) -> OpResult<Ports> {
    let context = Part { prefix: "context_", ..Part::new(n)? };
    let lists = Part { prefix: "feature_list_", is_list: true, ..context };
    let outputs = [
        context.sparse(n.input(2)?)?,
        context.dense(n.input(3)?, "Tcontext_dense", 9)?,
        context.ragged(n.input(4)?)?,
        lists.sparse(n.input(5)?)?,
        lists.dense(n.input(6)?, "feature_list_dense_types", 8)?,
        lists.ragged(n.input(7)?)?,
    ];
    Ok(outputs.concat())
}
