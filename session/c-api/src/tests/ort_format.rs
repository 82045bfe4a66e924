//! The model with which `ort` copies tensors.

use super::client::*;

/// An object of a FlatBuffer, with where in these bytes it starts.
type Object = (Vec<u8>, usize);

enum Field {
    Number(u32),
    Child(Object),
}
use Field::*;

/// Four bytes for each field after these, and then the children that they point to.
fn lay_out(mut bytes: Vec<u8>, fields: Vec<Field>) -> Vec<u8> {
    let (end, mut children) = (bytes.len() + 4 * fields.len(), Vec::new());
    for field in fields {
        let word = match field {
            Number(number) => number,
            Child((child, start)) => {
                let target = end + children.len() + start;
                children.extend(child);
                (target - bytes.len()) as u32
            }
        };
        bytes.extend(word.to_le_bytes());
    }
    [bytes, children].concat()
}

fn table<const N: usize>(fields: [(usize, Field); N]) -> Field {
    let mut vtable = [0u16; 12];
    vtable[0] = 24;
    for (offset, (index, _)) in (4..).step_by(4).zip(&fields) {
        vtable[2 + index] = offset;
    }
    let head = [vtable.map(u16::to_le_bytes).concat(), 24i32.to_le_bytes().into()].concat();
    Child((lay_out(head, fields.map(|(_, field)| field).into()), 24))
}

fn list(item: Field) -> Field {
    Child((lay_out(1u32.to_le_bytes().into(), vec![item]), 0))
}

fn string(text: &str) -> Field {
    Child(([&(text.len() as u32).to_le_bytes(), text.as_bytes(), b"\0"].concat(), 0))
}

fn model(op: &str) -> Vec<u8> {
    let [input, output] = ["input", "output"].map(|name| move || list(string(name)));
    let declared = table([(1, Number(1)), (2, table([(0, Number(INT64 as u32))]))]);
    let value = table([(0, string("input")), (2, declared)]);
    let node = table([(5, string(op)), (8, input()), (9, output())]);
    let graph = table([(1, list(value)), (2, list(node)), (5, input()), (6, output())]);
    let root = table([(1, table([(7, graph)]))]);
    lay_out(Vec::new(), vec![root, Number(u32::from_le_bytes(*b"ORTM"))])
}

#[test]
fn a_sole_identity_copies_its_input() {
    let (session, x) = (open(&model("Identity")), vector(INT64, &[7i64; 40]));
    let copy = run(session, &[(c"input", x)], c"output").unwrap();
    overwrite(x, &[0i64; 40]);
    assert_eq!(read::<i64>(copy), [7; 40]);
}

#[test]
fn any_other_model_and_a_cut_one_are_refused() {
    fails(try_open(&model("Neg"), null()), ORT_NOT_IMPLEMENTED, "the ORT format");
    let whole = model("Identity");
    for len in 8..whole.len() - 1 {
        fails(try_open(&whole[..len], null()), ORT_NOT_IMPLEMENTED, "the ORT format");
    }
}
