//! Formatting of counts and of untrusted text for error messages and warnings.

use std::borrow::Cow;
use std::fmt::Write;

/// Characters of a quoted cell. This keeps a message within about two terminal lines.
const MAX_QUOTED_LENGTH: usize = 60;
/// Names in a list. A table can have a million columns.
const MAX_LISTED_NAMES: usize = 60;

/// Quotes text from a file, truncated to 60 characters and with control characters escaped.
pub fn quote_text(text: impl AsRef<[u8]>) -> String {
    let text = String::from_utf8_lossy(text.as_ref());
    let mut truncated: String = text.chars().take(MAX_QUOTED_LENGTH).collect();
    if truncated.len() < text.len() {
        truncated.push('…');
    }
    format!("{truncated:?}")
}

/// Formats up to 60 `names` as a quoted, comma-separated list.
pub fn format_names(names: &[String]) -> String {
    let listed = names.iter().take(MAX_LISTED_NAMES).map(quote_text).collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(MAX_LISTED_NAMES) {
        0 => listed,
        omitted_count => format!("{listed} and {omitted_count} more"),
    }
}

/// Formats `count` with a regular `noun`: "1 row", "2 rows".
pub fn format_count(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Reports that the columns `names` are not features. `description` follows the word "columns".
pub fn format_excluded_columns(names: &[String], description: &str) -> String {
    format!(
        "excluded {} {description}: {}",
        format_count(names.len() as u64, "column"),
        format_names(names)
    )
}

/// Replaces the characters that a terminal would interpret with `\uXXXX`, which is also their JSON
/// escape: C0 and C1 controls other than tab and line feed, DEL, and bidirectional controls.
pub fn escape_control_characters(text: &str) -> Cow<'_, str> {
    let needs_escape = |character: char| match character {
        '\t' | '\n' => false,
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
            true
        }
        _ => character.is_control(),
    };
    if !text.contains(needs_escape) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if needs_escape(character) {
            // Writing to a `String` cannot fail.
            let _ = write!(escaped, "\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    Cow::Owned(escaped)
}
