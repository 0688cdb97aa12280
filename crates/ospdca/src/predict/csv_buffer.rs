//! The CSV output of `predict`.

#[derive(Default)]
pub struct CsvBuffer {
    bytes: Vec<u8>,
    /// The offset in `bytes` of the current line.
    line_start: usize,
    line_cell_count: usize,
}

impl CsvBuffer {
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Appends `cell` verbatim, with a leading `'` if a spreadsheet would evaluate it as a formula.
    pub fn push_text(&mut self, cell: &str) {
        let is_number = |cell: &str| cell.replace(',', ".").parse().is_ok_and(f64::is_finite);
        let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']) && !is_number(cell);
        let prefix = if is_formula { "'" } else { "" };
        // A spreadsheet may also split at semicolons and tabs, which would start a new cell.
        if cell.contains(['"', ',', ';', '\t', '\n', '\r']) {
            self.push_cell(format!("\"{prefix}{}\"", cell.replace('"', "\"\"")).as_bytes());
        } else {
            self.push_cell(prefix.as_bytes());
            self.bytes.extend_from_slice(cell.as_bytes());
        }
    }

    /// Appends the shortest decimal that round-trips, or an empty cell for NaN.
    pub fn push_number(&mut self, value: f64) {
        let mut digits = zmij::Buffer::new();
        self.push_cell(if value.is_nan() { b"" } else { digits.format(value).as_bytes() });
    }

    /// Appends 1, 0, or an empty cell for `None`.
    pub fn push_flag(&mut self, flag: Option<bool>) {
        self.push_cell(flag.map_or(b"", |flag| if flag { b"1" } else { b"0" }));
    }

    pub fn end_line(&mut self) {
        // CSV readers skip a blank line, which would shift every later row.
        if self.bytes.len() == self.line_start {
            self.bytes.extend_from_slice(b"\"\"");
        }
        self.bytes.push(b'\n');
        self.line_start = self.bytes.len();
        self.line_cell_count = 0;
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.line_start = 0;
    }

    fn push_cell(&mut self, bytes: &[u8]) {
        if self.line_cell_count > 0 {
            self.bytes.push(b',');
        }
        self.line_cell_count += 1;
        self.bytes.extend_from_slice(bytes);
    }
}
