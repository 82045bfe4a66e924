//! Graph files as people save them.

use std::io::{self, Read, Write};

use graphprop::ndtensor::{Complex64, npy};
use graphprop::read::{GraphFile, ReadError, ReadOptions, WEIGHT};
use graphprop::{DType, Tensor};
use proptest::prelude::*;

use crate::support::{assert_fails, config, edges};

const EDGES: [(u32, u32); 3] = [(0, 1), (12, 3), (3, 0)];

fn read(file: impl AsRef<[u8]>) -> Result<GraphFile, ReadError> {
    ReadOptions::new().read(file.as_ref())
}

#[track_caller]
fn named_edges(options: ReadOptions, text: &str) -> String {
    let file = options.read(text.as_bytes()).unwrap_or_else(|error| panic!("{text:?}: {error}"));
    let names = file.names.unwrap_or_else(|| panic!("{text:?} has no names"));
    let pairs =
        file.graph.edges().map(|(u, v)| format!("{}>{}", names[u as usize], names[v as usize]));
    pairs.collect::<Vec<_>>().join(" | ")
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn array(shape: &[usize], ids: &[i64], dtype: DType) -> Vec<u8> {
    let mut bytes = Vec::new();
    npy::write(&mut bytes, &Tensor::from_slice(shape, ids).unwrap().cast(dtype).unwrap()).unwrap();
    bytes
}

#[test]
fn every_spelling_gives_the_same_graph() {
    let texts = [
        "0,1\n12,3\n3,0\n",
        "0 1\r\n12 3\r\n3 0",
        "0\t1\r12\t3\r3\t0\r",
        "\u{feff}0;1;0,5\n12;3;1,5\n3;0;2\n",
        "0\t\t1\n12\t3\n3\t\t0\n",
        "0 -> 1\n12 -> 3\n3 -> 0\n",
        "%%MatrixMarket\u{a0}matrix coordinate pattern general\n13 13 3\n1 2\n13 4\n4 1\n",
        "0|1\n12|3\n3|0\n",
        "   0    1\n  12 \t 3\n   3\t0\n",
        "0 , 1\n\n12,  3 \n,,\n \n3,0,\n\n",
        "\"0\",\"1\"\n\"12\",\"3\"\n\"3\",\"0\"\n",
        "# Nodes: 13\n% more\n// and more\n0,1 # first\n#7,7\n12,3\n3,0\n",
        "Source,Target\n0,1\n12,3\nSource,Target\n3,0\n",
        "Roads of 2024\n\nvon nach\n0 1\n12 3\n3 0\n",
        "sep=;\nExported today;;\n;;\nleft;right;km\n0;1;4\n12;3;5\n3;0;6\n",
        "id,TARGET,Source Node\n1,1,0\n2,3,12\n3,0,3\n",
        ",cited,citing\n0,0,1\n1,12,3\n2,3,0\n",
        ",0,1\n,12,3\n,3,0\n",
        "0 1 {'a': 1, 'b': 2}\n12 3 {}\n3 0 {'a': 1, 'b': 2}\n",
        "0.0e+00 1.000000000000000000e+00\n1.2e+01 3.0\n+3 00\n",
        "from,to,note\n0,1,\"two\n\n5,6 lines\"\n12,3,\"a \"\"b\"\"\"\n3,0,5\" nail\n",
        "%%MatrixMarket matrix coordinate pattern general\n% note\n13 13 3\n1 2\n13 4\n\n4 1\n",
        "\n%matrixmarket MATRIX Coordinate Real General\r\n13\t13\t3\r\n1 2 .5\r\n13 4 -1E3\r\n4 1 2",
    ];
    let utf16 =
        "\u{feff}0\t1\r\n12\t3\r\n3\t0\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let binaries = [
        utf16,
        array(&[2, 3], &[0, 12, 3, 1, 3, 0], DType::I64),
        array(&[3, 2], &[0, 1, 12, 3, 3, 0], DType::U8),
        [gzip(b"0,1\n12,"), gzip(b"3\n3,0\n")].concat(),
    ];
    let plain = texts.iter().map(|text| text.as_bytes().to_vec());
    for file in plain.clone().chain(plain.map(|bytes| gzip(&bytes))).chain(binaries) {
        let shown = String::from_utf8_lossy(&file);
        let file = read(&file).unwrap_or_else(|error| panic!("{shown:?}: {error}"));
        assert_eq!(
            (edges(&file.graph), file.graph.node_count()),
            (EDGES.to_vec(), 13),
            "{shown:?}"
        );
        assert!(file.names.is_none());
    }
}

