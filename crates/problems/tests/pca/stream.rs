//! The streaming estimator, compared with the fit in memory.

use dca_core::Status;
use problems::pca::{Pca, Sparsity};

use crate::support::*;

#[test]
fn single_batch_stream_matches_the_fit_in_memory() {
    let data = Dataset::gaussian(500, &make_power_law(90, -0.7), 13);
    for pca in list_variants(3).iter().filter(|pca| pca.half_life.is_none()) {
        assert_eq!(data.fit_online(pca), data.fit(pca));
    }
}

#[test]
fn result_is_independent_of_chunks_reports_and_checkpoints() {
    let data = Dataset::gaussian(17_000, &make_power_law(70, -0.7), 14);
    for pca in list_variants(2) {
        let expected = data.fit_online(&pca);
        assert_eq!((expected.rows(), expected.status()), (17_000, Status::EndOfStream));
        let mut online = pca.online(70).unwrap();
        data.chunks(1).for_each(|row| online.push(row).unwrap());
        assert_eq!(online.model().unwrap(), expected);

        let mut online = pca.online(70).unwrap();
        for chunk in data.chunks(8300) {
            online.push(chunk).unwrap();
            online.model().unwrap();
            online = round_trip_json(&online);
        }
        assert_eq!(online.model().unwrap(), expected);
    }
}

#[test]
fn sketch_captures_nearly_the_variance_of_exact_pca() {
    let std_devs = make_power_law(300, -0.3);
    let data = Dataset::gaussian(30_000, &std_devs, 15);
    let compute_variance_loss = |model: problems::pca::PcaModel| {
        let captured = model
            .components()
            .values()
            .iter()
            .zip(std_devs.iter().cycle())
            .map(|(w, std_dev)| (w * std_dev).powi(2));
        dot(&std_devs[..5], &std_devs[..5]) - captured.sum::<f64>()
    };
    let online = data.fit_online(&Pca::new(5));
    let expected = data.fit(&Pca::new(5));
    assert_orthonormal(&online);
    assert_close(online.explained_variance(), expected.explained_variance(), 5e-3);
    assert!(compute_variance_loss(online) < 1.1 * compute_variance_loss(expected));
}

#[test]
fn sorted_rows_and_late_directions_are_captured() {
    let noise = Dataset::gaussian(30_000, &make_power_law(300, -0.5), 16);
    let class_means = noise.map(|i, j, x| x + if j == 100 + i / 7000 { 6.0 } else { 0.0 });
    let late_direction = noise.map(|i, j, x| if i > 29_000 && j == 200 { 200.0 * x } else { x });
    let one_huge_row = noise.map(|i, j, x| if i == 20_000 && j == 250 { 300.0 } else { x });
    for data in [class_means, late_direction, one_huge_row] {
        let pca = Pca::new(4);
        assert_close(
            data.fit_online(&pca).explained_variance(),
            data.fit(&pca).explained_variance(),
            0.01,
        );
    }
}

#[test]
fn sketch_tracks_changing_column_scales() {
    let data = Dataset::with_spectrum(26_000, 100, &make_power_law(100, -1.0)).0;
    let data = data.map(|i, j, x| match j {
        0 if i < 10_000 => 5.0,
        1 if i > 20_000 => 1e9 + 1e3 * x,
        _ => 1e9 + x * (j + 1) as f64,
    });
    for unit_rows in [false, true] {
        let pca = Pca { scale: true, unit_rows, ..Pca::new(3) };
        assert_close(
            data.fit_online(&pca).explained_variance(),
            data.fit(&pca).explained_variance(),
            0.03,
        );
    }
}

#[test]
fn small_variances_are_resolved_next_to_huge_ones() {
    let noise = Dataset::gaussian(30_000, &[1.0, 1.0, 1e-2, 1e4], 17);
    // Unix time, in seconds and in milliseconds.
    for time_step in [60.0, 6e4] {
        let data = noise.map(|i, j, x| if j == 1 { time_step * (3e7 + i as f64) } else { x });
        let online = data.fit_online(&Pca::new(4));
        let expected = data.fit(&Pca::new(4));
        assert_close(online.explained_variance(), expected.explained_variance(), 1e-7);
        assert_orthonormal(&online);
    }
}

#[test]
fn forgetting_tracks_a_drifting_subspace() {
    for column_count in [10, 200] {
        let noise = Dataset::gaussian(26_000, &vec![1.0; column_count], 18);
        let data = noise.map(|i, j, x| match (i < 20_000, j) {
            (true, 0) | (false, 7) => 4.0 * x,
            (false, 3) => x + 20.0,
            _ => x,
        });
        for robust in [false, true] {
            let model = data.fit_online(&Pca { robust, half_life: Some(400.0), ..Pca::new(1) });
            assert!(
                get_component(&model, 0)[7].abs() > 0.98,
                "{column_count} columns, robust: {robust}"
            );
            assert_close(model.explained_variance(), &[16.0], 0.2);
        }
        assert!(get_component(&data.fit_online(&Pca::new(1)), 0)[7].abs() < 0.1);
    }
}

