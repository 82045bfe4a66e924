//! What each supported op takes. An op that is put together blindly is refused before any kernel runs.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use session::Format;

/// Both tables have one op to a line, with its name first and its attributes from the fifth column.
const TENSORFLOW: &str = include_str!("../../../graphpass/tensorflow/src/op_table/ops.tsv");
/// Written by xtask/scripts/make_onnx_schemas.py.
const ONNX: &str = include_str!("../onnx_ops.tsv");

pub struct Schema(Vec<&'static str>);

pub struct Attribute {
    pub name: &'static str,
    /// Such as `int` or `list(float)`.
    pub kind: &'static str,
    pub is_optional: bool,
}

impl Schema {
    pub fn all(format: Format) -> &'static [Self] {
        static ALL: LazyLock<[Vec<Schema>; 2]> = LazyLock::new(|| {
            [(Format::TensorFlow, TENSORFLOW), (Format::Onnx, ONNX)].map(|(format, table)| {
                let supported: Vec<_> = format.supported_ops().flat_map(|(_, ops)| ops).collect();
                let schemas = table.lines().map(|line| Schema(line.split('\t').collect()));
                schemas.filter(|schema| supported.contains(&schema.name())).collect()
            })
        });
        &ALL[usize::from(format == Format::Onnx)]
    }

    pub fn name(&self) -> &'static str {
        self.0[0]
    }

    pub fn attributes(&self) -> impl Iterator<Item = Attribute> {
        self.0.iter().skip(4).map(|column| {
            let (name, rest) = column.split_once(':').unwrap();
            let kind = rest.split('=').next().unwrap();
            Attribute { name, kind, is_optional: rest.contains('=') }
        })
    }

    /// The type of each input of a TensorFlow op: `T`, `DT_INT32`, `N*T` or `[Tlist]`.
    pub fn tensorflow_inputs(&self) -> impl Iterator<Item = &'static str> {
        self.0[2].split_whitespace().map(|input| input.rsplit([':', '&']).next().unwrap())
    }

    pub fn onnx_version(&self) -> i64 {
        self.0[1].parse().unwrap()
    }

    /// How many inputs and how many outputs an ONNX op may have.
    pub fn onnx_counts(&self) -> [RangeInclusive<usize>; 2] {
        [self.0[2], self.0[3]].map(|column| {
            let (least, most) = column.split_once(' ').unwrap();
            least.parse().unwrap()..=most.parse().unwrap()
        })
    }
}
