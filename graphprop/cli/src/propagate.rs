//! `graphprop propagate`

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use graphprop::{DType, Domain, Graph, NodeId, Reducer, Reduction, Rule, Tensor, Threads, WEIGHT};
use tensorill_command::Files;

use crate::bench::SaveOrTime;
use crate::input::{GraphArgs, Input};
use crate::message::{self, EDGE_FEATURE, NODE_FEATURE, NamedMessage, Reduce};
use crate::walk::{Traversal, WalkArgs};
use crate::{UsageError, output, progress};

const EXAMPLES: &str = "\
Examples:
  # Each node's total over its subtree, with edges from child to parent
  graphprop propagate --graph tree.csv --features x.npy --order topo \\
      --message copy_u --reduce sum --update add --output totals.npy

  # Ten rounds of weighted smoothing
  graphprop propagate --graph edges.csv --features x.npy --edge-features w.npy --order all \\
      --message u_mul_e --reduce mean --update replace --steps 10 --output smooth.npy

  # Shortest paths, from features that are 0 at the start and infinite elsewhere
  graphprop propagate --graph edges.csv --features x.npy --edge-features w.npy --order all \\
      --message u_add_e --reduce min --update min --until-stable --output distances.npy";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// One row of floats or integers for each node; the result has the same type
    #[arg(long, value_name = "X.npy")]
    features: PathBuf,
    /// One row for each edge [default: the graph file's weights]
    #[arg(long, value_name = "E.npy")]
    edge_features: Option<PathBuf>,
    /// When each node takes in its messages
    #[arg(long)]
    order: Order,
    #[command(flatten)]
    walk: WalkArgs,
    /// What an edge sends: copy_u, copy_e, u_mul_e, u_add_e, or any two of u (source),
    /// v (destination) and e (edge) around add, sub, mul, div or dot
    #[arg(long, value_parser = message::parse)]
    message: NamedMessage,
    /// How a node's messages become one
    #[arg(long)]
    reduce: Reduce,
    /// What a node does with that
    #[arg(long)]
    update: Update,
    /// How many times to make the whole sweep
    #[arg(long, value_name = "K", default_value_t = 1)]
    steps: u64,
    /// With --order all, repeat until no value changes by more than this [default: 0]
    #[arg(long, value_name = "TOLERANCE", num_args = 0..=1, default_missing_value = "0", conflicts_with = "steps")]
    until_stable: Option<f64>,
    /// Fail if it is not stable after this many steps [default: the number of nodes + 1,000]
    #[arg(long, value_name = "K", requires = "until_stable")]
    max_steps: Option<usize>,
    #[command(flatten)]
    outcome: SaveOrTime,
    #[command(flatten)]
    graph: GraphArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Order {
    /// All nodes at once
    All,
    /// Level by level from the sources; a node pulls over all its in-edges
    Bfs,
    /// Each node after all its predecessors
    Topo,
    /// Edge by edge, depth first from the sources
    Dfs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Update {
    /// Add it to the node's value; a node without messages keeps its value
    Add,
    /// Make it the node's value, in the message's shape; a node without messages gets 0
    Replace,
    /// Keep the smaller of it and the node's value
    Min,
    /// Keep the larger
    Max,
    /// Take the mean of the two
    Mean,
}

impl Args {
    pub fn run(self, threads: Threads) -> Result<()> {
        self.walk.check(self.traversal())?;
        if self.until_stable.is_some() && self.traversal().is_some() {
            Err(UsageError("--until-stable needs --order all".into()))?;
        }
        let others = Files::default().reads("--edge-features", &self.edge_features);
        self.graph.check_files(others, Some(&self.features), self.outcome.output.as_deref())?;
        self.graph.with_graph(threads, |input| {
            let features = input.features(&self.features, Domain::Node)?;
            let dtype = features.dtype();
            let path = self.features.display();
            ensure!(
                matches!(dtype, DType::F32 | DType::F64) || dtype.is_integer(),
                "{path}: the features are {dtype}, but float32, float64 or integers are needed"
            );
            self.attach_edge_features(input, dtype)?;
            let sources = input.nodes(&self.walk.sources)?;
            let rule = self.rule(&features.shape()[1..]);
            self.outcome
                .run(features, |features| self.sweep(&mut input.graph, features, &sources, &rule))
        })
    }

    fn traversal(&self) -> Option<Traversal> {
        match self.order {
            Order::All => None,
            Order::Bfs => Some(Traversal::BfsNodes),
            Order::Topo => Some(Traversal::Topo),
            Order::Dfs => Some(Traversal::DfsEdges),
        }
    }

    fn rule(&self, row_shape: &[usize]) -> Rule<'static> {
        let (message, reduction) = (self.message.message.clone(), self.reduce.into());
        let with_old = match self.update {
            Update::Replace => return Rule::new(message, Reducer::store(NODE_FEATURE, reduction)),
            Update::Add => Reduction::Sum,
            Update::Min => Reduction::Min,
            Update::Max => Reduction::Max,
            Update::Mean => Reduction::Mean,
        };
        Rule::new(
            message.broadcast_to(row_shape),
            Reducer::combine(NODE_FEATURE, reduction, with_old),
        )
    }

    /// Gives the graph the edge features that the message reads, in the node features' type.
    fn attach_edge_features(&self, input: &mut Input, dtype: DType) -> Result<()> {
        let name = &self.message.name;
        if !self.message.reads_edges {
            if self.edge_features.is_some() {
                output::warn(&format!("--message {name} does not read --edge-features"));
            }
            return Ok(());
        }
        let values = match &self.edge_features {
            Some(path) => {
                let values = input.features(path, Domain::Edge)?;
                let (path, found) = (path.display(), values.dtype());
                ensure!(!found.is_complex(), "{path}: the edge features are {found}, not real");
                convert(&values, dtype).with_context(|| path.to_string())?
            }
            None => {
                let missing = |_| UsageError(format!("--message {name} needs --edge-features"));
                let values = input.graph.edge_data_mut().remove(WEIGHT).map_err(missing)?;
                ensure!(!values.dtype().is_complex(), "the graph's values are complex, not real");
                convert(&values, dtype)?
            }
        };
        Ok(input.graph.edge_data_mut().insert(EDGE_FEATURE, values)?)
    }

    fn sweep(
        &self,
        graph: &mut Graph,
        features: Tensor,
        sources: &[NodeId],
        rule: &Rule,
    ) -> Result<Tensor> {
        let width = features.len() / graph.node_count().max(1);
        let bar = progress::of_sweeps(
            self.steps,
            (graph.edge_count() as u64).saturating_mul(width as u64),
        );
        graph.node_data_mut().insert(NODE_FEATURE, features)?;
        if let Some(tolerance) = self.until_stable {
            graph.propagate_until_stable(
                rule,
                tolerance,
                self.max_steps.unwrap_or(graph.node_count() + 1000),
            )?;
            return Ok(graph.node_data_mut().remove(NODE_FEATURE)?);
        }
        let find = |traversal| self.walk.frontiers(traversal, graph, sources);
        let frontiers = self.traversal().map(find).transpose()?;
        for _ in 0..self.steps {
            match &frontiers {
                Some(frontiers) => graph.propagate(frontiers, rule)?,
                None => graph.update_all(rule)?,
            }
            bar.inc(1);
        }
        Ok(graph.node_data_mut().remove(NODE_FEATURE)?)
    }
}

/// Edge features in the node features' type. Integers must hold them exactly.
fn convert(values: &Tensor, dtype: DType) -> Result<Tensor> {
    let converted = values.cast(dtype)?;
    let is_exact =
        || Ok::<_, anyhow::Error>(converted.cast(DType::F64)? == values.cast(DType::F64)?);
    ensure!(
        !dtype.is_integer() || is_exact()?,
        "the edge features do not all fit the node features' {dtype}"
    );
    Ok(converted)
}
