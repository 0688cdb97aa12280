//! Words the remedies of `ospdca-table` with the command's option names.

use ospdca_table::{Diagnostic, Remedy};

/// The message of `diagnostic`, followed by its remedies.
pub fn format_diagnostic(diagnostic: &dyn Diagnostic) -> String {
    append_remedies(diagnostic, &diagnostic.remedies())
}

/// As [`format_diagnostic`], for a saved model, whose columns cannot be dropped or retyped.
pub fn format_prediction_diagnostic(diagnostic: &dyn Diagnostic) -> String {
    let mut remedies = diagnostic.remedies();
    remedies.retain(|remedy| !matches!(remedy, Remedy::DropColumn | Remedy::ReadAsCategorical));
    append_remedies(diagnostic, &remedies)
}

fn append_remedies(diagnostic: &dyn Diagnostic, remedies: &[Remedy]) -> String {
    let alternatives: Vec<String> = remedies.iter().copied().map(format_remedy).collect();
    match alternatives.as_slice() {
        [] => diagnostic.to_string(),
        [only] => format!("{diagnostic}; {only}"),
        [others @ .., last] => format!("{diagnostic}; {}, or {last}", others.join(", ")),
    }
}

fn format_remedy(remedy: Remedy) -> String {
    let text = match remedy {
        Remedy::CorrectCell => "correct the cell",
        Remedy::DeclareMissingCode => "declare it as missing with --na",
        Remedy::DeclareMissingNumber(code) => {
            return format!("if it is a missing-value code, use --na={code}");
        }
        Remedy::ReadAsCategorical => "read the column as categories with --categorical",
        Remedy::DropColumn => "exclude the column with --drop",
        Remedy::SetMissingPolicy => "see --missing",
        Remedy::UseFrequencyWeights => "if they are frequencies, use --counts instead of --weight",
        Remedy::SetEncoding => "use --encoding to specify the text encoding",
        Remedy::SetDecimalMark => "use --decimal point or --decimal comma",
        Remedy::DeclareHeader => "use --header if it names the columns",
        Remedy::DeclareNoHeader => "use --no-header if it is data",
        Remedy::SetFeatureCount => "specify the feature count with --features",
        Remedy::SkipInvalidRows => "use --skip-bad-rows",
        Remedy::ReadFromFile => "read from a file instead of a pipe",
        Remedy::Stream => "use --stream",
    };
    text.to_owned()
}
