//! Sparse components, compared with planted supports and with exhaustive search.

use dca_core::Status;
use faer::Mat;
use problems::pca::{Pca, Sparsity};

use crate::support::*;

fn make_sparse(component_count: usize, sparsity: Sparsity) -> Pca {
    Pca { sparsity, ..Pca::new(component_count) }
}

fn find_support(loadings: &[f64]) -> Vec<usize> {
    (0..loadings.len()).filter(|&j| loadings[j] != 0.0).collect()
}

const PLANTED_SUPPORTS: [[usize; 4]; 2] = [[3, 11, 17, 20], [0, 5, 6, 29]];

fn make_planted_data(row_count: usize, column_count: usize) -> Dataset {
    let factors = Dataset::gaussian(row_count, &[1.5, 1.0], 11).values;
    let signal = |i: usize, j| {
        (0..2)
            .filter(|&factor| PLANTED_SUPPORTS[factor].contains(&j))
            .map(|factor| factors[2 * i + factor])
            .sum::<f64>()
    };
    Dataset::gaussian(row_count, &vec![1.0; column_count], 12).map(|i, j, x| x + signal(i, j))
}

#[test]
fn planted_supports_are_recovered_with_exact_zeros() {
    for (row_count, column_count) in [(2000, 30), (10_000, 30), (7000, 200), (400, 1000)] {
        let data = make_planted_data(row_count, column_count);
        for pca in
            [Sparsity::Nonzeros(4), Sparsity::Penalty(0.2)].map(|sparsity| make_sparse(2, sparsity))
        {
            for model in [data.fit(&pca), data.fit_online(&pca)] {
                assert_eq!(
                    [0, 1].map(|j| find_support(get_component(&model, j))),
                    PLANTED_SUPPORTS,
                    "{row_count}: {pca:?}"
                );
                assert_close(model.explained_variance(), &[10.0, 5.0], 0.2);
            }
        }
    }
}

#[test]
fn planted_supports_are_recovered_among_thousands_of_columns() {
    for (row_count, column_count) in [(1100, 1500), (500, 4200)] {
        let data = make_planted_data(row_count, column_count);
        let model = data.fit(&make_sparse(2, Sparsity::Nonzeros(4)));
        assert_eq!([0, 1].map(|j| find_support(get_component(&model, j))), PLANTED_SUPPORTS);
        assert_eq!(model.status(), Status::Converged);
        let support_columns = Dataset::from_fn(row_count, 4, |i, j| {
            data.values[i * column_count + PLANTED_SUPPORTS[0][j]]
        });
        assert_close(
            &model.explained_variance()[..1],
            &compute_eigenvalues(&support_columns.compute_covariance())[..1],
            1e-9,
        );
    }
}

#[test]
fn huge_column_does_not_mask_other_components() {
    for (column_count, time_step) in [(30, 3600.0), (30, 6e5), (100, 3600.0)] {
        let data = make_planted_data(10_000, column_count)
            .map(|i, j, x| if j == 1 { time_step * i as f64 } else { x });
        let pca = make_sparse(3, Sparsity::Nonzeros(4));
        for model in [data.fit(&pca), data.fit_online(&pca)] {
            assert_eq!([1, 2].map(|j| find_support(get_component(&model, j))), PLANTED_SUPPORTS);
            assert_close(&model.explained_variance()[1..], &[10.0, 5.0], 0.1);
        }
    }
}

#[test]
fn component_beyond_the_rank_has_zero_variance_and_converges() {
    for seed in 0..200 {
        let model = Dataset::gaussian(3, &[1.0, 0.6, 0.5], seed)
            .fit(&make_sparse(3, Sparsity::Nonzeros(3)));
        assert_eq!(
            (model.status(), model.explained_variance()[2]),
            (Status::Converged, 0.0),
            "{seed}"
        );
    }
}

