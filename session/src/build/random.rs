//! Random tensors, the initial values of weights, and dropout.

use ndtensor::DType;

use super::{GraphBuilder, Operand, Output};

/// The deviation of a standard normal that is cut off at 2.
const TRUNCATED_DEVIATION: f64 = 0.879_625_661_034_239_8;

/// Random tensors, drawn anew in each run. They are `float32`, unless a bound, a mean or a
/// deviation is a tensor of another dtype.
impl GraphBuilder {
    /// Makes the random ops that are added from now on draw the same numbers in every session.
    pub fn set_seed(&self, seed: u64) {
        self.draft.borrow_mut().seed = Some(seed);
    }

    /// Numbers from `low` up to `high`, which is left out.
    #[track_caller]
    pub fn random_uniform<'g>(
        &'g self,
        shape: impl Into<Operand<'g>>,
        low: impl Into<Operand<'g>>,
        high: impl Into<Operand<'g>>,
    ) -> Output<'g> {
        let (unit, [low, high]) = self.draw_for("RandomUniform", shape, [low.into(), high.into()]);
        unit * (high - low) + low
    }

    /// Normally distributed numbers.
    #[track_caller]
    pub fn random_normal<'g>(
        &'g self,
        shape: impl Into<Operand<'g>>,
        mean: impl Into<Operand<'g>>,
        deviation: impl Into<Operand<'g>>,
    ) -> Output<'g> {
        let parameters = [mean.into(), deviation.into()];
        let (unit, [mean, deviation]) = self.draw_for("RandomStandardNormal", shape, parameters);
        unit * deviation + mean
    }

    /// Normally distributed numbers, none of which is more than two deviations from the mean.
    #[track_caller]
    pub fn truncated_normal<'g>(
        &'g self,
        shape: impl Into<Operand<'g>>,
        mean: impl Into<Operand<'g>>,
        deviation: impl Into<Operand<'g>>,
    ) -> Output<'g> {
        let parameters = [mean.into(), deviation.into()];
        let (unit, [mean, deviation]) = self.draw_for("TruncatedNormal", shape, parameters);
        unit * deviation + mean
    }

    /// Uniform weights with a variance of 2 / (inputs + outputs), as Keras's layers start with. The
    /// last two axes are the inputs and the outputs, and any others are a filter's window.
    ///
    /// ```
    /// # let g = session::build::GraphBuilder::new();
    /// g.set_seed(7);
    /// let filter = g.variable("filter", g.glorot_uniform(&[3, 3, 1, 8]));
    /// assert_eq!(filter.static_shape(), Some(vec![3, 3, 1, 8]));
    /// ```
    #[track_caller]
    pub fn glorot_uniform(&self, shape: &[i64]) -> Output<'_> {
        self.uniform_weights(shape, glorot_variance(shape))
    }

    /// As [`glorot_uniform`](Self::glorot_uniform), from a truncated normal.
    #[track_caller]
    pub fn glorot_normal(&self, shape: &[i64]) -> Output<'_> {
        self.normal_weights(shape, glorot_variance(shape))
    }

    /// Uniform weights with a variance of 2 / inputs, which suits ReLUs.
    #[track_caller]
    pub fn he_uniform(&self, shape: &[i64]) -> Output<'_> {
        self.uniform_weights(shape, he_variance(shape))
    }

    /// As [`he_uniform`](Self::he_uniform), from a truncated normal.
    #[track_caller]
    pub fn he_normal(&self, shape: &[i64]) -> Output<'_> {
        self.normal_weights(shape, he_variance(shape))
    }

    #[track_caller]
    fn uniform_weights(&self, shape: &[i64], variance: f64) -> Output<'_> {
        let limit = (3.0 * variance).sqrt();
        self.random_uniform(shape, -limit, limit)
    }

    #[track_caller]
    fn normal_weights(&self, shape: &[i64], variance: f64) -> Output<'_> {
        self.truncated_normal(shape, 0, variance.sqrt() / TRUNCATED_DEVIATION)
    }

    #[track_caller]
    fn draw_for<'g>(
        &'g self,
        op: &str,
        shape: impl Into<Operand<'g>>,
        parameters: [Operand<'g>; 2],
    ) -> (Output<'g>, [Output<'g>; 2]) {
        let dtype = parameters.iter().find_map(Operand::dtype).unwrap_or(DType::F32);
        let unit = self.draw(op, self.constant(shape), dtype);
        (unit, parameters.map(|parameter| unit.beside(parameter)))
    }

    fn draw<'g>(&'g self, op: &str, shape: Output<'g>, dtype: DType) -> Output<'g> {
        let op = shape.apply(op).attr("dtype", dtype);
        match self.next_seeds() {
            (Some(seed), stream) => op.attr("seed", seed).attr("seed2", stream).output(),
            (None, _) => op.output(),
        }
    }

    /// The graph's seed, and a number of the op's own. That is never 0, as two zeros mean no seed.
    fn next_seeds(&self) -> (Option<i64>, i64) {
        let mut draft = self.draft.borrow_mut();
        draft.random_ops += 1;
        (draft.seed.map(|seed| seed as i64), draft.random_ops)
    }
}

