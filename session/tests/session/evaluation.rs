//! Evaluating built graphs, and casting what they are fed.

use session::build::GraphBuilder;
use session::ndtensor::ByteString;
use session::{DType, Error, Request, Result, Session, Tensor};

#[test]
fn matmul_of_constants() -> Result<()> {
    let g = GraphBuilder::new();
    let product = g.constant([[3.0]]).matmul([[2.0]]).named("matmul");
    let result = product.eval(&g.session()?)?;
    assert_eq!(result, Tensor::from_vec(&[1, 1], vec![6f64]).unwrap());
    Ok(())
}

fn substring(text: &str, pos: i32, len: i32) -> Result<String> {
    let g = GraphBuilder::new();
    let part = g.constant(text).substr(pos, len);
    let result = part.eval(&g.session()?)?;
    assert_eq!(result.rank(), 0);
    Ok(String::from_utf8(result.to_scalar::<ByteString>().unwrap().to_vec()).unwrap())
}

#[test]
fn substring_of_a_short_scalar() -> Result<()> {
    assert_eq!(substring("123 heythere 123 ", 4, 8)?, "heythere");
    Ok(())
}

#[test]
fn substring_of_a_long_scalar() -> Result<()> {
    let result = substring(&"a".repeat(30_000), 0, 25_000)?;
    assert_eq!(result.len(), 25_000);
    assert!(result.bytes().all(|byte| byte == b'a'));
    Ok(())
}

#[test]
fn initialiser_of_no_variables_runs_and_gives_nothing() -> Result<()> {
    let g = GraphBuilder::new();
    let init = g.initializer();
    let prepared = g.session()?.prepare(&Request::new().target(init.name()?))?;
    assert_eq!(prepared.run(&[])?, []);
    Ok(())
}

/// Feeds six values to a placeholder of `dtype`, and reshapes them.
fn reshaped(dtype: DType, feed: Tensor) -> Result<Tensor> {
    let g = GraphBuilder::new();
    let input = g.placeholder("input", dtype, &[6]);
    let (output, init) = (input.reshape([2, 3]), g.initializer());
    let session = g.session()?;
    init.run(&session)?;
    let result = output.eval_with(&session, &[(input, feed)])?;
    assert_eq!((result.dtype(), result.shape()), (dtype, &[2, 3][..]));
    Ok(result)
}

fn tenths_above_whole_numbers() -> Tensor {
    Tensor::vector([1f32, 2.0, 3.0, 4.0, 5.0, 6.0].map(|x| x + 0.1).to_vec())
}

#[test]
fn int32_feeds_float32() -> Result<()> {
    let result = reshaped(DType::F32, Tensor::vector(vec![1i32, 2, 3, 4, 5, 6]))?;
    assert_eq!(result.as_slice::<f32>().unwrap(), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    Ok(())
}

#[test]
fn float32_feeds_float64() -> Result<()> {
    let result = reshaped(DType::F64, tenths_above_whole_numbers())?;
    for (got, wanted) in
        result.as_slice::<f64>().unwrap().iter().zip([1.1, 2.1, 3.1, 4.1, 5.1, 6.1])
    {
        assert!((got - wanted).abs() <= 0.001, "{got} is not {wanted}");
    }
    Ok(())
}

#[test]
fn float32_feeds_int64() -> Result<()> {
    let result = reshaped(DType::I64, tenths_above_whole_numbers())?;
    assert_eq!(result.as_slice::<i64>().unwrap(), [1, 2, 3, 4, 5, 6]);
    Ok(())
}

#[test]
fn float32_feeds_uint8() -> Result<()> {
    let result = reshaped(DType::U8, tenths_above_whole_numbers())?;
    assert_eq!(result.as_slice::<u8>().unwrap(), [1, 2, 3, 4, 5, 6]);
    Ok(())
}

#[test]
fn fractions_are_dropped_toward_zero_up_to_the_ends_of_the_range() -> Result<()> {
    let result = reshaped(DType::I8, Tensor::vector(vec![-128.9, -1.9, -0.5, 0.5, 1.9, 127.9]))?;
    assert_eq!(result.as_slice::<i8>().unwrap(), [-128, -1, 0, 0, 1, 127]);
    Ok(())
}

#[test]
fn number_that_an_integer_placeholder_cannot_hold_is_refused() {
    let misfits = [
        (DType::I32, f64::NAN),
        (DType::I64, f64::INFINITY),
        (DType::I64, 2f64.powi(63)),
        (DType::U8, 256.0),
        (DType::U8, -1.0),
    ];
    for (dtype, value) in misfits {
        let error =
            reshaped(dtype, Tensor::vector(vec![0.0, 0.0, value, 0.0, 0.0, 0.0])).unwrap_err();
        assert!(matches!(error, Error::Feed { .. }), "{error}");
        assert_eq!(
            error.to_string(),
            format!("input 'input:0' holds {value}, which {dtype} cannot")
        );
    }
    assert!(reshaped(DType::I32, Tensor::vector(vec![1i64 << 31; 6])).is_err());
}

#[test]
fn casts_can_be_refused_altogether() -> Result<()> {
    let g = GraphBuilder::new();
    let x = g.placeholder("x", DType::F64, &[]);
    let y = x + 1;
    let session = Session::builder().cast_feeds(false).build(g.model()?)?;
    let error = y.eval_with(&session, &[(x, Tensor::scalar(1f32))]).unwrap_err();
    assert_eq!(error.to_string(), "input 'x:0' is float32, but must be float64");
    assert_eq!(y.eval_with(&session, &[(x, Tensor::scalar(1f64))])?, Tensor::scalar(2f64));
    Ok(())
}
