//! The levels of a categorical column, and the lookup of a spelling among them.

use foldhash::{HashMap, HashMapExt};

use super::settings::MAX_LEVELS;
use super::spelling::{fold_case, fold_word_case, normalize_spelling};

/// Which differences of case are ignored when a spelling is matched to a level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CaseFolding {
    /// Those in words.
    Words,
    /// All of them, as in format 2.
    All,
}

#[derive(Clone, Debug)]
pub struct Level {
    pub name: String,
    /// The other spellings that occurred in the training rows.
    pub variants: Vec<String>,
    /// The index of the level's indicator, or `None` for the reference level.
    pub feature: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Levels {
    levels: Vec<Level>,
    /// The level index of each name and each recorded variant.
    by_spelling: HashMap<String, usize>,
    /// The indices of the levels that have the same [`fold_case`].
    by_folded_name: HashMap<String, Vec<usize>>,
}

impl Levels {
    pub fn with_reference(reference: Option<String>) -> Self {
        let mut levels = Self::default();
        if let Some(name) = reference {
            levels.add_level(name, None);
        }
        levels
    }

    pub fn as_slice(&self) -> &[Level] {
        &self.levels
    }

    pub fn reference(&self) -> Option<&str> {
        self.levels.first().filter(|level| level.feature.is_none()).map(|level| &*level.name)
    }

    /// The index of the level that has exactly `spelling` as its name or as a recorded variant.
    pub fn find_exact(&self, spelling: &str) -> Option<usize> {
        self.by_spelling.get(spelling).copied()
    }

    /// The index of the level of which `spelling` is a variant.
    pub fn find_similar(&self, spelling: &str, case_folding: CaseFolding) -> Option<usize> {
        let candidates = self.by_folded_name.get(&fold_case(spelling))?;
        let matches = |index: usize, make_key: fn(&str) -> String| {
            let Level { name, variants, .. } = &self.levels[index];
            let key = make_key(spelling);
            make_key(name) == key || variants.iter().any(|variant| make_key(variant) == key)
        };
        match (candidates.as_slice(), case_folding) {
            (&[index], CaseFolding::All) => Some(index),
            (&[index], CaseFolding::Words) => matches(index, fold_word_case).then_some(index),
            // Case already distinguishes these levels, so it must match.
            _ => candidates.iter().copied().find(|&index| matches(index, normalize_spelling)),
        }
    }

    /// Adds a level whose `name` is not yet a known spelling.
    pub fn add_level(&mut self, name: String, feature: Option<usize>) {
        let index = self.levels.len();
        self.by_folded_name.entry(fold_case(&name)).or_default().push(index);
        self.by_spelling.insert(name.clone(), index);
        self.levels.push(Level { name, variants: Vec::new(), feature });
    }

    /// Records `spelling` as a variant of the level at `index`. At most [`MAX_LEVELS`] variants are
    /// recorded, to bound the memory of a stream; further ones still match by `find_similar`.
    pub fn add_variant(&mut self, index: usize, spelling: &str) {
        let variant_count = self.by_spelling.len() - self.levels.len();
        if variant_count < MAX_LEVELS && self.find_exact(spelling).is_none() {
            self.by_spelling.insert(spelling.to_owned(), index);
            self.levels[index].variants.push(spelling.to_owned());
        }
    }

    pub fn renumber_features(&mut self, renumber: impl Fn(Option<usize>) -> Option<usize>) {
        for level in &mut self.levels {
            level.feature = renumber(level.feature);
        }
    }

    /// Each recorded variant, with the name of its level.
    pub fn variants(&self) -> impl Iterator<Item = (&str, &str)> {
        (self.levels.iter())
            .flat_map(|level| level.variants.iter().map(|variant| (&**variant, &*level.name)))
    }

    /// The names of the levels that differ from another level only in case.
    pub fn list_case_sensitive_names(&self) -> Vec<String> {
        let mut groups: Vec<_> =
            self.by_folded_name.values().filter(|indices| indices.len() > 1).collect();
        groups.sort_unstable();
        groups.into_iter().flatten().map(|&index| self.levels[index].name.clone()).collect()
    }
}

/// The spellings of one level in the training rows.
pub struct SpellingGroup<'a> {
    /// The most frequent spelling.
    pub name: &'a str,
    pub variants: Vec<&'a str>,
    pub frequency: f64,
}

/// Groups `(spelling, frequency)` pairs into levels, sorted by numeric value and then by name. The
/// result does not depend on the order of the pairs.
pub fn group_spellings<'a>(
    spellings: impl Iterator<Item = (&'a str, f64)>,
) -> Vec<SpellingGroup<'a>> {
    let mut keyed: Vec<_> = spellings
        .map(|(spelling, frequency)| {
            let key = fold_case(spelling);
            (key.parse().unwrap_or(f64::INFINITY), key, spelling, frequency)
        })
        .collect();
    keyed.sort_unstable_by(|a, b| {
        (a.0.total_cmp(&b.0).then_with(|| a.1.cmp(&b.1)))
            .then_with(|| b.3.total_cmp(&a.3).then_with(|| a.2.cmp(b.2)))
    });

    let mut groups: Vec<SpellingGroup> = Vec::new();
    for similar in keyed.chunk_by(|a, b| a.1 == b.1) {
        // Case is significant if it is all that varies in the column, or if it varies in a code:
        // `cDE` shows that `CDE` and `cde` are not one word.
        let is_case_sensitive = similar.len() == keyed.len()
            || similar.array_windows().any(|[a, b]| fold_word_case(a.2) != fold_word_case(b.2));
        let mut group_indices = HashMap::new();
        for (_, folded, name, frequency) in similar {
            let key = if is_case_sensitive { normalize_spelling(name) } else { folded.clone() };
            let index = *group_indices.entry(key).or_insert(groups.len());
            match groups.get_mut(index) {
                Some(group) => {
                    group.variants.push(name);
                    group.frequency += frequency;
                }
                None => {
                    groups.push(SpellingGroup { name, variants: Vec::new(), frequency: *frequency })
                }
            }
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::group_spellings;

    fn list_levels(spellings: &str) -> String {
        let groups = group_spellings(spellings.split('|').map(|spelling| (spelling, 1.0)));
        groups.iter().map(|group| group.name).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn only_variants_of_words_are_grouped() {
        assert_eq!(list_levels("yes|no|Yes|No"), "No|Yes");
        assert_eq!(list_levels("10|2.0|2"), "2|10");
        assert_eq!(list_levels("aa|Aa|AA|other|Other"), "AA|Aa|aa|Other");
        assert_eq!(list_levels("cde|CDE|cDE|x"), "CDE|cDE|cde|x");
        assert_eq!(list_levels("abc|ABC"), "ABC|abc");
    }
}
