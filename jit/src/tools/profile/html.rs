//! A profile as one web page, with no script and nothing to fetch.

use super::{Bar, Profile, Row, share};
use crate::array::write_whole;
use crate::{Error, Result};
use html_escape::encode_text as escape;
use std::path::Path;

impl Profile {
    /// The page.
    pub fn html(&self) -> String {
        ipujit_host::in_default_float_mode(|| self.page())
    }

    fn page(&self) -> String {
        let (entry, summary, style) =
            (escape(&self.entry), self.summary(), include_str!("page.css"));
        let balance = bars("Worker balance, in cycles", &self.balance());
        let bundle_use = bars("Bundle use by the workers", &self.bundle_use());
        let files = self.files();
        let sources: String = files.iter().map(|(name, rows)| self.source(name, rows)).collect();
        format!(
            r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Profile of {entry}</title>
<style>
{style}</style>
<h1>{entry}</h1>
<p>{summary}</p>
<div class="panels">
{balance}{bundle_use}{}</div>
{sources}</html>
"#,
            self.loops_panel()
        )
    }

    /// Writes the page to a file, which appears whole or not at all.
    pub fn save_html(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, page) = (path.as_ref(), self.html());
        write_whole(path, |file| file.write_all(page.as_bytes())).map_err(Error::file(path))
    }

    fn loops_panel(&self) -> String {
        if self.loops.is_empty() {
            return String::new();
        }
        let row = |(place, iterations, verdict): (String, u64, String)| {
            let (place, verdict) = (escape(&place), escape(&verdict));
            format!("<tr><td>{place}<td class=n>{iterations} iterations<td>{verdict}\n")
        };
        let (rows, summary) =
            (self.loop_table().map(row).collect::<String>(), self.vector_summary());
        format!("<section><h2>Loops</h2><table>\n{rows}</table><p>{summary}</p></section>\n")
    }

    fn source(&self, name: &str, rows: &[Row]) -> String {
        let own = self.lines.iter().filter(|line| !line.is_call);
        let hottest = own.map(|line| line.cycles).max().unwrap_or(0);
        let row = |Row { number, text, counts, verdicts }: &Row| {
            let start = counts.map_or("<tr class=idle><td><td><td>".into(), |line| {
                let (heat, count, cycles) =
                    (share(line.cycles, hottest).min(1.0), line.count, line.cycles);
                let percent = 100.0 * share(cycles, self.outputs.cycles);
                let class = if line.is_call { " class=call" } else { "" };
                format!(
                    "<tr{class} style=\"--heat:{heat:.3}\"><td>{count}<td>{cycles}<td>{percent:.1}%"
                )
            });
            let marks = verdicts.iter().map(|verdict| format!("<mark>{}</mark>", escape(verdict)));
            format!(
                "{start}<td>{number}<td><code>{}</code>{}\n",
                escape(text),
                marks.collect::<String>()
            )
        };
        let (name, body) = (escape(name), rows.iter().map(row).collect::<String>());
        let has_calls = rows.iter().any(|row| row.counts.is_some_and(|line| line.is_call));
        let key = if has_calls {
            "<p>Figures in italics are all that the line expands or compiles to.</p>"
        } else {
            ""
        };
        format!(
            "<section class=source><h2>{name}</h2>{key}<table>\n\
             <tr><th>count<th>cycles<th>share<th>line<th>\n{body}</table></section>\n"
        )
    }
}

fn bars(title: &str, bars: &[Bar]) -> String {
    let row = |Bar { label, value, share }: &Bar| {
        let percent = format!("{:.1}%", 100.0 * share);
        format!(
            "<tr><td>{label}<td class=n>{value}<td class=n>{percent}\
             <td class=bar><div style=\"width:{percent}\"></div>\n"
        )
    };
    let rows: String = bars.iter().map(row).collect();
    format!("<section><h2>{title}</h2><table>\n{rows}</table></section>\n")
}
