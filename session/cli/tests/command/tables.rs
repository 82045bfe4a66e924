//! CSV files in and out, and values that are no tensors.

use std::fmt::Write;

use ndtensor::{ByteString, Tensor, npz};
use session::DType;

use crate::support::Folder;

/// Copies in a case's model, and gives its inputs and ONNX Runtime's outputs.
fn case(folder: &Folder, name: &str) -> [Vec<(String, Tensor)>; 2] {
    let case = xtask_cases::folder().unwrap().join("classical").join(name);
    std::fs::copy(case.join("model.onnx"), folder.path("case.onnx")).unwrap();
    ["inputs.npz", "expected.npz"].map(|file| npz::load(case.join(file)).unwrap())
}

#[test]
fn a_pipeline_scores_a_table_as_onnx_runtime_does() {
    let folder = Folder::new();
    let [inputs, expected] = case(&folder, "trained-pipeline");
    let [ages, sizes] = [0, 1].map(|at| inputs[at].1.as_slice::<f32>().unwrap());
    let mut table = "Town;id;size;age\n".to_owned();
    for (row, town) in inputs[2].1.as_slice::<ByteString>().unwrap().iter().enumerate() {
        writeln!(table, "{};r{row};{};{}", str::from_utf8(town).unwrap(), sizes[row], ages[row])
            .unwrap();
    }
    folder.write("rows.csv", table.replace('.', ",").replace("NaN", ""));

    folder.succeeds("run case.onnx --inputs rows.csv --batch-rows 7 --output scores.npz");
    let scores = npz::load(folder.path("scores.npz")).unwrap();
    assert_eq!(scores.len(), expected.len());
    for ((name, got), (expected_name, wanted)) in scores.iter().zip(&expected) {
        assert!(name == expected_name && got.is_close(wanted, 0.0, 1e-6), "{name}");
    }

    folder.succeeds("run case.onnx --inputs rows.csv --keep id --output scores.csv");
    let scores = folder.read("scores.csv");
    let header =
        "id,output_label,output_probability.cheap,output_probability.dear,output_probability.fair";
    assert_eq!(scores.lines().next(), Some(header));
    let labels = expected[0].1.as_slice::<ByteString>().unwrap();
    assert_eq!(scores.lines().count(), 1 + labels.len());
    for (row, (line, label)) in scores.lines().skip(1).zip(labels).enumerate() {
        assert!(line.starts_with(&format!("r{row},{},", str::from_utf8(label).unwrap())), "{line}");
    }
}

#[test]
fn rows_come_in_the_batches_that_the_model_takes() {
    let folder = Folder::new();
    folder.build("pairs.pb", |g| {
        let scale = g.placeholder("scale", DType::F32, &[]);
        let _ = (g.placeholder("x", DType::F32, &[2, 2]) * scale).named("y");
    });
    folder.write("rows.csv", "a,b\n1,-2\n3,4\n-5,6\n");
    let relu = "logits.0,logits.1\n1.0,0.0\n3.0,4.0\n0.0,6.0\n";
    assert_eq!(folder.succeeds("run model.onnx --inputs rows.csv"), relu);
    assert_eq!(
        folder.succeeds("run model.pb --inputs rows.csv --fetch logits --batch-rows 2"),
        relu
    );
    let doubled = folder.succeeds("run pairs.pb --inputs rows.csv --input scale=2 --fetch y");
    assert_eq!(doubled, "y.0,y.1\n2.0,-4.0\n6.0,8.0\n-10.0,12.0\n");

    folder.succeeds("run model.onnx --input x=[[1,-2]] --output one.tsv");
    assert_eq!(folder.read("one.tsv"), "logits.0\tlogits.1\n1.0\t0.0\n");
}

#[test]
fn a_fault_in_a_late_row_leaves_the_old_output() {
    let folder = Folder::new();
    folder.write("rows.csv", "a,b\n1,2\n3,4\n5,six\n");
    folder.write("scores.csv", "old");
    let run = "run model.onnx --inputs rows.csv --batch-rows 1 --output";
    folder.fails(&format!("{run} scores.csv"), 1, &["rows.csv", "line 4", "'b'", "six"]);
    assert_eq!(folder.read("scores.csv"), "old");
    folder.fails(&format!("{run} rows.csv"), 1, &["rows.csv", "input"]);
}

#[test]
fn maps_and_sequences_can_be_typed() {
    let folder = Folder::new();
    case(&folder, "value-maps");
    assert!(folder.succeeds("inspect case.onnx").contains("sequence(map(string, float32))"));
    let run = "run case.onnx --fetch DictVectorizer2_0";
    let printed = folder.succeeds(&format!(r#"{run} --input x2={{"b":4,"c":8}}"#));
    assert!(printed.contains("[[0. 8. 4.]]"), "{printed}");
    folder.fails(&format!("{run} --input x2=[1]"), 1, &["x2", "map(string, float32)"]);

    case(&folder, "value-sequences");
    let printed =
        folder.succeeds("run case.onnx --fetch SequenceErase1_0 --input x0=[[[7]],[[8]]]");
    assert!(printed.starts_with("SequenceErase1_0.0 ") && printed.contains("[[7.]]"), "{printed}");
}
