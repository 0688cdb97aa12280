//! The six methods, and the paper's results for them.

use dca_core::{Adaptive, Mu, Sampling, Settings};

use super::options::Options;

#[derive(Clone, Copy)]
pub struct Method {
    pub name: &'static str,
    pub sampling: Sampling,
    /// The last step and its error on experiments a to e, read off the paper's plots of one run each.
    paper_results: Option<[(u64, f64); 5]>,
}

const DEFAULT: Method =
    Method { name: "default", sampling: Sampling::Automatic, paper_results: None };

const ADAPTIVE: Method = Method {
    name: "adaptive",
    sampling: Sampling::Adaptive(Adaptive::PAPER),
    paper_results: Some([(99, 0.005), (148, 0.043), (76, 0.018), (101, 0.027), (193, 0.08)]),
};

/// The cost table compares the first two.
pub const METHODS: [Method; 6] = [
    DEFAULT,
    ADAPTIVE,
    Method {
        name: "polynomial",
        sampling: Sampling::OSDCA,
        paper_results: Some([(90, 0.013), (50, 0.7), (64, 0.027), (64, 0.045), (110, 0.17)]),
    },
    Method {
        name: "fixed-1000",
        sampling: Sampling::Fixed(1000),
        paper_results: Some([(310, 0.09), (190, 0.17), (120, 0.12), (175, 0.18), (250, 0.10)]),
    },
    Method {
        name: "fixed-100",
        sampling: Sampling::Fixed(100),
        paper_results: Some([(670, 0.45), (455, 0.8), (355, 0.57), (380, 0.75), (550, 0.42)]),
    },
    Method {
        name: "aggregated",
        sampling: Sampling::Aggregated(1),
        paper_results: Some([(750, 0.35), (415, 3.5), (275, 3.0), (450, 1.2), (565, 0.6)]),
    },
];

impl Method {
    /// The default method has the default settings. The paper's methods have μ = 1 and no averaging.
    pub fn settings(&self) -> Settings {
        match self.sampling {
            Sampling::Automatic => Settings::default(),
            other => Settings::default().sampling(other).mu(Mu::Fixed(1.0)).averaging(false),
        }
    }

    pub fn is_finished(&self, options: &Options, step_count: u64, sample_count: u64) -> bool {
        match self.sampling {
            Sampling::Fixed(_) | Sampling::Aggregated(_) => step_count >= options.max_steps,
            _ => sample_count >= options.max_samples,
        }
    }

    /// The last step of the paper's run on this experiment, and its error.
    pub fn find_paper_result(&self, experiment_name: &str) -> Option<(u64, f64)> {
        let index = problems::paper::EXPERIMENTS
            .iter()
            .position(|experiment| experiment.name == experiment_name)?;
        self.paper_results.map(|results| results[index])
    }
}
