//! One sweep of dual coordinate ascent, and the momentum between sweeps.

use std::mem::replace;

use dca_core::rand::SeedableRng;
use dca_core::rand::rngs::Xoshiro256PlusPlus;
use dca_core::rand::seq::SliceRandom;
use pulp::Simd;

use crate::Matrix;
use crate::design::{RowView, pad_to_cache_line};
use crate::linalg::simd::{clamp, dot, soft_threshold, vectorized};
use crate::regression::solver::iterate::Iterate;
use crate::regression::solver::stats::SolverStats;
use crate::regression::solver::subproblem::{Datafit, ProxTerm};

/// The over-relaxation factor if all coefficients are nonzero. Empirical.
const MIN_RELAXATION: f64 = 1.05;
/// The limit of the over-relaxation factor. Any value below 2 still increases the dual objective.
const MAX_RELAXATION: f64 = 1.8;

pub(super) struct DualAscent<'a> {
    pub datafit: Datafit<'a>,
    /// The scaled values of the design.
    pub x: Matrix<'a>,
    pub prox: &'a ProxTerm<'a>,
    /// The shifted score, whose soft threshold is μβ, padded to whole SIMD vectors.
    pub z: Vec<f64>,
    /// Padded with infinity, so that the padding of `z` thresholds to zero.
    l1: Vec<f64>,
    /// 1/‖x_i‖², computed on first use and 0 until then.
    inverse_squared_norms: Vec<f64>,
    /// The rows that sweeps visit.
    pub working_set: Vec<usize>,
    /// A row at a bound leaves the working set if μ·|residual| exceeds this value.
    pub shrink_threshold: f64,
    /// The remaining number of row visits.
    pub visit_budget: usize,
    momentum: Momentum,
    pub stats: &'a mut SolverStats,
}

#[derive(Default)]
struct Momentum {
    /// The dual variables after the previous sweep.
    previous_dual: Vec<f64>,
    previous_z: Vec<f64>,
    /// The sweeps since the last restart.
    sweep_count: usize,
    /// The inner product of the last sweep's update with the total update, which includes the
    /// momentum. A negative value triggers a restart.
    alignment: f64,
}

impl<'a> DualAscent<'a> {
    pub fn new(
        datafit: Datafit<'a>,
        x: Matrix<'a>,
        prox: &'a ProxTerm<'a>,
        iterate: &Iterate,
        visit_budget: usize,
        stats: &'a mut SolverStats,
    ) -> Self {
        let z = iterate.score.iter().enumerate().map(|(j, &score)| prox.shift_score(j, score));
        Self {
            datafit,
            x,
            prox,
            z: pad_to_cache_line(z, 0.0),
            l1: pad_to_cache_line(prox.l1.iter().copied(), f64::INFINITY),
            inverse_squared_norms: vec![0.0; datafit.row_count()],
            working_set: Vec::new(),
            shrink_threshold: 0.0,
            visit_budget,
            momentum: Momentum {
                previous_dual: vec![0.0; datafit.row_count()],
                ..Momentum::default()
            },
            stats,
        }
    }

    /// The number of columns with |z_j| ≥ l1_j.
    #[inline(always)]
    pub fn support_size(&self) -> usize {
        self.z.iter().zip(&self.l1).map(|(z, l1)| usize::from(z.abs() >= *l1)).sum()
    }

    /// Updates each row of the working set once. Returns the sum of their gaps before each update.
    pub fn sweep_rows(&mut self, dual: &mut [f64], mu: f64) -> f64 {
        self.stats.sweep_row_count += self.working_set.len();
        let gap = run_sweep(self, dual, mu);
        self.consume_budget(self.working_set.len() + 1);
        gap
    }

    pub fn consume_budget(&mut self, visit_count: usize) {
        self.visit_budget = self.visit_budget.saturating_sub(visit_count);
    }

