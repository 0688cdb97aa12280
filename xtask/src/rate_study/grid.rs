//! Measures every cell of the grid of families, dimensions and sample sizes.

use anyhow::Result;

use super::families::{GridCell, NamedFamily};
use super::options::{Options, sort_distinct};
use crate::report;

/// The cells in order of family, then d, then n.
pub fn measure(families: &[&NamedFamily], options: &Options) -> Result<Vec<GridCell>> {
    let dims = sort_distinct(options.dims.clone());
    let sizes = sort_distinct(options.sizes.clone());
    let work = families.len() * dims.iter().sum::<usize>() * sizes.iter().sum::<usize>();
    let progress = report::create_progress_bar("rates", work as u64);
    let mut cells = Vec::new();
    for family in families {
        let study = options.to_study(family.replicates);
        for &d in &dims {
            for &n in &sizes {
                cells.push((family.measure)(family.name, &study, d, n)?);
                progress.inc((d * n) as u64);
            }
        }
    }
    Ok(cells)
}

pub fn group_by_family(cells: &[GridCell]) -> impl Iterator<Item = &[GridCell]> {
    cells.chunk_by(|a, b| a.family == b.family)
}
