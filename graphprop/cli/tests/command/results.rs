//! What the flags do that no conformance case has.

use serde_json::{Value, json};

use crate::support::{Folder, SUBTREE_TOTALS};

const SAGE: &str = "graphprop infer --graph tree.csv --features x.npy --model sage \
    --weights sage.safetensors";

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn info_counts_a_graph_from_standard_input() {
    let script = r"printf '0 1\n1 1\n0 1\n' | graphprop info --graph - --nodes 4 --json";
    let expected = json!({
        "nodes": 4, "edges": 3, "self_loops": 1, "isolated_nodes": 2,
        "max_in_degree": 3, "max_out_degree": 2, "acyclic": false, "relabelled": false,
    });
    assert_eq!(parse(&Folder::new().succeed(script)), expected);
}

#[test]
fn a_node_is_given_by_its_number_or_by_its_name() {
    let folder = Folder::new();
    folder.write("sparse.txt", "700 2\n2 90\n");
    let from = |source: &str| {
        format!(
            "graphprop traverse --graph sparse.txt --relabel --order bfs-nodes --source {source}"
        )
    };
    assert_eq!(parse(&folder.succeed(&from("1"))), json!({"frontiers": [[1], [2]]}));
    assert_eq!(parse(&folder.succeed(&from("700"))), json!({"frontiers": [[0], [1], [2]]}));

    folder.fail(&from("2"), 1, "pass --by number or --by name");
    assert_eq!(parse(&folder.succeed(&from("2 --by number"))), json!({"frontiers": [[2]]}));
    assert_eq!(parse(&folder.succeed(&from("2 --by name"))), json!({"frontiers": [[1], [2]]}));
    folder.fail(&from("1 --by name"), 1, "the file calls no node 1");
}

#[test]
fn saved_names_stay_text() {
    let folder = Folder::new();
    folder.write("named.csv", "from,to\n=1+1,\"a,\"\"b\"\"\"\n-7,=1+1\n");
    for file in ["names.csv", "names.json"] {
        folder.succeed(&format!("graphprop info --graph named.csv --save-names {file}"));
    }
    assert_eq!(folder.read("names.csv"), b"node,name\n0,'=1+1\n1,\"a,\"\"b\"\"\"\n2,-7\n");
    assert_eq!(parse(&folder.succeed("cat names.json")), json!(["=1+1", "a,\"b\"", "-7"]));
}

#[test]
fn a_matrix_market_files_values_are_the_default_edge_features() {
    let folder = Folder::new();
    folder.write("m.mtx", "%%MatrixMarket matrix coordinate real general\n5 5 2\n2 1 10\n3 1 .5\n");
    folder.succeed(
        "graphprop propagate --graph m.mtx --features x.npy --order all \
         --message u_mul_e --reduce sum --update replace --output out.npy",
    );
    assert_eq!(folder.floats("out.npy"), [21.5, 0.0, 0.0, 0.0, 0.0]);
}

#[test]
fn infer_takes_chosen_nodes_layers_and_a_sample() {
    let folder = Folder::new();
    let infer = |flags: &str| {
        folder.succeed(&format!("{SAGE} {flags} --output out.npy"));
        folder.floats("out.npy")
    };
    assert_eq!(infer("--layers convs.1,convs.0"), [8.25, 2.0, 12.0, 4.0, 5.0]);
    folder.fail(&format!("{SAGE} --layers convs.0 --bench"), 1, "convs.1.lin_l.weight");
    assert_eq!(infer(""), [8.25, 2.0, 12.0, 4.0, 5.0]);
    assert_eq!(infer("--only 2,0"), [12.0, 8.25]);
    assert_eq!(infer("--only 2,0 --fanout 2,2"), [12.0, 8.25]);

    // Node 2 keeps one of its two children.
    let sampled = (0..8).map(|seed| infer(&format!("--only 2 --fanout 1,1 --seed {seed}"))[0]);
    let mut sampled: Vec<f32> = sampled.collect();
    sampled.sort_by(f32::total_cmp);
    sampled.dedup();
    assert_eq!(sampled, [11.0, 13.0]);
}

#[test]
fn infer_uses_a_matrix_market_files_values_or_refuses_them() {
    let folder = Folder::new();
    folder.write("m.mtx", "%%MatrixMarket matrix coordinate real general\n5 5 2\n2 1 10\n3 1 5\n");
    let sage = format!("{} --output out.npy", SAGE.replace("tree.csv", "m.mtx"));
    folder.succeed(&sage.replace("sage", "gcn"));
    // Node 0 has the degree 16, and all others 1.
    assert_eq!(folder.floats("out.npy"), [(20.0 + 15.0) / 4.0 + 1.0 / 16.0, 2.0, 3.0, 4.0, 5.0]);

    folder.fail(&sage, 1, "a GraphSAGE does not take; pass --unweighted");
    folder.succeed(&format!("{sage} --unweighted"));
    assert_eq!(folder.floats("out.npy"), [6.0, 2.0, 3.0, 4.0, 5.0]);
}

#[test]
fn infer_says_what_it_assumed() {
    let folder = Folder::new();
    let note = |flags| folder.run(&format!("{SAGE} {flags} --output out.npy")).stderr;
    assert!(note("").contains("assumed --activation relu and --aggregation mean,"));
    assert!(note("--activation elu").contains("assumed --aggregation mean,"));
    assert_eq!(note("--activation elu --aggregation max"), "");
}

#[test]
fn an_unclear_edge_list_is_read_with_the_flag_that_its_error_names() {
    let folder = Folder::new();
    let cases = [
        ("ann\tknows\tbo\nbo\tknows\tcy\n", "--columns", "1,3", ["ann", "bo", "cy"]),
        ("caller,callee,start,end\nx,y,1,2\ny,z,3,4\n", "--columns", "1,2", ["x", "y", "z"]),
        ("from,to\n//a:x,//b:y\n//b:y,z\n", "--no-comments", "", ["//a:x", "//b:y", "z"]),
        ("boss,hire\nann,bo\nbo,cy\n", "--header", "", ["ann", "bo", "cy"]),
    ];
    for (text, flag, value, names) in cases {
        folder.write("file", text);
        folder.fail("graphprop info --graph file", 1, flag);
        folder.succeed(&format!("graphprop info --graph file {flag} {value} --save-names n.json"));
        assert_eq!(parse(&folder.succeed("cat n.json")), json!(names));
    }
}

#[test]
fn bench_prints_a_time_and_writes_nothing() {
    let folder = Folder::new();
    let before = folder.listing();
    for command in [SUBTREE_TOTALS, SAGE] {
        let figures = parse(&folder.succeed(&format!("{command} --bench --threads 2")));
        assert!(figures["median_ms"].as_f64().unwrap() > 0.0);
    }
    assert_eq!(folder.listing(), before);
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Folder::new().succeed(&format!("graphprop completions {shell}"));
        assert!(script.contains("nontree-edges"), "{shell}");
    }
}
