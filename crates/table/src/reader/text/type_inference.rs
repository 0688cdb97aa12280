//! Infers the type of a text column from the frequencies of its spellings.

use foldhash::HashSet;

use super::dates::is_date;
use super::quantity::{Quantity, has_decimal_mark};
use crate::reader::block::{Block, Dictionary};
use crate::reader::number::is_numeric_text;

// These thresholds are empirical.
/// The fraction of cells that must be dates, plain numbers or distinct to decide the type.
const DECISIVE_FRACTION: f64 = 0.9;
/// The maximum count of distinct numbers that may be labels among other levels, as in `4`, `f` and `r`.
pub const MAX_NUMERIC_LABELS: usize = 5;
/// The minimum ratio of distinct numbers to distinct texts and affixes in a numeric column.
const MIN_NUMBERS_PER_TEXT: usize = 4;
/// The maximum count of distinct texts in a numeric column of mostly numbers. Surveys use a few for
/// kinds of non-response.
const MAX_NONRESPONSE_TEXTS: usize = 3;
/// The minimum count of distinct letter suffixes that makes integers codes, such as `12A`.
const MIN_CODE_SUFFIXES: usize = 3;

/// Missing-value codes, reduced to their letters and digits, in lowercase.
const MISSING_CODE_WORDS: [&str; 17] = [
    "na",
    "nan",
    "nat",
    "nd",
    "nr",
    "nk",
    "dk",
    "nil",
    "null",
    "void",
    "blank",
    "miss",
    "missing",
    "unk",
    "unknown",
    "notavailable",
    "notapplicable",
];

#[derive(Debug, PartialEq)]
pub enum InferredType<'a> {
    Date,
    Identifier,
    Categorical,
    /// Categorical, although most cells contain a number. `cell` is the most frequent other text.
    NumericLevels {
        cell: &'a str,
    },
    /// Numbers with no unambiguous reading. `cell` is the most frequent other text.
    InvalidNumbers {
        cell: &'a str,
    },
}

/// The spellings of a text column, with the total frequency of the rows that have each.
pub struct SpellingFrequencies<'a> {
    spellings: &'a Dictionary,
    frequencies: Vec<f64>,
}

impl<'a> SpellingFrequencies<'a> {
    pub fn new(block: &'a Block, column: usize, row_frequencies: &[f64]) -> Self {
        let spellings = &block.dictionaries()[&column];
        let mut frequencies = vec![0.0; spellings.len()];
        for (row, frequency) in row_frequencies.iter().enumerate() {
            let cell = block.matrix().get(row, column);
            if !cell.is_nan() {
                frequencies[cell as usize] += frequency;
            }
        }
        Self { spellings, frequencies }
    }

    /// `frequencies` has one entry for each of the `spellings`.
    pub fn from_frequencies(spellings: &'a Dictionary, frequencies: Vec<f64>) -> Self {
        Self { spellings, frequencies }
    }

    /// The spellings with a positive frequency.
    pub fn iter(&self) -> impl Iterator<Item = (&'a str, f64)> {
        self.iter_all().filter(|&(_, frequency)| frequency > 0.0)
    }

    fn iter_all(&self) -> impl Iterator<Item = (&'a str, f64)> {
        self.spellings.iter().map(String::as_str).zip(self.frequencies.iter().copied())
    }

    pub fn infer_type(&self) -> InferredType<'a> {
        let total: f64 = self.frequencies.iter().sum();
        let dates = self.iter().filter(|(spelling, _)| is_date(spelling));
        if dates.map(|(_, frequency)| frequency).sum::<f64>() > DECISIVE_FRACTION * total {
            return InferredType::Date;
        }
        let is_mostly_distinct = self.iter().count() as f64 > DECISIVE_FRACTION * total;
        let content = NumericContent::new(self);
        if content.is_numeric(is_mostly_distinct)
            && let Some(cell) = self.find_most_frequent_text()
        {
            InferredType::InvalidNumbers { cell }
        } else if is_mostly_distinct {
            InferredType::Identifier
        } else if content.distinct_number_count > 1
            && content.is_mostly_numbers()
            && let Some(cell) = self.find_most_frequent_text()
        {
            InferredType::NumericLevels { cell }
        } else {
            InferredType::Categorical
        }
    }

    /// The most frequent spelling that is not a plain number; the first in sorted order among ties.
    fn find_most_frequent_text(&self) -> Option<&'a str> {
        let texts = self.iter_all().filter(|(spelling, _)| !is_numeric_text(spelling));
        texts.max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.cmp(a.0))).map(|(spelling, _)| spelling)
    }
}

/// The first text among the level `names`, if there are enough numbers for each text to make the
/// column numeric at any frequencies.
pub fn find_text_among_numbers<'a>(names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let (numbers, texts): (Vec<_>, Vec<_>) = names.partition(|name| is_numeric_text(name));
    let is_numeric =
        numbers.len() > MAX_NUMERIC_LABELS && numbers.len() >= MIN_NUMBERS_PER_TEXT * texts.len();
    texts.first().copied().filter(|_| is_numeric)
}

/// How much of a text column is numbers, with or without an affix.
#[derive(Default)]
struct NumericContent {
    total_frequency: f64,
    number_frequency: f64,
    plain_number_frequency: f64,
    fractional_number_frequency: f64,
    distinct_number_count: usize,
    distinct_affix_count: usize,
    /// The spellings that are not numbers, and those of them that are missing-value codes.
    distinct_text_count: usize,
    missing_code_count: usize,
    /// Whether a number occurs both with and without a flag, as in `3` and `3 p`.
    has_flagged_duplicate: bool,
}

