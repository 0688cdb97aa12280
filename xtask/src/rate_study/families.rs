//! The families that the study measures, and the measurement of one cell of the grid.

use anyhow::Result;
use serde::Serialize;
use subdiff_saa::families::{Family, Lad, Packing, Phase, Smooth, WeightedL1};
use subdiff_saa::{Estimate, Study, Theorem};

/// Each family with its default replicates, which are fewer where each needs a search.
pub const FAMILIES: &[NamedFamily] = &[
    NamedFamily::new::<Smooth>("smooth", 200),
    NamedFamily::new::<WeightedL1>("box", 200),
    NamedFamily::new::<Lad>("lad", 32),
    NamedFamily::new::<Phase>("phase", 32),
    NamedFamily::new::<Packing>("packing", 200),
];

/// The exponents α and α′ at which the theorem's bounds are checked.
pub const ALPHA: (f64, f64) = (0.4, 0.45);

/// A family under its name in the options and files.
pub struct NamedFamily {
    pub name: &'static str,
    pub replicates: usize,
    pub measure: fn(&'static str, &Study, usize, usize) -> Result<GridCell>,
}

impl NamedFamily {
    pub const fn new<F: Family>(name: &'static str, replicates: usize) -> Self {
        Self { name, replicates, measure: GridCell::measure::<F> }
    }
}

/// A line of `rates.csv`.
#[derive(Serialize)]
pub struct GridCell {
    pub family: &'static str,
    pub d: usize,
    pub n: usize,
    pub lipschitz: f64,
    pub replicates: usize,
    pub mean: f64,
    pub stderr: f64,
    pub mean_square: f64,
    pub bound: f64,
    pub mean_square_stderr: f64,
    pub mean_square_bound: f64,
    pub unconfirmed: usize,
}

impl GridCell {
    fn measure<F: Family>(name: &'static str, study: &Study, d: usize, n: usize) -> Result<Self> {
        let family = F::new(d)?;
        let theorem = Theorem::new(d, family.lipschitz(), ALPHA.0, ALPHA.1)?;
        let error = study.measure_family(&family, n)?;
        let mean = error.mean();
        let mean_square = error.mean_square();
        Ok(Self {
            family: name,
            d,
            n,
            lipschitz: family.lipschitz(),
            replicates: study.replicates,
            mean: mean.value,
            stderr: mean.stderr,
            mean_square: mean_square.value,
            bound: theorem.mean_bound(n)?,
            mean_square_stderr: mean_square.stderr,
            mean_square_bound: theorem.mean_square_bound(n)?,
            unconfirmed: error.unconfirmed,
        })
    }

    pub fn first_moment(&self) -> Estimate {
        Estimate { value: self.mean, stderr: self.stderr, samples: self.replicates }
    }

    pub fn second_moment(&self) -> Estimate {
        Estimate {
            value: self.mean_square,
            stderr: self.mean_square_stderr,
            samples: self.replicates,
        }
    }
}
