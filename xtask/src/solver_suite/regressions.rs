//! The problems whose loss depends on a·x and a response.

use dca_core::FeasibleSet;
use dca_core::rand::RngExt;
use dca_core::sets::{Bounds, Polyhedron};
use dca_core::vector::{dot, norm};
use rand_distr::{Cauchy, Distribution, Poisson, StudentT};

use super::case::{
    Case, ConvexPart, Rng, append_gaussian_features, distance, sample_normal, sample_normal_vector,
    sample_unit_vector,
};

/// The standard deviation of the Gaussian noise in the response.
const NOISE_STD_DEV: f64 = 0.5;

/// max(|a·x − b| − margin, 0)
fn create_insensitive_loss(margin: f64) -> ConvexPart {
    ConvexPart::from_linear_loss(move |p, b| {
        if (p - b).abs() > margin { ((p - b).abs() - margin, (p - b).signum()) } else { (0.0, 0.0) }
    })
}

/// min(|a·x − b|, 3)
fn with_capped_loss(case: Case) -> Case {
    Case { g: create_insensitive_loss(0.0), h: create_insensitive_loss(3.0), ..case }
}

fn with_squared_loss(case: Case) -> Case {
    Case { g: ConvexPart::from_linear_loss(|p, b| ((p - b).powi(2) / 2.0, p - b)), ..case }
}

/// Gaussian features a, with a response that is sampled given a·truth.
fn create_gaussian_case(
    truth: &[f64],
    sample_count: u64,
    response: impl Fn(f64, &mut Rng) -> f64 + 'static,
) -> Case {
    let stream_truth = truth.to_vec();
    Case::new(truth, sample_count, move |_, rng, row| {
        let prediction = append_gaussian_features(rng, row, &stream_truth);
        row.push(response(prediction, rng));
    })
}

pub fn create_phase_retrieval(rng: &mut Rng, d: usize) -> Case {
    let truth = sample_unit_vector(rng, d);
    let case = create_gaussian_case(&truth, 300_000, |prediction, rng| {
        if rng.random_bool(0.1) {
            10.0 * sample_normal(rng)
        } else {
            prediction.abs() + 0.1 * sample_normal(rng)
        }
    });
    let negated_truth: Vec<f64> = truth.iter().map(|x| -x).collect();
    Case {
        start: sample_unit_vector(rng, d),
        g: ConvexPart::from_linear_loss(|p, b| {
            if p.abs() > b { (2.0 * p.abs(), 2.0 * p.signum()) } else { (2.0 * b, 0.0) }
        }),
        h: ConvexPart::from_linear_loss(|p, b| (p.abs() + b, p.signum())),
        compute_error: Box::new(move |x, _| distance(x, &truth).min(distance(x, &negated_truth))),
        ..case
    }
}

pub fn create_ramp(rng: &mut Rng, d: usize) -> Case {
    let truth = sample_unit_vector(rng, d);
    let stream_truth = truth.clone();
    let case = Case::new(&truth, 150_000, move |_, rng, row| {
        let label = append_gaussian_features(rng, row, &stream_truth).signum();
        let is_outlier = rng.random_bool(0.02);
        row.iter_mut().rev().take(if is_outlier { d } else { 0 }).for_each(|a| *a *= 100.0);
        row.push(if rng.random_bool(if is_outlier { 0.5 } else { 0.15 }) { -label } else { label });
    });
    let hinge = |threshold: f64| {
        ConvexPart::from_linear_loss(move |p, b| {
            if p * b < threshold { (threshold - p * b, -b) } else { (0.0, 0.0) }
        })
    };
    let ridge = |x: &[f64], subgradient: &mut [f64]| {
        subgradient.iter_mut().zip(x).for_each(|(subgradient, x)| *subgradient += 0.01 * x);
        0.005 * dot(x, x)
    };
    let minimum =
        (200..500).map(|k| compute_ramp_risk(0.01 * f64::from(k), 0.0)).fold(f64::MAX, f64::min);
    let excess = move |x: &[f64], _| {
        let parallel = dot(x, &truth);
        compute_ramp_risk(parallel, (dot(x, x) - parallel * parallel).max(0.0).sqrt()) - minimum
    };
    Case {
        g: hinge(1.0).with_deterministic_term(ridge),
        h: hinge(-1.0),
        metric_name: "excess",
        compute_error: Box::new(excess),
        ..case
    }
}

