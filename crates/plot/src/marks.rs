//! Draws the series of a panel.

use std::collections::HashSet;
use std::f64::consts::TAU;

use plotters::element::DashedPathElement;
use plotters::prelude::*;

use super::panel::Panel;
use super::scale::Scale;
use super::series::{self, Series, Shape};
use super::text::to_pixels;

// These values are chosen for appearance. Radii are in figure units.
pub const MARKER_RADIUS: f64 = 3.2;
const SMALL_MARKER_RADIUS: f64 = 1.5;
pub const FILL_OPACITY: f64 = 0.16;
/// The fraction of its row that the bars fill.
const BAR_FRACTION: f64 = 0.76;
/// A series with more points has small markers.
const MAX_LARGE_MARKERS: usize = 200;

pub type DrawResult<B> = Result<(), DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;
type Area<'a, B> = DrawingArea<B, Cartesian2d<Scale<'a>, Scale<'a>>>;
type Point = (f64, f64);

pub fn draw_all_series<B: DrawingBackend>(area: &Area<B>, panel: &Panel) -> DrawResult<B> {
    let bars: Vec<_> = panel.series.iter().filter(|series| series.shape == Shape::Bars).collect();
    let thickness = BAR_FRACTION / bars.len() as f64;
    for (index, series) in bars.iter().enumerate() {
        for &(value, row) in &series.points {
            let edge = row - BAR_FRACTION / 2.0 + index as f64 * thickness;
            let corners = [(panel.x.spacing.origin(), edge), (value, edge + thickness)];
            if let [Some(start), Some(end)] = corners.map(|corner| to_position(area, corner)) {
                area.draw(&Rectangle::new(
                    [start, end],
                    series.resolved_color().to_rgb().filled(),
                ))?;
            }
        }
    }
    for series in &panel.series {
        let (low, high): (Vec<_>, Vec<_>) = locate_ranges(area, series, &series.band).unzip();
        fill_polygon(area, series, low.into_iter().chain(high.into_iter().rev()).collect())?;
    }
    panel.series.iter().try_for_each(|series| draw_series(area, series))
}

fn draw_series<B: DrawingBackend>(area: &Area<B>, series: &Series) -> DrawResult<B> {
    let x = area.as_coord_spec().x_spec();
    let y = area.as_coord_spec().y_spec();
    let positions: Vec<_> = series.points.iter().map(|&point| to_position(area, point)).collect();
    match series.shape {
        Shape::Line => {
            for segment in positions.split(Option::is_none) {
                match segment.iter().flatten().copied().collect::<Vec<_>>()[..] {
                    [point] => draw_marker(area, series.resolved_color(), point, MARKER_RADIUS)?,
                    ref segment => draw_line(area, series, segment)?,
                }
            }
        }
        Shape::Polygon => {
            let mut outline: Vec<_> = positions.iter().flatten().copied().collect();
            fill_polygon(area, series, outline.clone())?;
            outline.extend(outline.first().copied());
            draw_line(area, series, &outline)?;
        }
        Shape::Horizontal => (series.y_values().filter_map(|value| y.to_position(value)))
            .try_for_each(|position| {
                draw_line(area, series, &[(x.range().start, position), (x.range().end, position)])
            })?,
        Shape::Vertical => (series.x_values().filter_map(|value| x.to_position(value)))
            .try_for_each(|position| {
                draw_line(area, series, &[(position, y.range().start), (position, y.range().end)])
            })?,
        Shape::Points | Shape::Bars => {}
    }
    let style = series.resolved_color().to_rgb().stroke_width(to_pixels(1.0) as u32);
    for (low, high) in locate_ranges(area, series, &series.error_bars) {
        let build_cap = |position| {
            EmptyElement::at(position)
                + PathElement::new([(-to_pixels(3.0), 0), (to_pixels(3.0), 0)], style)
        };
        area.draw(&PathElement::new([low, high], style))?;
        [low, high].into_iter().try_for_each(|end| area.draw(&build_cap(end)))?;
    }
    let radius =
        if positions.len() > MAX_LARGE_MARKERS { SMALL_MARKER_RADIUS } else { MARKER_RADIUS };
    // One marker per square figure unit bounds the file size for any number of points.
    let mut occupied_cells = HashSet::new();
    for point in positions.iter().flatten().filter(|_| series.has_markers) {
        let (x, y) = area.map_coordinate(point);
        if occupied_cells.insert((x / to_pixels(1.0), y / to_pixels(1.0))) {
            draw_marker(area, series.resolved_color(), *point, radius)?;
        }
    }
    Ok(())
}

