//! Working a network out from the names and shapes of its weights.

use std::collections::{BTreeMap, BTreeSet};

use super::layers::Found;
use super::stock::{APPNP_ALPHA, APPNP_STEPS};
use super::{
    Activation, Aggregator, Architecture, Config, Gat, Gcn, Gin, Jump, Layer, Linear, Network,
    Norm, Rgcn, Sage,
};
use crate::grad::Tape;
use crate::{Error, Reduction, Result};

const STOCK_STEM: &str = "convs.";

pub(super) struct Recognised {
    pub network: Network,
    /// With all that the weights tell.
    pub config: Config,
    /// The options that nothing told, at their defaults.
    pub assumed: Config,
    /// Of the input, after each layer, and after the head if there is one.
    pub widths: Vec<usize>,
}

/// The modules that count up, as `convs.0`, `convs.1` or `conv1`, `conv2` do. Where several kinds do,
/// the likeliest is taken, and the others' weights are left over.
pub(super) fn layer_names<'a>(weights: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut series = BTreeMap::<&str, BTreeSet<u32>>::new();
    for name in weights {
        let (stem, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
        if let Some(Ok(number)) = rest.split_once('.').map(|(number, _)| number.parse()) {
            series.entry(stem).or_default().insert(number);
        }
    }
    let rank = |stem: &str| {
        (stem != STOCK_STEM, !stem.contains("conv"), stem.contains("norm") || stem.contains("bn"))
    };
    let Some((stem, numbers)) = series.into_iter().min_by_key(|(stem, _)| rank(stem)) else {
        return vec![format!("{STOCK_STEM}0")];
    };
    let first = if stem == STOCK_STEM || numbers.contains(&0) { 0 } else { 1 };
    let numbers = (first..).take_while(|number| *number == first || numbers.contains(number));
    numbers.map(|number| format!("{stem}{number}")).collect()
}

pub(super) fn recognise(mut config: Config, tape: &Tape, names: &[String]) -> Result<Recognised> {
    config.check()?;
    let mut found = Recognised {
        network: Network::new(),
        config,
        assumed: Config::new(config.architecture),
        widths: Vec::new(),
    };
    if names.is_empty() {
        return Err(Error::Weights("a model needs at least one layer".into()));
    }
    for (index, name) in names.iter().enumerate() {
        found.add_layer(
            name,
            &tape.scope(name),
            names.get(index + 1).map(|next| tape.scope(next)),
        )?;
    }
    let Recognised { network, mut assumed, mut widths, .. } = found;
    config = found.config;

    // Only in PyTorch Geometric's own models do the names tell how norms and a head are wired.
    if names.iter().enumerate().all(|(index, name)| *name == format!("{STOCK_STEM}{index}")) {
        let norm = ["norms.0", "convs.0.nn.norms.0"]
            .iter()
            .find_map(|name| Norm::recognise(&tape.scope(name), None));
        assumed.norm = norm.filter(|&norm| norm == Norm::Layer && config.norm.is_none());
        config.norm = config.norm.or(norm);
        if config.jump.is_none() && tape.has("lin.weight") {
            config.jump = Some(jump(tape, &widths[1..])?);
        }
    }
    if config.jump.is_some() {
        widths.push(tape.shape_of::<2>("lin.weight")?[0]);
    }
    assumed.activation = config.activation.is_none().then_some(Activation::Relu);
    if config.architecture == Architecture::Appnp {
        assumed.steps = config.steps.is_none().then_some(APPNP_STEPS);
        assumed.alpha = config.alpha.is_none().then_some(APPNP_ALPHA);
    }
    let network = config.complete(network, widths[widths.len() - 1]);
    Ok(Recognised { network, config: config.or(assumed), assumed, widths })
}

fn jump(tape: &Tape, widths: &[usize]) -> Result<Jump> {
    let [_, inputs] = tape.shape_of("lin.weight")?;
    match widths {
        _ if tape.has("jk.att.weight") => Ok(Jump::Lstm),
        _ if inputs == widths.iter().sum::<usize>() => Ok(Jump::Cat),
        _ => Err(Error::UnclearJump),
    }
}

impl Recognised {
    fn add_layer(&mut self, name: &str, tape: &Tape, next: Option<Tape>) -> Result<()> {
        let config = self.config;
        let sum = Aggregator::Reduce(config.reduction().unwrap_or(Reduction::Sum));
        match config.architecture {
            Architecture::Gcn => self.push(name, Gcn::recognise(tape)?, sum),
            Architecture::Appnp => self.push(name, Linear::recognise(tape)?, sum),
            Architecture::Sage => {
                let found = Sage::recognise(tape, config.reduction())?;
                self.push(name, found, found.0.aggregator)
            }
            Architecture::Gat | Architecture::GatV2 => {
                let next = next.and_then(|next| Gat::input_width(&next).ok());
                let (layer, widths) = Gat::recognise(tape, next)?;
                self.push(name, (config.gat(layer), widths), sum)
            }
            Architecture::Gin => {
                let (layer, widths) = Gin::recognise(tape, config.norm)?;
                self.push(name, (config.gin(layer), widths), sum)
            }
            Architecture::Rgcn => {
                let (layer, widths) = Rgcn::recognise(tape)?;
                let layer = config.rgcn(layer);
                self.push(name, (layer, widths), Aggregator::Reduce(layer.reduction()))
            }
        }
    }

    fn push(
        &mut self,
        name: &str,
        (layer, [takes, gives]): Found<impl Layer + 'static>,
        aggregator: Aggregator,
    ) -> Result<()> {
        let is_told = matches!(aggregator, Aggregator::Gcn | Aggregator::Lstm);
        match (self.config.aggregator, aggregator) {
            (None, _) => {
                self.assumed.aggregator =
                    self.assumed.aggregator.or((!is_told).then_some(aggregator))
            }
            (Some(Aggregator::Reduce(_)), Aggregator::Pool(_)) => {}
            (Some(asked), found) if asked == found => {}
            (Some(asked), found) => {
                let [asked, found] = [asked, found].map(super::options::name);
                return Err(Error::Weights(format!(
                    "{name:?} has the weights of the aggregation {found}, not {asked}"
                )));
            }
        }
        match self.widths.last() {
            None => self.widths.push(takes),
            Some(&gets) if gets == takes => {}
            Some(gets) => {
                return Err(Error::Weights(format!(
                    "{name:?} takes {takes} features, but the layer before it gives {gets}"
                )));
            }
        }
        self.widths.push(gives);
        self.network = std::mem::take(&mut self.network).layer(name, layer);
        Ok(())
    }
}