impl NumericContent {
    fn new(column: &SpellingFrequencies) -> Self {
        let codes = (column.iter().filter_map(|(spelling, _)| Quantity::parse(spelling)))
            .filter(|quantity| quantity.resembles_code);
        let code_suffixes: HashSet<&str> = codes.map(|code| code.suffix).collect();
        let has_codes = code_suffixes.len() >= MIN_CODE_SUFFIXES;

        let mut content = Self::default();
        let mut numbers = HashSet::default();
        let mut affixes = HashSet::default();
        for (spelling, frequency) in column.iter() {
            content.total_frequency += frequency;
            let number = if is_numeric_text(spelling) {
                content.plain_number_frequency += frequency;
                spelling
            } else if let Some(quantity) = Quantity::parse(spelling)
                && !(has_codes && quantity.resembles_code)
            {
                affixes.insert((quantity.prefix, quantity.suffix));
                content.has_flagged_duplicate |=
                    !quantity.resembles_code && column.spellings.contains(quantity.number);
                quantity.number
            } else {
                content.distinct_text_count += 1;
                content.missing_code_count += usize::from(is_missing_code(spelling));
                continue;
            };
            numbers.insert(number);
            content.number_frequency += frequency;
            if has_decimal_mark(number) {
                content.fractional_number_frequency += frequency;
            }
        }
        Self {
            distinct_number_count: numbers.len(),
            distinct_affix_count: affixes.len(),
            ..content
        }
    }

    fn is_mostly_numbers(&self) -> bool {
        2.0 * self.number_frequency > self.total_frequency
    }

    /// Whether the column holds measurements, rather than labels or identifiers.
    fn is_numeric(&self, is_mostly_distinct: bool) -> bool {
        let number_count = self.distinct_number_count;
        let text_count = self.distinct_text_count;
        let affix_count = self.distinct_affix_count;
        let is_mostly_fractional = 2.0 * self.fractional_number_frequency > self.total_frequency;

        let has_rare_text = self.plain_number_frequency > DECISIVE_FRACTION * self.total_frequency;
        let has_only_codes_or_flags = number_count > 1
            && text_count == self.missing_code_count
            && (text_count > 0 || self.has_flagged_duplicate || is_mostly_distinct);
        let has_few_texts = number_count >= MIN_NUMBERS_PER_TEXT * (text_count + affix_count)
            || (self.is_mostly_numbers()
                && text_count <= MAX_NONRESPONSE_TEXTS
                && number_count >= 2 * affix_count);
        let has_many_numbers = number_count > MAX_NUMERIC_LABELS;
        has_rare_text
            || has_only_codes_or_flags
            || (has_many_numbers && has_few_texts)
            || (is_mostly_fractional && (has_many_numbers || is_mostly_distinct))
    }
}

/// Whether `text` is a conventional missing-value code: punctuation alone (`-`, `..`), one letter
/// with punctuation (Stata's `.a`, `(D)`), a spreadsheet error (`#DIV/0!`), or a word such as `n.a.`.
fn is_missing_code(text: &str) -> bool {
    let letters = || text.chars().filter(|character| character.is_alphanumeric());
    let is_word =
        |word: &&str| letters().map(|letter| letter.to_ascii_lowercase()).eq(word.chars());
    match letters().count() {
        0 => true,
        1 => text.starts_with(['.', '(', '[']),
        _ => {
            (text.starts_with('#') && text.ends_with(['!', '?']))
                || MISSING_CODE_WORDS.iter().any(is_word)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::InferredType::{Categorical, Identifier, InvalidNumbers, NumericLevels};
    use super::*;

    #[track_caller]
    fn assert_type(cells: &str, frequency: f64, expected: InferredType) {
        let spellings: Dictionary = cells.split('|').map(str::to_owned).collect();
        let frequencies = vec![frequency; spellings.len()];
        let column = SpellingFrequencies { spellings: &spellings, frequencies };
        assert_eq!(column.infer_type(), expected, "{cells}");
    }

    #[test]
    fn ambiguous_numbers_are_invalid() {
        for (cells, cell) in [
            ("1|2|3|.a|.b", ".a"),
            ("0|1|-", "-"),
            ("1|2|n.a.|#DIV/0!", "#DIV/0!"),
            ("1|2|3|2 p", "2 p"),
            ("1|2|3|4|5|6|7|refused|no answer", "no answer"),
            ("1 kg|2 kg|3 kg|4 lb|5 lb|6 lb", "1 kg"),
            ("0.7|0.9|1.1|<0.5|<0.2|>9.5", "<0.2"),
            ("1.234 kg|2.500 kg|900 kg|1 kg|2 kg|3 kg", "1 kg"),
            ("1,5 kg|2,5 kg|3,5 kg|4 kg|5 kg|6 kg", "1,5 kg"),
        ] {
            for frequency in [1.0, 20.0] {
                assert_type(cells, frequency, InvalidNumbers { cell });
            }
        }
    }

    #[test]
    fn labels_and_identifiers_may_contain_digits() {
        for cells in ["4|f|r", "1st|2nd|3rd|4th|5th|6th", "0-9|10-19|20+", "Q1|Q2", "+|-|0"] {
            assert_type(cells, 20.0, Categorical);
        }
        assert_type("0|1|2|3+", 20.0, NumericLevels { cell: "3+" });
        assert_type("2 kg|4 kg", 20.0, NumericLevels { cell: "2 kg" });
        assert_type("2WD|4WD", 20.0, NumericLevels { cell: "2WD" });
        for cells in ["id1|id2|id3", "12A|13B|14C", "12 High St|3 Mill Rd"] {
            assert_type(cells, 1.0, Identifier);
        }
    }
}
