//! Means with standard errors, and slopes with confidence intervals.

use std::iter::zip;

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

use crate::error::{self, Error, Result};

/// Beyond this, t quantiles equal the normal ones to three digits, and statrs loses accuracy.
const MAX_DEGREES_OF_FREEDOM: f64 = 1e4;

/// The minimum variance of a point relative to the largest, which keeps an exact point's weight finite.
const MIN_RELATIVE_VARIANCE: f64 = 1e-6;

/// A sample mean and its standard error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The sample mean.
    pub value: f64,
    /// The sample standard deviation over the square root of the sample's size.
    pub stderr: f64,
    /// The size of the sample, which tells how well `stderr` itself is known.
    pub samples: usize,
}

impl Estimate {
    pub(crate) fn from_sample(sample: &[f64]) -> Self {
        let samples = sample.len();
        Self { value: sample.mean(), stderr: sample.std_dev() / (samples as f64).sqrt(), samples }
    }
}

/// An exact number, with a standard error of 0.
impl From<f64> for Estimate {
    fn from(value: f64) -> Self {
        Self { value, stderr: 0.0, samples: 1 }
    }
}

/// The exponent p of a power law y = C·xᵖ, with a confidence interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slope {
    /// The weighted least-squares slope of ln y on ln x.
    pub value: f64,
    /// The low end of the interval.
    pub low: f64,
    /// The high end of the interval.
    pub high: f64,
}

/// A point of a power law on logarithmic axes.
struct LogPoint {
    x: f64,
    y: f64,
    /// The Monte Carlo variance of y, and its degrees of freedom.
    variance: f64,
    degrees_of_freedom: f64,
}

impl LogPoint {
    fn new(x: f64, Estimate { value, stderr, samples }: Estimate) -> Result<Self> {
        error::require_positive("an x of the power law", x)?;
        error::require_positive("a y of the power law", value)?;
        let variance = (stderr / value).powi(2);
        let is_valid = stderr >= 0.0 && variance.is_finite();
        error::require(is_valid, "a standard error", stderr, "finite and at least 0")?;
        Ok(Self {
            x: x.ln(),
            y: value.ln(),
            variance,
            degrees_of_freedom: (samples as f64 - 1.0).max(1.0),
        })
    }
}

/// Parallel lines through curves of points, each weighted by 1 / (its variance + `excess_variance`).
struct ParallelLines {
    slope: f64,
    /// Σ w (x − x̄)², the inverse of the slope's variance.
    slope_precision: f64,
    terms: Vec<PointDiagnostics>,
}

/// One point's contribution to [`ParallelLines`].
struct PointDiagnostics {
    weight: f64,
    residual: f64,
    leverage: f64,
    /// Its fraction of the slope's variance.
    influence: f64,
}

impl ParallelLines {
    fn fit(curves: &[Vec<LogPoint>], excess_variance: f64) -> Self {
        let weight = |point: &LogPoint| (point.variance + excess_variance).recip();
        let mut centered = Vec::new();
        for curve in curves {
            let total_weight: f64 = curve.iter().map(weight).sum();
            let mean = |coordinate: fn(&LogPoint) -> f64| {
                curve.iter().map(|p| weight(p) / total_weight * coordinate(p)).sum::<f64>()
            };
            let x = mean(|p| p.x);
            let y = mean(|p| p.y);
            centered.extend(curve.iter().map(|p| (weight(p), total_weight, p.x - x, p.y - y)));
        }
        let slope_precision: f64 = centered.iter().map(|(w, _, x, _)| w * x * x).sum();
        let slope = centered.iter().map(|(w, _, x, y)| w * x * y).sum::<f64>() / slope_precision;
        let terms = centered.into_iter().map(|(weight, total_weight, x, y)| {
            let influence = weight * x * x / slope_precision;
            PointDiagnostics {
                weight,
                residual: y - slope * x,
                leverage: weight / total_weight + influence,
                influence,
            }
        });
        Self { slope, slope_precision, terms: terms.collect() }
    }

