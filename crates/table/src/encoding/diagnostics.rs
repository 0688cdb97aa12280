//! Detects input that is valid, but probably not what the user means.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::settings::{EncodingSettings, MAX_LEVELS};
use super::warning::Warning;
use crate::reader::Block;
use crate::reader::text::type_inference::{InferredType, SpellingFrequencies};

/// The maximum row and cell counts (1 MiB) of the search for missing-value codes, so that the
/// search takes a negligible part of a fit.
const MAX_SEARCHED_ROWS: usize = 2000;
const MAX_SEARCHED_CELLS: usize = 1 << 17;
/// The minimum number of searched rows that contain a code; fewer may be outliers.
const MIN_CODE_REPEATS: usize = 3;
/// The minimum number of other distinct values in the column; fewer do not define a range.
const MIN_OTHER_VALUES: usize = 3;
/// A table has few codes, so each further candidate is more likely to be data.
const MAX_REPORTED_CODES: usize = 3;

/// In fewer rows, measurements are often distinct and nearly consecutive integers by chance.
const MIN_NUMBERED_ROWS: usize = 10;
/// Row numbers span at most this multiple of the row count, which allows for deleted rows.
const MAX_ROW_NUMBER_SPAN: f64 = 2.0;
/// The maximum number of rows that are checked for row numbers, which bounds time and memory.
const MAX_CHECKED_ROW_NUMBERS: usize = 1 << 15;
/// A column with one of these words last in its name numbers the rows if its integers are distinct.
const IDENTIFIER_WORDS: [&str; 9] =
    ["id", "index", "idx", "row", "rownames", "obs", "no", "nr", "key"];

/// Reports suspected missing-value codes, row numbers, numbers that became levels, and integer
/// weights in `block`, whose feature columns have the given `names`.
pub fn diagnose_input(
    names: &[String],
    target_name: Option<&str>,
    block: &Block,
    settings: &EncodingSettings,
) -> Vec<Warning> {
    let mut warnings = find_missing_codes(names, target_name, block);
    warnings.extend(find_numeric_levels(names, block, settings));

    // A frequency table lists each value once by construction.
    let row_numbers: Vec<String> = (0..names.len())
        .filter(|column| {
            !settings.has_frequency_weights && !block.dictionaries().contains_key(column)
        })
        .filter(|&column| is_row_number(block, column, &names[column]))
        .map(|column| names[column].clone())
        .collect();
    if !row_numbers.is_empty() {
        warnings.push(Warning::RowNumbers(row_numbers));
    }

    let weights = || block.weights().iter().filter(|weight| !weight.is_nan());
    if !settings.has_frequency_weights
        && weights().all(|weight| weight.fract() == 0.0)
        && weights().any(|&weight| weight > 1.0)
    {
        warnings.push(Warning::IntegerWeights);
    }
    warnings
}

fn find_missing_codes(names: &[String], target_name: Option<&str>, block: &Block) -> Vec<Warning> {
    let matrix = block.matrix();
    let searched_count = (MAX_SEARCHED_CELLS / names.len().max(1))
        .clamp(MIN_CODE_REPEATS + MIN_OTHER_VALUES, MAX_SEARCHED_ROWS);
    let rows = || (0..block.row_count()).step_by(block.row_count().div_ceil(searched_count).max(1));
    let features = (0..names.len())
        .filter(|column| !matrix.is_sparse() && !block.dictionaries().contains_key(column))
        .map(|column| {
            (names[column].as_str(), rows().map(|row| matrix.get(row, column)).collect())
        });
    let target = target_name.map(|name| (name, rows().map(|row| block.target()[row]).collect()));

    let mut codes: Vec<(f64, Vec<String>)> = Vec::new();
    for (name, values) in target.into_iter().chain(features) {
        let Some(code) = find_isolated_extreme(values) else { continue };
        match codes.iter_mut().find(|(known_code, _)| *known_code == code) {
            Some((_, columns)) => columns.push(name.to_owned()),
            None => codes.push((code, vec![name.to_owned()])),
        }
    }
    codes.sort_by_key(|(_, columns)| Reverse(columns.len()));
    codes.truncate(MAX_REPORTED_CODES);
    codes
        .into_iter()
        .map(|(code, columns)| Warning::SuspectedMissingCode { code, columns })
        .collect()
}