/// The risk, up to a constant, from the components of x parallel and orthogonal to the truth. The
/// outliers add only a constant, since their labels are random.
fn compute_ramp_risk(parallel: f64, orthogonal: f64) -> f64 {
    let quadrature_nodes = |width: f64| {
        let node = move |k: i32| (f64::from(k) + 0.5) * width;
        (0..(6.0 / width) as i32)
            .map(node)
            .map(move |u| (u, width * (-u * u / 2.0).exp() / std::f64::consts::TAU.sqrt()))
    };
    let margin = |u: f64| {
        quadrature_nodes(0.1)
            .map(|(v, w)| {
                w * ((parallel * u + orthogonal * v).clamp(-1.0, 1.0)
                    + (parallel * u - orthogonal * v).clamp(-1.0, 1.0))
            })
            .sum::<f64>()
    };
    let mean: f64 = quadrature_nodes(0.004).map(|(u, w)| 2.0 * w * margin(u)).sum();
    0.005 * (parallel * parallel + orthogonal * orthogonal) - 0.98 * 0.7 * mean
}

/// The columns' scales range from 0.01 to 100.
pub fn create_badly_scaled(rng: &mut Rng, d: usize) -> Case {
    let scales: Vec<f64> =
        (0..d).map(|j| 10f64.powf(4.0 * j as f64 / (d - 1) as f64 - 2.0)).collect();
    let truth = sample_unit_vector(rng, d);
    let stream_scales = scales.clone();
    let effects: Vec<f64> = truth.iter().zip(&scales).map(|(x, s)| x * s).collect();
    let true_effects = effects.clone();
    let case = Case::new(&truth, 300_000, move |_, rng, row| {
        let prediction = append_gaussian_features(rng, row, &effects);
        row.iter_mut().rev().zip(stream_scales.iter().rev()).for_each(|(a, s)| *a *= s);
        row.push(prediction + NOISE_STD_DEV * sample_normal(rng));
    });
    let error = move |x: &[f64], _| {
        distance(&x.iter().zip(&scales).map(|(x, s)| x * s).collect::<Vec<_>>(), &true_effects)
    };
    Case { metric_name: "prediction", compute_error: Box::new(error), ..with_capped_loss(case) }
}

/// Each column is 0.95 times the previous one plus noise, for a condition number near 1,000.
pub fn create_correlated(rng: &mut Rng) -> Case {
    /// The correlation of adjacent columns.
    const CORRELATION: f64 = 0.95;
    let truth = sample_unit_vector(rng, 50);
    let stream_truth = truth.clone();
    let case = Case::new(&truth, 300_000, move |_, rng, row| {
        let mut a = sample_normal(rng);
        row.extend(stream_truth.iter().map(|_| {
            a = CORRELATION * a + (1.0 - CORRELATION * CORRELATION).sqrt() * sample_normal(rng);
            a
        }));
        row.push(
            dot(&row[row.len() - stream_truth.len()..], &stream_truth)
                + NOISE_STD_DEV * sample_normal(rng),
        );
    });
    let error = move |x: &[f64], _| {
        let e: Vec<f64> = x.iter().zip(&truth).map(|(x, truth)| x - truth).collect();
        let covariance_product = |i: usize| {
            e.iter()
                .enumerate()
                .map(|(j, e)| e * CORRELATION.powi(i.abs_diff(j) as i32))
                .sum::<f64>()
        };
        (0..e.len()).map(|i| e[i] * covariance_product(i)).sum::<f64>().sqrt()
    };
    Case { metric_name: "prediction", compute_error: Box::new(error), ..with_squared_loss(case) }
}

pub fn create_student(rng: &mut Rng) -> Case {
    let noise = StudentT::new(2.1).expect("2.1 is positive");
    with_squared_loss(create_gaussian_case(
        &sample_unit_vector(rng, 20),
        300_000,
        move |prediction, rng| prediction + noise.sample(rng),
    ))
}

pub fn create_cauchy(rng: &mut Rng) -> Case {
    let noise = Cauchy::new(0.0, 1.0).expect("1 is positive");
    with_capped_loss(create_gaussian_case(
        &sample_unit_vector(rng, 20),
        300_000,
        move |prediction, rng| prediction + noise.sample(rng),
    ))
}

/// With isotropic rows, the minimiser is the projection of the truth.
pub fn create_polyhedron(rng: &mut Rng) -> Case {
    let d = 20;
    let interior_point = vec![0.2; d];
    let orthant =
        Bounds::new(vec![0.0; d], vec![f64::INFINITY; d]).expect("the bounds are ordered");
    let add_constraint = |set: Polyhedron, k: usize| {
        let a = sample_normal_vector(rng, d, 1.0);
        let rhs = dot(&a, &interior_point);
        if k < 3 { set.equal(&a, rhs) } else { set.at_most(&a, rhs + 0.1) }
            .expect("`interior_point` satisfies every constraint")
    };
    let set = (0..8).fold(Polyhedron::within(orthant), add_constraint);
    let mut minimizer = sample_unit_vector(rng, d);
    let case = with_squared_loss(create_gaussian_case(&minimizer, 300_000, |prediction, rng| {
        prediction + NOISE_STD_DEV * sample_normal(rng)
    }));
    set.project(&mut minimizer);
    Case {
        set: Box::new(set),
        compute_error: Box::new(move |x, _| distance(x, &minimizer)),
        ..case
    }
}

