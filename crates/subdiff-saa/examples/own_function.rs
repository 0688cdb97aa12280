//! The sampling error of your own φ, whose expected subdifferential has no closed form.
//!
//! Here φ(x, ω) = max(a·x, b·x, c·x) at x = 0, with a, b and c uniform on a cube. The
//! subdifferential is the triangle that they span.

use subdiff_saa::rand::RngExt;
use subdiff_saa::sets::Polytope;
use subdiff_saa::{Result, Slope, Stream, Study, Theorem};

const D: usize = 4;

fn main() -> Result<()> {
    let triangle =
        |rng: &mut Stream| Polytope::new(D, [(); 3 * D].map(|()| rng.random_range(-1.0..1.0)));
    let study = Study { replicates: 8, ..Study::default() };
    let expectation = study.sample_expectation(&triangle, 2048)?;
    let theorem = Theorem::new(D, (D as f64).sqrt(), 0.4, 0.45)?;

    let mut curve = Vec::new();
    for n in [4, 8, 16, 32, 64] {
        let error = study.measure(&triangle, &expectation, n)?;
        let mean = error.mean();
        let floor = error.floor;
        let bound = theorem.mean_bound(n)?;
        println!("n = {n:2}: mean Δₙ {:.3}, error floor {floor:.3}, bound {bound:.2}", mean.value);
        curve.push((n as f64, mean));
    }
    let Slope { value, low, high } = Slope::fit(&[curve], 0.95)?;
    println!("slope in n: {value:.2} (95% interval {low:.2} to {high:.2})");
    Ok(())
}
