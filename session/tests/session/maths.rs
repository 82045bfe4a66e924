//! Mathematical ops, against their definitions written out and against TensorFlow's results.

use std::f64::consts::TAU;

use session::build::{GraphBuilder, Output};
use session::ndtensor::Complex64;
use session::{DType, Result, Session, Tensor};

/// Numbers between -1 and 1 in no evident order.
fn scattered(shape: &[usize], salt: usize) -> Tensor {
    let at = |index: usize| ((index * index * 7 + salt * 13) % 31) as f64 / 16.0 - 0.95;
    Tensor::from_vec(shape, (0..shape.iter().product()).map(at).collect()).unwrap()
}

fn numbers(tensor: &Tensor) -> Vec<Complex64> {
    tensor.cast(DType::C128).unwrap().to_vec().unwrap()
}

#[track_caller]
fn assert_close(got: &Tensor, wanted: &Tensor) {
    let is_close = |(x, y): (&Complex64, Complex64)| (x - y).norm() <= 2e-5 * (1.0 + y.norm());
    let holds = got.len() == wanted.len() && numbers(got).iter().zip(numbers(wanted)).all(is_close);
    assert!(holds, "{:?} is not {:?}", numbers(got), numbers(wanted));
}

#[track_caller]
fn check(g: &GraphBuilder, output: Output<'_>, wanted: &[f64]) {
    let got = output.eval(&g.session().unwrap()).unwrap();
    assert_close(&got, &Tensor::vector(wanted.to_vec()));
}

/// Adds up every choice of a place for each letter.
fn naive_einsum(terms: &[&str], operands: &[Tensor], output: &str) -> Tensor {
    const LETTERS: &str = "abcde";
    let len = |term: &str| shape_of(term).iter().product::<usize>();
    let mut sums = vec![0.0; len(output)];
    let used: String = LETTERS.chars().filter(|&letter| terms.concat().contains(letter)).collect();
    for choice in 0..len(&used) {
        let place = |letter| choice / len(&used[..used.find(letter).unwrap()]) % size_of(letter);
        let at =
            |term: &str| term.chars().fold(0, |at, letter| at * size_of(letter) + place(letter));
        let factor = |(term, x): (&&str, &Tensor)| x.as_slice::<f64>().unwrap()[at(term)];
        sums[at(output)] += terms.iter().zip(operands).map(factor).product::<f64>();
    }
    Tensor::from_vec(&shape_of(output), sums).unwrap()
}

fn size_of(letter: char) -> usize {
    [2, 3, 4, 1, 5][letter as usize - 'a' as usize]
}

fn shape_of(term: &str) -> Vec<usize> {
    term.chars().map(size_of).collect()
}

#[test]
fn einsum_matches_its_definition() -> Result<()> {
    let equations = "abc,cde->abde abce,ced->abd aecd,abcd->acbe acbe,aecd->abcd ab,cb->ca \
        ...c,ce->...e ...ce,...ed->...cd ...ce,e->c... cc->c cbc-> abc,ce->e a,b->ba ab,ab-> \
        ab,ce,bc->ea ,ab->ab";
    for (equation, optimizes) in equations.split_whitespace().flat_map(|x| [(x, true), (x, false)])
    {
        let spelt_out = equation.replace("...", "ab");
        let (terms, output) = spelt_out.split_once("->").unwrap();
        let terms: Vec<&str> = terms.split(',').collect();
        let operands: Vec<_> =
            terms.iter().zip(1..).map(|(x, i)| scattered(&shape_of(x), i)).collect();

        // The first operand is fed, and the others are weights.
        let g = GraphBuilder::new();
        let fed = g.placeholder_of_any_shape("x", DType::F32);
        let weights = operands[1..].iter().map(|x| g.constant(x.cast(DType::F32).unwrap()));
        let inputs = [fed].into_iter().chain(weights);
        let _ = g.op("Einsum").inputs(inputs).attr("equation", equation).output().named("y");
        let session = Session::builder().optimize(optimizes).build(g.model()?)?;
        let prepared = session.prepare(&session::Request::new().feed("x").fetch("y"))?;
        let got = prepared.run(&operands[..1])?.remove(0);
        assert_eq!(got.shape(), shape_of(output), "{equation}");
        assert_close(&got, &naive_einsum(&terms, &operands, output));
    }
    Ok(())
}

