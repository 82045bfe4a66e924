//! Calling by name, prepared signatures, and variables from outside.

use std::collections::HashMap;

use session::build::GraphBuilder;
use session::ndtensor::npz;
use session::{DType, Error, Request, Result, Session, Signature, Tensor};

use crate::case;

fn arrays(name: &str) -> [Vec<(String, Tensor)>; 2] {
    ["inputs.npz", "expected.npz"].map(|file| npz::load(case(name).join(file)).unwrap())
}

#[test]
fn feeds_come_from_any_collection() -> Result<()> {
    let g = GraphBuilder::new();
    let [a, b] = ["a", "b"].map(|name| g.placeholder(name, DType::I32, &[]));
    let _ = ((a - b).named("y"), g.constant(2).named("two"));
    let (session, two) = (g.session()?, [Tensor::from(2)]);
    let owned = vec![("b".to_owned(), Tensor::from(3)), ("a".to_owned(), 5.into())];
    let map: HashMap<_, _> = owned.iter().cloned().collect();

    assert_eq!(session.run(&[], &["two"])?, two);
    assert_eq!(session.run(&[("a", 5.into()), ("b", 3.into())], &["y"])?, two);
    assert_eq!(session.run(&owned, &["y"])?, two);
    assert_eq!(session.run(&owned[..], &["y"])?, two);
    assert_eq!(session.run(&map, &["y"])?, two);
    assert_eq!(session.run(["a", "b"].into_iter().zip([5, 3]), &["y"])?, two);

    let prepared = session.prepare(&Request::new().feed("a").feed("b").fetch("y"))?;
    assert_eq!(prepared.call(owned)?["y"], two[0]);
    assert!(matches!(prepared.call([("a", 5), ("y", 3)]), Err(Error::UnknownName { .. })));
    let message = prepared.call([("a", 5), ("a", 3)]).unwrap_err().to_string();
    assert!(message.contains("twice"), "{message}");
    Ok(())
}

#[test]
fn a_run_writes_into_a_feed_that_it_was_given() -> Result<()> {
    let g = GraphBuilder::new();
    let _ = (-g.placeholder("x", DType::F32, &[-1])).named("y");
    let (session, x) = (g.session()?, Tensor::from([1f32; 1000]));
    let start = x.as_bytes()?.as_ptr();
    let lent = session.run([("x", &x)], &["y"])?.remove(0);
    assert_eq!((&x, &lent), (&[1f32; 1000].into(), &[-1f32; 1000].into()));
    assert_eq!(session.run([("x", x)], &["y"])?[0].as_bytes()?.as_ptr(), start);
    Ok(())
}

#[test]
fn a_prepared_signature_gives_the_frameworks_answers() -> Result<()> {
    for (name, model) in
        [("tf/savedmodel/keras-mlp", "model"), ("onnx/graph-inputs-with-defaults", "model.onnx")]
    {
        let ([inputs, expected], session) = (arrays(name), Session::load(case(name).join(model))?);
        let whole = session.prepare(&Request::signature(Signature::DEFAULT))?;
        assert_eq!(whole.outputs(), session.model().default_signature()?.outputs());
        let outputs = whole.call(&inputs)?;
        for (name, tensor) in &expected {
            let alone = session.prepare(&Request::signature(Signature::DEFAULT).fetch(name))?;
            let alone = alone.call(&inputs)?;
            assert!(alone.len() == 1 && alone[name].is_close(tensor, 1e-4, 1e-5));
            assert!(outputs[name].is_close(tensor, 1e-4, 1e-5));
        }
    }
    Ok(())
}

#[test]
fn a_prepared_signature_speaks_its_own_names_and_takes_no_others() -> Result<()> {
    let session = Session::load(case("tf/savedmodel/keras-mlp/model"))?;
    let prepared = session.prepare(&Request::signature(Signature::DEFAULT))?;
    let ([input], [output]) = (&prepared.inputs()[..], &prepared.outputs()[..]) else { panic!() };
    for error in [prepared.call(&[]).unwrap_err(), prepared.run(&[true.into()]).unwrap_err()] {
        assert!(matches!(&error, Error::Feed { name, .. } if *name == input.name), "{error}");
    }
    let inner = prepared.call([(&output.tensor, 1f32)]);
    assert!(matches!(inner, Err(Error::UnknownName { kind: "input", .. })));
    let misspelt = session.prepare(&Request::signature(Signature::DEFAULT).fetch("outptu"));
    assert!(
        matches!(misspelt, Err(Error::UnknownName { nearest: Some(name), .. }) if name == output.name)
    );
    Ok(())
}

#[test]
fn a_variable_that_is_set_reaches_a_prepared_request() -> Result<()> {
    for name in ["tf/savedmodel/module-linear", "tf/savedmodel/tf1-ref-variables"] {
        let ([inputs, expected], session) =
            (arrays(name), Session::load(case(name).join("model"))?);
        let prepared = session.prepare(&Request::signature(Signature::DEFAULT))?;
        let is_right = || {
            Ok::<_, Error>(prepared.call(&inputs)?[&expected[0].0].is_close(
                &expected[0].1,
                1e-4,
                1e-5,
            ))
        };
        assert!(is_right()?);

        let variables = session.model().variables();
        let matrix = &variables.iter().find(|spec| spec.fact.rank() == Some(2)).unwrap().name;
        let saved = session.variable(matrix)?;
        for _ in 0..3 {
            session.set_variable(matrix, Tensor::zeros(DType::F64, saved.shape())?)?;
            assert!(!is_right()?);
            session.set_variable(matrix, &saved)?;
            assert!(is_right()?);
        }
        assert!(matches!(session.set_variable(matrix, [1f32]), Err(Error::Feed { .. })));
        assert!(matches!(
            session.variable("nothing"),
            Err(Error::UnknownName { kind: "variable", .. })
        ));
        assert_eq!(session.variable(matrix)?, saved);
    }
    Ok(())
}
