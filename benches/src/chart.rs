//! A dot chart of speed-ups, as SVG.

use html_escape::encode_text;

const LABELS: f64 = 250.0;
const PLOT: f64 = 560.0;
const MARGIN: f64 = 30.0;
const TOP: f64 = 60.0;
const ROW: f64 = 16.0;

/// The colour and outline of each series' marks, which differ in both for the colour-blind.
const MARKS: [(&str, &str); 3] = [
    ("#0072b2", "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0"),
    ("#d55e00", "m-3.5-3.5h7v7h-7z"),
    ("#009e73", "m0-4.5l4.5 8h-9z"),
];

/// A row for each name, with a mark for each of three ratios on a logarithmic axis. It has a
/// background of its own, so that it reads the same on any page.
pub fn speed_ups(series: [&str; 3], rows: &[(&str, [f64; 3])]) -> String {
    let powers = || rows.iter().flat_map(|(_, ratios)| ratios.map(f64::log10));
    let (least, most) = (powers().fold(0.0, f64::min).floor(), powers().fold(1.0, f64::max).ceil());
    let x = |power: f64| LABELS + PLOT * (power - least) / (most - least);
    let (right, bottom) = (x(most), TOP + ROW * rows.len() as f64);
    let text = |x: f64, y: f64, anchor: &str, text: &str| {
        let (y, text) = (y + 4.0, encode_text(text));
        format!(r#"<text x="{x:.1}" y="{y}" text-anchor="{anchor}">{text}</text>"#)
    };
    let line = |path: String, colour: &str| format!(r#"<path d="{path}" stroke="{colour}"/>"#);
    let mark = |x: f64, y: f64, (colour, outline): (&str, &str)| {
        format!(r#"<path d="M{x:.1} {y}{outline}" fill="{colour}"/>"#)
    };

    let (width, height) = (right + MARGIN, bottom + MARGIN);
    let mut parts = vec![
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#222">"##
        ),
        r##"<rect width="100%" height="100%" rx="6" fill="#fff"/>"##.to_owned(),
        text(LABELS - 10.0, ROW, "end", "Times as fast as"),
    ];
    for ((name, style), place) in series.into_iter().zip(MARKS).zip([0.0, 1.0, 2.0]) {
        let left = LABELS + 10.0 + place * PLOT / 3.0;
        parts.extend([mark(left, ROW, style), text(left + 10.0, ROW, "start", name)]);
    }
    for power in least as i32..=most as i32 {
        let (x, colour) = (x(power.into()), if power == 0 { "#222" } else { "#ccc" });
        let label = format!("{:.*}×", (-power).max(0) as usize, 10f64.powi(power));
        parts.push(line(format!("M{x:.1} {TOP}V{bottom}"), colour));
        parts.extend([TOP - 12.0, bottom + 12.0].map(|y| text(x, y, "middle", &label)));
    }
    for (index, (name, ratios)) in rows.iter().enumerate() {
        let y = TOP + ROW * (index as f64 + 0.5);
        parts.push(text(LABELS - 10.0, y, "end", name));
        parts.push(line(format!("M{LABELS} {y}H{right}"), "#eee"));
        parts.extend(ratios.iter().zip(MARKS).map(|(it, style)| mark(x(it.log10()), y, style)));
    }
    parts.join("\n") + "\n</svg>\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text_and_ratios_lie_on_a_log_axis() {
        let svg = speed_ups(["a & b", "c", "d"], &[("Select<int>", [0.1, 1.0, 1000.0])]);
        assert!(svg.contains(">Select&lt;int&gt;<") && svg.contains(">a &amp; b<"), "{svg}");
        for (share, (_, outline)) in [0.0, 0.25, 1.0].into_iter().zip(MARKS) {
            let mark = format!("M{:.1} {}{outline}", LABELS + share * PLOT, TOP + ROW / 2.0);
            assert!(svg.contains(&mark), "{mark} is not in {svg}");
        }
    }
}
