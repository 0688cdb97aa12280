//! Formats numbers and aligned tables for a terminal.

use ospdca_table::escape_control_characters;
use unicode_width::UnicodeWidthStr;

/// Five decimals, or as many as four significant digits need. Extreme magnitudes get an exponent.
pub fn format_number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        1e-2..1e8 => format!("{value:.5}"),
        1e-3..1e-2 => format!("{value:.6}"),
        1e-4..1e-3 => format!("{value:.7}"),
        _ => format!("{value:.4e}"),
    }
}

pub fn format_percent(fraction: f64) -> String {
    // Adding zero turns −0 into 0.
    format!("{:.1}%", (1000.0 * fraction).round() / 10.0 + 0.0)
}

/// Formats `rows`, of which the first is the header. The `text_columns` are left-aligned, and the
/// other columns are aligned at their decimal points.
pub fn format_table(mut rows: Vec<Vec<String>>, text_columns: &[usize]) -> String {
    let measure_fraction = |cell: &str| cell.find('.').map_or(0, |point| cell.len() - point);
    for column in (0..rows[0].len()).filter(|column| !text_columns.contains(column)) {
        let max_length =
            rows[1..].iter().map(|row| measure_fraction(&row[column])).max().unwrap_or(0);
        for cell in rows[1..].iter_mut().map(|row| &mut row[column]) {
            *cell += &" ".repeat(max_length - measure_fraction(cell));
        }
    }
    align_columns(rows, text_columns)
}

/// Formats one `(label, value)` pair on each line, and omits the pairs with an empty value.
pub fn format_summary(entries: impl IntoIterator<Item = (&'static str, String)>) -> String {
    let entries = entries.into_iter().filter(|(_, value)| !value.is_empty());
    align_columns(entries.map(|(label, value)| vec![label.to_owned(), value]).collect(), &[0, 1])
}

fn align_columns(mut rows: Vec<Vec<String>>, text_columns: &[usize]) -> String {
    // Names come from the data, and a piped report often reaches a terminal through a pager.
    for cell in rows.iter_mut().flatten() {
        *cell = escape_control_characters(cell).into_owned();
    }
    let measure_column =
        |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(measure_column).collect();
    let pad_cell = |(column, cell): (usize, &String)| {
        let padding = " ".repeat(widths[column] - cell.width());
        if text_columns.contains(&column) { format!("{cell}{padding}") } else { padding + cell }
    };
    let format_line = |row: &Vec<String>| {
        let cells: Vec<String> = row.iter().enumerate().map(pad_cell).collect();
        cells.join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(format_line).collect()
}

/// The ascending indices of the nonzero `values`, limited to the `max_count` of largest magnitude.
pub fn find_top_indices(values: &[f64], max_count: usize) -> Vec<usize> {
    let mut indices: Vec<usize> = (0..values.len()).filter(|&index| values[index] != 0.0).collect();
    if indices.len() > max_count {
        indices.sort_by(|&a, &b| values[b].abs().total_cmp(&values[a].abs()));
        indices.truncate(max_count);
        indices.sort_unstable();
    }
    indices
}
