//! Every rule, against finite differences of the op itself.

mod flow;
mod layers;
mod tensors;

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use graphpass::{Dim, Fact, Graph};
use ndtensor::{DType, Tensor};
use runtime::gradients::Gradients;
use runtime::{Limits, LoweredOp, Op, Origin, Plan, RunOptions, Runtime, check_facts};
use tensorill_kernels::Subnormals;

use crate::term::tidy;
use crate::term::{Sheet, Term};
use crate::{differentiate, rules};

/// From the operands to results, which are floats.
type Build<'f> = dyn for<'a> Fn(&'a Sheet, &[Term<'a>]) -> Vec<Term<'a>> + 'f;

thread_local! {
    static MET: RefCell<BTreeSet<TypeId>> = RefCell::default();
}

#[test]
fn every_rule_agrees_with_finite_differences() {
    tensors::functions();
    tensors::arithmetic();
    tensors::movement();
    tensors::indexing();
    tensors::reductions();
    tensors::algebra();
    layers::norms();
    layers::windows();
    layers::sequences();
    flow::lists();
    flow::control();
    // The first two pass the gradient straight through. Cases compare them, and a variable's, with TensorFlow's.
    let exempt = ["FakeQuantize", "RoundToLevels", "Dereference"];
    let unmet = rules::listed().filter(|(kind, _)| !MET.with_borrow(|met| met.contains(kind)));
    let unmet = unmet.filter_map(|(_, path)| path.rsplit("::").next());
    let unmet = Vec::from_iter(unmet.filter(|name| !exempt.contains(name)));
    assert!(unmet.is_empty(), "no test has {unmet:?}");
}

/// Different numbers between 0.1 and 0.9, in no evident order.
fn positive(shape: &[usize], salt: usize) -> Tensor {
    let at =
        |index: usize| 0.1 + 0.8 * ((index + 1 + 37 * salt) as f64 * 0.618_033_988_749_895).fract();
    Tensor::from_vec(shape, (0..shape.iter().product()).map(at).collect()).unwrap()
}

/// The same between -1.6 and 1.6.
fn x(shape: &[usize], salt: usize) -> Tensor {
    let values = positive(shape, salt).to_vec::<f64>().unwrap();
    Tensor::from_vec(shape, values.iter().map(|value| 4.0 * value - 2.0).collect()).unwrap()
}

fn ints<const N: usize>(values: [i64; N]) -> Tensor {
    values.into()
}

fn sheet() -> Sheet {
    Sheet::new(Graph::new(), &Arc::new(Origin { node: "node".into(), op: "Op".into() }))
}

fn finish(sheet: &Sheet, results: &[Term]) -> Graph<LoweredOp> {
    let mut graph = sheet.graph.borrow().clone();
    results.iter().for_each(|result| graph.add_result(result.port));
    graph
}

fn run(graph: &Graph<LoweredOp>, operands: &[Tensor]) -> Vec<Tensor> {
    let names = vec![String::new(); graph.results().len()];
    let (runtime, plan) =
        (Runtime::new(1, Limits::default(), Subnormals::Keep), Plan::new(graph).unwrap());
    let values = operands.to_vec();
    runtime
        .run((&plan, &names), (values, &mut Vec::new()), &RunOptions::new(), None)
        .unwrap_or_else(|error| panic!("{error}"))
}

fn numbers(tensor: &Tensor) -> Vec<f64> {
    tensor.cast(DType::F64).unwrap().to_vec().unwrap()
}

