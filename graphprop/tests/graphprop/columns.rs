//! Files with two sets of nodes, further columns or triples, and saved graphs.

use graphprop::read::{GraphFile, ReadError, ReadOptions};
use graphprop::{DType, EDGE_TYPE, Graph, NODE_TYPE, Tensor, WEIGHT};

use crate::support::{assert_fails, edges};

fn read(text: &str) -> Result<GraphFile, ReadError> {
    ReadOptions::new().read(text.as_bytes())
}

#[test]
fn ratings_have_two_sets_of_nodes_and_a_weight() {
    let texts = [
        "userId,movieId,rating,timestamp\n1,1,4.5,964982703\n0,2,3,964981247\n",
        "Ratings\n\nUSER_ID;Movie ID;Rating\n1;1;4,5\n;;\n0;2;3\n",
        "\u{feff}\"user\"\t\"item\"\t\"rating\"\r\n1\t1\t\"4,5\"\r\n0\t2\t3\r\n",
        "rating,userId,movieId\n4.5,1,1\n3,0,2\n",
        ",uid,iid,weight\n0,1,1,4.5\n1,0,2,3.0\n",
        "%%MatrixMarket matrix coordinate real general\n2 3 2\n2 2 4.5\n1 3 3\n",
    ];
    for text in texts {
        let file = read(text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!(edges(&file.graph), [(1, 3), (0, 4)], "{text:?}");
        assert_eq!(file.graph.edge_data().get(WEIGHT).unwrap(), &[4.5, 3.0].into());
        assert_eq!(file.graph.node_data().get(NODE_TYPE).unwrap(), &[0u32, 0, 1, 1, 1].into());
        assert!(file.to_hetero().unwrap().relation("edge").unwrap().edges().eq([(1, 1), (0, 2)]));
    }
    let file = ReadOptions::new().relabel(true).read(&b"user,movie\n7,7\n9,7\n"[..]).unwrap();
    assert_eq!(
        (edges(&file.graph), file.names.unwrap().join(" ")),
        (vec![(0, 2), (1, 2)], "7 9 7".into())
    );
}

#[test]
fn the_header_tells_one_set_from_two() {
    let sets =
        |header: &str| read(&format!("{header}\n1,1\n0,1\n")).map(|file| file.node_types.len());
    for one in [
        "user_id,friend_id",
        "user,author",
        "userId,userId2",
        "u,v",
        "paper_id,cited_id",
        "caller_id,callee_id",
    ] {
        assert_eq!(sets(one).unwrap(), 0, "{one}");
    }
    for two in ["author,paper", "movieId,userId", "drug_id,disease_id"] {
        assert_eq!(sets(two).unwrap(), 2, "{two}");
    }
    assert_fails(sets("user,movie\n(id),(id)"), "line 2");
    assert_fails(sets("user_id,widget_id"), "one set of nodes or two");
    let count = |is_two, text: &str| {
        ReadOptions::new().bipartite(is_two).read(text.as_bytes()).unwrap().graph.node_count()
    };
    assert_eq!((count(true, "1 1\n"), count(false, "user,item\n1,1\n")), (4, 2));
    assert_eq!(read("% bip unweighted\n1 1\n").unwrap().graph.node_count(), 4);
}

#[test]
fn kept_columns_are_numbers_or_refused() {
    let keep =
        |text: &str| ReadOptions::new().keep("KM", "km").keep("4", "year").read(text.as_bytes());
    let graph = keep("from,to,km,year\na,b,-1e2,1999\n").unwrap().graph;
    assert_eq!(
        [graph.edge_data().row::<f64>("km", 0).unwrap(), graph.edge_data().row("year", 0).unwrap()],
        [[-100.0], [1999.0]]
    );
    assert_fails(keep("from,to,km,year\na,b,,1999\n"), "line 2: the \"km\" in column 3");
    assert_fails(keep("from,to,km,year\na,b,\"1,250\",1999\n"), "thousands or decimals");
    assert_fails(keep("from,to,miles,year\na,b,1,1999\n"), "no column \"KM\"");
    assert!(!read("from,to,weight\n0,1,5\n").unwrap().graph.edge_data().contains(WEIGHT));
}

#[test]
fn triples_have_typed_edges() {
    let stated = |text: &str| ReadOptions::new().triples().read(text.as_bytes());
    let files = [
        stated("ann\tlikes\tbo\nbo\tknows\tcy\nann\tlikes\tcy\n"),
        stated("<ann> likes <bo> .\n<bo> knows \"C y\" .\n<ann> likes \"C y\" .\n"),
        read("Head,Relation,Tail\nann,likes,bo\nbo,knows,cy\nann,likes,cy\n"),
    ];
    for file in files.map(Result::unwrap) {
        assert_eq!(
            (edges(&file.graph), file.edge_types.join(" ")),
            (vec![(0, 1), (1, 2), (0, 2)], "knows likes".into())
        );
        assert!(file.to_hetero().unwrap().relation("likes").unwrap().edges().eq([(0, 1), (0, 2)]));
    }
    let numbered = stated("0 10 1\n1 2 0\n").unwrap();
    assert_eq!(numbered.graph.edge_data().get(EDGE_TYPE).unwrap(), &[10u32, 2].into());
    assert_fails(stated("ann,likes,bo\nbo,,cy\n"), "line 2: the edge has no type");
}

#[test]
fn a_saved_graph_comes_back_whole() {
    let (folder, mut graph) =
        (tempfile::tempdir().unwrap(), Graph::from_edges(5, [(1, 0), (1, 0)]).unwrap());
    let path = folder.path().join("graph.npz");
    for features in [false, true] {
        if features {
            graph
                .node_data_mut()
                .insert("a.b", Tensor::zeros(DType::F16, &[5, 2]).unwrap())
                .unwrap();
            graph.edge_data_mut().insert("w", [true, false].into()).unwrap();
        }
        graph.save(&path).unwrap();
        let again = ReadOptions::new().load(&path).unwrap().graph;
        assert_eq!((again.node_count(), edges(&again)), (5, edges(&graph)));
        assert!(
            again.node_data().iter().eq(graph.node_data().iter())
                && again.edge_data().iter().eq(graph.edge_data().iter())
        );
    }
}
