//! The saved record of a [`MatrixBuf`].
//!
//! Format 3 has the fields of [`MatrixRecord`]. Formats 1 and 2 had two records, which are still
//! read:
//!
//! | record | fields |
//! |---|---|
//! | an estimator's rows | `columns`, `values`, `row_starts` (empty if dense), `indices` |
//! | a reader's rows | `width`, `rows`, `values`, `pattern: { starts, columns }` (null if dense) |

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::buffer::MatrixBuf;

/// A matrix in row-major order. It borrows, so that saving copies no values.
#[derive(Serialize)]
struct MatrixRecord<'a> {
    row_count: usize,
    column_count: usize,
    values: &'a [f64],
    /// `None` for a dense matrix.
    sparsity: Option<SparsityRecord<&'a [usize], &'a [u32]>>,
}

/// The index arrays of the compressed sparse row layout.
#[derive(Serialize, Deserialize)]
struct SparsityRecord<Starts, Indices> {
    #[serde(alias = "starts")]
    row_starts: Starts,
    #[serde(alias = "columns")]
    column_indices: Indices,
}

/// The union of the fields of all formats. An untagged enum would buffer every value at four times
/// its size.
#[derive(Deserialize)]
struct AnyFormatRecord {
    #[serde(alias = "rows")]
    row_count: Option<usize>,
    #[serde(alias = "columns", alias = "width")]
    column_count: usize,
    values: Vec<f64>,
    #[serde(alias = "pattern")]
    sparsity: Option<SparsityRecord<Vec<usize>, Vec<u32>>>,
    #[serde(default, rename = "row_starts")]
    legacy_row_starts: Vec<usize>,
    #[serde(default, rename = "indices")]
    legacy_indices: Vec<u32>,
}

impl AnyFormatRecord {
    /// Returns a description of the inconsistency if the arrays do not match the shape.
    fn into_buffer(self) -> Result<MatrixBuf, String> {
        let Self { row_count, column_count, values, sparsity, legacy_row_starts, legacy_indices } =
            self;
        let legacy_sparsity = (!legacy_row_starts.is_empty()).then_some(SparsityRecord {
            row_starts: legacy_row_starts,
            column_indices: legacy_indices,
        });
        let value_count = values.len();
        let Some(SparsityRecord { row_starts, column_indices }) = sparsity.or(legacy_sparsity)
        else {
            let row_count = row_count.or(value_count.checked_div(column_count)).unwrap_or(0);
            if row_count.checked_mul(column_count) != Some(value_count) {
                return Err(format!(
                    "{value_count} values do not fill {row_count} rows of {column_count} columns"
                ));
            }
            return Ok(MatrixBuf { row_count, column_count, values, ..MatrixBuf::default() });
        };
        let row_count = row_count.unwrap_or(row_starts.len().saturating_sub(1));
        if row_starts.first() != Some(&0)
            || row_starts.len() - 1 != row_count
            || !row_starts.is_sorted()
            || row_starts[row_count] != value_count
        {
            return Err(format!(
                "row_starts must ascend from 0 to {value_count} and delimit {row_count} rows"
            ));
        }
        if column_indices.len() != value_count {
            let index_count = column_indices.len();
            return Err(format!("{index_count} column indices for {value_count} values"));
        }
        if let Some(index) = column_indices.iter().find(|&&index| index as usize >= column_count) {
            return Err(format!("column index {index} must be below column_count {column_count}"));
        }
        Ok(MatrixBuf {
            row_count,
            column_count,
            values,
            is_sparse: true,
            row_starts,
            column_indices,
        })
    }
}

impl Serialize for MatrixBuf {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let record = MatrixRecord {
            row_count: self.row_count,
            column_count: self.column_count,
            values: &self.values,
            sparsity: self.is_sparse.then_some(SparsityRecord {
                row_starts: &self.row_starts[..],
                column_indices: &self.column_indices[..],
            }),
        };
        record.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for MatrixBuf {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        AnyFormatRecord::deserialize(deserializer)?
            .into_buffer()
            .map_err(|reason| D::Error::custom(format!("invalid saved matrix: {reason}")))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json, to_value};

    use super::*;

    fn build_example(is_sparse: bool) -> MatrixBuf {
        let mut buffer = MatrixBuf::new(2, is_sparse);
        buffer.push_entries([(1, 5.0)]);
        buffer.push_slices([&[2.0][..], &[7.0]]);
        buffer
    }

    #[test]
    fn all_formats_deserialize_to_the_same_matrix() {
        let dense = [0.0, 5.0, 2.0, 7.0];
        let values = [5.0, 2.0, 7.0];
        let starts = [0, 1, 3];
        let indices = [1, 0, 1];
        let dense_records = [
            json!({"row_count": 2, "column_count": 2, "values": dense, "sparsity": null}),
            json!({"columns": 2, "values": dense, "row_starts": [], "indices": []}),
            json!({"width": 2, "rows": 2, "values": dense, "pattern": null}),
        ];
        let sparse_records = [
            json!({"row_count": 2, "column_count": 2, "values": values,
                "sparsity": {"row_starts": starts, "column_indices": indices}}),
            json!({"columns": 2, "values": values, "row_starts": starts, "indices": indices}),
            json!({"width": 2, "rows": 2, "values": values,
                "pattern": {"starts": starts, "columns": indices}}),
        ];
        for (is_sparse, records) in [(false, dense_records), (true, sparse_records)] {
            let expected = build_example(is_sparse);
            assert_eq!(to_value(&expected).unwrap(), records[0]);
            for record in records {
                assert_eq!(from_value::<MatrixBuf>(record).unwrap(), expected);
            }
        }
    }

    #[test]
    fn row_count_survives_without_columns() {
        let mut buffer = MatrixBuf::new(0, false);
        buffer.push_entries([]);
        assert_eq!(from_value::<MatrixBuf>(to_value(&buffer).unwrap()).unwrap().row_count(), 1);
    }

    #[test]
    fn inconsistent_records_are_rejected() {
        let cases: [(bool, &str, Value, &str); 4] = [
            (false, "/row_count", json!(3), "4 values do not fill 3 rows of 2 columns"),
            (true, "/sparsity/row_starts", json!([0, 4, 3]), "must ascend from 0 to 3"),
            (true, "/sparsity/column_indices", json!([1, 0]), "2 column indices for 3 values"),
            (true, "/column_count", json!(1), "column index 1 must be below column_count 1"),
        ];
        for (is_sparse, pointer, value, expected) in cases {
            let mut record = to_value(build_example(is_sparse)).unwrap();
            *record.pointer_mut(pointer).unwrap() = value;
            let message = from_value::<MatrixBuf>(record).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}
