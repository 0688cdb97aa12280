//! Remedies for errors and warnings, as data. An application words them with its own option names.

use std::fmt::Display;

/// An action that resolves an error or a warning.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remedy {
    /// Correct the cell in the file.
    CorrectCell,
    /// Declare the cell's text as a missing-value code.
    DeclareMissingCode,
    /// Declare this number as a missing-value code.
    DeclareMissingNumber(f64),
    /// Read the column as a categorical variable.
    ReadAsCategorical,
    /// Exclude the column from the features.
    DropColumn,
    /// Choose whether rows with missing values are dropped or imputed.
    SetMissingPolicy,
    /// Treat the weights as frequency weights.
    UseFrequencyWeights,
    /// Specify the character encoding.
    SetEncoding,
    /// Specify the decimal mark.
    SetDecimalMark,
    /// Specify that the table has a header.
    DeclareHeader,
    /// Specify that the table has no header.
    DeclareNoHeader,
    /// Specify the number of LIBSVM features.
    SetFeatureCount,
    /// Skip invalid rows instead of rejecting the table.
    SkipInvalidRows,
    /// Read from a file, which can be scanned twice, instead of a pipe.
    ReadFromFile,
    /// Stream the rows instead of loading them into memory.
    Stream,
}

/// An error or a warning. `Display` gives its cause, without the remedies.
pub trait Diagnostic: Display {
    /// The alternative remedies, most likely first. Empty if the message needs none.
    fn remedies(&self) -> Vec<Remedy>;
}
