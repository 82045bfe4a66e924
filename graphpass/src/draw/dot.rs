//! Writing a picture in Graphviz's language.

use std::fmt;

use super::{Arrow, Panel};

pub(super) struct Dot<'a>(pub(super) &'a [Panel]);

impl fmt::Display for Dot<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "digraph {{")?;
        writeln!(
            f,
            r#"  node [shape=box, style="rounded,filled", fontname="sans-serif", fontsize=11];"#
        )?;
        writeln!(f, r#"  edge [fontname="sans-serif", fontsize=10];"#)?;
        for (number, panel) in self.0.iter().enumerate() {
            if number == 0 {
                write_panel(f, "  ", number, panel)?;
            } else {
                writeln!(f, "  subgraph cluster_{number} {{")?;
                writeln!(f, "    label=\"{}\";", escape(&panel.title))?;
                write_panel(f, "    ", number, panel)?;
                writeln!(f, "  }}")?;
            }
        }
        writeln!(f, "}}")
    }
}

fn write_panel(
    f: &mut fmt::Formatter<'_>,
    indent: &str,
    number: usize,
    panel: &Panel,
) -> fmt::Result {
    for (index, label) in panel.boxes.iter().enumerate() {
        let text = label.lines.iter().map(|line| escape(line)).collect::<Vec<_>>().join("\\n");
        let (fill, border) = (label.fill, if label.is_goal { ", penwidth=3" } else { "" });
        writeln!(f, r#"{indent}n{number}_{index} [label="{text}", fillcolor="{fill}"{border}];"#)?;
    }
    for Arrow { from, to, output, text, colour } in &panel.arrows {
        write!(f, r#"{indent}n{number}_{from} -> n{number}_{to} [color="{colour}""#)?;
        if !text.is_empty() {
            write!(f, r#", label="{text}", fontcolor="{colour}""#)?;
        }
        writeln!(f, "{}];", if output.is_none() { ", style=dashed" } else { "" })?;
    }
    Ok(())
}

/// Graphviz reads backslash escapes and HTML entities, even in a quoted label.
fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
