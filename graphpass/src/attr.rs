//! The values of a [`NamedOp`]'s attributes.

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::mem::discriminant;
use std::sync::Arc;

use ndtensor::{ByteString, DType, Tensor};

use crate::fact::write_list;
use crate::word::Word;
use crate::{Dim, Graph, NamedOp, tensors};

/// Whatever a format must carry from import to export, such as fields that it does not know.
/// Passes keep it and never look inside.
pub type Extra = Arc<dyn Any + Send + Sync>;

/// The value of an attribute.
///
/// Equality is that of bits, so a NaN equals itself. Bodies are equal if they are the same `Arc`.
///
/// ```
/// # use graphpass::Attr;
/// assert_eq!(Attr::from(vec![2, 2]).as_ints(), Some(&[2, 2][..]));
/// assert_eq!(Attr::from(f32::NAN), Attr::from(f32::NAN));
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Attr {
    /// An integer.
    Int(i64),
    /// A float.
    Float(f32),
    /// A truth value.
    Bool(bool),
    /// A string, which need not be UTF-8.
    Bytes(Vec<u8>),
    /// An element type.
    DType(DType),
    /// A partly known shape, or `None` if even its rank is unknown.
    Shape(Option<Vec<Dim>>),
    /// A tensor.
    Tensor(Tensor),
    /// A function or a subgraph.
    Body(Body),
    /// A list of integers, or an empty list whose kind the file does not tell.
    Ints(Vec<i64>),
    /// A list of floats.
    Floats(Vec<f32>),
    /// A list of truth values.
    Bools(Vec<bool>),
    /// A list of strings.
    Strings(Vec<Vec<u8>>),
    /// A list of element types.
    DTypes(Vec<DType>),
    /// A list of partly known shapes.
    Shapes(Vec<Option<Vec<Dim>>>),
    /// A list of tensors.
    Tensors(Vec<Tensor>),
    /// A list of functions or subgraphs.
    Bodies(Vec<Body>),
    /// Anything else, in its format's own encoding.
    Opaque(Vec<u8>),
}

/// A function or a subgraph. It is closed: all that it uses comes in through its parameters.
///
/// Passes may change the graph and keep the name, so two bodies of one name can come to differ.
///
/// ```
/// # use graphpass::{Body, Graph, NamedOp, Operator, Role};
/// let square: Graph<NamedOp> = "a = Arg(); b = Mul(a, a); parameters: a; results: b".parse()?;
/// let call = NamedOp::new("Call").with_attr("f", Body::new("square", square)).with_role(Role::Call);
/// assert_eq!(call.bodies()[0].len(), 2);
/// # Ok::<(), graphpass::Error>(())
/// ```
#[derive(Clone)]
pub struct Body {
    name: Arc<str>,
    graph: Arc<Graph<NamedOp>>,
    extra: Option<Extra>,
}

impl Body {
    /// A body with the name that its file gives it.
    pub fn new(name: impl Into<Arc<str>>, graph: impl Into<Arc<Graph<NamedOp>>>) -> Self {
        Body { name: name.into(), graph: graph.into(), extra: None }
    }

    /// Attaches what the format needs for export.
    #[must_use]
    pub fn with_extra(mut self, extra: Extra) -> Self {
        self.extra = Some(extra);
        self
    }

    /// The function's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The graph.
    pub fn graph(&self) -> &Arc<Graph<NamedOp>> {
        &self.graph
    }

    /// What the format attached, if it is a `T`.
    pub fn extra<T: Any>(&self) -> Option<&T> {
        self.extra.as_ref()?.downcast_ref()
    }

    pub(crate) fn set_graph(&mut self, graph: Arc<Graph<NamedOp>>) {
        self.graph = graph;
    }
}

impl PartialEq for Body {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.graph, &other.graph)
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@{}", Word(&self.name))
    }
}

impl Attr {
    /// The integer, if this is one.
    pub fn as_int(&self) -> Option<i64> {
        if let Attr::Int(value) = self { Some(*value) } else { None }
    }

    /// The float, if this is one.
    pub fn as_float(&self) -> Option<f32> {
        if let Attr::Float(value) = self { Some(*value) } else { None }
    }

    /// The truth value, if this is one.
    pub fn as_bool(&self) -> Option<bool> {
        if let Attr::Bool(value) = self { Some(*value) } else { None }
    }

    /// The string, if this is one and is UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        if let Attr::Bytes(bytes) = self { str::from_utf8(bytes).ok() } else { None }
    }

    /// The element type, if this is one.
    pub fn as_dtype(&self) -> Option<DType> {
        if let Attr::DType(dtype) = self { Some(*dtype) } else { None }
    }

    /// The tensor, if this is one.
    pub fn as_tensor(&self) -> Option<&Tensor> {
        if let Attr::Tensor(tensor) = self { Some(tensor) } else { None }
    }

    /// The integers, if this is a list of them.
    pub fn as_ints(&self) -> Option<&[i64]> {
        if let Attr::Ints(values) = self { Some(values) } else { None }
    }

    /// The bodies that this holds: one, a list, or none.
    pub fn bodies(&self) -> &[Body] {
        match self {
            Attr::Body(body) => std::slice::from_ref(body),
            Attr::Bodies(bodies) => bodies,
            _ => &[],
        }
    }

    pub(crate) fn bodies_mut(&mut self) -> &mut [Body] {
        match self {
            Attr::Body(body) => std::slice::from_mut(body),
            Attr::Bodies(bodies) => bodies,
            _ => &mut [],
        }
    }
}

