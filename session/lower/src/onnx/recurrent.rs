//! LSTM, GRU and RNN.

use ops::nn::recurrent::{Cell, Direction, Gate, GateOrder, GruCell, LstmCell, Recurrent};
use runtime::{OpResult, bail, ensure};
use tensorill_kernels::Activation;

use super::{Keep, Node, Ports, Table};

pub const RULES: Table =
    &[("GRU", Keep, gru), ("LSTM", Keep, |n| n.direct(lstm(n)?)), ("RNN", Keep, rnn)];

fn rnn(n: &Node) -> OpResult<Ports> {
    n.direct(layer(n, [Gate::TANH], |[function], clip| Cell::Plain { function, clip })?)
}

fn gru(n: &Node) -> OpResult<Ports> {
    let resets_product = n.attr_or("linear_before_reset", false)?;
    let cell = |functions, clip| Cell::Gru(GruCell { functions, clip, resets_product });
    n.direct(layer(n, [Gate::SIGMOID, Gate::TANH], cell)?)
}

pub fn lstm(n: &Node) -> OpResult<Recurrent> {
    let usual = LstmCell {
        is_coupled: n.attr_or("input_forget", false)?,
        ..LstmCell::new(GateOrder::Iofc)
    };
    layer(n, usual.functions, |functions, clip| Cell::Lstm(LstmCell { functions, clip, ..usual }))
}

/// Reads the attributes that all three have. `cell` gets one direction's functions, and the clip.
fn layer<const N: usize>(
    n: &Node,
    defaults: [Gate; N],
    cell: impl Fn([Gate; N], Option<f32>) -> Cell,
) -> OpResult<Recurrent> {
    let choices =
        [("forward", &[false][..]), ("reverse", &[true]), ("bidirectional", &[false, true])];
    let reversals = n.choice("direction", &choices)?;
    let clip = n.optional_attr::<f32>("clip")?;
    ensure!(clip.is_none_or(|clip| clip > 0.0), "the attribute 'clip' must be positive");
    let mut functions = functions(n)?;
    if functions.is_empty() {
        functions = defaults.repeat(2);
    }
    let wanted = N * reversals.len();
    let fits = [wanted, 2 * N].contains(&functions.len());
    ensure!(fits, "the attribute 'activations' must have {wanted} entries");
    let direction = |(&is_reversed, &functions)| Direction::new(cell(functions, clip), is_reversed);
    Ok(Recurrent {
        directions: reversals.iter().zip(functions.as_chunks().0).map(direction).collect(),
        units: n.optional_attr("hidden_size")?,
        batch_first: n.attr_or("layout", false)?,
        rounds_to_bytes: false,
    })
}

/// Each function takes the next alpha and beta only if it has a use for one.
fn functions(n: &Node) -> OpResult<Vec<Gate>> {
    let list = |name| n.attr_or::<Vec<f32>>(name, Vec::new()).map(Vec::into_iter);
    let (mut alphas, mut betas) = (list("activation_alpha")?, list("activation_beta")?);
    let mut alpha = |default| alphas.next().unwrap_or(default);
    let mut beta = |default| betas.next().unwrap_or(default);
    let function = |name: Vec<u8>| {
        Ok(match &name.to_ascii_lowercase()[..] {
            b"sigmoid" => Gate::SIGMOID,
            b"tanh" => Gate::TANH,
            b"relu" => Gate::Common(Activation::RELU),
            b"leakyrelu" => Gate::Common(Activation::LeakyRelu { alpha: alpha(0.01) }),
            b"hardsigmoid" => {
                Gate::Common(Activation::HardSigmoid { alpha: alpha(0.2), beta: beta(0.5) })
            }
            b"affine" => Gate::Affine(alpha(1.0), beta(0.0)),
            b"scaledtanh" => Gate::ScaledTanh(alpha(1.0), beta(1.0)),
            b"thresholdedrelu" => Gate::ThresholdedRelu(alpha(1.0)),
            b"elu" => Gate::Elu(alpha(1.0)),
            b"softsign" => Gate::Softsign,
            b"softplus" => Gate::Softplus,
            _ => bail!("the activation {:?} is not supported", String::from_utf8_lossy(&name)),
        })
    };
    n.attr_or::<Vec<Vec<u8>>>("activations", Vec::new())?.into_iter().map(function).collect()
}
