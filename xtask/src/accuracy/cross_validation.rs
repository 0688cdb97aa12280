//! The cross-validated error of the default and of the unpenalised fit on data files.

use std::path::Path;

use anyhow::{Context, Result};
use dca_core::Generator;
use dca_core::rand::SeedableRng;
use dca_core::rand::seq::SliceRandom;
use ospdca_table::encoding::Encoding;
use ospdca_table::{self as table, Features, Selection, Table};
use problems::regression::Regression;

use super::dataset::{Dataset, unpenalized_settings};
use crate::report;

/// The cross-validation is repeated on this number of shuffles, to reduce the variance from the split.
const REPEAT_COUNT: u64 = 5;
const FOLD_COUNT: usize = 10;

/// Loads the file that a `specification` of the form `FILE[:TARGET[:DROP,..]]` names.
fn load_dataset(specification: &str) -> Result<Dataset> {
    let mut fields = specification.split(':');
    let table = Table::open(fields.next().unwrap_or_default(), &table::Options::default())?;
    let target = fields
        .next()
        .map(|name| table.find_column(name))
        .transpose()?
        .or(table.default_target())
        .context("the target column is missing; give it as FILE:TARGET")?;
    let dropped_columns = fields
        .flat_map(|names| names.split(','))
        .map(|name| table.find_column(name))
        .collect::<Result<_, _>>()?;
    let mut reader = table.select(&Selection {
        target: Some(target),
        features: Features::AllExcept(dropped_columns),
        ..Selection::default()
    })?;
    let block = reader.load()?;
    let column_count = reader.feature_names().len();
    let (block, _) = Encoding::identity(reader.feature_names().to_vec(), Default::default())
        .encode_all(block, false)?;
    let x = (0..block.row_count() * column_count)
        .map(|index| block.matrix().get(index / column_count, index % column_count));
    Ok(Dataset { x: x.collect(), y: block.target().to_vec(), column_count })
}

/// The mean absolute error on held-out rows.
fn cross_validate(settings: &Regression, dataset: &Dataset) -> Result<f64> {
    let row_count = dataset.y.len();
    let mut total_error = 0.0;
    for seed in 0..REPEAT_COUNT {
        let mut order = Vec::from_iter(0..row_count);
        order.shuffle(&mut Generator::seed_from_u64(seed));
        for fold in 0..FOLD_COUNT {
            let [training_set, test_set] = [false, true].map(|is_held_out| {
                let indices = (0..row_count).filter(|k| (k % FOLD_COUNT == fold) == is_held_out);
                dataset.select_rows(indices.map(|k| order[k]))
            });
            let model = settings.fit(training_set.as_data()?)?;
            let predictions = model.predict(test_set.as_matrix()?)?;
            let pairs = predictions.iter().zip(&test_set.y);
            total_error += pairs.map(|(prediction, y)| (y - prediction).abs()).sum::<f64>();
        }
    }
    Ok(total_error / (REPEAT_COUNT as f64 * row_count as f64))
}

pub fn tabulate_errors(files: &[String]) -> Result<String> {
    let evaluate_file = |file: &String| -> Result<_> {
        let dataset = load_dataset(file).with_context(|| format!("cannot load {file}"))?;
        let default_error = cross_validate(&Regression::default(), &dataset)?;
        let unpenalized_error = cross_validate(&unpenalized_settings(), &dataset)?;
        Ok([
            Path::new(file).file_name().unwrap_or_default().display().to_string(),
            format!("{default_error:.4}"),
            format!("{unpenalized_error:.4}"),
            format!("{:.3}", default_error / unpenalized_error),
        ])
    };
    let lines = files.iter().map(evaluate_file).collect::<Result<Vec<_>>>()?;
    Ok(report::format_table(["file", "default", "no penalty", "ratio"], lines))
}
