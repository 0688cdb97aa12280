//! Sparse robust regression, in memory and on streams. Start at [`Regression`].
//!
//! ```
//! use problems::Matrix;
//! use problems::regression::{Data, Regression};
//!
//! let (x, y) = ([1.0, 2.0, 3.0, 4.0], [3.0, 5.0, 7.0, 9.0]);
//! let data = Data::new(Matrix::new(&x, 1)?, &y)?;
//! let mut stream = Regression::default().online(1)?;
//! stream.push(data)?;
//! assert_eq!(stream.model()?, Regression::default().fit(data)?);
//! # Ok::<(), problems::Error>(())
//! ```
//!
//! A fit ends at a critical point, which for a nonconvex penalty need not be a global minimum. The
//! loss is robust to outliers in y, and by default bad leverage points are excluded.

pub(crate) mod data;
mod dca;
mod estimator;
mod fit;
mod inference;
pub(crate) mod loss;
mod model;
pub(crate) mod online;
mod outliers;
mod path;
pub(crate) mod penalty;
mod preprocess;
mod problem;
mod proximal;
pub(crate) mod selection;
mod settings;
pub(crate) mod solver;
mod standardized_fit;
mod summary;
mod weights;

pub use data::Data;
pub use inference::{Covariance, NoErrors, Uncertainty};
pub use model::RegressionModel;
pub use online::OnlineRegression;
pub use penalty::Penalty;
pub use proximal::ProximalStep;
pub use settings::{Outliers, Regression, Select};
