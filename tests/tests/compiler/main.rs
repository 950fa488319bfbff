//! Tests of the compiler: IR files, programs with known outcomes, and random programs.

mod differential;
mod extremes;
mod forks;
mod golden;
#[cfg(unix)]
mod guard_pages;
mod ir_files;
#[cfg(unix)]
mod maps;
mod operations;
mod programs;
mod races;
mod sizes;
mod tables;
mod vector_files;

fn main() {
    let groups = [
        ir_files::trials,
        vector_files::trials,
        programs::trials,
        operations::trials,
        differential::trials,
        races::trials,
        #[cfg(unix)]
        guard_pages::trials,
        #[cfg(unix)]
        maps::trials,
        sizes::trials,
        tables::trials,
        extremes::trials,
    ];
    let trials = groups.into_iter().flat_map(|group| group()).collect();
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials).exit();
}
