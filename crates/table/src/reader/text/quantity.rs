//! Recognizes numbers with a unit, a flag or a bound, such as `84 kg`, `3.5 p` and `<0.5`.

use crate::reader::number::is_numeric_text;

/// Characters of a unit or flag. `millimetres` and `kg per year` fit, and a sentence does not.
const MAX_SUFFIX_LENGTH: usize = 12;
const ORDINAL_SUFFIXES: [&str; 4] = ["st", "nd", "rd", "th"];
const PREFIX_SYMBOLS: &str = "<>≤≥~≈=*±";
const CURRENCY_SYMBOLS: &str = "$€£¥₹₩₽₺₪₫฿";
const PREFIX_WORDS: [&str; 16] = [
    "ca", "approx", "about", "est", "usd", "eur", "gbp", "chf", "jpy", "cny", "inr", "cad", "aud",
    "sek", "rs", "kr",
];

/// A number with text before or after it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantity<'a> {
    pub prefix: &'a str,
    pub number: &'a str,
    pub suffix: &'a str,
    /// Whether letters directly follow an integer. `84kg` has this form, but so has `12A`.
    pub resembles_code: bool,
}

impl<'a> Quantity<'a> {
    pub fn parse(cell: &'a str) -> Option<Self> {
        let (before, number, after) = split_at_number(cell)?;
        let prefix = before.trim();
        let is_fractional = has_decimal_mark(number);
        // `E 12.5` has a flag, whereas `E12.5` and `E 12` are codes.
        let is_flag = is_fractional && prefix.chars().count() == 1 && before.ends_with(' ');
        if !(prefix.is_empty() || is_flag || is_numeric_prefix(prefix)) {
            return None;
        }
        let suffix = parse_suffix(after)?;
        let resembles_code = !is_fractional && after.starts_with(char::is_alphabetic);
        is_numeric_text(number).then_some(Self { prefix, number, suffix, resembles_code })
    }
}

pub fn has_decimal_mark(number: &str) -> bool {
    number.contains(['.', ','])
}

/// Splits `cell` into the text before its first number, that number, and the text after it.
fn split_at_number(cell: &str) -> Option<(&str, &str, &str)> {
    let before = &cell[..cell.find(|character: char| character.is_ascii_digit())?];
    let mut end = before.len();
    // The point in `ca.5` ends an abbreviation.
    let without_point =
        before.strip_suffix('.').filter(|text| !text.ends_with(char::is_alphabetic));
    let before = without_point.unwrap_or(before);
    let before = before.strip_suffix(['-', '−', '+']).unwrap_or(before);
    loop {
        end += match &cell.as_bytes()[end..] {
            [b'0'..=b'9', ..] => 1,
            [b'.' | b',' | b' ' | b'\'' | b'e' | b'E', b'0'..=b'9', ..] => 2,
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => 3,
            _ => return Some((before, &cell[before.len()..end], &cell[end..])),
        };
    }
}

fn is_numeric_prefix(prefix: &str) -> bool {
    let word = prefix.trim_end_matches('.');
    prefix.chars().all(|character| PREFIX_SYMBOLS.contains(character))
        || prefix.ends_with(|character| CURRENCY_SYMBOLS.contains(character))
        || PREFIX_WORDS.iter().any(|known| word.eq_ignore_ascii_case(known))
}

/// The unit or flag in `text`, which follows a number. An uncertainty or a footnote, as in
/// `3.5 ± 0.2` and `120[3]`, is represented by its opening symbol.
fn parse_suffix(text: &str) -> Option<&str> {
    let has_digit = |text: &str| text.contains(|character: char| character.is_ascii_digit());
    let suffix = text.trim();
    let opening = ["±", "+/-", "(", "["].into_iter().find(|opening| suffix.starts_with(opening));
    if opening.is_some() && has_digit(suffix) {
        return opening;
    }
    let is_unit = suffix.chars().count() <= MAX_SUFFIX_LENGTH
        // A final digit may be an exponent, as in `84m2` and `9.8 m/s^2`, but not in `2024Q2`.
        && !has_digit(suffix.strip_suffix(['2', '3']).filter(|base| text != suffix || base.ends_with(['m', '^'])).unwrap_or(suffix))
        && !ORDINAL_SUFFIXES.iter().any(|ordinal| text.starts_with(ordinal) && !text[2..].starts_with(char::is_alphabetic))
        // These continue a file name, an e-mail address or a range.
        && !text.starts_with(['.', '_', '@', '-', ':'])
        // Several capitalized words are a name, as in `12 High St`.
        && !(suffix.contains(' ') && suffix.starts_with(char::is_uppercase));
    is_unit.then_some(suffix)
}

#[cfg(test)]
mod tests {
    use super::Quantity;

    #[test]
    fn quantities_are_split_into_number_and_affixes() {
        for (cell, expected) in [
            ("84 kg", ["", "84", "kg"]),
            ("-3.5e-2p", ["", "-3.5e-2", "p"]),
            ("<.5", ["<", ".5", ""]),
            ("USD 1,200", ["USD", "1,200", ""]),
            ("1 234 m2", ["", "1 234", "m2"]),
            ("3.5 ± 0.2", ["", "3.5", "±"]),
        ] {
            let Quantity { prefix, number, suffix, .. } = Quantity::parse(cell).unwrap();
            assert_eq!([prefix, number, suffix], expected);
        }
        for cell in [
            "4th",
            "5th grade",
            "id17",
            "10-19",
            "12 High St",
            "1.2.3",
            "7.jpg",
            "Site 3",
            "3f2a",
            "(0,5]",
        ] {
            assert_eq!(Quantity::parse(cell), None, "{cell}");
        }
    }
}