    /// In cyclic order, sweeps over correlated rows can be slower than in random order by a factor
    /// of the row count (Sun and Ye 2021).
    pub fn shuffle_rows(&mut self) {
        self.working_set.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(self.visit_budget as u64));
    }

    pub fn reset_momentum(&mut self) {
        self.momentum.sweep_count = 0;
    }

    /// Nesterov extrapolation with adaptive restart, which begins at the first sweep that
    /// `is_slow`. It may leave dual variables outside their bounds, so a sweep must follow.
    pub fn apply_momentum(&mut self, dual: &mut [f64], is_slow: bool) {
        let Self { momentum, working_set, z, .. } = self;
        if momentum.alignment < 0.0 {
            momentum.sweep_count = 0;
        }
        if momentum.sweep_count == 0 && !is_slow {
            return;
        }
        let weight = momentum.sweep_count as f64 / (momentum.sweep_count + 2) as f64;
        let extrapolate = |current: &mut f64, previous: &mut f64| {
            *current += weight * (*current - replace(previous, *current));
        };
        working_set.iter().for_each(|&i| extrapolate(&mut dual[i], &mut momentum.previous_dual[i]));
        momentum.previous_z.resize(z.len(), 0.0);
        let pairs = z.iter_mut().zip(&mut momentum.previous_z);
        vectorized(
            #[inline(always)]
            || pairs.for_each(|(current, previous)| extrapolate(current, previous)),
        );
        momentum.sweep_count += 1;
    }

    /// The sweep for any layout. `update_and_predict(delta, updated_row, i, z, l1)` adds `delta`
    /// times row `updated_row` to z and returns x_i·soft(z, l1), so that dense rows do both in one
    /// loop.
    #[inline(always)]
    fn sweep_with_kernel(
        &mut self,
        duals: &mut [f64],
        mu: f64,
        update_and_predict: impl Fn(f64, usize, usize, &mut [f64], &[f64]) -> f64,
    ) -> f64 {
        // Only the support responds to an update, so ‖x_i‖² overstates the curvature by this ratio.
        let curvature_ratio = self.x.columns() as f64 / self.support_size() as f64;
        let relaxation = (MIN_RELAXATION * curvature_ratio).min(MAX_RELAXATION);
        let Self { datafit, x, z, l1, inverse_squared_norms, working_set, momentum, .. } = self;
        let Datafit { y, weight, loss, .. } = *datafit;
        let shrink_threshold = self.shrink_threshold;
        let mut gap = 0.0;
        let mut max_violation = 0.0;
        let mut alignment = 0.0;
        let mut retained_count = 0;
        // The update of z for one row is deferred to the visit of the next.
        let mut pending_delta = 0.0;
        let mut pending_row = 0;
        for index in 0..working_set.len() {
            let i = working_set[index];
            let dual = duals[i];
            let residual = mu * y[i] - update_and_predict(pending_delta, pending_row, i, z, l1);
            let (lower, upper) = loss.dual_bounds(weight[i]);
            let bound = if residual > 0.0 { upper } else { lower };
            // The momentum of z includes the row's last update, so the row stays until that is
            // zero.
            let has_momentum = momentum.sweep_count > 0 && dual != momentum.previous_dual[i];
            working_set[retained_count] = i;
            retained_count +=
                usize::from(dual != bound || residual.abs() <= shrink_threshold || has_momentum);
            pending_delta = 0.0;
            if dual != bound {
                if inverse_squared_norms[i] == 0.0 {
                    let row = x.row(i).values;
                    inverse_squared_norms[i] = 1.0 / dot(row, row).max(f64::MIN_POSITIVE);
                }
                let step = match x.is_sparse() {
                    true => {
                        compute_sparse_step(x.row(i), z, l1, residual, inverse_squared_norms[i])
                    }
                    false => relaxation * inverse_squared_norms[i] * residual,
                };
                let new_dual = clamp(dual + step, lower, upper);
                gap += ((bound - dual) * residual).abs();
                max_violation =
                    if residual.abs() > max_violation { residual.abs() } else { max_violation };
                alignment += (new_dual - dual) * (new_dual - momentum.previous_dual[i]);
                duals[i] = new_dual;
                pending_delta = new_dual - dual;
                pending_row = i;
            }
        }
        update_and_predict(pending_delta, pending_row, pending_row, z, l1);
        working_set.truncate(retained_count);
        momentum.alignment = alignment;
        self.shrink_threshold = max_violation;
        gap / mu
    }
}

/// The step of a sparse row's dual variable toward a zero `residual`. Most of ‖x_i‖² may come from
/// rare columns outside the support, so the step uses the curvature of the support alone up to the
/// point where the first other column enters, and the full ‖x_i‖² from there on.
#[inline(always)]
fn compute_sparse_step(
    row: RowView<'_>,
    z: &[f64],
    l1: &[f64],
    residual: f64,
    inverse_squared_norm: f64,
) -> f64 {
    let sign = residual.signum();
    let mut support_curvature = f64::MIN_POSITIVE;
    let mut inverse_entry_step = 0.0;
    row.for_each(|j, x| {
        let is_zero = z[j].abs() < l1[j];
        support_curvature += if is_zero { 0.0 } else { x * x };
        // A column of the support may leave and reenter it, which only lowers the curvature.
        let inverse_step = x.abs() / (l1[j] - (sign * x).signum() * z[j]);
        let enters_earlier = is_zero & (inverse_step > inverse_entry_step);
        inverse_entry_step = if enters_earlier { inverse_step } else { inverse_entry_step };
    });
    let support_step = (residual.abs() / support_curvature).min(inverse_entry_step.recip());
    let remaining_residual = (residual.abs() - support_step * support_curvature).max(0.0);
    sign * (support_step + remaining_residual * inverse_squared_norm)
}

#[pulp::with_simd(run_sweep = pulp::Arch::new())]
#[inline(always)]
fn run_sweep_with<S: Simd>(
    simd: S,
    ascent: &mut DualAscent<'_>,
    duals: &mut [f64],
    mu: f64,
) -> f64 {
    let x = ascent.x;
    if x.is_sparse() {
        return ascent.sweep_with_kernel(duals, mu, |delta, updated_row, i, z, l1| {
            if delta != 0.0 {
                x.row(updated_row).add_to(delta, z);
            }
            let mut fitted = 0.0;
            x.row(i).for_each(|j, x| fitted += x * soft_threshold(z[j], l1[j]));
            fitted
        });
    }
    let simd_rows = ascent.datafit.design.simd_rows();
    ascent.sweep_with_kernel(
        duals,
        mu,
        #[inline(always)]
        |delta, updated_row, i, z, l1| {
            let row = simd_rows.row::<S>(i);
            let updated_row = &simd_rows.row::<S>(updated_row)[..row.len()];
            let l1 = &S::as_simd_f64s(l1).0[..row.len()];
            let z = &mut S::as_mut_simd_f64s(z).0[..row.len()];
            // Two accumulators alternate, which hides the latency of the multiply-add.
            let mut sums = [simd.splat_f64s(0.0); 2];
            for j in 0..row.len() {
                if delta != 0.0 {
                    z[j] = simd.mul_add_e_f64s(simd.splat_f64s(delta), updated_row[j], z[j]);
                }
                let clamped = simd.min_f64s(simd.max_f64s(z[j], simd.neg_f64s(l1[j])), l1[j]);
                sums =
                    [sums[1], simd.mul_add_e_f64s(simd.sub_f64s(z[j], clamped), row[j], sums[0])];
            }
            simd.reduce_sum_f64s(simd.add_f64s(sums[0], sums[1]))
        },
    )
}
