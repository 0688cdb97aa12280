//! Normalised row weights, and the sample sizes that they imply.

use std::ops::Range;

use super::data::Data;
use crate::Error;
use crate::linalg::simd::sum_over;
use crate::stats::quantile::{quantile_rank, select_rank_lazily, weighted_quantile_by};

#[derive(Clone)]
pub(crate) struct Weights {
    /// The combined weight of each row, divided by the total.
    pub normalized: Vec<f64>,
    /// The number of identical observations that each row represents. `None` means 1 for every row.
    pub frequencies: Option<Vec<f64>>,
    /// Kish's effective sample size: the n for which the score has variance 4τ(1 − τ)/n.
    pub effective_sample_size: f64,
    /// The sum of the frequencies of the rows with positive weight.
    pub observation_count: f64,
    is_uniform: bool,
}

impl Weights {
    /// Returns [`Error::NoRows`] if no row has a positive weight.
    pub fn from_data(data: Data<'_>) -> Result<Self, Error> {
        let row_count = data.len() as f64;
        if data.weights.or(data.counts).is_none() && row_count > 0.0 {
            return Ok(Self {
                normalized: vec![1.0 / row_count; data.len()],
                frequencies: None,
                effective_sample_size: row_count,
                observation_count: row_count,
                is_uniform: true,
            });
        }
        let frequencies = data.counts.filter(|_| !data.is_sample).map(<[f64]>::to_vec);
        let normalized = normalize_weights(data.combined_weights()).ok_or(Error::NoRows)?;
        let squared_weights = normalized.iter().enumerate().map(|(i, &weight)| {
            if weight > 0.0 { weight * weight / data.frequency(i) } else { 0.0 }
        });
        let effective_sample_size = 1.0 / squared_weights.sum::<f64>();
        Ok(Self::from_normalized(normalized, frequencies, effective_sample_size))
    }

    /// `None` if `weights` sum to zero.
    pub fn new(
        weights: Vec<f64>,
        frequencies: Option<Vec<f64>>,
        effective_sample_size: f64,
    ) -> Option<Self> {
        Some(Self::from_normalized(normalize_weights(weights)?, frequencies, effective_sample_size))
    }

    fn from_normalized(
        normalized: Vec<f64>,
        frequencies: Option<Vec<f64>>,
        effective_sample_size: f64,
    ) -> Self {
        let observation_count = (0..normalized.len())
            .filter(|&i| normalized[i] > 0.0)
            .map(|i| frequencies.as_ref().map_or(1.0, |frequencies| frequencies[i]))
            .sum();
        Self {
            normalized,
            frequencies,
            effective_sample_size,
            observation_count,
            is_uniform: false,
        }
    }

    pub fn frequency(&self, i: usize) -> f64 {
        self.frequencies.as_ref().map_or(1.0, |frequencies| frequencies[i])
    }

    /// The smaller of the effective sample size and the number of observations. A stream's sample
    /// can have an effective size above its number of rows.
    pub fn conservative_sample_size(&self) -> f64 {
        self.effective_sample_size.min(self.observation_count)
    }

    /// The weighted `probability` quantile of `transform(values[i])`.
    pub fn quantile(
        &self,
        probability: f64,
        values: &[f64],
        transform: impl Fn(f64) -> f64 + Sync,
    ) -> f64 {
        if !self.is_uniform {
            return weighted_quantile_by(values, transform, &self.normalized, probability);
        }
        let generate = |range: Range<usize>, output: &mut [f64]| {
            output.iter_mut().zip(&values[range]).for_each(|(output, &x)| *output = transform(x));
        };
        select_rank_lazily(values.len(), generate, quantile_rank(probability, values.len()))
    }
}

/// Divides `weights` by their sum. `None` if it is zero.
fn normalize_weights(mut weights: Vec<f64>) -> Option<Vec<f64>> {
    let total = Some(sum_over([&weights], |[weight]| weight)).filter(|&total| total > 0.0)?;
    weights.iter_mut().for_each(|weight| *weight /= total);
    Some(weights)
}
