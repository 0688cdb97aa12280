//! Runs the PCA experiments, and writes their records, plots and summary table.

use std::path::Path;

use anyhow::Result;
use ospdca_plot::{Axis, Figure, Panel, Series};

use super::pca_data::PcaRecord;
use super::traces::compute_quartiles;
use super::{pca_estimators, pca_sampling};
use crate::report;

pub fn run_pca_experiments(output_directory: &Path, seed_count: u64) -> Result<()> {
    let experiments = [
        pca_sampling::compare_batch_sizes,
        pca_sampling::compare_methods,
        pca_estimators::measure_tracking,
        pca_estimators::measure_robustness,
    ];
    let mut records = Vec::new();
    // One thread, so that the times are comparable.
    let single_thread_pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let progress_bar = report::create_progress_bar("PCA", experiments.len() as u64);
    for experiment in experiments {
        records.extend(single_thread_pool.install(|| experiment(seed_count))?);
        progress_bar.inc(1);
    }
    drop(progress_bar);
    report::write_csv(&output_directory.join("pca.csv"), &records)?;
    for (name, figure) in build_figures(&records) {
        report::write_figure(output_directory, name, &figure)?;
    }
    println!("{}", format_table(&records));
    Ok(())
}

fn build_figures(records: &[PcaRecord]) -> [(&'static str, Figure); 4] {
    let build_panel =
        |experiment: &str, title: &str, x: Axis, y: &str, get_x: fn(&PcaRecord) -> f64| {
            let curves = group_curves(records).filter(|curve| curve[0][0].experiment == experiment);
            Panel::new(title, x, Axis::log(y))
                .with_all(curves.map(|curve| build_series(&curve, get_x)))
        };
    let get_position = |record: &PcaRecord| record.x;
    let samples = || Axis::log("samples");
    let angle = "sine of the angle to the truth";
    let suboptimality = "suboptimality, as a fraction of the optimum";
    let sizes = [
        build_panel("sizes-last", "L1 PCA: the last iterate", samples(), angle, get_position),
        build_panel(
            "sizes-average",
            "L1 PCA: the average of late iterates",
            samples(),
            angle,
            get_position,
        ),
    ];
    let methods = [
        build_panel("methods", "Expected PCA, by samples", samples(), suboptimality, get_position),
        build_panel(
            "methods",
            "Expected PCA, by time",
            Axis::log("seconds"),
            suboptimality,
            |record| record.seconds,
        ),
    ];
    let rotation = build_panel(
        "turn",
        "The leading subspace turns by 90°",
        Axis::linear("rows"),
        angle,
        get_position,
    );
    let outliers = [
        build_panel(
            "outlier-share",
            "Outliers at distance 30",
            Axis::linear("fraction of outliers"),
            angle,
            get_position,
        ),
        build_panel(
            "outlier-distance",
            "2% outliers",
            Axis::log("distance of the outliers"),
            angle,
            get_position,
        ),
    ];
    [
        ("pca-sample-sizes", Figure::new(sizes)),
        ("pca-methods", Figure::new(methods)),
        (
            "pca-turn",
            Figure::new([rotation.with(Series::vertical(pca_estimators::ROTATION_ROW as f64))]),
        ),
        ("pca-outliers", Figure::new(outliers)),
    ]
}

/// For each method of each experiment, the records of all seeds at each x.
fn group_curves(records: &[PcaRecord]) -> impl Iterator<Item = Vec<Vec<&PcaRecord>>> {
    let runs = records.chunk_by(|a, b| (a.experiment, &a.method) == (b.experiment, &b.method));
    runs.filter(|run_records| run_records[0].seed == 0).map(|run_records| {
        let collect_seeds = |first: &PcaRecord| {
            let is_same_point = |record: &&PcaRecord| {
                (record.experiment, &record.method, record.x)
                    == (first.experiment, &first.method, first.x)
            };
            records.iter().filter(is_same_point).collect()
        };
        run_records.iter().take_while(|record| record.seed == 0).map(collect_seeds).collect()
    })
}

fn summarize_seeds(records: &[&PcaRecord], get_value: fn(&PcaRecord) -> f64) -> [f64; 3] {
    compute_quartiles(records.iter().map(|record| get_value(record)))
}

/// The median over seeds, with a band between the quartiles.
fn build_series(curve: &[Vec<&PcaRecord>], get_x: fn(&PcaRecord) -> f64) -> Series {
    let errors = || curve.iter().map(|records| summarize_seeds(records, |record| record.error));
    let x_values = curve.iter().map(|records| summarize_seeds(records, get_x)[1]);
    Series::line(x_values.zip(errors().map(|error| error[1])))
        .band(errors().map(|error| (error[0], error[2])))
        .label(&curve[0][0].method)
}

/// The medians at the end of each curve.
fn format_table(records: &[PcaRecord]) -> String {
    let format_row = |curve: Vec<Vec<&PcaRecord>>| {
        let last_point = &curve[curve.len() - 1];
        let [_, seconds, _] = summarize_seeds(last_point, |record| record.seconds);
        let [_, error, _] = summarize_seeds(last_point, |record| record.error);
        let PcaRecord { experiment, method, x, .. } = last_point[0];
        [
            experiment.to_string(),
            method.clone(),
            x.to_string(),
            format!("{:.1}", 1e3 * seconds),
            format!("{error:.1e}"),
        ]
    };
    report::format_table(
        ["PCA experiment", "method", "at", "ms", "error"],
        group_curves(records).map(format_row),
    )
}