#[test]
fn robust_and_sparse_options_combine() {
    let data =
        make_planted_data(10_000, 30).map(|i, j, x| if i % 50 == 0 && j == 8 { 1e4 } else { x });
    for sparsity in [Sparsity::Nonzeros(4), Sparsity::Penalty(0.2)] {
        let pca = Pca { robust: true, ..make_sparse(2, sparsity) };
        assert_eq!(data.fit(&pca).status(), Status::Converged);
        for model in [data.fit(&pca), data.fit_online(&pca)] {
            assert_eq!([0, 1].map(|j| find_support(get_component(&model, j))), PLANTED_SUPPORTS);
        }
    }
}

/// The maximum variance of a component with `nonzero_count` nonzeros.
fn find_max_variance_exhaustively(covariance: &Mat<f64>, nonzero_count: usize) -> f64 {
    let max_variance_on = |mask: u32| {
        let indices: Vec<_> = (0..covariance.nrows()).filter(|j| mask >> j & 1 == 1).collect();
        compute_eigenvalues(&Mat::from_fn(nonzero_count, nonzero_count, |i, j| {
            covariance[(indices[i], indices[j])]
        }))[0]
    };
    let masks =
        (0..1u32 << covariance.nrows()).filter(|mask| mask.count_ones() as usize == nonzero_count);
    masks.map(max_variance_on).fold(0.0, f64::max)
}

#[test]
fn first_component_matches_exhaustive_search() {
    for rank in 2..=11 {
        let data = Dataset::with_spectrum(40 + rank, 11, &make_power_law(rank, -0.5)).0;
        let covariance = data.compute_covariance();
        let data = data.map(|_, j, x| x / covariance[(j, j)].sqrt());
        for nonzero_count in 1..=11 {
            let model = data.fit(&make_sparse(1, Sparsity::Nonzeros(nonzero_count)));
            assert_close(
                model.explained_variance(),
                &[find_max_variance_exhaustively(&data.compute_covariance(), nonzero_count)],
                0.01,
            );
            assert!(find_support(get_component(&model, 0)).len() <= nonzero_count);
            assert_eq!(model.status(), Status::Converged);
        }
    }
}

#[test]
fn explained_variance_is_adjusted_for_correlated_scores() {
    let data = Dataset::with_spectrum(200, 8, &make_power_law(8, -2.0)).0;
    let model = data.fit(&make_sparse(4, Sparsity::Nonzeros(3)));
    let score_covariance = data.compute_scores(&model).compute_covariance();
    let cholesky = score_covariance.llt(faer::Side::Lower).unwrap();
    let adjusted: Vec<_> = (0..4).map(|j| cholesky.L()[(j, j)].powi(2)).collect();
    assert_close(model.explained_variance(), &adjusted, 1e-9);
    assert!(adjusted.is_sorted_by(|a, b| a >= b) && adjusted[1] < 0.9 * score_covariance[(1, 1)]);
}

#[test]
fn inactive_nonzero_limit_gives_ordinary_pca() {
    let spectrum = [1.0, 1.0 - 1e-5, 0.5, 0.1];
    let data = Dataset::with_spectrum(100, 9, &spectrum).0;
    assert_close(
        data.fit(&make_sparse(4, Sparsity::Nonzeros(99))).explained_variance(),
        &spectrum,
        1e-9,
    );
}

#[test]
fn small_group_is_recovered_among_many_scaled_columns() {
    const GROUP: [usize; 5] = [7, 400, 901, 1333, 1999];
    for seed in 0..4 {
        let factor = Dataset::gaussian(60, &[2.0], 100 + seed).values;
        let data = Dataset::gaussian(60, &[1.0; 2000], seed)
            .map(|i, j, x| if GROUP.contains(&j) { x + factor[i] } else { x });
        let model = data.fit(&Pca { scale: true, ..make_sparse(1, Sparsity::Nonzeros(5)) });
        assert_eq!(find_support(get_component(&model, 0)), GROUP);
    }
}
