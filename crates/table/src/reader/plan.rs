//! A selection, resolved against the columns of one table.

use std::collections::BTreeMap;
use std::ops::Range;

use problems::MatrixBuf;

use super::block::Block;
use super::columns::select_names;
use super::error::ErrorKind;
use super::message::format_names;
use super::selection::{DataType, Features, Selection};
use super::warning::Warning;

/// The columns of a table, as its format inferred them.
pub struct Columns {
    pub names: Vec<String>,
    pub types: Vec<DataType>,
    /// The unit that ends every sampled cell, by column index.
    pub units: BTreeMap<usize, String>,
    /// The column that the format marks as the response. It is a feature only if it is listed.
    pub default_target: Option<usize>,
}

/// How the cells of a column are parsed.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Number,
    /// Text, which becomes the feature with this index.
    Text(usize),
    ClusterLabel,
    /// The column was excluded as empty, so a number in it is an error.
    ExpectEmpty,
    Ignore,
}

pub struct ReadPlan {
    pub selection: Selection,
    /// The role of each column.
    pub roles: Vec<Role>,
    /// The column of each feature.
    pub feature_columns: Vec<usize>,
    /// Whether `feature_columns` is ascending.
    pub is_sorted: bool,
    /// `feature_columns` as ranges of adjacent columns, each of which is copied in one call.
    pub feature_ranges: Vec<Range<usize>>,
    /// The feature index of each column.
    pub feature_indices: Vec<Option<usize>>,
    /// The `(column, feature)` indices of the text features.
    pub text_features: Vec<(usize, usize)>,
    pub warnings: Vec<Warning>,
}

impl ReadPlan {
    pub fn new(selection: &Selection, columns: &Columns) -> Result<Self, ErrorKind> {
        let names = &columns.names;
        let (Features::AllExcept(listed) | Features::Only(listed)) = &selection.features;
        let non_features: Vec<usize> =
            [selection.target, selection.weight, selection.cluster].into_iter().flatten().collect();
        let overridden = selection.type_overrides.iter().map(|(column, _)| column);
        let mut referenced =
            listed.iter().chain(&non_features).chain(overridden).chain(&selection.raw_columns);
        if let Some(column) = referenced.find(|&&column| column >= names.len()) {
            return Err(ErrorKind::NoSuchColumn(
                format!("with index {column}"),
                format_names(names),
            ));
        }

        // Candidates are the columns that become features if their type allows it.
        let types = resolve_types(&columns.types, selection);
        let mut is_candidate =
            vec![matches!(selection.features, Features::AllExcept(_)); names.len()];
        for &column in listed.iter().chain(&non_features).chain(&columns.default_target) {
            is_candidate[column] = false;
        }
        let filter_candidates = |accepted_types: &[DataType]| -> Vec<usize> {
            let is_accepted =
                |&column: &usize| is_candidate[column] && accepted_types.contains(&types[column]);
            (0..names.len()).filter(is_accepted).collect()
        };
        let (included_types, excluded_types): (&[DataType], &[DataType]) =
            match selection.include_text {
                true => (&[DataType::Numbers, DataType::Booleans, DataType::Text], &[]),
                false => (&[DataType::Numbers], &[DataType::Booleans, DataType::Text]),
            };
        let feature_columns = match &selection.features {
            Features::Only(columns) => columns.clone(),
            Features::AllExcept(_) => Some(filter_candidates(included_types))
                .filter(|columns| !columns.is_empty())
                .ok_or_else(|| ErrorKind::NoFeatures(format_names(names)))?,
        };

        let mut roles = vec![Role::Ignore; names.len()];
        let mut feature_indices = vec![None; names.len()];
        let mut text_features = Vec::new();
        for column in filter_candidates(&[DataType::Empty]) {
            roles[column] = Role::ExpectEmpty;
        }
        for (feature, &column) in feature_columns.iter().enumerate() {
            let is_text = selection.include_text && types[column] == DataType::Text;
            roles[column] = if is_text { Role::Text(feature) } else { Role::Number };
            feature_indices[column] = Some(feature);
            text_features.extend(is_text.then_some((column, feature)));
        }
        for &column in &non_features {
            roles[column] = Role::Number;
        }
        if let Some(column) = selection.cluster {
            roles[column] = Role::ClusterLabel;
        }

        let report_excluded = |types: &[DataType], to_warning: fn(Vec<String>) -> Warning| {
            let excluded = select_names(names, &filter_candidates(types));
            (!excluded.is_empty()).then(|| to_warning(excluded))
        };
        let exclusions = [
            report_excluded(&[DataType::RowLabels], Warning::RowLabels),
            report_excluded(excluded_types, Warning::TextColumns),
            report_excluded(&[DataType::Empty], Warning::EmptyColumns),
        ];
        let warnings = exclusions.into_iter().flatten().chain(report_units(columns, &roles));
        let adjacent_columns = feature_columns.chunk_by(|a, b| a + 1 == *b);
        Ok(Self {
            selection: selection.clone(),
            warnings: warnings.collect(),
            roles,
            feature_ranges: adjacent_columns.map(|run| run[0]..run[0] + run.len()).collect(),
            is_sorted: feature_columns.is_sorted(),
            feature_columns,
            feature_indices,
            text_features,
        })
    }

    /// A block of the selected columns without rows. A block with text is dense, because the code
    /// 0 is a value.
    pub fn create_block(&self, is_sparse: bool) -> Block {
        let is_sparse = is_sparse && self.text_features.is_empty();
        let matrix = MatrixBuf::new(self.feature_columns.len(), is_sparse);
        Block::with_text_features(matrix, self.text_features.iter().map(|&(_, feature)| feature))
    }
}

/// Applies the selection's overrides, and resolves annotated numbers to text or to numbers.
fn resolve_types(inferred_types: &[DataType], selection: &Selection) -> Vec<DataType> {
    let mut types = inferred_types.to_vec();
    for &(column, column_type) in &selection.type_overrides {
        types[column] = column_type;
    }
    for column_type in &mut types {
        if *column_type == DataType::AnnotatedNumbers {
            *column_type = if selection.include_text { DataType::Text } else { DataType::Numbers };
        }
    }
    types
}

/// One warning for each unit that is stripped from a selected column.
fn report_units(columns: &Columns, roles: &[Role]) -> Vec<Warning> {
    let mut names_by_unit: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (&column, unit) in &columns.units {
        if roles[column] == Role::Number {
            names_by_unit.entry(unit).or_default().push(columns.names[column].clone());
        }
    }
    let to_warning =
        |(unit, columns): (&str, _)| Warning::UnitSuffix { unit: unit.into(), columns };
    names_by_unit.into_iter().map(to_warning).collect()
}
