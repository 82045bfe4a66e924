//! A loaded session whose files are overwritten in place, as `cp new.onnx m.onnx` does.

use std::fs;
use std::path::{Path, PathBuf};

use session::ndtensor::{npy, npz};
use session::{Optimizer, Session, Tensor};

fn files_under(path: &Path) -> Vec<PathBuf> {
    xtask_cases::files_below(path).unwrap_or_else(|_| vec![path.to_owned()])
}

fn copy(from: &Path, to: &Path) {
    for file in files_under(from) {
        let target = to.join(file.strip_prefix(from.parent().unwrap()).unwrap());
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::write(target, fs::read(file).unwrap()).unwrap();
    }
}

fn check(original: &Path, input: &Tensor) {
    let run = |session: &Session| {
        let model = session.model();
        let signature = model.default_signature().ok();
        let feed = signature.map_or("images", |signature| &signature.inputs()[0].tensor);
        let fetch = signature.map(|signature| signature.outputs()[0].tensor.clone());
        let fetch = fetch.unwrap_or_else(|| model.unconsumed_outputs().remove(0));
        session.run(&[(feed, input.clone())], &[&fetch])
    };
    let expected = run(&Session::load(original).unwrap()).unwrap();
    let rewrites: [fn(Vec<u8>) -> Vec<u8>; 2] =
        [|_| Vec::new(), |bytes| bytes.iter().map(|byte| byte ^ 0x80).collect()];
    for rewrite in rewrites {
        let folder = tempfile::tempdir().unwrap();
        copy(original, folder.path());
        let load = || Session::load(folder.path().join(original.file_name().unwrap())).unwrap();
        let (fresh, warm) = (load(), load());
        run(&warm).unwrap();
        for file in files_under(folder.path()) {
            fs::write(&file, rewrite(fs::read(&file).unwrap())).unwrap();
        }
        assert_eq!(run(&warm).unwrap(), expected);
        match run(&fresh) {
            Ok(results) => assert_eq!(results, expected),
            Err(error) => assert!(error.to_string().contains("has changed"), "{error}"),
        }
    }
}

#[test]
fn an_onnx_model_keeps_its_answers_or_fails() {
    let case = xtask_cases::folder().unwrap().join("faults/conv-winograd-outlier");
    check(&case.join("model.onnx"), &npz::load(case.join("inputs.npz")).unwrap()[0].1);
}

#[test]
fn a_saved_model_and_a_graph_def_keep_their_answers_or_fail() {
    let digits = xtask_cases::root().join("examples/digits");
    let images = npy::load(digits.join("images.npy")).unwrap();
    check(&digits.join("model"), &images);

    let folder = tempfile::tempdir().unwrap();
    let frozen = folder.path().join("frozen.pb");
    Optimizer::new().run(digits.join("model")).unwrap().save(&frozen).unwrap();
    check(&frozen, &images);
}
