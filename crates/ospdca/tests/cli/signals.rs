//! Runs that are interrupted by a signal, killed, or unable to write their output.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};
use std::thread;

use serde_json::Value;

use crate::support::{
    FIT_COMMANDS, TestDirectory, decode_utf8, generate_rows, generate_table, wait_until,
};

fn send_signal(signal: &str, child: &Child) {
    let kill = format!("kill -{signal} {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

/// Starts a run with this `disposition` for SIGHUP and SIGINT, regardless of the test runner's.
#[expect(unsafe_code)]
fn spawn_with_disposition(
    directory: &TestDirectory,
    disposition: libc::sighandler_t,
    arguments: &str,
) -> Child {
    // SAFETY: `signal` is async-signal-safe, so it may be called between fork and exec.
    unsafe {
        let set_disposition = move || {
            libc::signal(libc::SIGHUP, disposition);
            libc::signal(libc::SIGINT, disposition);
            Ok(())
        };
        directory.build_command(arguments).pre_exec(set_disposition).spawn().unwrap()
    }
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let directory = TestDirectory::new();
    let mut child = spawn_with_disposition(
        &directory,
        libc::SIG_IGN,
        "regress - --target y --report-every 300",
    );
    let mut pipe = child.stdin.take().unwrap();
    pipe.write_all(generate_table(0..300).as_bytes()).unwrap();
    let mut reports = BufReader::new(child.stdout.take().unwrap()).lines();
    reports.next().unwrap().unwrap();
    send_signal("HUP", &child);
    send_signal("INT", &child);
    pipe.write_all(generate_rows(300..400).as_bytes()).unwrap();
    drop(pipe);
    let final_report: Value = reports.next().unwrap().unwrap().parse().unwrap();
    assert!(child.wait().unwrap().success() && final_report["rows"] == 400);
}

#[test]
fn a_live_run_saves_its_model_and_locks_its_checkpoint() {
    let directory = TestDirectory::new();
    let arguments = "regress - --target y --checkpoint state --checkpoint-every 0 --save m";
    let mut child = directory.build_command(arguments).spawn().unwrap();
    child.stdin.as_ref().unwrap().write_all(generate_table(0..50).as_bytes()).unwrap();
    wait_until(&mut child, || directory.path("m").exists());
    directory.write("t.csv", generate_table(50..60));
    assert_eq!(directory.run_for_stdout("predict m t.csv").lines().count(), 11);
    let second_command = "regress t.csv --target y --resume state --checkpoint ./state";
    assert!(directory.run_for_error(second_command).contains("another run"));
    assert!(child.wait().unwrap().success());
    assert_eq!(directory.run_for_json(second_command)["rows"], 60);
    assert!(!directory.path(".state.lock").exists());
}

#[test]
fn a_signal_on_an_idle_pipe_saves_and_prints_everything() {
    for (signal, number) in [("HUP", 1), ("INT", 2), ("TERM", 15)] {
        let directory = TestDirectory::new();
        let arguments = "regress - --target y --report-every 300 --checkpoint state --save m";
        let mut child = spawn_with_disposition(&directory, libc::SIG_DFL, arguments);
        let mut pipe = child.stdin.take().unwrap();
        // The input stops in the middle of a number.
        pipe.write_all((generate_table(0..300) + "1,2,3,0.1").as_bytes()).unwrap();
        let mut reports = BufReader::new(child.stdout.take().unwrap()).lines();
        reports.next().unwrap().unwrap();
        send_signal(signal, &child);

        let final_report: Value = reports.next().unwrap().unwrap().parse().unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(number));
        assert_eq!(
            (final_report["rows"].as_u64(), final_report["status"].as_str()),
            (Some(300), Some("interrupted"))
        );
        assert_eq!(directory.read_checkpoint_header("state")["rows"], 300);
        directory.write("t.csv", generate_table(0..3));
        assert_eq!(directory.run_for_stdout("predict m t.csv").lines().count(), 4);
    }
}

/// Starts a run whose first write to standard output blocks while the returned socket lives. To the
/// run, a blocked report is indistinguishable from a fit that never returns.
fn spawn_with_blocked_stdout(directory: &TestDirectory, arguments: &str) -> (Child, UnixStream) {
    let (reader, mut writer) = UnixStream::pair().unwrap();
    writer.set_nonblocking(true).unwrap();
    while writer.write(&[0; 1024]).is_ok() {}
    writer.set_nonblocking(false).unwrap();
    (directory.build_command(arguments).stdout(OwnedFd::from(writer)).spawn().unwrap(), reader)
}

#[test]
fn a_stall_within_a_block_delays_neither_the_checkpoint_nor_a_signal() {
    for command in FIT_COMMANDS {
        let directory = TestDirectory::new();
        directory.write("t.csv", generate_table(0..500));
        let arguments =
            format!("{command} --report-every 300 --checkpoint state --checkpoint-every 0");
        let (mut child, _reader) = spawn_with_blocked_stdout(&directory, &arguments);
        wait_until(&mut child, || directory.path("state").exists());
        send_signal("TERM", &child);
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.signal(), Some(libc::SIGTERM));
        assert!(decode_utf8(&output.stderr).contains("--resume state --skip-rows 500"));
        assert_eq!(directory.read_checkpoint_header("state")["rows"], 500);
        assert!(!directory.path(".state.lock").exists());

        directory.write("t.csv", generate_table(0..700));
        let resumed = directory.run_for_json(&format!("{command} --resume state --skip-rows 500"));
        assert_eq!(resumed, directory.run_for_json(&format!("{command} --stream")));
    }
}

