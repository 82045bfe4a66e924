//! Between the numbers of nodes and what the graph's file calls them.

use std::borrow::Cow;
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
        let by_name = match self.has_names() {
            true => (0..count as NodeId).find(|&node| self.name(node) == text),
            false => by_number,
        };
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
        let Some(graphprop::Error::Cycle { nodes }) =
            error.downcast_ref().filter(|_| self.has_names())
        else {
            return error;
        };
        let round = nodes.iter().chain(nodes.first()).take(SHOWN + 1);
        let named: Vec<String> = round.map(|&node| format!("{:?}", self.name(node))).collect();
        let more = if nodes.len() > SHOWN { " -> ..." } else { "" };
        anyhow!("{error}, which the file calls {}{more}", named.join(" -> "))
    }

    pub fn draft_names<'a>(&self, path: &'a Path) -> Result<Draft<'a>> {
        let is_json = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
        Draft::write(path, |out| if is_json { self.write_json(out) } else { self.write_csv(out) })
    }

    fn has_names(&self) -> bool {
        self.names.is_some() || !self.node_types.is_empty()
    }

    /// Nodes that `--nodes` added to named ones have an empty name. In a bipartite file, a name
    /// begins with its set's, as `movieId:1` does.
    fn name(&self, node: NodeId) -> Cow<'_, str> {
        let set = self.node_types.iter().find(|(_, nodes)| nodes.contains(&node));
        let name = match &self.names {
            Some(names) => names.get(node as usize).map_or("", String::as_str).into(),
            None => Cow::from((node - set.map_or(0, |(_, nodes)| nodes.start)).to_string()),
        };
        match set {
            Some((set, _)) => format!("{set}:{name}").into(),
            None => name,
        }
    }

    fn each_name(&self) -> impl Iterator<Item = String> {
        (0..self.graph.node_count() as NodeId).map(|node| self.name(node).into())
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
