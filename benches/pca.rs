//! The kernels of `problems::pca`, each measured through a fit that it dominates.

use std::collections::BTreeSet;

use criterion::Criterion;
use dca_core::Generator;
use dca_core::rand::{RngExt, SeedableRng};
use problems::Matrix;
use problems::pca::{Pca, Sparsity};
use rand_distr::StandardNormal;
use rand_distr::weighted::WeightedIndex;

/// Gaussian columns with standard deviations j^−0.7.
fn sample_gaussian(row_count: usize, column_count: usize) -> Vec<f64> {
    let mut rng = Generator::seed_from_u64(0);
    let std_devs =
        (1..=column_count).map(|j| (j as f64).powf(-0.7)).collect::<Vec<_>>().repeat(row_count);
    std_devs.into_iter().map(|std_dev| std_dev * rng.sample::<f64, _>(StandardNormal)).collect()
}

/// A CSR document-term matrix: each row draws 75 columns, with probabilities proportional to 1/(j + 10).
fn sample_term_matrix(row_count: usize, column_count: usize) -> (Vec<usize>, Vec<u32>, Vec<f64>) {
    let mut rng = Generator::seed_from_u64(0);
    let term_distribution =
        WeightedIndex::new((0..column_count).map(|j| 1.0 / (j + 10) as f64)).unwrap();
    let mut row_starts = vec![0];
    let mut column_indices = Vec::new();
    for _ in 0..row_count {
        column_indices
            .extend(BTreeSet::from_iter((0..75).map(|_| rng.sample(&term_distribution) as u32)));
        row_starts.push(column_indices.len());
    }
    let values = column_indices.iter().map(|_| rng.random_range(0.1..1.1)).collect();
    (row_starts, column_indices, values)
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let ordinary = Pca::new(10);
    let robust = Pca { robust: true, ..ordinary.clone() };
    let sparse = Pca { sparsity: Sparsity::Nonzeros(5), ..Pca::new(2) };
    for (row_count, column_count) in [(300, 20), (500_000, 50), (100_000, 784), (1_500, 50_000)] {
        let values = std::cell::LazyCell::new(|| sample_gaussian(row_count, column_count));
        let mut register_benchmark = |name: &str, job: &dyn Fn(Matrix<'_>) -> f64| {
            criterion.bench_function(&format!("{name}/{row_count}x{column_count}"), |bencher| {
                let data = Matrix::new(&values, column_count).unwrap();
                bencher.iter(|| job(data));
            });
        };
        for (name, pca) in [("fit", &ordinary), ("robust", &robust), ("sparse", &sparse)] {
            register_benchmark(name, &|data| pca.fit(data).unwrap().total_variance());
        }
        register_benchmark("online", &|data| {
            let mut online = ordinary.online(column_count).unwrap();
            online.push(data).unwrap();
            online.model().unwrap().total_variance()
        });
        let model = ordinary
            .fit(Matrix::new(&sample_gaussian(20, column_count), column_count).unwrap())
            .unwrap();
        register_benchmark("transform", &|data| model.transform(data).unwrap()[0]);
    }
    criterion.bench_function("fit/documents", |bencher| {
        let (row_starts, column_indices, values) = sample_term_matrix(20_000, 50_000);
        let data = Matrix::sparse(&row_starts, &column_indices, &values, 50_000).unwrap();
        bencher.iter(|| ordinary.fit(data).unwrap().total_variance());
    });
    criterion.final_summary();
}
