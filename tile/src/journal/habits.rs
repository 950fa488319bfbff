//! What earlier launches of a vertex have shown. A wrong guess from it costs only time.

use super::owners::Owners;
use super::{Journal, Window};
use ipujit_isa::Program;
use ipujit_isa::access_log::{LINES, TAGS, TIMES};
use std::sync::{Arc, Weak};

/// How many vertices each thread remembers.
const MAX_VERTICES: usize = 8;
/// Any later windows of a launch share the last lesson.
const MAX_LESSONS: usize = 1 << 12;
/// The most words of old logs that are kept for one vertex.
const MAX_KEPT: usize = 1 << 19;
/// A vertex whose accesses still change after this many launches has new arguments.
const SETTLING: u32 = 8;
/// Then all that was learnt is forgotten, at most once in this many launches.
const LIFETIME: u32 = 256;

/// What is known of one vertex.
#[derive(Default)]
pub(super) struct Habits {
    program: Weak<Program>,
    entry: u32,
    /// Its states of lines, while another vertex's are in the log.
    lines: Vec<u32>,
    /// The loops whose deferral has had to be undone.
    pub eager_loops: Vec<u32>,
    /// Whether a window with a nest in it has had to be undone.
    pub needs_close_times: bool,
    pub owners: Owners,
    /// One for each window of a launch.
    lessons: Vec<Lesson>,
    /// The index of the present window's.
    lesson: usize,
    kept: usize,
    launches: u32,
    has_changed: bool,
}

impl Habits {
    /// Whether workers use their own lines without logging, in the present window.
    #[inline]
    pub fn lends_lines(&self) -> bool {
        !self.owners.is_empty() && self.owners.pay_in(self.lessons[self.lesson].duration)
    }

    #[inline]
    fn is_of(&self, program: &Arc<Program>, entry: u32) -> bool {
        self.program.as_ptr() == Arc::as_ptr(program) && self.entry == entry
    }
}

/// What is known of one window.
#[derive(Clone)]
struct Lesson {
    window: Window,
    /// The cycles for which it last ran.
    duration: u64,
    /// The tags of a log that has passed the check, or none.
    tags: Vec<u32>,
    /// Its times too, if they mattered.
    times: Vec<u32>,
}

impl Default for Lesson {
    fn default() -> Lesson {
        let window = Window { start: 0, length: u64::MAX, is_reversed: false };
        Lesson { window, duration: 0, tags: Vec::new(), times: Vec::new() }
    }
}

impl Journal {
    /// The best window to try, as the one with this number in a launch.
    #[inline]
    pub(crate) fn recall(
        &mut self,
        program: &Arc<Program>,
        entry: u32,
        number: u32,
        start: u64,
    ) -> Window {
        if !self.habits.is_of(program, entry) {
            self.turn_to(program, entry);
        }
        if number == 0 {
            self.habits.launches = self.habits.launches.saturating_add(1);
            if self.habits.has_changed && self.habits.launches > LIFETIME {
                self.start_afresh(program, entry);
            }
        }
        let Habits { lessons, lesson, .. } = &mut self.habits;
        *lesson = (number as usize).min(MAX_LESSONS - 1);
        if lessons.len() <= *lesson {
            lessons.resize(*lesson + 1, Lesson::default());
        }
        let window = &mut lessons[*lesson].window;
        if window.start != start {
            (window.start, window.length) = (start, u64::MAX);
        }
        *window
    }

    #[cold]
    fn turn_to(&mut self, program: &Arc<Program>, entry: u32) {
        let lines = &mut self.log[LINES..TAGS];
        let mut last = std::mem::take(&mut self.habits);
        last.lines.clear();
        last.lines.extend_from_slice(lines);
        match self.other_habits.iter().position(|habits| habits.is_of(program, entry)) {
            Some(index) => {
                self.habits = self.other_habits.remove(index);
                lines.copy_from_slice(&self.habits.lines);
            }
            None => self.start_afresh(program, entry),
        }
        self.other_habits.insert(0, last);
        self.other_habits.truncate(MAX_VERTICES - 1);
    }

    #[cold]
    fn start_afresh(&mut self, program: &Arc<Program>, entry: u32) {
        self.habits = Habits { program: Arc::downgrade(program), entry, ..Habits::default() };
        self.log[LINES..TAGS].fill(0);
    }

    fn lesson(&mut self) -> &mut Lesson {
        &mut self.habits.lessons[self.habits.lesson]
    }

    pub(crate) fn learn_direction(&mut self, is_reversed: bool) {
        self.lesson().window.is_reversed = is_reversed;
    }

    pub(crate) fn learn_length(&mut self, length: u64) {
        self.lesson().window.length = length;
    }

    #[inline]
    pub(super) fn learn_duration(&mut self, cycles: u64) {
        self.lesson().duration = cycles;
    }

    /// Has every log checked again, since it may touch a line that now has an owner. Logs will be
    /// shorter too, so a window that was cut may now fit.
    pub(super) fn forget_passes(&mut self) {
        for lesson in &mut self.habits.lessons {
            lesson.tags.clear();
            lesson.window.length = u64::MAX;
        }
    }

    /// Whether the log is one that has passed the check before. No line that it stores to can have
    /// become quiet since, so it would pass again.
    #[inline]
    pub(super) fn has_passed_before(&self) -> bool {
        let (count, Lesson { tags, times, .. }) =
            (self.count(), &self.habits.lessons[self.habits.lesson]);
        self.tags() == tags && (times.is_empty() || self.log[TIMES..][..count] == times[..])
    }

    /// Notes that the log has passed the check.
    pub(super) fn remember_pass(&mut self, did_times_matter: bool) {
        let (count, habits) = (self.count(), &mut self.habits);
        habits.has_changed |= habits.launches > SETTLING;
        let Lesson { tags, times, .. } = &mut habits.lessons[habits.lesson];
        habits.kept -= tags.capacity() + times.capacity();
        let timed = if did_times_matter { count } else { 0 };
        self.log[TAGS..][..count].clone_into(tags);
        self.log[TIMES..][..timed].clone_into(times);
        if habits.kept + tags.capacity() + times.capacity() > MAX_KEPT {
            (*tags, *times) = (Vec::new(), Vec::new());
        }
        habits.kept += tags.capacity() + times.capacity();
    }
}
