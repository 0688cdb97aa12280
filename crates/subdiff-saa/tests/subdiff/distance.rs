//! Distances against plane geometry and closed forms.

use proptest::prelude::*;
use subdiff_saa::sets::*;
use subdiff_saa::{ConvexSet, Distance, Estimator, Guarantee, hausdorff};

use crate::support::assert_rejects;

type Vertex = [f64; 2];

/// One direction and no ascent, which leaves all the work to the branch and bound.
const BRACKET_ONLY: Estimator =
    Estimator { directions: 1, starts: 1, steps: 0, bracket: Some(1e-3), seed: 0 };

fn distance_to_segment(p: Vertex, a: Vertex, b: Vertex) -> f64 {
    let edge = [b[0] - a[0], b[1] - a[1]];
    let offset = [p[0] - a[0], p[1] - a[1]];
    let along = (edge[0] * offset[0] + edge[1] * offset[1]) / (edge[0].powi(2) + edge[1].powi(2));
    let t = if a == b { 0.0 } else { along.clamp(0.0, 1.0) };
    (offset[0] - t * edge[0]).hypot(offset[1] - t * edge[1])
}

/// The distance from a point to a convex hull, with no support function involved.
fn distance_to_hull(p: Vertex, hull: &[Vertex]) -> f64 {
    let pairs = || hull.iter().flat_map(|&a| hull.iter().map(move |&b| (a, b)));
    let left = |a: Vertex, b: Vertex| (b[0] - a[0]) * (p[1] - a[1]) > (b[1] - a[1]) * (p[0] - a[0]);
    let in_triangle = |(a, b)| left(a, b) && hull.iter().any(|&c| left(b, c) && left(c, a));
    if pairs().any(in_triangle) {
        return 0.0;
    }
    pairs().map(|(a, b)| distance_to_segment(p, a, b)).fold(f64::INFINITY, f64::min)
}

fn compute_max_vertex_distance(from: &[Vertex], to: &[Vertex]) -> f64 {
    from.iter().map(|&p| distance_to_hull(p, to)).fold(0.0, f64::max)
}

#[track_caller]
fn assert_brackets(distance: Distance, expected: f64) {
    let Guarantee::Bracket { upper } = distance.guarantee else { panic!("{distance:?}") };
    let lower = distance.value;
    let roundoff = 1e-12 * expected;
    assert!(
        lower <= expected + roundoff && expected <= upper + roundoff,
        "{distance:?} and {expected}"
    );
    assert!(upper - lower <= 1e-3 * lower + roundoff, "{distance:?}");
}

fn polygon() -> impl Strategy<Value = Vec<Vertex>> {
    prop::collection::vec(prop::array::uniform2(-1.0..1.0), 1..9)
}

proptest! {
    #![proptest_config(crate::support::seeded_config())]

    /// This is also Hörmander's identity between distances of points and differences of support functions.
    #[test]
    fn brackets_contain_the_distance_of_polygons(p in polygon(), q in polygon()) {
        let forward = compute_max_vertex_distance(&p, &q);
        let backward = compute_max_vertex_distance(&q, &p);
        let [a, b] = [&p, &q].map(|hull| Polytope::new(2, hull.as_flattened()).unwrap());
        for estimator in [Estimator::default(), BRACKET_ONLY] {
            assert_brackets(estimator.one_sided(&a, &b).unwrap(), forward);
            assert_brackets(estimator.distance(&a, &b).unwrap(), forward.max(backward));
        }
        let Distance { value, direction: u, .. } = hausdorff(&a, &b).unwrap();
        let difference = a.support(&u).unwrap().value - b.support(&u).unwrap().value;
        prop_assert!((difference.abs() - value).abs() < 1e-12 && (u[0].hypot(u[1]) - 1.0).abs() < 1e-12);
    }

    #[test]
    fn brackets_hold_for_flat_polygons_in_space(p in polygon(), q in polygon(), height in 0.01..0.5) {
        // The same polygons in two parallel, tilted planes.
        let embed = |hull: &[Vertex], z: f64| {
            let tilt = |&[x, y]: &Vertex| [x, 0.6 * y - 0.8 * z, 0.8 * y + 0.6 * z];
            Polytope::new(3, hull.iter().flat_map(tilt).collect::<Vec<_>>()).unwrap()
        };
        let expected = compute_max_vertex_distance(&p, &q).max(compute_max_vertex_distance(&q, &p)).hypot(height);
        assert_brackets(BRACKET_ONLY.distance(&embed(&p, 0.0), &embed(&q, height)).unwrap(), expected);
    }
}

