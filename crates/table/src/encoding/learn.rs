//! Learns an encoding. With frequency weights it equals the encoding of the repeated rows.

use std::mem;
use std::ops::RangeInclusive;

use problems::MatrixBuf;
use problems::stats::quantile::{Tie, weighted_quantile};

use super::error::Error;
use super::features::{Column, ColumnType, Encoding, Feature};
use super::levels::{CaseFolding, Levels, group_spellings};
use super::settings::{EncodingSettings, Imputation, MissingPolicy};
use crate::reader::text::type_inference::{InferredType, SpellingFrequencies};
use crate::reader::{Block, format_names, has_nan, quote_text};

/// The rows from which the median of a complete column is estimated. Only later rows can need that
/// median, so it must not cost a pass over the table.
const MEDIAN_SUBSAMPLE_ROWS: RangeInclusive<usize> = 15..=255;
/// The maximum cell count of the subsample within that range (1 MiB).
const MEDIAN_SUBSAMPLE_CELLS: usize = 1 << 17;

impl Encoding {
    /// Learns the encoding of `block`, whose columns have the given `names`.
    pub fn learn(
        names: &[String],
        block: &Block,
        settings: &EncodingSettings,
    ) -> Result<Self, Error> {
        let mut frequencies: Vec<f64> =
            (0..block.row_count()).map(|row| settings.get_frequency(block, row)).collect();
        let total_frequency: f64 = frequencies.iter().sum();
        if total_frequency == 0.0 {
            return Err(Error::NoUsableRows);
        }
        let columns = infer_columns(names, block, &frequencies, settings)?;
        let (incomplete_rows, has_missing) = find_missing_values(block, &frequencies, &columns);
        let incomplete_frequency: f64 = incomplete_rows.iter().map(|&row| frequencies[row]).sum();
        let missing_policy = settings.missing_policy.resolve(incomplete_frequency, total_frequency);
        if missing_policy != MissingPolicy::Fill {
            if incomplete_frequency == total_frequency {
                let incomplete_columns = (0..names.len()).filter(|&column| has_missing[column]);
                let names: Vec<_> =
                    incomplete_columns.map(|column| names[column].clone()).collect();
                return Err(Error::NoCompleteRows(format_names(&names)));
            }
            for &row in &incomplete_rows {
                frequencies[row] = 0.0;
            }
        }

        let last_included = columns.iter().rposition(|column| !column.is_excluded());
        let mut encoding = Self {
            missing_policy,
            imputation: settings.imputation,
            case_folding: CaseFolding::Words,
            columns,
            features: Vec::new(),
        };
        let mut omits_reference = settings.no_intercept;
        for (column, has_missing) in has_missing.into_iter().enumerate() {
            let is_imputed = missing_policy == MissingPolicy::Fill && has_missing;
            match &mut encoding.columns[column].column_type {
                ColumnType::Numeric { fill_value } => {
                    if settings.imputation != Imputation::Nan {
                        let matrix = block.matrix();
                        *fill_value = if is_imputed {
                            Some(compute_median(matrix, column, &frequencies, 1))
                        } else {
                            settings
                                .encodes_later_rows
                                .then(|| estimate_median(matrix, column, &frequencies))
                        };
                    }
                    encoding.add_feature(Feature::Value(column))?;
                }
                ColumnType::Categorical(levels) => {
                    let spellings = SpellingFrequencies::new(block, column, &frequencies);
                    let groups = group_spellings(spellings.iter());
                    // A fit needs one feature, even if that feature is constant so far.
                    omits_reference |= encoding.features.is_empty()
                        && groups.len() == 1
                        && Some(column) == last_included;
                    // `min_by` returns the first of equally frequent levels.
                    let reference =
                        (groups.iter().min_by(|a, b| b.frequency.total_cmp(&a.frequency)))
                            .map(|group| group.name);
                    let reference = if mem::take(&mut omits_reference) { None } else { reference };
                    **levels = Levels::with_reference(reference.map(str::to_owned));
                    for group in &groups {
                        if Some(group.name) != reference {
                            encoding.add_feature(Feature::Level(column, group.name.to_owned()))?;
                        }
                        for variant in &group.variants {
                            encoding.add_variant(column, variant, group.name)?;
                        }
                    }
                }
                ColumnType::Date | ColumnType::Identifier => {}
            }
            if is_imputed && settings.imputation == Imputation::MedianWithIndicator {
                encoding.add_feature(Feature::MissingIndicator(column))?;
            }
        }
        if encoding.features.is_empty() {
            return Err(Error::NoFeatures(format_names(names)));
        }
        Ok(encoding)
    }
}

