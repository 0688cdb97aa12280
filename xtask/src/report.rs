//! What every task shows and saves: a progress bar, CSV files, plots and a terminal table.

use std::path::Path;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use ospdca_plot::Figure;
use serde::Serialize;

/// A bar on standard error, hidden unless that is a terminal, and cleared when dropped.
pub fn create_progress_bar(message: &'static str, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}% {elapsed}")
        .expect("the template is valid");
    ProgressBar::new(length)
        .with_style(style)
        .with_message(message)
        .with_finish(ProgressFinish::AndClear)
}

/// Creates the output directory. Call it first, so that a bad path fails before the long run.
pub fn create_directory(directory: &Path) -> Result<()> {
    std::fs::create_dir_all(directory)
        .with_context(|| format!("cannot create {}", directory.display()))
}

/// Writes one line for each row, under a header of the field names.
pub fn write_csv(path: &Path, rows: impl IntoIterator<Item = impl Serialize>) -> Result<()> {
    let write = || -> Result<()> {
        let mut writer = csv::Writer::from_path(path)?;
        rows.into_iter().try_for_each(|row| writer.serialize(row))?;
        Ok(writer.flush()?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Writes `name.png` and `name.svg`.
pub fn write_figure(directory: &Path, name: &str, figure: &Figure) -> Result<()> {
    (figure.save_png_and_svg(directory, name))
        .with_context(|| format!("cannot write the plot {}", directory.join(name).display()))
}

/// An aligned Markdown table, so that it can be pasted into the docs. Columns of numbers are
/// right-aligned.
pub fn format_table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let cells = |column: usize| rows.iter().map(move |row| row[column].as_str());
    let is_number = |cell: &str| !cell.starts_with(char::is_alphabetic);
    let columns: [_; N] = std::array::from_fn(|column| {
        let width = cells(column).chain([header[column]]).map(|cell| cell.chars().count()).max();
        (width.unwrap_or(0), cells(column).all(is_number))
    });
    let line = |row: &[String; N]| {
        let padded = row.iter().zip(columns).map(|(cell, (width, numeric))| {
            if numeric { format!("| {cell:>width$} ") } else { format!("| {cell:<width$} ") }
        });
        padded.collect::<String>() + "|\n"
    };
    let rule = columns.map(|(width, _)| "-".repeat(width));
    [header.map(String::from), rule].iter().chain(&rows).map(line).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_is_left_aligned_and_numbers_are_right_aligned() {
        let rows = [["box", "−0.5"], ["packing", "12.25"]].map(|row| row.map(String::from));
        insta::assert_snapshot!(super::format_table(["family", "slope"], rows), @r"
        | family  | slope |
        | ------- | ----- |
        | box     |  −0.5 |
        | packing | 12.25 |
        ");
    }
}
