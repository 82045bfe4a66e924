//! Bad files and arguments: the exit status, the message, and that no file suffers.

use session::DType;

use crate::support::Folder;

#[test]
fn file_that_is_no_model() {
    let folder = Folder::new();
    let whole = std::fs::read(folder.path("model.pb")).unwrap();
    folder.write("cut.pb", &whole[..whole.len() / 2]);
    folder.write("empty.pb", "");
    folder.write("page.onnx", "<html>Not found</html>");
    for file in ["cut.pb", "empty.pb", "page.onnx", "absent.pb"] {
        for command in ["run -o out.npz", "bench", "inspect --dot out.dot", "optimize -o out"] {
            folder.fails(&format!("{command} {file}"), 1, &[file]);
        }
    }
}

#[test]
fn faults_name_the_node_and_the_cause_and_spare_the_output() {
    let folder = Folder::new();
    folder.build_unsupported();
    folder.build("more.pb", |g| {
        let n = g.placeholder("n", DType::U8, &[-1]);
        let _ = n.reshape([2, 2]).named("square");
    });
    let faults: [(&str, &[&str]); 13] = [
        ("model.pb", &["'x:0'", "not fed"]),
        ("model.pb --input x=[1,2,3]", &["'x'", "[3]", "[?, 2]"]),
        ("model.pb --input x=[[1,2],[3]]", &["'x'", "differ in length"]),
        ("model.pb --input x=absent.npy", &["'x'", "absent.npy"]),
        ("model.pb --input x=[[1,2]] --no-cast", &["'x'", "int64", "float32"]),
        ("model.pb --input x=[[1,2]] --fetch logit", &["'logit'", "nearest is 'logits:0'"]),
        ("model.pb --input x=[[1,2]] --init logit", &["'logit'", "nearest is 'logits'"]),
        ("model.onnx --input z=1", &["'z'", "takes 'x'"]),
        ("SAVED --input x=[[1,2]] --fetch z", &["'z'", "gives 'y'"]),
        ("SAVED --signature serving", &["'serving'", "'serving_default'"]),
        ("more.pb --input n=[1,256]", &["'n'", "256", "uint8"]),
        ("more.pb --input n=[1,2,3]", &["'square'", "Reshape", "[3]"]),
        ("odd.pb --fetch y", &["'first'", "Frobnicate", "'y'", "Defenestrate"]),
    ];
    folder.write("old.npz", "precious");
    for (args, words) in faults {
        folder.fails(&format!("run {args} --output new.npz"), 1, words);
        folder.fails(&format!("run {args} --output old.npz"), 1, words);
        assert_eq!(folder.read("old.npz"), "precious");
    }
    folder.succeeds("run odd.pb --fetch x");
}

#[test]
fn limits_refuse_what_is_past_them() {
    let folder = Folder::new();
    folder.build("big.pb", |g| {
        let _ = g.fill(g.placeholder("n", DType::I32, &[]).expand_dims(0), 1f32).named("y");
    });
    folder.succeeds("run big.pb --input n=1000 --max-tensor-size 4K");
    folder.fails("run big.pb --input n=2000 --max-tensor-size 4K", 1, &["'y'", "limit"]);
    folder.fails("run big.pb --input n=2000000 --max-run-size 1M", 1, &["limit"]);
    folder.fails("run big.pb --input n=2000000000", 1, &["'y'", "limit"]);
    folder.build("text.pb", |g| {
        let _ = g.placeholder("x", DType::String, &[-1]).identity().named("y");
    });
    let ragged = format!("x=[\"{}\"{}]", "a".repeat(1000), ",\"\"".repeat(9));
    let line = format!("run text.pb --input {ragged} --max-tensor-size 4K -o out.npz");
    folder.fails(&line, 1, &["10000 bytes", "limit"]);
    folder.fails("run SAVED --input x=[[1,2]] --max-nesting 0", 1, &["deeper than the limit of 0"]);
}

#[test]
fn output_that_cannot_be_written() {
    let folder = Folder::new();
    folder.fails("run model.pb --input x=[[1,2]] -o absent/out.npz", 1, &["absent/out.npz"]);
    folder.fails("optimize model.pb -o absent/out.pb", 1, &["absent/out.pb"]);
}

#[test]
fn bad_usage_exits_with_2() {
    let folder = Folder::new();
    let usages = [
        ("", "Usage"),
        ("rum model.pb", "run"),
        ("run", "MODEL"),
        ("run model.pb --threads 0", "--threads"),
        ("run model.pb --input x", "NAME="),
        ("run model.pb --timeout soon", "seconds"),
        ("run model.pb --max-run-size lots", "512M"),
        ("optimize model.pb", "--output"),
        ("completions dos", "bash"),
    ];
    for (line, word) in usages {
        folder.fails(line, 2, &[word]);
    }
}
