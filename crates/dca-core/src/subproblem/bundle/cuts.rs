//! The bundle of cuts, and the dual quadratic program for their weights.

use crate::cholesky::Cholesky;
use crate::vector::{add_scaled, dot, norm};

/// The maximum number of cuts. The dual program costs O(cuts²) for each pivot.
const MAX_CUT_COUNT: usize = 512;
/// The maximum number of floats in all subgradients (64 MB).
const MAX_STORED_VALUES: usize = 1 << 23;
/// The minimum capacity, which takes precedence, so that two cuts of one kind can always be merged.
const MIN_CUT_CAPACITY: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum CutKind {
    /// subgradient·u − error is a minorant of the objective. These weights sum to 1.
    Objective,
    /// subgradient·u − error ≤ 0 on the feasible set. These weights are only non-negative.
    Constraint,
}

/// An affine function of u, the offset from the stability center.
struct Cut {
    kind: CutKind,
    subgradient: Vec<f64>,
    /// The linearization error at the stability center.
    error: f64,
    weight: f64,
    /// The inner products of `subgradient` with those of all cuts, including its own.
    gram_row: Vec<f64>,
    /// The number of dual solves since its weight was last positive.
    age: u32,
}

impl Cut {
    /// Its coefficient in the simplex constraint: 1 for an objective cut, and otherwise 0.
    fn simplex_coefficient(&self) -> f64 {
        f64::from(self.kind == CutKind::Objective)
    }
}

pub(super) struct Bundle {
    cuts: Vec<Cut>,
    capacity: usize,
    /// The indices of the cuts whose weight may be positive, in the order of `factor`.
    active: Vec<usize>,
    /// Factors the Gram matrix of the active subgradients, with `scale`² added between objective cuts.
    /// That term is constant on the simplex, and makes affinely independent cuts linearly independent.
    factor: Cholesky,
    /// The approximate weighted mean norm of the objective subgradients.
    scale: f64,
}

impl Bundle {
    /// A bundle of one cut, which is tangent to the objective at the stability center.
    pub fn new(subgradient: Vec<f64>) -> Self {
        let dimension = subgradient.len();
        // A vertex needs dimension + 1 cuts. The surplus retains recently active ones.
        let capacity = (3 * dimension + 16)
            .min(MAX_CUT_COUNT)
            .min(MAX_STORED_VALUES / dimension.max(1))
            .max(MIN_CUT_CAPACITY);
        let factor = Cholesky::default();
        let mut bundle =
            Self { cuts: Vec::new(), capacity, active: Vec::new(), factor, scale: 1.0 };
        bundle.insert_cut(CutKind::Objective, subgradient, 0.0, 1.0);
        bundle
    }

    pub fn add_cut(&mut self, kind: CutKind, mut subgradient: Vec<f64>, mut error: f64) {
        if kind == CutKind::Constraint {
            // With similar norms, the reduced gradients of both kinds of cut are comparable.
            let factor = self.scale / norm(&subgradient);
            subgradient.iter_mut().for_each(|s| *s *= factor);
            error *= factor;
        }
        if self.cuts.len() == self.capacity {
            self.compress();
        }
        self.insert_cut(kind, subgradient, error.max(0.0), 0.0);
    }

    /// Moves the stability center by `offset`, which changes the objective by `increase` ± `roundoff`.
    pub fn move_center(&mut self, offset: &[f64], increase: f64, roundoff: f64) {
        for cut in &mut self.cuts {
            let error = cut.error + cut.simplex_coefficient() * (increase + roundoff);
            cut.error = (error - dot(&cut.subgradient, offset)).max(0.0);
        }
    }

    /// The cutting-plane model: the maximum of the objective cuts at `offset`.
    pub fn evaluate_model(&self, offset: &[f64]) -> f64 {
        let cuts = self.cuts.iter().filter(|cut| cut.kind == CutKind::Objective);
        cuts.map(|cut| dot(&cut.subgradient, offset) - cut.error).fold(f64::NEG_INFINITY, f64::max)
    }

    /// The subgradient and the error of the weighted sum of the cuts of one kind, which is a valid cut.
    pub fn aggregate_cuts(&self, kind: CutKind) -> (Vec<f64>, f64) {
        let mut subgradient = vec![0.0; self.cuts[0].subgradient.len()];
        let mut error = 0.0;
        for cut in self.active_cuts().filter(|cut| cut.kind == kind) {
            add_scaled(&mut subgradient, cut.weight, &cut.subgradient);
            error += cut.weight * cut.error;
        }
        (subgradient, error)
    }

