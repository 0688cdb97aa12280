//! Reads a table of 100,000 by 51 from each format, streamed and into memory.

use std::hint::black_box;
use std::io::Write;

use criterion::{Criterion, SamplingMode, Throughput, criterion_main};
use dca_core::rand::SeedableRng;
use ospdca_table::{BlockReader, Options, Selection, Table};
use rand_distr::{Distribution, StandardNormal};
use tempfile::NamedTempFile;

/// The command's allocator. Its huge pages avoid most page faults when a table is loaded.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const ROW_COUNT: usize = 100_000;
const COLUMN_COUNT: usize = 51;

fn format_text(
    values: &[f64],
    separator: &str,
    format_cell: impl Fn(usize, f64) -> String,
) -> Vec<u8> {
    let format_row = |row: &[f64]| {
        let cells: Vec<_> =
            row.iter().enumerate().map(|(column, &value)| format_cell(column, value)).collect();
        cells.join(separator) + "\n"
    };
    values.chunks(COLUMN_COUNT).map(format_row).collect::<String>().into()
}

fn encode_npy(values: &[f64], fortran_order: &str) -> Vec<u8> {
    let shape = format!("({ROW_COUNT}, {COLUMN_COUNT})");
    let header = format!("{{'descr': '<f8', 'fortran_order': {fortran_order}, 'shape': {shape}}}");
    let mut bytes = [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes()].concat();
    bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
    bytes
}

fn open_reader(file: &NamedTempFile) -> BlockReader {
    let table = Table::open(file.path(), &Options::default()).unwrap();
    let target = table.default_target().or(Some(0));
    table.select(&Selection { target, ..Selection::default() }).unwrap()
}

fn bench_reader() {
    let rng = dca_core::rand::rngs::SmallRng::seed_from_u64(1);
    let values: Vec<f64> = StandardNormal.sample_iter(rng).take(ROW_COUNT * COLUMN_COUNT).collect();
    let format_pair = |index, value| match index {
        0 => format!("{value:.6}"),
        _ => format!("{index}:{value:.6}"),
    };
    let inputs = [
        ("csv-6-decimals", format_text(&values, ",", |_, value| format!("{value:.6}"))),
        ("csv-17-digits", format_text(&values, ",", |_, value| value.to_string())),
        (
            "decimal-commas",
            format_text(&values, ";", |_, value| format!("{value:.6}").replace('.', ",")),
        ),
        ("libsvm", format_text(&values, " ", format_pair)),
        ("npy", encode_npy(&values, "False")),
        ("npy-fortran", encode_npy(&values, "True")),
    ];

    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    let mut group = criterion.benchmark_group("reader");
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(values.len() as u64));
    for (name, bytes) in inputs {
        let mut file = NamedTempFile::new().unwrap();
        file.write_all(&bytes).unwrap();
        group.bench_function(format!("{name}/stream"), |bencher| {
            bencher.iter(|| {
                let mut reader = open_reader(&file);
                while black_box(reader.next_block().unwrap()).is_some() {}
            });
        });
        group.bench_function(format!("{name}/load"), |bencher| {
            bencher.iter(|| open_reader(&file).load().unwrap());
        });
    }
    group.finish();
}

criterion_main!(bench_reader);
