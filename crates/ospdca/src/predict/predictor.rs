//! Computes the output rows of `predict`.

use anyhow::Result;
use ospdca_table::encoding::{Encoder, PredictionLog};
use ospdca_table::{Block, format_count};
use problems::MatrixBuf;
use problems::pca::Distances;
use problems::regression::RegressionModel;

use super::csv_buffer::CsvBuffer;
use crate::estimator::Model;
use crate::remedy::format_diagnostic;
use crate::report::{format_component_names, format_quantile_name};
use crate::residuals::OutlierBounds;
use crate::saved::SavedModel;

pub struct Predictor {
    /// The model, with an encoding of only the columns that are read.
    saved: SavedModel,
    padding: Option<FeaturePadding>,
    has_details: bool,
    log: PredictionLog,
    /// The number of rows that have no prediction because of a missing value.
    incomplete_count: u64,
}

/// Supplies the features that the model takes but that no column provides. They affect no output.
struct FeaturePadding {
    /// The model's index of each encoded feature.
    feature_indices: Vec<usize>,
    /// A value for each of the model's features.
    default_row: Vec<f64>,
}

impl FeaturePadding {
    fn pad_rows(&self, encoded: &MatrixBuf) -> MatrixBuf {
        let mut padded = MatrixBuf::new(self.default_row.len(), false);
        let mut values = self.default_row.clone();
        for row in 0..encoded.row_count() {
            for (feature, &index) in self.feature_indices.iter().enumerate() {
                values[index] = encoded.get(row, feature);
            }
            padded.push_slices([values.as_slice()]);
        }
        padded
    }
}

impl Predictor {
    /// A predictor for blocks that have only these `columns` of the model, in ascending order.
    pub fn new(mut saved: SavedModel, columns: &[usize], has_details: bool) -> Self {
        let feature_count = saved.encoding.feature_count();
        let feature_indices: Vec<usize> = (0..feature_count)
            .filter(|&feature| {
                columns.binary_search(&saved.encoding.source_column(feature)).is_ok()
            })
            .collect();
        saved.encoding = saved.encoding.select_columns(columns);

        let mut padding = None;
        if let Model::Pca(model) = saved.model {
            if feature_indices.len() < feature_count {
                let default_row = model.center().to_vec();
                padding = Some(FeaturePadding { feature_indices, default_row });
            }
            // The encoding decides which incomplete rows reach the model.
            saved.model = Model::Pca(model.with_missing(true));
        } else if feature_indices.is_empty() {
            // A matrix has at least one column, so a constant model gets a column of zeros.
            saved
                .model
                .regressions_mut()
                .iter_mut()
                .for_each(|model| model.coefficients = vec![0.0]);
            padding = Some(FeaturePadding { feature_indices, default_row: vec![0.0] });
        } else {
            for model in saved.model.regressions_mut() {
                model.coefficients =
                    feature_indices.iter().map(|&feature| model.coefficients[feature]).collect();
            }
        }
        Self { saved, padding, has_details, log: PredictionLog::default(), incomplete_count: 0 }
    }

    pub fn list_output_names(&self) -> Vec<String> {
        let (mut names, detail_names): (_, &[&str]) = match &self.saved.model {
            Model::Regress(_) => (vec!["prediction".to_owned()], &["residual", "outlier"]),
            Model::Quantiles(models) => {
                (models.iter().map(format_quantile_name).collect(), &["residual", "outlier"])
            }
            Model::Pca(model) => (
                format_component_names(model),
                &["score_distance", "orthogonal_distance", "outlier"],
            ),
        };
        if self.has_details {
            names.extend(detail_names.iter().map(|&name| name.to_owned()));
        }
        names
    }

    /// Appends one line to `output` for each row of `block`.
    pub fn predict_block(&mut self, block: &Block, output: &mut CsvBuffer) -> Result<()> {
        if block.row_count() == 0 {
            return Ok(());
        }
        let SavedModel { schema, encoding, outlier_bounds, model } = &self.saved;
        let (encoded, incomplete_rows) =
            Encoder::new(block, false).encode_for_prediction(encoding, &mut self.log);
        let padded = self.padding.as_ref().map(|padding| padding.pad_rows(&encoded));
        let (mut values, distances) = self
            .apply_model(padded.as_ref().unwrap_or(&encoded))
            .map_err(|error| schema.name_error_column(error, encoding))?;
        let output_count = values.len() / block.row_count();
        for row in incomplete_rows {
            values[row * output_count..][..output_count].fill(f64::NAN);
        }

        let central = model.find_central_regression().filter(|_| self.has_details);
        for (row, values) in values.chunks_exact(output_count).enumerate() {
            let is_incomplete = values[0].is_nan();
            self.incomplete_count += u64::from(is_incomplete);
            block.raw_cells(row).iter().for_each(|cell| output.push_text(cell));
            values.iter().for_each(|&value| output.push_number(value));
            if let Some((index, model)) = central {
                let target = block.target().get(row).copied().unwrap_or(f64::NAN);
                let prediction = values[index];
                let residual = target - prediction;
                let bounds = outlier_bounds.unwrap_or_else(|| OutlierBounds::from_loss(model));
                output.push_number(residual);
                output.push_flag(
                    (!residual.is_nan()).then(|| bounds.is_outlier(target, prediction, model)),
                );
            }
            if let Some(distances) = distances.get(row) {
                let distances = (!is_incomplete).then_some(distances);
                output.push_number(distances.map_or(f64::NAN, |row| row.score));
                output.push_number(distances.map_or(f64::NAN, |row| row.orthogonal));
                output.push_flag(distances.map(|row| row.outlier));
            }
            output.end_line();
        }
        Ok(())
    }

    /// The predictions or scores in row-major order, and any PCA distances that `--details` adds.
    fn apply_model(&self, rows: &MatrixBuf) -> Result<(Vec<f64>, Vec<Distances>), problems::Error> {
        let matrix = rows.as_matrix()?;
        Ok(match &self.saved.model {
            Model::Regress(model) => (model.predict(matrix)?, Vec::new()),
            Model::Quantiles(models) => {
                (RegressionModel::predict_without_crossing(models, matrix)?, Vec::new())
            }
            Model::Pca(model) if self.has_details => {
                (model.transform(matrix)?, model.distances(matrix)?)
            }
            Model::Pca(model) => (model.transform(matrix)?, Vec::new()),
        })
    }

    /// Reports the imputed values, unknown levels, merged spellings and incomplete rows so far.
    pub fn list_warnings(&self) -> Vec<String> {
        let warnings = self.log.warnings(&self.saved.encoding);
        let mut messages: Vec<String> =
            warnings.iter().map(|warning| format_diagnostic(warning)).collect();
        if self.incomplete_count > 0 {
            let rows = format_count(self.incomplete_count, "row");
            messages
                .push(format!("printed empty cells for {rows} with missing values; see --missing"));
        }
        messages
    }
}
