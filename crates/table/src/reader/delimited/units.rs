//! Detects a unit that follows every number of a column, as in `84 kg`.

use foldhash::HashSet;

use super::column_stats::ColumnStats;
use crate::reader::number::{CellClass, classify_cell};
use crate::reader::text::dates::is_month;
use crate::reader::text::quantity::Quantity;
use crate::reader::text::type_inference::MAX_NUMERIC_LABELS;

/// Parses a `cell` that is a number followed by a unit, with no prefix.
pub fn parse_with_unit(cell: &[u8]) -> Option<Quantity<'_>> {
    Quantity::parse(str::from_utf8(cell).ok()?).filter(|Quantity { prefix, suffix, .. }| {
        prefix.is_empty()
            && suffix.starts_with(|c: char| c.is_alphabetic() || c == '°' || c == '‰')
            && !suffix.contains([',', ';', '|'])
            && !is_month(suffix)
    })
}

/// The number in `cell`, if `unit` follows it.
pub fn strip_unit<'a>(cell: &'a [u8], unit: &str) -> Option<&'a [u8]> {
    let number = str::from_utf8(cell).ok()?.strip_suffix(unit)?.trim_end();
    number.ends_with(|c: char| c.is_ascii_digit()).then_some(number.as_bytes())
}

pub struct SharedUnit {
    pub unit: String,
    /// The classes of the numbers without their unit.
    pub stats: ColumnStats,
    /// False for a few distinct integers, which may be the levels of a category, as `3 stars` is.
    pub is_quantitative: bool,
}

/// The unit of a column, if all its nonmissing `values` have the same one.
pub fn detect_shared_unit<'a>(values: impl Iterator<Item = &'a str>) -> Option<SharedUnit> {
    let mut shared_unit = None;
    let mut stats = ColumnStats::default();
    let mut distinct_numbers = HashSet::default();
    let mut has_fraction = false;
    let mut is_attached = true;
    for value in values {
        let Quantity { number, suffix, .. } = parse_with_unit(value.as_bytes())?;
        if *shared_unit.get_or_insert(suffix) != suffix {
            return None;
        }
        let class = classify_cell(number.as_bytes());
        stats.add_cell(class);
        distinct_numbers.insert(number);
        has_fraction |= class != CellClass::Integer;
        is_attached &= number.len() + suffix.len() == value.len();
    }
    let unit = shared_unit?.to_owned();
    let has_many_values = distinct_numbers.len() > MAX_NUMERIC_LABELS;
    // An attached single letter needs many values, because `8o` alone is a typo.
    let may_be_typo = is_attached && unit.chars().count() == 1 && !has_many_values;
    (!may_be_typo).then_some(SharedUnit {
        unit,
        stats,
        is_quantitative: has_fraction || has_many_values,
    })
}
