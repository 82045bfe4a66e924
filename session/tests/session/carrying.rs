//! Carried values. The twin feeds each step's results to the next, with nothing optimised.

use graphpass::{Dialect, Dim, Fact, Graph, NamedOp, Port};
use session::build::GraphBuilder;
use session::onnx::OnnxDialect;
use session::{DType, Format, Model, Prepared, Request, Session, State, Tensor};

const HEADS: usize = 2;
const SIZE: usize = 16;
const CARRIED: [[&str; 2]; 2] = [["past_keys", "keys"], ["past_values", "values"]];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    SpeltOut,
    /// The same, with the pasts rounded to halves and widened again, as in a model that was converted.
    Rounding,
    Standard,
    Grouped,
}

struct Decoder {
    graph: Graph<NamedOp>,
    onnx: OnnxDialect,
}

impl Decoder {
    fn node(&mut self, op: NamedOp, inputs: &[Option<Port>]) -> Port {
        let name = format!("{}{}", graphpass::Operator::name(&op), self.graph.len());
        self.graph.add_with_slots(name, self.onnx.stamp(op), inputs.to_vec()).into()
    }

    fn add(&mut self, op: NamedOp, inputs: &[Port]) -> Port {
        self.node(op, &Vec::from_iter(inputs.iter().copied().map(Some)))
    }

    fn constant(&mut self, value: impl Into<Tensor>) -> Port {
        let op = self.onnx.constant(value.into()).unwrap();
        self.graph.add(format!("constant{}", self.graph.len()), op, &[]).into()
    }

    fn input(&mut self, name: &str, dtype: DType, rank: usize) -> Port {
        let fact = Fact::of_dtype(dtype).with_shape(vec![Dim::Unknown; rank]);
        let node = self.graph.add(name, self.onnx.input(fact), &[]);
        self.graph.add_parameter(node);
        node.into()
    }

    /// One layer of attention over `x`, and then a product.
    fn model(form: Form, dtype: DType) -> Model {
        let (op, width) = (NamedOp::new, HEADS * SIZE);
        let mut d = Self { graph: Graph::new(), onnx: OnnxDialect::new(23) };
        let x = d.input("x", dtype, 3);
        let [lasts, total] =
            [("lasts", 1), ("total", 0)].map(|(x, rank)| d.input(x, DType::I32, rank));
        let mut pasts = CARRIED.map(|[name, _]| d.input(name, dtype, 4));
        if (form, dtype) == (Form::Rounding, DType::F32) {
            let mut cast = |past, to: i64| d.add(op("Cast").with_attr("to", to), &[past]);
            pasts = pasts.map(|past| [10, 1].into_iter().fold(past, &mut cast));
        }
        let [q, k, v] = [x, d.add(op("Sin"), &[x]), d.add(op("Cos"), &[x])];
        let heads = |op: NamedOp, name| {
            op.with_attr(name, HEADS as i64).with_attr("kv_num_heads", HEADS as i64)
        };
        let three = |port: Port| [0, 1, 2].map(|index| port.node.port(index));
        let [mixed, keys, values] = match form {
            Form::Grouped => {
                let grouped = heads(op("com.microsoft.GroupQueryAttention"), "num_heads");
                three(d.add(
                    grouped.with_output_count(3),
                    &[q, k, v, pasts[0], pasts[1], lasts, total],
                ))
            }
            Form::Standard => {
                let inputs = [Some(q), Some(k), Some(v), None, Some(pasts[0]), Some(pasts[1])];
                three(d.node(heads(op("Attention"), "q_num_heads").with_output_count(3), &inputs))
            }
            Form::SpeltOut | Form::Rounding => {
                let transpose = |order: [i64; 4]| op("Transpose").with_attr("perm", order.to_vec());
                let [q, k, v] = [q, k, v].map(|joined| {
                    let shape = d.constant([0, 0, HEADS as i64, SIZE as i64]);
                    let split = d.add(op("Reshape"), &[joined, shape]);
                    d.add(transpose([0, 2, 1, 3]), &[split])
                });
                let [keys, values] = [[pasts[0], k], [pasts[1], v]]
                    .map(|parts| d.add(op("Concat").with_attr("axis", -2i64), &parts));
                let across = d.add(transpose([0, 1, 3, 2]), &[keys]);
                let scores = d.add(op("MatMul"), &[q, across]);
                let weights = d.add(op("Softmax"), &[scores]);
                let mixed = d.add(op("MatMul"), &[weights, values]);
                let mixed = d.add(transpose([0, 2, 1, 3]), &[mixed]);
                let shape = d.constant([0, 0, width as i64]);
                [d.add(op("Reshape"), &[mixed, shape]), keys, values]
            }
        };
        let (sum, weights) =
            (d.add(op("Add"), &[x, mixed]), d.constant(wave(&[width, 5], 0, dtype)));
        let logits = d.add(op("MatMul"), &[sum, weights]);
        for (name, port) in [("logits", logits), ("keys", keys), ("values", values)] {
            d.graph.add_named_result(name, port);
        }
        let bytes = session::onnx::Model::new(d.graph, d.onnx).to_bytes().unwrap();
        Model::from_bytes(Format::Onnx, bytes).unwrap()
    }
}

