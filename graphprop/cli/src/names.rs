//! Between the numbers of nodes and what the graph's file calls them.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use graphprop::NodeId;

use crate::input::Input;
use crate::output::Draft;

/// What a user's word for a node is.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum By {
    /// Its row in the features, from 0
    Number,
    /// Its id in the file
    Name,
}

impl Input {
    /// The nodes that a user gave, each by its number or by its name.
    pub fn nodes(&self, given: &[String]) -> Result<Vec<NodeId>> {
        given.iter().map(|text| self.node(text)).collect()
    }

    fn node(&self, text: &str) -> Result<NodeId> {
        let count = self.graph.node_count();
        let by_number = text.parse().ok().filter(|&node: &NodeId| (node as usize) < count);
        let by_name = self.names.iter().flatten().zip(0..).find(|(name, _)| *name == text);
        let by_name = if self.names.is_some() { by_name.map(|(_, node)| node) } else { by_number };
        match (self.by, by_number, by_name) {
            (None, Some(node), Some(named)) if node != named => bail!(
                "{text} is a node's number, and also what the file calls node {named}; \
                 pass --by number or --by name"
            ),
            (None | Some(By::Number), Some(node), _) | (None | Some(By::Name), _, Some(node)) => {
                Ok(node)
            }
            (Some(By::Name), ..) => bail!("the file calls no node {text}"),
            _ => bail!("there is no node {text}: the graph has {count} nodes, numbered from 0"),
        }
    }

    /// Spells a cycle with the file's names as well.
    pub fn name_cycle(&self, error: anyhow::Error) -> anyhow::Error {
        const SHOWN: usize = 12;
        let (Some(graphprop::Error::Cycle { nodes }), Some(names)) =
            (error.downcast_ref(), &self.names)
        else {
            return error;
        };
        let round = nodes.iter().chain(nodes.first()).take(SHOWN + 1);
        let named: Vec<String> = round.map(|&node| format!("{:?}", names[node as usize])).collect();
        let more = if nodes.len() > SHOWN { " -> ..." } else { "" };
        anyhow!("{error}, which the file calls {}{more}", named.join(" -> "))
    }

    pub fn draft_names<'a>(&self, path: &'a Path) -> Result<Draft<'a>> {
        let is_json = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
        Draft::write(path, |out| if is_json { self.write_json(out) } else { self.write_csv(out) })
    }

    /// Nodes that `--nodes` added to named ones have an empty name.
    fn each_name(&self) -> impl Iterator<Item = String> {
        (0..self.graph.node_count()).map(|node| match &self.names {
            Some(names) => names.get(node).cloned().unwrap_or_default(),
            None => node.to_string(),
        })
    }

    fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        write!(out, "[")?;
        for (node, name) in self.each_name().enumerate() {
            write!(out, "{}{}", if node == 0 { "" } else { ", " }, serde_json::Value::from(name))?;
        }
        writeln!(out, "]")
    }

    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut table = csv::Writer::from_writer(out);
        table.write_record(["node", "name"])?;
        for (node, mut name) in self.each_name().enumerate() {
            // A spreadsheet would run a name such as `=1+1` as a formula.
            if name.starts_with(['=', '+', '-', '@']) && name.parse::<f64>().is_err() {
                name.insert(0, '\'');
            }
            table.write_record([node.to_string(), name])?;
        }
        table.flush()
    }
}
