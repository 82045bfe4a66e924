//! How well scores put true examples above false ones. A tie counts as half.

/// The area under the ROC curve: the chance that a positive scores above a negative.
pub(super) fn auc(positives: &[f64], negatives: &mut [f64]) -> f64 {
    negatives.sort_unstable_by(f64::total_cmp);
    let beaten = |score: &f64| {
        negatives.partition_point(|x| x < score) + negatives.partition_point(|x| x <= score)
    };
    positives.iter().map(beaten).sum::<usize>() as f64
        / (2.0 * positives.len() as f64 * negatives.len() as f64)
}

/// One over the rank of a positive among its negatives. A NaN ranks last.
pub(super) fn reciprocal_rank(positive: f64, negatives: &[f64]) -> f64 {
    let beaten: usize =
        negatives.iter().map(|&x| usize::from(x < positive) + usize::from(x <= positive)).sum();
    1.0 / (1.0 + negatives.len() as f64 - beaten as f64 / 2.0)
}
