//! Casts, against NumPy's results and the stated rules.

use ndtensor::{DType, Element, Tensor, bf16, f16};

use crate::support::{assert_refused, counting};

fn cast<S: Element, T: Element>(values: &[S]) -> Vec<T> {
    Tensor::vector(values.to_vec()).cast(T::DTYPE).unwrap().into_vec().unwrap()
}

#[cfg(feature = "npy")]
#[test]
fn every_pair_agrees_with_numpy() {
    let arrays = crate::support::fixture("casts");
    let (sources, targets) = arrays.split_at(14);
    assert_eq!(targets.len(), 14);
    for (to, expected) in targets {
        let mut start = 0;
        for (from, source) in sources {
            let expected = expected.rows(start..start + source.len()).unwrap();
            assert_eq!(source.cast(expected.dtype()).unwrap(), expected, "{from} {to}");
            start += source.len();
        }
    }
}

#[test]
fn long_tensors_survive_every_pair() {
    let bits = Tensor::vector((0..1000).map(|n| n % 7 == 0).collect());
    let numbers = || DType::ALL.iter().filter(|&&dtype| dtype != DType::String);
    for (&first, &second) in numbers().flat_map(|first| numbers().map(move |then| (first, then))) {
        let back = bits.cast(first).unwrap().cast(second).unwrap().cast(DType::Bool).unwrap();
        assert_eq!(back, bits, "{first} to {second}");
    }
}

#[test]
fn floats_out_of_range_give_the_minimum() {
    let wild = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1e30, -1e30];
    assert_eq!(cast::<_, i32>(&wild), [i32::MIN; 5]);
    assert_eq!(cast::<_, i32>(&wild.map(f64::from)), [i32::MIN; 5]);
    assert_eq!(cast::<_, i64>(&wild), [i64::MIN; 5]);
    assert_eq!(cast::<_, u8>(&wild), [0; 5]);
    assert_eq!(cast::<_, bool>(&wild), [true; 5]);
    assert_eq!(cast::<f32, i32>(&[2147483520.0, 2147483648.0]), [2147483520, i32::MIN]);
    assert_eq!(cast::<f64, u32>(&[4e9]), [4_000_000_000]);
    assert_eq!(cast::<f64, u64>(&[1e19]), [10_000_000_000_000_000_000]);
}

/// Checks the midpoint of each two neighbouring values, and the doubles on either side of it.
fn check_rounding<T: Element + Copy + Into<f64>>(from_bits: fn(u16) -> T, largest: u16) {
    let (mut values, mut expected) = (Vec::new(), Vec::new());
    for bits in 0..largest {
        let middle = (from_bits(bits).into() + from_bits(bits + 1).into()) / 2.0;
        values.extend([middle.next_down(), middle, middle.next_up(), -middle.next_up()]);
        expected.extend([bits, bits + bits % 2, bits + 1, 0x8000 | (bits + 1)].map(from_bits));
    }
    assert!(cast::<f64, T>(&values) == expected);
}

#[test]
fn short_floats_are_rounded_once() {
    check_rounding(f16::from_bits, f16::MAX.to_bits());
    check_rounding(bf16::from_bits, bf16::MAX.to_bits());
    assert_eq!(cast::<f64, bf16>(&[1e300, 1e-300]), [bf16::INFINITY, bf16::ZERO]);
    assert!(cast::<f64, f16>(&[f64::NAN])[0].is_nan());

    let past_a_tie = (1i64 << 40) + (1 << 32) + 1;
    assert_eq!(cast::<i64, bf16>(&[past_a_tie])[0].to_f64(), ((1i64 << 40) + (1 << 33)) as f64);
}

#[test]
fn vector_loops_agree_with_single_conversions() {
    let singles: Vec<_> = (0..=u32::MAX).step_by(40_009).map(f32::from_bits).collect();
    let halves: Vec<_> = singles.iter().map(|&x| f16::from_f32_const(x)).collect();
    let widened: Vec<_> = halves.iter().map(|x| x.to_f32_const()).collect();
    let [singles, halves, widened] =
        [Tensor::vector(singles), Tensor::vector(halves), Tensor::vector(widened)];
    assert_ne!(singles.len() % 8, 0);
    assert!(singles.cast(DType::F16).unwrap().is_close(&halves, 0.0, 0.0));
    assert!(halves.cast(DType::F32).unwrap().is_close(&widened, 0.0, 0.0));
}

#[test]
fn cast_into_keeps_the_shape_of_its_target() {
    let mut target = Tensor::zeros(DType::F64, &[2, 3]).unwrap();
    counting(DType::U16, &[6]).cast_into(&mut target).unwrap();
    assert_eq!(target, counting(DType::F64, &[2, 3]));
    assert_refused(counting(DType::U16, &[5]).cast_into(&mut target), "6 elements, but 5");
}

#[test]
fn strings_are_not_numbers() {
    assert_refused(counting(DType::String, &[2]).cast(DType::I32), "string to int32");
    assert_refused(counting(DType::I32, &[0]).cast(DType::String), "int32 to string");
}
