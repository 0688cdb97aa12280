//! A last line without a terminator may be complete, or truncated in a file that is being written.
//!
//! Its row counts in the result, but a checkpoint stores it separately. A run that continues the
//! same input reads the line again, and any other run fits the stored row.

use ospdca_table::Block;

use crate::stream_state::StreamState;

/// Lowers `skip_rows` by 1 if it includes the unterminated row of `resumed`, to read that row again.
pub fn adjust_skip_rows(skip_rows: u64, resumed: Option<&StreamState>) -> u64 {
    let origin = resumed.and_then(|state| state.unterminated_row.as_ref()?.last_origin());
    skip_rows - u64::from(skip_rows > 0 && origin.is_some_and(|origin| origin.row == skip_rows))
}

/// Splits `block` before its last row, if that is the data row with `row_number`.
pub fn split_last_row(block: &Block, row_number: Option<u64>) -> Option<(Block, Block)> {
    let last = block.row_count().checked_sub(1)?;
    (Some(block.origin(last).row) == row_number)
        .then(|| (block.select_rows(0..last), block.select_rows([last])))
}

/// Whether `first_block`, read after skipping `skip_rows` rows, starts with `saved_row` again.
pub fn is_reread(saved_row: &Block, skip_rows: u64, first_block: &Block) -> bool {
    // Every new input starts at row 1, so in that case only the cells can identify the row.
    skip_rows.saturating_add(1) == saved_row.origin(0).row
        && (skip_rows > 0 || is_completion(saved_row, first_block))
}

/// Whether the first row of `block` equals `saved_row`, except for one cell that may have grown.
fn is_completion(saved_row: &Block, block: &Block) -> bool {
    let cell_pairs = format_first_row(saved_row).into_iter().zip(format_first_row(block));
    let mut differences = cell_pairs.filter(|(saved, current)| saved != current);
    differences.next().is_none_or(|(saved, current)| current.starts_with(&saved) || saved == "NaN")
        && differences.next().is_none()
}

/// The features, target and weight of the first row of `block`, as text.
fn format_first_row(block: &Block) -> Vec<String> {
    let features = (0..block.matrix().column_count()).map(|column| {
        let cell = block.matrix().get(0, column);
        match block.dictionaries().get(&column) {
            Some(dictionary) if !cell.is_nan() => dictionary[cell as usize].clone(),
            _ => cell.to_string(),
        }
    });
    let target_and_weight = block.target().first().into_iter().chain(block.weights().first());
    features.chain(target_and_weight.map(f64::to_string)).collect()
}
