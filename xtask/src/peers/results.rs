//! The measured rows with their outcomes, as CSV records, Markdown and a plot.

use std::fmt;

use ospdca_plot::{Axis, Color, Figure, Panel, Series};
use serde::{Deserialize, Serialize};

use crate::report;

#[derive(Deserialize)]
struct Measurement {
    name: String,
    seconds: f64,
    error: f64,
}

/// One comparison, as `peers/harness.py` prints it.
#[derive(Deserialize)]
pub struct Comparison {
    job: String,
    actual: Measurement,
    peer: Measurement,
    /// The metric of the two errors.
    metric: String,
    /// Whether the ospdca result passed the job's check.
    is_accurate: bool,
    min_ratio: Option<f64>,
    target_ratio: Option<f64>,
    /// The peer was stopped short of the accuracy, so the ratio is a lower bound.
    is_lower_bound: bool,
    /// One case of a geometric mean.
    is_detail: bool,
}

#[derive(Serialize)]
struct Record<'a> {
    job: &'a str,
    peer: &'a str,
    seconds: f64,
    peer_seconds: f64,
    ratio: f64,
    lower_bound: bool,
    metric: &'a str,
    accuracy: f64,
    peer_accuracy: f64,
    min_ratio: Option<f64>,
    target_ratio: Option<f64>,
    outcome: &'a str,
}

impl Comparison {
    fn ratio(&self) -> f64 {
        self.peer.seconds / self.actual.seconds
    }

    fn classify(&self) -> &'static str {
        let reaches = |target: Option<f64>| target.is_some_and(|target| self.ratio() >= target);
        match self.min_ratio {
            _ if !self.is_accurate => "less accurate",
            None => "no target",
            _ if reaches(self.target_ratio) => "target reached",
            min_ratio if reaches(min_ratio) => "minimum reached",
            _ if self.is_lower_bound => "not shown",
            _ => "missed",
        }
    }

    pub fn to_record(&self) -> impl Serialize {
        Record {
            job: &self.job,
            peer: &self.peer.name,
            seconds: self.actual.seconds,
            peer_seconds: self.peer.seconds,
            ratio: self.ratio(),
            lower_bound: self.is_lower_bound,
            metric: &self.metric,
            accuracy: self.actual.error,
            peer_accuracy: self.peer.error,
            min_ratio: self.min_ratio,
            target_ratio: self.target_ratio,
            outcome: self.classify(),
        }
    }

    fn format_ratio(&self) -> String {
        format!(
            "{}{}",
            if self.is_lower_bound { "≥ " } else { "" },
            format_three_digits(self.ratio())
        )
    }

    fn format_cells(&self) -> [String; 9] {
        let target = |target: Option<f64>| target.map_or("–".into(), |target| target.to_string());
        let [actual, peer] = [&self.actual, &self.peer].map(|run| match run.error {
            0.0 => "0".into(),
            error if error < 1e-3 => format!("{error:.1e}"),
            error => format_three_digits(error),
        });
        [
            self.job.clone(),
            self.peer.name.clone(),
            format_three_digits(1e3 * self.actual.seconds),
            format_three_digits(1e3 * self.peer.seconds),
            self.format_ratio(),
            target(self.min_ratio),
            target(self.target_ratio),
            self.classify().into(),
            format!("{}: {actual}, {peer}", self.metric),
        ]
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} times {}", self.job, self.format_ratio(), self.peer.name)
    }
}

fn format_three_digits(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 9.0) as usize;
    format!("{value:.decimals$}")
}

/// The jobs and then the cases of the means, each under its title, without a group that is empty.
fn group_comparisons(comparisons: &[Comparison]) -> impl Iterator<Item = (&str, Vec<&Comparison>)> {
    [("Each job", false), ("Each case of a geometric mean", true)]
        .map(|(title, is_detail)| {
            (
                title,
                comparisons.iter().filter(|comparison| comparison.is_detail == is_detail).collect(),
            )
        })
        .into_iter()
        .filter(|(_, comparisons): &(_, Vec<_>)| !comparisons.is_empty())
}

pub fn format_markdown(notes: &[String], comparisons: &[Comparison]) -> String {
    let accuracy = "error: ospdca, peer";
    let header =
        ["job", "peer", "ospdca ms", "peer ms", "ratio", "minimum", "target", "outcome", accuracy];
    let tables = group_comparisons(comparisons).map(|(title, comparisons)| {
        format!(
            "\n### {title}\n\n{}",
            report::format_table(header, comparisons.into_iter().map(Comparison::format_cells))
        )
    });
    notes.iter().map(|note| format!("\n{note}\n")).chain(tables).collect()
}

/// The comparisons with other software, from the largest ratio down, if there are any.
pub fn draw_figure(comparisons: &[Comparison]) -> Option<Figure> {
    let is_shown = |comparison: &&Comparison| {
        !comparison.is_detail && !comparison.peer.name.starts_with("ospdca")
    };
    let mut comparisons: Vec<_> = comparisons.iter().filter(is_shown).collect();
    comparisons.sort_by(|a, b| b.ratio().total_cmp(&a.ratio()));
    let head = |text: &str| text.split(", ").next().unwrap_or_default().to_owned();
    let names = comparisons
        .iter()
        .map(|comparison| format!("{}: {}", head(&comparison.job), head(&comparison.peer.name)));
    let ratios = Axis::log("peer's time / ospdca's time");
    let panel = Panel::new("Speed beside other software", ratios, Axis::categories(names))
        .with(
            Series::bars(comparisons.iter().map(|comparison| comparison.ratio()))
                .color(Color::Nth(5)),
        )
        .with(Series::vertical(1.0).color(Color::Black).dashed());
    (!comparisons.is_empty()).then(|| Figure::new([panel]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reaching_a_ratio_needs_both_the_accuracy_and_the_ratio() {
        let classify = |ratio, is_accurate, is_lower_bound| {
            let run = |seconds| Measurement { name: String::new(), seconds, error: 0.0 };
            Comparison {
                job: String::new(),
                actual: run(1.0),
                peer: run(ratio),
                metric: String::new(),
                is_accurate,
                min_ratio: Some(2.0),
                target_ratio: Some(5.0),
                is_lower_bound,
                is_detail: false,
            }
            .classify()
        };
        assert_eq!(classify(5.0, true, false), "target reached");
        assert_eq!(classify(2.0, true, true), "minimum reached");
        assert_eq!(classify(1.9, true, false), "missed");
        assert_eq!(classify(1.9, true, true), "not shown");
        assert_eq!(classify(9.0, false, false), "less accurate");
    }
}
