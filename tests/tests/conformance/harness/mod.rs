//! Runs families of cases over the entries of PopLibs' libraries, and counts the outcomes.
//!
//! A [`Family`] names some vertex classes and a function. That function is called with a [`Case`]
//! for each entry of those classes, and makes any number of launches:
//!
//! ```text
//! Family::new(Popops, "negate", &["Negate"], |case| {
//!     for length in case.lengths(30_000) {
//!         let data = case.random(case.element(0), length, -4.0..4.0);
//!         let negated: Vec<f64> = data.iter().map(|x| -x).collect();
//!         let run = case.vertex().input("in", &data).run();
//!         run.expect("out", &negated, Exact);
//!     }
//! })
//! ```
//!
//! Each launch runs both engines, and checks that nothing but the outputs has changed. A short one
//! must also give the same outputs when the workers run in lockstep. A failure
//! or a panic ends the case, and the family goes on to its next entry.

mod tally;

pub use ipujit_poplibs::{
    AWKWARD, ByClass, Case, Launchable, Library, Name, Prepared, Run, State, Tolerance, array,
    round, values,
};

use ipujit::Entry;
use ipujit::program::Arch;
use ipujit_poplibs::{Classes, root, sanitizer};
use libtest_mimic::{Arguments, Failed, Trial};
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::sync::Arc;

/// The most failures that one trial describes.
const MAX_DESCRIBED: usize = 12;

type Body = dyn Fn(&Case) + Send + Sync;

/// Entries that share a case. It is one trial.
pub struct Family {
    library: Library,
    name: String,
    classes: Vec<String>,
    filter: Box<dyn Fn(&Name) -> bool + Send + Sync>,
    declaration: Option<String>,
    /// `None` for symbols that are not vertices.
    case: Option<Box<Body>>,
}

impl Family {
    /// Every entry of these classes, which are named without their namespaces.
    pub fn new(
        library: Library,
        name: &str,
        classes: &[&str],
        case: impl Fn(&Case) + Send + Sync + 'static,
    ) -> Family {
        Family {
            name: name.to_owned(),
            case: Some(Box::new(case)),
            ..Family::helpers(library, classes)
        }
    }

    /// Symbols that have a vertex's prefix, but are shared code or data.
    pub fn helpers(library: Library, classes: &[&str]) -> Family {
        Family {
            library,
            name: String::new(),
            classes: classes.iter().map(|&class| class.to_owned()).collect(),
            filter: Box::new(|_| true),
            declaration: None,
            case: None,
        }
    }

    /// Leaves out some of its entries.
    pub fn only(self, filter: impl Fn(&Name) -> bool + Send + Sync + 'static) -> Family {
        Family { filter: Box::new(filter), ..self }
    }

    /// Takes the classes from this C++, where PopLibs' own does not describe the assembly.
    pub fn declared(self, declaration: impl Into<String>) -> Family {
        Family { declaration: Some(declaration.into()), ..self }
    }

    fn holds(&self, name: &Name) -> bool {
        self.classes.contains(&name.class) && (self.filter)(name)
    }

    fn run(&self) -> Result<(), Failed> {
        let mut entries = self.library.module().entries();
        entries.retain(|entry| self.holds(&Name::of(entry)));
        if entries.is_empty() {
            return Err("the family has no entries".into());
        }
        if let Ok(part) = std::env::var("IPUJIT_ENTRY") {
            entries.retain(|entry| {
                entry.to_string().contains(&part) || entry.symbol().contains(&part)
            });
        }
        let classes =
            self.declaration.as_deref().map_or(Classes::Of(self.library), Classes::Declared);
        let failures = entries.iter().enumerate().filter_map(|(index, entry)| {
            let case = Case::new(classes, entry.clone(), index == 0);
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
                self.case.iter().for_each(|run| run(&case));
                case.finish();
            }));
            tally::record(self.library, entry.symbol(), case.record(outcome.is_ok()));
            let payload = outcome.err()?;
            let message = payload.downcast_ref::<String>().map_or("it panicked", String::as_str);
            Some(format!("{entry}{}: {message}", case.context()))
        });
        report(failures.collect(), "fail")
    }
}

fn report(failures: Vec<String>, what: &str) -> Result<(), Failed> {
    let described = &failures[..failures.len().min(MAX_DESCRIBED)];
    match failures.len() {
        0 => Ok(()),
        count => Err(format!("{count} entries {what}:\n{}", described.join("\n")).into()),
    }
}

fn compiles(library: Library, arch: Arch) -> Result<(), Failed> {
    // The cases go on to use what is compiled here for IPU2.
    let module = if arch == Arch::Ipu2 { library.module().clone() } else { library.assemble(arch) };
    let failures = module.entries().into_iter().filter(Entry::is_code).filter_map(|entry| {
        let why = match entry.compile().map(|coverage| coverage.interpreted.into_iter().next()) {
            Ok(None) => {
                tally::compiled(library, arch);
                return None;
            }
            Ok(Some(place)) => place.to_string(),
            Err(error) => error.to_string(),
        };
        Some(format!("{entry}: {why}"))
    });
    report(failures.collect(), "are not compiled")
}

fn is_covered(library: Library, families: &[Arc<Family>]) -> Result<(), Failed> {
    let uncovered = library.module().entries().into_iter().filter(|entry| {
        let name = Name::of(entry);
        !families.iter().any(|family| family.library == library && family.holds(&name))
    });
    report(uncovered.map(|entry| entry.to_string()).collect(), "have no case")
}

/// Runs the families, the checks of whole libraries and any other trials, and prints the counts.
pub fn run(families: Vec<Family>, others: Vec<Trial>) -> ExitCode {
    let families: Vec<Arc<Family>> = families.into_iter().map(Arc::new).collect();
    let mut trials = Vec::new();
    for library in Library::ALL {
        for arch in [Arch::Ipu2, Arch::Ipu21] {
            let name = format!("{library}::compiles_for_ipu{}", arch.version());
            trials.push(Trial::test(name, move || compiles(library, arch)));
        }
        for family in families.iter().filter(|f| f.library == library && f.case.is_some()).cloned()
        {
            trials.push(Trial::test(format!("{library}::{}", family.name), move || family.run()));
        }
        if library.is_covered_in_full() {
            let (name, families) =
                (format!("{library}::every_vertex_has_a_case"), families.clone());
            trials.push(Trial::test(name, move || is_covered(library, &families)));
        }
    }
    let trials = trials.into_iter().map(|trial| trial.with_ignored_flag(root().is_none()));

    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials.chain(others).collect());
    sanitizer::print();
    tally::print(|library, name| {
        families.iter().any(|f| f.library == library && f.case.is_none() && f.holds(name))
    });
    conclusion.exit_code()
}