fn wave(shape: &[usize], start: usize, dtype: DType) -> Tensor {
    let values = (start..).take(shape.iter().product()).map(|at| (at as f32 * 0.7).sin());
    Tensor::from_vec(shape, values.collect()).unwrap().cast(dtype).unwrap()
}

fn assert_close(got: &Tensor, wanted: &Tensor, case: impl std::fmt::Debug) {
    assert_eq!((got.dtype(), got.shape()), (wanted.dtype(), wanted.shape()), "{case:?}");
    let floats = |x: &Tensor| x.cast(DType::F32).unwrap().to_vec::<f32>().unwrap();
    let tolerance = if got.dtype() == DType::F32 { 1e-5 } else { 2e-3 };
    for (got, wanted) in floats(got).into_iter().zip(floats(wanted)) {
        assert!(
            (got - wanted).abs() <= tolerance * (1.0 + wanted.abs()),
            "{case:?}: {got}, not {wanted}"
        );
    }
}

#[derive(Clone)]
struct Twins {
    case: (Form, DType),
    carrying: Prepared,
    state: State,
    feeding: Prepared,
    pasts: Vec<Tensor>,
    /// How many of each entry's keys are padding, as `GroupQueryAttention` has it.
    padding: Vec<usize>,
}

impl Twins {
    fn all() -> impl Iterator<Item = Self> {
        let forms = [Form::SpeltOut, Form::Rounding, Form::Standard, Form::Grouped].into_iter();
        forms.flat_map(|form| [DType::F32, DType::F16].map(|dtype| Self::new(form, dtype)))
    }

    fn new(form: Form, dtype: DType) -> Self {
        let (model, fed) =
            (Decoder::model(form, dtype), Request::new().feed("x").feed("lasts").feed("total"));
        let carried = CARRIED
            .iter()
            .fold(fed.clone().fetch_last("logits", 1), |all, [a, b]| all.carry(*a, *b));
        let by_hand =
            CARRIED.iter().fold(fed.fetch("logits"), |all, [a, b]| all.feed(*a).fetch(*b));
        let (mut state, empty) = (State::new(), wave(&[2, HEADS, 0, SIZE], 0, dtype));
        CARRIED.iter().for_each(|[name, _]| state.set(*name, empty.clone()));
        let build = |builder: session::SessionBuilder| {
            builder.check_facts(true).build(model.clone()).unwrap()
        };
        Self {
            case: (form, dtype),
            carrying: build(Session::builder()).prepare(&carried).unwrap(),
            feeding: build(Session::builder().optimize(false)).prepare(&by_hand).unwrap(),
            pasts: vec![empty; 2],
            padding: vec![0; 2],
            state,
        }
    }

    fn feeds(&self, tokens: usize, seed: usize) -> Vec<Tensor> {
        let total = self.pasts[0].shape()[2] + tokens;
        let lasts = Vec::from_iter(self.padding.iter().map(|padding| (total - 1 - padding) as i32));
        vec![
            wave(&[lasts.len(), tokens, HEADS * SIZE], seed, self.case.1),
            lasts.into(),
            (total as i32).into(),
        ]
    }

    /// Gives the most that one step of the plan allocated, in bytes.
    fn step(&mut self, tokens: usize, seed: usize) -> usize {
        let feeds = self.feeds(tokens, seed);
        let (got, profile) = self.carrying.profile_step(&mut self.state, &feeds).unwrap();
        let wanted = self.feeding.run(&[feeds, self.pasts.clone()].concat()).unwrap();
        assert_close(&got[0], &wanted[0].slice_axis(1, tokens - 1..).unwrap(), self.case);
        self.pasts = wanted[1..].to_vec();
        profile.events().iter().map(|event| event.allocated_bytes).max().unwrap()
    }

    fn compare_caches(&self) {
        for ([name, _], past) in CARRIED.iter().zip(&self.pasts) {
            assert_close(&self.state.get(name).unwrap(), past, self.case);
        }
    }
}

