//! Running a job in the best version that there is for it.
#![allow(unsafe_code)]

use super::nest::Rows;
use super::run::{Job, Outcome, run_rows};
use super::versions::{KnownVersions, Sample, Version};
use crate::Activity;
use std::ops::Range;

/// A tile's versions, and what is learnt from its jobs in one run.
pub struct Runner<'a> {
    pub activity: &'a mut Activity,
    versions: &'a mut KnownVersions,
    /// Jobs for the dispatcher to look at, once compiled code has returned.
    samples: Vec<Sample<'a>>,
}

impl<'a> Runner<'a> {
    #[inline]
    pub fn new(activity: &'a mut Activity, versions: &'a mut KnownVersions) -> Self {
        Runner { activity, versions, samples: Vec::new() }
    }

    /// Returns whether it could run the job, which only a joint one can fail to.
    ///
    /// # Safety
    /// `memory` is the origin of a tile's memory, and a span covers each of the job's streams.
    #[inline(always)]
    pub unsafe fn run(
        &mut self,
        job: Job<'a, '_>,
        memory: *mut u8,
        finish: impl FnOnce(Outcome),
    ) -> bool {
        let code = match self.versions.choose(job, &mut self.samples) {
            Some(version) => {
                let (code, iterations) = (version.code(), job.iterations as u64);
                self.activity.specialised_iterations += iterations;
                self.activity.table_iterations += if code.1.is_some() { iterations } else { 0 };
                self.activity.joint_iterations += if job.is_joint() { iterations } else { 0 };
                code
            }
            None if job.is_joint() => return false,
            None => (&job.routine.general, None),
        };
        // SAFETY: the code suits the job, and the rest is the caller's promise.
        unsafe { job.run(code, memory, finish) };
        true
    }

    /// Runs some rows in the best version that suits them all.
    ///
    /// # Safety
    /// As for [`Runner::run`], for each row.
    pub unsafe fn run_rows(&mut self, rows: Rows<'a, '_>, memory: *mut u8, strip: Range<usize>) {
        let (routine, iterations) = (rows.routine, rows.count * strip.len());
        let mut jobs = rows.iter().map(|inputs| Job { iterations, ..Job::whole(routine, inputs) });
        let first = jobs.next().expect("there is a row");
        let mut version = self.versions.choose(first, &mut self.samples);
        while let Some(chosen) = version
            && let Some(job) = jobs.next()
        {
            version = chosen.suits(job).then_some(chosen);
        }
        self.activity.vector_iterations += iterations as u64;
        self.activity.specialised_iterations += version.map_or(0, |_| iterations as u64);
        let code = version.map_or((&routine.general, None), Version::code);
        // SAFETY: the code suits each row, and the rest is the caller's promise.
        unsafe { run_rows(rows, code, memory, strip) };
    }

    /// Runs a job that has waited, and may be joint. Compiled code must have returned.
    ///
    /// # Safety
    /// As for [`Runner::run`].
    #[inline(always)]
    pub unsafe fn run_deferred(&mut self, job: Job<'a, '_>, memory: *mut u8) -> bool {
        if job.is_joint() {
            self.versions.provide_for(job);
        }
        // SAFETY: this is the caller's promise.
        unsafe { self.run(job, memory, |_| {}) }
    }

    /// Specialises the routines that have come to deserve it. Compiled code must have returned.
    #[inline(always)]
    pub fn specialise(&mut self) {
        if !self.samples.is_empty() {
            std::hint::cold_path();
            self.activity.specialisations += self.versions.learn(std::mem::take(&mut self.samples));
        }
    }
}
