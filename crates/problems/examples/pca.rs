//! Finds the first principal component of data with a few outliers, in memory and on a stream.

use dca_core::Generator;
use dca_core::rand::{RngExt, SeedableRng};
use problems::pca::{Pca, Sparsity};
use problems::{Error, Matrix};
use rand_distr::StandardNormal;

const COLUMN_COUNT: usize = 6;

fn main() -> Result<(), Error> {
    // The first two columns share a factor. In 1% of the rows, the last column is an outlier.
    let mut rng = Generator::seed_from_u64(0);
    let mut values = Vec::new();
    for row_index in 0..50_000 {
        let [factor, mut row @ ..] =
            [(); COLUMN_COUNT + 1].map(|()| rng.sample::<f64, _>(StandardNormal));
        row[0] += 2.0 * factor;
        row[1] += 2.0 * factor;
        if row_index % 100 == 0 {
            row[COLUMN_COUNT - 1] = 9999.0;
        }
        values.extend(row);
    }
    let data = Matrix::new(&values, COLUMN_COUNT)?;

    let robust = Pca { robust: true, ..Pca::new(1) };
    let sparse = Pca { sparsity: Sparsity::Nonzeros(2), ..robust.clone() };
    let mut stream = robust.online(COLUMN_COUNT)?;
    for chunk in values.chunks(1000 * COLUMN_COUNT) {
        stream.push(Matrix::new(chunk, COLUMN_COUNT)?)?;
    }
    for (name, model) in [
        ("plain", Pca::new(1).fit(data)?),
        ("robust", robust.fit(data)?),
        ("robust, streamed", stream.model()?),
        ("robust and sparse", sparse.fit(data)?),
    ] {
        let component = model.components().values();
        let variance_ratio = model.explained_variance_ratio()[0];
        println!("{name:<18} {component:6.3?}  {:.0}% of the variance", 100.0 * variance_ratio);
    }
    Ok(())
}
