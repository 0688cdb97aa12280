//! The font, and the sanitizing and truncation of labels.

use std::sync::Once;

use plotters::prelude::*;

/// Backend pixels per figure unit. plotters has integer coordinates and does not antialias thick
/// lines, so a figure is drawn at this scale and then downsampled.
pub const OVERSAMPLING: u32 = 4;
const FONT_FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";
const TEXT_COLOR: RGBColor = RGBColor(0x22, 0x22, 0x22);
/// About the width of the narrowest glyph, in figure units. It bounds the text that is measured.
const MIN_GLYPH_WIDTH: usize = 2;

/// Converts a `length` in figure units to backend pixels.
pub fn to_pixels(length: f64) -> i32 {
    (length * f64::from(OVERSAMPLING)).round() as i32
}

/// The font at a size in figure units.
#[derive(Clone, Copy)]
pub struct Font(pub f64);

impl Font {
    pub fn to_style(self) -> TextStyle<'static> {
        static REGISTRATION: Once = Once::new();
        REGISTRATION.call_once(|| {
            // If the embedded font is invalid, drawing any text returns the error.
            let font = dejavu::sans::regular();
            let _ = plotters::style::register_font(FONT_FAMILY, FontStyle::Normal, font);
        });
        (FONT_FAMILY, self.0 * f64::from(OVERSAMPLING)).into_font().color(&TEXT_COLOR)
    }

    pub fn measure_width(self, text: &str) -> f64 {
        let pixel_width = self.to_style().font.box_size(text).map_or(0, |size| size.0);
        f64::from(pixel_width) / f64::from(OVERSAMPLING)
    }

    /// `text` as one printable line of at most `max_width` figure units.
    pub fn truncate_text(self, text: &str, max_width: f64) -> String {
        let mut characters: Vec<char> = text
            .chars()
            .map(|character| if is_printable(character) { character } else { ' ' })
            .collect();
        let max_half_length = max_width as usize / (2 * MIN_GLYPH_WIDTH);
        if characters.len() > 2 * max_half_length {
            characters.drain(max_half_length..characters.len() - max_half_length);
        }
        let mut line: String = characters.iter().collect();
        // The middle is removed, because column names often differ only at the end.
        while self.measure_width(&line) > max_width && !characters.is_empty() {
            characters.remove(characters.len() / 2);
            let (head, tail) = characters.split_at(characters.len().div_ceil(2));
            line = head.iter().chain(&['…']).chain(tail).collect();
        }
        line
    }
}

/// XML cannot represent control characters, U+FFFE or U+FFFF, and a bidirectional control would
/// reorder the text around it.
fn is_printable(character: char) -> bool {
    let is_bidirectional_control = matches!(
        character,
        '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}'
    );
    !(character.is_control()
        || is_bidirectional_control
        || matches!(character, '\u{FFFE}' | '\u{FFFF}'))
}
