//! Fused steps against the same graph run op by op.

mod awkward;
mod patterns;
mod random;

use std::cell::Cell;

use session::build::{GraphBuilder, Output};
use session::{DType, Profile, Request, RunOptions, Session, Tensor};

/// A builder with one input, and a stream of made-up weights.
struct Net {
    g: GraphBuilder,
    state: Cell<u64>,
}

impl Net {
    fn new(seed: u64) -> Self {
        Self { g: GraphBuilder::new(), state: Cell::new(seed) }
    }

    fn below(&self, bound: usize) -> usize {
        self.state.set(self.state.get().wrapping_mul(6364136223846793005).wrapping_add(1));
        (self.state.get() >> 33) as usize % bound
    }

    /// Values from -1 to 1.
    fn tensor(&self, shape: &[usize]) -> Tensor {
        let values = (0..shape.iter().product()).map(|_| self.below(2001) as f32 / 1e3 - 1.0);
        Tensor::from_vec(shape, values.collect()).unwrap()
    }

    fn weights(&self, shape: &[usize]) -> Output<'_> {
        self.g.constant(self.tensor(shape))
    }

    /// Fusion must work without knowing a shape.
    fn input(&self) -> Output<'_> {
        self.g.placeholder_of_any_shape("x", DType::F32)
    }

    fn mean<'g>(&'g self, x: Output<'g>, axes: &[i32]) -> Output<'g> {
        self.g.op("Mean").input(x).input(axes).attr("keep_dims", true).output()
    }

    /// The run with optimising, and the one without.
    fn run_both_ways(
        &self,
        y: Output<'_>,
        x: Tensor,
    ) -> [session::Result<(Vec<Tensor>, Profile)>; 2] {
        let (request, feeds) = (Request::new().feed("x").fetch(y.name().unwrap()), [x]);
        [true, false].map(|optimize| {
            let builder = Session::builder().threads(3).optimize(optimize);
            let session = builder.build(self.g.model().unwrap())?;
            session.prepare(&request)?.profile(&feeds, &RunOptions::new())
        })
    }

    /// Checks that `y` is the same with and without optimising, or fails both ways. Gives the
    /// kernels that the optimised run took, or its error.
    fn compare(&self, y: Output<'_>, input_shape: &[usize]) -> Result<Vec<&'static str>, String> {
        let [fused, plain] = self.run_both_ways(y, self.tensor(input_shape));
        match (fused, plain) {
            (Ok((fused, profile)), Ok((plain, _))) => {
                let values = plain[0].as_slice::<f32>().unwrap().iter();
                let largest = values.fold(1f32, |largest, value| largest.max(value.abs()));
                let is_close = fused[0].is_close(&plain[0], 1e-4, 1e-4 * f64::from(largest));
                assert!(is_close, "fused:\n{}\nop by op:\n{}", fused[0], plain[0]);
                Ok(profile.events().iter().map(|event| event.kernel).collect())
            }
            (Err(error), Err(_)) => Err(error.to_string()),
            (Err(error), _) | (_, Err(error)) => panic!("only one of the runs failed: {error}"),
        }
    }
}
