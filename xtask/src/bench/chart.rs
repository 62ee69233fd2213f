//! The chart: a panel for each table, with each case's speed-up against length.

use super::results::{Results, Row};

const PANEL: (usize, usize) = (440, 300);
/// The edges of the plot within a panel.
const LEFT: f64 = 45.0;
const RIGHT: f64 = 420.0;
const TOP: f64 = 60.0;
const BOTTOM: f64 = 270.0;
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [&str; 4] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7"];

/// A case, with its points as (logarithm of the length, speed-up).
type Line<'a> = (&'a str, Vec<(f64, f64)>);

pub fn svg(results: &Results) -> String {
    let point = |row: &&Row| Some(((row.len as f64).log2(), row.speed_up()?));
    let mut panels = Vec::new();
    for table in results.tables() {
        let cases = results.cases(table);
        let lines = cases
            .iter()
            .map(|(case, rows)| (*case, rows.iter().filter_map(point).collect()));
        let lines: Vec<Line> = lines.filter(|line: &Line| !line.1.is_empty()).collect();
        if !lines.is_empty() {
            let (x, y) = (panels.len() % 2 * PANEL.0, panels.len() / 2 * PANEL.1);
            panels.push(format!(
                "<g transform='translate({x} {y})'>\n{}</g>\n",
                panel(table, &lines)
            ));
        }
    }
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='{}' font-family='sans-serif' font-size='12'>\n\
         <rect width='100%' height='100%' fill='white'/>\n{}</svg>\n",
        2 * PANEL.0,
        panels.len().div_ceil(2) * PANEL.1,
        panels.concat()
    )
}

fn panel(title: &str, lines: &[Line]) -> String {
    let points = || lines.iter().flat_map(|(_, points)| points);
    let first = points()
        .map(|point| point.0)
        .fold(f64::MAX, f64::min)
        .floor();
    let last = points()
        .map(|point| point.0)
        .fold(first + 1.0, f64::max)
        .ceil();
    let most = points().map(|point| point.1).fold(2.0, f64::max);
    let step = if most <= 3.0 {
        0.5
    } else {
        (most / 6.0).ceil()
    };
    let steps = (most / step).ceil();
    let x = |log_len: f64| LEFT + (RIGHT - LEFT) * (log_len - first) / (last - first);
    let y = |speed_up: f64| BOTTOM - (BOTTOM - TOP) * speed_up / (steps * step);
    let rule = |at: f64, style: &str| format!("<path d='M{LEFT} {:.1}H{RIGHT}' {style}/>\n", y(at));

    let mut svg = text(
        LEFT,
        24.0,
        "font-size='14' font-weight='bold'",
        &format!("{title}: the peer's time over Grotto's"),
    );
    for level in (0..=steps as u32).map(|index| f64::from(index) * step) {
        svg += &rule(level, "stroke='#ddd'");
        svg += &text(
            LEFT - 6.0,
            y(level) + 4.0,
            "text-anchor='end'",
            &format!("{level}×"),
        );
    }
    svg += &rule(1.0, "stroke='#555' stroke-dasharray='4'");
    for log_len in (first as u32..=last as u32).step_by(2) {
        svg += &text(
            x(log_len.into()),
            BOTTOM + 18.0,
            "text-anchor='middle'",
            &format!("2^{log_len}"),
        );
    }
    let mut legend = LEFT;
    for ((case, points), colour) in lines.iter().zip(COLOURS.iter().cycle()) {
        svg += &text(legend, 44.0, &format!("fill='{colour}'"), case);
        legend += 6.5 * case.len() as f64 + 16.0;
        let places = || points.iter().map(|point| (x(point.0), y(point.1)));
        let path: String = places().map(|(x, y)| format!("{x:.1},{y:.1} ")).collect();
        svg += &format!(
            "<polyline points='{path}' fill='none' stroke='{colour}' stroke-width='2'/>\n"
        );
        svg.extend(
            places().map(|(x, y)| {
                format!("<circle cx='{x:.1}' cy='{y:.1}' r='2.5' fill='{colour}'/>\n")
            }),
        );
    }
    svg
}

fn text(x: f64, y: f64, style: &str, words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;");
    format!("<text x='{x:.1}' y='{y:.1}' {style}>{words}</text>\n")
}