#[test]
fn names_are_told_from_headers() {
    let cases = [
        ("ann,bo\nbo,cy\n", "ann>bo | bo>cy"),
        ("a b\nc d\n", "a>b | c>d"),
        ("Ann Lee,Bo\nBo,Cy Young Jr\n", "Ann Lee>Bo | Bo>Cy Young Jr"),
        ("Lee, Ann\tBo\nBo\tYoung, Cy\n", "Lee, Ann>Bo | Bo>Young, Cy"),
        ("Source,Target\r\"Lee, \"\"A\"\"\",Émile\r", "Lee, \"A\">Émile"),
        ("Friends at work\nFROM;TO\nann;bo\n", "ann>bo"),
        ("who,whom,score\nann,bo,0.5\nbo,cy,2\n", "ann>bo | bo>cy"),
        ("head,relation,tail\nann,knows,bo\n", "ann>bo"),
        ("gene1,gene2\nTP53,MDM2\n", "TP53>MDM2"),
        ("node1,node2\nann,bo\n", "ann>bo"),
        ("node1,node2\nnode3,node4\n", "node1>node2 | node3>node4"),
        ("node_a,node_b\nnode_c,node_d\n", "node_a>node_b | node_c>node_d"),
        ("u v\nx y\n", "u>v | x>y"),
        ("source,a\nsource,sink\na,sink\n", "source>a | source>sink | a>sink"),
        ("#source,target\n\"#rust\",go\n# a note, this\n", "#rust>go"),
        ("Hall A,Hall B\nHall B,Gate C\n", "Hall A>Hall B | Hall B>Gate C"),
        (
            "Trains from here to there\nOld Town,Quay\nQuay,Old Pier\n",
            "Old Town>Quay | Quay>Old Pier",
        ),
        ("ann bo {'a': 1, 'b': 2}\nbo cy {'a': 1, 'b': 2}\n", "ann>bo | bo>cy"),
        ("(0,1)\t(0,2)\n", "(0,1)>(0,2)"),
        ("7,ann\n8,bo\n", "7>ann | 8>bo"),
    ];
    for (text, expected) in cases {
        assert_eq!(named_edges(ReadOptions::new(), text), expected);
    }
}

#[test]
fn options_settle_what_a_file_leaves_open() {
    let options = ReadOptions::new;
    let staff = "boss,hire\nann,bo\nbo,cy\n";
    assert_fails(read(staff), "line 1: \"boss,hire\" may be a header or an edge");
    assert_eq!(named_edges(options().header(true), staff), "ann>bo | bo>cy");
    assert_eq!(named_edges(options().columns("Hire", "boss"), staff), "bo>ann | cy>bo");
    assert_eq!(named_edges(options().header(false), "from,to\n"), "from>to");
    assert_eq!(named_edges(options().relabel(true).header(true), "0,1\n5,6\n"), "5>6");
    assert_eq!(
        named_edges(options().relabel(true).columns("3", "1"), "5,0,-7\n6,0,x\n"),
        "-7>5 | x>6"
    );
    assert_fails(options().columns("a", "b").read(&b"0,1\n"[..]), "there is no column \"a\"");

    let sparse =
        options().relabel(true).read(&array(&[2, 2], &[900, -5, -5, 7], DType::I32)[..]).unwrap();
    assert_eq!(
        (edges(&sparse.graph), sparse.names.unwrap().join(" ")),
        (vec![(0, 1), (1, 2)], "900 -5 7".into())
    );
    assert_eq!(options().node_count(9).read(&b"# empty\n"[..]).unwrap().graph.node_count(), 9);
    assert_eq!(
        options().node_count(1 << 30).read(&b"0,999999999"[..]).unwrap().graph.edge_count(),
        1
    );
    assert_fails(
        options().node_count(3).read(&b"0,1\n1,3\n"[..]),
        "line 2: node id 3 is out of range for 3",
    );
}

