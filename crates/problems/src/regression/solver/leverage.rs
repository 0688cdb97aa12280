//! Approximate leverage, for rows of very different norms: rare indicators or heavy-tailed
//! features.
//!
//! Few rows determine the coefficients on which a high-leverage row depends, so even a large
//! residual of such a row may change sign. Dividing residuals by leverage puts as many rows of a
//! rare column into the band around zero as of any other column.

use super::iterate::find_rows_in_band;
use super::subproblem::{Datafit, ProxTerm};
use super::tuning::{
    LEVERAGE_SAMPLE_SIZE, MAX_LEVERAGE, MAX_UNIFORM_NORM_RATIO, MIN_LEVERAGE, MIN_ROWS_FOR_LEVERAGE,
};
use crate::linalg::simd::{clamp, max_abs};
use crate::stats::quantile::median;

#[derive(Default)]
pub(super) enum Leverage {
    /// Every row has leverage 1: the norms are similar, or have not been measured.
    #[default]
    Uniform,
    /// Each row's squared norm divided by the mean squared norm.
    PerRow(Vec<f32>),
}

impl Leverage {
    /// Measures the leverage once, if a sample shows unequal norms. It is not needed for a large μ,
    /// which bounds the change of every coefficient.
    pub fn measure(&mut self, datafit: Datafit<'_>, prox: &ProxTerm<'_>) {
        let row_count = datafit.row_count();
        if !self.is_uniform() || !prox.is_nearly_linear() || row_count < MIN_ROWS_FOR_LEVERAGE {
            return;
        }
        let design = datafit.design;
        let stride = row_count / LEVERAGE_SAMPLE_SIZE + 1;
        let mut squared_norms = design.squared_row_norms((0..row_count).step_by(stride));
        let mean = squared_norms.iter().sum::<f64>() / squared_norms.len() as f64;
        if max_abs(&squared_norms) <= MAX_UNIFORM_NORM_RATIO * median(&mut squared_norms) {
            return;
        }
        let mut leverages = vec![0.0; row_count];
        let blocks = design.row_blocks().zip(leverages.chunks_mut(design.rows_per_block()));
        design.map_parallel(blocks, |(rows, leverages)| {
            for (leverage, squared_norm) in leverages.iter_mut().zip(design.squared_row_norms(rows))
            {
                *leverage = clamp(squared_norm / mean, MIN_LEVERAGE, MAX_LEVERAGE) as f32;
            }
        });
        *self = Self::PerRow(leverages);
    }

    pub fn is_uniform(&self) -> bool {
        matches!(self, Self::Uniform)
    }

    #[inline(always)]
    pub fn get(&self, i: usize) -> f64 {
        match self {
            Self::Uniform => 1.0,
            Self::PerRow(leverages) => leverages[i].into(),
        }
    }

    pub fn select_rows(&self, row_indices: &[usize]) -> Self {
        match self {
            Self::Uniform => Self::Uniform,
            Self::PerRow(all) => Self::PerRow(row_indices.iter().map(|&i| all[i]).collect()),
        }
    }

    /// The indices of the rows with a positive weight and |residual| ≤ `half_width`·leverage.
    pub fn find_rows_in_band(
        &self,
        weight: &[f64],
        residual: &[f64],
        half_width: f64,
    ) -> Vec<usize> {
        if self.is_uniform() {
            return find_rows_in_band(weight, residual, half_width);
        }
        let is_in_band =
            |&i: &usize| residual[i].abs() <= half_width * self.get(i) && weight[i] > 0.0;
        (0..residual.len()).filter(is_in_band).collect()
    }
}
