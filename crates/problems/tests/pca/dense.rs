//! Ordinary PCA, compared with exact decompositions.

use std::assert_matches;

use dca_core::rand::{RngExt, SeedableRng};
use dca_core::{Generator, Status};
use problems::Matrix;
use problems::pca::{Pca, Sparsity};
use proptest::prelude::*;

use crate::support::*;

/// Shapes that select each solver: a full decomposition, a Krylov search on the covariance matrix, a
/// search over the rows with and without a pilot, and ZZᵀ formed from full rows or column blocks.
const SHAPES: [(usize, usize); 6] =
    [(300, 40), (900, 200), (8200, 270), (700, 650), (60, 900), (45, 5003)];

#[test]
fn eigenvalues_are_accurate_on_ill_conditioned_spectra() {
    let wide_range: Vec<_> = (0..30).map(|j| 10f64.powf(-1.2 * j as f64).max(1e-8)).collect();
    let nearly_tied: Vec<_> = (0..30).map(|j| 1.0 - 3e-6 * j as f64).collect();
    let repeated: Vec<_> = (0..30).map(|j| if j < 8 { 2.0 } else { 1.0 }).collect();
    let one_huge: Vec<_> = [1e14].into_iter().chain(make_power_law(29, -1.0)).collect();
    for spectrum in [make_power_law(30, -1.4), wide_range, nearly_tied, repeated, one_huge] {
        for (row_count, column_count) in SHAPES {
            let model =
                Dataset::with_spectrum(row_count, column_count, &spectrum).0.fit(&Pca::new(6));
            assert_close(model.explained_variance(), &spectrum[..6], 1e-8);
            assert_close(&[model.total_variance()], &[spectrum.iter().sum()], 1e-10);
            assert_eq!(model.status(), Status::Converged);
            assert_orthonormal(&model);
        }
    }
}

#[test]
fn components_are_the_eigenvectors() {
    for (row_count, column_count) in SHAPES {
        let (data, eigenvectors) =
            Dataset::with_spectrum(row_count, column_count, &make_power_law(30, -1.4));
        let model = data.fit(&Pca::new(4));
        for j in 0..4 {
            let cosine = dot(get_component(&model, j), eigenvectors.col_as_slice(j));
            assert!(cosine.abs() > 1.0 - 1e-12, "{row_count} x {column_count}: {cosine}");
        }
    }
}

#[test]
fn flat_spectrum_converges() {
    for (row_count, column_count) in [(8200, 270), (600, 560)] {
        let data = Dataset::gaussian(row_count, &vec![1.0; column_count], 2);
        let model = data.fit(&Pca::new(3));
        assert_close(
            model.explained_variance(),
            &compute_eigenvalues(&data.compute_covariance())[..3],
            1e-9,
        );
        assert_eq!(model.status(), Status::Converged);
    }
}

#[test]
fn large_offset_causes_no_cancellation() {
    let corners = [[2.0, 0.0], [-2.0, 0.0], [0.0, 1.0], [0.0, -1.0]];
    for row_count in [1000, 40_000] {
        let data = Dataset::from_fn(row_count, 2, |i, j| 1e9 + corners[i % 4][j]);
        let expected =
            [2.0, 0.5].map(|variance| variance * row_count as f64 / (row_count - 1) as f64);
        for model in [data.fit(&Pca::new(2)), data.fit_online(&Pca::new(2))] {
            assert_close(model.explained_variance(), &expected, 1e-9);
            assert_close(&model.explained_variance_ratio(), &[0.8, 0.2], 1e-9);
        }
    }
}

#[test]
fn outlier_in_first_row_causes_no_cancellation() {
    let data = Dataset::gaussian(100_000, &[1.0, 1.0, 1.0], 27)
        .map(|i, _, x| if i == 0 { 3e5 } else { x });
    assert_close(
        data.fit(&Pca::new(3)).explained_variance(),
        &compute_eigenvalues(&data.compute_covariance()),
        1e-7,
    );
}

#[test]
fn variance_ratios_are_scale_invariant() {
    let data = Dataset::gaussian(9000, &make_power_law(5, -1.0), 3);
    for pca in list_variants(2) {
        for multiplier in [1e-80, 1e80] {
            let scaled = data.map(|_, _, x| x * multiplier);
            for (a, b) in [
                (data.fit(&pca), scaled.fit(&pca)),
                (data.fit_online(&pca), scaled.fit_online(&pca)),
            ] {
                assert_close(&a.explained_variance_ratio(), &b.explained_variance_ratio(), 1e-6);
            }
        }
    }
}

#[test]
fn scaling_gives_the_correlation_matrix_and_skips_constant_columns() {
    let data = Dataset::with_spectrum(20_000, 5, &make_power_law(5, -1.0)).0;
    let covariance = data.compute_covariance();
    let correlation = faer::Mat::from_fn(4, 4, |i, j| {
        covariance[(i, j)] / (covariance[(i, i)] * covariance[(j, j)]).sqrt()
    });
    let almost_constant = |i: usize| [0.3, 0.1 + 0.2][i % 2];
    let data =
        data.map(|i, j, x| if j == 4 { almost_constant(i) } else { x * 1e4f64.powi(j as i32) });
    let pca = Pca { scale: true, ..Pca::new(4) };
    for model in [data.fit(&pca), data.fit_online(&pca)] {
        assert_close(model.explained_variance(), &compute_eigenvalues(&correlation), 1e-9);
    }
}

