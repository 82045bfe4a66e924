//! Where along an axis the largest or the smallest element lies.

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, dispatch, ensure, is_half};

use crate::util::{Ordered, around, narrow_indices, resolve_axis};

/// How many running extremes a row is spread over, so that its loop vectorises.
const LANES: usize = 16;

/// Operands: data, and the axis. A NaN is never picked over a number.
#[derive(Clone, Copy, Debug)]
pub struct ArgExtreme {
    pub largest: bool,
    /// Which of several equal elements is picked.
    pub last: bool,
    pub keep_dims: bool,
    pub dtype: DType,
}

impl Op for ArgExtreme {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let x = args.tensor(0)?;
        let axis = resolve_axis(args.int(1)?, x.rank())?;
        let places = self.find(cx, x, axis)?;
        let mut shape = Dims::from_slice(places.shape());
        if !self.keep_dims {
            shape.remove(axis);
        }
        Ok(narrow_indices(cx, places, self.dtype)?.into_shape(&shape)?.into())
    }

    fn name(&self) -> &'static str {
        if self.largest { "ArgMax" } else { "ArgMin" }
    }
}

impl ArgExtreme {
    /// The places as i64. The axis stays, with size 1.
    fn find(self, cx: &mut Context, x: &Tensor, axis: usize) -> OpResult<Tensor> {
        let (_, len, inner) = around(x.shape(), axis);
        ensure!(len > 0, "the axis {axis} is empty, so it has no extreme");
        let mut shape = Dims::from_slice(x.shape());
        shape[axis] = 1;
        let x = match x.dtype() {
            half if is_half(half) => cx.cast(x, DType::F32)?,
            DType::Bool | DType::I8 | DType::U8 | DType::I16 | DType::U16 => {
                cx.cast(x, DType::I32)?
            }
            DType::U32 => cx.cast(x, DType::I64)?,
            _ => x.clone(),
        };
        let mut places = cx.zeros(DType::I64, &shape)?;
        let search: &(dyn Fn(usize, &mut [i64]) + Sync) = dispatch!(x.dtype(), [F32: f32, F64: f64, I32: i32, I64: i64, U64: u64], T => {
            let data = x.as_slice::<T>()?;
            &move |first, places| {
                let data = &data[first * len * inner..];
                match self.largest {
                    true => self.search(data, [len, inner], T::LOWEST, T::gt, places),
                    false => self.search(data, [len, inner], T::HIGHEST, T::lt, places),
                }
            }
        });
        cx.cpu.for_each_rows(places.as_mut_slice()?, inner, len * inner, |matrices, places| {
            search(matrices.start, places);
        });
        cx.recycle(x);
        Ok(places)
    }

    fn search<T: Ordered>(
        self,
        data: &[T],
        [len, inner]: [usize; 2],
        worst: T,
        beats: impl Fn(&T, &T) -> bool,
        places: &mut [i64],
    ) {
        let better = |best: T, x: &T| if beats(x, &best) { *x } else { best };
        let mut bests = vec![worst; inner];
        for (matrix, places) in data.chunks_exact(len * inner).zip(places.chunks_exact_mut(inner)) {
            if let [place] = places {
                let (vectors, rest) = matrix.as_chunks::<LANES>();
                let best = rest.iter().fold(worst, better);
                let best = if vectors.is_empty() {
                    best
                } else {
                    let step = |lanes: [T; LANES], vector: &[T; LANES]| {
                        std::array::from_fn(|lane| better(lanes[lane], &vector[lane]))
                    };
                    vectors.iter().fold([best; LANES], step).iter().fold(best, better)
                };
                let (mut row, is_best) = (matrix.iter(), |x: &T| *x == best);
                let found = if self.last { row.rposition(is_best) } else { row.position(is_best) };
                *place = found.unwrap_or(0) as i64;
                continue;
            }
            bests.fill(worst);
            for (index, row) in (0..).zip(matrix.chunks_exact(inner)) {
                for ((best, place), x) in bests.iter_mut().zip(&mut *places).zip(row) {
                    if beats(x, best) || (self.last && x == best) {
                        (*best, *place) = (*x, index);
                    }
                }
            }
        }
    }
}

/// One at the first largest element along an axis, and zero elsewhere.
#[derive(Clone, Copy, Debug)]
pub struct Hardmax {
    pub axis: i64,
    /// Whether all the axes from `axis` on count as one.
    pub spans_trailing_axes: bool,
}

impl Op for Hardmax {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let x = args.tensor(0)?;
        let (outer, len, inner) = around(x.shape(), resolve_axis(self.axis, x.rank())?);
        let (len, inner) = if self.spans_trailing_axes { (len * inner, 1) } else { (len, inner) };
        if x.is_empty() {
            return Ok(x.clone().into());
        }
        let search = ArgExtreme { largest: true, last: false, keep_dims: true, dtype: DType::I64 };
        let places = search.find(cx, &x.reshape(&[outer, len, inner])?, 1)?;
        let mut marks = cx.zeros(DType::Bool, x.shape())?;
        let flags = marks.as_mut_slice::<bool>()?;
        for (at, &place) in places.as_slice::<i64>()?.iter().enumerate() {
            flags[(at / inner * len + place as usize) * inner + at % inner] = true;
        }
        Ok(cx.cast(&marks, x.dtype())?.into())
    }
}
