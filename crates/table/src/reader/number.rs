//! Parses one text cell as a number, with the signs, separators and exponents that exports add.

use unicode_normalization::UnicodeNormalization;

use super::error::ErrorKind;
use super::message::quote_text;

/// The missing-value codes of any column, which match in any case.
const MISSING_CODES: [&str; 12] =
    ["", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "?", ".", "\\n"];
const CURRENCY_SIGNS: [char; 5] = ['$', '€', '£', '¥', '₹'];

/// What is known about the decimal mark of a column.
#[derive(Clone, Copy, PartialEq)]
pub enum InferredMark {
    Point,
    Comma,
    /// There is no evidence of a decimal comma, so 1.234 is a decimal, but 1,234 is rejected.
    LikelyPoint,
    /// Both 1.234 and 1,234 are rejected.
    Unknown,
}

impl InferredMark {
    /// The byte that is accepted as the decimal mark without further checks.
    pub fn as_byte(self) -> Option<u8> {
        match self {
            Self::Point | Self::LikelyPoint => Some(b'.'),
            Self::Comma => Some(b','),
            Self::Unknown => None,
        }
    }
}

/// The class of a cell, before its column's decimal mark is known. The numeric classes come last.
#[derive(Clone, Copy, PartialEq)]
pub enum CellClass {
    Empty,
    Missing,
    /// A code that is missing among numbers, but a value among text: `.a`, `..`.
    NumericMissing,
    Text,
    /// `true` or `false`.
    Boolean,
    /// A number that is infinite or ambiguous: `inf`, `12%`.
    InvalidNumber,
    /// The same number with either mark: `12`.
    Integer,
    /// A number only with a decimal point: `1.5`.
    Point,
    /// A number only with a decimal comma: `1,5`.
    Comma,
    /// `1.234`
    PointOrThousands,
    /// `1,234`
    CommaOrThousands,
}

impl CellClass {
    pub const COUNT: usize = Self::CommaOrThousands as usize + 1;

    pub fn is_missing(self) -> bool {
        matches!(self, Self::Empty | Self::Missing | Self::NumericMissing)
    }

    pub fn is_number(self) -> bool {
        self as usize >= Self::InvalidNumber as usize
    }
}

pub fn classify_cell(cell: &[u8]) -> CellClass {
    match (parse_with_mark(cell, b'.'), parse_with_mark(cell, b',')) {
        (Some(with_point), Some(with_comma)) if with_point == with_comma => CellClass::Integer,
        (Some(_), Some(_)) if cell.contains(&b'.') => CellClass::PointOrThousands,
        (Some(_), Some(_)) => CellClass::CommaOrThousands,
        (Some(_), None) => CellClass::Point,
        (None, Some(_)) => CellClass::Comma,
        (None, None) if cell.is_empty() => CellClass::Empty,
        (None, None) if is_missing_code(cell) => CellClass::Missing,
        (None, None) if is_numeric_missing_code(cell) => CellClass::NumericMissing,
        (None, None) if parse_boolean(cell).is_some() => CellClass::Boolean,
        (None, None) if is_infinite(cell) || has_ambiguous_format(cell) => CellClass::InvalidNumber,
        (None, None) => CellClass::Text,
    }
}

/// The value of a trimmed `cell` in a numeric column; NaN if it is missing.
pub fn parse_cell(cell: &[u8], mark: InferredMark) -> Result<f64, ErrorKind> {
    let value = match mark {
        InferredMark::Point => parse_with_mark(cell, b'.'),
        InferredMark::Comma => parse_with_mark(cell, b','),
        InferredMark::LikelyPoint | InferredMark::Unknown => None,
    };
    if let Some(value) = value {
        return Ok(value);
    }
    let to_error = match (classify_cell(cell), mark) {
        (CellClass::Empty | CellClass::Missing | CellClass::NumericMissing, _) => {
            return Ok(f64::NAN);
        }
        (CellClass::Text | CellClass::Boolean, _) => ErrorKind::NotANumber,
        (CellClass::InvalidNumber, _) if is_infinite(cell) => ErrorKind::Infinite,
        (CellClass::InvalidNumber, _) => ErrorKind::AmbiguousNumberFormat,
        (_, InferredMark::Point | InferredMark::Comma) => ErrorKind::DecimalMarkMismatch,
        (CellClass::CommaOrThousands, _) | (CellClass::PointOrThousands, InferredMark::Unknown) => {
            ErrorKind::AmbiguousDecimalMark
        }
        (CellClass::Comma, _) => return parse_cell(cell, InferredMark::Comma),
        _ => return parse_cell(cell, InferredMark::Point),
    };
    Err(to_error(quote_text(cell)))
}

