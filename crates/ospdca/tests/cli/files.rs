//! No output destroys another file.

use std::fs::{self, File};

use crate::support::{TestDirectory, decode_utf8};

const FIT_COMMAND: &str = "regress stackloss.csv --target 1";

#[test]
fn conflicting_outputs_are_rejected_before_the_fit() {
    let directory = TestDirectory::new();
    fs::hard_link(directory.path("stackloss.csv"), directory.path("link.svg")).unwrap();
    let data = directory.read("stackloss.csv");
    let commands = [
        "--save stackloss.csv",
        "--checkpoint ./stackloss.csv",
        "--plot link.svg",
        "--save out --checkpoint ./out",
        "--resume regress-v1.state --save regress-v1.state",
        "--checkpoint regress-v1.state",
        "--checkpoint regress-v1.state --resume pca-v1.state",
        "--checkpoint regress-v1.json --restart",
        "--save .",
        "--save new/",
        "--save -",
    ];
    let commands = commands.map(|options| format!("{FIT_COMMAND} {options}"));
    insta::assert_snapshot!(directory.record_transcript(&commands.each_ref().map(String::as_str)));
    assert!(
        directory
            .run_for_error(&format!("{FIT_COMMAND} --save nowhere/m"))
            .contains("nowhere/m: cannot open the parent")
    );
    assert_eq!(directory.read("stackloss.csv"), data);
}

#[test]
fn a_redirected_data_file_is_not_overwritten() {
    let directory = TestDirectory::new();
    let path = directory.path("stackloss.csv");
    let data = directory.read("stackloss.csv");
    let mut redirected_stdin = directory.build_command("regress - --target 1 --save stackloss.csv");
    redirected_stdin.stdin(File::open(&path).unwrap());
    let mut redirected_stdout = directory.build_command("predict regress-v1.json stackloss.csv");
    redirected_stdout.stdout(File::options().append(true).open(&path).unwrap());
    for mut command in [redirected_stdin, redirected_stdout] {
        assert!(decode_utf8(&command.output().unwrap().stderr).contains("the data file"));
        assert_eq!(directory.read("stackloss.csv"), data);
    }
}

#[cfg(unix)]
#[test]
fn links_and_permissions_are_preserved_and_a_new_checkpoint_is_private() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

    let directory = TestDirectory::new();
    let get_mode = |name| fs::metadata(directory.path(name)).unwrap().permissions().mode() & 0o777;
    let set_mode = |mode| fs::set_permissions(directory.path("m"), PermissionsExt::from_mode(mode));
    directory.write("m", "earlier");
    set_mode(0o640).unwrap();
    symlink("m", directory.path("link")).unwrap();
    directory.run_for_stdout(&format!("{FIT_COMMAND} --save link --checkpoint state"));
    assert!(directory.path("link").is_symlink() && directory.read("m").starts_with(b"{"));
    assert_eq!([get_mode("m"), get_mode("state")], [0o640, 0o600]);

    symlink("later", directory.path("dangling")).unwrap();
    directory.run_for_stdout(&format!("{FIT_COMMAND} --save dangling"));
    assert!(directory.path("dangling").is_symlink() && directory.path("later").is_file());

    // Only root can change the owner. For other users the assertion is trivially true.
    let _ = chown(directory.path("m"), Some(12), Some(34));
    let get_owner = || {
        fs::metadata(directory.path("m")).map(|metadata| (metadata.uid(), metadata.gid())).unwrap()
    };
    let original_owner = get_owner();
    directory.run_for_stdout(&format!("{FIT_COMMAND} --save m"));
    assert_eq!(get_owner(), original_owner);

    set_mode(0o440).unwrap();
    assert!(directory.run_for_error(&format!("{FIT_COMMAND} --save m")).contains("read-only"));
}
