//! The stochastic problems that are not regressions on dense rows.

use dca_core::rand::RngExt;
use dca_core::rand::distr::weighted::WeightedIndex;
use dca_core::sets::{Ball, Product, Simplex, WholeSpace};
use dca_core::vector::dot;
use dca_core::{FeasibleSet, Problem, Run, Sampled, Settings, Stop};

use super::case::{
    Case, ConvexPart, Rng, distance, sample_normal, sample_normal_vector, sample_unit_vector,
};

/// The size of the test sets on which the excess risk is measured.
const TEST_ROW_COUNT: usize = 20_000;

fn softplus(z: f64) -> f64 {
    z.max(0.0) + (-z.abs()).exp().ln_1p()
}

fn sigmoid(z: f64) -> f64 {
    1.0 / (1.0 + (-z).exp())
}

/// A row is 20 pairs of a column index and a value, then the label. An index is ⌊d·u^skew⌋ for uniform u.
pub fn create_logistic(rng: &mut Rng, d: usize, skew: i32, sample_count: u64) -> Case {
    const ENTRIES_PER_ROW: usize = 20;
    let score = |x: &[f64], row: &[f64]| {
        row.as_chunks::<2>().0.iter().map(|pair| x[pair[0] as usize] * pair[1]).sum::<f64>()
    };
    let append_features = move |rng: &mut Rng, row: &mut Vec<f64>| {
        for _ in 0..ENTRIES_PER_ROW {
            row.extend([
                (d as f64 * rng.random::<f64>().powi(skew)).floor(),
                0.4 * sample_normal(rng),
            ]);
        }
    };
    let truth = sample_normal_vector(rng, d, 1.0);
    let mut test_rows = Vec::new();
    (0..TEST_ROW_COUNT).for_each(|_| append_features(rng, &mut test_rows));
    let stream_truth = truth.clone();
    let case = Case::new(&truth, sample_count, move |_, rng, row| {
        append_features(rng, row);
        let probability = sigmoid(score(&stream_truth, &row[row.len() - 2 * ENTRIES_PER_ROW..]));
        row.push(f64::from(rng.random_bool(probability)));
    });
    let g = ConvexPart::from_row_oracle(move |x, row, weight, subgradient| {
        let z = score(x, row);
        let label = row[2 * ENTRIES_PER_ROW];
        let factor = weight * (sigmoid(z) - label);
        row.as_chunks::<2>()
            .0
            .iter()
            .for_each(|pair| subgradient[pair[0] as usize] += factor * pair[1]);
        softplus(z) - label * z
    });
    let excess = move |x: &[f64], _| {
        let divergence = |row: &[f64]| {
            let z = score(x, row);
            let true_z = score(&truth, row);
            softplus(z) - softplus(true_z) - sigmoid(true_z) * (z - true_z)
        };
        test_rows.chunks(2 * ENTRIES_PER_ROW).map(divergence).sum::<f64>() / TEST_ROW_COUNT as f64
    };
    Case {
        g,
        baseline_batch_size: 256,
        metric_name: "excess",
        compute_error: Box::new(excess),
        ..case
    }
}

/// The index of the center in `x` that is nearest to `z`, and half the squared distance.
fn find_nearest_center(x: &[f64], z: &[f64]) -> (usize, f64) {
    let costs = x.chunks_exact(z.len()).map(|c| dot(c, c) / 2.0 - dot(c, z)).enumerate();
    let (index, minimum) =
        costs.fold((0, f64::INFINITY), |best, next| if next.1 < best.1 { next } else { best });
    (index, minimum + dot(z, z) / 2.0)
}

