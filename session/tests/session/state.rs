//! What lasts between runs, what threads share, and what a failed run leaves behind.

use std::thread;

use session::build::GraphBuilder;
use session::ndtensor::ByteString;
use session::{DType, Error, Request, Result, RunOptions, Session, Tensor};

#[test]
fn each_session_keeps_its_own_variables_between_runs() -> Result<()> {
    let g = GraphBuilder::new();
    let (add, init) = (g.variable("count", 10).assign_add(1), g.initializer());
    let (first, second) = (g.session()?, g.session()?);
    let message = add.eval(&first).unwrap_err().to_string();
    assert!(message.contains("'count' is uninitialized"), "{message}");

    init.run(&first)?;
    init.run(&second)?;
    assert_eq!(add.eval(&first)?, Tensor::scalar(11));
    assert_eq!(add.eval(&first)?, Tensor::scalar(12));
    assert_eq!(add.eval(&second)?, Tensor::scalar(11));
    Ok(())
}

#[test]
fn a_prepared_request_freezes_what_it_reads_and_still_sees_every_assignment() -> Result<()> {
    let g = GraphBuilder::new();
    let (weight, new) = (g.variable("weight", 1), g.placeholder("new", DType::I32, &[]));
    let [_, sum] = g.while_loop(
        [g.constant(0), g.constant(0)],
        |[turn, _]| turn.less(3),
        |[turn, sum]| [turn + 1, sum + weight.read()],
    );
    let (request, assign) = (Request::new().fetch(sum.name()?), weight.assign(new));
    let (init, session) = (g.initializer(), g.session()?);
    let prepared = session.prepare(&request)?;
    let reads_the_variable = || -> Result<bool> {
        let (_, profile) = prepared.profile(&[], &RunOptions::new())?;
        Ok(profile.events().iter().any(|event| event.op() == "ReadVariableOp"))
    };

    init.run(&session)?;
    assert!(!reads_the_variable()?);
    for value in 2..20 {
        assign.eval_with(&session, &[(new, Tensor::scalar(value))])?;
        assert_eq!(prepared.run(&[])?, [Tensor::scalar(3 * value)]);
    }
    assert!(reads_the_variable()?, "a variable that keeps changing must stop costing new plans");
    Ok(())
}

#[test]
fn eight_threads_get_what_one_thread_gets_and_lose_no_update() -> Result<()> {
    const RUNS: i32 = 10;
    let g = GraphBuilder::new();
    let values = (0..64 * 64).map(|at| (at as f32).sin() / 8.0).collect();
    let weights = g.variable("weights", Tensor::from_vec(&[64, 64], values).unwrap());
    let (x, count) = (g.placeholder("x", DType::F32, &[-1, 64]), g.variable("count", 0));
    let [_, y] = g.while_loop(
        [g.constant(0), x],
        |[turn, _]| turn.less(4),
        |[turn, y]| [turn + 1, y.matmul(weights.read()).sin()],
    );
    let request = Request::new().feed("x").fetch(y.name()?).target(count.assign_add(1).name()?);
    let (total, init, session) = (count.read(), g.initializer(), g.session()?);
    init.run(&session)?;

    let run = |rows: usize| {
        session.prepare(&request)?.run(&[Tensor::full(&[rows, 64], rows as f32).unwrap()])
    };
    let alone = (1..=8).map(run).collect::<Result<Vec<_>>>()?;
    thread::scope(|scope| {
        for (rows, expected) in (1..).zip(&alone) {
            scope.spawn(move || (0..RUNS).for_each(|_| assert_eq!(&run(rows).unwrap(), expected)));
        }
    });
    assert_eq!(total.eval(&session)?, Tensor::scalar(8 + 8 * RUNS));
    Ok(())
}

#[test]
fn a_failed_run_names_its_node_and_callers_and_leaves_the_session_usable() -> Result<()> {
    let g = GraphBuilder::new();
    let x = g.placeholder("x", DType::F32, &[-1, -1]);
    let square = |y| g.cond(x.size().greater(0), || [x.matmul(y).named("square")], || [y]);
    let [_, y] = g.while_loop(
        [g.constant(0), x],
        |[turn, _]| turn.less(2),
        |[turn, y]| [turn + 1, square(y)[0]],
    );
    for optimize in [true, false] {
        let session = Session::builder().optimize(optimize).build(g.model()?)?;
        let run =
            |shape: &[usize]| y.eval_with(&session, &[(x, Tensor::full(shape, 2f32).unwrap())]);
        let Err(Error::Node(fault)) = run(&[2, 3]) else { panic!("the product must fail") };
        assert_eq!((&*fault.node, &*fault.op), ("square", "MatMul"));
        assert!(fault.operands.iter().all(|operand| operand.ends_with("[2, 3]")), "{fault}");
        assert_eq!((fault.operands.len(), fault.callers.len()), (2, 2), "{fault}");
        assert_eq!(run(&[1, 1])?, Tensor::full(&[1, 1], 8f32).unwrap());
    }
    Ok(())
}

#[test]
fn a_model_reads_only_files_in_its_own_folder() -> Result<()> {
    let outer = tempfile::tempdir().unwrap();
    let folder = outer.path().join("model");
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("inside.txt"), "inside").unwrap();
    std::fs::write(outer.path().join("outside.txt"), "outside").unwrap();
    let g = GraphBuilder::new();
    let name = g.placeholder("name", DType::String, &[]);
    let contents = g.op("ReadFile").input(name).output();
    g.save(folder.join("graph.pb"))?;

    let text = |text: &str| Tensor::scalar(ByteString::from(text));
    let read = |session: &Session, file: &str| contents.eval_with(session, &[(name, text(file))]);
    let session = Session::load(folder.join("graph.pb"))?;
    assert_eq!(read(&session, "inside.txt")?, text("inside"));
    for file in ["../outside.txt", outer.path().join("outside.txt").to_str().unwrap()] {
        let message = read(&session, file).unwrap_err().to_string();
        assert!(message.contains("outside the model's folder"), "{message}");
    }
    assert!(read(&g.session()?, folder.join("inside.txt").to_str().unwrap()).is_err());
    Ok(())
}