/// A repeated, nonzero minimum or maximum whose distance from the other values exceeds their range.
fn find_isolated_extreme(mut values: Vec<f64>) -> Option<f64> {
    values.retain(|value| !value.is_nan());
    compute_bounds(&values).into_iter().find(|&extreme| {
        let repeat_count = values.iter().filter(|&&value| value == extreme).count();
        if extreme == 0.0 || repeat_count < MIN_CODE_REPEATS {
            return false;
        }
        let mut others: Vec<f64> =
            values.iter().copied().filter(|&value| value != extreme).collect();
        let [min, max] = compute_bounds(&others);
        if (min - extreme).max(extreme - max) <= max - min {
            return false;
        }
        others.sort_unstable_by(f64::total_cmp);
        others.dedup();
        others.len() >= MIN_OTHER_VALUES
    })
}

fn compute_bounds(values: &[f64]) -> [f64; 2] {
    let empty = [f64::INFINITY, f64::NEG_INFINITY];
    values.iter().fold(empty, |[min, max], &value| [min.min(value), max.max(value)])
}

fn find_numeric_levels(
    names: &[String],
    block: &Block,
    settings: &EncodingSettings,
) -> Vec<Warning> {
    let has_digit = |cell: &String| cell.contains(|character: char| character.is_ascii_digit());
    // The size limit spares a second scan of identifiers.
    let candidates: Vec<usize> = (block.dictionaries().iter())
        .filter(|(_, spellings)| spellings.len() <= MAX_LEVELS && spellings.iter().any(has_digit))
        .map(|(&column, _)| column)
        .filter(|column| !settings.categorical_columns.contains(column))
        .collect();
    if candidates.is_empty() {
        return Vec::new();
    }
    let frequencies: Vec<f64> =
        (0..block.row_count()).map(|row| settings.get_frequency(block, row)).collect();
    let diagnose_column =
        |column: usize| match SpellingFrequencies::new(block, column, &frequencies).infer_type() {
            InferredType::NumericLevels { cell } => Some(Warning::NumericLevels {
                column: names[column].clone(),
                cell: cell.to_owned(),
            }),
            _ => None,
        };
    candidates.into_iter().filter_map(diagnose_column).collect()
}

/// Whether `column` has distinct integers that are nearly consecutive in any order, or evenly spaced
/// in row order, or that have an identifier's `name`.
fn is_row_number(block: &Block, column: usize, name: &str) -> bool {
    let cells = (0..block.row_count().min(MAX_CHECKED_ROW_NUMBERS))
        .map(|row| block.matrix().get(row, column));
    let mut seen = HashSet::default();
    let mut values = Vec::new();
    for value in cells.filter(|value| !value.is_nan()) {
        if value.fract() != 0.0 || !seen.insert(value as i64) {
            return false;
        }
        values.push(value);
    }
    if values.len() < MIN_NUMBERED_ROWS {
        return false;
    }
    let [min, max] = compute_bounds(&values);
    max - min < MAX_ROW_NUMBER_SPAN * block.row_count() as f64
        || values.array_windows().all(|[a, b, c]| b - a == c - b)
        || has_identifier_name(name)
}

/// Whether the last word of `name` is in [`IDENTIFIER_WORDS`], as in `order_id` and `OrderId`.
fn has_identifier_name(name: &str) -> bool {
    let last_word =
        name.rsplit(|character: char| !character.is_alphabetic()).find(|word| !word.is_empty());
    last_word.is_some_and(|word| {
        IDENTIFIER_WORDS.iter().any(|known| word.eq_ignore_ascii_case(known))
            || word.ends_with("Id")
            || word.ends_with("ID")
    })
}
