//! The state of a stream, and the checks that a run may resume from it.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};
use ospdca_table::encoding::MissingPolicy;
use ospdca_table::{Block, format_names, normalize_name};
use serde_json::Value;

use super::estimator::FOLLOW_OPTION;
use super::fit_config::{FitConfig, InputColumns};
use super::history::InputHistory;
use super::pipeline::StreamPipeline;
use super::schema::Schema;

/// Everything that a stream needs to resume.
#[derive(Clone)]
pub struct StreamState {
    /// The settings by option name, starting with the subcommand.
    pub options: Vec<(String, Value)>,
    pub schema: Schema,
    pub columns: InputColumns,
    pub history: InputHistory,
    pub pipeline: StreamPipeline,
    /// Rows that were read but are not in `pipeline` yet. Only a state that was saved during a slow
    /// fit has any, and a resumed run fits them first.
    pub pending_blocks: Vec<Block>,
    /// The last row, if its line had no terminator. It stays out of `pipeline` until it is known to
    /// be complete.
    pub unterminated_row: Option<Block>,
    /// The data rows read from all inputs. The next input's rows are numbered after them.
    pub data_row_count: u64,
}

impl StreamState {
    pub fn new(config: &FitConfig, history: InputHistory, pipeline: StreamPipeline) -> Self {
        Self {
            options: config.list_resume_options(),
            schema: config.schema.clone(),
            columns: config.columns.clone(),
            history,
            data_row_count: pipeline.row_count(),
            pipeline,
            pending_blocks: Vec::new(),
            unterminated_row: None,
        }
    }

    /// The number of fitted and pending rows.
    pub fn row_count(&self) -> u64 {
        let pending_count: usize = self.pending_blocks.iter().map(Block::row_count).sum();
        self.pipeline.row_count().saturating_add(pending_count as u64)
    }

    pub fn is_empty(&self) -> bool {
        self.pipeline.is_empty()
            && self.pending_blocks.is_empty()
            && self.unterminated_row.is_none()
    }

    /// Checks that a run with `config`, whose input has the columns of `empty_block`, can resume
    /// from this state. The error names the options or columns that differ.
    pub fn check_compatibility(&self, config: &FitConfig, empty_block: &Block) -> Result<()> {
        self.check_options(&config.list_resume_options())?;
        self.check_columns(&config.columns.names)?;
        self.check_units(config)?;
        let has_input_columns =
            |block: &Block| block.matches_schema(empty_block, config.schema.role_flags());
        ensure!(
            self.unterminated_row.iter().all(|row| row.row_count() == 1 && has_input_columns(row))
                && self.pending_blocks.iter().all(has_input_columns),
            "invalid checkpoint: its unfitted rows do not match the input columns; restore a backup"
        );
        self.pipeline.validate_shape(config, empty_block)
    }

    fn check_options(&self, current_options: &[(String, Value)]) -> Result<()> {
        // Format 1 dropped incomplete rows without `--missing drop`.
        let drops_incomplete_rows = self
            .pipeline
            .fit
            .as_ref()
            .is_some_and(|fit| fit.encoding.missing_policy() == MissingPolicy::Drop);
        // It also tracked drift without `--follow`, so such a run may resume with or without it.
        let has_follow_option = self.options.iter().any(|(name, _)| name == FOLLOW_OPTION);
        // If the subcommands differ, their other options are not comparable.
        let has_same_subcommand = self.options.first() == current_options.first();

        let mut visited = HashSet::new();
        let mut differences = Vec::new();
        for (name, _) in current_options.iter().chain(&self.options) {
            if !visited.insert(name) || (name == FOLLOW_OPTION && !has_follow_option) {
                continue;
            }
            let saved = format_option_value(&self.options, name);
            let current = format_option_value(current_options, name);
            let is_implied = drops_incomplete_rows && name == "--missing" && current == "\"drop\"";
            if normalize_name(&saved) != normalize_name(&current) && !is_implied {
                differences.push(format!("{name} was {saved} and is now {current}"));
            }
            if !has_same_subcommand {
                break;
            }
        }
        ensure!(differences.is_empty(), "{}; use the saved settings", differences.join(", "));
        Ok(())
    }

    fn check_units(&self, config: &FitConfig) -> Result<()> {
        let features = self.columns.names.iter().zip(&config.columns.names).enumerate();
        let numeric_features =
            features.filter(|&(index, _)| !self.columns.is_text(index)).map(|(_, names)| names);
        let target = self.schema.target.iter().zip(&config.schema.target);
        let weight = self.schema.weight.iter().zip(&config.schema.weight);
        numeric_features.chain(target).chain(weight).try_for_each(|(saved_name, name)| {
            self.schema.check_unit(saved_name, config.schema.units.get(name).map(String::as_str))
        })
    }

    fn check_columns(&self, current: &[String]) -> Result<()> {
        let saved = &self.columns.names;
        if normalize_names(saved).eq(normalize_names(current)) {
            return Ok(());
        }
        let missing = subtract_names(saved, current);
        let extra = subtract_names(current, saved);
        match (missing.is_empty(), extra.is_empty()) {
            (true, true) => bail!("the columns must be in the order {}", format_names(saved)),
            (false, true) => {
                bail!("this run lacks the checkpoint's columns {}", format_names(&missing))
            }
            (true, false) => {
                bail!("the checkpoint lacks the columns {}; --drop them", format_names(&extra))
            }
            (false, false) => bail!(
                "the checkpoint has the columns {} where this run has {}",
                format_names(&missing),
                format_names(&extra)
            ),
        }
    }
}

fn format_option_value(options: &[(String, Value)], name: &str) -> String {
    match options.iter().find(|(other, _)| other == name).map(|(_, value)| value) {
        None | Some(Value::Null | Value::Bool(false)) => "unset".to_owned(),
        Some(Value::Bool(true)) => "set".to_owned(),
        Some(value) => value.to_string(),
    }
}

fn normalize_names(names: &[String]) -> impl Iterator<Item = String> {
    names.iter().map(|name| normalize_name(name))
}

/// The `names` that are not in `excluded`, compared after normalization.
fn subtract_names(names: &[String], excluded: &[String]) -> Vec<String> {
    let excluded: HashSet<_> = normalize_names(excluded).collect();
    names.iter().filter(|name| !excluded.contains(&normalize_name(name))).cloned().collect()
}
