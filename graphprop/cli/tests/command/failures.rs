//! Exit statuses, and messages that name the cause.

use crate::support::{Folder, SUBTREE_TOTALS};

#[test]
fn bad_usage_exits_with_2() {
    let propagate = "propagate --graph tree.csv --features x.npy --reduce sum --update add";
    let infer = "infer --graph tree.csv --features x.npy --weights sage.safetensors --bench";
    let cases = [
        (String::new(), "Usage:"),
        ("info".into(), "--graph"),
        ("info --graph tree.csv --threads 0".into(), "--threads"),
        ("info --graph tree.csv --columns 1".into(), "two columns"),
        ("completions dos".into(), "bash"),
        ("traverse --graph tree.csv --order sideways".into(), "bfs-nodes"),
        ("traverse --graph tree.csv --order bfs-nodes".into(), "at least one --source"),
        ("traverse --graph tree.csv --order topo --reverse-edges".into(), "depth-first"),
        (format!("{propagate} --order all --message copy_u"), "--output"),
        (format!("{propagate} --order all --message copy_u --bench --output o.npy"), "--bench"),
        (format!("{propagate} --order all --message u_pow_e --bench"), "add, sub, mul"),
        (format!("{propagate} --order all --message u_mul_e --bench"), "needs --edge-features"),
        (format!("{infer} --model sage --only 0 --fanout 1"), "each of 2 layers"),
        (format!("{infer} --model tree-lstm --only 0"), "takes no --only"),
    ];
    let folder = Folder::new();
    for (arguments, words) in cases {
        folder.fail(&format!("graphprop {arguments}"), 2, words);
    }
}

#[test]
fn a_bad_file_or_a_failed_run_exits_with_1() {
    let folder = Folder::new();
    folder.write("typo.csv", "0,1\n1,2\n2,e\n");
    folder.write("ring.csv", "from,to\nhen,egg\negg,hen\n");
    folder.save("long.npy", &[7], &[0.0; 7]);
    folder.save("wide.npy", &[5, 2], &[0.0; 10]);
    let totals = |features| format!("{} --bench", SUBTREE_TOTALS.replace("x.npy", features));
    let infer = |flags| format!("graphprop infer --graph tree.csv --bench {flags}");
    let cases = [
        ("graphprop info --graph absent.csv".into(), "absent.csv: No such file"),
        ("graphprop info --graph .".into(), "directory"),
        ("graphprop info --graph typo.csv".into(), "typo.csv: line 3: \"e\" is not a node id"),
        ("graphprop info --graph tree.csv --nodes 3".into(), "line 3: node id 3 is out of range"),
        ("graphprop info --graph tree.csv --max-edges 3".into(), "limit of 3 edges"),
        ("graphprop traverse --graph tree.csv --order dfs-edges --source 5".into(), "no node 5"),
        ("graphprop traverse --graph ring.csv --order topo".into(), r#""hen" -> "egg" -> "hen""#),
        (totals("long.npy"), "pass --nodes 7"),
        (totals("tree.csv"), "tree.csv"),
        (infer("--features x.npy --model gcn --weights sage.safetensors"), "convs.0.lin.weight"),
        (infer("--features x.npy --model gcn --weights w.npy"), "w.npy"),
        (infer("--features wide.npy --model gcn --weights gcn.safetensors"), "take 1 features"),
    ];
    for (script, words) in cases {
        folder.fail(&script, 1, words);
    }
}