#[test]
fn unit_rows_match_prenormalized_input() {
    let data = Dataset::gaussian(20_000, &[3.0, 2.0, 1.0], 4).map(|_, _, x| x + 1.0);
    let row_norm = |i: usize| dot(&data.values[3 * i..][..3], &data.values[3 * i..][..3]).sqrt();
    let normalized = data.map(|i, _, x| x / row_norm(i));
    let uncentered = Pca { center: false, ..Pca::new(2) };
    let expected = normalized.fit(&uncentered);
    let pca = Pca { unit_rows: true, ..uncentered };
    let x = as_faer(normalized.matrix());
    assert_close(
        expected.explained_variance(),
        &compute_eigenvalues(&(x.transpose() * x / 19_999.0))[..2],
        1e-10,
    );
    for model in [data.fit(&pca), data.fit_online(&pca)] {
        assert_close(model.explained_variance(), expected.explained_variance(), 1e-10);
        let scores = model.transform(data.matrix()).unwrap();
        assert_close(&scores[..20], &expected.transform(normalized.matrix()).unwrap()[..20], 1e-8);
    }
}

#[test]
fn degenerate_data_gives_unit_components() {
    let mut draw_normal = make_normal_sampler(5);
    let datasets = [
        Dataset::from_fn(1, 3, |_, j| j as f64),
        Dataset::from_fn(9000, 3, |_, _| 7.0),
        Dataset::from_fn(9000, 1, |_, _| draw_normal()),
        Dataset::from_fn(3, 200, |_, _| draw_normal()),
        Dataset::from_fn(9000, 130, |i, j| ((i % 2) * j) as f64),
        Dataset::from_fn(9000, 3, |i, j| f64::from(i == 8500 && j == 1)),
    ];
    for data in datasets {
        let component_count = data.column_count.min(data.matrix().rows()).min(3);
        for pca in list_variants(component_count) {
            for model in [data.fit(&pca), data.fit_online(&pca)] {
                // Deserialization validates the lengths and ranges of all fields.
                assert_eq!(round_trip_json(&model), model);
                assert_matches!(model.status(), Status::Converged | Status::EndOfStream, "{pca:?}");
                assert!(
                    model.explained_variance_ratio().iter().sum::<f64>() < 1.0 + 1e-9,
                    "{pca:?}"
                );
                if pca.sparsity == Sparsity::Dense {
                    assert_orthonormal(&model);
                }
            }
        }
    }
}

#[test]
fn contrast_sign_is_stable_across_samples() {
    for seed in 0..10 {
        let noise = Dataset::gaussian(200, &[1.0, 1.0], seed);
        let data = noise.map(|i, j, x| 0.1 * x + (i % 7) as f64 * [1.0, -1.0][j]);
        assert!(get_component(&data.fit(&Pca::new(1)), 0)[0] > 0.0);
    }
}

#[test]
fn result_is_independent_of_thread_count() {
    let data = Dataset::gaussian(9000, &make_power_law(150, -0.7), 6);
    let fit_with_threads = |thread_count| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
        let fit_both_ways = |pca: &Pca| (data.fit(pca), data.fit_online(pca));
        pool.install(|| [fit_both_ways(&Pca::new(3)), fit_both_ways(&make_robust(3))])
    };
    assert_eq!(fit_with_threads(1), fit_with_threads(3));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: prop::test_runner::RngSeed::Fixed(0), ..Default::default() })]

    #[test]
    fn any_shape_matches_a_full_decomposition(row_count in 2..90usize, column_count in 1..90usize, component_count in 1..90usize) {
        let component_count = 1 + component_count % column_count.min(row_count - 1);
        let data = Dataset::gaussian(row_count, &make_power_law(column_count, -0.5), component_count as u64).map(|_, j, x| x + j as f64);
        let model = data.fit(&Pca::new(component_count));
        assert_close(model.explained_variance(), &compute_eigenvalues(&data.compute_covariance())[..component_count], 1e-7);
        let score_covariance = data.compute_scores(&model).compute_covariance();
        let variances: Vec<_> = (0..component_count).map(|j| score_covariance[(j, j)]).collect();
        assert_close(&variances, model.explained_variance(), 1e-7);
    }

    #[test]
    fn inverse_transform_preserves_scores(column_count in 4..20usize, variant in 0..4usize) {
        let data = Dataset::with_spectrum(50, column_count, &make_power_law(4, -1.0)).0.map(|_, j, x| (x + 1.0) * (j + 1) as f64);
        let model = data.fit(&list_variants(3)[[0, 1, 4, 6][variant]]);
        let scores = model.transform(data.matrix()).unwrap();
        let reconstructed = model.inverse_transform(Matrix::new(&scores, 3).unwrap()).unwrap();
        assert_close(&model.transform(Matrix::new(&reconstructed, column_count).unwrap()).unwrap(), &scores, 1e-7);
    }
}

#[test]
fn decomposition_terminates_with_many_zero_columns() {
    for seed in 0..24 {
        let mut rng = Generator::seed_from_u64(seed);
        let draw_indicator =
            |k: usize| f64::from(rng.random_bool(((k % 260 + 1) as f64).powf(-1.7)));
        let values: Vec<f64> = (0..400 * 260).map(draw_indicator).collect();
        let model = Pca::new(130).fit(Matrix::new(&values, 260).unwrap()).unwrap();
        assert!((model.explained_variance_ratio().iter().sum::<f64>() - 1.0).abs() < 1e-10);
    }
}