#[test]
fn signs_are_continuous_during_a_half_rotation() {
    let mut draw_normal = make_normal_sampler(19);
    let rotation_at = |i: usize| (i as f64 / 20_000.0 * std::f64::consts::PI).sin_cos();
    let scores: Vec<_> = (0..20_000).map(|_| 5.0 * draw_normal()).collect();
    let data = Dataset::from_fn(20_000, 3, |i, j| {
        draw_normal() + scores[i] * [rotation_at(i).1, rotation_at(i).0, 0.0][j]
    });
    for pca in list_variants(1).into_iter().filter(|pca| !pca.scale) {
        let mut online = Pca { half_life: Some(300.0), ..pca.clone() }.online(3).unwrap();
        let mut previous = vec![1.0, 0.0, 0.0];
        for chunk in data.chunks(170) {
            online.push(chunk).unwrap();
            let current = get_component(&online.model().unwrap(), 0).to_vec();
            assert!(dot(&previous, &current) > 0.8, "{pca:?}: {previous:?} to {current:?}");
            previous = current;
        }
        assert!(previous[0] < -0.9);
    }
}

#[test]
fn state_size_is_bounded() {
    // Two batches and a row.
    let data = Dataset::gaussian(839, &make_power_law(5000, -0.7), 20);
    let mut online = Pca::new(2).online(5000).unwrap();
    online.push(data.matrix()).unwrap();
    let value_count = serde_json::to_string(&online).unwrap().matches(',').count();
    // The eigenvectors, and a sample of at most a quarter of a batch.
    assert!(value_count < (30 + 105) * 5000, "{value_count}");
    assert!(get_component(&online.model().unwrap(), 0)[0] > 0.97);
}

#[test]
fn timestamp_columns_do_not_degrade_other_components() {
    for column_count in [6, 150] {
        let noise = Dataset::gaussian(20_000, &make_power_law(column_count, -0.5), 28);
        let timestamp_at = |i: usize| 1.7e12 + 6e4 * i as f64;
        let one_timestamp = noise.map(|i, j, x| if j == 4 { timestamp_at(i) } else { x });
        // The second timestamp differs from the first by independent noise.
        let two_timestamps =
            one_timestamp.map(|i, j, x| if j == 5 { timestamp_at(i) + 3.0 * x } else { x });
        for data in [one_timestamp, two_timestamps] {
            let online = data.fit_online(&Pca::new(4));
            let expected = data.fit(&Pca::new(4));
            assert_close(online.explained_variance(), expected.explained_variance(), 1e-3);
            assert_close(&online.explained_variance()[1..2], &[1.0], 0.05);
            assert_orthonormal(&online);
        }
    }
}

#[test]
fn robust_stream_revises_early_weights() {
    let robust = make_robust(2);
    for column_count in [3, 70] {
        let std_devs =
            Vec::from_iter(make_power_law(column_count, -1.0).iter().map(|std_dev| 3.0 * std_dev));
        let data = Dataset::gaussian(40_000, &std_devs, 29);
        let initial_outliers = data.map(|i, j, x| if i < 5000 && j == 2 { 100.0 * x } else { x });
        let center_shift = data.map(|i, j, x| if i > 20_000 && j == 2 { x + 40.0 } else { x });
        let scale_shift = data.map(|i, _, x| if i > 9000 { 10.0 * x } else { x });
        for data in [initial_outliers, center_shift, scale_shift] {
            let online = data.fit_online(&robust);
            let expected = data.fit(&robust);
            assert_close(online.explained_variance(), expected.explained_variance(), 0.05);
            assert!(compute_max_angle(&online, &expected) < 3.0);
            assert!((online.discounted() - expected.discounted()).abs() < 0.01);
        }
    }
}

#[test]
fn sparse_stream_reports_the_actual_score_variance() {
    for (column_count, exponent) in [(100, 0.0), (300, 0.0), (300, -0.3)] {
        let data = Dataset::gaussian(15_000, &make_power_law(column_count, exponent), 30);
        let model = data.fit_online(&Pca { sparsity: Sparsity::Nonzeros(10), ..Pca::new(1) });
        let scores = data.compute_scores(&model);
        assert_close(model.explained_variance(), &[scores.compute_covariance()[(0, 0)]], 0.03);
    }
}

#[test]
fn model_up_to_rank_works_with_fewer_rows_than_components() {
    let data = Dataset::gaussian(9, &make_power_law(6, -0.5), 52);
    for pca in list_variants(6) {
        let mut online = pca.online(6).unwrap();
        assert_eq!(online.model_up_to_rank(), Err(problems::Error::NoRows));
        for (row_count, row) in (1..).zip(data.chunks(1)) {
            online.push(row).unwrap();
            assert_eq!(online.model_up_to_rank().unwrap().components().rows(), row_count.min(6));
        }
        assert_eq!(online.model_up_to_rank().unwrap(), data.fit(&pca));
    }
}