#[test]
fn a_signal_during_a_stall_saves_the_rows_read_so_far() {
    let directory = TestDirectory::new();
    let arguments =
        "regress - --target y --report-every 1 --checkpoint state --checkpoint-every 1e6";
    let mut child = directory.build_command(arguments).spawn().unwrap();
    // The reports of these rows overflow the pipe, of which only one report is read.
    child.stdin.as_ref().unwrap().write_all(generate_table(0..1500).as_bytes()).unwrap();
    let mut reports = BufReader::new(child.stdout.take().unwrap()).lines();
    let _input = child.stdin.take();
    reports.next().unwrap().unwrap();
    send_signal("TERM", &child);
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));

    directory.write("t.csv", generate_table(0..1500));
    let skip_rows = &directory.read_checkpoint_header("state")["skip_rows"];
    let resumed = directory
        .run_for_json(&format!("{} --resume state --skip-rows {skip_rows}", FIT_COMMANDS[0]));
    assert_eq!(resumed, directory.run_for_json(&format!("{} --stream", FIT_COMMANDS[0])));
}

#[test]
fn a_large_state_is_saved_before_the_fit_of_a_report() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_table(0..300_000));
    let options = "--report-every 250000 --checkpoint state --checkpoint-every 1e6";
    let (mut child, _reader) =
        spawn_with_blocked_stdout(&directory, &format!("{} {options}", FIT_COMMANDS[0]));
    wait_until(&mut child, || directory.path("state").exists());
    child.kill().unwrap();
    child.wait().unwrap();

    let skip_rows = directory.read_checkpoint_header("state")["skip_rows"].as_u64().unwrap();
    assert!(skip_rows >= 250_000);
    let resumed = directory
        .run_for_json(&format!("{} --resume state --skip-rows {skip_rows}", FIT_COMMANDS[0]));
    assert_eq!(resumed, directory.run_for_json(&format!("{} --stream", FIT_COMMANDS[0])));
}

#[test]
fn the_checkpoint_precedes_the_final_fit_which_a_signal_aborts() {
    let directory = TestDirectory::new();
    // The unterminated row belongs to the final fit, which then blocks on its report.
    directory.write("t.csv", generate_table(0..300).trim_end());
    let options = "--report-every 300 --checkpoint state --checkpoint-every 1e6";
    let (mut child, _reader) =
        spawn_with_blocked_stdout(&directory, &format!("{} {options}", FIT_COMMANDS[0]));
    wait_until(&mut child, || directory.path("state").exists());
    send_signal("TERM", &child);
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
    assert_eq!(directory.read_checkpoint_header("state")["rows"], 299);
}

#[test]
fn a_run_killed_while_it_checkpoints_resumes_bit_for_bit() {
    let contents = generate_table(0..150_000);
    for command in FIT_COMMANDS {
        let directory = TestDirectory::new();
        directory.write("t.csv", &contents);
        let expected = directory.run_for_json(&format!("{command} --stream"));
        let is_writing = || {
            let mut files = fs::read_dir(directory.path("")).unwrap().flatten();
            files.any(|file| file.file_name().to_string_lossy().starts_with(".ospdca-"))
        };
        // A leftover temporary file shows that the kill interrupted a write.
        let was_killed_during_write = (0..200).any(|_| {
            let _ = fs::remove_file(directory.path("state"));
            let arguments = format!("{command} --checkpoint state --checkpoint-every 0");
            let mut child = directory.build_command(&arguments).spawn().unwrap();
            while !(directory.path("state").exists() && is_writing())
                && child.try_wait().unwrap().is_none()
            {
                thread::yield_now();
            }
            child.kill().unwrap();
            child.wait().unwrap();
            is_writing()
        });
        assert!(was_killed_during_write);
        let skip_rows = &directory.read_checkpoint_header("state")["skip_rows"];
        assert_eq!(
            directory.run_for_json(&format!("{command} --resume state --skip-rows {skip_rows}")),
            expected
        );
    }
}

#[test]
fn a_closed_pipe_exits_without_a_message() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_table(0..50_000));
    directory.run_for_stdout("regress t.csv --target y --save m");
    for arguments in [
        "predict m t.csv",
        "pca t.csv --components 1 --report-every 1000 --save n",
        FIT_COMMANDS[0],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = directory.build_command(arguments).stdout(writer).output().unwrap();
        assert_eq!(
            (output.status.code(), decode_utf8(&output.stderr)),
            (Some(0), String::new()),
            "{arguments}"
        );
    }
    assert!(directory.run_for_stdout("predict n t.csv").starts_with("pc1\n"));
}

#[test]
fn a_failed_write_leaves_the_earlier_files_and_still_prints_the_model() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_table(0..500));
    directory.run_for_stdout("regress t.csv --target y --checkpoint state --save m");
    let read_outputs = || {
        (
            directory.read("state"),
            directory.read("m"),
            fs::read_dir(directory.path("")).unwrap().count(),
        )
    };
    let original = read_outputs();
    // No file may grow, as on a full disk.
    let script = "trap '' XFSZ; ulimit -f 0; \
                  exec \"$0\" pca t.csv --components 1 --checkpoint state --checkpoint-every 0 --save m --restart";
    let mut command = Command::new("sh");
    command.args(["-c", script, env!("CARGO_BIN_EXE_ospdca")]).current_dir(directory.path(""));
    let output = command.output().unwrap();
    let message = decode_utf8(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{message}");
    for expected_text in ["will retry", "error: cannot write state", "error: cannot write m"] {
        assert!(message.contains(expected_text), "{message}");
    }
    assert!(decode_utf8(&output.stdout).contains("pc1") && read_outputs() == original);
}
