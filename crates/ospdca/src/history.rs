//! Detects input that a resumed run has already read, by content and regardless of the file name.

use anyhow::{Result, bail, ensure};
use ospdca_table::{Block, has_nan};

/// The number of leading rows that identify an input. A later row can be corrected without changing
/// the input's identity. Saved checksums depend on this value.
const PREFIX_ROW_COUNT: u32 = 1000;
/// The maximum number of passes in the history, which bounds the size of a checkpoint.
const MAX_PASS_COUNT: usize = 1000;

/// One run's pass over its input.
#[derive(Clone)]
pub struct InputPass {
    pub file_name: String,
    /// The run's `--skip-rows`.
    pub skipped_row_count: u64,
    /// The data rows of this input that this run and later ones consumed, including skipped rows.
    /// As `--skip-rows`, it continues with the next row.
    pub consumed_row_count: u64,
    /// Whether the run reached the end of its input.
    pub is_finished: bool,
    pub prefix: PrefixChecksum,
    pub checksum_layout: ChecksumLayout,
}

/// A CRC-32 of the values in the first `row_count` rows of a pass.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct PrefixChecksum {
    pub row_count: u32,
    pub crc32: u32,
}

/// How rows are serialized for a [`PrefixChecksum`].
#[derive(Clone, Copy, PartialEq)]
pub enum ChecksumLayout {
    /// Every row, as its nonzero cells with their column indices.
    Sparse,
    /// Complete rows only, including their zeros. Passes from checkpoint format 1 use it.
    Dense,
}

/// The pass in progress.
#[derive(Clone)]
pub struct CurrentPass {
    pub pass: InputPass,
    /// The checksum in the dense layout, computed only if an earlier pass has that layout.
    dense_prefix: PrefixChecksum,
}

/// The passes of earlier runs.
#[derive(Clone, Default)]
pub struct InputHistory {
    /// Oldest first.
    pub passes: Vec<InputPass>,
}

impl PrefixChecksum {
    /// Adds `feature_bytes` and the target and weight of `row`.
    fn add_row(&mut self, feature_bytes: &[u8], block: &Block, row: usize) {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.crc32);
        hasher.update(feature_bytes);
        for value in get_target_and_weight(block, row) {
            hasher.update(&value.to_ne_bytes());
        }
        self.row_count += 1;
        self.crc32 = hasher.finalize();
    }
}

fn get_target_and_weight(block: &Block, row: usize) -> impl Iterator<Item = f64> {
    [block.target().get(row), block.weights().get(row)].into_iter().flatten().copied()
}

/// The features of `row` in [`ChecksumLayout::Sparse`].
fn serialize_sparse_row(block: &Block, row: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (column, cell) in block.matrix().row_entries(row) {
        match block.dictionaries().get(&column) {
            Some(dictionary) if !cell.is_nan() => {
                bytes.extend(dictionary[cell as usize].as_bytes())
            }
            _ if cell == 0.0 => continue,
            _ => bytes.extend(cell.to_le_bytes()),
        }
        bytes.extend((column as u32).to_le_bytes());
    }
    bytes
}

/// The features of `row` including zeros, or `None` if the row has a missing value.
fn densify_complete_row(block: &Block, row: usize) -> Option<Vec<f64>> {
    let mut values = vec![0.0; block.matrix().column_count()];
    block.matrix().row_entries(row).for_each(|(column, cell)| values[column] = cell);
    (!has_nan(&values) && !get_target_and_weight(block, row).any(f64::is_nan)).then_some(values)
}

impl InputPass {
    pub fn set_consumed_row_count(&mut self, row_count: u64) {
        self.consumed_row_count = row_count.max(self.skipped_row_count);
    }

    fn format_resume_hint(&self) -> String {
        let Self { file_name, consumed_row_count, .. } = self;
        format!(
            "the checkpoint has read {file_name:?} up to data row {consumed_row_count}; use \
             --skip-rows {consumed_row_count} if this is the same input"
        )
    }
}

impl CurrentPass {
    pub fn new(file_name: String, skipped_row_count: u64) -> Self {
        let pass = InputPass {
            file_name,
            skipped_row_count,
            consumed_row_count: skipped_row_count,
            is_finished: false,
            prefix: PrefixChecksum::default(),
            checksum_layout: ChecksumLayout::Sparse,
        };
        Self { pass, dense_prefix: PrefixChecksum::default() }
    }

