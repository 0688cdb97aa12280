//! The mapping from a table's columns to features.

use super::error::Error;
use super::levels::{CaseFolding, Levels};
use super::settings::{Imputation, MAX_LEVELS, MissingPolicy};
use super::warning::Warning;
use crate::reader::text::type_inference::find_text_among_numbers;
use crate::reader::{deduplicate_names, normalize_whitespace, quote_text};

/// The features of each column of a table. Features that a stream adds later come last.
#[derive(Clone, Debug)]
pub struct Encoding {
    /// `Auto` drops incomplete rows, until a stream has too many and changes it to `Fill`.
    pub(super) missing_policy: MissingPolicy,
    pub(super) imputation: Imputation,
    pub(super) case_folding: CaseFolding,
    pub(super) columns: Vec<Column>,
    pub(super) features: Vec<Feature>,
}

#[derive(Clone, Debug)]
pub(super) struct Column {
    pub name: String,
    pub column_type: ColumnType,
    /// Whether the column is categorical by inference, rather than by the settings.
    pub is_inferred_categorical: bool,
    /// The index of the column's [`Feature::Value`].
    pub value_feature: Option<usize>,
    /// The index of the column's [`Feature::MissingIndicator`].
    pub indicator_feature: Option<usize>,
}

#[derive(Clone, Debug)]
pub(super) enum ColumnType {
    Numeric { fill_value: Option<f64> },
    Categorical(Box<Levels>),
    Date,
    Identifier,
}

/// A feature, with the index of its column.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Feature {
    Value(usize),
    /// 1 where the column has the level of this name.
    Level(usize, String),
    /// 1 where the column's value is missing.
    MissingIndicator(usize),
}

impl Column {
    pub fn new(name: String, column_type: ColumnType) -> Self {
        Self {
            name,
            column_type,
            is_inferred_categorical: false,
            value_feature: None,
            indicator_feature: None,
        }
    }

    pub fn is_excluded(&self) -> bool {
        matches!(self.column_type, ColumnType::Date | ColumnType::Identifier)
    }

    pub fn levels(&self) -> Option<&Levels> {
        match &self.column_type {
            ColumnType::Categorical(levels) => Some(levels),
            _ => None,
        }
    }

    pub fn levels_mut(&mut self) -> Option<&mut Levels> {
        match &mut self.column_type {
            ColumnType::Categorical(levels) => Some(levels),
            _ => None,
        }
    }
}

impl Feature {
    fn column(&self) -> usize {
        let (Self::Value(column) | Self::Level(column, _) | Self::MissingIndicator(column)) = *self;
        column
    }
}

impl Encoding {
    /// The encoding that passes each numeric column through, and drops incomplete rows.
    pub fn identity(names: Vec<String>, imputation: Imputation) -> Self {
        let features = (0..names.len()).map(Feature::Value).collect();
        let make_column = |(index, name)| Column {
            value_feature: Some(index),
            ..Column::new(name, ColumnType::Numeric { fill_value: None })
        };
        Self {
            missing_policy: MissingPolicy::Drop,
            imputation,
            case_folding: CaseFolding::Words,
            columns: names.into_iter().enumerate().map(make_column).collect(),
            features,
        }
    }

