//! Five-fold cross-validation that is invariant to the order and the units of the rows.
//!
//! The rows are sorted by y and then by their features, and assigned to the folds round-robin. A fold
//! is held out by zeroing its weights, so the solver's residuals include the held-out ones.

use crate::regression::problem::QuantileProblem;
use crate::regression::weights::Weights;

const FOLD_COUNT: usize = 5;
/// Cross-validation is skipped below this sample size, at which each fold holds out two rows.
const MIN_SAMPLE_SIZE: f64 = 10.0;
/// A fold's target duality gap, as a fraction of the excess loss due to its estimation error. The
/// optimisation error is then negligible.
const FOLD_RELATIVE_GAP: f64 = 0.01;
/// The search stops after this number of consecutive strengths without an improvement. It allows for
/// one non-monotone step of the validation loss.
const MAX_STALL_COUNT: usize = 2;
/// The minimum decrease in the validation loss that counts as an improvement, relative to the
/// residual scale. Empirical.
const MIN_RELATIVE_DECREASE: f64 = 2e-4;
/// The search stops at once at a strength that is worse than the best by this number of standard
/// errors: a one-sided test at about 2%.
const EARLY_STOPPING_Z_SCORE: f64 = 2.0;

pub(super) struct Fold {
    /// The weights of the training rows.
    pub training_weights: Weights,
    pub held_out_indices: Vec<usize>,
    /// The weights of the held-out rows, as fractions of the total weight of the data.
    pub held_out_weights: Vec<f64>,
}

impl Fold {
    /// Selects the held-out entries of `residuals`, which has one entry per row of the data.
    pub fn select_held_out(&self, residuals: &[f64]) -> Vec<f64> {
        self.held_out_indices.iter().map(|&i| residuals[i]).collect()
    }
}

/// The indices of the rows with positive weight, sorted by response, features and weight.
pub(super) fn sort_rows_canonically(problem: QuantileProblem<'_>) -> Vec<usize> {
    let QuantileProblem { design, y, weights, .. } = problem;
    let mut row_order = Vec::from_iter((0..y.len()).filter(|&i| weights.normalized[i] > 0.0));
    row_order.sort_unstable_by(|&i, &k| {
        y[i].total_cmp(&y[k]).then_with(|| {
            // Comparing rows is slow, and is frequent if the response is discrete.
            crate::interrupt::check();
            design
                .compare_rows(i, k)
                .then_with(|| weights.normalized[i].total_cmp(&weights.normalized[k]))
        })
    });
    row_order
}

/// Assigns the rows to folds round-robin in `row_order`. A row with a count is split among the folds
/// as its repeated rows would be. Returns no folds if the sample size is too small.
pub(super) fn assign_folds(weights: &Weights, row_order: &[usize]) -> Vec<Fold> {
    if weights.conservative_sample_size() < MIN_SAMPLE_SIZE {
        return Vec::new();
    }
    let folds = (0..FOLD_COUNT).map(|fold_index| build_fold(weights, row_order, fold_index));
    folds.collect::<Option<_>>().unwrap_or_default()
}

/// `None` if the fold would hold out all the weight.
fn build_fold(weights: &Weights, row_order: &[usize], fold_index: usize) -> Option<Fold> {
    let fold_count = FOLD_COUNT as f64;
    // The number of observations in this fold among the first `position` observations.
    let count_assigned = |position: f64| {
        (position / fold_count).floor()
            + (position % fold_count - fold_index as f64).clamp(0.0, 1.0)
    };
    let mut training_weights = weights.normalized.clone();
    let mut training_frequencies = weights.frequencies.clone();
    let mut held_out_indices = Vec::new();
    let mut held_out_weights = Vec::new();
    let mut position = 0.0;
    for &i in row_order {
        let frequency = weights.frequency(i);
        let assigned_count = count_assigned(position + frequency) - count_assigned(position);
        let held_out_fraction = (assigned_count / frequency).min(1.0);
        position += frequency;
        if held_out_fraction > 0.0 {
            held_out_indices.push(i);
            held_out_weights.push(held_out_fraction * training_weights[i]);
            training_weights[i] *= 1.0 - held_out_fraction;
            if let Some(frequencies) = &mut training_frequencies {
                frequencies[i] *= 1.0 - held_out_fraction;
            }
        }
    }
    let effective_sample_size = weights.effective_sample_size * (fold_count - 1.0) / fold_count;
    let weights = Weights::new(training_weights, training_frequencies, effective_sample_size)?;
    Some(Fold { training_weights: weights, held_out_indices, held_out_weights })
}

