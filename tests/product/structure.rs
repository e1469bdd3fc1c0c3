//! The layers of `ARCHITECTURE.md`, held against the source.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const SOLVERS: [&str; 6] = ["lbm", "hydro", "fv", "fem", "dns", "rock"];

type ModulePath = Vec<String>;

/// The code of each module under `folder`, without its comments and its tests.
fn modules(folder: &Path, parent: &[String]) -> BTreeMap<ModulePath, String> {
    let mut all = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let is_parent = ["mod", "lib"].contains(&name.as_str());
        let own = if is_parent { parent.to_vec() } else { [parent, &[name]].concat() };
        if path.is_dir() {
            all.extend(modules(&path, &own));
        } else {
            let text = fs::read_to_string(path).unwrap();
            let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            let code = Vec::from_iter(lines.map(|line| line.split("//").next().unwrap()));
            all.insert(own, code.join("\n"));
        }
    }
    all
}

fn crate_modules(name: &str) -> BTreeMap<ModulePath, String> {
    modules(&Path::new(ROOT).join("crates").join(name).join("src"), &[])
}

fn crates() -> Vec<String> {
    let entries = fs::read_dir(Path::new(ROOT).join("crates")).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

/// The path of everything that `code` imports or exports.
fn imports(code: &str) -> Vec<ModulePath> {
    let mut paths = Vec::new();
    for (start, _) in code.match_indices("use ") {
        let before = code[..start].rsplit('\n').next().unwrap().trim();
        if !["", "pub", "pub(crate)", "pub(super)"].contains(&before) {
            continue;
        }
        let statement = code[start + 4..].split(';').next().unwrap();
        // A message may have a line that starts with the word too.
        if statement.contains('"') {
            continue;
        }
        let (mut prefixes, mut path) = (vec![String::new()], String::new());
        for character in statement.chars().chain([',']) {
            match character {
                '{' => prefixes.push(std::mem::take(&mut path).trim().to_owned()),
                ',' | '}' => {
                    if let Some(last) = std::mem::take(&mut path).split_whitespace().next() {
                        paths
                            .push((prefixes.concat() + last).split("::").map(Into::into).collect());
                    }
                    prefixes.truncate(prefixes.len() - usize::from(character == '}'));
                }
                _ => path.push(character),
            }
        }
    }
    paths
}

/// The module that defines what `path` names in the module `from`, if it is in the same crate.
fn definer(
    all: &BTreeMap<ModulePath, String>,
    from: &[String],
    path: &[String],
) -> Option<ModulePath> {
    let child = |parent: &[String], name: &String| {
        Some([parent, std::slice::from_ref(name)].concat()).filter(|own| all.contains_key(own))
    };
    let mut module = from.to_vec();
    for (nth, step) in path.iter().enumerate() {
        match (step.as_str(), child(&module, step)) {
            ("crate", _) => module.clear(),
            ("super", _) => _ = module.pop(),
            (_, Some(own)) => module = own,
            _ if nth == 0 => return None,
            _ => {
                let passed_on =
                    imports(&all[&module]).into_iter().find(|own| own.last() == Some(step));
                let source = passed_on.and_then(|own| definer(all, &module, &own));
                return source.or(Some(module));
            }
        }
    }
    Some(module)
}

/// The modules that take part in a circle of imports among siblings, or that import one.
fn circles(all: &BTreeMap<ModulePath, String>) -> BTreeSet<String> {
    let mut arrows = BTreeSet::new();
    for (from, code) in all {
        for to in imports(code).iter().filter_map(|path| definer(all, from, path)) {
            if let Some(depth) = from.iter().zip(&to).position(|(one, other)| one != other) {
                arrows.insert([from[..=depth].join("::"), to[..=depth].join("::")]);
            }
        }
    }
    loop {
        let (importers, count) = (arrows.iter().map(|[from, _]| from.clone()), arrows.len());
        let importers = BTreeSet::from_iter(importers);
        arrows.retain(|[_, to]| importers.contains(to));
        if arrows.len() == count {
            return importers;
        }
    }
}

#[test]
fn no_modules_import_each_other_but_a_parent_and_its_children() {
    for name in crates() {
        assert_eq!(circles(&crate_modules(&name)), BTreeSet::new(), "in {name}");
    }
    let mut lbm = crate_modules("lbm");
    *lbm.get_mut(&vec!["model".into(), "units".into()]).unwrap() += "\nuse crate::{Lbm};";
    assert!(circles(&lbm).contains("model"), "an import from a higher layer is found");
}

#[test]
fn solvers_import_only_what_the_facade_exports() {
    let exported = imports(&modules(&Path::new(ROOT).join("src"), &[])[&Vec::new()]);
    let mut count = 0;
    for solver in SOLVERS {
        for path in crate_modules(solver).values().flat_map(|code| imports(code)) {
            if path[0].starts_with("haloflux_") {
                let is_public = exported.iter().any(|public| path.starts_with(public));
                assert!(is_public, "{solver} imports {}", path.join("::"));
                count += 1;
            }
        }
    }
    assert!(count > 500);
}

#[test]
fn few_items_are_hidden_from_the_docs() {
    let hidden_in = |name: &String| -> usize {
        crate_modules(name).values().map(|code| code.matches("#[doc(hidden)]").count()).sum()
    };
    assert!(crates().iter().map(hidden_in).sum::<usize>() <= 25);
}
