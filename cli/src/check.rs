//! `check`.

use crate::args::Check;
use crate::output::{
    Failure, Outcome, Output, brief, message, warn_if_interpreted, warn_if_no_entries,
};
use ipujit::{Entry, Error};
use serde_json::json;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Compiled,
    Interpreted,
    NotCode,
    Failed,
}

const LABELS: [(Verdict, &str); 4] = [
    (Verdict::Compiled, "compiled"),
    (Verdict::Interpreted, "interpreted"),
    (Verdict::NotCode, "not code"),
    (Verdict::Failed, "failed"),
];

/// What became of an entry and, unless it is compiled, why.
fn judge(entry: &Entry) -> (Verdict, Option<String>) {
    if !entry.is_code() {
        return (Verdict::NotCode, Some("not code".to_owned()));
    }
    // A module of its own frees each entry's code before the next is compiled.
    match entry.uncompiled().compile() {
        Ok(coverage) => match warn_if_interpreted(entry, &coverage.interpreted) {
            None => (Verdict::Compiled, None),
            why => (Verdict::Interpreted, why),
        },
        Err(error) => {
            message(error.report());
            let why = if let Error::Source(diagnostic) = &error {
                brief(diagnostic)
            } else {
                error.to_string()
            };
            (Verdict::Failed, Some(why))
        }
    }
}

pub fn check(args: &Check, output: &mut Output) -> Outcome {
    let module = args.sources.module()?;
    let entries = module.entries();
    warn_if_no_entries(&entries);
    let (mut verdicts, mut objects) = (Vec::new(), Vec::new());
    for entry in &entries {
        let (verdict, error) = judge(entry);
        verdicts.push(verdict);
        if args.json {
            let compiled = verdict == Verdict::Compiled;
            objects.push(json!({"symbol": entry.symbol(), "file": entry.file(), "compiled": compiled, "error": error}));
        } else {
            output.line(format!("{:<12} {entry}", LABELS[verdict as usize].1))?;
        }
    }
    let count = |verdict| verdicts.iter().filter(|&&other| other == verdict).count();
    if args.json {
        output.line(json!({ "entries": objects }))?;
    } else {
        let shown = LABELS
            .iter()
            .filter(|(verdict, _)| *verdict == Verdict::Compiled || count(*verdict) > 0);
        let counts: Vec<String> =
            shown.map(|(verdict, label)| format!("{} {label}", count(*verdict))).collect();
        output.line(counts.join(", "))?;
    }
    match count(Verdict::Failed) {
        0 => Ok(()),
        failed => {
            Err(Failure::Input(format!("{failed} of {} entry points cannot run", entries.len())))
        }
    }
}