#[test]
fn the_ends_are_found_among_other_columns() {
    let texts = [
        "node1,node2,start,end\n0,1,5,6\n12,3,7,8\n3,0,9,10\n",
        "from,to,start,end\n0,1,5,6\n12,3,7,8\n3,0,9,10\n",
        "start,end,weight\n0,1,5\n12,3,7\n3,0,9\n",
        // R's `write.table` and `write.csv`, and `numpy.savetxt` with a header.
        "\"from\" \"to\"\n\"1\" 0 1\n\"2\" 12 3\n\"3\" 3 0\n",
        "\"V1\" \"V2\"\n\"4\" 0 1\n\"7\" 12 3\n\"9\" 3 0\n",
        "\"\",\"V1\",\"V2\"\n\"1\",0,1\n\"2\",12,3\n\"3\",3,0\n",
        "# time src dst\n5 0 1\n6 12 3\n7 3 0\n",
        "| from | to |\n|---|--:|\n| 0 | 1 |\n| 12 | 3 |\n| 3 | 0 |\n",
        // As SNAP and KONECT write them.
        "# Directed graph: x.txt\n# Nodes: 4 Edges: 3\n# FromNodeId\tToNodeId\n0\t1\n12\t3\n3\t0\n",
        "% asym posweighted\n% 3 13 13\n0 1 1 900\n12 3 2 901\n3 0 1 902\n",
    ];
    for text in texts {
        let file = read(text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!((edges(&file.graph), file.names), (EDGES.to_vec(), None), "{text:?}");
    }
    for text in [
        "| Boss | Hire |\n| --- | --- |\n| Ann Lee | Bo |\n",
        "\"from\" \"to\"\n\"1\" \"Ann Lee\" \"Bo\"\n",
    ] {
        assert_eq!(named_edges(ReadOptions::new(), text), "Ann Lee>Bo");
    }
}

#[test]
fn text_that_may_be_another_graph_is_refused() {
    let cases = [
        ("caller,callee,start,end\n0,1,5,6\n1,2,7,8\n", "cannot tell which columns"),
        ("from to\n1 5 6\n2 6 7\n", "cannot tell which columns"),
        ("from,to\n//app:main,//lib:io\n", "line 2: \"//app:main,//lib:io\" may be a comment"),
        ("src dst\nentry %1\n%1 %2\n", "line 3: \"%1 %2\" may be a comment"),
        ("from,to\n0,1\n%1,2\n", "line 3: \"%1,2\" may be a comment"),
        ("alice\tknows\tbob\nbob\tlikes\tcy\n", "a triple"),
        ("0 knows 1\n1 knows 2\n", "a triple"),
        ("0.0e+00 1.0e+00 2.0e+00\n1.0e+00 2.0e+00 0.0e+00\n", "a [2, E] array"),
        ("0 1 2 3 4 5\n1 2 3 4 5 0\n", "a [2, E] array"),
        ("0 1 2\n1 2\n2 0 1 3\n", "a node and its neighbours"),
        ("ann bo cy\nbo cy\n", "a node and its neighbours"),
        ("0\t1,2\n1\t2,3\n", "a node and its neighbours"),
        ("0: 1, 2\n1: 2\n", "an adjacency list"),
        ("0 1 1\n0 0 1\n1 0 0\n", "an adjacency matrix"),
        ("0,2,5\n2,0,7\n5,7,0\n", "an adjacency matrix"),
        (",a,b,c\na,0,1,1\nb,0,0,1\nc,1,0,0\n", "an adjacency matrix"),
        ("5 4\n1 2\n2 3\n3 4\n1 5\n", "may be a header or an edge"),
        ("from,to\nann,bo\nLee, Ann,bo\n", "line 3"),
    ];
    for (text, words) in cases {
        assert_fails(read(text), words);
    }
    let marked = "# built today\n//app:main %1\n%1 %2\n";
    assert_eq!(named_edges(ReadOptions::new().comments(["#"]), marked), "//app:main>%1 | %1>%2");
}

#[test]
fn no_value_of_a_matrix_is_passed_over() {
    let matrix =
        |kind, entry| read(format!("%%MatrixMarket matrix coordinate {kind}\n2 2 1\n{entry}"));
    let graph = matrix("complex hermitian", "2 1 3 4").unwrap().graph;
    let weights = graph.edge_data().get(WEIGHT).unwrap().as_slice::<Complex64>().unwrap();
    assert_eq!(weights, [Complex64::new(3.0, 4.0), Complex64::new(3.0, -4.0)]);
    assert_fails(matrix("pattern general", "2 1 3"), "and no value");
    assert_fails(matrix("real general", "2 1 3 4"), "and a value");
}

#[test]
fn a_symmetric_matrix_gives_both_directions() {
    let text =
        "%%MatrixMarket matrix coordinate integer skew-symmetric\n3 3 3\n2 1 5\n2 2 0\n3 1 7\n";
    let graph = read(text).unwrap().graph;
    assert_eq!(edges(&graph), [(1, 0), (1, 1), (2, 0), (0, 1), (0, 2)]);
    let weights = graph.edge_data().get(WEIGHT).unwrap();
    assert_eq!(weights.as_slice::<f64>().unwrap(), [5.0, 0.0, 7.0, -5.0, -7.0]);
}

#[test]
fn a_fault_is_reported_with_its_line() {
    let matrix = |rest: &str| format!("%%MatrixMarket matrix coordinate pattern general\n{rest}");
    let cases = [
        ("0,1\r\n\r\n# note\r\n1,x\r\n2,3\r\n".into(), "line 4: \"x\" is not a node id"),
        ("0,x\n1,2\n".into(), "line 1: \"x\" is not a node id"),
        ("x,0\n1,2\n".into(), "line 1: \"x\" is not a node id"),
        ("0,1\rx,y\r1,2\r".into(), "line 2: \"x\" is not a node id"),
        ("0,1\n-1,2\n".into(), "line 2: \"-1\""),
        ("0.5 1\n".into(), "line 1: \"0.5\""),
        ("1.000;2\n".into(), "line 1: \"1.000\""),
        ("0,1\n2\n".into(), "line 2: expected a source and a destination, found \"2\""),
        ("0,1\n1,\n2,\n3,\n".into(), "line 2: expected a source"),
        ("0,1,5\n,2,5\n".into(), "line 2: expected a source"),
        ("just\nwords\n".into(), "line 1: expected a source"),
        ("a,b\nb,\"c\nc,d\n".into(), "line 2: a quote is opened and never closed"),
        ("#rust,#go\nc,zig\n".into(), "line 1: \"#rust,#go\" may be a comment or an edge"),
        ("id,left,right\n0,1,2\n".into(), "line 1: cannot tell which columns"),
        ("0,1\n1,2000000000\n2,3\n".into(), "line 2: node id 2000000000 is too large"),
        ("0,99999999999999999999999\n".into(), "line 1: node id"),
        ("0,1\n#N/A,2\n2,3\n".into(), "line 2: \"#N/A\" is not a node id"),
        ("0\t1\t5\n1\t\t5\n".into(), "line 2: expected a source"),
        (format!("{}#rust,go\n", "ann,bo\n".repeat(150)), "line 151: \"#rust,go\" may be"),
        (format!("% mine\n{}", matrix("2 2 0\n")), "line 2: a Matrix Market banner must be"),
        ("<?xml version=\"1.0\"?>\n".into(), "line 1: this looks like XML"),
        ("[[0, 1], [1, 2]]\n".into(), "line 1: this looks like JSON"),
        ("(0, 1)\n(1, 2)\n".into(), "line 1: this looks like a list of tuples"),
        ("digraph G {\n".into(), "line 1: this looks like DOT"),
        ("c roads\np sp 2 1\na 1 2 5\n".into(), "line 2: this looks like DIMACS"),
        ("PK\x03\x04\0\0".into(), "this zip archive is no npz file"),
        ("\x7fELF\0\0".into(), "line 1: this is not text"),
        (matrix("2 3 0\n").replace("general", "symmetric"), "but this is 2 by 3"),
        (matrix("2 2 1\n0 1\n"), "line 3: expected a row and a column from 1 to 2"),
        (matrix("2 2 1\n1 2\n2 1\n"), "line 4: the size line promises only 1"),
        (matrix("2 2 99999999999\n1 2\n"), "the file ends after 1"),
        (matrix("3000000000 3000000000 0\n"), "line 2: node id 2999999999 is too large"),
        ("%%MatrixMarket matrix array real general\n".into(), "line 1: expected a sparse matrix"),
    ];
    for (text, words) in cases {
        assert_fails(read(text), words);
    }
    assert_fails(read(b"ann,bo\nbo,\xe9mile\n"), "line 2: the name");
    assert_fails(read(array(&[2, 1], &[0, -3], DType::I64)), "-3 is not a node id");
    assert_fails(read(array(&[3], &[0, 1, 2], DType::I64)), "shape [2, E], not [3]");
    assert_fails(read(array(&[2, 1], &[0, 1], DType::F32)), "integers, not float32");
}

#[test]
fn endless_input_meets_a_limit() {
    assert_fails(ReadOptions::new().read(io::repeat(b'7')), "line 1: the line is longer than");
    let limited = ReadOptions::new().max_edges(1000);
    assert_fails(limited.read("0,1\n".repeat(1001).as_bytes()), "limit of 1000 edges");
    let header = array(&[2, 200_000], &vec![0; 400_000], DType::I64);
    assert_fails(limited.read(header[..128].chain(io::repeat(0))), "limit of 1000 edges");
}

#[test]
fn a_compressed_file_that_is_cut_short_is_refused() {
    for whole in [gzip("0,1\n".repeat(500).as_bytes()), gzip(&array(&[2, 1], &[0, 1], DType::I64))]
    {
        assert!(read(&whole).is_ok());
        assert!((2..whole.len()).all(|len| read(&whole[..len]).is_err()));
    }
}

proptest! {
    #![proptest_config(config(2000))]

    #[test]
    fn any_text_gives_a_graph_or_an_error(text in "([0-9]|[a-cé]|from|to|node|[,;\t \"#%.\r\n]|\n){0,30}", relabel: bool) {
        if let Ok(file) = ReadOptions::new().relabel(relabel).read(text.as_bytes()) {
            prop_assert!(file.graph.edge_count() <= text.split(['\r', '\n']).count());
            prop_assert!(file.names.is_none_or(|names| names.len() == file.graph.node_count()));
        }
    }
}