    /// The names of the table's columns, including the excluded ones.
    pub fn column_names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name.clone()).collect()
    }

    /// Whether `column` must be read as text.
    pub fn is_text(&self, column: usize) -> bool {
        !matches!(self.columns[column].column_type, ColumnType::Numeric { .. })
    }

    /// The number of features.
    pub fn feature_count(&self) -> usize {
        self.features.len()
    }

    /// The index of the column from which `feature` is computed.
    pub fn source_column(&self, feature: usize) -> usize {
        self.features[feature].column()
    }

    /// The name of each feature.
    pub fn feature_names(&self) -> Vec<String> {
        let format_name = |feature: &Feature| {
            let column = &self.columns[feature.column()].name;
            match feature {
                Feature::Value(_) => column.clone(),
                Feature::Level(_, level) => format!("{column}={level}"),
                Feature::MissingIndicator(_) => format!("{column} is missing"),
            }
        };
        let names: Vec<String> = self.features.iter().map(format_name).collect();
        if self.is_identity() { names } else { deduplicate_names(&names) }
    }

    /// The feature indices, sorted by their columns.
    pub fn feature_order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.feature_count()).collect();
        order.sort_by_key(|&feature| self.source_column(feature));
        order
    }

    /// The index, name and reference level of each categorical column that has one.
    pub fn reference_levels(&self) -> impl Iterator<Item = (usize, &str, String)> {
        self.columns.iter().enumerate().filter_map(|(index, column)| {
            Some((index, &*column.name, normalize_whitespace(column.levels()?.reference()?)))
        })
    }

    /// Whether the features are the columns, unchanged.
    pub fn is_identity(&self) -> bool {
        let is_unchanged = |(index, column): (usize, &Column)| column.value_feature == Some(index);
        self.feature_count() == self.columns.len()
            && self.columns.iter().enumerate().all(is_unchanged)
    }

    /// The current treatment of incomplete rows. [`MissingPolicy::Auto`] drops them.
    pub fn missing_policy(&self) -> MissingPolicy {
        self.missing_policy
    }

    /// Overrides the treatment of incomplete rows.
    pub fn set_missing_policy(&mut self, policy: MissingPolicy) {
        self.missing_policy = policy;
    }

    /// The encoding of the given `columns`, whose indices ascend. Their features keep their order.
    #[must_use]
    pub fn select_columns(&self, columns: &[usize]) -> Self {
        let mut features = Vec::new();
        let mut new_indices = vec![None; self.feature_count()];
        for (feature, new_index) in self.features.iter().zip(&mut new_indices) {
            let Ok(column) = columns.binary_search(&feature.column()) else { continue };
            *new_index = Some(features.len());
            features.push(match feature {
                Feature::Value(_) => Feature::Value(column),
                Feature::Level(_, level) => Feature::Level(column, level.clone()),
                Feature::MissingIndicator(_) => Feature::MissingIndicator(column),
            });
        }
        let renumber = |feature: Option<usize>| new_indices[feature?];
        let select_column = |&index: &usize| {
            let mut column = self.columns[index].clone();
            column.value_feature = renumber(column.value_feature);
            column.indicator_feature = renumber(column.indicator_feature);
            if let Some(levels) = column.levels_mut() {
                levels.renumber_features(renumber);
            }
            column
        };
        Self { columns: columns.iter().map(select_column).collect(), features, ..*self }
    }

    /// Reports the columns that were excluded.
    pub fn warnings(&self) -> Vec<Warning> {
        let list_columns = |has_type: fn(&ColumnType) -> bool| {
            let columns = self.columns.iter().filter(|column| has_type(&column.column_type));
            let names: Vec<String> = columns.map(|column| column.name.clone()).collect();
            (!names.is_empty()).then_some(names)
        };
        let dates = list_columns(|column_type| matches!(column_type, ColumnType::Date));
        let identifiers = list_columns(|column_type| matches!(column_type, ColumnType::Identifier));
        let warnings =
            [dates.map(Warning::ExcludedDates), identifiers.map(Warning::ExcludedIdentifiers)];
        warnings.into_iter().flatten().collect()
    }

    /// Reports merged spellings, levels that differ only in case, and numbers that became levels
    /// because a stream had only text in their column while the encoding was learned.
    pub(super) fn report_levels(&self) -> Vec<Warning> {
        let mut warnings = Vec::new();
        for column in &self.columns {
            let Some(levels) = column.levels() else { continue };
            let variants: Vec<_> =
                levels.variants().map(|(variant, level)| (variant.into(), level.into())).collect();
            if !variants.is_empty() {
                warnings.push(Warning::MergedSpellings { column: column.name.clone(), variants });
            }
            let names = levels.as_slice().iter().map(|level| level.name.as_str());
            if column.is_inferred_categorical
                && let Some(cell) = find_text_among_numbers(names)
            {
                warnings.push(Warning::NumericLevels {
                    column: column.name.clone(),
                    cell: cell.into(),
                });
            }
            let levels = levels.list_case_sensitive_names();
            if !levels.is_empty() {
                warnings.push(Warning::CaseSensitiveLevels { column: column.name.clone(), levels });
            }
        }
        warnings
    }

    /// Appends `feature` to the features.
    pub(super) fn add_feature(&mut self, feature: Feature) -> Result<(), Error> {
        let index = self.feature_count();
        let make_error = || {
            let column = feature.column();
            Error::InvalidRecord(format!(
                "feature {index} is repeated or does not match column {column}"
            ))
        };
        let column = self.columns.get_mut(feature.column()).ok_or_else(make_error)?;
        match (&feature, &mut column.column_type) {
            (Feature::Value(_), ColumnType::Numeric { .. }) if column.value_feature.is_none() => {
                column.value_feature = Some(index);
            }
            (
                Feature::MissingIndicator(_),
                ColumnType::Numeric { .. } | ColumnType::Categorical(_),
            ) if column.indicator_feature.is_none() => column.indicator_feature = Some(index),
            (Feature::Level(_, name), ColumnType::Categorical(levels))
                if levels.find_exact(name).is_none() =>
            {
                if levels.as_slice().len() >= MAX_LEVELS {
                    return Err(Error::TooManyLevels(quote_text(&column.name)));
                }
                levels.add_level(name.clone(), Some(index));
            }
            _ => return Err(make_error()),
        }
        self.features.push(feature);
        Ok(())
    }

    /// Records `spelling` as a variant of the level of `column` that has the name `level`.
    pub(super) fn add_variant(
        &mut self,
        column: usize,
        spelling: &str,
        level: &str,
    ) -> Result<(), Error> {
        let levels = self.columns.get_mut(column).and_then(Column::levels_mut);
        let (index, levels) = levels
            .and_then(|levels| Some((levels.find_exact(level)?, levels)))
            .ok_or_else(|| {
            Error::InvalidRecord(format!("column {column} has no level {}", quote_text(level)))
        })?;
        levels.add_variant(index, spelling);
        Ok(())
    }
}
