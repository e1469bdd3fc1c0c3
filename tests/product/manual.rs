//! The README and the pages under `docs/` say what the product does.

use std::f64::consts::TAU;
use std::fs;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use crate::harness::*;
use crate::surfaces::{binary, cuboid};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Each page's path and text.
pub fn pages() -> Vec<(PathBuf, String)> {
    let docs =
        fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = ["README.md", "ARCHITECTURE.md"]
        .map(|name| Path::new(ROOT).join(name))
        .into_iter()
        .chain(docs);
    let pages = paths.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// The text of each block of code in this language.
pub fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// A scratch folder with the shipped cases, and with each file that the manual calls the reader's own.
pub fn reader_s_folder() -> Scratch {
    let scratch = Scratch::new();
    for entry in fs::read_dir(CASES).unwrap().map(Result::unwrap) {
        scratch.write(
            &format!("cases/{}", entry.file_name().display()),
            fs::read(entry.path()).unwrap(),
        );
    }
    scratch.write("aorta.stl", binary("a square duct", &cuboid([0.0; 3], [20.6, 41.2, 20.6])));
    scratch.write("mine.su2", ring("airfoil", |_| "farfield"));
    scratch.write(
        "my.msh",
        ring("cylinder", |quarter| ["outlet", "walls", "inlet", "walls"][quarter]),
    );
    scratch.write(
        "rock.raw",
        Vec::from_iter((0..128 * 128 * 128).map(|voxel| u8::from(voxel / 128 % 128 >= 20))),
    );
    scratch
}

/// A mesh in SU2's format round (0.2, 0.2). `outer` names the quarters that face +x, +y, -x and -y.
fn ring(inner: &str, outer: fn(usize) -> &'static str) -> String {
    const ROUND: usize = 32;
    const ACROSS: usize = 8;
    let node = |layer: usize, nth: usize| layer * ROUND + nth % ROUND;
    let mut text = format!("NDIME= 2\nNELEM= {}\n", ROUND * ACROSS);
    for (layer, nth) in (0..ROUND * ACROSS).map(|cell| (cell / ROUND, cell % ROUND)) {
        let [a, b, c, d] =
            [(0, 0), (1, 0), (1, 1), (0, 1)].map(|(out, on)| node(layer + out, nth + on));
        text += &format!("9 {a} {b} {c} {d}\n");
    }
    text += &format!("NPOIN= {}\n", node(ACROSS + 1, 0));
    for point in 0..node(ACROSS + 1, 0) {
        let radius = 0.05 + 0.15 * (point / ROUND) as f64 / ACROSS as f64;
        let (sine, cosine) = (TAU * (point as f64 / ROUND as f64 - 0.125)).sin_cos();
        text += &format!("{} {}\n", 0.2 + radius * cosine, 0.2 + radius * sine);
    }
    let mut markers = std::collections::BTreeMap::<_, Vec<_>>::new();
    for (layer, nth) in (0..ROUND).flat_map(|nth| [(0, nth), (ACROSS, nth)]) {
        let name = if layer == 0 { inner } else { outer(4 * nth / ROUND) };
        markers.entry(name).or_default().push(format!(
            "3 {} {}\n",
            node(layer, nth),
            node(layer, nth + 1)
        ));
    }
    text += &format!("NMARK= {}\n", markers.len());
    markers.iter().fold(text, |text, (name, lines)| {
        text + &format!("MARKER_TAG= {name}\nMARKER_ELEMS= {}\n", lines.len()) + &lines.concat()
    })
}

#[test]
fn every_case_in_the_manual_runs() {
    let (scratch, mut count) = (reader_s_folder(), 0);
    for (_, page) in pages() {
        for block in blocks(&page, "toml") {
            // A block that says nothing of a fluid adds to a plain box.
            let mut case: Table = block.parse().unwrap();
            if !block.contains("viscosity")
                && !["rock", "hydro"].iter().any(|solver| case.contains_key(*solver))
            {
                let lbm = case.entry("lbm").or_insert(Value::Table(Table::new()));
                lbm.as_table_mut()
                    .unwrap()
                    .extend(toml::toml! { cells = [256, 256] tau = 0.8 speed = 0.05 });
            }
            scratch.write("manual.toml", case.to_string());
            assert_eq!(scratch.summary("run manual.toml --steps 2")["steps"], 2, "{block}");
            count += 1;
        }
    }
    assert!(count >= 5);
}

#[test]
fn the_readme_shows_the_heat_example_as_it_is() {
    let readme = include_str!("../../README.md");
    assert_eq!(Vec::from_iter(blocks(readme, "rust")), [include_str!("../../examples/heat.rs")]);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words
            .replace(|letter: char| !letter.is_alphanumeric() && letter != '-' && letter != '_', "")
    };
    for (path, page) in pages() {
        let prose = String::from_iter(page.split("```").step_by(2));
        let links = [("](", ')'), ("src=\"", '"')].into_iter().flat_map(|(start, end)| {
            prose.split(start).skip(1).map(move |rest| rest.split(end).next().unwrap())
        });
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(
                target.exists() && (heading.is_empty() || has_heading()),
                "{link} in {}",
                path.display()
            );
        }
    }
}

#[test]
fn every_key_of_a_case_is_in_the_manual() {
    let manual = String::from_iter(pages().into_iter().map(|page| page.1));
    let code = Vec::from_iter(manual.split('`').skip(1).step_by(2)).join(" ");
    let words = std::collections::BTreeSet::from_iter(
        code.split(|letter: char| !letter.is_alphanumeric() && letter != '_'),
    );
    let schema: serde_json::Value =
        serde_json::from_str(include_str!("../../docs/case.schema.json")).unwrap();
    let tables = schema["definitions"]
        .as_object()
        .unwrap()
        .values()
        .filter_map(|table| table["properties"].as_object());
    // The manual names a few of the six sides, "and so on".
    let is_side = |key: &str| key.ends_with("_min") || key.ends_with("_max");
    let missing = Vec::from_iter(
        tables
            .flat_map(|table| table.keys())
            .filter(|key| !words.contains(key.as_str()) && !is_side(key)),
    );
    assert!(missing.is_empty(), "{missing:?}");
}