/// The capped loss in 20 dimensions, where `truth_at` maps a sample index to the leading true coordinates.
fn create_drifting_case<const N: usize>(
    sample_count: u64,
    truth_at: impl Fn(u64) -> [f64; N] + Clone + 'static,
) -> Case {
    let d = 20;
    let stream_truth_at = truth_at.clone();
    let case = Case::new(&vec![0.0; d], sample_count, move |position, rng, row| {
        let prediction =
            append_gaussian_features(rng, row, &stream_truth_at(position.sample_index));
        row.extend((N..d).map(|_| sample_normal(rng)));
        row.push(prediction + NOISE_STD_DEV * sample_normal(rng));
    });
    let error = move |x: &[f64], sample_index| {
        distance(&x[..N], &truth_at(sample_index)).hypot(norm(&x[N..]))
    };
    Case {
        metric_name: "RMS distance",
        compute_error: Box::new(error),
        has_drift: true,
        ..with_capped_loss(case)
    }
}

/// The truth moves on a circle of radius 2, by `speed` per sample.
pub fn create_drift(speed: f64) -> Case {
    create_drifting_case(4_000_000, move |sample_index| {
        <[f64; 2]>::from((sample_index as f64 * speed / 2.0).sin_cos()).map(|x| 2.0 * x)
    })
}

/// The truth takes a Gaussian step of `std_dev` in each coordinate every `period` samples.
pub fn create_random_walk(rng: &mut Rng, period: u64, std_dev: f64) -> Case {
    let sample_count = 1_000_000;
    let mut x = [0.0; 20];
    let take_step = |_| {
        x = x.map(|x| x + std_dev * sample_normal(rng));
        x
    };
    let path: std::rc::Rc<[[f64; 20]]> = (0..=sample_count / period).map(take_step).collect();
    create_drifting_case(sample_count, move |sample_index| path[(sample_index / period) as usize])
}

/// One of the paper's experiments, with its ℓ1 term inside g.
pub fn create_paper_experiment(d: usize, leading_coefficients: [f64; 2], drift: f64) -> Case {
    let truth: Vec<f64> =
        leading_coefficients.into_iter().chain(std::iter::repeat(0.0)).take(d).collect();
    let case = Case::new(&truth, 200_000, move |position, rng, row| {
        let shift = if position.step_index.is_multiple_of(2) { drift } else { -drift }
            / (position.step_index as f64).powi(2);
        row.extend((0..d).map(|_| 2.0 * rng.random::<f64>() - 1.0));
        let a = &row[row.len() - d..];
        row.push(
            dot(&a[..2], &leading_coefficients)
                + shift * a.iter().sum::<f64>()
                + sample_normal(rng),
        );
    });
    let penalty = |threshold: f64| {
        move |x: &[f64], subgradient: &mut [f64]| {
            let penalized = subgradient.iter_mut().zip(x).filter(|(_, x)| x.abs() > threshold);
            penalized.for_each(|(subgradient, x)| *subgradient += 0.01 * x.signum());
            x.iter().map(|x| 0.01 * (x.abs() - threshold).max(0.0)).sum()
        }
    };
    Case {
        g: create_insensitive_loss(0.0).with_deterministic_term(penalty(0.0)),
        h: ConvexPart::default().with_deterministic_term(penalty(1.0)),
        ..case
    }
}

pub fn create_poisson(rng: &mut Rng) -> Case {
    let sample_response = |prediction: f64, rng: &mut Rng| {
        Poisson::new(prediction.exp()).map_or(0.0, |distribution| distribution.sample(rng))
    };
    let case = create_gaussian_case(&sample_unit_vector(rng, 30), 200_000, sample_response);
    Case { g: ConvexPart::from_linear_loss(|p, b| (p.exp() - b * p, p.exp() - b)), ..case }
}

/// Least absolute deviations, from a start at 1,000 times the noise level.
pub fn create_far_start(rng: &mut Rng) -> Case {
    let case = create_gaussian_case(&sample_unit_vector(rng, 5), 100_000, |prediction, rng| {
        prediction + sample_normal(rng)
    });
    Case {
        start: sample_unit_vector(rng, 5).iter().map(|x| 1e3 * x).collect(),
        g: create_insensitive_loss(0.0),
        ..case
    }
}

/// The capped loss with low noise and 20% gross outliers, in 200 dimensions.
pub fn create_outliers(rng: &mut Rng) -> Case {
    let response = |prediction, rng: &mut Rng| {
        prediction + if rng.random_bool(0.2) { 20.0 } else { 0.01 * sample_normal(rng) }
    };
    with_capped_loss(create_gaussian_case(&sample_unit_vector(rng, 200), 100_000, response))
}
