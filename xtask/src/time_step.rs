//! Times one proximal step on arrays from a directory.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use ospdca_table::{self as table, Selection, Table};
use problems::Matrix;
use problems::regression::{Data, ProximalStep};

#[derive(clap::Args)]
pub struct Options {
    /// The directory with x.npy, y.npy and center.npy
    directory: PathBuf,
    /// The weight W of the ℓ1 norm
    #[arg(long)]
    l1: f64,
    /// The proximal weight μ
    #[arg(long)]
    mu: f64,
}

pub fn load_array(path: &Path) -> Result<table::Block> {
    Ok(Table::open(path, &table::Options::default())?.select(&Selection::default())?.load()?)
}

/// Returns the job's result, and its minimum time in seconds over at least three runs and 0.2 s.
pub fn measure_min_time<T>(job: impl Fn() -> Result<T, problems::Error>) -> Result<(T, f64)> {
    let first_start = Instant::now();
    let mut min_time = Duration::MAX;
    let mut run_count = 0;
    loop {
        let start = Instant::now();
        let result = job()?;
        min_time = min_time.min(start.elapsed());
        run_count += 1;
        if run_count >= 3 && first_start.elapsed() > Duration::from_millis(200) {
            return Ok((result, min_time.as_secs_f64()));
        }
    }
}

pub fn run(options: &Options) -> Result<()> {
    let x = load_array(&options.directory.join("x.npy"))?;
    let y = load_array(&options.directory.join("y.npy"))?;
    let center = load_array(&options.directory.join("center.npy"))?;
    let center = center.features();
    let l1 = &vec![options.l1; center.len()];
    let step = ProximalStep { quantile: 0.5, l1, mu: options.mu, center, tolerance: 1e-9 };
    let (solution, seconds) = measure_min_time(|| {
        step.solve(Data::new(Matrix::new(x.features(), center.len())?, y.features())?)
    })?;
    println!(
        "{}",
        serde_json::json!({"beta": solution.x, "gap": solution.gap, "seconds": seconds})
    );
    anyhow::ensure!(solution.certified, "the gap stopped at {:e}, above 1e-9", solution.gap);
    Ok(())
}
