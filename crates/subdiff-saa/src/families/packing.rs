use std::iter::zip;

use rand::RngExt;
use rand::distr::Open01;

use super::Family;
use crate::error::{self, Result};
use crate::random::{self, Purpose, RandomSet, Stream};
use crate::sets::ConvexSet;
use crate::vector::{add_scaled, dot, normalize, scale};

/// r = cos 30°, so that the caps around unit vectors at least 60° apart are disjoint.
const RADIUS: f64 = 0.866_025_403_784_438_6;

/// φ = max(r‖x‖, max { wₖ·x : ωₖ = 1 }) at x = 0, with r = cos 30° and fair coins ωₖ. L = 1, so
/// this family shows that the theorem needs its √d.
///
/// The M = ⌈exp(d/8)⌉ unit vectors wₖ are at least 60° apart, so the caps that they raise on the
/// ball are disjoint, and Δₙ = (1 − r) maxₖ |mean(ωₖ) − ½| exactly. The closed form works for d up
/// to 4096. The sets can be built for d up to 64, though no search finds the caps much past d = 8.
#[derive(Clone, Copy, Debug)]
pub struct Packing {
    dim: usize,
}

/// A ball with caps of given heights: σ(u) = r‖u‖ + Σ pₖ (u·wₖ − r‖u‖)₊.
#[derive(Clone, Debug)]
pub struct CappedBall {
    tips: Vec<Vec<f64>>,
    heights: Vec<f64>,
}

impl ConvexSet for CappedBall {
    fn dim(&self) -> usize {
        self.tips[0].len()
    }

    fn support_point(&self, u: &[f64], point: &mut [f64]) {
        point.copy_from_slice(u);
        normalize(point);
        match zip(&self.tips, &self.heights).find(|(tip, _)| dot(point, tip) > RADIUS) {
            Some((tip, &height)) => {
                scale(point, RADIUS * (1.0 - height));
                add_scaled(point, height, tip);
            }
            None => scale(point, RADIUS),
        }
    }
}

impl Packing {
    fn cap_count(&self) -> f64 {
        (self.dim as f64 / 8.0).exp().ceil()
    }

    fn build_capped_ball(&self, mut height: impl FnMut() -> f64) -> Result<CappedBall> {
        let dim = self.dim;
        error::require(dim <= 64, "the dimension", dim as f64, "at most 64 to build the caps")?;
        // A greedy choice among the cube's vertices. By Hoeffding's inequality each rules out a
        // fraction of at most exp(−d/8), so there is always room for the next.
        let mut rng = random::create_stream(0, Purpose::Directions, 1);
        let mut vertices: Vec<u64> = Vec::new();
        while vertices.len() < self.cap_count() as usize {
            let signs = rng.random::<u64>() >> (64 - dim);
            if vertices.iter().all(|other| 4 * (signs ^ other).count_ones() as usize >= dim) {
                vertices.push(signs);
            }
        }
        let entry = |bit: u64| (1.0 - 2.0 * bit as f64) / (dim as f64).sqrt();
        let tip = |signs: &u64| (0..dim).map(|j| entry(signs >> j & 1)).collect();
        let heights = vertices.iter().map(|_| height()).collect();
        Ok(CappedBall { tips: vertices.iter().map(tip).collect(), heights })
    }

    /// Draws maxₖ |mean(ωₖ) − ½| by inverting its distribution function.
    fn draw_max_deviation(&self, n: usize, rng: &mut Stream) -> f64 {
        // The unnormalised probabilities of |heads − n/2|, from the mode until they underflow.
        let middle = n.div_ceil(2);
        let mut masses = vec![if n.is_multiple_of(2) { 0.5 } else { 1.0 }];
        let mut next = 1.0;
        for heads in middle..n {
            next *= (n - heads) as f64 / (heads + 1) as f64;
            if !next.is_normal() {
                break;
            }
            masses.push(next);
        }
        // P(max ≤ k) = (1 − tail(k))^M, so the draw is the least k with tail(k) ≤ `tail_probability`.
        let tail_probability = -(rng.sample::<f64, _>(Open01).ln() / self.cap_count()).exp_m1();
        let max_tail_mass = tail_probability * masses.iter().sum::<f64>();
        let mut tail = 0.0;
        let steps = masses.iter().rposition(|masses| {
            tail += masses;
            tail > max_tail_mass
        });
        (middle + steps.unwrap_or(0)) as f64 / n as f64 - 0.5
    }
}

impl RandomSet for Packing {
    type Average = CappedBall;

    fn average(&self, n: usize, rng: &mut Stream) -> Result<CappedBall> {
        error::require_nonzero("the sample size", n)?;
        self.build_capped_ball(|| (0..n).filter(|_| rng.random()).count() as f64 / n as f64)
    }
}

impl Family for Packing {
    type Expectation = CappedBall;

    fn new(dim: usize) -> Result<Self> {
        let in_range = (1..=4096).contains(&dim);
        error::require(in_range, "the dimension of packing", dim as f64, "from 1 to 4096")?;
        Ok(Self { dim })
    }

    fn dim(&self) -> usize {
        self.dim
    }

    fn lipschitz(&self) -> f64 {
        1.0
    }

    fn expectation(&self) -> Result<CappedBall> {
        self.build_capped_ball(|| 0.5)
    }

    fn closed_form(&self, n: usize, rng: &mut Stream) -> Option<Result<f64>> {
        let checked = error::require_storable("the sample size", n);
        Some(checked.map(|()| (1.0 - RADIUS) * self.draw_max_deviation(n, rng)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Estimator;

    #[test]
    fn the_tips_are_unit_vectors_at_least_60_degrees_apart() {
        for (dim, count) in [(1, 2), (2, 2), (8, 3), (9, 4), (40, 149)] {
            let tips = Packing::new(dim).unwrap().expectation().unwrap().tips;
            assert_eq!(tips.len(), count);
            for (k, tip) in tips.iter().enumerate() {
                assert!((dot(tip, tip) - 1.0).abs() < 1e-12);
                assert!(tips[..k].iter().all(|other| dot(tip, other) < 0.5 + 1e-12));
            }
        }
    }

    #[test]
    fn the_general_estimator_finds_the_worst_cap_up_to_eight_dimensions() {
        let estimator = Estimator { directions: 16_384, ..Estimator::default() };
        for dim in 1..=8 {
            let family = Packing::new(dim).unwrap();
            let average =
                family.average(101, &mut random::create_stream(0, Purpose::Reference, dim));
            let average = average.unwrap();
            let max_deviation = average.heights.iter().map(|p| (p - 0.5).abs()).fold(0.0, f64::max);
            let distance = estimator.distance(&average, &family.expectation().unwrap()).unwrap();
            assert!(
                (distance.value / ((1.0 - RADIUS) * max_deviation) - 1.0).abs() < 1e-4,
                "d = {dim}"
            );
        }
    }
}