    /// The residual variance beyond the points' Monte Carlo variance, by the method of moments
    /// (DerSimonian and Laird).
    fn estimate_excess_variance(&self, degrees_of_freedom: f64) -> f64 {
        let residual_sum_of_squares: f64 =
            self.terms.iter().map(|t| t.weight * t.residual.powi(2)).sum();
        let effective_weight: f64 = self.terms.iter().map(|t| t.weight * (1.0 - t.leverage)).sum();
        (residual_sum_of_squares - degrees_of_freedom).max(0.0) / effective_weight
    }
}

impl Slope {
    /// Fits one slope to `curves` of positive (x, y) points, each curve with its own constant C.
    ///
    /// Give each y as an independent [`Estimate`], such as [`mean`](crate::SamplingError::mean).
    /// The interval, at a `confidence` such as 0.95, then covers their Monte Carlo error, plus any
    /// scatter about the power law that this error does not explain. For plain numbers the interval
    /// rests on the residuals alone, which is imprecise with few points.
    pub fn fit<Y: Into<Estimate> + Copy>(
        curves: &[impl AsRef<[(f64, Y)]>],
        confidence: f64,
    ) -> Result<Self> {
        error::require_probability("the confidence", confidence)?;
        let curves = take_logarithms(curves)?;
        let point_count = curves.iter().flatten().count() as f64;
        let degrees_of_freedom = point_count - curves.len() as f64 - 1.0;
        let requirement = "at least 2 more than the number of curves";
        error::require(
            degrees_of_freedom >= 1.0,
            "the number of points",
            point_count,
            requirement,
        )?;
        let x_varies = curves.iter().any(|curve| curve.iter().any(|p| p.x != curve[0].x));
        error::require(x_varies, "the variance of x within the curves", 0.0, "positive")?;

        let excess_variance =
            ParallelLines::fit(&curves, 0.0).estimate_excess_variance(degrees_of_freedom);
        let ParallelLines { slope: value, slope_precision, terms } =
            ParallelLines::fit(&curves, excess_variance);

        // The variances are estimates. That widens the slope's own (Meier's correction), and sets
        // its degrees of freedom (Welch and Satterthwaite).
        let mut inflation = 1.0;
        let mut excess_fraction = 0.0;
        let mut inverse_degrees_of_freedom = 0.0;
        for (point, term) in zip(curves.iter().flatten(), terms) {
            let weight_error = (point.variance * term.weight).powi(2) / point.degrees_of_freedom;
            inflation += 4.0 * term.influence * (1.0 - term.leverage) * weight_error;
            inverse_degrees_of_freedom += term.influence.powi(2) * weight_error;
            excess_fraction += term.influence * excess_variance * term.weight;
        }
        inverse_degrees_of_freedom += excess_fraction.powi(2) / degrees_of_freedom;
        let student = StudentsT::new(
            0.0,
            1.0,
            inverse_degrees_of_freedom.recip().clamp(1.0, MAX_DEGREES_OF_FREEDOM),
        )
        .map_err(|_| Error::Value { name: "the slope", value, expected: "finite" })?;
        let margin =
            student.inverse_cdf(0.5 + confidence / 2.0) * (inflation / slope_precision).sqrt();
        Ok(Self { value, low: value - margin, high: value + margin })
    }
}

/// The curves that have points, with a positive variance at each.
fn take_logarithms<Y: Into<Estimate> + Copy>(
    curves: &[impl AsRef<[(f64, Y)]>],
) -> Result<Vec<Vec<LogPoint>>> {
    let curves = curves.iter().map(AsRef::as_ref).filter(|curve| !curve.is_empty());
    let mut curves = curves
        .map(|curve| curve.iter().map(|&(x, y)| LogPoint::new(x, y.into())).collect())
        .collect::<Result<Vec<Vec<_>>>>()?;
    let max_variance = curves.iter().flatten().map(|point| point.variance).fold(0.0, f64::max);
    let min_variance = (MIN_RELATIVE_VARIANCE * max_variance).max(f64::EPSILON.powi(2));
    curves.iter_mut().flatten().for_each(|point| point.variance = point.variance.max(min_variance));
    Ok(curves)
}
