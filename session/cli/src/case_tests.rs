//! The conformance cases, run in this process.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use clap::Parser;
use expect_test::expect_file;
use graphpass::{Graph, NamedOp, Operator};
use session::Format;
use tensorill_command::Files;
use xtask_cases::Case;

use crate::Command;
use crate::job::Job;

/// Visits each of this command's cases from inside its folder, as its paths start there.
fn for_each_case(folder: &Path, mut visit: impl FnMut(&Case)) {
    static CURRENT_FOLDER: Mutex<()> = Mutex::new(());
    let _alone = CURRENT_FOLDER.lock().unwrap_or_else(PoisonError::into_inner);
    let is_own = |case: &&Case| matches!(case.verb(), "run" | "gradients");
    for case in Case::find(folder).unwrap().iter().filter(is_own) {
        std::env::set_current_dir(&case.folder).unwrap();
        visit(case);
    }
}

fn own_cases() -> std::path::PathBuf {
    xtask_cases::folder().unwrap()
}

fn parse(args: impl IntoIterator<Item = String>) -> Command {
    Command::parse_from(["tensorill".to_owned()].into_iter().chain(args))
}

fn job_of(case: &Case) -> crate::job::Args {
    match parse([case.verb().to_owned()].into_iter().chain(case.selection().cloned())) {
        Command::Run(args) => args.job,
        Command::Gradients(args) => args.job,
        _ => unreachable!("no other verb's case is visited"),
    }
}

fn check_all(flags: &[&str]) {
    let mut failures = String::new();
    for_each_case(&own_cases(), |case| {
        let verdict = case.judge(|args| {
            let outcome =
                parse(args.into_iter().chain(flags.iter().map(|&flag| flag.into()))).run();
            Ok(outcome.map(|()| Vec::new()).map_err(|error| crate::describe(&error)))
        });
        if let Err(why) = verdict {
            writeln!(failures, "{}: {why:#}", case.name()).unwrap();
        }
    });
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn each_case_gives_its_frameworks_answer() {
    check_all(&["--check-facts"]);
}

#[test]
fn each_case_gives_it_unoptimised_too() {
    check_all(&["--check-facts", "--no-optimize"]);
}

#[test]
fn each_rule_has_a_case_with_values() {
    fn note(graph: &Graph<NamedOp>, names: &mut BTreeSet<String>) {
        for op in graph.nodes().map(|node| graph.op(node)) {
            names.insert(format!("{}.{}", op.domain(), op.name()).trim_start_matches('.').into());
            op.bodies().into_iter().for_each(|body| note(body, names));
        }
    }
    let mut tested =
        [Format::TensorFlow, Format::Onnx, Format::TfLite].map(|x| (x, BTreeSet::new()));
    for_each_case(&own_cases(), |case| {
        if case.expects_values() {
            let model = job_of(case).loading.open().unwrap();
            let (_, names) = tested.iter_mut().find(|entry| entry.0 == model.format()).unwrap();
            note(model.graph(), names);
        }
    });
    for (format, tested) in tested {
        let listed = format.supported_ops().flat_map(|(_, ops)| ops);
        let untested: Vec<_> = listed.filter(|&op| !tested.contains(op)).collect();
        assert!(untested.is_empty(), "no case has these ops of {format:?}: {untested:?}");
    }
}

/// A line for each case that `is_chosen`, with how often each kind of step ran.
fn steps_in(folder: &Path, is_chosen: impl Fn(&str) -> bool) -> String {
    let mut lines = String::new();
    for_each_case(folder, |case| {
        let name = case.folder.strip_prefix(folder).unwrap().display().to_string();
        if case.expects_values() && is_chosen(&name) {
            let profile = Job::start(&job_of(case), Files::default()).unwrap().profile().unwrap();
            let mut counts = BTreeMap::<_, usize>::new();
            profile.events().iter().for_each(|event| *counts.entry(event.kernel).or_default() += 1);
            let counts: Vec<_> = counts.iter().map(|(step, n)| format!("{n} {step}")).collect();
            writeln!(lines, "{name}: {}", counts.join(", ")).unwrap();
        }
    });
    lines
}

#[test]
fn small_models_fuse_into_the_recorded_steps() {
    let words = ["keras", "digits", "quantised", "pyramid", "block", "attention", "half", "conv"];
    let steps = steps_in(&own_cases(), |name| words.iter().any(|word| name.contains(word)));
    expect_file![concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/steps.txt")].assert_eq(&steps);
}

#[test]
#[ignore = "needs the models that `cargo xtask bench` builds; `cargo xtask test` runs it if they are there"]
fn real_models_fuse_into_the_recorded_steps() {
    let folder = std::env::var_os("REAL_MODELS").expect("REAL_MODELS names their folder");
    // These are built only when they are timed, so a machine may have the others without them.
    let is_optional = |name: &str| name.starts_with("tf-train-") || name.starts_with("tflite-");
    let steps = steps_in(folder.as_ref(), |name| !is_optional(name));
    expect_file![concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/real-steps.txt")]
        .assert_eq(&steps);
}
