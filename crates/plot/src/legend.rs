//! The legend. plotters draws a legend over the data, so each column is an empty chart below the panel.

use plotters::chart::SeriesAnno;
use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;

use super::marks::{self, DrawResult, FILL_OPACITY, MARKER_RADIUS};
use super::panel::Panel;
use super::series::{Series, Shape};
use super::text::{Font, to_pixels};

const FONT: Font = Font(14.0);
/// Further entries are omitted, so that the legend is not taller than its chart.
const MAX_ROWS: usize = 12;
// Lengths in figure units, chosen for appearance.
const ROW_HEIGHT: f64 = 18.0;
const INDENT: f64 = 50.0;
const SWATCH_WIDTH: f64 = 26.0;
const PADDING: f64 = 6.0;

/// The entries in as many columns as fit `width`, and the width of one column.
fn arrange_columns(panel: &Panel, width: f64) -> (Vec<Vec<(&Series, String)>>, f64) {
    let available_width = width - INDENT;
    let decoration_width = SWATCH_WIDTH + 3.0 * PADDING;
    let labeled = panel.series.iter().filter_map(|series| Some((series, series.label.as_deref()?)));
    let entries: Vec<_> = labeled
        .map(|(series, label)| {
            (series, FONT.truncate_text(label, available_width - decoration_width))
        })
        .collect();
    let column_width = entries.iter().map(|entry| FONT.measure_width(&entry.1)).fold(0.0, f64::max)
        + decoration_width;
    let column_count = ((available_width / column_width) as usize).max(1);
    let row_count = entries.len().div_ceil(column_count).clamp(1, MAX_ROWS);
    (entries.chunks(row_count).take(column_count).map(<[_]>::to_vec).collect(), column_width)
}

pub fn measure_height(panel: &Panel, width: f64) -> f64 {
    arrange_columns(panel, width)
        .0
        .first()
        .map_or(0.0, |column| ROW_HEIGHT * column.len() as f64 + PADDING)
}

pub fn draw_legend<B: DrawingBackend>(
    area: &DrawingArea<B, Shift>,
    panel: &Panel,
    width: f64,
) -> DrawResult<B> {
    let (columns, column_width) = arrange_columns(panel, width);
    let left = (INDENT + width - column_width * columns.len() as f64) / 2.0;
    for (column, index) in columns.iter().zip(0..) {
        let area =
            area.margin(0, 0, to_pixels(left + column_width * f64::from(index) - PADDING), 0);
        let mut chart = ChartBuilder::on(&area).build_cartesian_2d(0..1, 0..1)?;
        for (series, label) in column {
            let entry = chart.draw_series(None::<Pixel<(i32, i32)>>)?;
            set_swatch(series, entry.label(label));
        }
        chart
            .configure_series_labels()
            .position(SeriesLabelPosition::UpperLeft)
            .margin(to_pixels(PADDING / 2.0))
            .legend_area_size(to_pixels(SWATCH_WIDTH + PADDING))
            .label_font(FONT.to_style())
            .draw()?;
    }
    Ok(())
}

/// Sets the swatch of `entry`: a patch, a line and a marker, each transparent unless `series` has it.
fn set_swatch<'a, B: DrawingBackend + 'a>(series: &Series, entry: &mut SeriesAnno<'a, B>) {
    let color = series.resolved_color().to_rgb();
    let length = to_pixels(SWATCH_WIDTH);
    let middle = to_pixels(SWATCH_WIDTH / 2.0);
    let opacity = match series.shape {
        Shape::Bars => 1.0,
        _ if series.shape == Shape::Polygon || !series.band.is_empty() => FILL_OPACITY,
        _ => 0.0,
    };
    let has_line = !matches!(series.shape, Shape::Bars | Shape::Points);
    let line = if has_line { marks::build_line_style(series) } else { TRANSPARENT.into() };
    let dash_length = if series.is_dashed { to_pixels(6.0) } else { length };
    let vertices = marks::compute_marker_vertices(series.resolved_color(), MARKER_RADIUS);
    let build_fill = |is_shown: bool| color.mix(f64::from(series.has_markers && is_shown)).filled();
    let outline: Vec<_> = vertices.iter().flatten().map(|&(x, y)| (middle + x, y)).collect();
    let polygon_style = build_fill(vertices.is_some());
    let circle_style = build_fill(vertices.is_none());
    entry.legend(move |position| {
        EmptyElement::at(position)
            + Rectangle::new(
                [(0, -to_pixels(5.0)), (length, to_pixels(5.0))],
                color.mix(opacity).filled(),
            )
            + DashedPathElement::new([(0, 0), (length, 0)], dash_length, to_pixels(4.0), line)
            + Polygon::new(outline.clone(), polygon_style)
            + Circle::new((middle, 0), to_pixels(MARKER_RADIUS), circle_style)
    });
}
