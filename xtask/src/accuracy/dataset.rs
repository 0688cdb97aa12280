//! Owned dense data, and the baseline settings that the studies share.

use anyhow::Result;
use problems::Matrix;
use problems::regression::{Data, Penalty, Regression};

pub struct Dataset {
    /// The features in row-major order.
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    pub column_count: usize,
}

impl Dataset {
    pub fn new(column_count: usize) -> Self {
        Self { x: Vec::new(), y: Vec::new(), column_count }
    }

    pub fn as_matrix(&self) -> Result<Matrix<'_>> {
        Ok(Matrix::new(&self.x, self.column_count)?)
    }

    pub fn as_data(&self) -> Result<Data<'_>> {
        Ok(Data::new(self.as_matrix()?, &self.y)?)
    }

    pub fn select_rows(&self, rows: impl Iterator<Item = usize> + Clone) -> Self {
        self.select_submatrix(rows, &Vec::from_iter(0..self.column_count))
    }

    pub fn select_submatrix(
        &self,
        rows: impl Iterator<Item = usize> + Clone,
        columns: &[usize],
    ) -> Self {
        let row_values = |i: usize| columns.iter().map(move |j| self.x[i * self.column_count + j]);
        Self {
            x: rows.clone().flat_map(row_values).collect(),
            y: rows.map(|i| self.y[i]).collect(),
            column_count: columns.len(),
        }
    }
}

pub fn unpenalized_settings() -> Regression {
    Regression { penalty: Penalty::None, ..Regression::default() }
}
