//! The identities of support functions, as properties of every kind of set.

use proptest::prelude::*;
use subdiff_saa::sets::*;
use subdiff_saa::vector::dot;
use subdiff_saa::{ConvexSet, Estimator};

const D: usize = 3;

fn vectors(count: std::ops::Range<usize>) -> impl Strategy<Value = Vec<f64>> {
    count.prop_flat_map(|count| prop::collection::vec(-2.0..2.0, count * D))
}

fn vector() -> impl Strategy<Value = Vec<f64>> {
    vectors(1..2)
}

fn support_value(u: &[f64], set: &impl ConvexSet) -> f64 {
    set.support(u).unwrap().value
}

fn is_close(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-11 * (1.0 + a.abs())
}

/// A set that exposes only its support points, like a user's own.
struct Opaque<S>(S);

impl<S: ConvexSet> ConvexSet for Opaque<S> {
    fn dim(&self) -> usize {
        self.0.dim()
    }

    fn support_point(&self, u: &[f64], point: &mut [f64]) {
        self.0.support_point(u, point);
    }
}

/// The parameters of a set of any kind.
#[derive(Clone, Debug)]
struct Shape {
    kind: usize,
    center: Vec<f64>,
    rows: Vec<f64>,
}

impl Shape {
    fn any() -> impl Strategy<Value = Self> {
        (0..7usize, vector(), vectors(1..40)).prop_map(|(kind, center, rows)| Self {
            kind,
            center,
            rows,
        })
    }

    fn set(&self) -> Box<dyn ConvexSet> {
        let center = &self.center[..];
        let rows = &self.rows[..];
        let corner = |sign: f64| [0, 1, 2].map(|j| center[j] + sign * rows[j].abs());
        match self.kind {
            0 => Box::new(Point::new(center).unwrap()),
            1 => Box::new(Segment::new(center, &rows[..D]).unwrap()),
            2 => Box::new(Cuboid::new(corner(-1.0), corner(1.0)).unwrap()),
            3 => Box::new(Ball::new(center, rows[0].abs()).unwrap()),
            4 => Box::new(Ellipsoid::new(center, rows).unwrap()),
            5 => Box::new(Zonotope::new(center, rows).unwrap()),
            _ => Box::new(Polytope::new(D, rows).unwrap()),
        }
    }

    fn evaluate_formula(&self, u: &[f64]) -> f64 {
        let shift = dot(u, &self.center);
        let products = self.rows.chunks(D).map(|row| dot(u, row));
        match self.kind {
            0 => shift,
            1 => shift.max(dot(u, &self.rows[..D])),
            2 => shift + (0..D).map(|j| (u[j] * self.rows[j]).abs()).sum::<f64>(),
            3 => shift + self.rows[0].abs() * dot(u, u).sqrt(),
            4 => shift + products.map(|r| r * r).sum::<f64>().sqrt(),
            5 => shift + products.map(f64::abs).sum::<f64>(),
            _ => products.fold(f64::MIN, f64::max),
        }
    }
}

proptest! {
    #![proptest_config(crate::support::seeded_config())]

    #[test]
    fn each_set_follows_its_formula(shape in Shape::any(), u in vector(), v in vector()) {
        let set = shape.set();
        prop_assert!(is_close(support_value(&u, &set), shape.evaluate_formula(&u)));
        // A support point is in the set, so it is below every other supporting plane.
        for direction in [&u[..], &[0.0; D]] {
            let point = set.support(direction).unwrap().point;
            prop_assert!(dot(&v, &point) <= shape.evaluate_formula(&v) + 1e-11);
        }
    }

    #[test]
    fn many_directions_agree_with_one(shape in Shape::any(), directions in vectors(1..150)) {
        let mut points = vec![f64::NAN; directions.len()];
        shape.set().support_points(&directions, &mut points);
        for (u, point) in directions.chunks(D).zip(points.chunks(D)) {
            prop_assert!(is_close(dot(u, point), shape.evaluate_formula(u)));
        }
    }

    #[test]
    fn support_ignores_the_convex_hull(rows in vectors(2..9), t in 0.0..1.0, u in vector()) {
        let mut filled = rows.clone();
        filled.extend((0..D).map(|j| t * rows[j] + (1.0 - t) * rows[D + j]));
        let [hull, filled] = [rows, filled].map(|rows| Polytope::new(D, rows).unwrap());
        prop_assert!(is_close(support_value(&u, &hull), support_value(&u, &filled)));
    }

    #[test]
    fn support_adds_over_minkowski_sums(a in vectors(1..7), b in vectors(1..7), u in vector()) {
        let pairs = a.chunks(D).flat_map(|p| b.chunks(D).map(move |q| (p, q)));
        let sums: Vec<_> = pairs.flat_map(|(p, q)| (0..D).map(|j| p[j] + q[j])).collect();
        let [a, b, explicit] = [a, b, sums].map(|rows| Polytope::new(D, rows).unwrap());
        prop_assert!(is_close(support_value(&u, &explicit), support_value(&u, &a) + support_value(&u, &b)));
        prop_assert!(is_close(support_value(&u, &explicit), support_value(&u, &Sum::new(a, b).unwrap())));
    }

    #[test]
    fn scaling_moves_to_the_direction(shape in Shape::any(), t in -3.0..3.0, u in vector()) {
        let tu: Vec<_> = u.iter().map(|u| t * u).collect();
        prop_assert!(is_close(support_value(&u, &Scaled::new(t, shape.set()).unwrap()), shape.evaluate_formula(&tu)));
    }

    #[test]
    fn support_commutes_with_the_mean(
        shapes in prop::collection::vec(Shape::any(), 1..6),
        u in vector(),
    ) {
        let mean = Mean::new(shapes.iter().map(Shape::set)).unwrap();
        let total: f64 = shapes.iter().map(|shape| shape.evaluate_formula(&u)).sum();
        prop_assert!(is_close(support_value(&u, &mean), total / shapes.len() as f64));
    }

    /// A search sees the collapsed form of the first set, and evaluates the second term by term.
    #[test]
    fn nested_sums_collapse_to_the_same_set(
        terms in prop::collection::vec((Shape::any(), Shape::any(), -2.0..2.0), 1..40),
        t in -2.0..2.0,
    ) {
        let term = |(a, b, t): &(Shape, Shape, f64)| {
            let b = if *t > 1.0 { Box::new(Opaque(b.set())) } else { b.set() };
            Sum::new(Scaled::new(*t, a.set()).unwrap(), b).unwrap()
        };
        let nested = Scaled::new(t, Mean::new(terms.iter().map(term)).unwrap()).unwrap();
        prop_assert!(Estimator::sampling(70).distance(&nested, &Opaque(&nested)).unwrap().value < 1e-11);
    }
}

