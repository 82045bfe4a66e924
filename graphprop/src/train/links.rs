//! Predicting links from the dot product of their ends' outputs.

use ndtensor::{DType, Tensor};

use super::ranking::{auc, reciprocal_rank};
use super::{Job, Learn, Run, Score};
use crate::grad::{Init, Tape, Var, sddmm};
use crate::nn::{Hop, Network, table};
use crate::random::Random;
use crate::{
    Domain, EDGE_TYPE, EdgeId, Error, Graph, NODE_TYPE, NodeId, Relation, Result, memory, rows,
};

/// How many false destinations a link is ranked among.
const RANKED_AMONG: usize = 100;
/// How often a false pair is drawn before the graph counts as too dense there.
const MAX_DRAWS: usize = 64;

type Pair = (NodeId, NodeId);

/// Minimises the binary cross-entropy of the graph's links, and of as many false ones, drawn anew
/// in each epoch. A link's logit is the dot product of its ends' outputs.
///
/// All edges between two nodes, either way, are one link, so a held-out link is in no message.
/// False links join two nodes that have none, of the [`NODE_TYPE`]s of a true one.
///
/// ```
/// use graphprop::grad::{Optimizer, Tape};
/// use graphprop::nn::{Embedding, Gcn, Network};
/// use graphprop::train::{LinkPrediction, Trainer};
/// use graphprop::{DType, Graph, Tensor};
///
/// // Six cliques of ten, with no features.
/// let pairs = (0..60).flat_map(|u| (0..u % 10).map(move |v| (u, u / 10 * 10 + v)));
/// let graph = Graph::from_edges(60, pairs)?.to_bidirected()?;
/// let job = LinkPrediction::new(&graph, &Tensor::zeros(DType::F32, &[60, 0])?, [0.05, 0.1], 0)?;
///
/// let network = Network::new().layer("nodes", Embedding::new(60, 16)).directly("conv", Gcn::new(16));
/// let tape = Tape::new(0);
/// Trainer::new(Optimizer::adam(0.05)).epochs(30).fit(&network, &tape, &job)?;
/// assert!(job.test(&network, &tape)?.auc > 0.99);
/// # Ok::<(), graphprop::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct LinkPrediction<'a> {
    graph: &'a Graph,
    messages: Graph,
    features: Tensor,
    /// From each node to its type.
    types: Relation,
    /// Each link, its lower node first, ascending.
    links: Relation,
    /// One edge of each link to train on, to validate on and to test on.
    parts: [Vec<EdgeId>; 3],
    /// For DistMult, each edge's type and the number of types.
    edge_types: Option<(Vec<u32>, usize)>,
    seed: u64,
}

/// How well held-out links are told from false ones. A tie counts as half.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LinkScores {
    /// The chance that a link scores above a random false one.
    pub auc: f64,
    /// The mean reciprocal rank of a link among 100 false ones from its source.
    pub mrr: f64,
}

