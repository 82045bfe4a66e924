//! How the optimisers' steps share variables. The conformance cases check their values.

use std::thread;

use session::{Format, Model, Result, Session, Tensor};

/// Variables `a` and `b` that start as ones, and steps named by the two that they take.
fn session() -> Result<Session> {
    let float = "value { type: DT_FLOAT }";
    let mut text = format!(
        r#"node {{ name: "one" op: "Const" attr {{ key: "dtype" {float} }}
           attr {{ key: "value" value {{ tensor {{ dtype: DT_FLOAT float_val: 1 }} }} }} }}"#
    );
    for name in ["a", "b"] {
        text += &format!(
            r#"node {{ name: "{name}" op: "VariableV2" attr {{ key: "dtype" {float} }}
                       attr {{ key: "shape" value {{ shape {{}} }} }} }}
               node {{ name: "set_{name}" op: "Assign" input: ["{name}", "one"]
                       attr {{ key: "T" {float} }} }}"#
        );
    }
    for (x, sum) in [("a", "b"), ("b", "a"), ("a", "a")] {
        text += &format!(
            r#"node {{ name: "{x}{sum}" op: "ApplyMomentum" attr {{ key: "T" {float} }}
                       input: ["{x}", "{sum}", "one", "one", "one"] }}"#
        );
    }
    Session::new(Model::from_bytes(Format::TensorFlow, text)?)
}

#[test]
fn a_refused_step_changes_nothing() -> Result<()> {
    let session = session()?;
    session.run_targets(&["set_a"])?;
    for (step, cause) in [("aa", "same variable"), ("ab", "'b' is uninitialized")] {
        let message = session.run_targets(&[step]).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(session.run([("one", 1f32)], &["a"])?, [Tensor::scalar(1f32)]);
    Ok(())
}

#[test]
fn steps_that_take_variables_in_opposite_orders_do_not_wait_for_each_other() -> Result<()> {
    let session = &session()?;
    session.run_targets(&["set_a", "set_b"])?;
    thread::scope(|scope| {
        for step in ["ab", "ba"] {
            scope.spawn(move || (0..5000).for_each(|_| session.run_targets(&[step]).unwrap()));
        }
    });
    Ok(())
}
