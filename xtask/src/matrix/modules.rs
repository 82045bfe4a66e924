//! The shape of the source: how large a crate may be, and that the session's modules form no cycle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::{Outcome, Scope};
use crate::shell;

const MAX_LINES: usize = 15_000;

type Module = Vec<String>;

pub fn check(scope: &Scope) -> Result<Outcome> {
    for package in &scope.packages {
        let sources = sources(&package.folder().join("src"))?;
        let lines: usize = sources.values().map(|text| text.lines().count()).sum();
        ensure!(lines <= MAX_LINES, "{} has {lines} lines, past {MAX_LINES}", package.name);
        if package.folder().starts_with(shell::root().join("session"))
            && let Some(cycle) = find_cycle(&sources)
        {
            bail!("in {}, these import each other: {}", package.name, cycle.join(", "));
        }
    }
    Ok(Outcome::Passed(String::new()))
}

/// The text of each module, without tests and generated code.
fn sources(folder: &Path) -> Result<BTreeMap<Module, String>> {
    let mut sources = BTreeMap::new();
    for file in shell::files_below(folder)? {
        let path = file.strip_prefix(folder)?.with_extension("");
        let mut module: Module = path.iter().map(|part| part.to_string_lossy().into()).collect();
        module.retain(|part| !["mod", "lib", "main"].contains(&&**part));
        let is_written = !module.iter().any(|part| part.ends_with("tests") || part == "generated");
        if is_written && file.extension().is_some_and(|kind| kind == "rs") {
            let text = fs::read_to_string(&file)?;
            let end = text.find("#[cfg(test)]\nmod tests {").unwrap_or(text.len());
            sources.insert(module, text[..end].to_owned());
        }
    }
    Ok(sources)
}

/// A module counts as one with all below it, and is compared with its siblings.
fn find_cycle(sources: &BTreeMap<Module, String>) -> Option<Vec<String>> {
    let mut edges = BTreeSet::new();
    for (user, text) in sources {
        for used in paths(user, text).iter().filter_map(|path| home(sources, path)) {
            let common = user.iter().zip(used).take_while(|(a, b)| a == b).count();
            if common < user.len().min(used.len()) {
                edges.insert([user[..=common].join("::"), used[..=common].join("::")]);
            }
        }
    }
    // An edge that continues no other, or that no other continues, is on no cycle.
    loop {
        let before = edges.clone();
        edges.retain(|[from, to]| {
            before.iter().any(|other| other[1] == *from)
                && before.iter().any(|other| other[0] == *to)
        });
        if edges.len() == before.len() {
            return (!edges.is_empty())
                .then(|| edges.iter().map(|edge| edge.join(" -> ")).collect());
        }
    }
}

/// All paths in the code that start with `crate` or `super`, from the crate's root.
fn paths(module: &Module, text: &str) -> Vec<Module> {
    let code =
        text.lines().filter_map(|line| line.split("//").next()).collect::<Vec<_>>().join(" ");
    let spaced = ["::", "{", "}", ",", ";", "(", ")", "<", ">", "&", "!", "$"]
        .iter()
        .fold(code, |code, mark| code.replace(mark, &format!(" {mark} ")));
    let mut words = spaced.split_whitespace().peekable();
    let mut paths = Vec::new();
    while let Some(first) = words.next() {
        if ["crate", "super"].contains(&first) && words.peek() == Some(&"::") {
            read_tree(first, module.clone(), &mut words, &mut paths);
        }
    }
    paths
}

fn read_tree<'a>(
    word: &str,
    mut path: Module,
    words: &mut std::iter::Peekable<impl Iterator<Item = &'a str>>,
    paths: &mut Vec<Module>,
) {
    match word {
        "crate" => path.clear(),
        "super" => _ = path.pop(),
        "{" => {
            while let Some(word) = words.next().filter(|&word| word != "}") {
                read_tree(word, path.clone(), words, paths);
            }
            return;
        }
        name => path.push(name.into()),
    }
    match words.next_if_eq(&"::").and_then(|_| words.next()) {
        Some(next) => read_tree(next, path, words, paths),
        None => paths.push(path),
    }
}

/// The module that defines what a path names, which may lie below the one that exports it.
fn home<'a>(sources: &'a BTreeMap<Module, String>, path: &[String]) -> Option<&'a Module> {
    let depth = (0..=path.len()).rfind(|&depth| sources.contains_key(&path[..depth]))?;
    let mut below = sources.iter().filter(|(module, _)| module.starts_with(&path[..depth]));
    let Some(name) = path.get(depth) else { return below.next().map(|(module, _)| module) };
    let kinds = ["struct", "enum", "trait", "type", "fn", "const", "static", "macro_rules!"];
    let defines = |line: &str| {
        let words: Vec<_> = line.split([' ', '(', '<', ':', ';']).collect();
        !line.starts_with([' ', '/'])
            && words.windows(2).any(|w| kinds.contains(&w[0]) && w[1] == name)
    };
    below.find(|(_, text)| text.lines().any(defines)).map(|(module, _)| module)
}

#[test]
fn a_cycle_is_found_through_an_export_and_between_folders() {
    let cycle = |last: &str| {
        let files = [
            ("", "pub use b::c::C;"),
            ("a", "use crate::{C};\npub struct A;"),
            ("b", ""),
            ("b/c", last),
        ];
        let module = |path: &str| path.split_terminator('/').map(String::from).collect();
        find_cycle(&files.iter().map(|&(path, text)| (module(path), text.into())).collect())
    };
    assert_eq!(cycle("pub struct C;"), None);
    assert_eq!(cycle("pub struct C(super::super::a::A);").unwrap(), ["a -> b", "b -> a"]);
}
