//! A bar chart of speed-ups, as SVG.

use html_escape::encode_text;

const LABELS: f64 = 190.0;
const PANEL: f64 = 320.0;
const MARGIN: f64 = 36.0;
const TOP: f64 = 50.0;
const ROW: f64 = 14.0;
const BAR: f64 = 10.0;
/// These differ for the colour-blind too.
const FASTER: &str = "#0072b2";
const SLOWER: &str = "#d55e00";

fn text(x: f64, y: f64, anchor: &str, text: &str) -> String {
    let (y, text) = (y + 4.0, encode_text(text));
    format!(r#"<text x="{x:.1}" y="{y}" text-anchor="{anchor}">{text}</text>"#)
}

fn line(path: &str, colour: &str) -> String {
    format!(r#"<path d="{path}" stroke="{colour}"/>"#)
}

fn middle_of(row: usize) -> f64 {
    TOP + ROW * (row as f64 + 0.5)
}

/// A bar from 1 to each ratio, on a logarithmic axis of whole powers of ten.
fn panel(title: &str, left: f64, ratios: &[f64]) -> Vec<String> {
    let powers = || ratios.iter().map(|ratio| ratio.log10());
    let (least, most) =
        (powers().fold(-1.0, f64::min).floor(), powers().fold(1.0, f64::max).ceil());
    let x = |power: f64| left + PANEL * (power - least) / (most - least);
    let bottom = TOP + ROW * ratios.len() as f64;
    let mut parts = vec![text(left + PANEL / 2.0, ROW, "middle", title)];
    for power in least as i32..=most as i32 {
        let (x, colour) = (x(power.into()), if power == 0 { "#222" } else { "#ccc" });
        let label = format!("{:.*}×", (-power).max(0) as usize, 10f64.powi(power));
        parts.push(line(&format!("M{x:.1} {TOP}V{bottom}"), colour));
        parts.extend([TOP - 12.0, bottom + 12.0].map(|y| text(x, y, "middle", &label)));
    }
    for (row, power) in powers().enumerate() {
        let (start, end, y) = (x(0.0), x(power), middle_of(row));
        let colour = if power < 0.0 { SLOWER } else { FASTER };
        parts.push(format!(
            r#"<path d="M{start:.1} {y}H{end:.1}" stroke="{colour}" stroke-width="{BAR}"/>"#
        ));
    }
    parts
}

/// A row for each name, and a panel for each title. It has a background of its own, so that it
/// reads the same on any page.
pub fn speed_ups<const N: usize>(titles: [&str; N], rows: &[(&str, [f64; N])]) -> String {
    let (width, height) =
        (LABELS + (PANEL + MARGIN) * N as f64, middle_of(rows.len()) + MARGIN / 2.0);
    let mut parts = vec![
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="11" fill="#222">"##
        ),
        r##"<rect width="100%" height="100%" rx="6" fill="#fff"/>"##.to_owned(),
    ];
    for (row, (name, _)) in rows.iter().enumerate() {
        parts.push(text(LABELS - 10.0, middle_of(row), "end", name));
        parts.push(line(&format!("M{LABELS} {}H{}", middle_of(row), width - MARGIN), "#eee"));
    }
    for (index, title) in titles.into_iter().enumerate() {
        let ratios: Vec<f64> = rows.iter().map(|(_, ratios)| ratios[index]).collect();
        parts.extend(panel(title, LABELS + (PANEL + MARGIN) * index as f64, &ratios));
    }
    parts.join("\n") + "\n</svg>\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text_and_bars_run_from_one_on_a_log_axis() {
        let svg = speed_ups(["a & b"], &[("Select<int>", [0.1]), ("c", [1000.0])]);
        assert!(svg.contains(">Select&lt;int&gt;<") && svg.contains(">a &amp; b<"), "{svg}");
        for (row, (end, colour)) in
            [(LABELS, SLOWER), (LABELS + PANEL, FASTER)].into_iter().enumerate()
        {
            let (one, y) = (LABELS + PANEL / 4.0, middle_of(row));
            let bar = format!(r#"M{one:.1} {y}H{end:.1}" stroke="{colour}""#);
            assert!(svg.contains(&bar), "{bar} is not in {svg}");
        }
    }
}
