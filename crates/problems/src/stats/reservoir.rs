//! Sampling the rows of a stream in bounded memory.
//!
//! Each row has a key, and is in the sample while its key is below a threshold that only decreases
//! (bottom-k sampling). The caller's keys define the design: uniform draws give a uniform sample,
//! and draws scaled by a weight give a priority sample.

/// Storage for the rows of a [`Reservoir`], in arrival order.
pub trait RowStore {
    /// Retains row `i` if `keep_mask[i]`.
    fn retain_rows(&mut self, keep_mask: &[bool]);
}

impl<T> RowStore for Vec<T> {
    fn retain_rows(&mut self, keep_mask: &[bool]) {
        // `Vec::retain` would branch on each entry of the mask, which is random.
        let mut end = 0;
        for (index, &is_retained) in keep_mask.iter().enumerate().take(self.len()) {
            self.swap(end, index);
            end += usize::from(is_retained);
        }
        self.truncate(end);
    }
}

/// The rows of a stream whose key is strictly below a threshold.
#[derive(Clone, Debug, PartialEq)]
pub struct Reservoir<K, R> {
    keys: Vec<K>,
    threshold: K,
    rows: R,
}

impl<K: Copy + PartialOrd, R: RowStore> Reservoir<K, R> {
    /// An empty sample that stores its rows in the empty `rows`.
    pub fn new(threshold: K, rows: R) -> Self {
        Self::from_parts(Vec::new(), threshold, rows)
    }

    /// A sample of `rows`, with one key for each.
    pub fn from_parts(keys: Vec<K>, threshold: K, rows: R) -> Self {
        Self { keys, threshold, rows }
    }

    /// The number of rows in the sample.
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    /// Whether the sample has no rows.
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// The key of each row.
    pub fn keys(&self) -> &[K] {
        &self.keys
    }

    /// The keys, for a caller that ages or reweights rows. A row whose key reaches the threshold is
    /// evicted by the next [`lower_threshold`](Self::lower_threshold).
    pub fn keys_mut(&mut self) -> &mut [K] {
        &mut self.keys
    }

    /// The exclusive upper bound on the key of an admitted row.
    pub fn threshold(&self) -> K {
        self.threshold
    }

    /// The sampled rows.
    pub fn rows(&self) -> &R {
        &self.rows
    }

    /// The sampled rows, for changes that keep their number and order.
    pub fn rows_mut(&mut self) -> &mut R {
        &mut self.rows
    }

    /// Offers one row. If its `key` is below the threshold, `append` must add it to the store.
    /// Returns whether it was admitted.
    pub fn offer_row(&mut self, key: K, append: impl FnOnce(&mut R)) -> bool {
        let is_admitted = key < self.threshold;
        if is_admitted {
            self.keys.push(key);
            append(&mut self.rows);
        }
        is_admitted
    }

    /// Offers a batch with one key for each row. `append` receives the indices of the admitted rows,
    /// and must add those rows to the store. Returns the same indices.
    pub fn offer_batch(&mut self, keys: &[K], append: impl FnOnce(&mut R, &[usize])) -> Vec<usize> {
        let mut indices = Vec::from_iter(0..keys.len());
        indices.retain_rows(&mask_below(keys, self.threshold));
        self.keys.extend(indices.iter().map(|&index| keys[index]));
        append(&mut self.rows, &indices);
        indices
    }

    /// Whether each row would remain in the sample at this `threshold`.
    pub fn keep_mask(&self, threshold: K) -> Vec<bool> {
        mask_below(&self.keys, threshold)
    }

    /// Sets the `threshold`, which must not exceed the current one, and evicts the rows whose key is
    /// not below it.
    pub fn lower_threshold(&mut self, threshold: K) {
        self.threshold = threshold;
        self.retain_rows(&self.keep_mask(threshold));
    }

    /// Retains row `i` if `keep_mask[i]`, and leaves the threshold unchanged.
    pub fn retain_rows(&mut self, keep_mask: &[bool]) {
        if keep_mask.contains(&false) {
            self.keys.retain_rows(keep_mask);
            self.rows.retain_rows(keep_mask);
        }
    }
}

fn mask_below<K: Copy + PartialOrd>(keys: &[K], threshold: K) -> Vec<bool> {
    keys.iter().map(|&key| key < threshold).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sample_holds_the_rows_with_keys_below_the_threshold() {
        let mut reservoir = Reservoir::new(8, Vec::new());
        let labels = ["a", "b", "c", "d"];
        let admitted = reservoir.offer_batch(&[5, 8, 1, 7], |rows, indices| {
            rows.extend(indices.iter().map(|&index| labels[index]));
        });
        assert_eq!(admitted, [0, 2, 3]);

        reservoir.lower_threshold(7);
        assert!(!reservoir.offer_row(7, |rows| rows.push("e")));
        assert!(reservoir.offer_row(6, |rows| rows.push("f")));
        assert_eq!(reservoir.keys(), [5, 1, 6]);
        assert_eq!(reservoir.rows(), &["a", "c", "f"]);
    }
}