#[test]
fn intervals_are_exact() {
    let [a, b] = [[-1.0, 2.0], [0.5, 2.25]].map(|[a, b]| Segment::new([a], [b]).unwrap());
    let distance = hausdorff(&a, &b).unwrap();
    assert_eq!(
        (distance.value, distance.upper(), distance.direction),
        (1.5, Some(1.5), vec![-1.0])
    );
    assert_brackets(Estimator::default().one_sided(&b, &a).unwrap(), 0.25);
}

#[test]
fn identical_sets_are_at_distance_zero() {
    for dim in [1, 2, 3, 20] {
        let generators: Vec<_> = (0..40 * dim).map(|i| ((i * i) as f64).sin() / 40.0).collect();
        let zonotope = Zonotope::new(vec![1.0; dim], generators).unwrap();
        let distance = hausdorff(&zonotope, &zonotope).unwrap();
        assert_eq!(distance.value, 0.0);
        assert_eq!(distance.upper().is_some_and(|upper| upper < 1e-2), dim <= 3, "{distance:?}");
    }
    let ball = Ball::new([0.0; 3], 1.0).unwrap();
    assert!(matches!(hausdorff(&ball, &ball).unwrap().guarantee, Guarantee::WideBracket { .. }));
}

#[test]
fn nested_sets_have_one_nonzero_one_sided_distance() {
    for dim in [2, 3, 50] {
        let ball = Ball::new(vec![0.0; dim], 1.0).unwrap();
        let cube = Cuboid::new(vec![-1.0; dim], vec![1.0; dim]).unwrap();
        let estimator = Estimator::default();
        assert!(estimator.one_sided(&ball, &cube).unwrap().value < 1e-15);
        let corner = estimator.one_sided(&cube, &ball).unwrap().value;
        assert!((corner - ((dim as f64).sqrt() - 1.0)).abs() < 1e-6);
    }
}

#[test]
fn curved_sets_are_bracketed_at_any_scale() {
    for size in [1e-200, 1.0, 1e200] {
        let ball = |radius: f64| Ball::new([size; 3], radius * size).unwrap();
        let axes = [1.8, 2.4, 0.0, 0.0, 0.0, 0.5].map(|x| x * size);
        let disc = Ellipsoid::new([size; 3], axes).unwrap();
        assert_brackets(hausdorff(&ball(1.0), &ball(1.5)).unwrap(), 0.5 * size);
        assert_brackets(BRACKET_ONLY.distance(&disc, &ball(1.0)).unwrap(), 2.0 * size);
        assert_brackets(hausdorff(&disc, &ball(2.0)).unwrap(), 2.0 * size);
    }
}

#[test]
fn a_difference_too_small_for_the_approximate_points_is_still_found() {
    let generators: Vec<_> = (0..3000).map(|i| f64::from(i * i).sin() / 100.0).collect();
    let zonotope =
        |extra: f64| Zonotope::new([0.0; 30], [&generators[..], &[extra; 30]].concat()).unwrap();
    let distance = hausdorff(&zonotope(1e-9), &zonotope(0.0)).unwrap();
    assert!((distance.value / (1e-9 * 30f64.sqrt()) - 1.0).abs() < 1e-4, "{distance:?}");
}

#[test]
fn bad_settings_and_bad_sets_are_errors() {
    struct NonFiniteSet;
    impl ConvexSet for NonFiniteSet {
        fn dim(&self) -> usize {
            2
        }
        fn support_point(&self, u: &[f64], point: &mut [f64]) {
            point.fill(u[0].sqrt());
        }
    }
    let point = |coordinates: &[f64]| Point::new(coordinates).unwrap();
    let origin = point(&[0.0; 2]);
    assert!(
        hausdorff(&origin, &NonFiniteSet)
            .unwrap_err()
            .to_string()
            .contains("support values is NaN")
    );
    assert_rejects(hausdorff(&origin, &point(&[0.0; 3])), "the second set");
    assert_rejects(
        hausdorff(&point(&[f64::MAX]), &point(&[f64::MIN])),
        "a difference of support values",
    );
    for (estimator, name) in [
        (Estimator::sampling(0), "the number of directions"),
        (Estimator { starts: 0, ..BRACKET_ONLY }, "the number of starts times d"),
        (Estimator { bracket: Some(f64::NAN), ..BRACKET_ONLY }, "the width of the bracket"),
    ] {
        assert_rejects(estimator.distance(&origin, &origin), name);
    }
}
