//! Robust PCA on counts, indicators and zero-inflated columns.

use dca_core::Generator;
use dca_core::rand::{RngExt, SeedableRng};
use problems::pca::Pca;
use rand_distr::{Exp1, Poisson, StandardNormal};

use crate::support::*;

type RowSampler = fn(&mut Generator) -> Vec<f64>;

fn draw_poisson(rng: &mut Generator, mean: f64) -> f64 {
    rng.sample(Poisson::new(mean).unwrap())
}

fn draw_indicator(rng: &mut Generator, probability: f64) -> f64 {
    f64::from(rng.random_bool(probability))
}

fn sample_dataset(row_count: usize, draw_row: RowSampler) -> Dataset {
    let mut rng = Generator::seed_from_u64(50);
    let rows = Vec::from_iter((0..row_count).map(|_| draw_row(&mut rng)));
    Dataset { values: rows.concat(), column_count: rows[0].len() }
}

/// Each kind of tie, with the relative tolerance on the variances. Skewed columns lose their tails.
const CASES: [(&str, RowSampler, f64); 7] = [
    ("equally rare indicators", |rng| [0.1; 4].map(|p| draw_indicator(rng, p)).to_vec(), 0.25),
    ("Poisson", |rng| [0.6, 0.4].map(|mean| draw_poisson(rng, mean)).to_vec(), 0.4),
    ("indicators", |rng| [0.2, 0.1, 0.05].map(|p| draw_indicator(rng, p)).to_vec(), 0.1),
    ("balanced indicators", |rng| [0.5, 0.4, 0.4].map(|p| draw_indicator(rng, p)).to_vec(), 0.1),
    (
        "zero-inflated",
        |rng| [0.45, 0.2].map(|p| draw_indicator(rng, p) * rng.sample::<f64, _>(Exp1)).to_vec(),
        0.7,
    ),
    (
        "ratings that mostly agree",
        |rng| {
            let rating = f64::from(rng.random_range(1..=5));
            vec![rating, rating + draw_indicator(rng, 0.15)]
        },
        0.1,
    ),
    (
        "indicator next to narrow Gaussians",
        |rng| {
            let [a, b] = [0.1, 0.05].map(|std_dev| std_dev * rng.sample::<f64, _>(StandardNormal));
            vec![draw_indicator(rng, 0.2), a, b]
        },
        0.1,
    ),
];

#[test]
fn tied_columns_keep_their_variance_and_outliers_are_flagged() {
    for (name, draw_row, tolerance) in CASES {
        // The larger size is more than two batches of a stream.
        for row_count in [400, 17_000] {
            let clean = sample_dataset(row_count, draw_row);
            let data = clean.map(|i, j, x| if i % 100 == 0 && j == 1 { 50.0 } else { x });
            let expected = clean.fit(&Pca::new(2));
            for model in [data.fit(&make_robust(2)), data.fit_online(&make_robust(2))] {
                println!("{name}, {row_count} rows");
                assert_close(model.explained_variance(), expected.explained_variance(), tolerance);
                let flagged = find_outliers(&model, &data);
                assert!((1..=row_count).step_by(100).all(|row| flagged.contains(&row)));
                assert!(flagged.len() < row_count * 7 / 100, "{} rows flagged", flagged.len());
            }
        }
    }
}

#[test]
fn dominant_mode_does_not_collapse_the_column_scale() {
    let data = sample_dataset(2000, |rng| {
        [0.55, 0.3].map(|p| draw_indicator(rng, p) * rng.sample::<f64, _>(Exp1)).to_vec()
    });
    let model = data.fit(&Pca { scale: true, ..make_robust(1) });
    // The median of Exp(1) is ln 2.
    assert_close(model.scale(), &[0.55f64, 0.3].map(|p| 2f64.ln() * p.sqrt()), 0.15);
}

#[test]
fn outliers_in_nearly_constant_columns_are_downweighted() {
    let clean = Dataset::gaussian(2000, &[2.0, 1.0, 0.0, 0.0], 51);
    let rare_in_one_column = clean.map(|i, j, x| if i % 25 == 0 && j == 2 { 1e3 } else { x });
    let common_in_two_columns = clean.map(|i, j, x| if i % 5 == 0 && j >= 2 { 1e3 } else { x });
    for data in [rare_in_one_column, common_in_two_columns] {
        assert_close(data.fit(&make_robust(2)).explained_variance(), &[4.0, 1.0], 0.1);
    }
}
