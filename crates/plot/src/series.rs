//! The description of one series, and the palette.

use plotters::style::RGBColor;

/// A color of the project's palette.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Color {
    /// One of Okabe and Ito's eight color-blind-safe colors, by index modulo 8.
    Nth(usize),
    /// For reference lines and context.
    Gray,
    /// For a bound or the true value.
    Black,
}

impl Color {
    pub(super) fn to_rgb(self) -> RGBColor {
        const PALETTE: [u32; 8] =
            [0x0072B2, 0xD55E00, 0x009E73, 0xCC79A7, 0xE69F00, 0x56B4E9, 0x000000, 0xF0E442];
        let [_, red, green, blue] = u32::to_be_bytes(match self {
            Self::Nth(index) => PALETTE[index % PALETTE.len()],
            Self::Gray => 0x808080,
            Self::Black => 0x1A1A1A,
        });
        RGBColor(red, green, blue)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Shape {
    Line,
    Points,
    Polygon,
    Bars,
    Horizontal,
    Vertical,
}

/// Data points with their style.
#[derive(Clone, Debug)]
pub struct Series {
    pub(super) shape: Shape,
    pub(super) points: Vec<(f64, f64)>,
    pub(super) error_bars: Vec<(f64, f64)>,
    pub(super) band: Vec<(f64, f64)>,
    pub(super) label: Option<String>,
    pub(super) color: Option<Color>,
    pub(super) is_dashed: bool,
    pub(super) has_markers: bool,
}

impl Series {
    fn new(shape: Shape, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self {
            shape,
            points: points.into_iter().collect(),
            error_bars: Vec::new(),
            band: Vec::new(),
            label: None,
            color: None,
            is_dashed: false,
            has_markers: shape == Shape::Points,
        }
    }

    /// A line through `(x, y)` points. It is interrupted at a point that the axes cannot show.
    pub fn line(points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(Shape::Line, points)
    }

    /// A marker at each `(x, y)`.
    pub fn points(points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(Shape::Points, points)
    }

    /// A closed outline, lightly filled.
    pub fn polygon(vertices: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(Shape::Polygon, vertices)
    }

    /// One horizontal bar for each row of [`Axis::categories`](super::Axis::categories), from 0
    /// (from 1 on a log axis, as suits ratios). The bar series of a panel share each row.
    pub fn bars(values: impl IntoIterator<Item = f64>) -> Self {
        Self::new(Shape::Bars, values.into_iter().zip(0..).map(|(x, row)| (x, f64::from(row))))
    }

    /// A dashed gray line across the panel at `y`.
    pub fn horizontal(y: f64) -> Self {
        Self::new(Shape::Horizontal, [(f64::NAN, y)]).dashed().color(Color::Gray)
    }

    /// A dashed gray line down the panel at `x`.
    pub fn vertical(x: f64) -> Self {
        Self::new(Shape::Vertical, [(x, f64::NAN)]).dashed().color(Color::Gray)
    }

    /// Sets the legend label.
    #[must_use]
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    /// Sets the color.
    #[must_use]
    pub fn color(self, color: Color) -> Self {
        Self { color: Some(color), ..self }
    }

    /// Draws the line dashed, as for a reference.
    #[must_use]
    pub fn dashed(self) -> Self {
        Self { is_dashed: true, ..self }
    }

    /// Adds a marker at each point. Each color has its own shape, for grayscale print.
    #[must_use]
    pub fn marked(self) -> Self {
        Self { has_markers: true, ..self }
    }

    /// Adds a vertical bar from `low` to `high` at each point.
    #[must_use]
    pub fn error_bars(self, bounds: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { error_bars: bounds.into_iter().collect(), ..self }
    }

    /// Shades from `low` to `high` along the points.
    #[must_use]
    pub fn band(self, bounds: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { band: bounds.into_iter().collect(), ..self }
    }

    pub(super) fn resolved_color(&self) -> Color {
        self.color.unwrap_or(Color::Black)
    }

    pub(super) fn x_values(&self) -> impl Iterator<Item = f64> {
        self.points.iter().map(|point| point.0)
    }

    pub(super) fn y_values(&self) -> impl Iterator<Item = f64> {
        let bounds = self.error_bars.iter().chain(&self.band).flat_map(|&(low, high)| [low, high]);
        self.points.iter().map(|point| point.1).chain(bounds)
    }
}
