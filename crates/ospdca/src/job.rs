//! A fit as the command line specifies it, and the resolution of its column names against a table.

use std::collections::HashMap;

use anyhow::{Result, anyhow, bail};
use ospdca_table::encoding::EncodingSettings;
use ospdca_table::{BlockReader, DataType, Features, Selection, Table, format_names};

use super::args::{FitArgs, PcaArgs, RegressArgs, UsageError};
use super::estimator::{Estimator, MAX_FEATURE_MAGNITUDE};
use super::fit_config::{DEFAULT_CONFIDENCE_LEVEL, FitConfig, InputColumns};
use super::schema::{self, Schema, find_columns};

pub struct Job {
    pub estimator: Estimator,
    roles: ColumnRoles,
    /// Whether the λ path is requested.
    pub computes_path: bool,
    confidence_level: f64,
    pub args: FitArgs,
}

/// The columns that a regression's options specify, by name or number.
#[derive(Default)]
struct ColumnRoles {
    target: Option<String>,
    weight: Option<String>,
    has_frequency_weights: bool,
    cluster: Option<String>,
    exempt: Vec<String>,
    categorical: Vec<String>,
}

impl From<RegressArgs> for Job {
    fn from(mut args: RegressArgs) -> Self {
        args.fit.stream.stream |= args.follow;
        let estimator = Estimator::Regress {
            settings: args.to_settings(),
            quantiles: args.quantile,
            tracks_drift: args.follow,
        };
        let roles = ColumnRoles {
            target: args.target,
            has_frequency_weights: args.counts.is_some(),
            weight: args.weight.or(args.counts),
            cluster: args.cluster,
            exempt: args.exempt,
            categorical: args.categorical,
        };
        let confidence_level = args.level.unwrap_or(DEFAULT_CONFIDENCE_LEVEL);
        Self { estimator, roles, computes_path: args.path, confidence_level, args: args.fit }
    }
}

impl From<PcaArgs> for Job {
    fn from(mut args: PcaArgs) -> Self {
        let settings = args.to_settings();
        args.fit.stream.stream |= settings.half_life.is_some();
        Self {
            estimator: Estimator::Pca(settings),
            roles: ColumnRoles::default(),
            computes_path: false,
            confidence_level: DEFAULT_CONFIDENCE_LEVEL,
            args: args.fit,
        }
    }
}

impl Job {
    /// Rejects the combinations of option values that clap cannot check.
    pub fn validate_options(&self) -> Result<(), UsageError> {
        let Estimator::Regress { quantiles, tracks_drift, .. } = &self.estimator else {
            return Ok(());
        };
        let count = quantiles.len();
        let duplicate = (0..count).find(|&index| quantiles[..index].contains(&quantiles[index]));
        let message = if let Some(index) = duplicate {
            format!("--quantile contains {} twice", quantiles[index])
        } else if count > 1 && *tracks_drift {
            format!(
                "--follow supports one quantile, not {count}; run it once for each, or use --stream"
            )
        } else if count > 1 && self.computes_path {
            format!("--path supports one quantile, not {count}; run it once for each")
        } else if self.computes_path && !self.estimator.is_penalized() {
            "--path requires a --penalty other than none, and a --lambda above 0".to_owned()
        } else {
            return Ok(());
        };
        Err(UsageError(message))
    }

