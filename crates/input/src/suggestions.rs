//! What a user may have meant by an unknown word.

/// Above this Jaro-Winkler similarity, one word is taken for a slip of the other.
const LEAST_SIMILARITY: f64 = 0.8;

const LONGEST_SLIP: usize = 64;

/// The one of `choices` of which an unknown `word` is likely a slip.
pub fn nearest<'a>(word: &str, choices: &[&'a str]) -> Option<&'a str> {
    if word.len() > LONGEST_SLIP {
        return None;
    }
    let similarity =
        |choice: &str| strsim::jaro_winkler(&word.to_lowercase(), &choice.to_lowercase());
    let is_one_slip = |choice: &str| word.len() > 2 && strsim::osa_distance(word, choice) == 1;
    let is_likely = |choice: &&str| similarity(choice) > LEAST_SIMILARITY || is_one_slip(choice);
    choices.iter().copied().filter(is_likely).max_by(|a, b| similarity(a).total_cmp(&similarity(b)))
}

/// The end of a message about an unknown `word`: the nearest of the `choices`, and all of them.
pub fn suggest(word: &str, choices: &[&str]) -> String {
    let guess = nearest(word, choices).map(|choice| format!("; did you mean `{choice}`?"));
    guess.unwrap_or_default() + &menu(choices)
}

/// The end of a message that lists the `choices`.
pub fn menu(choices: &[&str]) -> String {
    format!("\nchoose from: {}", choices.join(", "))
}
