//! A panel as a chart of plotters, which draws its title, grid and axes.

use plotters::coord::Shift;
use plotters::prelude::*;

use super::marks::{self, DrawResult};
use super::panel::{Panel, Spacing};
use super::scale::{MAX_CATEGORY_LABELS, Scale};
use super::series::Series;
use super::text::{Font, to_pixels};

// Lengths are in figure units, and are chosen for appearance.
/// The width of a panel whose tick labels are numbers.
pub const DEFAULT_WIDTH: f64 = 440.0;
/// The space for the title, for the ticks and label of the x axis, and on the right.
const TITLE_HEIGHT: f64 = 38.0;
const X_AXIS_HEIGHT: f64 = 44.0;
const RIGHT_MARGIN: f64 = 22.0;
const MARGIN: f64 = 8.0;
const TITLE_FONT: Font = Font(17.0);
const LABEL_FONT: Font = Font(15.0);
const TICK_FONT: Font = Font(14.0);
const MAX_TICK_LABEL_WIDTH: f64 = 300.0;
const GRID_COLOR: RGBColor = RGBColor(0xE8, 0xE8, 0xE8);
const BORDER_COLOR: RGBColor = RGBColor(0x70, 0x70, 0x70);

pub fn measure_width(panel: &Panel) -> f64 {
    match &panel.y.spacing {
        Spacing::Categories(_) => {
            (DEFAULT_WIDTH - 60.0 + measure_tick_labels(&build_y_scale(panel))).ceil()
        }
        _ => DEFAULT_WIDTH,
    }
}

pub fn measure_height(panel: &Panel) -> f64 {
    let row_count = match &panel.y.spacing {
        Spacing::Categories(names) => names.len().min(MAX_CATEGORY_LABELS),
        _ => 0,
    };
    TITLE_HEIGHT + (18.0 * row_count as f64).max(280.0) + X_AXIS_HEIGHT + MARGIN
}

pub fn draw_chart<B: DrawingBackend>(
    area: &DrawingArea<B, Shift>,
    panel: &Panel,
    (width, height): (f64, f64),
) -> DrawResult<B> {
    let origin = panel.has_bars().then(|| panel.x.spacing.origin());
    let x_values = panel.series.iter().flat_map(Series::x_values).chain(origin);
    let mut x = Scale::from_values(&panel.x.spacing, x_values);
    let mut y = build_y_scale(panel);
    let y_axis_width = measure_tick_labels(&y) + if panel.y.label.is_empty() { 10.0 } else { 32.0 };
    let plot_width = width - MARGIN - y_axis_width - RIGHT_MARGIN;
    let plot_height = height - TITLE_HEIGHT - X_AXIS_HEIGHT - MARGIN;
    if panel.has_equal_scales {
        x.widen_to(y.span() * plot_width / plot_height);
        y.widen_to(x.span() * plot_height / plot_width);
    }
    x.limit_ticks((plot_width / (measure_tick_labels(&x) + 8.0)) as usize);

    let (title, body) = area.split_vertically(to_pixels(TITLE_HEIGHT));
    let title = title.margin(to_pixels(MARGIN), 0, to_pixels(y_axis_width - 15.0), 0);
    title.titled(
        &TITLE_FONT.truncate_text(&panel.title, plot_width + 30.0),
        TITLE_FONT.to_style(),
    )?;
    let mut chart = ChartBuilder::on(&body)
        .margin_left(to_pixels(MARGIN))
        .margin_bottom(to_pixels(MARGIN))
        .margin_right(to_pixels(RIGHT_MARGIN))
        .x_label_area_size(to_pixels(X_AXIS_HEIGHT))
        .y_label_area_size(to_pixels(y_axis_width))
        .build_cartesian_2d(x, y)?;
    chart
        .configure_mesh()
        .light_line_style(TRANSPARENT)
        .bold_line_style(GRID_COLOR.stroke_width(to_pixels(1.0) as u32))
        .axis_style(BORDER_COLOR.stroke_width(to_pixels(1.0) as u32))
        .set_all_tick_mark_size(to_pixels(3.0))
        .label_style(TICK_FONT.to_style())
        .y_label_offset(to_pixels(1.5))
        .x_label_formatter(&|&position| {
            TICK_FONT.truncate_text(&x.format_tick(position), MAX_TICK_LABEL_WIDTH)
        })
        .y_label_formatter(&|&position| {
            TICK_FONT.truncate_text(&y.format_tick(position), MAX_TICK_LABEL_WIDTH)
        })
        .axis_desc_style(LABEL_FONT.to_style())
        .x_desc(LABEL_FONT.truncate_text(&panel.x.label, plot_width + 30.0))
        .y_desc(LABEL_FONT.truncate_text(&panel.y.label, plot_height + 40.0))
        .draw()?;
    marks::draw_all_series(chart.plotting_area(), panel)
}

fn build_y_scale(panel: &Panel) -> Scale<'_> {
    Scale::from_values(&panel.y.spacing, panel.series.iter().flat_map(Series::y_values))
}

fn measure_tick_labels(scale: &Scale) -> f64 {
    let measure_label = |position| {
        TICK_FONT.measure_width(
            &TICK_FONT.truncate_text(&scale.format_tick(position), MAX_TICK_LABEL_WIDTH),
        )
    };
    scale.compute_ticks().into_iter().map(measure_label).fold(30.0, f64::max)
}
