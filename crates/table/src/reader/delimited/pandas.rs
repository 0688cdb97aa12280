//! Headers as pandas writes them, with several levels and several columns of row labels.

use std::collections::HashSet;

/// The number of leading columns that have no name, or the `Unnamed: ` name that pandas gives such
/// a column. It is 0 if all columns are unnamed.
pub fn count_unnamed_columns(names: &[String]) -> usize {
    let is_named = |name: &String| !name.is_empty() && !name.starts_with("Unnamed: ");
    names.iter().position(is_named).unwrap_or(0)
}

/// Whether any nonempty name is repeated.
pub fn has_duplicates(names: &[String]) -> bool {
    let mut seen = HashSet::new();
    !names.iter().all(|name| name.is_empty() || seen.insert(name))
}

/// Joins the header `levels` of each column: `price` above `mean` becomes `price mean`.
pub fn join_levels(levels: &[Vec<String>]) -> Vec<String> {
    let column_count = levels.iter().map(Vec::len).max().unwrap_or(0);
    let join_column = |column: usize| {
        let cells = levels.iter().filter_map(|level| level.get(column)).map(String::as_str);
        cells.collect::<Vec<_>>().join(" ").trim().to_owned()
    };
    (0..column_count).map(join_column).collect()
}
