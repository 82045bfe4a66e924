//! The builder's random tensors, against the moments that their formulas give.

use session::Result;
use session::build::GraphBuilder;

#[test]
fn draws_have_their_mean_variance_and_bounds() -> Result<()> {
    let g = GraphBuilder::new();
    g.set_seed(0);
    // 900 inputs and 450 outputs.
    let filter = &[3, 3, 100, 50];
    let (glorot, he) = (2.0 / 1350f32, 2.0 / 900f32);
    let cases = [
        (g.random_uniform(&filter[..], 1, 4), 2.5, 0.75, 1.5),
        (g.random_normal(&filter[..], -1, 2), -1.0, 4.0, f32::INFINITY),
        (g.truncated_normal(&filter[..], 5, 1), 5.0, 0.7737, 2.0),
        (g.glorot_uniform(filter), 0.0, glorot, (3.0 * glorot).sqrt()),
        (g.glorot_normal(filter), 0.0, glorot, 2.274 * glorot.sqrt()),
        (g.he_uniform(filter), 0.0, he, (3.0 * he).sqrt()),
        (g.he_normal(filter), 0.0, he, 2.274 * he.sqrt()),
        (g.ones(&filter[..]).dropout(0.2), 1.0, 0.25, 1.0),
        (g.ones(&filter[..]).dropout_at(0.2, 3), 1.0, 0.25, 1.0),
    ];
    let session = g.session()?;
    for (index, (draws, mean, variance, reach)) in cases.into_iter().enumerate() {
        let draws = draws.eval(&session)?;
        let offsets = draws.as_slice::<f32>()?.iter().map(|draw| draw - mean);
        let moment =
            |power| offsets.clone().map(|d| d.powi(power)).sum::<f32>() / draws.len() as f32;
        assert!(moment(1).abs() < 0.03 * variance.sqrt(), "case {index}");
        assert!((moment(2) / variance - 1.0).abs() < 0.03, "case {index}");
        assert!(offsets.clone().all(|offset| offset.abs() <= reach * 1.0001), "case {index}");
    }
    Ok(())
}

#[test]
fn a_seed_repeats_sessions_but_not_ops_or_runs() -> Result<()> {
    let g = GraphBuilder::new();
    let unseeded = g.he_normal(&[8]);
    g.set_seed(0);
    let [a, b] = [(); 2].map(|()| g.he_normal(&[8]));
    let (first, second) = (g.session()?, g.session()?);
    let drawn = a.eval(&first)?;
    assert_eq!(a.eval(&second)?, drawn);
    assert_ne!(a.eval(&first)?, drawn);
    assert_ne!(b.eval(&first)?, drawn);
    assert_ne!(unseeded.eval(&first)?, unseeded.eval(&second)?);
    Ok(())
}