    /// Minimises ½‖shift + Σ w·subgradient‖² + proximal_weight·Σ w·error over the weights w, by an
    /// active-set method that starts from the last weights. Any feasible weights give a valid lower
    /// bound, so it may stop early.
    pub fn solve_dual(&mut self, shift: &[f64], proximal_weight: f64) {
        self.update_scale();
        let linear_coefficient =
            |cut: &Cut| dot(&cut.subgradient, shift) + proximal_weight * cut.error;
        let linear_term: Vec<f64> = self.cuts.iter().map(linear_coefficient).collect();
        let mut gradient = self.compute_reduced_gradient(&linear_term);
        let mut entering = None;
        for _ in 0..4 * self.cuts.len() + 8 {
            let leaving = self.take_newton_step(&gradient);
            if leaving.is_some() && leaving == entering {
                break;
            }
            gradient = self.compute_reduced_gradient(&linear_term);
            entering = None;
            if leaving.is_none() {
                let Some(index) = self.select_entering_cut(&gradient) else { break };
                self.activate_cut(index);
                entering = Some(index);
            }
        }
        for cut in &mut self.cuts {
            cut.age = if cut.weight > 0.0 { 0 } else { cut.age + 1 };
        }
    }

    fn active_cuts(&self) -> impl Iterator<Item = &Cut> {
        self.active.iter().map(|&i| &self.cuts[i])
    }

    /// The gradient in the weights, minus the multiplier of the simplex constraint.
    fn compute_reduced_gradient(&self, linear_term: &[f64]) -> Vec<f64> {
        let mut gradient = linear_term.to_vec();
        self.active_cuts().for_each(|cut| add_scaled(&mut gradient, cut.weight, &cut.gram_row));
        let multiplier: f64 = (self.active_cuts().zip(&self.active))
            .map(|(cut, &i)| cut.simplex_coefficient() * cut.weight * gradient[i])
            .sum();
        for (gradient, cut) in gradient.iter_mut().zip(&self.cuts) {
            *gradient -= cut.simplex_coefficient() * multiplier;
        }
        gradient
    }

    /// The inactive cut with the most negative reduced gradient, if that exceeds roundoff.
    fn select_entering_cut(&self, gradient: &[f64]) -> Option<usize> {
        let is_candidate = |&i: &usize| {
            let cut = &self.cuts[i];
            let roundoff = || f64::EPSILON * self.scale * cut.gram_row[i].sqrt();
            cut.weight == 0.0
                && gradient[i] < 0.0
                && gradient[i] < -roundoff()
                && !self.active.contains(&i)
        };
        let candidates = (0..self.cuts.len()).filter(is_candidate);
        candidates.min_by(|&i, &j| gradient[i].total_cmp(&gradient[j]))
    }

    /// Steps towards the optimal weights of the active cuts. If a weight reaches zero first, deactivates
    /// that cut and returns its index.
    fn take_newton_step(&mut self, gradient: &[f64]) -> Option<usize> {
        let mut direction: Vec<f64> = self.active.iter().map(|&i| -gradient[i]).collect();
        let mut constraint: Vec<f64> = self.active_cuts().map(Cut::simplex_coefficient).collect();
        self.factor.solve_lower(&mut direction);
        self.factor.solve_lower(&mut constraint);
        let multiplier = dot(&direction, &constraint) / dot(&constraint, &constraint);
        add_scaled(&mut direction, -multiplier, &constraint);
        self.factor.solve_upper(&mut direction);
        if !norm(&direction).is_finite() {
            return None;
        }

        // A single objective cut has weight 1, so any change of that weight is roundoff.
        let has_single_objective_cut =
            self.active_cuts().filter(|cut| cut.kind == CutKind::Objective).count() == 1;
        let mut step_length = 1.0;
        let mut blocking_position = None;
        for (position, (cut, change)) in self.active_cuts().zip(&mut direction).enumerate() {
            if has_single_objective_cut && cut.kind == CutKind::Objective {
                *change = 0.0;
            } else if cut.weight + step_length * *change < 0.0 {
                step_length = cut.weight / -*change;
                blocking_position = Some(position);
            }
        }
        for (&i, change) in self.active.iter().zip(direction) {
            self.cuts[i].weight = (self.cuts[i].weight + step_length * change).max(0.0);
        }
        let leaving = blocking_position.map(|position| self.deactivate_cut(position));
        let total_weight: f64 =
            self.active_cuts().map(|cut| cut.simplex_coefficient() * cut.weight).sum();
        self.active.iter().for_each(|&i| self.cuts[i].weight /= total_weight);
        leaving
    }

