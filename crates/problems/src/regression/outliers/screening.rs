//! The choice between the fit to all rows and the fit without the leverage candidates.

use super::leverage::{InfluenceTest, LeverageCandidates, find_candidates, sample_misses_outliers};
use crate::Error;
use crate::design::MatrixCow;
use crate::linalg::parallel::run_in_pool;
use crate::regression::data::{Data, OwnedData};
use crate::regression::estimator::Estimator;
use crate::regression::model::RegressionModel;
use crate::regression::selection::ebic::approximate_chi_square_quantile;
use crate::regression::settings::Regression;
use crate::regression::standardized_fit::StandardizedFit;
use crate::stats::subsample::sample_one_in;

/// The distortion test subsamples about this number of rows, which keeps it cheap next to the fit.
const DISTORTION_SAMPLE_SIZE: usize = 4096;
/// It subsamples at least this number of rows per column, so that its own fit is well determined.
const DISTORTION_ROWS_PER_COLUMN: usize = 16;
/// A fit to the subsample has a lower loss on it by overfitting. The test allows for a χ² value this
/// number of standard deviations above its mean, so that it rarely reports distortion by chance.
const OVERFITTING_Z_SCORE: f64 = 5.0;

/// Validates and preprocesses `data`, finds its leverage candidates, and passes the estimators to
/// `fit_models`.
pub(crate) fn with_screening<T: Send>(
    settings: &Regression,
    data: Data<'_>,
    fit_models: impl FnOnce(&mut Screening<'_>) -> Result<T, Error> + Send,
) -> Result<T, Error> {
    settings.check(data.x.columns())?;
    run_in_pool(data.x.values().len(), || {
        let x = MatrixCow::in_best_layout(data.x);
        let data = Data { x: x.matrix(), ..data };
        let all_rows = SubsetEstimator::new(settings, data, LeverageCandidates::default())?;
        let candidates = if settings.excludes_outliers() {
            find_candidates(settings, data, &all_rows.estimator.data.moments)?
        } else {
            None
        };
        let inlier_data;
        let inliers = match candidates {
            Some(candidates) if !candidates.row_indices.is_empty() => {
                inlier_data = OwnedData::without_rows(data, &candidates.row_indices);
                Some(SubsetEstimator::new(settings, inlier_data.as_data(), candidates)?)
            }
            _ => None,
        };
        fit_models(&mut Screening { all_rows, inliers })
    })
}

/// The estimator on all rows and, if there are leverage candidates, the estimator without them.
pub(crate) struct Screening<'a> {
    all_rows: SubsetEstimator<'a>,
    inliers: Option<SubsetEstimator<'a>>,
}

