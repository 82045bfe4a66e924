//! What the optimiser and the fusions make of the ONNX cases, whose answers are ONNX Runtime's.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use session::ndtensor::npz;
use session::{DType, Optimizer, Request, RunOptions, Session, Tensor};

fn cases() -> PathBuf {
    static CASES: LazyLock<PathBuf> = LazyLock::new(|| xtask_cases::folder().unwrap());
    CASES.join("onnx")
}

/// Checks a model against a case's answers, and gives the kernels that ran.
fn check(case: &str, model: &Path) -> Vec<&'static str> {
    let [inputs, expected] = ["inputs.npz", "expected.npz"]
        .map(|file| npz::load(cases().join(case).join(file)).unwrap());
    let session = Session::load(model).unwrap();
    let signature = session.model().default_signature().unwrap();
    let tensor =
        |name: &str| &signature.outputs().iter().find(|spec| spec.name == name).unwrap().tensor;
    let request = inputs.iter().fold(Request::new(), |request, (name, _)| request.feed(name));
    let request = expected.iter().fold(request, |request, (name, _)| request.fetch(tensor(name)));
    let feeds: Vec<_> = inputs.into_iter().map(|(_, value)| value).collect();
    let (results, profile) =
        session.prepare(&request).unwrap().profile(&feeds, &RunOptions::new()).unwrap();

    let numbers = |tensor: &Tensor| tensor.cast(DType::F64).unwrap().to_vec::<f64>().unwrap();
    for (got, (name, wanted)) in results.iter().zip(&expected) {
        assert_eq!((got.dtype(), got.shape()), (wanted.dtype(), wanted.shape()), "{case}: {name}");
        for (got, wanted) in numbers(got).into_iter().zip(numbers(wanted)) {
            assert!(
                (got - wanted).abs() <= 1e-5 + 1e-4 * wanted.abs(),
                "{case}: {name}: {got}, not {wanted}"
            );
        }
    }
    profile.events().iter().map(|event| event.kernel).collect()
}

fn model_of(case: &str) -> PathBuf {
    cases().join(case).join("model.onnx")
}

fn steps_of(case: &str) -> Vec<&'static str> {
    check(case, &model_of(case))
}

/// Optimises a case's model, checks the new file, and gives its size and its steps.
fn optimized(case: &str) -> (u64, Vec<&'static str>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("small.onnx");
    Optimizer::new().run(model_of(case)).unwrap().save(&path).unwrap();
    (path.metadata().unwrap().len(), check(case, &path))
}

fn count(steps: &[&str], kernel: &str) -> usize {
    steps.iter().filter(|&&step| step == kernel).count()
}

#[test]
fn traps_and_bodies_survive_the_optimiser() {
    let names =
        cases().read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let chosen: Vec<_> =
        names.filter(|name| name.starts_with("trap-") || name.starts_with("graph-")).collect();
    assert!(chosen.len() > 10, "cases are missing: {chosen:?}");
    for case in chosen {
        steps_of(&case);
        optimized(&case);
    }
}

#[test]
fn folding_does_not_blow_up_a_file() {
    let case = "trap-folding-blows-up";
    assert!(optimized(case).0 < 2 * model_of(case).metadata().unwrap().len());
}

#[test]
fn only_the_borders_of_a_pyramid_are_transposed() {
    let steps = steps_of("op-feature-pyramid");
    assert_eq!((count(&steps, "Resize"), count(&steps, "Transpose")), (2, 2), "{steps:?}");
}

#[test]
fn pairs_of_conversions_become_integer_steps() {
    for case in ["quantised-pairs-unsigned", "quantised-pairs-signed"] {
        for steps in [steps_of(case), optimized(case).1] {
            let kernels =
                ["Quantize", "IntegerConv", "ByteSum", "ByteTable", "IntegerMatMul", "Dequantize"];
            assert_eq!(
                kernels.map(|kernel| count(&steps, kernel)),
                [1, 2, 1, 1, 1, 1],
                "{steps:?}"
            );
        }
    }
}

#[test]
fn dynamic_quantisation_scales_its_sums_in_the_product() {
    let steps = steps_of("quantised-dynamic");
    assert_eq!((count(&steps, "IntegerConv"), count(&steps, "Cast")), (2, 0), "{steps:?}");
}

#[test]
fn a_filter_is_dequantised_once_and_a_table_only_where_it_is_read() {
    let steps = steps_of("quantised-weights-only");
    assert_eq!(steps, ["Transpose", "PackedConv", "Transpose", "Gather", "Dequantize"]);
}

#[test]
fn narrow_weights_stay_narrow_through_the_optimiser_too() {
    // Those that are widened have blocks of 20, rows that start inside a byte, or scales by row.
    for (case, narrow, widened) in [("narrow-matmul-nbits", 14, 0), ("narrow-dequantized", 10, 5)] {
        for steps in [steps_of(case), optimized(case).1] {
            let counts = ["NarrowMatMul", "PackedMatMul"].map(|step| count(&steps, step));
            assert_eq!(counts, [narrow, widened], "{case}: {steps:?}");
        }
    }
}
