//! Published data sets. `data/README.md` has their sources.

use crate::synthetic::DenseDataset;

fn parse_csv(text: &str) -> DenseDataset {
    let parse_row = |line: &str| Vec::from_iter(line.split(',').map(|cell| cell.parse().unwrap()));
    DenseDataset::from_rows(text.lines().skip(1).map(parse_row))
}

pub fn load_stackloss() -> DenseDataset {
    parse_csv(include_str!("../data/stackloss.csv"))
}

/// Food expenditure as the response, and income as the feature.
pub fn load_engel() -> DenseDataset {
    parse_csv(include_str!("../data/engel.csv")).map_rows(|row| [row[1], row[0]])
}
