use rand::RngExt;

use super::{Family, validate_dim};
use crate::error::{self, Result};
use crate::random::{RandomSet, Stream};
use crate::sets::Cuboid;
use crate::vector::scale;

/// φ = Σ wⱼ|xⱼ| at x = 0, with wⱼ uniform on \[0, 2\], so S is a box. L = 2√d.
///
/// With e = mean(w) − 1, Δₙ = max(‖e₊‖, ‖e₋‖) exactly. A coordinate with no kink adds eⱼ² to Δₙ²
/// whatever its sign.
#[derive(Clone, Copy, Debug)]
pub struct WeightedL1 {
    dim: usize,
    kinks: usize,
}

impl WeightedL1 {
    /// The same φ at an x whose first `kinks` coordinates are 0, and whose others are positive.
    pub fn with_kinks(self, kinks: usize) -> Result<Self> {
        error::require(kinks <= self.dim, "the number of kinks", kinks as f64, "at most d")?;
        Ok(Self { kinks, ..self })
    }

    fn draw_mean_weights(&self, n: usize, rng: &mut Stream) -> Result<Vec<f64>> {
        error::require_nonzero("the sample size", n)?;
        // Each weight is the middle of one of 2³² equal cells, so the bits are drawn in bulk.
        let mut cells = [0u32; 1024];
        let mean = |_| {
            let mut sum = 0.0;
            for offset in (0..n).step_by(cells.len()) {
                let cells = &mut cells[..(n - offset).min(1024)];
                rng.fill(cells);
                sum += cells.iter().copied().map(u64::from).sum::<u64>() as f64;
            }
            (sum / n as f64 + 0.5) / 2f64.powi(31)
        };
        Ok((0..self.dim).map(mean).collect())
    }

    fn subdifferential(&self, weights: Vec<f64>) -> Result<Cuboid> {
        let mut low = weights.clone();
        scale(&mut low[..self.kinks], -1.0);
        Cuboid::new(low, weights)
    }
}

impl RandomSet for WeightedL1 {
    type Average = Cuboid;

    fn average(&self, n: usize, rng: &mut Stream) -> Result<Cuboid> {
        self.subdifferential(self.draw_mean_weights(n, rng)?)
    }
}

impl Family for WeightedL1 {
    type Expectation = Cuboid;

    fn new(dim: usize) -> Result<Self> {
        Ok(Self { dim: validate_dim(dim)?, kinks: dim })
    }

    fn dim(&self) -> usize {
        self.dim
    }

    fn lipschitz(&self) -> f64 {
        2.0 * (self.dim as f64).sqrt()
    }

    fn expectation(&self) -> Result<Cuboid> {
        self.subdifferential(vec![1.0; self.dim])
    }

    fn closed_form(&self, n: usize, rng: &mut Stream) -> Option<Result<f64>> {
        Some(self.draw_mean_weights(n, rng).map(|weights| {
            let (kinked, smooth) = weights.split_at(self.kinks);
            let sum_of_squares = |weights: &[f64], part: fn(f64) -> f64| -> f64 {
                weights.iter().map(|weight| part(weight - 1.0).powi(2)).sum()
            };
            let worse_side =
                sum_of_squares(kinked, |e| e.max(0.0)).max(sum_of_squares(kinked, |e| e.min(0.0)));
            (worse_side + sum_of_squares(smooth, |e| e)).sqrt()
        }))
    }
}