impl<'a> LinkPrediction<'a> {
    /// Holds out these shares of the links, to validate and to test on. `seed` decides which.
    ///
    /// # Errors
    /// Unless there are features for each node, and the shares leave links to train on.
    pub fn new(graph: &'a Graph, features: &Tensor, shares: [f64; 2], seed: u64) -> Result<Self> {
        let (features, nodes) = (table(graph, features)?, graph.node_count());
        let key = |edge: &EdgeId| sorted(graph.ends(*edge));
        let mut edges =
            memory::collect(graph.ids(Domain::Edge).filter(|edge| key(edge).0 != key(edge).1))?;
        edges.sort_unstable_by_key(|edge| (key(edge), *edge));
        let mut links = memory::collect(edges.chunk_by(|a, b| key(a) == key(b)))?;
        let all = Relation::from_edges(nodes, nodes, links.iter().map(|edges| key(&edges[0])))?;

        let counts = shares.map(|share| (share * links.len() as f64).ceil() as usize);
        if !shares.iter().all(|share| (0.0..1.0).contains(share))
            || counts[0] + counts[1] >= links.len()
        {
            let problem = format!(
                "{shares:?} of {} links cannot be held out, with some left to train on",
                links.len()
            );
            return Err(Error::argument("the shares", problem));
        }
        let mut random = Random::named(seed, "links");
        random.shuffle(&mut links);
        let (held, training) = links.split_at(counts[0] + counts[1]);
        let mut is_held = memory::zeroed::<bool>(graph.edge_count())?;
        held.iter().copied().flatten().for_each(|&edge| is_held[edge as usize] = true);
        let messages = graph.keeping(&memory::collect(
            graph.ids(Domain::Edge).filter(|&edge| !is_held[edge as usize]),
        )?)?;
        let mut one_each = |links: &[&[EdgeId]]| {
            memory::collect(links.iter().map(|edges| edges[random.below(edges.len())]))
        };
        let parts =
            [one_each(training)?, one_each(&held[..counts[0]])?, one_each(&held[counts[0]..])?];

        let types = graph
            .node_data()
            .get(NODE_TYPE)
            .map_or_else(|_| memory::zeroed(nodes), |types| rows::ids(NODE_TYPE, types))?;
        let types = Relation::from_edges(nodes, nodes, (0..).zip(types))?;
        Ok(Self { graph, messages, features, types, links: all, parts, edge_types: None, seed })
    }

    /// Scores with DistMult instead: the product also has the row of the weight `rel_emb` for the
    /// link's [`EDGE_TYPE`].
    pub fn dist_mult(self) -> Result<Self> {
        let types = rows::ids(EDGE_TYPE, self.graph.edge_data().get(EDGE_TYPE)?)?;
        let count = types.iter().max().map_or(0, |&highest| (highest as usize).saturating_add(1));
        Ok(Self { edge_types: Some((types, count)), ..self })
    }

    /// The graph without the held-out links, on which the network runs.
    pub fn messages(&self) -> &Graph {
        &self.messages
    }

    /// One edge of each link that is held out to test on.
    pub fn test_edges(&self) -> &[EdgeId] {
        &self.parts[2]
    }

    /// Scores the links that were held out to test on.
    ///
    /// # Errors
    /// If there are none, or the network does not fit the features.
    pub fn test(&self, network: &Network, tape: &Tape) -> Result<LinkScores> {
        if self.test_edges().is_empty() {
            return Err(Error::argument("the job", "holds out no links to test on"));
        }
        tape.evaluating(|| {
            let outputs = tape.constant(network.infer(tape, &self.messages, &self.features)?)?;
            let (mut random, mut total) = (Random::named(self.seed, "ranks"), 0.0);
            for &edge in self.test_edges() {
                let draws =
                    (0..RANKED_AMONG).filter_map(|_| self.false_link(edge, true, &mut random));
                let examples =
                    memory::collect([(self.graph.ends(edge), edge)].into_iter().chain(draws))?;
                let logits = values(&self.logits(tape, &outputs, &examples)?)?;
                total += reciprocal_rank(logits[0], &logits[1..]);
            }
            Ok(LinkScores {
                auc: self.score(tape, &outputs, 2)?.quality,
                mrr: total / self.test_edges().len() as f64,
            })
        })
    }

    /// Two nodes with no link, of the types of `edge`'s ends, and that edge.
    fn false_link(
        &self,
        edge: EdgeId,
        keeps_source: bool,
        random: &mut Random,
    ) -> Option<(Pair, EdgeId)> {
        let (source, destination) = self.graph.ends(edge);
        let (of_type, of_node) = (self.types.incoming().ok()?, self.links.outgoing().ok()?);
        let mut like = |node: NodeId| {
            let nodes = of_type.neighbours_of(self.types.destinations()[node as usize]);
            nodes[random.below(nodes.len())]
        };
        let mut draws = (0..MAX_DRAWS)
            .map(|_| (if keeps_source { source } else { like(source) }, like(destination)));
        let is_false = |(low, high): Pair| {
            low != high && of_node.neighbours_of(low).binary_search(&high).is_err()
        };
        draws.find(|&pair| is_false(sorted(pair))).map(|pair| (pair, edge))
    }

