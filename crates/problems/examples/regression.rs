//! Sparse median regression on data with outliers, in memory and then on a stream with a change point.

use std::ops::Range;

use problems::regression::{Data, Regression};
use problems::{Error, Matrix};

const COLUMN_COUNT: usize = 8;
const CHUNK_ROW_COUNT: u32 = 50_000;

/// The features and responses of y = 5 + 2·x₁ + `slope`·x₄ + noise. One row in 20 is a gross outlier.
fn generate_rows(row_indices: Range<u32>, slope: f64) -> (Vec<f64>, Vec<f64>) {
    let sinusoid = |i: u32, j: usize| (f64::from(i) * (j as f64 + 1.5).sqrt()).sin();
    let noise = |i: u32| if i.is_multiple_of(20) { 1e4 } else { 0.1 * sinusoid(i, COLUMN_COUNT) };
    let x = row_indices.clone().flat_map(|i| (0..COLUMN_COUNT).map(move |j| sinusoid(i, j)));
    let y = row_indices.map(|i| 5.0 + 2.0 * sinusoid(i, 0) + slope * sinusoid(i, 3) + noise(i));
    (x.collect(), y.collect())
}

fn main() -> Result<(), Error> {
    let (x, y) = generate_rows(0..2000, -3.0);
    let model = Regression::default().fit(Data::new(Matrix::new(&x, COLUMN_COUNT)?, &y)?)?;
    println!("in memory: {:.2} + {:.2?} ({})", model.intercept, model.coefficients, model.status);

    let mut stream = Regression::default().online(COLUMN_COUNT)?;
    for (chunk_index, slope) in (0..).zip([-3.0, -3.0, 1.0, 1.0]) {
        let first_row = CHUNK_ROW_COUNT * chunk_index;
        let (x, y) = generate_rows(first_row..first_row + CHUNK_ROW_COUNT, slope);
        stream.push(Data::new(Matrix::new(&x, COLUMN_COUNT)?, &y)?)?;
        let model = stream.model()?;
        println!("{:>6} rows: {:.2} + {:.2?}", model.rows, model.intercept, model.coefficients);
    }
    Ok(())
}
