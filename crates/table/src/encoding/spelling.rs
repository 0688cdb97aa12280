//! Decides whether two spellings in a categorical column denote the same level.
//!
//! Spacing, Unicode form and a trailing `.0` never distinguish levels. Case does not distinguish
//! words (`Oslo`, `OSLO`), but does distinguish codes (`AA` and `Aa`, `mPa` and `MPa`).

use unicode_normalization::UnicodeNormalization;

use crate::reader::normalize_whitespace;

/// Shorter runs of letters are codes, such as alleles, grades, units and chemical symbols.
const MIN_WORD_LENGTH: usize = 3;
/// The exceptions to [`MIN_WORD_LENGTH`]: halves of `yes`/`no` and `on`/`off`.
const SHORT_WORDS: [&str; 2] = ["no", "on"];

/// Removes differences of spacing and Unicode form (NFKC), and the `.0` that pandas appends to the
/// integers of a column with missing values.
pub fn normalize_spelling(spelling: &str) -> String {
    let integer = spelling.strip_suffix(".0").filter(|digits| digits.parse::<i64>().is_ok());
    let spelling = integer.unwrap_or(spelling);
    if spelling.is_ascii() {
        normalize_whitespace(spelling)
    } else {
        normalize_whitespace(&spelling.nfkc().collect::<String>())
    }
}

/// Normalizes `spelling`, and converts all of it to lowercase.
pub fn fold_case(spelling: &str) -> String {
    normalize_spelling(spelling).to_lowercase()
}

/// Normalizes `spelling`, and converts its words, but not its codes, to lowercase.
pub fn fold_word_case(spelling: &str) -> String {
    let characters: Vec<char> = normalize_spelling(spelling).chars().collect();
    let fold_token = |token: &[char]| {
        let text = String::from_iter(token);
        if is_word(token) { text.to_lowercase() } else { text }
    };
    characters.chunk_by(|a, b| a.is_alphabetic() == b.is_alphabetic()).map(fold_token).collect()
}

/// Whether `token` is a word in lowercase, uppercase or title case.
fn is_word(token: &[char]) -> bool {
    let has_regular_case = !token.iter().any(|letter| letter.is_lowercase())
        || !token.iter().skip(1).any(|letter| letter.is_uppercase());
    // A genotype or a credit rating repeats every letter: `aabb`, `Aaa`.
    let repeats_every_letter =
        token.chunk_by(|a, b| a.to_lowercase().eq(b.to_lowercase())).all(|run| run.len() > 1);
    let is_long_enough = token.len() >= MIN_WORD_LENGTH
        || SHORT_WORDS.contains(&String::from_iter(token).to_lowercase().as_str());
    has_regular_case && !repeats_every_letter && is_long_enough
}

#[cfg(test)]
mod tests {
    use super::fold_word_case;

    #[test]
    fn case_is_folded_in_words_but_not_in_codes() {
        for (left, right) in [
            ("Oslo", " OSLO "),
            ("New  York", "new york"),
            ("No", "no"),
            ("Côte", "CO\u{302}TE"),
            ("Lyon", "ｌyon"),
            ("Type A", "type A"),
            ("2", "2.0"),
        ] {
            assert_eq!(fold_word_case(left), fold_word_case(right));
        }
        for (left, right) in [
            ("AA", "Aa"),
            ("A", "a"),
            ("AABB", "aabb"),
            ("AAA", "Aaa"),
            ("mPa", "MPa"),
            ("CO", "Co"),
            ("genotype Rr", "genotype rr"),
            ("xKq9", "XkQ9"),
        ] {
            assert_ne!(fold_word_case(left), fold_word_case(right));
        }
    }
}
