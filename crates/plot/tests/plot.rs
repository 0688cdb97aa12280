//! Figures render for any data and labels.

use ospdca_plot::{Axis, Figure, Format, Panel, Series};

fn render_svg(panel: Panel) -> String {
    String::from_utf8(Figure::new([panel]).render(Format::Svg).unwrap()).unwrap()
}

fn build_all_shapes(axis: fn(&'static str) -> Axis, values: &[f64]) -> Panel {
    let points = || values.iter().map(|&value| (value, value));
    Panel::new("title", axis("x"), axis("y"))
        .with(Series::line(points()).marked().band(points()).error_bars(points()).label("line"))
        .with(Series::line(points()).dashed())
        .with(Series::polygon(points()))
        .with(Series::bars(values.iter().copied()))
        .with_all(
            values.iter().flat_map(|&value| [Series::horizontal(value), Series::vertical(value)]),
        )
}

#[test]
fn extreme_data_stays_inside_the_figure() {
    let cases: [&[f64]; 8] = [
        &[],
        &[0.0, 0.0],
        &[3.0],
        &[1.0, 1.0 + f64::EPSILON],
        &[f64::NAN, f64::INFINITY, -1.0, 2.0, 5.0],
        &[f64::MIN, f64::MAX, f64::MAX / 2.0],
        &[5e-324, 1e-320],
        &[1e18, 1e18 + 4096.0],
    ];
    for values in cases {
        let axes = [Axis::linear, Axis::count, Axis::log, Axis::log2];
        let figure = Figure::new(axes.map(|axis| build_all_shapes(axis, values)));
        assert!(figure.render(Format::Png).unwrap().starts_with(b"\x89PNG"));
        let svg = String::from_utf8(figure.render(Format::Svg).unwrap()).unwrap();
        let paths = svg.split("points=\"").skip(1).filter_map(|rest| rest.split('"').next());
        for number in paths.flat_map(|path| path.split([' ', ','])).filter(|text| !text.is_empty())
        {
            assert!((1..3520).contains(&number.parse::<i32>().unwrap()), "{number} in {values:?}");
        }
    }
}

#[test]
fn labels_are_escaped_and_truncated() {
    let long_name = format!("start{}end", "x".repeat(100_000));
    let names = ["<script>&", "bell\u{7}\u{0}\u{202E}\u{FFFF}", "温度", "", &long_name];
    let svg = render_svg(
        Panel::new("", Axis::linear(""), Axis::categories(names))
            .with(Series::bars([1.0, -2.0, 0.0, 4.0, 5.0])),
    );
    assert!(svg.contains("&lt;script&gt;&amp;") && svg.contains("温度"));
    assert!(!svg.contains(['\u{7}', '\u{0}', '\u{202E}', '\u{FFFF}']));
    assert!(svg.contains("startx") && svg.contains("x…x") && svg.contains("xend"));
}

#[test]
fn file_size_is_bounded_for_a_million_points() {
    let points = (0..1_000_000).map(|index| (f64::from(index), f64::from(index % 3)));
    let panel = Panel::new("", Axis::linear(""), Axis::linear("")).with(Series::points(points));
    assert!(render_svg(panel).len() < 500_000);
}

#[test]
fn both_formats_are_saved_under_their_extensions() {
    let directory = tempfile::tempdir().unwrap();
    Figure::new([]).save_png_and_svg(directory.path(), "v1.2").unwrap();
    for (name, format) in [("v1.2.png", Format::Png), ("v1.2.svg", Format::Svg)] {
        assert!(directory.path().join(name).exists());
        assert_eq!(Format::from_path(name.to_uppercase().as_ref()), Some(format));
    }
    assert_eq!(Format::from_path("plot.pdf".as_ref()), None);
}
