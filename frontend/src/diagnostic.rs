//! Errors as users see them.

use crate::problem::Problem;
use crate::source_map::{Location, Origin, SourceMap};
use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use std::fmt;

/// The most steps of a chain of macros and includes that are shown.
const SHOWN_STEPS: usize = 8;
/// The most characters of a message or a source line that are shown.
const SHOWN_CHARS: usize = 600;

/// An error, with the source line and the chain of macros and includes that led to it.
///
/// It displays as a whole report of several lines, which starts with `error: `.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{report}")]
pub struct Diagnostic {
    message: String,
    place: Option<(String, u32)>,
    report: String,
}

impl Diagnostic {
    /// What is wrong, in one line.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The name of the file that is to blame, if any one is.
    pub fn file(&self) -> Option<&str> {
        self.place.as_ref().map(|(file, _)| &**file)
    }

    /// The number of the line that is to blame, from 1.
    pub fn line(&self) -> Option<u32> {
        self.place.as_ref().map(|&(_, line)| line)
    }

    /// Adds a remark to the end of the report.
    #[must_use]
    pub fn with_note(mut self, note: impl AsRef<str>) -> Diagnostic {
        self.report = format!("{}\nnote: {}", self.report, printable(note.as_ref()));
        self
    }

    /// The same report, which starts with `note: `, for what is no mistake.
    #[must_use]
    pub fn into_note(self) -> Diagnostic {
        Diagnostic { report: self.report.replacen("error", "note", 1), ..self }
    }

    /// Adds another place that matters, with its own message and chain of macros.
    #[must_use]
    pub fn with_related(mut self, other: &Diagnostic) -> Diagnostic {
        self.report = format!("{}\n{}", self.report, other.clone().into_note());
        self
    }

    pub(crate) fn new(problem: &Problem, map: &SourceMap) -> Diagnostic {
        let message = printable(&problem.message);
        let location = problem.origin.map(|origin| map.location(origin.line));
        let mut main = Group::with_title(Level::ERROR.primary_title(&message));
        if let Some(location) = location {
            main = main.element(snippet(location, problem.culprit.as_deref()));
            let written: String = location.text.split_whitespace().collect();
            let is_news = |text: &&str| !written.contains(&text.replace(' ', ""));
            if let Some(expanded) = problem.expanded.as_deref().filter(is_news) {
                let note = format!("after expansion: {}", printable(expanded));
                main = main.element(Level::NOTE.message(note));
            }
        }
        main = main.elements(problem.help.iter().map(|help| Level::HELP.message(printable(help))));

        let mut groups = vec![main];
        groups.extend(problem.origin.into_iter().flat_map(|origin| chain(map, origin)));
        if let Some((why, origin)) = problem.related {
            groups.push(note(why.into(), map.location(origin.line), None));
            if origin.call != problem.origin.and_then(|origin| origin.call) {
                groups.extend(chain(map, origin));
            }
        }
        let report = Renderer::plain().render(&groups);
        Diagnostic { report, place: location.map(|at| (at.file.into(), at.line)), message }
    }
}

/// Shows the report, so that `unwrap` and `main` print something that can be read.
impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.report)
    }
}

/// A note for each macro call and include on the way to `origin`.
fn chain(map: &SourceMap, origin: Origin) -> Vec<Group<'_>> {
    let outermost = map.calls(origin).last().map_or(origin, |call| call.origin);
    let calls = map.calls(origin).map(|call| {
        let title = match &call.name {
            Some(name) => format!("in the macro `{}`, called here", printable(name)),
            None => "compiled from this line".into(),
        };
        note(title, map.location(call.origin.line), call.name.as_deref())
    });
    let includes = map.includes(outermost.line);
    let includes = includes.map(|line| note("included here".into(), map.location(line), None));
    let mut steps: Vec<_> = calls.chain(includes).collect();
    if steps.len() > SHOWN_STEPS + 1 {
        let hidden = SHOWN_STEPS / 2..steps.len() - SHOWN_STEPS / 2;
        let title = Level::NOTE.secondary_title(format!("and so on, {} more times", hidden.len()));
        steps.splice(hidden, [Group::with_title(title)]);
    }
    steps
}

fn note<'a>(title: String, location: Location<'a>, culprit: Option<&str>) -> Group<'a> {
    Level::NOTE.secondary_title(title).element(snippet(location, culprit))
}

/// The line, with the culprit underlined or else all of it.
fn snippet<'a>(location: Location<'a>, culprit: Option<&str>) -> Snippet<'a, Annotation<'a>> {
    let text = shortened(location.text).trim_end();
    let found = culprit.and_then(|culprit| text.find(culprit).map(|at| at..at + culprit.len()));
    let span = found.unwrap_or(text.len() - text.trim_start().len()..text.len());
    Snippet::source(text)
        .path(location.file)
        .line_start(location.line as usize)
        .annotation(AnnotationKind::Primary.span(span))
}

fn shortened(text: &str) -> &str {
    text.char_indices().nth(SHOWN_CHARS).map_or(text, |(end, _)| &text[..end])
}

/// Keeps users' text from flooding or steering a terminal.
pub(crate) fn printable(text: &str) -> String {
    let shown = shortened(text);
    let ellipsis = if shown.len() < text.len() { "..." } else { "" };
    shown.replace(|c: char| c.is_control() && c != '\n', " ") + ellipsis
}
