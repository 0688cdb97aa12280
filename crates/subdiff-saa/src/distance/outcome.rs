//! A Hausdorff distance and the evidence for its accuracy.

/// A Hausdorff distance, with its witness and what is known of its accuracy.
#[derive(Clone, Debug, PartialEq)]
pub struct Distance {
    /// The largest support-function difference found. The true distance is at least this.
    pub value: f64,
    /// The witness: a unit vector u where σ(u, A) and σ(u, B) differ by `value`. Where a one-sided
    /// distance is 0, it is the direction in which A comes closest to leaving B.
    pub direction: Vec<f64>,
    /// How much larger the true distance can be.
    pub guarantee: Guarantee,
    /// The statistics of the search, which are the only evidence for a [`Guarantee::LowerBound`].
    pub search: Search,
}

/// How often a search reached its best value, from independent starts.
///
/// A higher maximum that attracts as many ascents as the best one does is missed with a probability of
/// about 2^−`hits`. A narrow spike attracts far fewer, so this is evidence, not proof.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Search {
    /// The number of ascents.
    pub ascents: usize,
    /// The number that came within 0.01% of the best one.
    pub hits: usize,
}

impl Search {
    /// The number of hits at which a search stops.
    pub const ENOUGH_HITS: usize = 16;

    /// Whether `hits` reached [`ENOUGH_HITS`](Self::ENOUGH_HITS) within the work limit. If not, more
    /// [`starts`](crate::Estimator::starts) may well find a larger one.
    pub fn is_confirmed(&self) -> bool {
        self.hits >= Self::ENOUGH_HITS
    }
}

/// What is proved about a [`Distance`], up to rounding in the sets' support points.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Guarantee {
    /// The true distance is at least the value, and may be any amount larger.
    LowerBound,
    /// The true distance lies between the value and `upper`, within the requested relative width.
    Bracket {
        /// The certified upper bound.
        upper: f64,
    },
    /// The true distance lies between the value and `upper`, but the work limit was reached before
    /// the requested width. This happens where the distance is 0, or tiny relative to the sets.
    WideBracket {
        /// The certified upper bound.
        upper: f64,
    },
}

impl Distance {
    /// The certified upper bound, if there is one.
    pub fn upper(&self) -> Option<f64> {
        match self.guarantee {
            Guarantee::LowerBound => None,
            Guarantee::Bracket { upper } | Guarantee::WideBracket { upper } => Some(upper),
        }
    }
}