/// 1 for `true` and 0 for `false`, in any case.
pub fn parse_boolean(cell: &[u8]) -> Option<f64> {
    let is_true = cell.eq_ignore_ascii_case(b"true");
    (is_true || cell.eq_ignore_ascii_case(b"false")).then_some(f64::from(is_true))
}

/// Whether a cell of a text column is missing. `None` is a level there, as for a car's airbags.
pub fn is_missing_text(cell: &[u8]) -> bool {
    is_missing_code(cell) && !cell.eq_ignore_ascii_case(b"none")
}

/// Whether `cell` is a finite number with this `mark`. It fails fast on most text and dates.
pub fn is_finite_number(cell: &[u8], mark: InferredMark) -> bool {
    parse_with_mark(cell, mark.as_byte().unwrap_or(b'.')).is_some()
}

/// Whether `cell` is written as a number, with either decimal mark.
pub fn is_numeric_text(cell: &str) -> bool {
    classify_cell(cell.as_bytes()).is_number()
}

/// The missing-value codes that the caller declared.
pub struct MissingCodes {
    texts: Vec<String>,
    /// The codes that are numbers, which also match by value.
    values: Vec<f64>,
}

impl MissingCodes {
    pub fn new(codes: &[String]) -> Self {
        let texts: Vec<String> = codes.iter().map(|code| code.trim().to_owned()).collect();
        let values = texts.iter().filter_map(|text| text.parse().ok()).collect();
        Self { texts, values }
    }

    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    pub fn matches_text(&self, cell: &[u8]) -> bool {
        self.texts.iter().any(|text| cell.eq_ignore_ascii_case(text.as_bytes()))
    }

    /// NaN if `value` is a code, and `value` otherwise.
    pub fn mask_value(&self, value: f64) -> f64 {
        if self.values.contains(&value) { f64::NAN } else { value }
    }

    pub fn classify_cell(&self, cell: &[u8]) -> CellClass {
        if self.matches_text(cell) { CellClass::Missing } else { classify_cell(cell) }
    }
}

/// The finite value of a `cell` whose decimal mark is `mark`.
fn parse_with_mark(cell: &[u8], mark: u8) -> Option<f64> {
    // Any `f64` in its shortest form fits. A longer cell takes the path that allocates.
    let mut buffer = [0; 32];
    let value = match buffer.get_mut(..cell.len()) {
        _ if mark == b'.' => fast_float2::parse(cell).ok(),
        Some(swapped) => {
            for (destination, &byte) in swapped.iter_mut().zip(cell) {
                *destination = match byte {
                    b',' => b'.',
                    b'.' => b',',
                    _ => byte,
                };
            }
            fast_float2::parse(swapped).ok()
        }
        None => None,
    };
    value
        .or_else(|| parse_localized(cell, char::from(mark)))
        .or_else(|| parse_fortran(cell, mark))
        .or_else(|| parse_full_width(cell, mark))
        .filter(|value| value.is_finite())
}