fn to_position<B: DrawingBackend>(area: &Area<B>, (x, y): Point) -> Option<Point> {
    area.as_coord_spec().x_spec().to_position(x).zip(area.as_coord_spec().y_spec().to_position(y))
}

/// The two ends of each vertical range. One that reaches below a log axis is clipped to the axis.
fn locate_ranges<B: DrawingBackend>(
    area: &Area<B>,
    series: &Series,
    ranges: &[Point],
) -> impl Iterator<Item = (Point, Point)> {
    let y = area.as_coord_spec().y_spec();
    series.x_values().zip(ranges).filter_map(move |(x, &(low, high))| {
        let high = to_position(area, (x, high))?;
        let low = y.to_position(low).or((low <= 0.0).then_some(y.range().start))?;
        Some(((high.0, low), high))
    })
}

fn fill_polygon<B: DrawingBackend>(
    area: &Area<B>,
    series: &Series,
    outline: Vec<Point>,
) -> DrawResult<B> {
    if outline.len() < 3 {
        return Ok(());
    }
    area.draw(&Polygon::new(outline, series.resolved_color().to_rgb().mix(FILL_OPACITY)))
}

pub fn build_line_style(series: &Series) -> ShapeStyle {
    let width = if series.is_dashed { 1.25 } else { 1.75 };
    series.resolved_color().to_rgb().stroke_width(to_pixels(width) as u32)
}

fn draw_line<B: DrawingBackend>(
    area: &Area<B>,
    series: &Series,
    points: &[Point],
) -> DrawResult<B> {
    let mut path = points.to_vec();
    let style = build_line_style(series);
    path.dedup_by_key(|point| area.map_coordinate(point));
    if series.is_dashed {
        return area.draw(&DashedPathElement::new(path, to_pixels(6.0), to_pixels(4.0), style));
    }
    // plotters miters the joins of a path, which draws long spikes at acute angles.
    let is_acute = |triple: &[Point]| {
        let [a, b, c] = [0, 1, 2].map(|index| area.map_coordinate(&triple[index]));
        (b.0 - a.0) * (c.0 - b.0) + (b.1 - a.1) * (c.1 - b.1) < 0
    };
    let mut start = 0;
    for end in 1..path.len() {
        if path.get(end - 1..end + 2).is_none_or(is_acute) {
            area.draw(&PathElement::new(&path[start..=end], style))?;
            start = end;
        }
    }
    Ok(())
}

fn draw_marker<B: DrawingBackend>(
    area: &Area<B>,
    color: series::Color,
    position: Point,
    radius: f64,
) -> DrawResult<B> {
    let style = color.to_rgb().filled();
    match compute_marker_vertices(color, radius) {
        Some(vertices) => area.draw(&(EmptyElement::at(position) + Polygon::new(vertices, style))),
        None => area.draw(&Circle::new(position, to_pixels(radius), style)),
    }
}

/// The outline of a color's marker in pixels, or `None` for a circle.
pub fn compute_marker_vertices(color: series::Color, radius: f64) -> Option<Vec<(i32, i32)>> {
    // Regular polygons as (vertex count, rotation in turns): square, triangle, diamond, inverted triangle.
    const SHAPES: [(u8, f64); 4] = [(4, 0.125), (3, 0.0), (4, 0.0), (3, 0.5)];
    let series::Color::Nth(index) = color else { return None };
    let (vertex_count, rotation) = SHAPES[(index % 5).checked_sub(1)?];
    let compute_vertex = |vertex| {
        let (sin, cos) = (TAU * (rotation + f64::from(vertex) / f64::from(vertex_count))).sin_cos();
        (to_pixels(1.3 * radius * sin), to_pixels(-1.3 * radius * cos))
    };
    Some((0..vertex_count).map(compute_vertex).collect())
}
