//! The PCA estimators under drift and under outliers.

use std::time::Instant;

use anyhow::Result;
use dca_core::rand::SeedableRng;
use dca_core::{Generator, Mu, Sampled, Settings, State};
use problems::Matrix;
use problems::pca::{Pca, PcaProblem};

use super::pca_data::{
    PcaRecord, compute_sine_error, make_power_law, make_records, sample_gaussian,
};

/// The row at which the subspace rotates.
pub const ROTATION_ROW: usize = 20_000;

/// The leading subspace is spanned by the first three columns, and from `ROTATION_ROW` on by the last
/// three.
pub fn measure_tracking(seed_count: u64) -> Result<Vec<PcaRecord>> {
    const COLUMN_COUNT: usize = 100;
    const CHUNK_SIZE: usize = 1_000;
    let mut records = Vec::new();
    for seed in 0..seed_count {
        let mut values = sample_gaussian(
            2 * ROTATION_ROW,
            &make_power_law(COLUMN_COUNT, -0.7),
            &mut Generator::seed_from_u64(seed),
        );
        let (rows, _) = values.as_chunks_mut::<COLUMN_COUNT>();
        rows.iter_mut().skip(ROTATION_ROW).for_each(|row| row.reverse());
        for half_life in [None, Some(4_000.0), Some(1_000.0)] {
            let mut online = Pca { half_life, ..Pca::new(3) }.online(COLUMN_COUNT)?;
            let clock = Instant::now();
            let measure = |chunk: &[f64]| {
                online.push(Matrix::new(chunk, COLUMN_COUNT)?)?;
                let first_column =
                    if online.rows() as usize <= ROTATION_ROW { 0 } else { COLUMN_COUNT - 3 };
                let model = online.model()?;
                let true_loadings = model
                    .components()
                    .values()
                    .chunks(COLUMN_COUNT)
                    .flat_map(|w| &w[first_column..first_column + 3]);
                // The root mean square of the sines of the principal angles.
                let error = (1.0 - true_loadings.map(|w| w * w).sum::<f64>() / 3.0).sqrt();
                Ok([online.rows() as f64, clock.elapsed().as_secs_f64(), error])
            };
            let measurements =
                values.chunks(CHUNK_SIZE * COLUMN_COUNT).map(measure).collect::<Result<_>>()?;
            let method = half_life
                .map_or("no forgetting".into(), |half_life| format!("half-life {half_life}"));
            records.extend(make_records("turn", &method, seed, measurements));
        }
    }
    Ok(records)
}

const OUTLIER_TEST_ROW_COUNT: usize = 12_000;
const OUTLIER_TEST_COLUMN_COUNT: usize = 10;

type ComponentEstimator = fn(Matrix<'_>) -> Result<Vec<f64>>;

/// The clean rows have standard deviations 3/j. Outliers are shifted along the second column.
pub fn measure_robustness(seed_count: u64) -> Result<Vec<PcaRecord>> {
    let methods: [(&str, ComponentEstimator); 4] = [
        ("plain PCA", |data| Ok(Pca::new(1).fit(data)?.components().values().to_vec())),
        ("L1 alone", fit_unweighted_l1),
        ("robust", |data| Ok(make_robust_settings().fit(data)?.components().values().to_vec())),
        ("robust, streamed", fit_robust_online),
    ];
    let fractions = [0.0, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3]
        .map(|fraction| (fraction, fraction, 30.0));
    let distances =
        [3.0, 6.0, 10.0, 20.0, 50.0, 100.0, 300.0, 1e3].map(|distance| (distance, 0.02, distance));
    let std_devs: Vec<_> = make_power_law(OUTLIER_TEST_COLUMN_COUNT, -1.0)
        .iter()
        .map(|std_dev| 3.0 * std_dev)
        .collect();
    let mut records = Vec::new();
    for seed in 0..seed_count {
        let clean =
            sample_gaussian(OUTLIER_TEST_ROW_COUNT, &std_devs, &mut Generator::seed_from_u64(seed));
        for (experiment, cases) in
            [("outlier-share", &fractions[..]), ("outlier-distance", &distances[..])]
        {
            for (method, estimate_component) in methods {
                let measure = |&(x, fraction, distance): &(f64, f64, f64)| {
                    let values = add_outliers(&clean, fraction, distance);
                    let clock = Instant::now();
                    let error = compute_sine_error(&estimate_component(Matrix::new(
                        &values,
                        OUTLIER_TEST_COLUMN_COUNT,
                    )?)?);
                    Ok([x, clock.elapsed().as_secs_f64(), error])
                };
                records.extend(make_records(
                    experiment,
                    method,
                    seed,
                    cases.iter().map(measure).collect::<Result<_>>()?,
                ));
            }
        }
    }
    Ok(records)
}

/// The outliers are evenly spaced among the rows, with alternating signs.
fn add_outliers(clean: &[f64], fraction: f64, distance: f64) -> Vec<f64> {
    let mut values = clean.to_vec();
    let outlier_count = (fraction * OUTLIER_TEST_ROW_COUNT as f64) as usize;
    for k in 0..outlier_count {
        values[k * OUTLIER_TEST_ROW_COUNT / outlier_count * OUTLIER_TEST_COLUMN_COUNT + 1] +=
            [distance, -distance][k % 2];
    }
    values
}

fn make_robust_settings() -> Pca {
    Pca { robust: true, ..Pca::new(1) }
}

fn fit_robust_online(data: Matrix<'_>) -> Result<Vec<f64>> {
    let mut online = make_robust_settings().online(data.columns())?;
    online.push(data)?;
    Ok(online.model()?.components().values().to_vec())
}

/// The L1 component without downweighting, from the most favorable start: the true component.
fn fit_unweighted_l1(data: Matrix<'_>) -> Result<Vec<f64>> {
    let batch: Vec<_> = data.values().chunks(data.columns()).map(<[f64]>::to_vec).collect();
    let true_component: Vec<_> = (0..data.columns()).map(|j| f64::from(j == 0)).collect();
    let mut state =
        State::new(&true_component, Sampled::H, Settings::default().mu(Mu::Fixed(1e-9)))?;
    let problem = PcaProblem::absolute(data.columns());
    while state.step(&problem, &Vec::new(), &batch)?.step_norm > 1e-6 && state.steps() < 100 {}
    Ok(state.x().to_vec())
}
