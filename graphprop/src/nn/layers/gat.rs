//! Graph attention, by Veličković and others, and its second version, by Brody, Alon and Yahav.

use super::{Dialect, Found, Layer, Linear, Looped, plus, setters, width_of};
use crate::grad::{Init, Tape, Var, edge_softmax, sddmm, spmm};
use crate::nn::Hop;
use crate::{Error, Reduction, Relation, Result};

/// `GATConv` or `GATv2Conv`: for each head, a sum over in-neighbours, weighted by a softmax of scores.
///
/// An edge `u -> v` scores `LeakyReLU(a . h[u] + b . h[v])`, or in the second version
/// `a . LeakyReLU(h[u] + g[v])`. PyTorch Geometric's gives each node one self loop; DGL's adds none.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Gat {
    heads: usize,
    channels: usize,
    concat: bool,
    v2: bool,
    residual: bool,
    dropout: f64,
    negative_slope: f64,
    dialect: Dialect,
}

impl Gat {
    /// With this many heads, of this many outputs each.
    pub fn new(heads: usize, channels: usize) -> Self {
        let dialect = Dialect::Pyg;
        Self {
            heads,
            channels,
            concat: true,
            v2: false,
            residual: false,
            dropout: 0.0,
            negative_slope: 0.2,
            dialect,
        }
    }

    setters! {
        /// Whether the heads lie side by side, as by default, or are averaged.
        concat: bool,
        /// Whether it is GATv2.
        v2: bool,
        /// Whether a node's input is added: through a linear map, which DGL's omits for equal widths.
        residual: bool,
        /// The dropout of the attention, by default none.
        dropout: f64,
        /// That of the LeakyReLU, by default 0.2.
        negative_slope: f64,
        /// Whose layer it is.
        dialect: Dialect,
    }

    /// DGL's layer leaves the heads to its caller, who averages them at the end, or to fit the
    /// `next` layer's input.
    pub(crate) fn recognise(tape: &Tape, next: Option<usize>) -> Result<Found<Self>> {
        let mut layer = Self::kind_of(tape);
        let dialect = layer.dialect;
        let [_, heads, channels] = tape.shape_of(layer.attention_names()[0])?;
        (layer.heads, layer.channels) = (heads, channels);
        layer.residual = tape.has(dialect.pick("res.weight", "res_fc.weight"));
        layer.concat = match (dialect, next) {
            _ if heads == 1 => true,
            (Dialect::Pyg, None) => tape.shape_of("bias")? != [channels],
            (Dialect::Pyg, _) if tape.has("bias") => tape.shape_of("bias")? != [channels],
            _ => next.is_some_and(|next| next != channels),
        };
        Ok((layer, [Self::input_width(tape)?, layer.width()]))
    }

    pub(crate) fn input_width(tape: &Tape) -> Result<usize> {
        Ok(tape.scope(Self::kind_of(tape).map_names(tape, false)[0]).shape_of::<2>("weight")?[1])
    }

    fn kind_of(tape: &Tape) -> Self {
        let dialect = Dialect::of(tape, &["attn_l", "attn"]);
        Self { v2: tape.has(dialect.pick("att", "attn")), dialect, ..Self::new(0, 0) }
    }

    pub(crate) fn with_residual(self, is_asked: bool) -> Self {
        self.residual(self.residual || is_asked)
    }

    fn width(&self) -> usize {
        if self.concat { self.heads * self.channels } else { self.channels }
    }

    fn attention_names(&self) -> &'static [&'static str] {
        match self.v2 {
            true => self.dialect.pick(&["att"], &["attn"]),
            false => self.dialect.pick(&["att_src", "att_dst"], &["attn_l", "attn_r"]),
        }
    }

    /// The maps of the sources and of the destinations.
    fn map_names(&self, tape: &Tape, has_own_rows: bool) -> [&'static str; 2] {
        let two = self.dialect.pick(
            if self.v2 { ["lin_l", "lin_r"] } else { ["lin_src", "lin_dst"] },
            ["fc_src", "fc_dst"],
        );
        let one = self.dialect.pick("lin", "fc");
        let has = |name| tape.scope(name).has("weight");
        if self.v2 || has(two[0]) || (has_own_rows && !has(one)) { two } else { [one; 2] }
    }

    /// A score for each edge and head.
    fn scores(&self, tape: &Tape, edges: &Relation, from: &Var, to: &Var) -> Result<Var> {
        let names = self.attention_names();
        let score = |name, rows: &Var| {
            let vector = tape.parameter(name, &[1, self.heads, self.channels], Init::Glorot)?;
            rows.dot_rows(&vector)
        };
        if self.v2 {
            return score(
                names[0],
                &sddmm(edges, from.src() + to.dst())?.leaky_relu(self.negative_slope)?,
            );
        }
        let (from, to) = (score(names[0], from)?, score(names[1], to)?);
        sddmm(edges, from.src() + to.dst())?.leaky_relu(self.negative_slope)
    }

    /// Adds the residual and the bias, to rows of `width` values.
    fn finish(&self, tape: &Tape, mut sums: Var, own: &Var, width: usize) -> Result<Var> {
        let is_dgl = self.dialect == Dialect::Dgl;
        let is_mapped = self.residual && (!is_dgl || width_of(own)? != width);
        if is_mapped {
            let map = Linear::new(width).bias(is_dgl).init(Init::Glorot);
            sums =
                sums.into_sum(&map.apply(&tape.scope(self.dialect.pick("res", "res_fc")), own)?)?;
        } else if self.residual {
            sums = sums.into_sum(own)?;
        }
        match is_dgl && (self.v2 || is_mapped) && !tape.has("bias") {
            true => Ok(sums),
            false => plus(sums, tape.optional_parameter("bias", &[width], Init::Constant(0.0))?),
        }
    }
}

impl Layer for Gat {
    fn forward(&self, tape: &Tape, hop: &Hop, x: &Var) -> Result<Var> {
        hop.refuse_weights("GAT")?;
        let Self { heads, channels, .. } = *self;
        let all = heads.checked_mul(channels).filter(|&all| all > 0);
        let all = all.ok_or_else(|| {
            Error::argument("a GAT", format!("cannot have {heads} heads of {channels}"))
        })?;
        let (own, names) = (hop.own(x)?, self.map_names(tape, hop.has_own_rows()));
        let map = |name, x: &Var| {
            let linear = Linear::new(all).bias(self.v2).init(Init::Glorot);
            linear.apply(&tape.scope(name), x)?.reshape(&[x.shape()[0], heads, channels])
        };
        let from = map(names[0], x)?;
        let to = if names[0] == names[1] && !hop.has_own_rows() {
            hop.own(&from)?
        } else {
            map(names[1], &own)?
        };
        let edges =
            if self.dialect == Dialect::Pyg { &Looped::of(hop)?.relation } else { hop.relation() };
        let shares = edge_softmax(edges, &self.scores(tape, edges, &from, &to)?)?;
        let shares = shares.into_dropped(self.dropout)?;
        let sums = spmm(edges, from.src() * shares.edge(), Reduction::Sum)?;

        let count = own.shape()[0];
        let mean = |sums: Var| {
            sums.reshape(&[count, heads, channels])?.mean_axis(1)?.reshape(&[count, channels])
        };
        match (self.concat, self.dialect) {
            (true, _) => self.finish(tape, sums.reshape(&[count, all])?, &own, all),
            (false, Dialect::Pyg) => self.finish(tape, mean(sums)?, &own, channels),
            (false, Dialect::Dgl) => {
                mean(self.finish(tape, sums.reshape(&[count, all])?, &own, all)?)
            }
        }
    }
}
