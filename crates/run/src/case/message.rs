//! Serde's complaints, put in the user's terms.

use haloflux_input::{menu, suggest};

/// The keys that a `complaint` about an unknown key offers in its place.
pub(super) fn known_keys(complaint: &str) -> Vec<String> {
    let listing = complaint.strip_prefix("unknown field").unwrap_or_default();
    quoted(listing).skip(1).map(str::to_owned).collect()
}

/// Serde's `complaint` about the dotted `key`. `homes` gives the keys that a word may stand for.
pub(super) fn reword(key: &str, complaint: &str, homes: impl Fn(&str) -> Vec<String>) -> String {
    let elsewhere = |word: &str| Some(homes(word).join("` or `")).filter(|keys| !keys.is_empty());
    let words: Vec<&str> = quoted(complaint).collect();
    let is = |start: &str| complaint.starts_with(start);
    // Deeper down, as in an inlet, a word such as `speed` has a meaning of its own.
    let is_outermost = key.matches('.').count() == 1;
    match (&words[..], complaint.rsplit_once(", expected ")) {
        ([word, choices @ ..], _) if is("unknown field") => match elsewhere(word) {
            Some(keys) if is_outermost => {
                format!("unknown key `{key}`; did you mean `{keys}`?{}", menu(choices))
            }
            _ => format!("unknown key `{key}`{}", suggest(word, choices)),
        },
        ([word, choices @ ..], _) if is("unknown variant") => {
            format!("`{key}`: unknown choice `{word}`{}", suggest(word, choices))
        }
        ([word], _) if is("missing field") => format!("`{key}` needs the key `{word}`"),
        (_, Some((_, expected))) if is("invalid type") || is("invalid value") => {
            let found =
                complaint.split_once(": ").and_then(|(_, rest)| rest.rsplit_once(", expected"));
            let home = key.rsplit('.').next().filter(|_| expected == "unit").and_then(elsewhere);
            let hint = home.map(|home| format!("; its keys go in `{home}`")).unwrap_or_default();
            let found = plain(found.map_or("", |(found, _)| found));
            format!("`{key}`: expected {}, found {found}{hint}", plain(expected))
        }
        _ => format!("`{key}`: {complaint}"),
    }
}

fn quoted(complaint: &str) -> impl Iterator<Item = &str> {
    complaint.split('`').skip(1).step_by(2)
}

/// Rust's word for a type, in the words of TOML.
fn plain(kind: &str) -> &str {
    match kind {
        "u8" => "a whole number from 0 to 255",
        "u32" | "u64" | "usize" => "a whole number, 0 or more",
        "f64" => "a number",
        "a sequence" | "sequence" => "a list in [brackets]",
        "path string" => "a path in quotes",
        "unit" => "a bare name, with no keys",
        _ if kind == "map" || kind.starts_with("struct ") => "a table",
        _ => kind.trim_start_matches("floating point ").trim_start_matches("integer "),
    }
}
