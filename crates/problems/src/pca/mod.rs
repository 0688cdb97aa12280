//! Principal components as DC programs: expected, robust and sparse, in memory and on streams.
//!
//! Each variant maximizes a convex function of the components W over a bounded set. The expected
//! variant is an eigenproblem, and the others take proximal DCA steps. With z a centered row:
//!
//! | variant | maximizes | setting |
//! |---|---|---|
//! | expected | ½ E ‖Wᵀz‖² | the default |
//! | robust | E \|w·z\| for each component w in turn | [`Pca::robust`] |
//! | sparse | either of those, with few nonzero loadings | [`Pca::sparsity`] |
//!
//! ```
//! use problems::Matrix;
//! use problems::pca::Pca;
//!
//! let values = [2.0, 0.0, -2.0, 0.0, 0.0, 1.0, 0.0, -1.0];
//! let data = Matrix::new(&values, 2)?;
//! let model = Pca::new(1).fit(data)?;
//! assert_eq!(model.components().values(), [1.0, 0.0]);
//! assert_eq!(model.transform(data)?, [2.0, -2.0, 0.0, 0.0]);
//!
//! let mut stream = Pca::new(1).online(2)?;
//! stream.push(data)?;
//! assert_eq!(stream.model()?, model);
//! # Ok::<(), problems::Error>(())
//! ```

// Layers, each of which imports only those before it:
// settings ← subspace ← outliers ← imputation ← preprocessor ← {l1, sparse} ← model ← fit ← online
mod ascent;
mod fit;
mod imputation;
mod l1;
mod model;
pub(crate) mod online;
pub(crate) mod outliers;
pub(crate) mod preprocessor;
mod problem;
mod settings;
mod sparse;
pub(crate) mod subspace;

pub use model::{Distances, PcaModel};
pub use online::OnlinePca;
pub use problem::PcaProblem;
pub use settings::{Pca, Sparsity};