#[test]
fn real_transform_matches_its_definition_and_comes_back() -> Result<()> {
    for len in [1, 2, 7, 12] {
        let (g, signal) = (GraphBuilder::new(), scattered(&[len], 1));
        let op = |name, x| g.op(name).input(x).input([len as i32]).attr("Treal", DType::F64);
        let spectrum =
            op("RFFT", g.constant(signal.clone())).attr("Tcomplex", DType::C128).output();
        let back = op("IRFFT", spectrum).output();
        let bin = |k: usize| -> Complex64 {
            let turn = |t: usize| Complex64::cis(-TAU * (k * t) as f64 / len as f64);
            numbers(&signal).iter().enumerate().map(|(t, x)| x * turn(t)).sum()
        };
        let session = g.session()?;
        assert_close(&spectrum.eval(&session)?, &Tensor::vector((0..=len / 2).map(bin).collect()));
        assert_close(&back.eval(&session)?, &signal);
    }
    Ok(())
}

#[test]
fn factors_multiply_back() -> Result<()> {
    for (rows, columns, is_complex) in [(4, 4, false), (5, 3, true), (2, 6, true), (3, 1, false)] {
        let g = GraphBuilder::new();
        let mut a = g.constant(scattered(&[2, rows, columns], 1));
        if is_complex {
            let parts = g.op("Complex").input(a).input(scattered(&[2, rows, columns], 2));
            a = parts.attr("Tout", DType::C128).output();
        }
        let product = |x, y, adj_x: bool, adj_y: bool| {
            g.op("BatchMatMulV2")
                .inputs::<Output<'_>>([x, y])
                .attr("adj_x", adj_x)
                .attr("adj_y", adj_y)
                .output()
        };
        let sandwich = |left, values, right| {
            let diagonal = g.op("MatrixDiag").inputs::<Output<'_>>([values]).output();
            product(product(left, diagonal, false, false), right, false, true)
        };
        let [q, r] = g.op("Qr").input(a).attr("full_matrices", true).outputs();
        let [singular, u, v] = g.op("Svd").input(a).outputs();
        let gram = product(a, a, rows > columns, rows <= columns);
        let [values, vectors] = g.op("SelfAdjointEigV2").input(gram).outputs();
        let lower = g.op("Cholesky").input(gram).output();
        let inverse = g.op("MatrixInverse").input(gram).output();
        let pairs = [
            (product(q, r, false, false), a),
            (product(q, a, true, false), r),
            (sandwich(u, singular, v), a),
            (product(u, u, true, false), product(v, v, true, false)),
            (sandwich(vectors, values, vectors), gram),
            (product(lower, lower, false, true), gram),
            (
                product(inverse, lower, false, false),
                g.op("MatrixSolve").inputs([gram, lower]).output(),
            ),
            (product(gram, inverse, false, false), product(u, u, true, false)),
        ];
        let session = g.session()?;
        for (got, wanted) in pairs {
            assert_close(&got.eval(&session)?, &wanted.eval(&session)?);
        }
    }
    Ok(())
}

#[test]
fn running_sums_and_extremes() {
    let g = GraphBuilder::new();
    let x = g.constant([[1.0f32, 5.0, 5.0], [4.0, -2.0, 3.0]]);
    let along = |name, axis: i32| g.op(name).input(x).input(axis);
    let backwards = along("Cumsum", 1).attr("exclusive", true).attr("reverse", true);
    check(&g, backwards.output(), &[10.0, 5.0, 0.0, 1.0, 3.0, 0.0]);
    check(&g, along("Cumprod", -2).output(), &[1.0, 5.0, 5.0, 4.0, -10.0, 15.0]);
    check(&g, along("ArgMax", 1).output(), &[1.0, 0.0]);
    check(&g, along("ArgMin", 0).output(), &[0.0, 1.0, 1.0]);
}

#[test]
fn segments_and_losses_match_tensorflow() {
    let g = GraphBuilder::new();
    let x = g.constant([[1.0f32, -2.0], [3.0, 4.0], [-5.0, 6.0]]);
    let op = |name, ids: [i32; 3]| g.op(name).input(x).input(ids);
    check(&g, op("SegmentMax", [0, 0, 2]).output(), &[3.0, 4.0, 0.0, 0.0, -5.0, 6.0]);
    check(&g, op("SegmentProd", [0, 0, 2]).output(), &[3.0, -8.0, 1.0, 1.0, -5.0, 6.0]);
    let lowest = f32::MIN.into();
    let unsorted = op("UnsortedSegmentMax", [2, -1, 2]).input(3).output();
    check(&g, unsorted, &[lowest, lowest, lowest, lowest, 1.0, 6.0]);
    check(
        &g,
        op("SparseSegmentSqrtN", [2, 0, 1]).input([0, 0, 1]).output(),
        &[-2.828427, 2.828427, 3.0, 4.0],
    );
    let [loss, gradient] = op("SparseSoftmaxCrossEntropyWithLogits", [1, 1, 0]).outputs();
    check(&g, loss, &[3.048587, 0.313262, 11.000016]);
    check(&g, gradient, &[0.952574, -0.952574, 0.268941, -0.268941, -0.999983, 0.999983]);
    let beta = g.op("Betainc").inputs([[0.5, 2.0, 30.0], [3.0, 2.0, 40.0], [0.2, 0.9, 0.45]]);
    check(&g, beta.output(), &[0.73343, 0.972, 0.644749]);

    let unordered = op("SegmentSum", [1, 0, 2]).output();
    let error = unordered.eval(&g.session().unwrap()).unwrap_err().to_string();
    assert!(error.contains("not increasing"), "{error}");
}