impl<'a> Screening<'a> {
    fn subsets_mut(&mut self) -> impl Iterator<Item = &mut SubsetEstimator<'a>> {
        std::iter::once(&mut self.all_rows).chain(&mut self.inliers)
    }

    pub fn set_warm_start(&mut self, model: &RegressionModel) {
        self.subsets_mut().for_each(|subset| subset.estimator.set_warm_start(model));
    }

    /// Starts each subset's next fit from its last one, if that was convex. The optimum of a convex
    /// fit does not depend on the starting point.
    pub fn warm_start_from_convex_fits(&mut self) {
        for subset in self.subsets_mut() {
            subset.estimator.warm_start = subset
                .last_fit
                .take()
                .filter(|fit| fit.penalty.kind.is_convex() && fit.ridge == 0.0)
                .map(|fit| fit.iterate);
        }
    }

    /// Fits both subsets. Returns the inliers if the candidates are influential, and otherwise all rows.
    pub fn fit_and_select(&mut self, quantile: f64) -> Result<&mut SubsetEstimator<'a>, Error> {
        let all_rows = &mut self.all_rows;
        let fit = all_rows.last_fit.insert(all_rows.estimator.fit_quantile(quantile)?);
        if let Some(inliers) = &mut self.inliers
            && inliers.fit_and_test_influence(&all_rows.estimator.build_model(fit)?, 0.0)?
        {
            return Ok(inliers);
        }
        Ok(all_rows)
    }

    /// Whether excluding bad leverage points would change `full_model`, the fit to all rows. A
    /// subsample suffices even if it contains none of them, since `full_model` then fits it poorly.
    pub fn is_distorted(&self, full_model: &RegressionModel) -> Result<bool, Error> {
        let SubsetEstimator { data, estimator, .. } = &self.all_rows;
        let sample_size = DISTORTION_SAMPLE_SIZE.max(DISTORTION_ROWS_PER_COLUMN * data.x.columns());
        let stride = (data.len() / sample_size) | 1;
        let is_subsampled = stride > 1;
        let subsample = is_subsampled
            .then(|| OwnedData::select_rows(*data, &sample_one_in(stride, data.len())));
        let subsample = subsample.as_ref().map_or(*data, OwnedData::as_data);
        if subsample.total_weight() == 0.0 {
            return Ok(false);
        }
        let moments = &estimator.data.moments;
        let candidates = match find_candidates(&estimator.settings, subsample, moments)? {
            Some(candidates) if is_subsampled || !candidates.row_indices.is_empty() => candidates,
            None if is_subsampled && sample_misses_outliers(moments, subsample)? => {
                LeverageCandidates::default()
            }
            _ => return Ok(false),
        };
        let inlier_data = OwnedData::without_rows(subsample, &candidates.row_indices);
        let chi_square_allowance = if is_subsampled {
            approximate_chi_square_quantile(
                full_model.nonzero_count() as f64 + 1.0,
                OVERFITTING_Z_SCORE,
            )
        } else {
            0.0
        };
        SubsetEstimator::new(&estimator.settings, inlier_data.as_data(), candidates)?
            .fit_and_test_influence(full_model, chi_square_allowance)
    }
}

/// An estimator on the rows that remain after the `excluded` ones are removed.
pub(crate) struct SubsetEstimator<'a> {
    /// The remaining rows.
    pub data: Data<'a>,
    excluded: LeverageCandidates,
    pub(in crate::regression) estimator: Estimator<'a>,
    pub(in crate::regression) last_fit: Option<StandardizedFit>,
}

impl<'a> SubsetEstimator<'a> {
    fn new(
        settings: &Regression,
        data: Data<'a>,
        excluded: LeverageCandidates,
    ) -> Result<Self, Error> {
        Ok(Self { data, excluded, estimator: Estimator::new(settings, data)?, last_fit: None })
    }

    /// Fits this subset, and tests whether `full_model`, which was also fitted to the excluded rows,
    /// has a significantly and materially higher loss on it.
    fn fit_and_test_influence(
        &mut self,
        full_model: &RegressionModel,
        chi_square_allowance: f64,
    ) -> Result<bool, Error> {
        let estimator = &mut self.estimator;
        let fit = self.last_fit.insert(estimator.fit_quantile(full_model.quantile)?);
        let inlier_model = &estimator.build_model(fit)?;
        let extra_ebic_penalty =
            (estimator.ebic_penalty(inlier_model) - estimator.ebic_penalty(full_model)).max(0.0);
        let test = InfluenceTest {
            inliers: self.data,
            min_relative_increase: self.excluded.min_relative_increase,
            inlier_model,
            residual_scale: estimator.estimate_residual_scale(fit),
            chi_square_allowance: chi_square_allowance + extra_ebic_penalty,
        };
        test.rejects(full_model)
    }

    /// The model of the last fit, with the indices of the excluded rows.
    pub fn build_model(&self) -> Result<RegressionModel, Error> {
        let model = self.estimator.build_model(self.last_fit.as_ref().ok_or(Error::NoRows)?)?;
        let set_aside_rows = Vec::from_iter(self.excluded.row_indices.iter().map(|&i| i as u64));
        Ok(RegressionModel { set_aside: set_aside_rows.len() as u64, set_aside_rows, ..model })
    }
}
