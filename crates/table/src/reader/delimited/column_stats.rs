//! Counts the cell classes of each column, to infer its type and its decimal mark.

use std::cmp::Ordering;

use crate::reader::number::{CellClass, InferredMark};
use crate::reader::selection::DataType;

/// The minimum ratio of numbers to text cells in a numeric column, which is 90% numbers.
const MIN_NUMBERS_PER_TEXT_CELL: u64 = 9;

#[derive(Clone, Copy, Default)]
pub struct ColumnStats {
    class_counts: [u64; CellClass::COUNT],
}

/// The statistics of the first `column_count` columns of `rows`.
pub fn collect_stats<'a>(
    rows: impl Iterator<Item = &'a [CellClass]>,
    column_count: usize,
) -> Vec<ColumnStats> {
    let mut columns = vec![ColumnStats::default(); column_count];
    for row in rows {
        columns.iter_mut().zip(row).for_each(|(stats, &class)| stats.add_cell(class));
    }
    columns
}

impl ColumnStats {
    pub fn add_cell(&mut self, class: CellClass) {
        self.class_counts[class as usize] += 1;
    }

    fn class_count(&self, class: CellClass) -> u64 {
        self.class_counts[class as usize]
    }

    fn number_count(&self) -> u64 {
        self.class_counts[CellClass::InvalidNumber as usize..].iter().sum()
    }

    fn text_count(&self) -> u64 {
        self.class_count(CellClass::Text) + self.class_count(CellClass::Boolean)
    }

    /// Whether at least half of the values are numbers. An error then points to the minority.
    pub fn is_mostly_numeric(&self) -> bool {
        self.number_count() >= self.text_count().max(1)
    }

    pub fn infer_type(&self) -> DataType {
        let max_text_count = (self.number_count() / MIN_NUMBERS_PER_TEXT_CELL).max(1);
        let string_count =
            self.class_count(CellClass::Text) + self.class_count(CellClass::NumericMissing);
        if self.is_mostly_numeric() && self.text_count() <= max_text_count {
            DataType::Numbers
        } else if self.number_count() + string_count > 0 {
            DataType::Text
        } else if self.has_no_values() {
            DataType::Empty
        } else {
            DataType::Booleans
        }
    }

    /// Whether every cell is empty or missing.
    pub fn has_no_values(&self) -> bool {
        self.number_count() + self.text_count() == 0
    }

    /// Whether the column has numbers or text, but not both.
    pub fn is_homogeneous(&self) -> bool {
        (self.number_count() > 0) != (self.text_count() > 0)
    }

    /// Whether every cell is the empty string.
    pub fn is_blank(&self) -> bool {
        self.class_counts.iter().sum::<u64>() == self.class_count(CellClass::Empty)
    }

    /// Whether some number has two possible values under `mark`.
    pub fn is_ambiguous(&self, mark: InferredMark) -> bool {
        let point_count = self.class_count(CellClass::PointOrThousands);
        let comma_count = self.class_count(CellClass::CommaOrThousands);
        self.is_mostly_numeric()
            && ((mark == InferredMark::LikelyPoint && comma_count > 0)
                || (mark == InferredMark::Unknown && point_count + comma_count > 0))
    }

    /// Whether the column is numeric, and none of its numbers determines the decimal mark.
    pub fn lacks_mark(&self) -> bool {
        self.is_mostly_numeric() && self.observed_mark().is_none()
    }

    /// The decimal mark that most of the column's unambiguous numbers have.
    fn observed_mark(&self) -> Option<InferredMark> {
        let point_count = self.class_count(CellClass::Point);
        match self.class_count(CellClass::Comma).cmp(&point_count) {
            _ if !self.is_mostly_numeric() => None,
            Ordering::Greater => Some(InferredMark::Comma),
            Ordering::Equal if point_count == 0 => None,
            _ => Some(InferredMark::Point),
        }
    }
}

/// The decimal mark of each column: its own, or else the one on which the other columns agree.
pub fn infer_marks(columns: &[ColumnStats], separator: u8) -> Vec<InferredMark> {
    use CellClass::{CommaOrThousands, Integer, PointOrThousands};
    let is_observed = |mark| columns.iter().any(|stats| stats.observed_mark() == Some(mark));
    let columns_with = |class: CellClass| {
        columns
            .iter()
            .filter(move |stats| stats.is_mostly_numeric() && stats.class_count(class) > 0)
    };
    // In a column that also has integers, 1.234 may be a grouped integer, such as one after 999.
    let may_be_grouped = |class| columns_with(class).any(|stats| stats.class_count(Integer) > 0);
    let suggests_comma = columns_with(CommaOrThousands).count() > 0
        && !may_be_grouped(CommaOrThousands)
        && columns_with(PointOrThousands).count() == 0;
    let default_mark = match (is_observed(InferredMark::Point), is_observed(InferredMark::Comma)) {
        (true, false) => InferredMark::Point,
        (false, true) => InferredMark::Comma,
        // Locales with a decimal comma separate cells by semicolons, and write 1234 as 1.234.
        (false, false) if separator == b';' && suggests_comma => InferredMark::Comma,
        _ if separator == b',' => InferredMark::LikelyPoint,
        (false, false) if separator != b';' && !may_be_grouped(PointOrThousands) => {
            InferredMark::LikelyPoint
        }
        _ => InferredMark::Unknown,
    };
    columns.iter().map(|stats| stats.observed_mark().unwrap_or(default_mark)).collect()
}