/// Ten centers in 50 dimensions. The excess risk is relative to the better of the true centers and a long
/// run of online k-means from them.
pub fn create_k_means(rng: &mut Rng, std_dev: f64) -> Case {
    let k = 10;
    let d = 50;
    let truth = sample_normal_vector(rng, k * d, std_dev);
    let stream_truth = truth.clone();
    let sample_point = move |rng: &mut Rng| -> Vec<f64> {
        stream_truth[rng.random_range(0..k) * d..][..d]
            .iter()
            .map(|c| c + sample_normal(rng))
            .collect()
    };
    // Antithetic noise makes the cluster means of the test set exact.
    let mut test_rows = Vec::new();
    for center in truth.chunks(d).cycle().take(TEST_ROW_COUNT / 2) {
        let noise = sample_normal_vector(rng, d, 1.0);
        test_rows.extend(
            [1.0, -1.0].map(|sign| {
                center.iter().zip(&noise).map(|(c, e)| c + sign * e).collect::<Vec<_>>()
            }),
        );
    }
    let mut fitted = truth.clone();
    let mut counts = vec![100.0; k];
    for _ in 0..500_000 {
        let z = sample_point(rng);
        let j = find_nearest_center(&fitted, &z).0;
        counts[j] += 0.5;
        fitted[j * d..].iter_mut().zip(z).for_each(|(c, z)| *c += (z - *c) / counts[j]);
    }
    let seeding_points: Vec<_> = (0..1_000).map(|_| sample_point(rng)).collect();
    let start = seed_centers(rng, &seeding_points, k);
    let risk = move |x: &[f64]| {
        test_rows.iter().map(|z| find_nearest_center(x, z).1).sum::<f64>() / TEST_ROW_COUNT as f64
    };
    let minimum = risk(&truth).min(risk(&fitted));
    let sum_center_costs = move |skips_nearest: bool| {
        ConvexPart::from_row_oracle(move |x, z, weight, subgradient| {
            let skipped = skips_nearest.then(|| find_nearest_center(x, z).0);
            let centers = x.chunks_exact(d).zip(subgradient.chunks_exact_mut(d)).enumerate();
            let term = |(_, (c, subgradient)): (usize, (&[f64], &mut [f64]))| {
                subgradient
                    .iter_mut()
                    .zip(c)
                    .zip(z)
                    .for_each(|((subgradient, c), z)| *subgradient += weight * (c - z));
                dot(c, c) / 2.0 - dot(c, z) + dot(z, z) / 2.0
            };
            centers.filter(|(j, _)| Some(*j) != skipped).map(term).sum()
        })
    };
    let case = Case::new(&truth, 200_000, move |_, rng, row| row.extend(sample_point(rng)));
    let compute_error = Box::new(move |x: &[f64], _| risk(x) - minimum);
    Case {
        start,
        g: sum_center_costs(false),
        h: sum_center_costs(true),
        metric_name: "excess",
        compute_error,
        ..case
    }
}

/// Greedy k-means++: each center is the best of five draws.
fn seed_centers(rng: &mut Rng, seeding_points: &[Vec<f64>], k: usize) -> Vec<f64> {
    let mut centers = seeding_points[0].clone();
    for _ in 1..k {
        let weights = seeding_points.iter().map(|z| find_nearest_center(&centers, z).1.max(0.0));
        let distribution = WeightedIndex::new(weights).expect("the points are distinct");
        let candidates =
            (0..5).map(|_| [&centers[..], &seeding_points[rng.sample(&distribution)]].concat());
        let costs = candidates
            .map(|x| (seeding_points.iter().map(|z| find_nearest_center(&x, z).1).sum::<f64>(), x));
        centers = costs.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are five candidates").1;
    }
    centers
}

/// Gaussian returns from three factors, so that the CVaR of a portfolio has a closed form.
#[derive(Clone)]
struct Market {
    means: Vec<f64>,
    loadings: [Vec<f64>; 3],
    std_devs: Vec<f64>,
}

/// The weight of the concentration reward, which is the concave term of the objective.
const CONCENTRATION_REWARD: f64 = 0.01;

/// [`CONCENTRATION_REWARD`] times the sum of the five largest weights.
fn evaluate_concentration(w: &[f64], subgradient: &mut [f64]) -> f64 {
    let mut order: Vec<usize> = (0..w.len()).collect();
    order.select_nth_unstable_by(4, |&i, &j| w[j].total_cmp(&w[i]));
    order[..5].iter().for_each(|&j| subgradient[j] += CONCENTRATION_REWARD);
    order[..5].iter().map(|&j| CONCENTRATION_REWARD * w[j]).sum()
}

impl Problem for Market {
    type Batch = ();

    fn sampled(&self) -> Sampled {
        Sampled::Neither
    }

    fn g(&self, w: &[f64], (): &(), subgradient: &mut [f64]) -> f64 {
        /// The 95% CVaR of a standard Gaussian, φ(Φ⁻¹(0.95))/0.05.
        const GAUSSIAN_CVAR: f64 = 2.062_712_807_507_43;
        let mut covariance: Vec<f64> =
            w.iter().zip(&self.std_devs).map(|(w, s)| w * s * s).collect();
        for loading in &self.loadings {
            let exposure = dot(loading, w);
            covariance.iter_mut().zip(loading).for_each(|(c, l)| *c += exposure * l);
        }
        let std_dev = dot(w, &covariance).sqrt();
        subgradient
            .iter_mut()
            .zip(covariance)
            .zip(&self.means)
            .for_each(|((s, c), m)| *s = GAUSSIAN_CVAR * c / std_dev - m);
        GAUSSIAN_CVAR * std_dev - dot(&self.means, w)
    }

    fn h(&self, w: &[f64], (): &(), subgradient: &mut [f64]) -> f64 {
        evaluate_concentration(w, subgradient)
    }

    fn feasible_set(&self) -> &dyn FeasibleSet {
        &Simplex::UNIT
    }
}

