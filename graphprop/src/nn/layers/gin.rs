//! The graph isomorphism network of Xu, Hu, Leskovec and Jegelka.

use super::{Dialect, Found, Layer, Linear, Norm, aggregate, setters};
use crate::grad::{Activation, Init, Tape, Var};
use crate::nn::Hop;
use crate::{Error, Reduction, Result};

/// `GINConv`: a perceptron on `(1 + eps) x[v]` plus the in-neighbours' aggregate.
///
/// A new one has the weights of PyTorch Geometric's `MLP`. One that is loaded may also be over a
/// `Sequential` or a single `Linear`, and from DGL.
#[derive(Clone, Debug)]
#[must_use]
pub struct Gin {
    /// The perceptron's modules, by name.
    steps: Vec<(String, Step)>,
    activation: Activation,
    aggregation: Reduction,
    train_eps: bool,
    dialect: Dialect,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Linear(usize),
    Norm(Norm),
    Activation,
}

impl Gin {
    /// With a linear map for each of `widths`, and `norm` and a ReLU between them.
    pub fn new(widths: &[usize], norm: Option<Norm>) -> Self {
        let mut steps = Vec::new();
        for (index, &width) in widths.iter().enumerate() {
            steps.push((format!("nn.lins.{index}"), Step::Linear(width)));
            if index + 1 < widths.len() {
                steps.extend(norm.map(|norm| (format!("nn.norms.{index}"), Step::Norm(norm))));
                steps.push((String::new(), Step::Activation));
            }
        }
        let (activation, aggregation) = (Activation::Relu, Reduction::Sum);
        Self { steps, activation, aggregation, train_eps: false, dialect: Dialect::Pyg }
    }

    setters! {
        /// The function between the linear maps.
        activation: Activation,
        /// How it joins the in-neighbours, by default with the sum.
        aggregation: Reduction,
        /// Whether `eps`, which starts at 0, is trained.
        train_eps: bool,
    }

    pub(crate) fn recognise(tape: &Tape, norm: Option<Norm>) -> Result<Found<Self>> {
        let dialect = Dialect::of(tape, &["apply_func.weight", "apply_func.0.weight"]);
        let root = dialect.pick("nn", "apply_func");
        let linear = |name: &str| Linear::recognise(&tape.scope(name)).map(|(_, widths)| widths);
        let (mut layer, first) = if tape.scope(root).has("weight") {
            let steps = vec![(root.into(), Step::Linear(linear(root)?[1]))];
            (Self { steps, ..Self::new(&[], None) }, root.to_owned())
        } else if tape.scope(root).has("0.weight") {
            (
                Self { steps: sequential(tape, root, norm)?, ..Self::new(&[], None) },
                format!("{root}.0"),
            )
        } else {
            let names = (0..).map(|index| (index, format!("nn.lins.{index}")));
            let names =
                names.take_while(|(index, name)| *index == 0 || tape.scope(name).has("weight"));
            let widths =
                names.map(|(_, name)| Ok(linear(&name)?[1])).collect::<Result<Vec<_>>>()?;
            (
                Self::new(&widths, Norm::recognise(&tape.scope("nn.norms.0"), norm)),
                "nn.lins.0".into(),
            )
        };
        layer.dialect = dialect;
        let [inputs, first_width] = linear(&first)?;
        let width = layer.steps.iter().fold(first_width, |width, step| match step.1 {
            Step::Linear(width) => width,
            _ => width,
        });
        Ok((layer, [inputs, width]))
    }
}

/// The modules of a `Sequential`. A number that has no weights is taken for the activation.
fn sequential(tape: &Tape, root: &str, norm: Option<Norm>) -> Result<Vec<(String, Step)>> {
    let mut steps: Vec<(String, Step)> = Vec::new();
    let has = |index: usize| {
        ["weight", "module.weight"].iter().any(|name| tape.has(&format!("{root}.{index}.{name}")))
    };
    for index in (0..).take_while(|&index| has(index) || has(index + 1) || has(index + 2)) {
        let name = format!("{root}.{index}");
        let module = tape.scope(&name);
        let step = match module.shape_of::<2>("weight") {
            Ok([width, _]) => Step::Linear(width),
            Err(_) if has(index) => Step::Norm(
                Norm::recognise(&module, norm.or(Some(Norm::Node))).unwrap_or(Norm::Node),
            ),
            Err(_) if has(index - 1) => Step::Activation,
            // Two modules in a row have no weights: the activation and a dropout.
            Err(_) => continue,
        };
        steps.push((name, step));
    }
    match steps.last() {
        Some((_, Step::Linear(_))) => Ok(steps),
        _ => Err(Error::Weights(format!("{:?} must end with a linear map", tape.full_name(root)))),
    }
}

impl Layer for Gin {
    fn forward(&self, tape: &Tape, hop: &Hop, x: &Var) -> Result<Var> {
        hop.refuse_weights("GIN")?;
        let eps = if self.train_eps { Tape::parameter } else { Tape::buffer };
        let scale = eps(tape, "eps", &[1], Init::Constant(0.0))?.add(&tape.constant(1.0)?)?;
        let sum = aggregate(hop, x, self.aggregation, self.dialect)?
            .into_sum(&hop.own(x)?.mul(&scale)?)?;
        self.steps.iter().try_fold(sum, |x, (name, step)| match *step {
            Step::Linear(width) => Linear::new(width).apply(&tape.scope(name), &x),
            // PyTorch Geometric's perceptron is not told which graph a node belongs to.
            Step::Norm(norm) => norm.over(&tape.scope(name), &x, None),
            Step::Activation => x.into_activated(self.activation),
        })
    }

    fn is_local(&self) -> bool {
        self.steps.iter().all(|(_, step)| !matches!(step, Step::Norm(norm) if !norm.is_local()))
    }
}