/// The gradient for each operand that is a float, with its shape known, with its dtype alone, and with neither.
#[track_caller]
fn check(operands: &[Tensor], build: &Build) {
    let varied =
        Vec::from_iter((0..operands.len()).filter(|&slot| operands[slot].dtype().is_float()));
    // A few ops compute in f32 only, whose rounding needs a longer step.
    let is_wide = varied.iter().all(|&slot| operands[slot].dtype() == DType::F64);
    let (step, tolerance) = if is_wide { (1e-6, 1e-6) } else { (4e-3, 3e-3) };
    for knowledge in 0..3 {
        let sheet = sheet();
        let operand = |x: &Tensor| match (x.dtype().is_float(), knowledge) {
            (false, _) => sheet.constant(x),
            (_, 0) => sheet.parameter(Fact::UNKNOWN),
            (_, 1) => sheet.parameter(Fact::UNKNOWN.with_dtype(x.dtype())),
            _ => sheet.parameter(
                Fact::UNKNOWN
                    .with_dtype(x.dtype())
                    .with_shape(x.shape().iter().map(|&size| Dim::Known(size as _))),
            ),
        };
        let terms = Vec::from_iter(operands.iter().map(operand));
        let (ys, mut feeds) = (
            build(&sheet, &terms),
            Vec::from_iter(varied.iter().map(|&slot| operands[slot].clone())),
        );
        let forward = finish(&sheet, &ys);
        let graphs = forward.with_bodies().into_iter();
        let ops =
            graphs.flat_map(|graph| graph.nodes().filter_map(|at| graph.op(at).computation()));
        let (kinds, names): (Vec<_>, Vec<_>) =
            ops.map(|op| ((&**op as &dyn Any).type_id(), op.name())).unzip();
        MET.with_borrow_mut(|met| met.extend(kinds));

        let weights = Vec::from_iter(
            run(&forward, &feeds)
                .iter()
                .zip(9..)
                .map(|(y, salt)| x(y.shape(), salt).cast(y.dtype()).unwrap()),
        );
        let inputs = ys
            .iter()
            .copied()
            .chain(weights.iter().map(|weight| sheet.constant(weight)))
            .chain(varied.iter().map(|&slot| terms[slot]));
        let asked = sheet.many(
            Gradients { ys: ys.len(), waits: true },
            &Vec::from_iter(inputs.map(Some)),
            varied.len(),
        );
        let mut backward = finish(&sheet, &asked);
        tidy(&mut backward);
        differentiate(&mut backward).unwrap_or_else(|error| panic!("{names:?}: {error}"));
        check_facts(&mut backward);

        for (index, gradient) in run(&backward, &feeds).iter().enumerate() {
            let start = feeds[index].clone();
            assert_eq!(
                (gradient.dtype(), gradient.shape()),
                (start.dtype(), start.shape()),
                "{names:?}, operand {index}"
            );
            for (at, found) in numbers(gradient).into_iter().enumerate() {
                let [above, below] = [step, -step].map(|by| {
                    let mut values = numbers(&start);
                    values[at] += by;
                    feeds[index] = Tensor::from_vec(start.shape(), values)
                        .unwrap()
                        .cast(start.dtype())
                        .unwrap();
                    let results = run(&forward, &feeds);
                    results
                        .iter()
                        .flat_map(numbers)
                        .zip(weights.iter().flat_map(numbers))
                        .map(|(y, weight)| y * weight)
                        .sum::<f64>()
                });
                let expected = (above - below) / (2.0 * step);
                let is_close = (found - expected).abs() <= tolerance * (1.0 + expected.abs());
                assert!(
                    is_close,
                    "{names:?} on {operands:?}: value {at} of operand {index} is {found}, not {expected}"
                );
            }
            feeds[index] = start;
        }
    }
}

/// One op, of which `outputs` results count. A string stands for an operand that is left out.
#[track_caller]
fn many(op: impl Op, operands: &[Tensor], outputs: usize, counted: usize) {
    let op: Arc<dyn Op> = Arc::new(op);
    check(operands, &|sheet, terms| {
        let inputs = Vec::from_iter(
            terms.iter().map(|&term| Some(term).filter(|term| term.dtype != Some(DType::String))),
        );
        sheet.add(sheet.node(runtime::Kind::Compute(Arc::clone(&op)), outputs), &inputs)[..counted]
            .to_vec()
    });
}

#[track_caller]
fn one(op: impl Op, operands: &[Tensor]) {
    many(op, operands, 1, 1);
}

fn none() -> Tensor {
    Tensor::scalar(ndtensor::ByteString::from(""))
}

fn narrow(x: Tensor) -> Tensor {
    x.cast(DType::F32).unwrap()
}
