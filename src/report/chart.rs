//! Inline SVG charts on logarithmic axes. Colours come from the page's style sheet, so they follow dark mode.

use maud::{Markup, html};

const WIDTH: f64 = 360.0;
const RIGHT: f64 = WIDTH - 24.0;
/// Series differ by shape as well as by colour.
const SHAPES: [&str; 6] = [
    "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
    "m-3-3h6v6h-6z",
    "m0-4.5l4 7.5h-8z",
    "m0-4.5l4.5 4.5-4.5 4.5-4.5-4.5z",
    "m0 4.5l4-7.5h-8z",
    "m-1.3-4.3h2.6v3h3v2.6h-3v3h-2.6v-3h-3v-2.6h3z",
];

pub struct Series<'a> {
    pub name: &'a str,
    /// Picks the colour and the shape.
    pub style: usize,
    pub points: Vec<(f64, f64)>,
}

pub struct Axis<'a> {
    pub title: &'a str,
    pub label: fn(f64) -> String,
}

/// Whole powers of ten that span some values, laid between two coordinates.
struct Scale {
    decades: (i32, i32),
    ends: (f64, f64),
}

impl Scale {
    fn new(values: impl Iterator<Item = f64> + Clone, ends: (f64, f64)) -> Self {
        let low = values.clone().fold(f64::MAX, f64::min).log10().floor() as i32;
        Self { decades: (low, (values.fold(f64::MIN_POSITIVE, f64::max).log10().ceil() as i32).max(low + 1)), ends }
    }

    fn at(&self, value: f64) -> f64 {
        let share = (value.log10() - f64::from(self.decades.0)) / f64::from(self.decades.1 - self.decades.0);
        ((self.ends.0 + share * (self.ends.1 - self.ends.0)) * 10.0).round() / 10.0
    }

    /// At most six, so that their labels do not touch.
    fn ticks(&self) -> impl Iterator<Item = f64> {
        (self.decades.0..=self.decades.1)
            .step_by((self.decades.1 - self.decades.0) as usize / 6 + 1)
            .map(|decade| 10f64.powi(decade))
    }

    fn horizontal(&self, axis: &Axis<'_>, bottom: f64) -> Markup {
        html! {
            @for tick in self.ticks() {
                line.grid x1=(self.at(tick)) x2=(self.at(tick)) y1="8" y2=(bottom) {}
                text x=(self.at(tick)) y=(bottom + 15.0) text-anchor="middle" { ((axis.label)(tick)) }
            }
            text x=((self.ends.0 + self.ends.1) / 2.0) y=(bottom + 33.0) text-anchor="middle" { (axis.title) }
        }
    }
}

fn marker(style: usize, x: f64, y: f64) -> Markup {
    html! { path class={ "s" (style % SHAPES.len()) } d={ "M" (x) " " (y) (SHAPES[style % SHAPES.len()]) } {} }
}

/// Lines through positive points, with a legend.
pub fn lines(series: &[Series<'_>], x_axis: &Axis<'_>, y_axis: &Axis<'_>) -> Markup {
    const LEFT: f64 = 60.0;
    const BOTTOM: f64 = 190.0;
    let points = series.iter().flat_map(|series| series.points.iter().copied());
    let (x, y) =
        (Scale::new(points.clone().map(|p| p.0), (LEFT, RIGHT)), Scale::new(points.map(|p| p.1), (BOTTOM, 8.0)));
    html! {
        figure {
            figcaption { (y_axis.title) " against " (x_axis.title) }
            svg viewBox={ "0 0 " (WIDTH) " " (BOTTOM + 40.0) } role="img" aria-label=(y_axis.title) {
                (x.horizontal(x_axis, BOTTOM))
                @for tick in y.ticks() {
                    line.grid x1=(LEFT) x2=(RIGHT) y1=(y.at(tick)) y2=(y.at(tick)) {}
                    text x=(LEFT - 6.0) y=(y.at(tick) + 4.0) text-anchor="end" { ((y_axis.label)(tick)) }
                }
                text transform={ "translate(12 " (BOTTOM / 2.0 + 4.0) ") rotate(-90)" } text-anchor="middle" { (y_axis.title) }
                @for Series { style, points, .. } in series {
                    polyline class={ "s" (style % SHAPES.len()) } points={ @for point in points { (x.at(point.0)) "," (y.at(point.1)) " " } } {}
                    @for point in points { (marker(*style, x.at(point.0), y.at(point.1))) }
                }
            }
            p.legend { @for series in series { span { svg viewBox="0 0 12 12" { (marker(series.style, 6.0, 6.0)) } (series.name) } } }
        }
    }
}

/// One labelled row for each series, at the x of its last point.
pub fn dots(series: &[Series<'_>], axis: &Axis<'_>) -> Markup {
    const LEFT: f64 = 90.0;
    const ROW: f64 = 26.0;
    let rows: Vec<_> = series.iter().filter_map(|series| Some((series, series.points.last()?.0))).collect();
    let (x, bottom) = (Scale::new(rows.iter().map(|row| row.1), (LEFT, RIGHT)), 12.0 + ROW * rows.len() as f64);
    html! {
        figure {
            figcaption { (axis.title) " by method" }
            svg viewBox={ "0 0 " (WIDTH) " " (bottom + 40.0) } role="img" aria-label=(axis.title) {
                (x.horizontal(axis, bottom))
                @for (row, (series, value)) in rows.iter().enumerate() {
                    @let y = 10.0 + ROW * (row as f64 + 0.5);
                    text x=(LEFT - 8.0) y=(y + 4.0) text-anchor="end" { (series.name) }
                    polyline class={ "s" (series.style % SHAPES.len()) } points={ (LEFT) "," (y) " " (x.at(*value)) "," (y) } {}
                    (marker(series.style, x.at(*value), y))
                }
            }
        }
    }
}
