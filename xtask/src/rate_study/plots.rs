//! The plots of the grid's cells.

use ospdca_plot::{Axis, Color, Figure, Panel, Series};
use subdiff_saa::Estimate;

use super::families::{ALPHA, GridCell};
use super::grid::group_by_family;
use super::series::{find_min, with_error_bars};

/// The number of dimensions drawn in one panel, beyond which the curves are hard to tell apart.
const MAX_CURVE_COUNT: usize = 4;

pub fn draw_figures(cells: &[GridCell]) -> Vec<(&'static str, Figure)> {
    let plot_against_n = group_by_family(cells).map(plot_against_n).chain([plot_collapse(cells)]);
    vec![
        ("rate-n", Figure::new(plot_against_n)),
        ("rate-d", plot_against_d(cells)),
        ("rate-collapse", Figure::new([plot_collapse(cells), plot_constants(cells)])),
        ("rate-second-moment", plot_second_moment(cells)),
    ]
}

fn divide_estimate(estimate: Estimate, divisor: f64) -> Estimate {
    Estimate { value: estimate.value / divisor, stderr: estimate.stderr / divisor, ..estimate }
}

fn divide_mean(cell: &GridCell, divisor: f64) -> Estimate {
    divide_estimate(cell.first_moment(), divisor)
}

fn compute_rate(cell: &GridCell) -> f64 {
    (cell.d as f64 / cell.n as f64).sqrt()
}

/// A dashed power law from the point `(x, y)` to `end`.
fn draw_guide((x, y): (f64, f64), end: f64, slope: f64, label: &str) -> Series {
    let line = Series::line([(x, y), (end, y * (end / x).powf(slope))]);
    line.dashed().color(Color::Gray).label(label)
}

/// A series for each family, through the cells that `point` keeps.
fn draw_families(
    cells: &[GridCell],
    shape: fn(Vec<(f64, f64)>) -> Series,
    point: impl Fn(&GridCell) -> Option<(f64, Estimate)>,
) -> impl Iterator<Item = Series> {
    group_by_family(cells).map(move |cells| {
        with_error_bars(shape, cells.iter().filter_map(&point)).label(cells[0].family)
    })
}

fn plot_against_n(cells: &[GridCell]) -> Panel {
    let by_dim: Vec<_> = cells.chunk_by(|a, b| a.d == b.d).collect();
    let plotted = by_dim.iter().rev().step_by(by_dim.len().div_ceil(MAX_CURVE_COUNT)).rev();
    let curves = plotted.map(|cells| {
        with_error_bars(Series::line, cells.iter().map(|c| (c.n as f64, divide_mean(c, 1.0))))
            .label(format!("d = {}", cells[0].d))
    });
    let max_dim_cells = by_dim[by_dim.len() - 1];
    let bound = Series::line(max_dim_cells.iter().map(|cell| (cell.n as f64, cell.bound)));
    let bound_label = format!("bound ĉ/n^{}, d = {}", ALPHA.0, max_dim_cells[0].d);
    let start = (max_dim_cells[0].n as f64, 1.6 * max_dim_cells[0].mean);
    let end = cells[cells.len() - 1].n as f64;
    Panel::new(cells[0].family, Axis::log2("samples n"), Axis::log("mean Δₙ"))
        .with_all(curves)
        .with(bound.color(Color::Black).label(bound_label))
        .with(draw_guide(start, end, -0.5, "slope −½"))
        .with(draw_guide(start, end, -0.25, "older rate (d/n)^¼").color(Color::Nth(4)))
}

fn plot_against_d(cells: &[GridCell]) -> Figure {
    let first = &cells[0];
    let last = &cells[cells.len() - 1];
    let panel = |title: &str, label: &str, divisor: fn(&GridCell) -> f64| {
        let point =
            |c: &GridCell| (c.n == last.n).then(|| (c.d as f64, divide_mean(c, divisor(c))));
        let lowest = find_min(cells.iter().filter_map(point).map(|(_, mean)| mean.value));
        Panel::new(format!("{title}, n = {}", last.n), Axis::log2("dimension d"), Axis::log(label))
            .with_all(draw_families(cells, Series::line, point))
            .with(draw_guide((first.d as f64, 0.4 * lowest), last.d as f64, 0.5, "slope ½"))
    };
    Figure::new([
        panel("Unscaled", "mean Δₙ", |_| 1.0),
        panel("Divided by L", "mean Δₙ / L", |cell| cell.lipschitz),
    ])
}

fn plot_collapse(cells: &[GridCell]) -> Panel {
    let start = find_min(cells.iter().map(compute_rate));
    let end = cells.iter().map(compute_rate).fold(0.0, f64::max);
    Panel::new("Every cell against √(d/n)", Axis::log("√(d/n)"), Axis::log("mean Δₙ"))
        .with_all(draw_families(cells, Series::points, |c| {
            Some((compute_rate(c), divide_mean(c, 1.0)))
        }))
        .with(draw_guide((start, start), end, 1.0, "√(d/n)"))
}

fn plot_constants(cells: &[GridCell]) -> Panel {
    let point = |c: &GridCell| Some((c.d as f64, divide_mean(c, compute_rate(c))));
    Panel::new("The constant, at every n", Axis::log2("dimension d"), Axis::log("mean Δₙ / √(d/n)"))
        .with_all(draw_families(cells, Series::points, point))
}

fn plot_second_moment(cells: &[GridCell]) -> Figure {
    let first = &cells[0];
    let last = &cells[cells.len() - 1];
    let panel = |title: &str, label: &str, divisor: fn(&GridCell) -> f64| {
        let point = |c: &GridCell| {
            (c.d == last.d).then(|| (c.n as f64, divide_estimate(c.second_moment(), divisor(c))))
        };
        Panel::new(format!("{title}, d = {}", last.d), Axis::log2("samples n"), Axis::log(label))
            .with_all(draw_families(cells, Series::line, point))
    };
    let start = (first.n as f64, 10.0 * last.d as f64 / first.n as f64);
    Figure::new([
        panel("Second moment", "mean Δₙ²", |_| 1.0).with(draw_guide(
            start,
            last.n as f64,
            -1.0,
            "slope −1",
        )),
        panel("Ratio to its bound", "mean Δₙ² / bound", |cell| cell.mean_square_bound)
            .with(Series::horizontal(1.0).label(format!("bound c/n^{}", 2.0 * ALPHA.0))),
    ])
}
