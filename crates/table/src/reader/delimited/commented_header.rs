//! Finds column names in the comments directly above a table, as `numpy.savetxt` writes them.

use std::collections::HashSet;

use super::sample::TextSample;
use crate::reader::lines::Line;
use crate::reader::number::classify_cell;

/// Common unit symbols, which match exactly. Words such as `year` are column names too.
const UNIT_SYMBOLS: &str = "1 m km cm mm um µm nm ft in s sec ms us µs ns min h hr d yr kg g mg lb lbs \
    oz l L ml mL mol K C F degC deg rad Pa hPa kPa MPa bar mbar atm psi N kN J kJ eV keV MeV GeV W kW \
    MW kWh V mV kV A mA Ohm Hz kHz MHz GHz dB ppm ppb rpm mph mag Jy mJy pc kpc Mpc AU arcsec m2 m3";

pub struct CommentedHeader<'a> {
    pub names: Vec<String>,
    /// The comments of units or dashes below the names, from the top down.
    pub unit_lines: Vec<Line<'a>>,
}

/// The header among the comments directly above line `line_number`: the lowest one that names every
/// column and is not a line of units. If all look like units, it is the highest.
pub fn find_commented_header<'a>(
    sample: &TextSample<'a>,
    line_number: u64,
) -> Option<CommentedHeader<'a>> {
    let comments =
        &sample.comments[..sample.comments.partition_point(|line| line.number < line_number)];
    let mut header = None;
    for ((index, comment), expected_number) in
        comments.iter().enumerate().rev().zip((0..line_number).rev())
    {
        let text = comment.text.trim_ascii_start().strip_prefix(b"#");
        let Some(text) = text.filter(|_| comment.number == expected_number) else { break };
        let cells = sample.split_names(text);
        if cells.len() != sample.column_count {
            break;
        }
        let is_units = is_unit_line(&cells);
        let is_name =
            |cell: &String| !classify_cell(cell.as_bytes()).is_number() && !cell.ends_with(':');
        if cells.iter().all(is_name)
            && cells.iter().any(|cell| cell.contains(char::is_alphanumeric))
        {
            header = Some((cells, index));
        }
        if !is_units {
            break;
        }
    }
    header
        .map(|(names, index)| CommentedHeader { names, unit_lines: comments[index + 1..].to_vec() })
}

/// Whether more than half of the `cells` are unit symbols, compound or bracketed units, dashes, or
/// repeats of an earlier cell.
pub fn is_unit_line(cells: &[String]) -> bool {
    let mut seen: HashSet<&str> = UNIT_SYMBOLS.split_whitespace().collect();
    let unit_count = cells
        .iter()
        .filter(|cell| {
            !seen.insert(cell.as_str())
                || cell.starts_with(['(', '['])
                || cell.contains(['/', '^', '°', '%'])
                || !cell.contains(char::is_alphanumeric)
        })
        .count();
    2 * unit_count > cells.len()
}
