//! The kernels of `subdiff-saa`: sampling, support points, the search and the bracket.

use std::f64::consts::PI;

use criterion::{BatchSize, Criterion};
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use subdiff_saa::families::{Family, Lad, WeightedL1};
use subdiff_saa::rand::{RngExt, SeedableRng};
use subdiff_saa::rand_distr::StandardNormal;
use subdiff_saa::sets::{Ball, Ellipsoid, Polytope, Segment, Zonotope};
use subdiff_saa::{ConvexSet, RandomSet, Stream, hausdorff};

fn bench_distance<F: Family>(criterion: &mut Criterion, name: &str, dim: usize, n: usize) {
    let family = F::new(dim).unwrap();
    let expectation = family.expectation().unwrap();
    criterion.bench_function(&format!("{name}/{n}x{dim}"), |bencher| {
        bencher.iter_batched(
            || family.average(n, &mut Stream::seed_from_u64(0)).unwrap(),
            |average| hausdorff(&average, &expectation).unwrap(),
            BatchSize::PerIteration,
        );
    });
}

fn bench_zonotope(criterion: &mut Criterion) {
    let family = Lad::new(64).unwrap();
    let sample = || family.average(4096, &mut Stream::seed_from_u64(0)).unwrap();
    criterion.bench_function("sample/4096x64", |bencher| bencher.iter(sample));

    let (average, directions, mut points) = (sample(), [0.125; 16 * 64], [0.0; 16 * 64]);
    criterion.bench_function("16 exact support points/4096x64", |bencher| {
        bencher.iter(|| average.support_points(&directions, &mut points));
    });
    criterion.bench_function("16 approximate support points/4096x64", |bencher| {
        bencher.iter(|| average.approximate_support_points(&directions, &mut points));
    });
}

/// The baseline for the 16-bit kernel, in faer: the same two products in `f32`, block by block.
fn bench_single_precision(criterion: &mut Criterion) {
    let entry = |i: usize, j: usize| ((64 * i + j) as f32).sin();
    let generators = Mat::from_fn(64, 4096, entry);
    let directions = Mat::from_fn(16, 64, entry);
    let mut signs = Mat::<f32>::zeros(16, 256);
    let mut points = Mat::<f32>::zeros(64, 16);
    criterion.bench_function("16 f32 support points/4096x64", |bencher| {
        bencher.iter(|| {
            points.fill(0.0);
            for block in (0..4096).step_by(256).map(|start| generators.subcols(start, 256)) {
                matmul(&mut signs, Accum::Replace, &directions, block, 1.0, Par::Seq);
                for column in 0..256 {
                    signs.col_as_slice_mut(column).iter_mut().for_each(|s| *s = 1f32.copysign(*s));
                }
                matmul(&mut points, Accum::Add, block, signs.transpose(), 1.0, Par::Seq);
            }
        });
    });
}

/// One draw of Δₙ, sampling included, from closures and from a zonotope that is written by hand.
fn bench_closures(criterion: &mut Criterion, dim: usize, n: usize) {
    let normals = |count: usize, rng: &mut Stream| -> Vec<f64> {
        (0..count * dim).map(|_| rng.sample(StandardNormal)).collect()
    };
    let mut time = |name: &str, radius: f64, draw: &dyn Fn(&mut Stream) -> Box<dyn ConvexSet>| {
        let expectation = Ball::new(vec![0.0; dim], radius).unwrap();
        criterion.bench_function(&format!("own {name}/{n}x{dim}"), |bencher| {
            bencher.iter(|| hausdorff(&draw(&mut Stream::seed_from_u64(0)), &expectation).unwrap());
        });
    };
    let origin = || vec![0.0; dim];
    let segment = |rng: &mut Stream| {
        let a = normals(1, rng);
        Segment::new(a.iter().map(|a| -a).collect::<Vec<_>>(), a)
    };
    let triangle = |rng: &mut Stream| Polytope::new(dim, normals(3, rng));
    let ellipse = |rng: &mut Stream| Ellipsoid::new(origin(), normals(2, rng));
    time("zonotope", (2.0 / PI).sqrt(), &|rng| {
        let generators: Vec<_> = normals(n, rng).into_iter().map(|a| a / n as f64).collect();
        Box::new(Zonotope::new(origin(), generators).unwrap())
    });
    time("segments", (2.0 / PI).sqrt(), &|rng| Box::new(segment.average(n, rng).unwrap()));
    time("triangles", 1.5 / PI.sqrt(), &|rng| Box::new(triangle.average(n, rng).unwrap()));
    time("ellipses", (PI / 2.0).sqrt(), &|rng| Box::new(ellipse.average(n, rng).unwrap()));
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    bench_zonotope(&mut criterion);
    bench_single_precision(&mut criterion);
    for (dim, n) in [(2, 4096), (8, 64), (8, 16_384), (64, 4096)] {
        bench_closures(&mut criterion, dim, n);
    }
    bench_distance::<WeightedL1>(&mut criterion, "search box", 200, 64);
    for (dim, n) in [(8, 4096), (64, 4096), (128, 16_384)] {
        bench_distance::<Lad>(&mut criterion, "search lad", dim, n);
    }
    for dim in [2, 3] {
        bench_distance::<Lad>(&mut criterion, "bracket lad", dim, 4096);
    }
    criterion.final_summary();
}
