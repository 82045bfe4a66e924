//! Small files that ask for huge amounts are refused, within 4 GB of address space.

use crate::support::{Folder, SUBTREE_TOTALS, gzip, npy_header};

const INFO: &str = "graphprop info --graph file";

#[track_caller]
fn check_refusal(file: impl AsRef<[u8]>, script: &str, words: &str) {
    let folder = Folder::new();
    folder.write("file", file);
    folder.fail(&format!("ulimit -v 4000000; {script}"), 1, words);
}

/// `start`, and then 8 GiB of `unit` over and over, in about 8 MB.
fn bomb(start: &[u8], unit: &[u8]) -> Vec<u8> {
    let member = gzip(&unit.repeat((1 << 20) / unit.len()));
    [gzip(start), member.repeat(8 << 10)].concat()
}

#[test]
fn absurd_ids_and_counts() {
    for id in ["999999999", "4294967295", "18446744073709551616", "1e30"] {
        check_refusal(format!("0,1\n1,{id}\n"), INFO, "line 2: node id");
    }
    let ids = [0, 1i64 << 31].map(i64::to_le_bytes).concat();
    check_refusal([npy_header("<i8", "(2, 1)"), ids].concat(), INFO, "2147483648 is too large");
    check_refusal("0,1", &format!("{INFO} --nodes 4000000000"), "out of memory");
    check_refusal("0,1", &format!("{INFO} --nodes 5000000000"), "at most 4294967295 nodes");
}

#[test]
fn refused_memory_is_an_error_wherever_it_strikes() {
    let folder = Folder::new();
    let edges = (0..150_000).map(|node| format!("a{node:0>99},b{node:0>99}\n"));
    folder.write("file", format!("from,to\n{}", edges.collect::<String>()));
    for kilobytes in [30_000, 36_000, 42_000, 48_000] {
        folder.fail(&format!("ulimit -v {kilobytes}; {INFO} --threads 1"), 1, "out of memory");
    }
}

#[test]
fn headers_that_promise_more_than_the_file_holds() {
    let matrix = |size| format!("%%MatrixMarket matrix coordinate pattern general\n{size}\n1 1\n");
    check_refusal(matrix("2 2 900000000000"), INFO, "the file ends after 1");
    check_refusal(matrix("2000000000 2000000000 1"), INFO, "too large");

    let features = format!("{} --bench", SUBTREE_TOTALS.replace("x.npy", "file"));
    for shape in ["(2, 2000000000)", "(5, 9223372036854775807)"] {
        check_refusal(npy_header("<i8", shape), INFO, "file: ");
        check_refusal(gzip(&npy_header("<i8", shape)), INFO, "file: ");
        check_refusal(npy_header("<f4", shape), &features, "file: ");
    }

    let infer =
        "graphprop infer --graph tree.csv --features x.npy --model gcn --weights file --bench";
    let entry = r#"{"w":{"dtype":"F32","shape":[2000000000],"data_offsets":[0,8000000000]}}"#;
    for length in [entry.len() as u64, 1 << 40] {
        check_refusal([&length.to_le_bytes(), entry.as_bytes()].concat(), infer, "file: ");
    }
}

#[test]
fn gzip_bombs() {
    check_refusal(bomb(b"", b"\0"), INFO, "not text");
    check_refusal(bomb(b"", b"7"), INFO, "longer than");
    check_refusal(bomb(b"0,1\n", format!("{:#<4095}\n", "").as_bytes()), INFO, "100 times");
    check_refusal(bomb(b"", b"0,1\n"), &format!("{INFO} --max-edges 1000"), "limit of 1000 edges");
    let comments = bomb(b"0,1\n", format!("{:#<4095}\n", "").as_bytes());
    check_refusal(comments, &format!("{INFO} --max-expansion 7"), "7 times");
    let array = bomb(&npy_header("<i8", "(2, 500000000)"), b"\0");
    check_refusal(array, &format!("{INFO} --max-edges 1000"), "limit of 1000 edges");
}
