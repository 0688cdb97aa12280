//! The coverage of an unpenalised fit's 95% confidence intervals. Every true coefficient is zero.

use anyhow::{Result, ensure};
use dca_core::Generator;
use dca_core::rand::{RngExt, SeedableRng};
use problems::regression::Regression;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use super::dataset::{Dataset, unpenalized_settings};
use crate::report;

const QUANTILES: [f64; 3] = [0.1, 0.5, 0.9];
const COLUMN_COUNT: usize = 3;
/// The number of consecutive rows with the same cluster label.
const CLUSTER_SIZE: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
enum CoverageScenario {
    Homoscedastic,
    /// The noise's standard deviation grows fivefold along the first column.
    Heteroscedastic,
    /// The noise has a t distribution with two degrees of freedom.
    HeavyTailed,
    /// Half of the noise's variance, and the second column, are shared within a cluster.
    Clustered,
    /// The weights are log-normal, and independent of the noise.
    Weighted,
    /// Heteroscedastic noise, fitted in one pass.
    Streamed,
}

impl CoverageScenario {
    /// The number of coefficients whose interval contains zero.
    fn count_covering_intervals(self, row_count: usize, quantile: f64, seed: u64) -> Result<usize> {
        let rng = &mut Generator::seed_from_u64(seed);
        let noise_quantile = match self {
            Self::HeavyTailed => StudentsT::new(0.0, 1.0, 2.0)?.inverse_cdf(quantile),
            _ => Normal::standard().inverse_cdf(quantile),
        };
        let mut dataset = Dataset::new(COLUMN_COUNT);
        let mut weights = Vec::new();
        let mut cluster_feature = 0.0;
        let mut cluster_noise = 0.0;
        for i in 0..row_count {
            let [row_feature, noise, next_cluster_feature, log_weight, next_cluster_noise] =
                [(); 5].map(|()| rng.sample::<f64, _>(StandardNormal));
            if self != Self::Clustered || i.is_multiple_of(CLUSTER_SIZE) {
                cluster_feature = next_cluster_feature;
                cluster_noise = next_cluster_noise;
            }
            let row = [rng.random_range(0.0..2.0), cluster_feature, row_feature];
            dataset.y.push(match self {
                Self::Heteroscedastic | Self::Streamed => (0.5 + row[0]) * (noise - noise_quantile),
                Self::HeavyTailed => noise / (-rng.random::<f64>().ln()).sqrt() - noise_quantile,
                _ => (noise + cluster_noise) / 2f64.sqrt() - noise_quantile,
            });
            dataset.x.extend(row);
            weights.push((0.5 * log_weight).exp());
        }

        let cluster_labels = Vec::from_iter((0..row_count).map(|i| (i / CLUSTER_SIZE) as u64));
        let settings = Regression { quantile, errors: true, ..unpenalized_settings() };
        let data = dataset.as_data()?;
        let model = match self {
            Self::Clustered => settings.fit(data.clustered(&cluster_labels)?)?,
            Self::Weighted => settings.fit(data.weighted(&weights)?)?,
            Self::Streamed => {
                let mut stream = settings.stream(COLUMN_COUNT)?;
                stream.push(data)?;
                stream.model()?
            }
            _ => settings.fit(data)?,
        };
        let uncertainties = model.uncertainty(0.95)?.into_iter().take(COLUMN_COUNT).flatten();
        let intervals = Vec::from_iter(uncertainties.map(|uncertainty| uncertainty.interval));
        ensure!(
            intervals.len() == COLUMN_COUNT,
            "{self:?} with seed {seed} gave {} intervals, expected {COLUMN_COUNT}",
            intervals.len()
        );
        Ok(intervals.iter().filter(|&&[low, high]| (low..=high).contains(&0.0)).count())
    }

    fn estimate_coverage(self, row_count: usize, quantile: f64, run_count: u64) -> Result<f64> {
        let covering_count = (0..run_count)
            .into_par_iter()
            .map(|seed| self.count_covering_intervals(row_count, quantile, seed))
            .sum::<Result<usize>>()?;
        Ok(covering_count as f64 / (COLUMN_COUNT as f64 * run_count as f64))
    }
}

pub fn tabulate_coverage(base_run_count: u64) -> Result<String> {
    use CoverageScenario::{
        Clustered, HeavyTailed, Heteroscedastic, Homoscedastic, Streamed, Weighted,
    };

    let in_memory_cases = [Homoscedastic, Heteroscedastic, HeavyTailed, Clustered, Weighted]
        .into_iter()
        .flat_map(|scenario| [(scenario, 500, 25), (scenario, 5000, 10)]);
    let mut lines = Vec::new();
    for (scenario, row_count, run_multiplier) in in_memory_cases.chain([(Streamed, 150_000, 4)]) {
        let run_count = run_multiplier * base_run_count;
        let [lower, median, upper] = QUANTILES.map(|quantile| -> Result<String> {
            let coverage = scenario.estimate_coverage(row_count, quantile, run_count)?;
            Ok(format!("{:.1}%", 100.0 * coverage))
        });
        let name = format!("{scenario:?}");
        lines.push([name, row_count.to_string(), run_count.to_string(), lower?, median?, upper?]);
    }
    Ok(report::format_table(
        ["scenario", "rows", "runs", "coverage at 0.1", "at 0.5", "at 0.9"],
        lines,
    ))
}