#[test]
fn a_step_copies_no_cache() {
    for mut twins in Twins::all() {
        twins.step(100, 0);
        let each = Vec::from_iter((0..150).map(|seed| twins.step(1, seed)));
        let one_token = 2 * HEADS * SIZE * size_of::<f32>();
        let copying = each.iter().filter(|&&bytes| bytes > 8 * one_token).count();
        assert!(copying <= 3, "{:?}: {copying} steps did more than grow the buffer", twins.case);
        twins.compare_caches();
    }
}

#[test]
fn a_state_is_cloned_truncated_and_reordered() {
    for mut twins in Twins::all() {
        twins.step(5, 0);
        twins.step(1, 1);
        let mut other = twins.clone();
        for seed in 2..5 {
            twins.step(1, seed);
            other.step(1, 10 * seed);
        }
        twins.state.truncate(2, 4).unwrap();
        twins.pasts.iter_mut().for_each(|past| *past = past.slice_axis(2, ..4).unwrap());
        twins.step(1, 7);
        twins.state.reorder(&[1, 0, 1]).unwrap();
        twins.pasts.iter_mut().for_each(|past| *past = past.select(0, &[1, 0, 1]).unwrap());
        twins.padding.push(0);
        twins.step(1, 8);

        assert!(twins.state.truncate(2, 7).is_err() && twins.state.truncate(4, 0).is_err());
        assert!(twins.state.reorder(&[3]).unwrap_err().to_string().contains("past_keys"));
        [twins, other].iter().for_each(Twins::compare_caches);
    }
}

#[test]
fn short_entries_of_a_batch_grow_into_their_padding() {
    let mut twins = Twins { padding: vec![0, 3], ..Twins::new(Form::Grouped, DType::F32) };
    let feeds = twins.feeds(6, 0);
    twins.carrying.step(&mut twins.state, &feeds).unwrap();
    twins.pasts = twins.feeding.run(&[feeds, twins.pasts].concat()).unwrap().split_off(1);
    let mut other = twins.clone();
    for seed in 0..8 {
        assert!(twins.step(1, seed) < 2048 || seed < 2);
        other.step(1, 9 * seed);
    }
}

/// `all = concat(seen, x)` if `grows`, and else `seen`; `picked = all[index]`.
fn branching() -> (Session, Request, State) {
    let g = GraphBuilder::new();
    let [x, seen] = ["x", "seen"].map(|name| g.placeholder(name, DType::I32, &[-1]));
    let (grows, index) =
        (g.placeholder("grows", DType::Bool, &[]), g.placeholder("index", DType::I32, &[]));
    let [all] = g.cond(grows, || [g.concat([seen, x], 0)], || [seen]);
    let _ = all.named("all").gather(index, 0).named("picked");
    let mut state = State::new();
    state.set("seen", [7]);
    let request = Request::new().feed("x").feed("grows").feed("index").carry("seen", "all");
    (g.session().unwrap(), request.fetch("picked").fetch("all"), state)
}

#[test]
fn a_step_that_fails_leaves_the_state_and_other_readers_get_its_value() {
    let (session, request, mut state) = branching();
    let prepared = session.prepare(&request).unwrap();
    let mut step = |x: i32, grows: bool, index: i32| {
        prepared.step(&mut state, &[[x].into(), grows.into(), index.into()])
    };
    assert_eq!(step(1, true, 1).unwrap(), [1.into(), [7, 1].into()]);
    assert!(step(2, true, 9).is_err());
    assert_eq!(step(3, false, 0).unwrap(), [7.into(), [7, 1].into()]);
    assert_eq!(step(4, true, 2).unwrap(), [4.into(), [7, 1, 4].into()]);

    let feeds = [[0].into(), true.into(), 0.into()];
    assert!(prepared.run(&feeds).unwrap_err().to_string().contains("'seen' is carried"));
    state.set("seen", [[1]]);
    assert!(prepared.step(&mut state, &feeds).unwrap_err().to_string().contains("[1, 1]"));
}

#[test]
fn only_the_last_position_goes_through_the_last_product() {
    let mut twins = Twins::new(Form::SpeltOut, DType::F32);
    let feeds = twins.feeds(9, 0);
    let (_, profile) = twins.carrying.profile_step(&mut twins.state, &feeds).unwrap();
    let product = profile.events().iter().rfind(|event| event.kernel.ends_with("MatMul")).unwrap();
    assert!(product.shapes.ends_with("-> [2, 1, 5]"), "{}", product.shapes);
}
