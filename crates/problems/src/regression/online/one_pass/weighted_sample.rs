//! The fit to a stream's sample, corrected for the rows that were dropped.

use dca_core::Status;

use super::calibration::ScoredSample;
use super::priority_sample::PrioritySample;
use super::residuals::compute_residuals;
use super::running_fit::RunningFit;
use crate::Error;
use crate::regression::loss::CheckLoss;
use crate::regression::{Data, Penalty, Regression, RegressionModel};

/// A fit is repeated if the sample's efficiency at its solution is below this fraction of the
/// efficiency that it assumed. The value is empirical.
const MIN_EFFICIENCY_RATIO: f64 = 0.85;
/// With fewer sampled rows than this for each nonzero coefficient, the in-sample loss is corrected
/// for optimism. The optimism grows with coefficients/rows, and the cutoff is empirical.
const MIN_ROWS_PER_COEFFICIENT: usize = 200;
/// The optimism is estimated by holding out every row whose index is a multiple of this.
const HOLDOUT_STRIDE: usize = 8;

/// The sampled rows and any pending rows, with the counts under which they represent the stream at
/// one quantile.
pub(super) struct WeightedSample<'a> {
    scored: ScoredSample<'a>,
    running_fit: &'a RunningFit,
    quantile: f64,
    /// Each row's own count times its calibrated sampling weight.
    counts: Vec<f64>,
}

impl<'a> WeightedSample<'a> {
    /// `rows` starts with the rows of `sample`. Any others are pending, and have a sampling weight of 1.
    pub fn new(
        sample: &PrioritySample,
        running_fit: &'a RunningFit,
        quantile: f64,
        rows: Data<'a>,
    ) -> Self {
        let loss = CheckLoss::new(quantile);
        let mut sampling_weights = sample.sampling_weights();
        sampling_weights.resize(rows.len(), 1.0);
        let mut arrival_derivatives = Vec::from_iter(
            running_fit.arrival_signs.iter().map(|&sign| loss.derivative(sign.into())),
        );
        arrival_derivatives.resize(rows.len(), 0.0);
        let dropped_score = &running_fit.dropped_score;
        let scored = ScoredSample { rows, sampling_weights, arrival_derivatives, dropped_score };

        let coefficients = &running_fit.coefficients;
        let support = Vec::from_iter((0..coefficients.len()).filter(|&j| coefficients[j] != 0.0));
        let mut counts = scored.calibrate_weights(&support);
        counts.iter_mut().enumerate().for_each(|(i, count)| *count *= rows.frequency(i));
        Self { scored, running_fit, quantile, counts }
    }

    pub fn data(&self) -> Data<'_> {
        Data { counts: Some(&self.counts), is_sample: true, ..self.scored.rows }
    }

    /// A fit with no tuning by cross-validation, whose effective sample size is only that of the
    /// sampled rows themselves.
    pub fn fit_approximately(&self, settings: &Regression) -> Result<RegressionModel, Error> {
        let penalty =
            if settings.has_fixed_objective() { settings.penalty } else { Penalty::CappedL1 };
        let settings =
            Regression { quantile: self.quantile, penalty, ..settings.to_pilot_settings() };
        let sampling_fraction =
            self.counts.len() as f64 / self.scored.sampling_weights.iter().sum::<f64>();
        let counts = scale_counts(&self.counts, sampling_fraction);
        settings.fit(Data { counts: Some(&counts), ..self.data() })
    }

    /// The final fit. It scales the counts by the sample's efficiency, so that selection and standard
    /// errors use the effective sample size.
    pub fn fit(&mut self, settings: &Regression) -> Result<RegressionModel, Error> {
        let settings = Regression { quantile: self.quantile, ..settings.clone() };
        let calibrated_counts = std::mem::take(&mut self.counts);
        // The efficiency depends on the solution, so it is first evaluated at the running fit.
        let assumed_efficiency =
            self.estimate_efficiency(self.running_fit.intercept, &self.running_fit.coefficients);
        self.counts = scale_counts(&calibrated_counts, assumed_efficiency);
        let mut model = settings.fit(self.data())?;
        let efficiency = self.estimate_efficiency(model.intercept, &model.coefficients);
        if efficiency < MIN_EFFICIENCY_RATIO * assumed_efficiency {
            self.counts = scale_counts(&calibrated_counts, efficiency);
            model = settings.fit(self.data())?;
        }

        let outlier_weights =
            model.set_aside_rows.iter().map(|&i| self.scored.sampling_weights[i as usize]);
        model.set_aside = outlier_weights.sum::<f64>().round() as u64;
        if model.nonzero_count() * MIN_ROWS_PER_COEFFICIENT > self.counts.len() {
            let optimism = self.estimate_optimism(&model, &settings)?;
            model.loss += optimism;
            model.objective += optimism;
        }
        if model.status == Status::Converged {
            model.status = Status::EndOfStream;
        }
        Ok(model)
    }

    fn estimate_efficiency(&self, intercept: f64, coefficients: &[f64]) -> f64 {
        let loss = CheckLoss::new(self.quantile);
        let residuals = compute_residuals(self.scored.rows, intercept, coefficients);
        // A row that was a tie at arrival stays one, since the sign of its residual is roundoff.
        let derivatives = Vec::from_iter(
            (residuals.iter().zip(&self.scored.arrival_derivatives))
                .map(|(&r, &at_arrival)| if at_arrival == 0.0 { 0.0 } else { loss.derivative(r) }),
        );
        self.scored.estimate_efficiency(&derivatives)
    }

    /// The mean loss of all rows minus that of the sample, to which `model` was fitted. A second fit
    /// with some rows held out measures how much higher a row's loss is out of sample.
    fn estimate_optimism(
        &self,
        model: &RegressionModel,
        settings: &Regression,
    ) -> Result<f64, Error> {
        let ScoredSample { rows, ref sampling_weights, .. } = self.scored;
        // The weight of the dropped rows that each held-out row represents.
        let mut dropped_weights = vec![0.0; rows.len()];
        let mut training_counts = self.counts.clone();
        for i in (0..rows.len()).step_by(HOLDOUT_STRIDE).filter(|&i| sampling_weights[i] > 1.0) {
            dropped_weights[i] = rows.combined_weight(i) * (sampling_weights[i] - 1.0);
            training_counts[i] = 0.0;
        }
        model.set_aside_rows.iter().for_each(|&i| dropped_weights[i as usize] = 0.0);
        let holdout_model = settings.fit(Data { counts: Some(&training_counts), ..self.data() })?;
        let [out_of_sample, in_sample] = [&holdout_model, model]
            .map(|model| compute_residuals(rows, model.intercept, &model.coefficients));
        let excess_loss = CheckLoss::new(self.quantile).weighted_decrease(
            &dropped_weights,
            &out_of_sample,
            &in_sample,
        );
        let total_weight: f64 =
            (0..rows.len()).map(|i| rows.combined_weight(i) * sampling_weights[i]).sum();
        Ok(excess_loss.max(0.0) * HOLDOUT_STRIDE as f64 / total_weight)
    }
}

fn scale_counts(counts: &[f64], scale_factor: f64) -> Vec<f64> {
    counts.iter().map(|count| count * scale_factor).collect()
}