/// Parses a number that has a currency sign, a Unicode minus sign or thousands separators.
fn parse_localized(cell: &[u8], mark: char) -> Option<f64> {
    let is_allowed = |byte: &u8| matches!(byte, b'0'..=b'9' | b'+'..=b'.' | b' ' | b'\'' | b'$' | b'e' | b'E' | 128..);
    let is_date = cell.array_windows().any(|[digit, dash]| digit.is_ascii_digit() && *dash == b'-');
    if is_date || !cell.iter().all(is_allowed) {
        return None;
    }
    let is_padding = |c: char| c.is_whitespace() || CURRENCY_SIGNS.contains(&c);
    let text = str::from_utf8(cell).ok()?.trim_matches(is_padding);
    let (sign, text) = match text.strip_prefix(['-', '−']) {
        Some(magnitude) => ("-", magnitude.trim_start_matches(is_padding)),
        None => ("+", text.strip_prefix('+').unwrap_or(text)),
    };
    let (integer, fraction) = text.split_once(mark).unwrap_or((text, ""));
    let separator = integer.chars().find(|c| !c.is_ascii_digit());
    if separator.is_some_and(|separator| !has_valid_grouping(integer, separator)) {
        return None;
    }
    let digits: String = integer.chars().filter(char::is_ascii_digit).collect();
    fast_float2::parse(format!("{sign}{digits}.{fraction}")).ok()
}

/// Parses a number with Fortran's double-precision exponent, such as `1.0D+03`. It must have a
/// decimal mark or a signed exponent, because `1D3` is more likely a label.
fn parse_fortran(cell: &[u8], mark: u8) -> Option<f64> {
    let digit_count = cell.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let mantissa = match &cell[..cell.len() - digit_count] {
        [mantissa @ .., b'D' | b'd', b'+' | b'-'] => mantissa,
        [mantissa @ .., b'D' | b'd'] if mantissa.contains(&mark) => mantissa,
        _ => return None,
    };
    let mut standard = cell.to_vec();
    standard[mantissa.len()] = b'e';
    for byte in &mut standard {
        *byte = match *byte {
            byte if byte == mark => b'.',
            b'.' => return None,
            byte => byte,
        };
    }
    fast_float2::parse(standard).ok()
}

/// Parses a number in the full-width forms of East Asian input methods, such as `１２．５`.
fn parse_full_width(cell: &[u8], mark: u8) -> Option<f64> {
    // In UTF-8, the full-width digits are EF BC 90 to EF BC 99.
    let [.., 0xef, 0xbc, 0x90..=0x99] = cell else { return None };
    let normalized: String = str::from_utf8(cell).ok()?.nfkc().collect();
    parse_with_mark(normalized.as_bytes(), mark)
}

/// Whether `integer` is digits in groups of three, or in Indian groups of two before the last.
fn has_valid_grouping(integer: &str, separator: char) -> bool {
    let groups: Vec<&str> = integer.split(separator).collect();
    let [first, middle @ .., last] = groups.as_slice() else { return false };
    let has_group_size =
        |size: usize| first.len() <= size && middle.iter().all(|group| group.len() == size);
    (separator.is_whitespace() || ",.'’".contains(separator))
        && groups.iter().all(|group| group.bytes().all(|byte| byte.is_ascii_digit()))
        && first.starts_with(|c| c != '0')
        && last.len() == 3
        && (has_group_size(3) || (separator == ',' && has_group_size(2)))
}

fn is_missing_code(cell: &[u8]) -> bool {
    MISSING_CODES.iter().any(|code| cell.eq_ignore_ascii_case(code.as_bytes()))
}

/// The extended missing values of Stata and SAS, and the ellipses of statistical agencies. A dash
/// is not a code, because accounting formats write 0 that way.
fn is_numeric_missing_code(cell: &[u8]) -> bool {
    matches!(cell, [b'.', b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'.'] | b"...")
        || cell == "…".as_bytes()
}

fn is_infinite(cell: &[u8]) -> bool {
    fast_float2::parse(cell).is_ok_and(f64::is_infinite)
}

/// `12%` may mean 12 or 0.12, and `(12)` or `12-` may or may not mean -12.
fn has_ambiguous_format(cell: &[u8]) -> bool {
    let ([b'(', number @ .., b')'] | [number @ .., b'%' | b'-']) = cell else { return false };
    b".,".iter().any(|&mark| parse_with_mark(number.trim_ascii(), mark).is_some())
}
