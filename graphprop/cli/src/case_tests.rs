//! The conformance cases, run in this process.

use clap::Parser;
use xtask_cases::Case;

/// The cases that are judged by standard output need a process, which `cargo xtask conformance` has.
#[test]
fn each_case_gives_its_frameworks_answer() {
    let cases = ["graph", "networks"]
        .map(|family| Case::find(&xtask_cases::folder().unwrap().join(family)).unwrap());
    for case in cases.iter().flatten().filter(|case| !case.expects_text()) {
        std::env::set_current_dir(&case.folder).unwrap();
        let verdict = case.judge(|args| {
            let cli = crate::Cli::try_parse_from(["graphprop".to_owned()].into_iter().chain(args))?;
            Ok(crate::run(cli).map(|()| Vec::new()).map_err(|error| format!("{error:#}")))
        });
        verdict.unwrap_or_else(|why| panic!("{}: {why:#}", case.name()));
    }
}
