//! The roles of a table's columns other than the features, and the lookup of columns by name.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail};
use ospdca_table::Table;
use ospdca_table::encoding::Encoding;

#[derive(Clone)]
pub struct Schema {
    pub target: Option<String>,
    /// The column of `--weight` or `--counts`.
    pub weight: Option<String>,
    /// The column of `--cluster`.
    pub cluster: Option<String>,
    /// The table's column count, if its columns have no names other than their numbers.
    pub unnamed_column_count: Option<usize>,
    /// The LIBSVM index of the table's first column.
    pub first_index: usize,
    /// The codes of `--na`.
    pub missing_codes: Vec<String>,
    /// The unit that followed each number of a column, as in `84 kg`, by column name.
    pub units: BTreeMap<String, String>,
}

impl Schema {
    /// Rejects new numbers for the column `name` if their `unit` differs from the saved one.
    pub fn check_unit(&self, name: &str, unit: Option<&str>) -> Result<()> {
        if let Some((saved_unit, unit)) = self.units.get(name).zip(unit)
            && saved_unit != unit
        {
            bail!(
                "column {name:?} has the unit {unit:?}, but was fitted in {saved_unit:?}; \
                 convert its values"
            );
        }
        Ok(())
    }

    /// Whether the rows have a target, a weight and a cluster.
    pub fn role_flags(&self) -> [bool; 3] {
        [&self.target, &self.weight, &self.cluster].map(Option::is_some)
    }

    /// Rewords a library `error` with the column's name. Its feature and row numbers refer to an
    /// encoded batch, so they mean nothing to the user.
    pub fn name_error_column(&self, error: problems::Error, encoding: &Encoding) -> anyhow::Error {
        let (name, description) = match &error {
            problems::Error::Magnitude { column, violation: fault } => (
                encoding.feature_names().get(column.wrapping_sub(1)).cloned(),
                format!("{fault}; rescale the column"),
            ),
            problems::Error::Row { field: what, value, requirement: needs, .. } => (
                if *what == "response" { &self.target } else { &self.weight }.clone(),
                format!("contains the invalid {what} {value:?}, which must be {needs}"),
            ),
            _ => return error.into(),
        };
        name.map_or_else(|| error.into(), |name| anyhow!("column {name:?} {description}"))
    }
}

/// The units of the columns of `table` that have one, by column name.
pub fn collect_units(table: &Table) -> BTreeMap<String, String> {
    let names = table.column_names().iter().enumerate();
    names
        .filter_map(|(column, name)| Some((name.clone(), table.column_unit(column)?.to_owned())))
        .collect()
}

/// The column count of `table`, if its columns have no names other than their numbers.
pub fn count_unnamed_columns(table: &Table) -> Option<usize> {
    let names = table.column_names();
    names.iter().zip(1..).all(|(name, number)| name.parse() == Ok(number)).then_some(names.len())
}

/// The first LIBSVM index, 0 or 1, of a table with these column `names`.
pub fn infer_first_index(names: &[String]) -> usize {
    usize::from(!names.iter().any(|name| name == "0"))
}

/// The indices of the columns in an option's `values`. A value is split at its commas, unless all of
/// it is the name of one column.
pub fn find_columns(table: &Table, values: &[String]) -> Result<Vec<usize>> {
    if values.is_empty() {
        return Ok(Vec::new());
    }
    let find_column = table.build_column_finder();
    let mut columns = Vec::new();
    for value in values {
        if let Ok(column) = find_column(value) {
            columns.push(column);
            continue;
        }
        for name in value.split(',').filter(|name| !name.trim().is_empty()) {
            columns.push(find_column(name)?);
        }
    }
    Ok(columns)
}
