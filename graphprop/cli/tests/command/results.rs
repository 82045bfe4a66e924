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
fn a_node_is_given_by_its_number_or_else_by_its_name() {
    let folder = Folder::new();
    folder.write("sparse.txt", "700 2\n2 90\n");
    let from = |source| {
        format!(
            "graphprop traverse --graph sparse.txt --relabel --order bfs-nodes --source {source}"
        )
    };
    assert_eq!(parse(&folder.succeed(&from(1))), json!({"frontiers": [[1], [2]]}));
    assert_eq!(parse(&folder.succeed(&from(700))), json!({"frontiers": [[0], [1], [2]]}));

    let both = folder.run(&from(2));
    assert_eq!(parse(&both.stdout), json!({"frontiers": [[2]]}));
    assert!(both.stderr.contains("what the file calls 2 is node 1"), "{both:?}");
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
    assert_eq!(infer("--layers convs.0"), [3.5, 2.0, 7.5, 4.0, 5.0]);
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
