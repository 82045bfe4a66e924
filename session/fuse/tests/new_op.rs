//! The op of CONTRIBUTING's "Adding an op" takes part in fusion, though no rewrite knows of it.

use std::sync::Arc;

use graphpass::{Fact, Graph, Port};
use ndtensor::{DType, Tensor};
use ops::elementwise::Unary;
use ops::nn::Window;
use ops::nn::conv::{Conv, FilterLayout};
use runtime::{
    Args, Context, Kind, Limits, LoweredOp, Map, Op, OpResult, Origin, Outputs, Plan, Recorder,
    Role, RunOptions, Runtime, Site, Stage, Stages, dispatch, elementwise, halves_via_f32,
};
use tensorill_kernels::{Cpu, Subnormals};

#[derive(Debug)]
struct Cube;

impl Op for Cube {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let x = args.tensor(0)?;
        halves_via_f32!(self, args, cx, x.dtype());
        dispatch!(x.dtype(), float, T => {
            let cubes = x.as_slice::<T>()?.iter().map(|x| x * x * x);
            Ok(cx.collect(x.shape(), cubes)?.into())
        })
    }

    fn role(&self) -> Role {
        elementwise(0)
    }

    fn stages(&self, _: &dyn Site) -> Option<Stages> {
        Stages::one(Stage::Map(Arc::new(Cube)))
    }
}

impl Map for Cube {
    fn apply(&self, _: &Cpu, values: &mut [f32]) {
        values.iter_mut().for_each(|x| *x = *x * *x * *x);
    }
}

/// Convolves channels-first images before and after a cube and its negation.
fn network() -> Graph<LoweredOp> {
    let origin = Arc::new(Origin { node: "node".into(), op: "op".into() });
    let mut graph = Graph::new();
    let mut add = |kind, inputs: &[Port]| {
        let inputs = inputs.iter().copied().map(Some).collect();
        let facts = vec![Fact::of_dtype(DType::F32)];
        Port::from(
            LoweredOp { facts, ..LoweredOp::new(kind, 1, &origin) }.add_to(&mut graph, inputs),
        )
    };
    let window = Window { channels_first: true, ..Window::default() };
    let conv = Arc::new(Conv { window, layout: FilterLayout::OutputsFirst { groups: 1 } });
    let images = add(Kind::Parameter, &[]);
    let filter = add(Kind::Constant(Tensor::full(&[2, 2, 1, 1], 1f32).unwrap()), &[]);
    let mut x = add(Kind::Compute(conv.clone()), &[images, filter]);
    x = add(Kind::Compute(Arc::new(Cube)), &[x]);
    x = add(Kind::Compute(Arc::new(Unary::Neg)), &[x]);
    x = add(Kind::Compute(conv), &[x, filter]);
    graph.add_parameter(images.node);
    graph.add_result(x);
    graph
}

#[test]
fn it_stays_channels_last_and_joins_a_chain() {
    let (mut graph, runtime) = (network(), Runtime::new(1, Limits::default(), Subnormals::Keep));
    for rewrite in fuse::RECOGNIZE.iter().chain(fuse::FUSE) {
        rewrite.apply(&mut graph, &runtime);
    }
    let (plan, mut recorder) = (Plan::new(&graph).unwrap(), Recorder::start());
    let images = vec![Tensor::from_vec(&[1, 2, 1, 2], vec![0f32, 1.0, 1.0, 2.0]).unwrap()];
    let results = runtime.run(
        (&plan, &["y".into()]),
        (images, &mut Vec::new()),
        &RunOptions::new(),
        Some(&mut recorder),
    );

    assert_eq!(results.unwrap()[0].as_slice::<f32>().unwrap(), [-2.0, -54.0, -2.0, -54.0]);
    let steps: Vec<_> = recorder.finish().events().iter().map(|event| event.kernel).collect();
    assert_eq!(steps, ["Transpose", "PackedConv", "ElementwiseChain", "PackedConv", "Transpose"]);
}
