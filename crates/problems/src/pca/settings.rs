//! The settings of a fit, and their validation.

use crate::Error;
use crate::error::require_setting;

/// The settings of a principal component analysis. Start from [`Pca::new`]:
///
/// ```
/// use problems::pca::{Pca, Sparsity};
///
/// let settings = Pca { scale: true, sparsity: Sparsity::Nonzeros(4), ..Pca::new(3) };
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Pca {
    /// The number of components k, from 1 to the minimum of the row and column counts.
    pub components: usize,
    /// Downweight outliers: rows with a large score distance or orthogonal distance under a robust
    /// subspace estimate. The weights also apply to the center and the variances. The components
    /// then maximize E |w·z| in turn; after its first batch, a stream maximizes the variance instead.
    pub robust: bool,
    /// The constraint or penalty that sets loadings to zero.
    pub sparsity: Sparsity,
    /// Subtract each column's mean. On by default.
    pub center: bool,
    /// Divide each column by its standard deviation, or if `robust` by 1.4826 times its median
    /// absolute deviation. A constant column is not scaled.
    pub scale: bool,
    /// Normalize each row to length 1, after centering and scaling.
    pub unit_rows: bool,
    /// Exponential forgetting on a stream: a row's weight halves after every `half_life` later rows,
    /// so that the components track a drifting subspace. [`fit`](Self::fit) ignores it.
    pub half_life: Option<f64>,
    /// Treat NaN as a missing value, and fit all observed values. The model then also accepts
    /// incomplete rows. Off by default, in which case NaN is an error.
    pub missing: bool,
}

/// The constraint or penalty that sets loadings to zero. Sparse components need not be orthogonal.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Sparsity {
    /// No sparsity.
    #[default]
    Dense,
    /// The maximum number of nonzero loadings in each component.
    Nonzeros(usize),
    /// λ in (0, 1] for the capped ℓ1 penalty λ Σ min(|w_j|, λ). It is subtracted from half the
    /// variance, measured relative to that of the best dense component. Loadings below about λ become
    /// zero, and larger ones are not shrunk.
    Penalty(f64),
}

impl Pca {
    /// Ordinary PCA of centered columns, with k = `components`.
    pub fn new(components: usize) -> Self {
        Self {
            components,
            robust: false,
            sparsity: Sparsity::Dense,
            center: true,
            scale: false,
            unit_rows: false,
            half_life: None,
            missing: false,
        }
    }

    pub(crate) fn validate(&self, column_count: usize) -> Result<(), Error> {
        let components = self.components;
        require_setting(components >= 1, "the number of components", 0.0, "at least 1")?;
        if components > column_count {
            return Err(Error::Components {
                component_count: components,
                max_component_count: column_count,
                dimension: "columns",
            });
        }
        match self.sparsity {
            Sparsity::Dense => {}
            Sparsity::Nonzeros(max_nonzeros) => {
                require_setting(max_nonzeros >= 1, "the number of nonzeros", 0.0, "at least 1")?;
            }
            Sparsity::Penalty(lambda) => {
                let is_valid = lambda > 0.0 && lambda <= 1.0;
                require_setting(is_valid, "the penalty", lambda, "above 0 and at most 1")?;
            }
        }
        if let Some(half_life) = self.half_life {
            let is_valid = half_life >= 1.0 && half_life.is_finite();
            require_setting(is_valid, "the half-life", half_life, "finite and at least 1")?;
        }
        Ok(())
    }

    pub(super) fn validate_row_count(&self, row_count: usize) -> Result<(), Error> {
        let components = self.components;
        match row_count {
            0 => Err(Error::NoRows),
            _ if row_count >= components => Ok(()),
            _ => Err(Error::Components {
                component_count: components,
                max_component_count: row_count,
                dimension: "rows",
            }),
        }
    }

    /// The factor 2^(−row_count / half_life) that forgetting applies over `row_count` rows.
    pub(super) fn decay_factor(&self, row_count: f64) -> f64 {
        self.half_life.map_or(1.0, |half_life| (-row_count / half_life).exp2())
    }
}
