//! Normalizes column names, and finds columns by name or number.

use std::collections::{HashMap, HashSet};

use unicode_normalization::UnicodeNormalization;

use super::error::ErrorKind;
use super::message::{format_names, quote_text};

/// Makes the names of a `header` distinct. An unnamed column is named by its 1-based number, and a
/// duplicate name gets that number appended.
pub fn deduplicate_names(header: &[String]) -> Vec<String> {
    let names: Vec<String> = header.iter().map(|name| normalize_whitespace(name)).collect();
    let mut used_names = HashSet::new();
    let duplicates: HashSet<&String> =
        names.iter().filter(|&name| !used_names.insert(name)).collect();
    let make_distinct = |(name, number): (&String, usize)| {
        let mut distinct = if name.is_empty() { number.to_string() } else { name.clone() };
        while (name.is_empty() || duplicates.contains(name)) && used_names.contains(&distinct) {
            distinct = format!("{distinct} ({number})");
        }
        distinct
    };
    names.iter().zip(1..).map(make_distinct).collect()
}

/// A hash index of column names, for looking up many columns of a wide table.
pub struct NameIndex<'a> {
    names: &'a [String],
    columns_by_key: HashMap<String, Vec<usize>>,
}

impl<'a> NameIndex<'a> {
    pub fn new(names: &'a [String]) -> Self {
        let mut columns_by_key: HashMap<String, Vec<usize>> = HashMap::new();
        for (column, name) in names.iter().enumerate() {
            columns_by_key.entry(normalize_name(name)).or_default().push(column);
        }
        Self { names, columns_by_key }
    }

    /// A name that is a number takes precedence over a 1-based position.
    pub fn find_name_or_number(&self, query: &str) -> Result<usize, ErrorKind> {
        let is_in_range = |number: &usize| (1..=self.names.len()).contains(number);
        match query.trim().parse().ok().filter(is_in_range) {
            Some(number) if !self.columns_by_key.contains_key(&normalize_name(query)) => {
                Ok(number - 1)
            }
            _ => self.find_name(query),
        }
    }

    /// Among several names with the same normalized form, only an exact match is accepted.
    pub fn find_name(&self, query: &str) -> Result<usize, ErrorKind> {
        let names = self.names;
        match self.columns_by_key.get(&normalize_name(query)).map(Vec::as_slice) {
            None => Err(ErrorKind::NoSuchColumn(quote_text(query), format_names(names))),
            Some(&[column]) => Ok(column),
            Some(columns) => {
                let exact_match =
                    columns.iter().find(|&&column| names[column] == normalize_whitespace(query));
                exact_match.copied().ok_or_else(|| {
                    ErrorKind::AmbiguousColumn(
                        quote_text(query),
                        format_names(&select_names(names, columns)),
                    )
                })
            }
        }
    }
}

/// The form in which column names are compared: case-folded, and without spaces, `_` or `#`. A
/// header that is a comment has lost its `#`.
pub fn normalize_name(name: &str) -> String {
    fold_text(name).replace([' ', '_', '#'], "")
}

/// The form in which cluster labels are compared. pandas writes 2 as `2.0` in a column with missing
/// values. Checkpoints contain hashes of this form, so it must not change.
pub fn normalize_cluster_label(label: &str) -> String {
    let integer = label.strip_suffix(".0").filter(|integer| integer.parse::<i64>().is_ok());
    fold_text(integer.unwrap_or(label))
}

/// Normalizes the case, the whitespace and the Unicode form (NFKC) of `text`.
fn fold_text(text: &str) -> String {
    match text.is_ascii() {
        true => normalize_whitespace(text).to_ascii_lowercase(),
        false => normalize_whitespace(&text.nfkc().collect::<String>()).to_lowercase(),
    }
}

pub fn select_names(names: &[String], columns: &[usize]) -> Vec<String> {
    columns.iter().map(|&column| names[column].clone()).collect()
}

/// Trims `text`, and replaces each run of whitespace or control characters with one space.
pub fn normalize_whitespace(text: &str) -> String {
    let is_blank = |c: char| c.is_whitespace() || c.is_control() || c == '\u{feff}';
    text.split(is_blank).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
