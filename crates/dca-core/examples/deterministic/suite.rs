//! The ten DC test problems of Joki, Bagirov, Karmitsa and Mäkelä, J. Global Optim. 68 (2017).

#[path = "dual.rs"]
mod dual;

use dca_core::{Problem, Sampled};
use dual::Dual;

/// Returns g(x) and h(x).
type Parts = fn(&[Dual]) -> [Dual; 2];

pub struct TestProblem {
    pub number: usize,
    pub start: Vec<f64>,
    pub best_known: f64,
    parts: Parts,
}

impl TestProblem {
    pub fn value(&self, x: &[f64]) -> f64 {
        self.g(x, &(), &mut []) - self.h(x, &(), &mut [])
    }

    /// `part_index` is 0 for g and 1 for h.
    fn evaluate_part(&self, part_index: usize, x: &[f64], subgradient: &mut [f64]) -> f64 {
        let differentiate = |axis: usize| {
            let x = x.iter().enumerate().map(|(i, &x)| Dual(x, f64::from(i == axis)));
            (self.parts)(&x.collect::<Vec<_>>())[part_index]
        };
        subgradient
            .iter_mut()
            .enumerate()
            .for_each(|(axis, derivative)| *derivative = differentiate(axis).1);
        differentiate(0).0
    }
}

impl Problem for TestProblem {
    type Batch = ();

    fn sampled(&self) -> Sampled {
        Sampled::Neither
    }

    fn g(&self, x: &[f64], _: &(), subgradient: &mut [f64]) -> f64 {
        self.evaluate_part(0, x, subgradient)
    }

    fn h(&self, x: &[f64], _: &(), subgradient: &mut [f64]) -> f64 {
        self.evaluate_part(1, x, subgradient)
    }
}

/// All ten problems, with those of variable dimension at n = 4 and n = 50.
pub fn create_all() -> Vec<TestProblem> {
    let create = |number, parts: Parts, start: &[f64], best_known| TestProblem {
        number,
        start: start.to_vec(),
        best_known,
        parts,
    };
    let mut problems = vec![
        create(1, problem_1, &[2.0, 2.0], 2.0),
        create(2, problem_2, &[-1.2, 1.0], 0.0),
        create(3, problem_3, &[1.0, 3.0, 3.0, 1.0], 0.0),
        create(6, problem_6, &[10.0, 1.0], -2.5),
        create(7, problem_7, &[-2.0, 1.0], 0.5),
        create(8, problem_8, &[0.5; 3], 3.5),
        create(9, problem_9, &[4.0, 2.0, 4.0, 2.0], 11.0 / 6.0),
    ];
    for n in [4, 50] {
        let start = |x: &dyn Fn(i32) -> f64| (1..=n).map(x).collect::<Vec<_>>();
        problems.push(create(
            4,
            problem_4,
            &start(&|i| f64::from(if i <= n / 2 { i } else { -i })),
            0.0,
        ));
        problems.push(create(5, problem_5, &start(&|_| 0.0), 0.0));
        problems.push(create(10, problem_10, &start(&|i| 0.1 * f64::from(i)), 1.5 - f64::from(n)));
    }
    problems.sort_by_key(|problem| problem.number);
    problems
}

fn problem_1(x: &[Dual]) -> [Dual; 2] {
    let u = x[0];
    let v = x[1];
    let a = u.square() - u * 2.0 + v.square() - v * 4.0 + 4.0;
    let b = u.square() * 2.0 - u * 5.0 + v.square() - v * 2.0 + 4.0;
    let c = u.square() + v.square() * 2.0 - v * 4.0 + 1.0;
    let maximum = (u.square().square() + v.square()).max((u - 2.0).square() + (v - 2.0).square());
    [maximum.max((v - u).exp() * 2.0) + a + b + c, (a + b).max(b + c).max(a + c)]
}

/// The nonsmooth Rosenbrock function |u − 1| + weight·||u| − v|.
fn rosenbrock(u: Dual, v: Dual, weight: f64) -> [Dual; 2] {
    let coupling = (u.abs() - v) * weight;
    [(u - 1.0).abs() + coupling.max(0.0) * 2.0, coupling]
}

fn problem_2(x: &[Dual]) -> [Dual; 2] {
    rosenbrock(x[0], x[1], 100.0)
}

fn problem_3(x: &[Dual]) -> [Dual; 2] {
    let first = rosenbrock(x[0], x[1], 100.0);
    let second = rosenbrock(x[2], x[3], 90.0);
    let distance_to_one = ((x[1] - 1.0).abs() + (x[3] - 1.0).abs()) * 10.1;
    let g = first[0] + second[0] + distance_to_one + (x[1] + x[3] - 2.0).abs() * 4.95;
    [g, first[1] + second[1] + (x[1] - x[3]).abs() * 4.95]
}

fn problem_4(x: &[Dual]) -> [Dual; 2] {
    let max_abs = x.iter().fold(Dual::from(0.0), |max_abs, x| max_abs.max(x.abs()));
    [max_abs * x.len() as f64, x.iter().map(|x| x.abs()).sum()]
}

fn problem_5(x: &[Dual]) -> [Dual; 2] {
    let minimizer = 1.0 / x.len() as f64;
    let polynomial =
        |t: f64| x.iter().rev().fold(Dual::from(0.0), |sum, &x| sum * t + (x - minimizer));
    problem_4(&std::array::from_fn::<_, 20, _>(|j| polynomial(0.05 * (j + 1) as f64)))
}

fn problem_6(x: &[Dual]) -> [Dual; 2] {
    let u = x[0];
    let v = x[1];
    [v + (u.square() + v.square()) * 0.1 + (v * -10.0).max(0.0), u.abs() + v.abs()]
}

fn problem_7(x: &[Dual]) -> [Dual; 2] {
    let u = x[0];
    let v = x[1];
    let q = u.square() + v.square();
    let [g, h] = problem_2(x);
    let maximum = (q + v.abs()).max(u + q + v.abs() - 0.5).max((u - v).abs() + v.abs() - 1.0);
    [g + maximum.max(u + q) * 10.0, h + (q + v.abs()) * 10.0]
}

fn problem_8(x: &[Dual]) -> [Dual; 2] {
    let u = x[0];
    let v = x[1];
    let w = x[2];
    let smooth = (u.square() * 2.0 + v.square() + w.square() - u * 4.0 - v * 3.0 - w * 2.0) * 2.0;
    let violation =
        x.iter().fold((u + v + w * 2.0 - 3.0).max(0.0), |maximum, &x| maximum.max(x * -1.0));
    let g = smooth + 9.0 + (u.abs() + v.abs() + w.abs()) * 2.0 + violation * 10.0;
    [g, (u - v).abs() + (u - w).abs()]
}

fn problem_9(x: &[Dual]) -> [Dual; 2] {
    let points = [(2.0, 0.0), (2.0, 1.0), (3.0, 0.0), (0.0, 2.0), (1.0, 2.0)];
    let pairs = points.map(|(a, b)| [0, 2].map(|k| (x[k] - a).square() + (x[k + 1] - b).square()));
    [pairs.iter().map(|&[u, v]| u + v).sum(), pairs.iter().map(|&[u, v]| u.max(v)).sum()]
}

fn problem_10(x: &[Dual]) -> [Dual; 2] {
    [x.iter().map(|x| x.square()).sum(), x.array_windows().map(|&[a, b]| (b - a).abs()).sum()]
}