/// The target duality gap for a fold's fit with `column_count` columns.
pub(super) fn fold_target_gap(
    problem: QuantileProblem<'_>,
    residual_scale: f64,
    column_count: usize,
) -> f64 {
    let columns_per_row = column_count as f64 / problem.weights.observation_count;
    FOLD_RELATIVE_GAP * residual_scale * columns_per_row.min(1.0)
}

/// A paired comparison of two fits by their validation loss.
pub(super) struct LossDecrease {
    pub mean: f64,
    pub standard_error: f64,
}

/// The validation loss of the residuals `before` minus that of the residuals `after`. Both are the
/// concatenated held-out residuals of `folds`.
pub(super) fn estimate_loss_decrease(
    problem: QuantileProblem<'_>,
    folds: &[Fold],
    before: &[f64],
    after: &[f64],
) -> LossDecrease {
    let loss = problem.check_loss();
    let weights = folds.iter().flat_map(|fold| &fold.held_out_weights);
    let row_decreases = before.iter().zip(after).map(|(&a, &b)| loss.value(a) - loss.value(b));
    let pairs = weights.clone().zip(row_decreases);
    let total_weight: f64 = weights.sum();
    let mean = pairs.clone().map(|(weight, value)| weight * value).sum::<f64>() / total_weight;
    let variance =
        pairs.map(|(weight, value)| weight * (value - mean).powi(2)).sum::<f64>() / total_weight;
    let standard_error = (variance / (problem.weights.effective_sample_size * total_weight)).sqrt();
    LossDecrease { mean, standard_error }
}

/// Evaluates decreasing penalty `strengths` until the validation loss stops decreasing. Returns the
/// best strength with its held-out residuals, or `None` if `strengths` is empty.
///
/// `fit_fold(fold_index, strength)` returns the held-out residuals of one fold. For each strength it
/// is called with ascending fold indices.
pub(super) fn cross_validate<E>(
    problem: QuantileProblem<'_>,
    folds: &[Fold],
    residual_scale: f64,
    strengths: impl Iterator<Item = f64>,
    mut fit_fold: impl FnMut(usize, f64) -> Result<Vec<f64>, E>,
) -> Result<Option<(f64, Vec<f64>)>, E> {
    let mut best = None::<(f64, Vec<f64>)>;
    let mut stall_count = 0;
    for strength in strengths {
        let mut residuals = Vec::new();
        let mut is_improvement = true;
        // The last strength is the slowest to fit, and its first folds often suffice to reject it.
        let may_be_last = stall_count + 1 == MAX_STALL_COUNT;
        for fold_index in 0..folds.len() {
            residuals.extend(fit_fold(fold_index, strength)?);
            if let Some((_, best_residuals)) = &best
                && (may_be_last || fold_index + 1 == folds.len())
            {
                let decrease = estimate_loss_decrease(
                    problem,
                    &folds[..=fold_index],
                    best_residuals,
                    &residuals,
                );
                if decrease.mean < -EARLY_STOPPING_Z_SCORE * decrease.standard_error {
                    return Ok(best);
                }
                is_improvement = decrease.mean > MIN_RELATIVE_DECREASE * residual_scale;
            }
        }
        if is_improvement {
            best = Some((strength, residuals));
            stall_count = 0;
        } else if may_be_last {
            break;
        } else {
            stall_count += 1;
        }
    }
    Ok(best)
}
