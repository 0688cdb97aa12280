//! A temporary directory to run the command in, and deterministic test tables.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::thread;
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

pub struct TestDirectory(TempDir);

impl TestDirectory {
    /// A temporary directory that contains the fixtures.
    pub fn new() -> Self {
        let directory = Self(TempDir::new().unwrap());
        let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/fixtures");
        for file in fs::read_dir(fixtures).unwrap().map(Result::unwrap) {
            directory.write(file.file_name().to_str().unwrap(), fs::read(file.path()).unwrap());
        }
        directory
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// `ospdca` with whitespace-separated `arguments`, and all three standard streams piped.
    pub fn build_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ospdca"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run_command(&self, arguments: &str) -> Output {
        self.build_command(arguments).output().unwrap()
    }

    /// The standard output of a run that must succeed.
    pub fn run_for_stdout(&self, arguments: &str) -> String {
        let output = self.run_command(arguments);
        assert!(output.status.success(), "{arguments}: {}", decode_utf8(&output.stderr));
        decode_utf8(&output.stdout)
    }

    pub fn run_for_json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run_for_stdout(&format!("{arguments} --json"))).unwrap()
    }

    /// The standard error of a run that must succeed.
    pub fn run_for_stderr(&self, arguments: &str) -> String {
        let output = self.run_command(arguments);
        assert!(output.status.success(), "{arguments}: {}", decode_utf8(&output.stderr));
        decode_utf8(&output.stderr)
    }

    /// The standard error of a run that must exit with code 1.
    pub fn run_for_error(&self, arguments: &str) -> String {
        let output = self.run_command(arguments);
        assert_eq!(output.status.code(), Some(1), "{arguments}: {}", decode_utf8(&output.stderr));
        decode_utf8(&output.stderr)
    }

    /// Each command with its output, and its exit code unless that is 0.
    pub fn record_transcript(&self, commands: &[&str]) -> String {
        let record_command = |arguments: &&str| {
            let Output { status, stdout, stderr } = self.run_command(arguments);
            let code =
                status.code().filter(|&code| code != 0).map(|code| format!("[exit {code}]\n"));
            format!(
                "$ ospdca {arguments}\n{}{}{}\n",
                decode_utf8(&stdout),
                decode_utf8(&stderr),
                code.unwrap_or_default()
            )
        };
        commands.iter().map(record_command).collect()
    }

    /// The JSON header of a checkpoint.
    pub fn read_checkpoint_header(&self, name: &str) -> Value {
        serde_json::from_slice(self.read(name).split(|&byte| byte == b'\n').next().unwrap())
            .unwrap()
    }
}

/// Polls until `condition` holds. Fails if `child` exits first.
#[track_caller]
pub fn wait_until(child: &mut Child, condition: impl Fn() -> bool) {
    while !condition() {
        assert_eq!(child.try_wait().unwrap(), None, "the command exited early");
        thread::sleep(Duration::from_millis(5));
    }
}

pub fn decode_utf8(bytes: &[u8]) -> String {
    String::from_utf8(bytes.to_vec()).unwrap()
}

pub const CSV_HEADER: &str = "y,a,b,c\n";

/// The rows in `range` of an unbounded table with y = 1 + 2a − 3b + noise, without its header.
pub fn generate_rows(range: std::ops::Range<u64>) -> String {
    let format_row = |index: u64| {
        let [a, b, c, noise] = [0, 1, 2, 3].map(|column| generate_uniform(4 * index + column));
        format!("{:.4},{:.4},{:.4},{c:.4}\n", 1.0 + 6.0 * a - 6.0 * b + noise, 3.0 * a, 2.0 * b)
    };
    range.map(format_row).collect()
}

pub fn generate_table(range: std::ops::Range<u64>) -> String {
    CSV_HEADER.to_owned() + &generate_rows(range)
}

/// The rows in `range` of a table with y = 2·size + 5·[town is Lyon] − 3·[Graz] + noise. Half the shops are
/// in Oslo, and a fifth lack their age, which has no effect.
pub fn generate_shop_table(range: std::ops::Range<u64>) -> String {
    let format_row = |index: u64| {
        let [size, age, noise] = [0, 1, 2].map(|column| generate_uniform(3 * index + column));
        let (town, effect) =
            [("Lyon", 5.0), ("Oslo", 0.0), ("Graz", -3.0), ("Oslo", 0.0)][index as usize % 4];
        let age = if index % 5 == 3 { String::new() } else { format!("{age:.3}") };
        format!("{:.4},{town},{size:.4},{age}\n", 2.0 * size + effect + 0.01 * noise)
    };
    "y,town,size,age\n".to_owned() + &range.map(format_row).collect::<String>()
}

/// SplitMix64, scaled to [−1, 1).
pub fn generate_uniform(index: u64) -> f64 {
    let mut bits = (index + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    (bits ^ (bits >> 31)) as i64 as f64 / 2f64.powi(63)
}

pub const REGRESS_COMMAND: &str = "regress t.csv --target y";

/// A fit of `t.csv` by each subcommand.
pub const FIT_COMMANDS: [&str; 2] = [REGRESS_COMMAND, "pca t.csv --components 2"];

pub fn extract_numbers(values: &Value) -> Vec<f64> {
    let to_number = |value: &Value| value.as_f64().unwrap();
    match values {
        Value::Object(values) => values.values().map(to_number).collect(),
        values => values.as_array().unwrap().iter().map(to_number).collect(),
    }
}

#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    let is_close = actual.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(
        is_close && actual.len() == expected.len(),
        "{actual:?} is not within {tolerance} of {expected:?}"
    );
}