    /// Whether the prefix checksum is final, so that later rows cannot reveal a repeated input.
    pub fn is_prefix_complete(&self) -> bool {
        self.pass.prefix.row_count >= PREFIX_ROW_COUNT
    }

    /// Adds `block` to the prefix checksum. Fails if one of `earlier_passes` has the same prefix.
    pub fn observe_rows(&mut self, block: &Block, earlier_passes: &[InputPass]) -> Result<()> {
        let Self { pass, dense_prefix } = self;
        let needs_dense = dense_prefix.row_count < PREFIX_ROW_COUNT
            && earlier_passes.iter().any(|other| other.checksum_layout == ChecksumLayout::Dense);
        for row in 0..block.row_count() {
            if pass.prefix.row_count < PREFIX_ROW_COUNT {
                pass.prefix.add_row(&serialize_sparse_row(block, row), block, row);
            } else if !needs_dense || dense_prefix.row_count == PREFIX_ROW_COUNT {
                break;
            }
            if needs_dense && let Some(values) = densify_complete_row(block, row) {
                dense_prefix.add_row(bytemuck::cast_slice(&values), block, row);
            }
            let has_same_prefix = |other: &&InputPass| match other.checksum_layout {
                ChecksumLayout::Sparse => other.prefix == pass.prefix,
                ChecksumLayout::Dense => other.prefix == *dense_prefix,
            };
            if let Some(duplicate) = earlier_passes.iter().rfind(has_same_prefix) {
                let skip_rows = (duplicate.consumed_row_count)
                    .saturating_add(pass.skipped_row_count)
                    .saturating_sub(duplicate.skipped_row_count);
                bail!(
                    "{} starts with rows that the checkpoint already includes; skip them with \
                     --skip-rows {skip_rows}, or count them again with --allow-repeats",
                    pass.file_name
                );
            }
        }
        Ok(())
    }
}

impl InputHistory {
    /// Checks a `pass` that starts inside the consumed part of the last input, at a row where no
    /// earlier pass started, so that no checksum can detect an overlap. It is an error if the file
    /// names are equal. Otherwise a warning is returned.
    pub fn check_start_row(&self, pass: &InputPass) -> Result<Option<String>> {
        let Some(last) = self.passes.last() else { return Ok(None) };
        let has_same_start = |other: &InputPass| {
            other.consumed_row_count == last.consumed_row_count
                && other.skipped_row_count == pass.skipped_row_count
        };
        if pass.skipped_row_count >= last.consumed_row_count
            || self.passes.iter().any(has_same_start)
        {
            return Ok(None);
        }
        let hint = last.format_resume_hint();
        ensure!(last.file_name != pass.file_name, "{hint}, or --allow-repeats if it is not");
        Ok(Some(hint))
    }

    /// A warning if `pass` has the file name of a partly read input. Its checksum differed, but
    /// that is also the case if the first rows of the same file were edited.
    pub fn detect_edited_input(&self, pass: &InputPass) -> Option<String> {
        let last = self.passes.last()?;
        let may_overlap = !last.is_finished
            && last.file_name == pass.file_name
            && pass.skipped_row_count < last.consumed_row_count;
        may_overlap.then(|| last.format_resume_hint())
    }

    /// A copy with `pass` appended, limited to the latest `MAX_PASS_COUNT` passes.
    pub fn with_pass(&self, pass: &InputPass) -> Self {
        let first_retained = self.passes.len().saturating_sub(MAX_PASS_COUNT - 1);
        let mut passes = self.passes[first_retained..].to_vec();
        // A run that skips all consumed rows of the last input is assumed to continue that input.
        if let Some(last_count) = passes.last().map(|last| last.consumed_row_count)
            && last_count <= pass.skipped_row_count
        {
            let same_input =
                passes.iter_mut().rev().take_while(|other| other.consumed_row_count == last_count);
            same_input.for_each(|other| other.consumed_row_count = pass.consumed_row_count);
        }
        passes.extend((pass.prefix.row_count > 0).then(|| pass.clone()));
        Self { passes }
    }
}
