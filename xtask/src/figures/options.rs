//! The command-line options of `cargo xtask figures`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, RangedU64ValueParser};
use problems::paper::EXPERIMENTS;

#[derive(clap::Args)]
pub struct Options {
    /// Output directory for the tables and plots
    #[arg(long = "out", value_name = "DIR", default_value = "out/figures")]
    pub(super) output_directory: PathBuf,
    /// Regression experiments to run
    #[arg(long, value_delimiter = ',', default_value = "a,b,c,d,e")]
    #[arg(value_parser = PossibleValuesParser::new(EXPERIMENTS.map(|experiment| experiment.name)))]
    pub(super) experiments: Vec<String>,
    /// Runs of each method on each experiment
    #[arg(long = "seeds", value_name = "SEEDS", default_value_t = 10)]
    #[arg(value_parser = make_count_parser(1_000))]
    pub(super) seed_count: u64,
    /// Sample limit for each run of the methods whose batches grow
    #[arg(long = "samples", value_name = "SAMPLES", default_value_t = 1_000_000)]
    #[arg(value_parser = make_count_parser(100_000_000))]
    pub(super) max_samples: u64,
    /// Step limit for each run of the fixed and aggregated methods
    #[arg(long = "steps", value_name = "STEPS", default_value_t = 750)]
    #[arg(value_parser = make_count_parser(100_000))]
    pub(super) max_steps: u64,
}

fn make_count_parser(max_count: u64) -> RangedU64ValueParser {
    RangedU64ValueParser::new().range(1..=max_count)
}
