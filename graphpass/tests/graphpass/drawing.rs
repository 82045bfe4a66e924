//! DOT and SVG.

use graphpass::{Graph, NamedOp};

use crate::support::parse;

const HOSTILE: &str = "\"];<b>&amp;\\N\n\0";

fn conditional() -> Graph<NamedOp> {
    parse(
        "x = Input float32[2]; s = Switch(x, x); a = Neg(s:1); m = Merge(s:0, a, ^x)
         f = Call(m) { inner = Input; results inner }; results f",
    )
}

/// The hostile name is in a box and in the title of a body.
fn hostile() -> Graph<NamedOp> {
    let mut graph = conditional();
    graph.rename(graph.find("f").unwrap(), HOSTILE);
    graph
}

#[test]
fn dot_labels_the_sides_dashes_control_edges_and_clusters_bodies() {
    let dot = conditional().to_dot();
    let has = |parts: [&str; 2]| dot.lines().any(|line| parts.iter().all(|p| line.contains(p)));
    assert!(has(["n0_0 [", r#"label="Input\nx\nfloat32[2]""#]), "{dot}");
    assert!(has(["n0_1 -> n0_2", r#"label="true""#]), "{dot}");
    assert!(has(["n0_1 -> n0_3", r#"label="false""#]), "{dot}");
    assert!(has(["n0_0 -> n0_3", "dashed"]) && dot.matches("dashed").count() == 1, "{dot}");
    assert!(dot.contains("subgraph cluster_1 {\n    label=\"body of f\";"), "{dot}");
}

#[test]
fn a_name_stays_text_in_dot() {
    let escaped = "\\\"];<b>&amp;amp;\\\\N\u{fffd}\u{fffd}\"";
    assert_eq!(hostile().to_dot().matches(escaped).count(), 2);
}

#[cfg(feature = "svg")]
mod svg {
    use roxmltree::{Document, Node};

    use super::*;
    use crate::support::ops::op;

    fn elements<'a>(svg: &'a Document<'_>, tag: &'a str) -> impl Iterator<Item = Node<'a, 'a>> {
        svg.descendants().filter(move |node| node.has_tag_name(tag))
    }

    #[test]
    fn sides_are_labelled_control_edges_dashed_and_bodies_titled() {
        let svg = conditional().to_svg().unwrap();
        let svg = Document::parse(&svg).unwrap();
        let texts: Vec<_> = elements(&svg, "text").filter_map(|node| node.text()).collect();
        for wanted in ["true", "false", "float32[2]", "body of f", "inner"] {
            assert!(texts.contains(&wanted), "{wanted} is not among {texts:?}");
        }
        assert_eq!(
            elements(&svg, "path").filter(|p| p.has_attribute("stroke-dasharray")).count(),
            1
        );
    }

    #[test]
    fn a_name_stays_text() {
        let svg = hostile().to_svg().unwrap();
        let svg = Document::parse(&svg).unwrap();
        let shown = HOSTILE.replace(['\n', '\0'], "\u{fffd}");
        let texts = elements(&svg, "text").filter_map(|node| node.text());
        assert_eq!(texts.filter(|text| text.ends_with(&shown)).count(), 2);
    }

    #[test]
    fn boxes_never_overlap_even_in_a_loop_or_a_cycle() {
        for text in [
            "x = Input; e = Enter(x); m = Merge(e, next); c = int64[] 0 (^m); less = Less(m, c)
             p = LoopCond(less); s = Switch(m, p); next = NextIteration(s:1); y = Exit(s)",
            "a = Neg(b); b = Neg(a); c = Neg(c); d = Add(a, c)",
            "",
        ] {
            let graph = parse(text);
            let svg = graph.to_svg().unwrap();
            let svg = Document::parse(&svg).unwrap();
            let corners = |rect: Node<'_, '_>| {
                let number = |name| rect.attribute(name)?.parse::<i64>().ok();
                Some((number("y")?, number("x")?, number("x")? + number("width")?))
            };
            let mut boxes: Vec<_> = elements(&svg, "rect").filter_map(corners).collect();
            boxes.sort_unstable();
            assert_eq!(boxes.len(), graph.len());
            assert!(boxes.windows(2).all(|pair| pair[0].0 < pair[1].0 || pair[0].2 < pair[1].1));
        }
    }

    /// This is the shape of a frozen Keras model.
    #[test]
    fn a_deep_model_whose_weights_share_a_gate_stays_narrow() {
        let mut graph = parse("x = Input; gate = NoOp");
        let [mut last, gate] = ["x", "gate"].map(|name| graph.find(name).unwrap());
        for _ in 0..100 {
            let [a, b] = [(); 2].map(|()| graph.add("w", op("Read"), &[]));
            let weights = graph.add("w", op("Sub"), &[a.into(), b.into()]);
            last = graph.add("layer", op("Mul"), &[last.into(), weights.into()]);
            graph.add_control(a, gate);
        }
        let y = graph.add("y", op("Identity"), &[last.into()]);
        graph.add_control(gate, y);
        let svg = graph.to_svg().unwrap();
        let svg = Document::parse(&svg).unwrap();
        let width: u32 = svg.root_element().attribute("width").unwrap().parse().unwrap();
        assert!(width < 2000, "{width}");
    }

    #[test]
    fn too_large_a_picture_is_refused() {
        let mut graph = Graph::new();
        let mut chain = vec![graph.add("x", op("Input"), &[]).into()];
        for _ in 0..800 {
            chain.push(graph.add("n", op("Sin"), &chain[chain.len() - 1..]).into());
        }
        graph.add("sum", op("AddN"), &chain);
        assert!(matches!(graph.to_svg(), Err(graphpass::Error::TooLargeToDraw { .. })));
    }
}