    fn activate_cut(&mut self, index: usize) {
        let cut = &self.cuts[index];
        let shift = self.scale * self.scale * cut.simplex_coefficient();
        let entry = |i: usize| cut.gram_row[i] + shift * self.cuts[i].simplex_coefficient();
        self.factor.push(self.active.iter().map(|&i| entry(i)).collect(), entry(index));
        self.active.push(index);
    }

    /// Deactivates the cut at `position` in the active set, and returns its index in the bundle.
    fn deactivate_cut(&mut self, position: usize) -> usize {
        self.factor.remove(position);
        let index = self.active.remove(position);
        self.cuts[index].weight = 0.0;
        index
    }

    /// Refactors if `scale` is over 4 times too large or too small, which would make the factored matrix
    /// ill-conditioned.
    fn update_scale(&mut self) {
        let weighted_norm = |&i: &usize| {
            let cut = &self.cuts[i];
            cut.simplex_coefficient() * cut.weight * cut.gram_row[i].sqrt()
        };
        let scale: f64 = self.active.iter().map(weighted_norm).sum();
        if (scale * scale).is_normal() && !(0.25..4.0).contains(&(scale / self.scale)) {
            self.scale = scale;
            self.factor = Cholesky::default();
            std::mem::take(&mut self.active).into_iter().for_each(|i| self.activate_cut(i));
        }
    }

    fn insert_cut(&mut self, kind: CutKind, subgradient: Vec<f64>, error: f64, weight: f64) {
        let mut gram_row = Vec::with_capacity(self.cuts.len() + 1);
        for cut in &mut self.cuts {
            let product = dot(&cut.subgradient, &subgradient);
            cut.gram_row.push(product);
            gram_row.push(product);
        }
        gram_row.push(dot(&subgradient, &subgradient));
        self.cuts.push(Cut { kind, subgradient, error, weight, gram_row, age: 0 });
        if weight > 0.0 {
            self.activate_cut(self.cuts.len() - 1);
        }
    }

    fn remove_cut(&mut self, index: usize) -> Cut {
        let weight = self.cuts[index].weight;
        if let Some(position) = self.active.iter().position(|&i| i == index) {
            self.deactivate_cut(position);
        }
        let cut = self.cuts.swap_remove(index);
        self.cuts.iter_mut().for_each(|other| _ = other.gram_row.swap_remove(index));
        self.active.iter_mut().filter(|i| **i == self.cuts.len()).for_each(|i| *i = index);
        Cut { weight, ..cut }
    }

    /// Removes the oldest cut of zero weight. If there is none, merges the two cuts of minimum weight of
    /// the more numerous kind. Both preserve the aggregate cut, which suffices for convergence.
    fn compress(&mut self) {
        let indices = 0..self.cuts.len();
        let inactive = indices.clone().filter(|&i| self.cuts[i].weight == 0.0);
        if let Some(index) = inactive.max_by_key(|&i| self.cuts[i].age) {
            self.remove_cut(index);
            return;
        }
        let (objective, constraint): (Vec<_>, Vec<_>) =
            indices.partition(|&i| self.cuts[i].kind == CutKind::Objective);
        let mut candidates =
            if constraint.len() > objective.len() { constraint } else { objective };
        candidates.sort_by(|&i, &j| self.cuts[i].weight.total_cmp(&self.cuts[j].weight));
        // Removing the higher index first leaves the lower one valid.
        let mut a = self.remove_cut(candidates[0].max(candidates[1]));
        let b = self.remove_cut(candidates[0].min(candidates[1]));
        let fraction = b.weight / (a.weight + b.weight);
        a.subgradient.iter_mut().zip(&b.subgradient).for_each(|(a, b)| *a += fraction * (b - *a));
        let error = a.error + fraction * (b.error - a.error);
        self.insert_cut(a.kind, a.subgradient, error, a.weight + b.weight);
    }
}
