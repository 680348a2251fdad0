//! The ratios that have a target, as an SVG bar chart.

use std::fmt::Write;

use crate::loads::Load;
use crate::report::Report;

const WIDTH: f64 = 760.0;
const LEFT: f64 = 350.0;
const TOP: f64 = 52.0;
const ROW: f64 = 28.0;

pub fn draw(report: &Report) -> String {
    let bars: Vec<_> = report.rows.iter().filter_map(|row| Some((row, row.ratio()?, row.target()?))).collect();
    let longest = bars.iter().fold(1.0_f64, |longest, (_, ratio, target)| longest.max(*ratio).max(*target));
    let x = |ratio: f64| LEFT + ratio / longest * (WIDTH - LEFT - 70.0);
    let bottom = TOP + ROW * bars.len() as f64;
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="#fff"/>
<text x="12" y="22" font-weight="bold">Trimtab ÷ kube-controller-manager: shorter is better, and a tick marks the target</text>
<path d="M{one:.1} {top}V{bottom}" stroke="#888" stroke-dasharray="4"/>
<text x="{one:.1}" y="{label}" text-anchor="middle" fill="#555">upstream</text>
"##,
        height = bottom + 10.0,
        one = x(1.0),
        top = TOP - 4.0,
        label = TOP - 8.0,
    );
    for (place, (row, ratio, target)) in bars.into_iter().enumerate() {
        let (y, name) = (TOP + ROW * place as f64, row.figure.name);
        let name = match row.load {
            Load::Whole => format!("All controllers: {name}"),
            Load::Large => format!("150,000 Pods: {name}"),
            Load::OneNamespace => format!("{name}, one namespace"),
            Load::Jobs => format!("Job: {}", name.replacen('F', "f", 1)),
            Load::Owned => format!("Owned objects: {}", name.to_lowercase()),
            Load::Nodes => format!("{name}, 5,000 Nodes"),
            _ => name.to_owned(),
        };
        let colour = if row.meets_target() == Some(true) { "#2a7ab0" } else { "#d9822b" };
        let _ = writeln!(
            svg,
            r##"<g transform="translate(0 {y})"><text x="{}" y="17" text-anchor="end">{name}</text><rect x="{LEFT}" y="4" width="{:.1}" height="18" fill="{colour}"/><path d="M{:.1} 1v24" stroke="#000" stroke-width="2"/><text x="{}" y="17" text-anchor="end">{ratio:.2}</text></g>"##,
            LEFT - 8.0,
            x(ratio) - LEFT,
            x(target),
            WIDTH - 14.0,
        );
    }
    svg + "</svg>\n"
}
