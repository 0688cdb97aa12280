//! The description of one panel and its axes.

use super::series::{Color, Series, Shape};

/// An axis: its label, and how values are spaced along it.
#[derive(Clone, Debug)]
pub struct Axis {
    pub(super) label: String,
    pub(super) spacing: Spacing,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Spacing {
    Linear,
    Count,
    Log10,
    Log2,
    Categories(Vec<String>),
}

impl Axis {
    /// Evenly spaced values.
    pub fn linear(label: impl Into<String>) -> Self {
        Self { label: label.into(), spacing: Spacing::Linear }
    }

    /// Evenly spaced values with ticks at integers only.
    pub fn count(label: impl Into<String>) -> Self {
        Self { label: label.into(), spacing: Spacing::Count }
    }

    /// A logarithmic axis with decimal ticks.
    pub fn log(label: impl Into<String>) -> Self {
        Self { label: label.into(), spacing: Spacing::Log10 }
    }

    /// A logarithmic axis with ticks at powers of two.
    pub fn log2(label: impl Into<String>) -> Self {
        Self { label: label.into(), spacing: Spacing::Log2 }
    }

    /// A vertical axis of named rows for [`Series::bars`]. Row `i`, from the top, is at `y = i`.
    /// The panel grows with the rows; above 60 rows, only some are labeled.
    pub fn categories(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let names = names.into_iter().map(Into::into).collect();
        Self { label: String::new(), spacing: Spacing::Categories(names) }
    }
}

/// A title, two axes and the series drawn on them.
#[derive(Clone, Debug)]
pub struct Panel {
    pub(super) title: String,
    pub(super) x: Axis,
    pub(super) y: Axis,
    pub(super) series: Vec<Series>,
    pub(super) has_equal_scales: bool,
}

impl Panel {
    /// An empty panel.
    pub fn new(title: impl Into<String>, x: Axis, y: Axis) -> Self {
        Self { title: title.into(), x, y, series: Vec::new(), has_equal_scales: false }
    }

    /// Adds a series on top of the others. One without a color takes the next palette color.
    #[must_use]
    pub fn with(mut self, mut series: Series) -> Self {
        let colored = self.series.iter().filter(|other| matches!(other.color, Some(Color::Nth(_))));
        series.color.get_or_insert(Color::Nth(colored.count()));
        self.series.push(series);
        self
    }

    /// Adds each of `series` in turn.
    #[must_use]
    pub fn with_all(self, series: impl IntoIterator<Item = Series>) -> Self {
        series.into_iter().fold(self, Self::with)
    }

    /// Extends the axes to contain `point`, without drawing it.
    #[must_use]
    pub fn including(self, point: (f64, f64)) -> Self {
        self.with(Series { has_markers: false, ..Series::points([point]).color(Color::Gray) })
    }

    /// Gives a unit the same length on both axes, so that shapes are undistorted.
    #[must_use]
    pub fn equal_scales(mut self) -> Self {
        self.has_equal_scales = true;
        self
    }

    pub(super) fn has_bars(&self) -> bool {
        self.series.iter().any(|series| series.shape == Shape::Bars)
    }
}
