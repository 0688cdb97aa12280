//! Sparse input, compared with the same data in dense layout.

use dca_core::Generator;
use dca_core::rand::{RngExt, SeedableRng};
use problems::MatrixBuf;
use problems::pca::Pca;
use proptest::prelude::*;

use crate::support::*;

fn to_sparse(data: &Dataset) -> MatrixBuf {
    let mut sparse = MatrixBuf::new(data.column_count, true);
    data.values.chunks(data.column_count).for_each(|row| sparse.push_slices([row]));
    sparse
}

/// Column j is nonzero in about 1/(j + 3) of the rows, except that column 1 has a large offset.
fn make_term_matrix(row_count: usize, column_count: usize, seed: u64) -> Dataset {
    let mut rng = Generator::seed_from_u64(seed);
    Dataset::from_fn(row_count, column_count, |_, j| match j {
        1 => 1e7 + rng.random::<f64>(),
        _ => f64::from(rng.random_bool(1.0 / (j + 3) as f64)) * rng.random_range(0.5..2.0),
    })
}

#[test]
fn implicit_centering_is_exact_for_each_solver() {
    for (row_count, column_count) in [(900, 150), (800, 600), (560, 700), (50, 400)] {
        let data = make_term_matrix(row_count, column_count, 31);
        let model = Pca::new(3).fit(to_sparse(&data).as_matrix().unwrap()).unwrap();
        assert_close(
            model.explained_variance(),
            &compute_eigenvalues(&data.compute_covariance())[..3],
            1e-8,
        );
        assert_orthonormal(&model);
    }
}

#[test]
fn stream_accepts_sparse_rows_after_dense_rows() {
    let dense_part = make_term_matrix(500, 200, 32);
    let sparse_part = make_term_matrix(17_000, 200, 33);
    let mut online = Pca::new(2).online(200).unwrap();
    online.push(dense_part.matrix()).unwrap();
    online.push(to_sparse(&sparse_part).as_matrix().unwrap()).unwrap();
    let expected = dense_part.concat(&sparse_part).fit(&Pca::new(2));
    assert_close(online.model().unwrap().explained_variance(), expected.explained_variance(), 1e-3);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: prop::test_runner::RngSeed::Fixed(0), ..Default::default() })]

    #[test]
    fn dense_and_sparse_layouts_give_the_same_model_and_scores(row_count in 20..200usize, column_count in 3..300usize, variant in 0..8usize, missing: bool) {
        let data = make_term_matrix(row_count, column_count, variant as u64).with_missing_values(if missing { 0.005 } else { 0.0 }, 34);
        let pca = Pca { missing, ..list_variants(2)[variant].clone() };
        let sparse = to_sparse(&data);
        let model = pca.fit(sparse.as_matrix().unwrap()).unwrap();
        prop_assert_eq!(&model, &data.fit(&pca));
        // Dense rows are centered as they are read, and sparse ones through their products.
        let [a, b] = [data.matrix(), sparse.as_matrix().unwrap()].map(|x| {
            let orthogonal = model.distances(x).unwrap().into_iter().map(|row| row.orthogonal);
            Vec::from_iter(model.transform(x).unwrap().into_iter().chain(orthogonal))
        });
        prop_assert!(a.iter().zip(&b).all(|(a, b)| (a - b).abs() < 1e-6));
    }
}
