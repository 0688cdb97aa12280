//! `cargo xtask time-search`: one timed `lad` estimate, for `peers/numpy_search.py`.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use subdiff_saa::families::{Family, Lad};
use subdiff_saa::hausdorff;
use subdiff_saa::sets::Zonotope;

const REPETITION_COUNT: usize = 9;

#[derive(clap::Args)]
pub struct Options {
    /// The generators aᵢ/n, one after another, as raw little-endian 64-bit floats
    file: PathBuf,
    /// The length d of a generator
    #[arg(long)]
    dim: usize,
}

/// Prints the distance, its witness, and the minimum time over the repetitions, all set-up included.
pub fn run(Options { file, dim }: &Options) -> Result<()> {
    let bytes = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let (numbers, rest) = bytes.as_chunks();
    ensure!(rest.is_empty(), "{} has a length that is not a multiple of 8 bytes", file.display());
    let generators: Vec<_> = numbers.iter().copied().map(f64::from_le_bytes).collect();
    let expectation = Lad::new(*dim)?.expectation()?;

    let estimate = || -> Result<_> {
        let generators = generators.clone();
        let start = Instant::now();
        let average = Zonotope::new(vec![0.0; *dim], generators)?;
        Ok((hausdorff(&average, &expectation)?, start.elapsed().as_secs_f64()))
    };
    let (distance, mut seconds) = estimate()?;
    for _ in 1..REPETITION_COUNT {
        seconds = seconds.min(estimate()?.1);
    }
    let result = serde_json::json!({
        "distance": distance.value, "direction": distance.direction, "seconds": seconds,
    });
    println!("{result}");
    Ok(())
}