/// The columns with their types, but without fill values, levels or features.
fn infer_columns(
    names: &[String],
    block: &Block,
    frequencies: &[f64],
    settings: &EncodingSettings,
) -> Result<Vec<Column>, Error> {
    let infer_column = |(column, name): (usize, &String)| {
        let column_type = if !block.dictionaries().contains_key(&column) {
            ColumnType::Numeric { fill_value: None }
        } else if settings.categorical_columns.contains(&column) {
            ColumnType::Categorical(Box::default())
        } else {
            match SpellingFrequencies::new(block, column, frequencies).infer_type() {
                InferredType::Date => ColumnType::Date,
                InferredType::Identifier => ColumnType::Identifier,
                InferredType::Categorical | InferredType::NumericLevels { .. } => {
                    ColumnType::Categorical(Box::default())
                }
                InferredType::InvalidNumbers { cell } => {
                    return Err(Error::TextInNumericColumn {
                        column: quote_text(name),
                        cell: quote_text(cell),
                    });
                }
            }
        };
        let is_inferred_categorical = matches!(column_type, ColumnType::Categorical(_))
            && !settings.categorical_columns.contains(&column);
        Ok(Column { is_inferred_categorical, ..Column::new(name.clone(), column_type) })
    };
    names.iter().enumerate().map(infer_column).collect()
}

/// The rows with a positive frequency and a missing feature, and whether each column is missing in
/// one of them.
fn find_missing_values(
    block: &Block,
    frequencies: &[f64],
    columns: &[Column],
) -> (Vec<usize>, Vec<bool>) {
    let mut incomplete_rows = Vec::new();
    let mut has_missing = vec![false; columns.len()];
    if !block.has_missing_values() {
        return (incomplete_rows, has_missing);
    }
    let matrix = block.matrix();
    for row in (0..block.row_count())
        .filter(|&row| frequencies[row] > 0.0 && has_nan(matrix.row_values(row)))
    {
        let mut is_incomplete = false;
        for (column, value) in matrix.row_entries(row) {
            if value.is_nan() && !columns[column].is_excluded() {
                has_missing[column] = true;
                is_incomplete = true;
            }
        }
        if is_incomplete {
            incomplete_rows.push(row);
        }
    }
    (incomplete_rows, has_missing)
}

/// The median of `column` in a subsample of the rows, or 0 for a sparse `matrix`.
fn estimate_median(matrix: &MatrixBuf, column: usize, frequencies: &[f64]) -> f64 {
    if matrix.is_sparse() {
        return 0.0;
    }
    let subsample_size = (MEDIAN_SUBSAMPLE_CELLS / matrix.column_count())
        .clamp(*MEDIAN_SUBSAMPLE_ROWS.start(), *MEDIAN_SUBSAMPLE_ROWS.end());
    compute_median(matrix, column, frequencies, frequencies.len().div_ceil(subsample_size))
}

/// The weighted median of `column` in every `stride`-th row, or 0 if none of them has a value.
fn compute_median(matrix: &MatrixBuf, column: usize, frequencies: &[f64], stride: usize) -> f64 {
    let mut values: Vec<(f64, f64)> = (0..frequencies.len())
        .step_by(stride)
        .map(|row| (matrix.get(row, column), frequencies[row]))
        .filter(|&(value, frequency)| frequency > 0.0 && !value.is_nan())
        .collect();
    weighted_quantile(&mut values, 0.5, Tie::Lower).unwrap_or(0.0)
}
