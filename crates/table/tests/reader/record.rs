//! The saved record of a block.

use ospdca_table::{Block, Location, Origin, Selection};
use serde_json::{Value, from_value, json, to_value};

use crate::support::open_reader;

/// The rows of `y,x,town / 1,2,Oslo / # note / 3,4,Graz`, as format 2 saved them.
fn build_format_2_record() -> Value {
    json!({
        "grid": {"width": 2, "rows": 2, "values": [2.0, 0.0, 4.0, 1.0], "pattern": null},
        "texts": {"1": ["Oslo", "Graz"]},
        "target": [1.0, 3.0],
        "weights": [],
        "origins": [[0, {"row": 1, "place": {"Line": 2}}], [1, {"row": 2, "place": {"Line": 4}}]],
    })
}

#[test]
fn a_format_2_record_deserializes_and_round_trips() {
    let selection = Selection { target: Some(0), include_text: true, ..Selection::default() };
    let expected = open_reader("y,x,town\n1,2,Oslo\n# note\n3,4,Graz\n", selection).load().unwrap();
    let block: Block = from_value(build_format_2_record()).unwrap();
    assert_eq!(to_value(&block).unwrap(), to_value(&expected).unwrap());
    assert_eq!(block.origin(1), Origin { row: 2, location: Location::Line(4) });

    let bytes = rmp_serde::to_vec_named(&block).unwrap();
    assert_eq!(rmp_serde::from_slice::<Block>(&bytes).unwrap(), block);
}

#[test]
fn inconsistent_records_are_rejected() {
    for (pointer, value, expected) in [
        ("/target", json!([1.0]), "target has 1 values for 2 rows"),
        ("/texts", json!({"2": []}), "text feature 2 is not a column"),
        ("/texts/1", json!(["Oslo"]), "code 1 of feature 1"),
        ("/origins", json!([]), "the origins do not cover 2 rows"),
    ] {
        let mut record = build_format_2_record();
        *record.pointer_mut(pointer).unwrap() = value;
        let message = from_value::<Block>(record).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
