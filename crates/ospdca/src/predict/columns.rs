//! Determines which columns a saved model requires, and finds them in a new table.

use anyhow::{Result, bail};
use ospdca_table::{Table, format_count};

use crate::console;
use crate::estimator::Model;
use crate::saved::SavedModel;
use crate::schema::{Schema, count_unnamed_columns};

/// The indices of a model's columns in a table.
pub struct ColumnIndices {
    pub features: Vec<usize>,
    pub target: Option<usize>,
}

/// The ascending indices of the model's columns that must be read from `table`.
///
/// A regression reads only the columns with a nonzero coefficient. PCA reads all, but tolerates the
/// absence of a column that affects no output: distances and unit rows depend on every column.
pub fn list_required_columns(saved: &SavedModel, table: &Table, has_details: bool) -> Vec<usize> {
    let encoding = &saved.encoding;
    let features = 0..encoding.feature_count();
    let required_features: Vec<usize> = match &saved.model {
        Model::Pca(model)
            if has_details || model.has_unit_rows() || count_unnamed_columns(table).is_some() =>
        {
            features.collect()
        }
        Model::Pca(model) => {
            let names = encoding.column_names();
            let find_column = table.build_name_finder();
            let components = model.components();
            let is_required = |&feature: &usize| {
                let mut loadings =
                    components.values().iter().skip(feature).step_by(model.columns());
                loadings.any(|&loading| loading != 0.0)
                    || find_column(&names[encoding.source_column(feature)]).is_ok()
            };
            features.filter(is_required).collect()
        }
        model => features
            .filter(|&feature| {
                model.regressions().iter().any(|fit| fit.coefficients[feature] != 0.0)
            })
            .collect(),
    };
    let mut columns: Vec<usize> =
        required_features.into_iter().map(|feature| encoding.source_column(feature)).collect();
    columns.sort_unstable();
    columns.dedup();
    columns
}

/// Finds in `table` the `required` columns among the model's `names`, and the target if it is there.
///
/// Without a header, names are column numbers, which shift when a column is removed. The table's
/// width then determines which columns it has.
pub fn locate_columns(
    table: &Table,
    schema: &Schema,
    names: &[String],
    required: &[usize],
) -> Result<ColumnIndices> {
    let parse_number = |name: &String| name.parse::<usize>().ok();
    let numbers: Option<Vec<usize>> = names.iter().map(parse_number).collect();
    let is_shifted = |&width: &usize| {
        Some(width) != schema.unnamed_column_count && table.column_names() != names
    };
    let Some((numbers, width)) = numbers.zip(count_unnamed_columns(table).filter(is_shifted))
    else {
        let find_column = table.build_name_finder();
        let features = required.iter().map(|&column| find_column(&names[column]));
        return Ok(ColumnIndices {
            features: features.collect::<Result<_, _>>()?,
            target: schema.target.as_ref().and_then(|name| find_column(name).ok()),
        });
    };
    if required.is_empty() {
        return Ok(ColumnIndices { features: Vec::new(), target: None });
    }
    let target_number = schema.target.as_ref().and_then(parse_number);
    let (interpretation, features) = match target_number.zip(schema.unnamed_column_count) {
        _ if width == numbers.len() => ("the model's features, in order", required.to_vec()),
        Some((target_number, training_width)) if width + 1 == training_width => {
            let shift_index = |&column: &usize| {
                numbers[column].saturating_sub(1 + usize::from(numbers[column] > target_number))
            };
            ("the training columns without the target", required.iter().map(shift_index).collect())
        }
        _ => bail!(
            "the table has {} and no header; expected the model's {}{}",
            format_count(width as u64, "column"),
            format_count(numbers.len() as u64, "feature"),
            schema
                .unnamed_column_count
                .map_or(String::new(), |count| format!(", or all {count} training columns"))
        ),
    };
    console::print_notes([format!(
        "the table has no header, so its columns are read as {interpretation}"
    )]);
    Ok(ColumnIndices { features, target: None })
}
