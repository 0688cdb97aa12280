//! Identifies formats that the reader does not support, so that the error can name them.

use memchr::{memchr, memmem};

use super::error::ErrorKind;

/// The prefix in which a NUL byte marks a file as binary. A later one is part of an invalid cell.
const NUL_SEARCH_BYTES: usize = 1024;

/// The offset, the magic bytes and the name of each format. No table of text starts with these.
const SIGNATURES: &[(usize, &[u8], &str)] = &[
    (0, b"PAR1\x15", "Parquet"),
    (0, b"ARROW1\0", "Arrow (Feather)"),
    (0, b"FEA1\0", "Arrow (Feather)"),
    (0, b"\xff\xff\xff\xff", "Arrow stream"),
    (0, b"ORC\n\x06", "ORC"),
    (0, b"Obj\x01", "Avro"),
    (0, b"PK\x03\x04", "ZIP (Excel, OpenDocument, .npz or an archive)"),
    (0, b"\xd0\xcf\x11\xe0", "Excel 97-2003 (OLE)"),
    (0, b"<stata_dta>", "Stata"),
    (1, b"\x01\x01\0", "Stata"),
    (1, b"\x02\x01\0", "Stata"),
    (0, b"$FL2@(#)", "SPSS"),
    (0, b"$FL3@(#)", "SPSS"),
    (12, b"\xc2\xea\x81\x60", "SAS"),
    (0, b"HEADER RECORD*******", "SAS transport"),
    (0, b"X\n\0\0\0", "RDS"),
    (0, b"RDX2\nX\n", "RData"),
    (0, b"RDX3\nX\n", "RData"),
    (0, b"\x89HDF", "HDF5"),
    (0, b"CDF\x01", "NetCDF"),
    (0, b"CDF\x02", "NetCDF"),
    (0, b"MATLAB 5.0 MAT-file", "MATLAB"),
    (0, b"MATLAB 7.3 MAT-file", "MATLAB"),
    (0, b"%%MatrixMarket", "Matrix Market"),
    (0, b"\x80\x02", "Python pickle"),
    (0, b"\x80\x03", "Python pickle"),
    (0, b"\x80\x04", "Python pickle"),
    (0, b"\x80\x05", "Python pickle"),
    (0, b"SQLite format 3\0", "SQLite"),
    (0, b"%PDF-", "PDF"),
    (0, b"{\\rtf", "RTF"),
    (0, b"\x28\xb5\x2f\xfd", "zstd"),
    (0, b"\xfd7zXZ\0", "xz"),
    (4, b"1AY&SY", "bzip2"),
    (0, b"\x04\x22\x4d\x18", "LZ4"),
    (0, b"7z\xbc\xaf", "7-Zip"),
    (257, b"ustar\0", "tar"),
    (257, b"ustar  \0", "tar"),
];

/// Rejects a file whose first bytes have a known signature or a NUL byte. `prefix` may have any length.
pub fn reject_binary(prefix: &[u8]) -> Result<(), ErrorKind> {
    for &(offset, magic, name) in SIGNATURES {
        if prefix.get(offset..).is_some_and(|bytes| bytes.starts_with(magic)) {
            return Err(ErrorKind::UnsupportedFormat(name));
        }
    }
    match memchr(0, &prefix[..prefix.len().min(NUL_SEARCH_BYTES)]) {
        Some(offset) => Err(ErrorKind::Binary(offset)),
        None => Ok(()),
    }
}

/// Rejects JSON, XML and HTML, which would otherwise be split at their commas or spaces.
pub fn reject_markup(sample: &[u8]) -> Result<(), ErrorKind> {
    let sample = sample.trim_ascii();
    if is_json(sample) {
        Err(ErrorKind::UnsupportedFormat("JSON or JSON Lines"))
    } else if is_xml(sample) {
        Err(ErrorKind::UnsupportedFormat("XML or HTML"))
    } else {
        Ok(())
    }
}

/// A header such as `[kg],[m]`, a title such as `[Data]`, and one line of JSON metadata above a
/// table are not JSON.
fn is_json(sample: &[u8]) -> bool {
    let lines = sample.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii);
    let mut lines = lines.filter(|line| !line.is_empty());
    let Some(first_line) = lines.next() else { return false };
    let first_line = first_line.strip_suffix(b",").unwrap_or(first_line);
    let opens_value = match (sample[0], sample[1..].trim_ascii_start()) {
        (b'{', [b'"' | b'\'' | b'}', ..]) | (b'[', [b'[' | b'{' | b'"' | b']', ..]) => true,
        (b'[', [b'-' | b'0'..=b'9', ..] | [b'n', b'u', b'l', b'l', ..]) => {
            memchr(b']', first_line).is_none_or(|index| index + 1 == first_line.len())
        }
        _ => false,
    };
    let is_complete_value = matches!(first_line, [.., b'}' | b']']);
    opens_value && (!is_complete_value || lines.next().is_none_or(|line| b"{[]".contains(&line[0])))
}

/// A header such as `<TICKER>,<DATE>` has no closing tag, and is not XML.
fn is_xml(sample: &[u8]) -> bool {
    match sample {
        [b'<', b'?' | b'!', ..] => true,
        [b'<', next, ..] if next.is_ascii_alphabetic() => {
            memmem::find(sample, b"</").is_some() || memmem::find(sample, b"/>").is_some()
        }
        _ => false,
    }
}
