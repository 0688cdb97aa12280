//! An axis as a coordinate of plotters. The logarithmic coordinate of plotters has no ticks within a
//! decade or below 10⁻¹⁶, so a logarithmic axis here is linear in the exponents.

use std::ops::Range;

use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint, Ranged};
use plotters::coord::types::RangedCoordf64;

use super::panel::Spacing;

/// The maximum number of labels on a category axis, which bounds the height of a panel.
pub const MAX_CATEGORY_LABELS: usize = 60;
/// More tick labels overlap on a panel of the default size.
const MAX_TICKS: usize = 9;
/// Differences of values overflow above this magnitude, and underflow below its reciprocal.
const MAX_MAGNITUDE: f64 = 1e300;

/// The visible range of an axis, in exponents if the axis is logarithmic.
#[derive(Clone, Copy)]
pub struct Scale<'a> {
    spacing: &'a Spacing,
    start: f64,
    end: f64,
    max_ticks: usize,
}

impl<'a> Scale<'a> {
    /// The range that covers all `values` that can be shown, with a margin.
    pub fn from_values(spacing: &'a Spacing, values: impl Iterator<Item = f64>) -> Self {
        let build_scale = |start, end| Self { spacing, start, end, max_ticks: MAX_TICKS };
        if let Spacing::Categories(names) = spacing {
            return build_scale(names.len().max(1) as f64 - 0.4, -0.6);
        }
        let (low, high) = values
            .filter_map(|value| spacing.transform(value))
            .map(|value| (value, value))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
            .unwrap_or((0.0, 1.0));
        let magnitude = low.abs().max(high.abs());
        let margin = if high - low > (1e-9 * magnitude).max(1.0 / MAX_MAGNITUDE) {
            0.05 * (high - low)
        } else if *spacing == Spacing::Linear && magnitude > 1.0 / MAX_MAGNITUDE {
            0.1 * magnitude
        } else {
            (1e-6 * magnitude).max(0.5)
        };
        build_scale(low - margin, high + margin)
    }

    pub fn span(&self) -> f64 {
        (self.end - self.start).abs()
    }

    /// Widens the axis about its center to at least `span`.
    pub fn widen_to(&mut self, span: f64) {
        let extra = (span - self.span()).max(0.0) / 2.0;
        self.start -= extra;
        self.end += extra;
    }

    pub fn limit_ticks(&mut self, max_count: usize) {
        self.max_ticks = max_count.clamp(3, MAX_TICKS);
    }

    /// The position of `value` on the axis, if it is visible.
    pub fn to_position(self, value: f64) -> Option<f64> {
        let visible_range = self.start.min(self.end)..=self.start.max(self.end);
        self.spacing.transform(value).filter(|position| visible_range.contains(position))
    }

    /// The positions of the ticks.
    pub fn compute_ticks(&self) -> Vec<f64> {
        let Self { start, end, max_ticks, .. } = *self;
        let integer_ticks = || {
            compute_round_ticks(start, end, max_ticks)
                .into_iter()
                .filter(|position| position.fract() == 0.0)
        };
        match self.spacing {
            Spacing::Linear => compute_round_ticks(start, end, max_ticks),
            Spacing::Log10 if end - start < 0.8 => {
                let values = compute_round_ticks(10f64.powf(start), 10f64.powf(end), max_ticks - 1);
                values.into_iter().map(f64::log10).collect()
            }
            Spacing::Log10 if 3.0 * (end - start) < max_ticks as f64 => (start as i32 - 1
                ..=end as i32)
                .flat_map(|exponent| {
                    [1.0, 2.0, 5.0].map(|digit| f64::log10(digit) + f64::from(exponent))
                })
                .filter(|position| (start..=end).contains(position))
                .collect(),
            Spacing::Count | Spacing::Log10 | Spacing::Log2 => integer_ticks().collect(),
            Spacing::Categories(names) => {
                let step = names.len().div_ceil(MAX_CATEGORY_LABELS).max(1);
                (0..names.len()).step_by(step).map(|row| row as f64).collect()
            }
        }
    }

    /// The label of the tick at `position`.
    pub fn format_tick(&self, position: f64) -> String {
        let magnitude = self.start.abs().max(self.end.abs());
        match self.spacing {
            Spacing::Linear | Spacing::Count => {
                format_number(position, (1e-3..1e6).contains(&magnitude))
            }
            Spacing::Log10 => {
                format_number(10f64.powf(position), self.start > -4.0 && self.end < 5.0)
            }
            Spacing::Log2 if (0.0..=16.0).contains(&position) => {
                format_number(position.exp2(), true)
            }
            Spacing::Log2 => format!("2^{}", format_number(position, true)),
            Spacing::Categories(names) => names.get(position as usize).cloned().unwrap_or_default(),
        }
    }
}

impl Ranged for Scale<'_> {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, position: &f64, limit: (i32, i32)) -> i32 {
        RangedCoordf64::from(self.range()).map(position, limit)
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() { Vec::new() } else { self.compute_ticks() }
    }

    fn range(&self) -> Range<f64> {
        self.start..self.end
    }
}

impl Spacing {
    /// The value at which bars start.
    pub(super) fn origin(&self) -> f64 {
        f64::from(matches!(self, Self::Log10 | Self::Log2))
    }

    fn transform(&self, value: f64) -> Option<f64> {
        let position = match self {
            Self::Log10 => value.log10(),
            Self::Log2 => value.log2(),
            _ => value,
        };
        position.is_finite().then(|| position.clamp(-MAX_MAGNITUDE, MAX_MAGNITUDE))
    }
}

/// The ticks of plotters. Its tolerances are absolute, so the range is rescaled to make them integers.
fn compute_round_ticks(start: f64, end: f64, max_count: usize) -> Vec<f64> {
    let resolution = 10f64.powf((end - start).log10().floor() - 2.0);
    if !(resolution.is_normal() && end.is_finite()) {
        return Vec::new();
    }
    let points = RangedCoordf64::from(start / resolution..end / resolution).key_points(max_count);
    points.into_iter().map(|point| round_significant(point.round() * resolution)).collect()
}

/// Rounds `value` to 12 significant digits, which removes floating-point error.
fn round_significant(value: f64) -> f64 {
    format!("{value:.11e}").parse().unwrap_or(value) + 0.0
}

fn format_number(value: f64, is_fixed_point: bool) -> String {
    let value = round_significant(value);
    let text =
        if is_fixed_point || value == 0.0 { value.to_string() } else { format!("{value:e}") };
    text.replace('-', "−")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format_ticks(spacing: Spacing, low: f64, high: f64) -> String {
        let scale = Scale::from_values(&spacing, [low, high].into_iter());
        scale
            .compute_ticks()
            .into_iter()
            .map(|position| scale.format_tick(position))
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn ticks_are_round_numbers() {
        assert_eq!(format_ticks(Spacing::Linear, -0.2, 0.8), "−0.2 0 0.2 0.4 0.6 0.8");
        assert_eq!(format_ticks(Spacing::Linear, 0.0, 5e-20), "0 1e−20 2e−20 3e−20 4e−20 5e−20");
        assert_eq!(format_ticks(Spacing::Count, 1.0, 3.0), "1 2 3");
        assert_eq!(format_ticks(Spacing::Log10, 0.02, 1.0), "0.02 0.05 0.1 0.2 0.5 1");
        assert_eq!(format_ticks(Spacing::Log10, 1e-2, 1e2), "0.01 0.1 1 10 100");
        assert_eq!(format_ticks(Spacing::Log2, 16.0, 16384.0), "16 64 256 1024 4096 16384");
    }
}
