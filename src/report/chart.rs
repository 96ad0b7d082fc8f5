//! Inline SVG charts on logarithmic axes. Colours come from the page's style sheet, so they follow dark mode.

use super::series::Interval;
use maud::{Markup, html};

const WIDTH: f64 = 360.0;
const RIGHT: f64 = WIDTH - 24.0;
/// As many as the style sheet has.
const COLOURS: usize = 6;
/// Series differ by shape as well as by colour.
const SHAPES: [&str; 8] = [
    "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
    "m-3-3h6v6h-6z",
    "m0-4.5l4 7.5h-8z",
    "m0-4.5l4.5 4.5-4.5 4.5-4.5-4.5z",
    "m0 4.5l4-7.5h-8z",
    "m-1.3-4.3h2.6v3h3v2.6h-3v3h-2.6v-3h-3v-2.6h3z",
    "m4.5 0l-7.5 4v-8z",
    "m-4-4h8l-8 8h8z",
];

pub struct Line {
    pub name: String,
    /// Picks the colour and the shape.
    pub style: usize,
    pub points: Vec<(f64, f64)>,
}

pub struct Dot {
    pub name: String,
    pub style: usize,
    pub value: Interval,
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

    /// At most six, so that their labels do not touch. A single decade gets one more in between.
    fn ticks(&self) -> impl Iterator<Item = f64> {
        (self.decades.0..=self.decades.1)
            .step_by((self.decades.1 - self.decades.0) as usize / 6 + 1)
            .map(|decade| 10f64.powi(decade))
            .chain((self.decades.1 - self.decades.0 == 1).then(|| 3.0 * 10f64.powi(self.decades.0)))
    }

    fn horizontal(&self, axis: &Axis<'_>, bottom: f64) -> Markup {
        html! {
            @for tick in self.ticks() {
                line.grid x1=(self.at(tick)) x2=(self.at(tick)) y1="8" y2=(bottom) {}
                text x=(self.at(tick)) y=(bottom + 19.0) text-anchor="middle" { ((axis.label)(tick)) }
            }
            text.title x=((self.ends.0 + self.ends.1) / 2.0) y=(bottom + 36.0) text-anchor="middle" { (axis.title) }
        }
    }
}

fn colour(style: usize) -> String {
    format!("s{}", style % COLOURS)
}

fn marker(style: usize, x: f64, y: f64) -> Markup {
    html! { path class=(colour(style)) d={ "M" (x) " " (y) (SHAPES[style % SHAPES.len()]) } {} }
}

/// Lines through the positive points, with a legend. Nothing, if there are none.
pub fn lines(caption: &str, mut lines: Vec<Line>, x_axis: &Axis<'_>, y_axis: &Axis<'_>) -> Markup {
    const LEFT: f64 = 62.0;
    const BOTTOM: f64 = 200.0;
    lines.iter_mut().for_each(|line| line.points.retain(|point| point.0 > 0.0 && point.1 > 0.0));
    lines.retain(|line| !line.points.is_empty());
    if lines.is_empty() {
        return html! {};
    }
    let points = lines.iter().flat_map(|line| line.points.iter().copied());
    let (x, y) =
        (Scale::new(points.clone().map(|p| p.0), (LEFT, RIGHT)), Scale::new(points.map(|p| p.1), (BOTTOM, 8.0)));
    html! {
        figure {
            figcaption { (caption) }
            svg.chart viewBox={ "0 0 " (WIDTH) " " (BOTTOM + 42.0) } role="img" aria-label=(caption) {
                (x.horizontal(x_axis, BOTTOM))
                @for tick in y.ticks() {
                    line.grid x1=(LEFT) x2=(RIGHT) y1=(y.at(tick)) y2=(y.at(tick)) {}
                    text x=(LEFT - 6.0) y=(y.at(tick) + 4.0) text-anchor="end" { ((y_axis.label)(tick)) }
                }
                text.title transform={ "translate(12 " (BOTTOM / 2.0 + 4.0) ") rotate(-90)" } text-anchor="middle" { (y_axis.title) }
                @for Line { style, points, .. } in &lines {
                    polyline class=(colour(*style)) points={ @for point in points { (x.at(point.0)) "," (y.at(point.1)) " " } } {}
                    @for point in points { (marker(*style, x.at(point.0), y.at(point.1))) }
                }
            }
            p.legend { @for line in &lines { span { svg viewBox="0 0 12 12" { (marker(line.style, 6.0, 6.0)) } (line.name) } } }
        }
    }
}

/// One row for each dot, under its name, with a bar over its interval.
pub fn dots(caption: &str, mut dots: Vec<Dot>, axis: &Axis<'_>) -> Markup {
    const LEFT: f64 = 24.0;
    const ROW: f64 = 28.0;
    /// Even the widest letters fit.
    const LONGEST_NAME: usize = 26;
    dots.retain(|dot| dot.value.low > 0.0);
    if dots.is_empty() {
        return html! {};
    }
    let (x, bottom) = (
        Scale::new(dots.iter().flat_map(|dot| [dot.value.low, dot.value.high]), (LEFT, RIGHT)),
        12.0 + ROW * dots.len() as f64,
    );
    html! {
        figure {
            figcaption { (caption) }
            svg.chart viewBox={ "0 0 " (WIDTH) " " (bottom + 42.0) } role="img" aria-label=(caption) {
                (x.horizontal(axis, bottom))
                @for (row, Dot { name, style, value }) in dots.iter().enumerate() {
                    @let y = 2.0 + ROW * (row + 1) as f64;
                    text.name x=(LEFT + 3.0) y=(y - 8.0) { (name.chars().take(LONGEST_NAME).collect::<String>()) @if name.chars().count() > LONGEST_NAME { "…" } }
                    line.stem x1=(LEFT) x2=(x.at(value.middle)) y1=(y) y2=(y) {}
                    polyline class={ "range " (colour(*style)) } points={ (x.at(value.low)) "," (y) " " (x.at(value.high)) "," (y) } {}
                    (marker(*style, x.at(value.middle), y))
                }
            }
        }
    }
}
