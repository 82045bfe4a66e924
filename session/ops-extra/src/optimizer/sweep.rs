//! Takes a formula over whole variables or some of their rows, on all threads.

use num_traits::AsPrimitive;
use smallvec::SmallVec;
use tensorill_kernels::Cpu;

use super::MAX_VARIABLES;
use super::formulas::Formula;

/// The same run of elements of each variable.
type Runs<'a, T> = SmallVec<[&'a mut [T]; MAX_VARIABLES]>;

/// `rows` holds the row that each of the gradient's is for, and how many the variables have. The
/// caller has checked those, and the shapes.
pub fn sweep<T: Send + Sync>(
    cpu: &Cpu,
    formula: &Formula<T>,
    mut values: Runs<T>,
    gradient: &[T],
    rows: Option<(&[i64], usize)>,
) {
    if gradient.is_empty() {
        return;
    }
    let (height, width) = match rows {
        Some((rows, height)) => (height, gradient.len() / rows.len()),
        None => (gradient.len(), 1),
    };
    let tasks = cpu.tasks_for(gradient.len().saturating_mul(values.len()));
    // Each task owns a band of rows, so the steps of a repeated row keep their order.
    let band = height.div_ceil(tasks);
    let mut bands: SmallVec<[Runs<T>; 1]> =
        (0..height.div_ceil(band)).map(|_| Runs::new()).collect();
    for value in &mut values {
        bands.iter_mut().zip(value.chunks_mut(band * width)).for_each(|(runs, run)| runs.push(run));
    }
    cpu.for_each_chunk(&mut bands, 1, |task, runs| {
        let (runs, own) = (&mut runs[0], task * band..height.min((task + 1) * band));
        let Some((rows, _)) = rows else { return formula(runs, &gradient[own]) };
        for (&row, gradient) in rows.iter().zip(gradient.chunks_exact(width)) {
            if own.contains(&(row as usize)) {
                let start = (row as usize - own.start) * width;
                let mut row: Runs<T> = runs.iter_mut().map(|run| &mut run[start..]).collect();
                formula(&mut row, gradient);
            }
        }
    });
}

/// The formula for halves, which are widened a block at a time and rounded once.
pub fn via_f32<T: AsPrimitive<f32>>(formula: Formula<f32>) -> Formula<T>
where
    f32: AsPrimitive<T>,
{
    const BLOCK: usize = 64;
    let widen = |run: &[T]| std::array::from_fn(|at| run.get(at).map_or(0.0, |x| x.as_()));
    Box::new(move |values, gradient| {
        for (start, gradient) in (0..).step_by(BLOCK).zip(gradient.chunks(BLOCK)) {
            let (block, wide_gradient): (_, [f32; BLOCK]) =
                (start..start + gradient.len(), widen(gradient));
            let mut wide: SmallVec<[[f32; BLOCK]; MAX_VARIABLES]> =
                values.iter().map(|run| widen(&run[block.clone()])).collect();
            let mut runs: Runs<f32> = wide.iter_mut().map(|run| &mut run[..]).collect();
            formula(&mut runs, &wide_gradient[..gradient.len()]);
            for (run, wide) in values.iter_mut().zip(runs) {
                run[block.clone()].iter_mut().zip(wide).for_each(|(x, wide)| *x = wide.as_());
            }
        }
    })
}