/// x is the weights, then the value at risk. The excess is relative to the best of 20 deterministic solves.
pub fn create_portfolio(rng: &mut Rng, d: usize) -> Case {
    let mut sample_uniform = |mean: f64, half_width: f64| {
        (0..d).map(|_| mean + half_width * rng.random_range(-1.0..1.0)).collect()
    };
    let market = Market {
        means: sample_uniform(0.005, 0.005),
        loadings: [
            sample_uniform(0.04, 0.02),
            sample_uniform(0.0, 0.02),
            sample_uniform(0.0, 0.02),
        ],
        std_devs: sample_uniform(0.04, 0.02),
    };
    let solve = |seed| {
        let mut run = Run::new(
            &market,
            (),
            &sample_normal_vector(rng, d, 0.1),
            Settings::default().seed(seed),
        )
        .ok()?;
        run.solve(Stop::default()).ok()?.objective
    };
    let minimum = (0..20).filter_map(solve).fold(f64::INFINITY, f64::min);
    let model = market.clone();
    let start = [vec![1.0 / d as f64; d], vec![0.0]].concat();
    let case =
        Case::new(&start, 300_000, move |_, rng, row| {
            let factors = [(); 3].map(|()| sample_normal(rng));
            let factor_return =
                |j: usize| (0..3).map(|k| factors[k] * model.loadings[k][j]).sum::<f64>();
            row.extend((0..d).map(|j| {
                model.means[j] + factor_return(j) + model.std_devs[j] * sample_normal(rng)
            }));
        });
    let g = ConvexPart::from_row_oracle(move |x, returns, weight, subgradient| {
        let excess_loss = (-dot(&x[..d], returns) - x[d]).max(0.0);
        subgradient[d] += weight;
        if excess_loss > 0.0 {
            subgradient
                .iter_mut()
                .zip(returns.iter().chain(&[1.0]))
                .for_each(|(s, r)| *s -= 20.0 * weight * r);
        }
        x[d] + 20.0 * excess_loss
    });
    let h = ConvexPart::default().with_deterministic_term(move |x, subgradient| {
        evaluate_concentration(&x[..d], subgradient)
    });
    let set = Product::default().with(d, Simplex::UNIT).and_then(|set| set.with(1, WholeSpace));
    let excess = move |x: &[f64], _| {
        let subgradient = &mut vec![0.0; d];
        market.g(&x[..d], &(), subgradient) - market.h(&x[..d], &(), subgradient) - minimum
    };
    let set = Box::new(set.expect("these sets have any dimension"));
    Case { start, g, h, set, metric_name: "excess", compute_error: Box::new(excess), ..case }
}

/// The leading axis by E|z·x| on the unit ball, where coordinate j has the standard deviation 1/√(j + 1).
pub fn create_principal_axis(rng: &mut Rng) -> Case {
    let start = sample_unit_vector(rng, 100);
    let case = Case::new(&start, 100_000, |_, rng, row| {
        row.extend((1..=100).map(|j| sample_normal(rng) / f64::from(j).sqrt()).chain([0.0]));
    });
    let sine = |x: &[f64], _| (dot(&x[1..], &x[1..]) / dot(x, x)).sqrt();
    let h = ConvexPart::from_linear_loss(|p, _| (p.abs(), p.signum()));
    Case {
        start,
        h,
        set: Box::new(Ball::UNIT),
        metric_name: "sine",
        compute_error: Box::new(sine),
        ..case
    }
}

/// The mean of 50 coordinates whose noise levels range from 0.01 to 100, so that the magnitudes of the
/// subgradients do not reflect the curvature. The error is in units of each coordinate's noise.
pub fn create_uneven_noise(rng: &mut Rng) -> Case {
    let std_dev = |j: usize| 10f64.powf(j as f64 * 4.0 / 49.0 - 2.0);
    let truth = sample_normal_vector(rng, 50, 1.0);
    let std_devs: Vec<f64> = (0..50).map(std_dev).collect();
    let stream_truth = truth.clone();
    let case = Case::new(&truth, 100_000, move |_, rng, row| {
        row.extend(stream_truth.iter().zip(&std_devs).map(|(x, s)| x + s * sample_normal(rng)));
    });
    let g = ConvexPart::from_row_oracle(|x, z, weight, subgradient| {
        subgradient
            .iter_mut()
            .zip(x)
            .zip(z)
            .for_each(|((subgradient, x), z)| *subgradient += weight * (x - z));
        distance(x, z).powi(2) / 2.0
    });
    let error = move |x: &[f64], _| {
        (0..50).map(|j| ((x[j] - truth[j]) / std_dev(j)).powi(2)).sum::<f64>().sqrt()
    };
    Case { g, compute_error: Box::new(error), ..case }
}
