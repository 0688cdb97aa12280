//! Working-set methods: solve on a subset of the columns or rows, and expand it until the excluded
//! ones satisfy the optimality conditions.

pub(super) mod columns;
pub(super) mod rows;