#[test]
fn seeded_numbers_match_tensorflow() {
    let g = GraphBuilder::new();
    let draw = |name| g.op(name).input([5]).input([7, -3]);
    check(
        &g,
        draw("StatelessRandomUniform").output(),
        &[0.434642, 0.065276, 0.747613, 0.148764, 0.589786],
    );
    check(
        &g,
        draw("StatelessRandomNormal").output(),
        &[0.514738, 1.183854, 0.613553, 0.453093, 0.931504],
    );
    check(
        &g,
        draw("StatelessTruncatedNormal").output(),
        &[0.514738, 1.183854, 0.613553, 0.453093, 1.012414],
    );
    check(
        &g,
        draw("StatelessRandomUniformInt").input(-4).input(100).output(),
        &[23.0, 42.0, -4.0, 88.0, 59.0],
    );
}

#[test]
fn a_seeded_session_repeats_its_draws_and_a_run_does_not() -> Result<()> {
    let g = GraphBuilder::new();
    let x = g.op("RandomUniform").input([4]).attr("dtype", DType::F32).output();
    let two_runs = |seed| -> Result<[Tensor; 2]> {
        let session = Session::builder().seed(seed).build(g.model()?)?;
        Ok([x.eval(&session)?, x.eval(&session)?])
    };
    let runs = two_runs(1)?;
    assert_ne!(runs[0], runs[1]);
    assert_eq!(runs, two_runs(1)?);
    assert_ne!(runs, two_runs(2)?);
    Ok(())
}

#[test]
fn gamma_and_poisson_have_their_parameter_as_mean_and_variance() -> Result<()> {
    const COUNT: f64 = 4000.0;
    for (op, rate) in [
        ("RandomGamma", 0.5),
        ("RandomGamma", 9.0),
        ("RandomPoissonV2", 3.0),
        ("RandomPoissonV2", 1e4),
    ] {
        let g = GraphBuilder::new();
        let x = g.op(op).input([COUNT as i32]).input(rate).attr("seed", 1).output();
        let errors: Vec<f64> =
            numbers(&x.eval(&g.session()?)?).iter().map(|x| x.re - rate).collect();
        let (mean, variance) =
            (errors.iter().sum::<f64>(), errors.iter().map(|x| x * x).sum::<f64>());
        assert!((mean / COUNT).abs() < 4.0 * (rate / COUNT).sqrt(), "{op} of {rate}");
        assert!((variance / COUNT / rate - 1.0).abs() < 0.2, "{op} of {rate}");
    }
    Ok(())
}

#[test]
fn speech_ops_match_tensorflow() {
    let g = GraphBuilder::new();
    let audio = (0..96).map(|i| (i * i % 17) as f32 / 17.0 - 0.5).collect();
    let file = g.op("EncodeWav").input(Tensor::from_vec(&[96, 1], audio).unwrap()).input(8000);
    let [audio, rate] = g.op("DecodeWav").input(file.output()).outputs();
    let powers = g.op("AudioSpectrogram").input(audio).attr("window_size", 60).attr("stride", 30);
    let cepstrum = g.op("Mfcc").inputs([powers.attr("magnitude_squared", true).output(), rate]);
    let cepstrum = cepstrum.attr("filterbank_channel_count", 6).attr("dct_coefficient_count", 3);
    check(&g, cepstrum.output(), &[5.982636, -0.846521, -0.237659, 5.989887, -0.815684, -0.249724]);

    let logits = Tensor::from_vec(&[6, 1, 3], (0..18).map(|i| (i * i % 11) as f32 / 4.0).collect());
    let logits = g.constant(logits.unwrap());
    let decoder =
        |name, merges: bool| g.op(name).input(logits).input([6]).attr("merge_repeated", merges);
    let [_, labels, _, cost] = decoder("CTCGreedyDecoder", true).outputs();
    check(&g, labels, &[0.0, 0.0, 0.0]);
    check(&g, cost, &[-10.0]);
    let beam = decoder("CTCBeamSearchDecoder", false).attr("beam_width", 100).attr("top_paths", 1);
    let [_, labels, _, log] = beam.outputs();
    check(&g, labels, &[0.0, 1.0, 0.0]);
    check(&g, log, &[-2.196951]);
}
