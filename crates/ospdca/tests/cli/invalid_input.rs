//! Invalid options and tables are rejected with an error that names the cause.

use crate::support::{TestDirectory, generate_table};

#[test]
fn error_messages() {
    let directory = TestDirectory::new();
    directory.write("t.csv", generate_table(0..20));
    directory.write("names.csv", "y,name\n1,Ann\n2,Bo\n");
    directory.write("huge.csv", "day,y,x,w\nMon,1,1,1e150\nTue,2,1e200,1\n");
    directory.write("empty.csv", "y,x\n");
    let transcript = directory.record_transcript(&[
        "regress t.csv",
        "regress t.csv --target absent",
        "regress t.csv --target y --weight 1",
        "regress t.csv --target y --exempt y",
        "regress t.csv --target y --quantile 1",
        "regress t.csv --target y --quantile 0.5,1",
        "regress t.csv --target y --quantile 0.1,0.5,0.1",
        "regress t.csv --target y --quantile 0.1,0.9 --follow",
        "regress t.csv --target y --quantile 0.1,0.9 --path",
        "regress t.csv --target y --cluster y",
        "regress t.csv --target y --level 95",
        "regress t.csv --target y --lambda -1",
        "regress t.csv --target y --penalty l1 --alpha 2",
        "regress t.csv --target y --penalty none --path",
        "regress t.csv --target y --plot fit.pdf",
        "regress t.csv --target y --skip-rows 21",
        "regress t.csv --target y --drop a,b,c",
        "regress names.csv --target y",
        "regress empty.csv --target y",
        "regress empty.csv --target y --stream",
        "regress huge.csv --target y --drop day,w",
        "regress huge.csv --target y --drop day --weight w",
        "pca huge.csv --components 1 --drop day --stream",
        "pca t.csv --components 5",
        "pca t.csv --components 1 --nonzeros 0",
    ]);
    insta::assert_snapshot!(transcript);
}

#[test]
fn incompatible_options_are_usage_errors() {
    let directory = TestDirectory::new();
    for command in [
        "regress stackloss.csv --target 1 --path --stream",
        "regress stackloss.csv --target 1 --path --follow",
        "regress stackloss.csv --target 1 --checkpoint-every 1",
        "regress stackloss.csv --target 1 --checkpoint state --checkpoint-every NaN",
        "regress stackloss.csv --target 1 --report-every 0",
        "pca stackloss.csv --components 1 --nonzeros 1 --penalty 0.1",
        "pca stackloss.csv --components 1 --header --no-header",
    ] {
        assert_eq!(directory.run_command(command).status.code(), Some(2), "{command}");
    }
}
