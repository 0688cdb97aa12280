//! Validated training data, borrowed or owned.

use std::ops::Range;

use crate::batcher::BatchBuffer;
use crate::design::MatrixBuf;
use crate::error::require_length;
use crate::linalg::simd::find_non_finite;
use crate::stats::reservoir::RowStore;
use crate::{Error, Matrix};

/// The limit on a weight or a count. Their product is at most 10²⁸⁰, so its sum over rows is finite.
const MAX_WEIGHT: f64 = 1e140;

/// Borrowed features and responses, with optional weights, counts and cluster labels.
#[derive(Clone, Copy, Debug)]
pub struct Data<'a> {
    pub(crate) x: Matrix<'a>,
    pub(crate) y: &'a [f64],
    pub(crate) weights: Option<&'a [f64]>,
    pub(crate) counts: Option<&'a [f64]>,
    pub(crate) clusters: Option<&'a [u64]>,
    /// Whether the rows are a sample of a stream. `counts` are then sampling weights, which represent
    /// other rows, and not frequencies of identical rows.
    pub(crate) is_sample: bool,
}

impl<'a> Data<'a> {
    /// Rows of equal weight.
    ///
    /// # Errors
    /// If there is not exactly one finite response per row.
    pub fn new(x: Matrix<'a>, y: &'a [f64]) -> Result<Self, Error> {
        require_length("responses", x.rows(), y.len())?;
        if let Some(i) = find_non_finite(y) {
            return Err(Error::Row {
                field: "response",
                row: i + 1,
                value: y[i],
                requirement: "finite",
            });
        }
        Ok(Self { x, y, weights: None, counts: None, clusters: None, is_sample: false })
    }

    /// Sets the weight of each row's loss. Only the ratios of the weights matter.
    ///
    /// # Errors
    /// If there is not exactly one weight per row, or a weight is outside \[0, 10¹⁴⁰\].
    pub fn weighted(self, weights: &'a [f64]) -> Result<Self, Error> {
        require_length("weights", self.y.len(), weights.len())?;
        validate_weights("weight", weights)?;
        Ok(Self { weights: omit_unit_weights(weights), ..self })
    }

    /// Sets frequency weights: row i represents `counts[i]` identical rows. Unlike weights, counts
    /// increase the sample size.
    ///
    /// # Errors
    /// If there is not exactly one count per row, or a count is outside \[0, 10¹⁴⁰\].
    pub fn counted(self, counts: &'a [f64]) -> Result<Self, Error> {
        require_length("counts", self.y.len(), counts.len())?;
        validate_weights("count", counts)?;
        Ok(Self { counts: omit_unit_weights(counts), ..self })
    }

    /// Sets cluster labels. The standard errors then allow dependence among the rows of a cluster.
    /// The coefficients do not change.
    ///
    /// # Errors
    /// If there is not exactly one label per row.
    pub fn clustered(self, labels: &'a [u64]) -> Result<Self, Error> {
        require_length("cluster labels", self.y.len(), labels.len())?;
        Ok(Self { clusters: Some(labels), ..self })
    }

    pub(crate) fn len(&self) -> usize {
        self.y.len()
    }

    /// The count of row `i`, which is 1 by default.
    #[inline(always)]
    pub(crate) fn frequency(&self, i: usize) -> f64 {
        self.counts.map_or(1.0, |counts| counts[i])
    }

    /// The weight of row `i` times its count.
    #[inline(always)]
    pub(crate) fn combined_weight(&self, i: usize) -> f64 {
        self.frequency(i) * self.weights.map_or(1.0, |weights| weights[i])
    }

    pub(crate) fn combined_weights(&self) -> Vec<f64> {
        match self.weights.or(self.counts) {
            None => vec![1.0; self.len()],
            Some(_) => (0..self.len()).map(|i| self.combined_weight(i)).collect(),
        }
    }

    /// The sum of the combined weights.
    pub(crate) fn total_weight(&self) -> f64 {
        (0..self.len()).map(|i| self.combined_weight(i)).sum()
    }
}

fn validate_weights(field: &'static str, weights: &[f64]) -> Result<(), Error> {
    match weights.iter().position(|weight| !(0.0..=MAX_WEIGHT).contains(weight)) {
        Some(i) => {
            Err(Error::Row { field, row: i + 1, value: weights[i], requirement: "from 0 to 1e140" })
        }
        None => Ok(()),
    }
}

/// `None` if every weight is 1, so that unit weights and no weights give bit-identical results.
fn omit_unit_weights(weights: &[f64]) -> Option<&[f64]> {
    weights.iter().any(|&weight| weight != 1.0).then_some(weights)
}