    /// Returns a reader of the columns to fit, and the fit's configuration. The `resumed_columns` of
    /// a checkpoint keep the types that they had.
    pub fn select_columns(
        &self,
        table: Table,
        resumed_columns: Option<&InputColumns>,
    ) -> Result<(BlockReader, FitConfig)> {
        let Self { estimator, roles, args, .. } = self;
        let is_regression = estimator.as_regression().is_some();
        let [target, weight, cluster] = self.find_role_columns(&table, is_regression)?;
        let get_name = |column: usize| table.column_names()[column].clone();
        let schema = Schema {
            target: target.map(get_name),
            weight: weight.map(get_name),
            cluster: cluster.map(get_name),
            unnamed_column_count: schema::count_unnamed_columns(&table),
            first_index: schema::infer_first_index(table.column_names()),
            missing_codes: args.input.na.clone(),
            units: schema::collect_units(&table),
        };
        let exempt_names: Vec<String> =
            find_columns(&table, &roles.exempt)?.into_iter().map(get_name).collect();
        let categorical = find_columns(&table, &roles.categorical)?;
        let categorical_names: Vec<String> = categorical.iter().copied().map(get_name).collect();
        let mut kinds: Vec<_> =
            categorical.iter().map(|&column| (column, DataType::Text)).collect();
        if let Some(columns) = resumed_columns {
            kinds.extend(restore_column_kinds(&table, columns));
        }
        let reads_text =
            is_regression && resumed_columns.is_none_or(|columns| columns.text_columns.is_some());
        let selection = Selection {
            features: Features::AllExcept(find_columns(&table, &args.drop)?),
            include_text: reads_text,
            type_overrides: kinds,
            target,
            weight,
            cluster,
            max_magnitude: Some(MAX_FEATURE_MAGNITUDE),
            skip_rows: args.skip_rows,
            skip_bad_rows: args.skip_bad_rows,
            ..Selection::default()
        };
        let reader = table.select(&selection)?;

        let FitArgs { input, output, stream, .. } = args;
        let encoding_settings = EncodingSettings {
            missing_policy: input.missing,
            imputation: estimator.fill_strategy(),
            categorical_columns: find_features(
                "--categorical",
                &categorical_names,
                reader.feature_names(),
            )?,
            has_frequency_weights: roles.has_frequency_weights,
            no_intercept: estimator.as_regression().is_some_and(|settings| !settings.intercept),
            encodes_later_rows: stream.is_enabled() || output.save.is_some(),
        };
        let text_columns =
            reads_text.then(|| reader.empty_block().dictionaries().keys().copied().collect());
        let config = FitConfig {
            estimator: estimator.clone(),
            schema,
            columns: InputColumns { names: reader.feature_names().to_vec(), text_columns },
            encoding_settings,
            exempt_columns: find_features("--exempt", &exempt_names, reader.feature_names())?,
            confidence_level: self.confidence_level,
            needs_sample: output.plot.is_some()
                || stream.checkpoint.is_some()
                || (is_regression && output.save.is_some()),
        };
        Ok((reader, config))
    }

    /// The indices of the target, weight and cluster columns.
    fn find_role_columns(&self, table: &Table, needs_target: bool) -> Result<[Option<usize>; 3]> {
        let roles = &self.roles;
        let find_column =
            |name: &Option<String>| name.as_ref().map(|name| table.find_column(name)).transpose();
        let target =
            find_column(&roles.target)?.or(table.default_target().filter(|_| needs_target));
        if needs_target && target.is_none() {
            bail!(UsageError(format!(
                "--target is required; the columns are {}",
                format_names(table.column_names())
            )));
        }
        let columns = [target, find_column(&roles.weight)?, find_column(&roles.cluster)?];
        let weight_option = if roles.has_frequency_weights { "--counts" } else { "--weight" };
        let options = ["--target", weight_option, "--cluster"];
        for (first, second) in [(0, 1), (0, 2), (1, 2)] {
            if let Some(column) = columns[first].filter(|&column| Some(column) == columns[second]) {
                bail!(UsageError(format!(
                    "{} and {} specify the same column {:?}",
                    options[first],
                    options[second],
                    table.column_names()[column]
                )));
            }
        }
        Ok(columns)
    }
}

/// The index in `table` and the saved kind of each of the `columns` that `table` has.
fn restore_column_kinds(table: &Table, columns: &InputColumns) -> Vec<(usize, DataType)> {
    let find_column = table.build_name_finder();
    let restore_kind = |(index, name): (usize, &String)| {
        let kind = if columns.is_text(index) { DataType::Text } else { DataType::Numbers };
        Some((find_column(name).ok()?, kind))
    };
    columns.names.iter().enumerate().filter_map(restore_kind).collect()
}

/// The ascending indices in `feature_names` of the `names` that were given to `option`.
fn find_features(option: &str, names: &[String], feature_names: &[String]) -> Result<Vec<usize>> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let index_by_name: HashMap<&String, usize> = feature_names.iter().zip(0..).collect();
    let find_feature = |name: &String| {
        let index = index_by_name.get(name).copied();
        index.ok_or_else(|| anyhow!("{option}: column {name:?} is not a feature"))
    };
    let mut indices = names.iter().map(find_feature).collect::<Result<Vec<_>>>()?;
    indices.sort_unstable();
    indices.dedup();
    Ok(indices)
}