impl PartialEq for Attr {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Attr::Int(a), Attr::Int(b)) => a == b,
            (Attr::Float(a), Attr::Float(b)) => a.to_bits() == b.to_bits(),
            (Attr::Bool(a), Attr::Bool(b)) => a == b,
            (Attr::Bytes(a), Attr::Bytes(b)) | (Attr::Opaque(a), Attr::Opaque(b)) => a == b,
            (Attr::DType(a), Attr::DType(b)) => a == b,
            (Attr::Shape(a), Attr::Shape(b)) => a == b,
            (Attr::Tensor(a), Attr::Tensor(b)) => tensors::identical(a, b),
            (Attr::Body(a), Attr::Body(b)) => a == b,
            (Attr::Ints(a), Attr::Ints(b)) => a == b,
            (Attr::Floats(a), Attr::Floats(b)) => {
                a.iter().map(|x| x.to_bits()).eq(b.iter().map(|x| x.to_bits()))
            }
            (Attr::Bools(a), Attr::Bools(b)) => a == b,
            (Attr::Strings(a), Attr::Strings(b)) => a == b,
            (Attr::DTypes(a), Attr::DTypes(b)) => a == b,
            (Attr::Shapes(a), Attr::Shapes(b)) => a == b,
            (Attr::Tensors(a), Attr::Tensors(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| tensors::identical(a, b))
            }
            (Attr::Bodies(a), Attr::Bodies(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Attr {}

/// A large tensor is only sampled.
impl Hash for Attr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        discriminant(self).hash(state);
        match self {
            Attr::Int(value) => value.hash(state),
            Attr::Float(value) => value.to_bits().hash(state),
            Attr::Bool(value) => value.hash(state),
            Attr::Bytes(bytes) | Attr::Opaque(bytes) => bytes.hash(state),
            Attr::DType(dtype) => dtype.hash(state),
            Attr::Shape(shape) => shape.hash(state),
            Attr::Tensor(tensor) => tensors::hash_sample(tensor, state),
            Attr::Ints(values) => values.hash(state),
            Attr::Floats(values) => values.iter().for_each(|value| value.to_bits().hash(state)),
            Attr::Bools(values) => values.hash(state),
            Attr::Strings(values) => values.hash(state),
            Attr::DTypes(dtypes) => dtypes.hash(state),
            Attr::Shapes(shapes) => shapes.hash(state),
            Attr::Tensors(list) => list.iter().for_each(|item| tensors::hash_sample(item, state)),
            Attr::Body(_) | Attr::Bodies(_) => {
                self.bodies().iter().for_each(|body| Arc::as_ptr(&body.graph).hash(state));
            }
        }
    }
}

impl fmt::Display for Attr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let write_bytes = |f: &mut fmt::Formatter<'_>, bytes: &Vec<u8>| {
            write!(f, "{:?}", ByteString::from(&bytes[..]))
        };
        match self {
            Attr::Int(value) => write!(f, "{value}"),
            Attr::Float(value) => write!(f, "{value:?}"),
            Attr::Bool(value) => write!(f, "{value}"),
            Attr::Bytes(bytes) => write_bytes(f, bytes),
            Attr::DType(dtype) => write!(f, "{dtype}"),
            Attr::Shape(shape) => write_shape(f, shape),
            Attr::Tensor(tensor) => tensors::write(f, tensor),
            Attr::Body(body) => write!(f, "{body:?}"),
            Attr::Ints(values) => write!(f, "{values:?}"),
            Attr::Floats(values) => write!(f, "{values:?}"),
            Attr::Bools(values) => write!(f, "{values:?}"),
            Attr::Strings(values) => write_list(f, values, write_bytes),
            Attr::DTypes(dtypes) => write_list(f, dtypes, |f, dtype| write!(f, "{dtype}")),
            Attr::Shapes(shapes) => write_list(f, shapes, write_shape),
            Attr::Tensors(list) => write_list(f, list, tensors::write),
            Attr::Bodies(bodies) => write!(f, "{bodies:?}"),
            Attr::Opaque(bytes) if f.alternate() => {
                f.write_str("opaque ").and_then(|()| write_bytes(f, bytes))
            }
            Attr::Opaque(bytes) => write!(f, "<{} bytes>", bytes.len()),
        }
    }
}

fn write_shape(f: &mut fmt::Formatter<'_>, shape: &Option<Vec<Dim>>) -> fmt::Result {
    let Some(dims) = shape else { return f.write_str("shape[..]") };
    f.write_str("shape")?;
    write_list(f, dims, |f, dim| match dim {
        Dim::Named(label) => write!(f, "{label:?}"),
        _ => write!(f, "{dim}"),
    })
}

macro_rules! attr_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Attr {
            fn from(value: $source) -> Self {
                Attr::$variant(value.into())
            }
        }
    )*};
}

attr_from!(i64 => Int, f32 => Float, bool => Bool, &str => Bytes, DType => DType);
attr_from!(Tensor => Tensor, Body => Body, Vec<i64> => Ints, &[i64] => Ints, Vec<f32> => Floats);