/// Dropout.
impl<'g> Output<'g> {
    /// Zeroes each element with the chance `rate`, and scales the others up to keep the mean.
    ///
    /// ```
    /// # let g = session::build::GraphBuilder::new();
    /// // Training feeds a rate, and other runs drop nothing.
    /// let rate = g.placeholder_with_default("rate", 0f32);
    /// let y = g.ones([3]).dropout(rate);
    /// assert_eq!(y.eval(&g.session()?)?, [1f32; 3].into());
    /// # Ok::<(), session::Error>(())
    /// ```
    #[track_caller]
    pub fn dropout(self, rate: impl Into<Operand<'g>>) -> Self {
        self.drop_below(self.builder.draw("RandomUniform", self.shape(), DType::F32), rate)
    }

    /// As [`dropout`](Self::dropout), but what is dropped follows from the graph's seed and the
    /// integer `step`. With the [global step](GraphBuilder::global_step), training that resumes
    /// from a checkpoint drops what it would have dropped without the break.
    #[track_caller]
    pub fn dropout_at(self, rate: impl Into<Operand<'g>>, step: impl Into<Operand<'g>>) -> Self {
        let (g, (seed, stream)) = (self.builder, self.builder.next_seeds());
        let key = g.constant(seed.unwrap_or(0) ^ stream.rotate_right(24));
        let seeds = g.stack([key, g.constant(step).cast(DType::I64)], 0);
        self.drop_below(self.shape().apply("StatelessRandomUniform").input(seeds).output(), rate)
    }

    fn drop_below(self, draws: Self, rate: impl Into<Operand<'g>>) -> Self {
        let rate = draws.beside(rate);
        if let Some(rate) = rate.known().number().filter(|rate| !(0.0..1.0).contains(rate)) {
            return self.builder.fail(format!("dropout: the rate {rate} is not from 0 up to 1"));
        }
        if !self.dtype().is_some_and(DType::is_float) {
            return self.builder.fail("dropout: the tensor must hold floats".into());
        }
        let rate = rate.cast_like(draws);
        let scales = draws.greater_equal(rate).cast(DType::F32) / (1.0 - rate);
        self * scales.cast_like(self)
    }
}

/// How many inputs each output has, and how many outputs each input.
fn fans(shape: &[i64]) -> [f64; 2] {
    match *shape {
        [] => [1.0; 2],
        [size] => [size as f64; 2],
        [ref window @ .., inputs, outputs] => {
            let taps: f64 = window.iter().map(|&size| size as f64).product();
            [inputs as f64 * taps, outputs as f64 * taps]
        }
    }
}

fn glorot_variance(shape: &[i64]) -> f64 {
    let [inputs, outputs] = fans(shape);
    1.0 / ((inputs + outputs) / 2.0).max(1.0)
}

fn he_variance(shape: &[i64]) -> f64 {
    2.0 / fans(shape)[0].max(1.0)
}
