//! The command-line options of the rate study.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, RangedU64ValueParser};
use subdiff_saa::{Estimator, Study};

use super::families::FAMILIES;

#[derive(clap::Args)]
pub struct Options {
    /// Directory for the tables and plots
    #[arg(long, value_name = "DIR", default_value = "out/rate-study")]
    pub out: PathBuf,
    /// Families to study, separated by commas [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(FAMILIES.iter().map(|family| family.name)))]
    families: Vec<String>,
    /// Dimensions d
    #[arg(long, value_name = "D", value_delimiter = ',', value_parser = parse_within(1, 4096))]
    #[arg(default_value = "2,4,8,16,32,64,128")]
    pub dims: Vec<usize>,
    /// Sample sizes n
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = parse_within(1, 1 << 24))]
    #[arg(default_value = "64,256,1024,4096,16384")]
    pub sizes: Vec<usize>,
    /// Draws of Δₙ in each cell [default: 200 with a closed form, 32 with a search]
    #[arg(long, value_parser = parse_within(2, 1_000_000))]
    replicates: Option<usize>,
    /// Random directions sampled on each restart of a search
    #[arg(long, value_parser = parse_within(1, 1_000_000))]
    #[arg(default_value_t = Estimator::default().directions)]
    directions: usize,
    /// Ascent steps from the best directions; 0 leaves plain sampling
    #[arg(long, value_parser = parse_within(0, 100_000), default_value_t = Estimator::default().steps)]
    steps: usize,
    /// Seed of all samples and directions
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
}

fn parse_within(low: u64, high: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(low..=high)
}

impl Options {
    pub fn includes(&self, family: &str) -> bool {
        self.families.is_empty() || self.families.iter().any(|name| name == family)
    }

    pub fn to_study(&self, default_replicates: usize) -> Study {
        let Self { directions, steps, seed, .. } = *self;
        let estimator = Estimator { directions, steps, ..Estimator::default() };
        Study { replicates: self.replicates.unwrap_or(default_replicates), seed, estimator }
    }

    /// The sample size of the studies of estimators and kinks.
    pub fn supplementary_sample_size(&self) -> usize {
        find_max(&self.sizes).min(4096)
    }
}

pub fn find_max(values: &[usize]) -> usize {
    values.iter().copied().max().unwrap_or(1)
}

/// The distinct values in ascending order.
pub fn sort_distinct(values: impl IntoIterator<Item = usize>) -> Vec<usize> {
    Vec::from_iter(BTreeSet::from_iter(values))
}
