//! Small ONNX files, written field by field with the numbers of `onnx.proto`.

pub type Message = Vec<u8>;

pub const FLOAT: u64 = 1;
pub const INT64: u64 = 7;
pub const STRING: u64 = 8;
pub const BOOL: u64 = 9;

fn varint(number: u64) -> Message {
    match number {
        ..128 => vec![number as u8],
        _ => [vec![number as u8 | 128], varint(number >> 7)].concat(),
    }
}

pub fn number(field: u64, value: u64) -> Message {
    [varint(field << 3), varint(value)].concat()
}

pub fn bytes(field: u64, value: impl AsRef<[u8]>) -> Message {
    let value = value.as_ref();
    [&varint(field << 3 | 2), &varint(value.len() as u64), value].concat()
}

pub fn nested(field: u64, parts: &[Message]) -> Message {
    bytes(field, parts.concat())
}

pub fn entry(field: u64, key: &str, value: &str) -> Message {
    nested(field, &[bytes(1, key), bytes(2, value)])
}

/// A type. Each axis is a size or a name.
pub fn tensor(dtype: u64, axes: &[&str]) -> Message {
    let axis = |axis: &&str| bytes(1, axis.parse().map_or(bytes(2, axis), |size| number(1, size)));
    nested(1, &[number(1, dtype), nested(2, &axes.iter().map(axis).collect::<Vec<_>>())])
}

pub fn input(name: &str, declared: &Message) -> Message {
    nested(11, &[bytes(1, name), bytes(2, declared)])
}

pub fn output(name: &str, declared: &Message) -> Message {
    nested(12, &[bytes(1, name), bytes(2, declared)])
}

pub fn node(op: &str, inputs: &[&str], output: &str, more: &[Message]) -> Message {
    let inputs = inputs.iter().flat_map(|name| bytes(1, name)).collect();
    nested(1, &[inputs, bytes(2, output), bytes(4, op), more.concat()])
}

/// An initializer of one float.
pub fn weight(name: &str, data: &[Message]) -> Message {
    nested(5, &[number(1, 1), number(2, FLOAT), bytes(8, name), data.concat()])
}

pub fn model(graph: &[Message]) -> Message {
    let opset = |domain, version| nested(8, &[bytes(1, domain), number(2, version)]);
    [number(1, 9), opset("", 19), opset("ai.onnx.ml", 3), nested(7, graph)].concat()
}

/// `y = x * scale` and `same = x`, where `scale` is 2 unless it is fed.
pub fn scaling() -> Message {
    let floats = tensor(FLOAT, &["n"]);
    model(&[
        weight("scale", &[bytes(9, 2f32.to_le_bytes())]),
        input("scale", &tensor(FLOAT, &["1"])),
        input("x", &floats),
        node("Mul", &["x", "scale"], "y", &[]),
        node("Identity", &["x"], "same", &[]),
        output("y", &floats),
        output("same", &floats),
    ])
}

/// `y = op(x)`.
pub fn unary(op: &str, declared: &Message) -> Message {
    model(&[input("x", declared), node(op, &["x"], "y", &[]), output("y", declared)])
}
