//! The plot style of the workspace: describe a [`Figure`], then render it as PNG or SVG.
//!
//! ```
//! use ospdca_plot::{Axis, Figure, Format, Panel, Series};
//!
//! let panel = Panel::new("Convergence", Axis::linear("step"), Axis::log("error"))
//!     .with(Series::line([(1.0, 0.5), (2.0, 0.04), (3.0, 0.001)]).label("ospDCA").marked())
//!     .with(Series::horizontal(0.01).label("target"));
//! let svg = Figure::new([panel]).render(Format::Svg)?;
//! assert!(svg.starts_with(b"<svg"));
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! Axes always cover the data, and legends are placed below their panel. A value that an axis cannot show
//! (not finite, or not positive on a log axis) is omitted. Labels are plain text, truncated to fit.

mod chart;
mod legend;
mod marks;
mod panel;
mod scale;
mod series;
mod text;

use std::io::{self, Cursor};
use std::path::Path;

use image::{ImageFormat, RgbImage, imageops};
use plotters::prelude::{BitMapBackend, DrawingBackend, IntoDrawingArea, SVGBackend, WHITE};

pub use panel::{Axis, Panel};
pub use series::{Color, Series};
use text::{OVERSAMPLING, to_pixels};

/// The minimum width, in figure units, of a figure with one column of panels.
const MIN_FIGURE_WIDTH: f64 = 680.0;
/// The margin below the last legend, in figure units.
const BOTTOM_MARGIN: f64 = 4.0;

/// An image format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A bitmap at twice the figure's size, so that it stays sharp on high-density displays.
    Png,
    /// Vector graphics.
    Svg,
}

impl Format {
    /// The format that the extension of `path` names, in either case.
    pub fn from_path(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        [Self::Png, Self::Svg]
            .into_iter()
            .find(|format| extension.eq_ignore_ascii_case(format.extension()))
    }

    fn extension(self) -> &'static str {
        match self {
            Self::Png => "png",
            Self::Svg => "svg",
        }
    }
}

/// Panels in a grid.
#[derive(Clone, Debug)]
pub struct Figure {
    panels: Vec<Panel>,
    column_count: usize,
}

impl Figure {
    /// Lays `panels` out row by row: up to three in a row, and four as a square.
    pub fn new(panels: impl IntoIterator<Item = Panel>) -> Self {
        let panels: Vec<_> = panels.into_iter().collect();
        let column_count = if panels.len() == 4 { 2 } else { panels.len().clamp(1, 3) };
        Self { panels, column_count }
    }

    /// Sets the number of panels in a row.
    #[must_use]
    pub fn columns(mut self, column_count: usize) -> Self {
        self.column_count = column_count.clamp(1, self.panels.len().max(1));
        self
    }

    /// Renders the figure, and returns the bytes of the image file.
    pub fn render(&self, format: Format) -> io::Result<Vec<u8>> {
        let height = self
            .measure_rows()
            .map(|(_, chart_height, legend_height)| chart_height + legend_height)
            .sum::<f64>() as u32
            + BOTTOM_MARGIN as u32;
        let width = self.measure_panel_width() as u32 * self.column_count as u32;
        let backend_size = (width * OVERSAMPLING, height * OVERSAMPLING);
        match format {
            Format::Svg => {
                let mut svg = String::new();
                self.draw_panels(SVGBackend::with_string(&mut svg, backend_size))
                    .map_err(to_io_error)?;
                let format_size = |(width, height)| format!(r#"width="{width}" height="{height}""#);
                Ok(svg
                    .replacen(&format_size(backend_size), &format_size((width, height)), 1)
                    .into_bytes())
            }
            Format::Png => {
                let mut bitmap = RgbImage::new(backend_size.0, backend_size.1);
                self.draw_panels(BitMapBackend::with_buffer(&mut bitmap, backend_size))
                    .map_err(to_io_error)?;
                let mut png = Cursor::new(Vec::new());
                imageops::thumbnail(&bitmap, 2 * width, 2 * height)
                    .write_to(&mut png, ImageFormat::Png)
                    .map_err(io::Error::other)?;
                Ok(png.into_inner())
            }
        }
    }

    /// Writes `name.png` and `name.svg` into `directory`, which must exist.
    pub fn save_png_and_svg(&self, directory: &Path, name: &str) -> io::Result<()> {
        [Format::Png, Format::Svg].into_iter().try_for_each(|format| {
            let path = directory.join(format!("{name}.{}", format.extension()));
            std::fs::write(path, self.render(format)?)
        })
    }

    fn measure_panel_width(&self) -> f64 {
        let max_width =
            self.panels.iter().map(chart::measure_width).fold(chart::DEFAULT_WIDTH, f64::max);
        if self.column_count == 1 { max_width.max(MIN_FIGURE_WIDTH) } else { max_width }
    }

    /// Each row of panels, with the heights of its charts and of its legends.
    fn measure_rows(&self) -> impl Iterator<Item = (&[Panel], f64, f64)> {
        let width = self.measure_panel_width();
        self.panels.chunks(self.column_count).map(move |row| {
            let legend_height =
                row.iter().map(|panel| legend::measure_height(panel, width)).fold(0.0, f64::max);
            (row, row.iter().map(chart::measure_height).fold(0.0, f64::max), legend_height)
        })
    }

    fn draw_panels<B: DrawingBackend>(&self, backend: B) -> marks::DrawResult<B> {
        let root = backend.into_drawing_area();
        let width = self.measure_panel_width();
        let mut top = 0.0;
        root.fill(&WHITE)?;
        for (row, height, legend_height) in self.measure_rows() {
            for (panel, column) in row.iter().zip(0..) {
                let corner = (to_pixels(width * f64::from(column)), to_pixels(top));
                let cell = root.clone().shrink(
                    corner,
                    (to_pixels(width), to_pixels(height + legend_height + BOTTOM_MARGIN)),
                );
                let (chart_area, legend_area) = cell.split_vertically(to_pixels(height));
                chart::draw_chart(&chart_area, panel, (width, height))?;
                legend::draw_legend(&legend_area, panel, width)?;
            }
            top += height + legend_height;
        }
        root.present()
    }
}

fn to_io_error(error: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("cannot draw the plot: {error}"))
}
