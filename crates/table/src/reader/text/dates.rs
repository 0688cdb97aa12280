//! Recognizes dates and times.

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
/// The length of the shortest abbreviation of a month, such as `Jan`.
const MIN_MONTH_LENGTH: usize = 3;

/// Whether `cell` is a date or a time, such as `2024-01-31T09:30`, `1/2/24`, `Jan 2024` or `9:30`.
pub fn is_date(cell: &str) -> bool {
    let split_runs = |predicate: fn(char) -> bool| {
        cell.split(move |character| !predicate(character)).filter(|run| !run.is_empty())
    };
    // Each field is a pair of its digit count and its value.
    let mut fields = split_runs(|character| character.is_ascii_digit())
        .map(|digits| (digits.len(), digits.parse().unwrap_or(0)));
    let after_digits = cell.trim_start_matches(|character: char| character.is_ascii_digit());
    let separator = after_digits.chars().next().filter(|_| after_digits.len() < cell.len());
    match ([(); 3].map(|()| fields.next()), separator) {
        ([None, ..], _) => false,
        ([Some((1 | 2, 0..=24)), Some((2, 0..60)), _], Some(':'))
        | ([Some((4, 1000..3000)), Some((1 | 2, 1..=12)), _], Some('-' | '/'))
        | ([Some((4, 1000..3000)), Some((1 | 2, 1..=12)), Some(_)], Some('.'))
        | ([Some((1 | 2, 1..=12)), Some((4, 1000..3000)), None], Some('-' | '/'))
        | (
            [Some((1 | 2, 1..=31)), Some((1 | 2, 1..=31)), Some((2 | 4, _))],
            Some('-' | '/' | '.'),
        ) => true,
        _ => split_runs(char::is_alphabetic).any(is_month),
    }
}

pub fn is_month(word: &str) -> bool {
    let starts_with_word = |month: &&str| {
        month.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
    };
    word.len() >= MIN_MONTH_LENGTH && MONTHS.iter().any(starts_with_word)
}

#[cfg(test)]
mod tests {
    use super::is_date;

    #[test]
    fn dates_are_distinguished_from_levels() {
        let dates =
            "2024-01-31|2024-01-31T09:30:00Z|1/2/24|31.01.2024|Jan 12, 2024|3-Sept|9:30|2024/01";
        assert!(dates.split('|').all(is_date));
        assert!(!"May|10-19|1.2.3|A1|2019-20|4|Marker 7|1200.5 p|1:2".split('|').any(is_date));
    }
}