    /// Each example is a pair, and an edge whose type it has.
    fn logits(&self, tape: &Tape, outputs: &Var, examples: &[(Pair, EdgeId)]) -> Result<Var> {
        let nodes = self.graph.node_count();
        let pairs = Relation::from_edges(nodes, nodes, examples.iter().map(|&(pair, _)| pair))?;
        let logits = match &self.edge_types {
            None => sddmm(&pairs, outputs.src().dot(outputs.dst()))?,
            Some((types, count)) => {
                let table = tape.parameter(
                    "rel_emb",
                    &[*count, outputs.tensor().len_of(1)?],
                    Init::Glorot,
                )?;
                let scales = table.rows(&memory::collect(
                    examples.iter().map(|&(_, edge)| types[edge as usize]),
                )?)?;
                sddmm(
                    &pairs,
                    sddmm(&pairs, outputs.src() * scales.edge())?.edge().dot(outputs.dst()),
                )?
            }
        };
        logits.reshape(&[examples.len()])
    }

    /// The logits of a part's links and then of false ones, and their loss.
    fn contrast(&self, tape: &Tape, outputs: &Var, part: usize, seed: u64) -> Result<(Var, Var)> {
        let (edges, mut random) = (&self.parts[part], Random::new(seed, part as u64));
        let mut examples =
            memory::collect(edges.iter().map(|&edge| (self.graph.ends(edge), edge)))?;
        memory::extend(
            &mut examples,
            edges.iter().filter_map(|&edge| self.false_link(edge, false, &mut random)),
        )?;
        if examples.len() == edges.len() {
            return Err(Error::argument("the graph", "is too dense to draw false links from"));
        }
        let targets =
            Tensor::vector(memory::collect((0..examples.len()).map(|at| at < edges.len()))?);
        let logits = self.logits(tape, outputs, &examples)?;
        Ok((logits.binary_cross_entropy(&targets)?, logits))
    }

    fn score(&self, tape: &Tape, outputs: &Var, part: usize) -> Result<Score> {
        let (loss, logits) = self.contrast(tape, outputs, part, self.seed)?;
        let mut logits = values(&logits)?;
        let (positives, negatives) = logits.split_at_mut(self.parts[part].len());
        Ok(Score { loss: loss.item()?, quality: auc(positives, negatives) })
    }
}

fn sorted((u, v): Pair) -> Pair {
    (u.min(v), u.max(v))
}

fn values(var: &Var) -> Result<Vec<f64>> {
    Ok(var.tensor().cast(DType::F64)?.to_vec()?)
}

impl Job for LinkPrediction<'_> {
    fn start<'a>(&'a self, network: &'a Network, tape: &'a Tape) -> Result<Box<dyn Run + 'a>> {
        let x = network.features(&tape.constant(&self.features)?)?;
        Ok(Box::new(Started { job: self, network, tape, x, whole: [Hop::whole(&self.messages)] }))
    }
}

struct Started<'a> {
    job: &'a LinkPrediction<'a>,
    network: &'a Network,
    tape: &'a Tape,
    x: Var,
    whole: [Hop<'a>; 1],
}

impl Started<'_> {
    fn outputs(&self) -> Result<Var> {
        self.network.after_features(self.tape, &self.whole, self.x.clone())
    }
}

impl Run for Started<'_> {
    fn epoch(&self, seed: u64, learn: &mut Learn) -> Result<()> {
        let (loss, logits) = self.job.contrast(self.tape, &self.outputs()?, 0, seed)?;
        learn(loss, logits.shape()[0], None)
    }

    fn validate(&self) -> Result<Option<Score>> {
        (!self.job.parts[1].is_empty())
            .then(|| self.job.score(self.tape, &self.outputs()?, 1))
            .transpose()
    }
}