/// The owned counterpart of [`Data`].
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct OwnedData {
    pub x: MatrixBuf,
    pub y: Vec<f64>,
    pub weights: Vec<f64>,
    pub counts: Vec<f64>,
    /// The cluster labels. They are ignored unless every row has one.
    pub clusters: Vec<u64>,
    /// See [`Data::is_sample`].
    pub is_sample: bool,
}

impl OwnedData {
    pub fn new(column_count: usize) -> Self {
        Self {
            x: MatrixBuf::new(column_count, false),
            y: Vec::new(),
            weights: Vec::new(),
            counts: Vec::new(),
            clusters: Vec::new(),
            is_sample: false,
        }
    }

    /// Copies the rows of `data` at `row_indices`.
    pub fn select_rows(data: Data<'_>, row_indices: &[usize]) -> Self {
        let mut selection = Self { is_sample: data.is_sample, ..Self::new(data.x.columns()) };
        selection.append_rows(data, row_indices);
        selection
    }

    /// Copies the rows of `data` except those at `excluded_indices`, which must be ascending.
    pub fn without_rows(data: Data<'_>, excluded_indices: &[usize]) -> Self {
        let mut excluded = excluded_indices.iter().peekable();
        let retained = (0..data.len()).filter(|i| excluded.next_if_eq(&i).is_none());
        Self::select_rows(data, &Vec::from_iter(retained))
    }

    /// Appends the rows of `data` at `row_indices`.
    pub fn append_rows(&mut self, data: Data<'_>, row_indices: &[usize]) {
        self.x.adapt_layout_to(data.x);
        self.x.reserve(row_indices.iter().map(|&i| data.x.row(i).values.len()).sum());
        row_indices.iter().for_each(|&i| self.x.push(data.x.row(i)));
        self.append_row_attributes(data, row_indices.iter().copied());
    }

    /// Appends everything but the features.
    fn append_row_attributes(
        &mut self,
        data: Data<'_>,
        row_indices: impl Iterator<Item = usize> + Clone,
    ) {
        let weight = |i: usize| data.weights.map_or(1.0, |weights| weights[i]);
        self.y.extend(row_indices.clone().map(|i| data.y[i]));
        self.weights.extend(row_indices.clone().map(weight));
        self.counts.extend(row_indices.clone().map(|i| data.frequency(i)));
        if let Some(labels) = data.clusters {
            self.clusters.extend(row_indices.map(|i| labels[i]));
        }
    }

    /// Retains the rows whose entry in `keep_mask` is true. Rows beyond the mask are removed.
    pub fn retain(&mut self, keep_mask: &[bool]) {
        self.x.retain(keep_mask);
        self.y.retain_rows(keep_mask);
        self.weights.retain_rows(keep_mask);
        self.counts.retain_rows(keep_mask);
        self.clusters.retain_rows(keep_mask);
    }

    pub fn as_data(&self) -> Data<'_> {
        Data {
            x: self.x.matrix(),
            y: &self.y,
            weights: omit_unit_weights(&self.weights),
            counts: omit_unit_weights(&self.counts),
            clusters: (self.clusters.len() == self.y.len()).then_some(&self.clusters),
            is_sample: self.is_sample,
        }
    }

    /// Validates deserialised rows as [`Data`] does, and checks that they have `column_count` columns.
    pub fn validate(&self, column_count: usize) -> Result<(), Error> {
        let data = Data::new(self.x.as_validated_matrix()?, &self.y)?;
        data.weighted(&self.weights)?.counted(&self.counts)?;
        require_length("columns", column_count, data.x.columns())
    }
}

impl BatchBuffer for OwnedData {
    type View<'a> = Data<'a>;

    fn count_rows(data: Data<'_>) -> usize {
        data.len()
    }

    fn slice_rows(data: Self::View<'_>, range: Range<usize>) -> Self::View<'_> {
        Data {
            x: data.x.slice_rows(range.clone()),
            y: &data.y[range.clone()],
            weights: data.weights.and_then(|weights| omit_unit_weights(&weights[range.clone()])),
            counts: data.counts.and_then(|counts| omit_unit_weights(&counts[range.clone()])),
            clusters: data.clusters.map(|labels| &labels[range]),
            is_sample: data.is_sample,
        }
    }

    fn len(&self) -> usize {
        self.y.len()
    }

    fn as_view(&self) -> Data<'_> {
        self.as_data()
    }

    fn extend(&mut self, data: Data<'_>) {
        self.x.extend(data.x);
        self.append_row_attributes(data, 0..data.len());
    }

    fn clear(&mut self) {
        self.retain(&[]);
    }
}