#[test]
fn a_polytope_of_many_blocks_is_the_same_set() {
    let wave = (0..1000 * D).map(|i| ((i * i) as f64).sin() + 3.0);
    let polytope = Polytope::new(D, wave.collect::<Vec<_>>()).unwrap();
    assert_eq!(
        Estimator::sampling(200).distance(&polytope, &Opaque(&polytope)).unwrap().value,
        0.0
    );
}

#[test]
fn a_repeated_vertex_counts_once() {
    let [once, twice] = [1, 2].map(|times| Polytope::new(1, [1.0, 2.0].repeat(times)).unwrap());
    assert_eq!(Estimator::default().distance(&once, &twice).unwrap().value, 0.0);
}

#[test]
fn approximate_support_points_are_close_in_every_shape_and_scale() {
    let wave = |len: usize, size: f64| (1..=len).map(move |i| size * ((i * i) as f64).sin());
    for (dim, count, size) in [(1, 16, 1.0), (2, 257, 1e-200), (7, 1001, 1e200), (65, 300, 3.0)] {
        let generators: Vec<_> = wave(dim * count, size).collect();
        let zonotope = Zonotope::new(vec![size; dim], generators).unwrap();
        let mut directions: Vec<_> = wave(dim * 21, 1.0).collect();
        for u in directions.chunks_mut(dim) {
            let length = dot(u, u).sqrt();
            u.iter_mut().for_each(|u| *u /= length);
        }
        let mut points = vec![f64::NAN; directions.len()];
        zonotope.approximate_support_points(&directions, &mut points);
        for (u, point) in directions.chunks(dim).zip(points.chunks(dim)) {
            assert!((dot(u, point) / support_value(u, &zonotope) - 1.0).abs() < 1e-4, "d = {dim}");
        }
    }
}

#[test]
fn invalid_sets_are_rejected_with_the_reason() {
    let point = |dim| Point::new(vec![0.0; dim]).unwrap();
    let cases = [
        (Point::new([]).err(), "the dimension is 0, but must be at least 1"),
        (Point::new([1.0, f64::NAN]).err(), "a coordinate is NaN, but must be finite"),
        (Ball::new([0.0], f64::NAN).err(), "the radius is NaN, but must be finite and at least 0"),
        (Cuboid::new([1.0], [0.0]).err(), "a side of the box is -1, but must be at least 0"),
        (Segment::new([1.0], [0.0; 2]).err(), "has dimension 2, but must have dimension 1"),
        (Zonotope::new([0.0; 2], [1.0; 3]).err(), "hold 3 numbers, which must be a multiple of"),
        (Ellipsoid::new([0.0], [f64::INFINITY]).err(), "a coordinate is inf"),
        (Polytope::new(2, []).err(), "the number of vertices is 0"),
        (Polytope::new(0, []).err(), "the dimension is 0"),
        (Sum::new(point(1), point(2)).err(), "the second set has dimension 2"),
        (Scaled::new(f64::NAN, point(1)).err(), "the factor is NaN"),
        (Mean::<Point>::new([]).err(), "the number of sets is 0"),
        (Mean::new([point(2), point(3)]).err(), "has dimension 3"),
        (point(2).support(&[1.0]).err(), "the direction has dimension 1"),
        (point(1).support(&[f64::NAN]).err(), "is NaN"),
    ];
    for (error, reason) in cases {
        let message = error.expect(reason).to_string();
        assert!(message.contains(reason), "{message}");
    }
}
