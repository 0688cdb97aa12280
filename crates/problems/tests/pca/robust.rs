//! Robust components and variances under contamination.

use dca_core::{Run, Settings, Status, Stop, source};
use problems::pca::{Pca, PcaProblem, Sparsity};

use crate::support::*;

#[test]
fn few_outliers_of_any_magnitude_have_no_influence() {
    let clean = Dataset::gaussian(20_000, &[3.0, 1.0, 0.5], 7).map(|_, _, x| x + 50.0);
    for magnitude in [100.0, 1e6, 1e90] {
        let outliers = Dataset::from_fn(400, 3, |_, j| 50.0 + if j == 1 { magnitude } else { 0.0 });
        for data in [clean.clone().concat(&outliers), outliers.concat(&clean)] {
            assert!(
                get_component(&data.fit(&Pca::new(1)), 0)[1] > 0.99,
                "ordinary PCA must follow the outliers"
            );
            for model in [data.fit(&make_robust(2)), data.fit_online(&make_robust(2))] {
                assert!(get_component(&model, 0)[0] > 0.999 && get_component(&model, 1)[1] > 0.999);
                assert_close(model.explained_variance(), &[9.0, 1.0], 0.06);
                assert_close(model.center(), &[50.0; 3], 2e-3);
            }
        }
    }
}

#[test]
fn cluster_of_ten_percent_does_not_tilt_the_component() {
    let data = Dataset::gaussian(3000, &[3.0, 1.5, 1.0], 26);
    let data = data.map(|i, j, x| if i % 10 == 0 && j == 1 { x + 30.0 } else { x });
    let model = data.fit(&make_robust(1));
    assert!(get_component(&model, 0)[0] > 0.998);
    assert_close(&[model.discounted()], &[0.1], 0.05);
}

#[test]
fn outliers_do_not_affect_column_scales() {
    let data = Dataset::gaussian(20_000, &[2.0, 300.0, 1.0], 8);
    let indicator = |i: usize| f64::from(i.is_multiple_of(4));
    let data = data.map(|i, j, x| {
        if i % 101 == 0 {
            1e9
        } else if j == 2 {
            indicator(i)
        } else {
            x
        }
    });
    let pca = Pca { scale: true, ..make_robust(1) };
    assert_close(data.fit(&pca).scale(), &[2.0, 300.0, 0.5], 0.05);
    assert_close(data.fit_online(&pca).scale(), &[2.0, 300.0, 0.5], 0.15);
}

#[test]
fn minor_components_are_resolved_next_to_a_dominant_one() {
    let std_devs: Vec<_> = [1e5].into_iter().chain(make_power_law(79, -1.0)).collect();
    let model = Dataset::gaussian(5000, &std_devs, 9).fit(&make_robust(3));
    assert_eq!(model.status(), Status::Converged);
    assert_orthonormal(&model);
    assert!((0..3).all(|j| get_component(&model, j)[j] > 0.99));
}

#[test]
fn component_maximizes_the_mean_absolute_score() {
    // Two rows of large norm weigh more in the variance than in the mean absolute score.
    let points = [[1.0, 0.6], [1.0, -0.4], [1.0, 0.5], [1.0, -0.3], [0.1, 1.5], [0.2, 1.4]];
    let data = Dataset::from_fn(12, 2, |i, j| points[i / 2][j] * [1.0, -1.0][i % 2]);
    let sum_absolute_scores = |w: &[f64]| points.iter().map(|z| dot(z, w).abs()).sum::<f64>();
    let max_score = (0..3142)
        .map(|t| sum_absolute_scores(&[(t as f64 / 1e3).cos(), (t as f64 / 1e3).sin()]))
        .fold(0.0, f64::max);
    assert_close(
        &[sum_absolute_scores(get_component(&data.fit(&make_robust(1)), 0))],
        &[max_score],
        1e-6,
    );
    assert!(sum_absolute_scores(get_component(&data.fit(&Pca::new(1)), 0)) < 0.99 * max_score);
}

#[test]
fn zero_columns_do_not_change_the_components() {
    let narrow = Dataset::gaussian(60, &[5.0, 3.0, 1.0, 0.5], 8);
    let column_indices = [0, 1500, 3000, 4500];
    let value_at = |i: usize, j| {
        column_indices
            .iter()
            .position(|&index| index == j)
            .map_or(0.0, |k| narrow.values[4 * i + k])
    };
    let wide = Dataset::from_fn(60, 4501, value_at);
    for pca in [make_robust(2), Pca { sparsity: Sparsity::Nonzeros(2), ..make_robust(2) }] {
        let expected = narrow.fit(&pca);
        let actual = wide.fit(&pca);
        for k in 0..2 {
            let cosine = dot(
                get_component(&expected, k),
                &column_indices.map(|j| get_component(&actual, k)[j]),
            );
            assert!(cosine.abs() > 1.0 - 1e-9, "{pca:?}: {cosine}");
        }
    }
}

#[test]
fn sampled_problems_find_the_leading_subspace() {
    for problem in [PcaProblem::expected(4), PcaProblem::absolute(4)] {
        let mut draw_normal = make_normal_sampler(10);
        let samples = source::from_fn(|_, _| {
            [3.0, 2.0, 1.0, 0.5].map(|std_dev| std_dev * draw_normal()).to_vec()
        });
        let start = [0.5, 0.5, 0.5, 0.5, 0.5, -0.5, 0.5, -0.5];
        let mut run = Run::new(&problem, samples, &start, Settings::default()).unwrap();
        let x = run.solve(Stop::samples(100_000)).unwrap().x;
        let squared_projection: f64 = [0, 1, 4, 5].iter().map(|&j| x[j] * x[j]).sum();
        assert!((1.98..2.0 + 1e-9).contains(&squared_projection), "{problem:?}: {x:?}");
    }
}
