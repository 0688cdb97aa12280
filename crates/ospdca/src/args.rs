//! The command-line arguments. Field names are option names, and field comments are the help text.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser};
use encoding_rs::Encoding;
use ospdca_table::encoding::MissingPolicy;
use ospdca_table::{DecimalMark, Options};
use problems::pca::{Pca, Sparsity};
use problems::regression::{Outliers, Penalty, Regression, Select};
use serde::de::DeserializeOwned;

const EXAMPLES: &str = "\
Examples:
  ospdca regress plant.csv --target loss --save model.json
  ospdca predict model.json tomorrow.csv
  ospdca regress wages.csv --target pay --quantile 0.1,0.5,0.9 --errors
  ospdca pca spectra.npy --components 5 --plot scores.png
  sensor | ospdca regress - --target loss --follow --checkpoint state";

/// Sparse robust regression and PCA, on files and endless streams
#[derive(Parser)]
#[command(name = "ospdca", version, after_help = EXAMPLES)]
pub enum Command {
    /// Fit a median or quantile regression, with variable selection
    Regress(RegressArgs),
    /// Find principal components: classical, robust or sparse
    Pca(PcaArgs),
    /// Apply a saved model, and print CSV with one line for each row
    Predict(PredictArgs),
}

/// A usage error that is detected only after the command line has been parsed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub String);

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct RegressArgs {
    /// The column to predict: a name, or a number from 1 (LIBSVM needs none)
    #[arg(long, value_name = "COL")]
    pub target: Option<String>,
    /// A column of relative row weights
    #[arg(long, value_name = "COL")]
    pub weight: Option<String>,
    /// A column of frequency weights: the number of observations in each row
    #[arg(long, value_name = "COL", conflicts_with = "weight")]
    pub counts: Option<String>,
    /// Columns to read as categorical, even if they are numbers or identifiers
    #[arg(long, value_name = "COL,..")]
    pub categorical: Vec<String>,
    /// The quantile to predict, between 0 and 1, or several
    #[arg(long, value_name = "TAU,..", value_delimiter = ',', default_value = "0.5")]
    pub quantile: Vec<f64>,
    /// The penalty that selects columns: capped-l1, mcp, scad, l1, or none to keep all
    #[arg(long, value_name = "KIND", default_value = "capped-l1", hide_possible_values = true)]
    #[arg(value_parser = parse_serde_name::<Penalty>(&["capped-l1", "mcp", "scad", "l1", "none"]))]
    penalty: Penalty,
    /// The penalty strength [default: chosen from the data]
    #[arg(long, value_name = "L")]
    lambda: Option<f64>,
    /// Coefficients beyond 1/A are not shrunk [default: chosen from the data]
    #[arg(long, value_name = "A")]
    alpha: Option<f64>,
    /// With auto, a ridge penalty replaces selection where it predicts better
    #[arg(long, value_name = "MODE", default_value = "auto")]
    #[arg(value_parser = parse_serde_name::<Select>(&["auto", "sparse"]))]
    select: Select,
    /// Bad leverage points; auto drops them if lambda is chosen from the data
    #[arg(long, value_name = "MODE", default_value = "auto")]
    #[arg(value_parser = parse_serde_name::<Outliers>(&["auto", "drop", "keep"]))]
    outliers: Outliers,
    /// Columns that are never penalized
    #[arg(long, value_name = "COL,..")]
    pub exempt: Vec<String>,
    /// Fit no intercept
    #[arg(long)]
    no_intercept: bool,
    /// Penalize coefficients in the data's units, not per standard deviation
    #[arg(long)]
    no_standardize: bool,
    /// Also report the regularization path, from a large lambda to a small one
    #[arg(long, conflicts_with_all = ["stream", "follow", "report_every", "checkpoint", "resume"])]
    pub path: bool,
    /// Add standard errors, confidence intervals and p-values
    #[arg(long)]
    errors: bool,
    /// A column of cluster labels, for cluster-robust standard errors; implies --errors
    #[arg(long, value_name = "COL")]
    pub cluster: Option<String>,
    /// The confidence level; implies --errors [default: 0.95]
    #[arg(long, value_name = "P", value_parser = parse_confidence_level)]
    pub level: Option<f64>,
    /// Stream, and track coefficient drift instead of weighting all rows equally
    #[arg(long)]
    pub follow: bool,
    #[command(flatten)]
    pub fit: FitArgs,
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct PcaArgs {
    /// The number of components
    #[arg(long, value_name = "K")]
    components: usize,
    /// Downweight rows with a large orthogonal or score distance
    #[arg(long)]
    robust: bool,
    /// Give each component at most M nonzero loadings
    #[arg(long, value_name = "M")]
    nonzeros: Option<usize>,
    /// Drive loadings below about L to zero, for L from 0 to 1
    #[arg(long, value_name = "L", conflicts_with = "nonzeros")]
    penalty: Option<f64>,
    /// Standardize each column, for columns in different units
    #[arg(long)]
    scale: bool,
    /// Do not subtract each column's mean
    #[arg(long)]
    no_center: bool,
    /// Normalize each row to length 1, after centering and scaling
    #[arg(long)]
    unit_rows: bool,
    /// Stream, and halve a row's weight every ROWS rows
    #[arg(long, value_name = "ROWS")]
    half_life: Option<f64>,
    #[command(flatten)]
    pub fit: FitArgs,
}

#[derive(Args)]
pub struct PredictArgs {
    /// A file written by --save
    pub model: PathBuf,
    /// Columns to copy to the output
    #[arg(long, value_name = "COL,..")]
    pub keep: Vec<String>,
    /// Add each row's residual, or its two distances for PCA, and flag the outliers
    #[arg(long)]
    pub details: bool,
    #[command(flatten)]
    pub input: InputArgs,
}

#[derive(Args)]
pub struct FitArgs {
    /// Columns to exclude
    #[arg(long, value_name = "COL,..", help_heading = "Input")]
    pub drop: Vec<String>,
    /// Skip the first N data rows, for example of a partly read file
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    #[arg(help_heading = "Input")]
    pub skip_rows: u64,
    /// Skip and count invalid rows instead of failing
    #[arg(long, help_heading = "Input")]
    pub skip_bad_rows: bool,
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub output: OutputArgs,
    #[command(flatten)]
    pub stream: StreamArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct InputArgs {
    /// Delimited text such as CSV, LIBSVM text or .npy, plain or gzipped; - is standard input
    #[arg(help_heading = None::<&str>)]
    pub file: PathBuf,
    /// The first line names the columns [default: detected]
    #[arg(long)]
    header: bool,
    /// The first line is data
    #[arg(long, conflicts_with = "header")]
    no_header: bool,
    /// The decimal mark [default: detected]
    #[arg(long, value_name = "MARK", value_parser = parse_decimal_mark())]
    decimal: Option<DecimalMark>,
    /// The text encoding, such as windows-1251 [default: detected]
    #[arg(long, value_name = "LABEL", value_parser = parse_text_encoding)]
    encoding: Option<&'static Encoding>,
    /// Additional missing-value codes, as in --na=-999,unknown
    #[arg(long, value_name = "CODE,..", value_delimiter = ',', allow_hyphen_values = true)]
    pub na: Vec<String>,
    /// Rows with a missing feature; auto drops them if they are at most 10%, else imputes
    #[arg(long, value_name = "MODE", default_value = "auto")]
    #[arg(value_parser = parse_serde_name::<MissingPolicy>(&["auto", "drop", "fill"]))]
    pub missing: MissingPolicy,
    /// The number of LIBSVM features, required for a streamed pipe
    #[arg(long, value_name = "N")]
    features: Option<usize>,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Print one line of JSON, with every column and all digits
    #[arg(long)]
    pub json: bool,
    /// Save the model, for ospdca predict
    #[arg(long, value_name = "MODEL")]
    pub save: Option<PathBuf>,
    /// Plot the fit, as .png or .svg
    #[arg(long, value_name = "IMAGE")]
    pub plot: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Streams (each of these implies --stream)")]
pub struct StreamArgs {
    /// Fit all rows in one pass and bounded memory; Ctrl-C ends it with the model so far
    #[arg(long)]
    pub stream: bool,
    /// Print the current model as a line of JSON after every ROWS rows
    #[arg(long, value_name = "ROWS", value_parser = clap::value_parser!(u64).range(1..))]
    pub report_every: Option<u64>,
    /// Save the run's state to this file, which may contain raw rows
    #[arg(long, value_name = "STATE")]
    pub checkpoint: Option<PathBuf>,
    /// The time between checkpoints
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = parse_seconds)]
    #[arg(requires = "checkpoint")]
    pub checkpoint_every: Duration,
    /// Start a new run, and replace an existing checkpoint
    #[arg(long, requires = "checkpoint")]
    pub restart: bool,
    /// Continue from a checkpoint; FILE contains the next rows
    #[arg(long, value_name = "STATE")]
    pub resume: Option<PathBuf>,
    /// Resume even on rows that the checkpoint appears to include already
    #[arg(long, requires = "resume")]
    pub allow_repeats: bool,
}

impl RegressArgs {
    /// The settings without the exempt columns, whose indices depend on the table.
    pub fn to_settings(&self) -> Regression {
        Regression {
            quantile: self.quantile[0],
            penalty: self.penalty,
            lambda: self.lambda,
            alpha: self.alpha,
            intercept: !self.no_intercept,
            standardize: !self.no_standardize,
            select: self.select,
            outliers: self.outliers,
            errors: self.errors || self.cluster.is_some() || self.level.is_some(),
            ..Regression::default()
        }
    }
}

impl PcaArgs {
    pub fn to_settings(&self) -> Pca {
        let sparsity = self.nonzeros.map(Sparsity::Nonzeros);
        Pca {
            robust: self.robust,
            sparsity: sparsity.or(self.penalty.map(Sparsity::Penalty)).unwrap_or_default(),
            center: !self.no_center,
            scale: self.scale,
            unit_rows: self.unit_rows,
            half_life: self.half_life,
            ..Pca::new(self.components)
        }
    }
}

impl InputArgs {
    pub fn to_reader_options(&self) -> Options {
        Options {
            has_header: (self.header || self.no_header).then_some(self.header),
            decimal_mark: self.decimal,
            encoding: self.encoding,
            missing_codes: self.na.clone(),
            min_feature_count: self.features,
            ..Options::default()
        }
    }

    pub fn is_stdin(&self) -> bool {
        self.file.as_os_str() == "-"
    }

    /// The name of the input in messages.
    pub fn display_name(&self) -> String {
        if self.is_stdin() { "standard input".to_owned() } else { self.file.display().to_string() }
    }
}

impl StreamArgs {
    pub fn is_enabled(&self) -> bool {
        self.stream
            || self.report_every.is_some()
            || self.checkpoint.is_some()
            || self.resume.is_some()
    }
}

/// Parses a library's enum from the `names` under which it is serialized.
fn parse_serde_name<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    names: &'static [&'static str],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names).try_map(|name| serde_json::from_value::<T>(name.into()))
}

fn parse_decimal_mark() -> impl TypedValueParser<Value = DecimalMark> {
    PossibleValuesParser::new(["point", "comma"])
        .map(|name| if name == "point" { DecimalMark::Point } else { DecimalMark::Comma })
}

fn parse_text_encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or(
        "expected a label of the Encoding Standard, such as windows-1252, koi8-r or shift_jis",
    )
}

fn parse_confidence_level(text: &str) -> Result<f64, &'static str> {
    let level = text.parse().ok().filter(|&level| level > 0.0 && level < 1.0);
    level.ok_or("expected a number strictly between 0 and 1, such as 0.95")
}

fn parse_seconds(text: &str) -> anyhow::Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}
