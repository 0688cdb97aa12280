//! The score distance, the orthogonal distance, and the rows that they flag.

use faer::linalg::solvers::Solve;
use problems::pca::{Pca, Sparsity};

use crate::support::*;

/// As in the classic data sets: a few dozen rows, and a tight cluster with no larger norm than the rest.
#[test]
fn outlier_cluster_of_ordinary_norm_is_flagged() {
    for (row_count, std_devs, component_count) in
        [(48, &[1.0, 0.1][..], 2), (40, &[3.0, 2.0, 0.1, 0.1, 0.1], 2)]
    {
        let is_outlier = |i: usize| i.is_multiple_of(8);
        let last_index = std_devs.len() - 1;
        let data = Dataset::gaussian(row_count, std_devs, 5).map(|i, j, x| {
            if is_outlier(i) { 0.1 * x + 1.5 * f64::from(j == last_index) } else { x }
        });
        let flagged = find_outliers(&data.fit(&make_robust(component_count)), &data);
        assert!(
            (0..row_count).filter(|&i| is_outlier(i)).all(|i| flagged.contains(&(i + 1))),
            "{flagged:?}"
        );
        assert!(flagged.len() <= row_count / 4, "{flagged:?}");
    }
}

#[test]
fn clean_data_has_few_false_positives() {
    for (row_count, column_count, component_count) in
        [(2000, 2, 2), (1000, 20, 1), (9000, 70, 5), (300, 600, 2)]
    {
        let data = Dataset::gaussian(row_count, &make_power_law(column_count, -0.4), 44);
        let ordinary = data.fit(&Pca::new(component_count));
        for model in [
            data.fit(&make_robust(component_count)),
            data.fit_online(&make_robust(component_count)),
            data.fit_online(&Pca::new(component_count)),
        ] {
            assert_close(model.explained_variance(), ordinary.explained_variance(), 0.05);
            assert!(find_outliers(&model, &data).len() < row_count / 20);
        }
    }
}

#[test]
fn outliers_of_small_norm_off_the_subspace_are_downweighted() {
    let clean = Dataset::gaussian(20_000, &[10.0, 1.0, 0.2, 0.2], 45);
    let data = clean.map(|i, j, x| if i % 7 == 0 && j == 2 { x + 5.0 } else { x });
    assert!(
        get_component(&data.fit(&Pca::new(2)), 1)[2] > 0.99,
        "ordinary PCA must follow the outliers"
    );
    for model in [data.fit(&make_robust(2)), data.fit_online(&make_robust(2))] {
        assert!(get_component(&model, 1)[1] > 0.99);
        let flagged = find_outliers(&model, &data);
        assert!((0..20_000).step_by(7).all(|i| flagged.binary_search(&(i + 1)).is_ok()));
    }
}

#[test]
fn row_normalization_preserves_robustness_weights() {
    let clean = Dataset::gaussian(9000, &[3.0, 2.0, 1.0], 46);
    let data = clean.map(|i, j, x| if i % 4 == 0 && j == 1 { 100f64.copysign(x) } else { x });
    let pca = Pca { unit_rows: true, ..make_robust(1) };
    for model in [data.fit(&pca), data.fit_online(&pca)] {
        assert!(get_component(&model, 0)[0] > 0.99);
        assert_close(&[model.discounted()], &[0.25], 0.03);
        assert!(find_outliers(&model, &data).iter().filter(|&row| row % 4 == 1).count() == 2250);
    }
}

#[test]
fn distances_match_their_definitions() {
    let data = Dataset::with_spectrum(100, 7, &make_power_law(7, -1.0)).0;
    for sparsity in [Sparsity::Dense, Sparsity::Nonzeros(4)] {
        let model = data.fit(&Pca { sparsity, ..Pca::new(3) });
        let scores = data.compute_scores(&model);
        let score_matrix = as_faer(scores.matrix());
        let covariance = scores.compute_covariance();
        let solved = covariance.partial_piv_lu().solve(score_matrix.transpose());
        let projections =
            Dataset { values: model.inverse_transform(scores.matrix()).unwrap(), column_count: 7 };
        let residuals = as_faer(data.matrix()) - as_faer(projections.matrix());
        for (i, row) in model.distances(data.matrix()).unwrap().into_iter().enumerate() {
            let expected =
                [(score_matrix.row(i) * solved.col(i)).sqrt(), residuals.row(i).norm_l2()];
            assert_close(&[row.score, row.orthogonal], &expected, 1e-8);
        }
        assert_close(&model.cutoffs()[..1], &[11.344_866_73f64.sqrt()], 1e-6);
    }
}

#[test]
fn distances_are_independent_of_row_position() {
    let data = Dataset::gaussian(70_000, &[3.0, 1.0, 0.5], 1);
    let model = data.fit(&Pca::new(2));
    let last_row = Dataset { values: data.values[3 * 69_999..].to_vec(), column_count: 3 };
    let actual = model.distances(data.matrix()).unwrap()[69_999];
    let expected = model.distances(last_row.matrix()).unwrap()[0];
    assert_close(&[actual.score, actual.orthogonal], &[expected.score, expected.orthogonal], 1e-12);
}

#[test]
fn timestamp_column_does_not_mask_an_outlier() {
    let data = Dataset::gaussian(3000, &[1.0, 2.0, 0.5, 0.5], 47).map(|i, j, x| match (i, j) {
        (_, 0) => 1.7e12 + 6e4 * i as f64,
        (99, 3) => 6.0,
        _ => x,
    });
    for pca in [Pca::new(2), make_robust(2)] {
        let flagged = find_outliers(&data.fit(&pca), &data);
        assert!(flagged.contains(&100) && flagged.len() < 150, "{}", flagged.len());
    }
}

/// The cluster lowers the determinant of a support that contains it, and inflates a MAD.
#[test]
fn tight_cluster_is_not_masked_in_small_samples() {
    const SAMPLE_COUNT: u64 = 20;
    for (row_count, column_count) in [(20, 6), (50, 8), (100, 10)] {
        let std_devs = make_power_law(column_count, -0.8);
        let cluster_size = row_count / 5;
        let is_cluster_flagged = |&seed: &u64| {
            let data = Dataset::gaussian(row_count, &std_devs, seed).map(|i, j, x| {
                let offset = if j == 2 { 8.0 * std_devs[j] } else { 0.0 };
                if i < cluster_size { 0.2 * x + offset } else { x }
            });
            let flagged = find_outliers(&data.fit(&make_robust(2)), &data);
            (1..=cluster_size).all(|row| flagged.contains(&row))
        };
        let detection_count = (0..SAMPLE_COUNT).filter(is_cluster_flagged).count();
        assert!(detection_count >= 18, "{row_count} rows: {detection_count} of {SAMPLE_COUNT}");
    }
}
