//! Classifies text columns as dates, identifiers, categories or annotated numbers. The reader and
//! the encoding share this, so that every estimator rejects the same columns.

pub mod dates;
pub mod quantity;
pub mod type_inference;
