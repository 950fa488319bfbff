//! Several `--entry` options in one command, which run in turn on one tile.

use crate::args::Vertex;
use crate::output::{Destinations, Outcome};
use clap::{ArgMatches, Args, Command, FromArgMatches};
use ipujit::vertex::Outputs;
use ipujit::{Bindings, Entry, Error, RunOptions};
use std::path::PathBuf;

/// The options that belong to one entry, by the names of their fields in [`Vertex`].
const BINDINGS: [&str; 4] = ["inputs", "outputs", "shapes", "numbers"];

/// For each value of each of those, the index of its entry: the last before it, or else the first.
#[derive(Clone, Default)]
pub struct Owners([Vec<usize>; 4]);

impl FromArgMatches for Owners {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Owners, clap::Error> {
        let places = |id| matches.indices_of(id).into_iter().flatten();
        let owner = |place| places("entries").skip(1).filter(|&entry| entry < place).count();
        Ok(Owners(BINDINGS.map(|id| places(id).map(owner).collect())))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Owners::from_arg_matches(matches).map(|owners| *self = owners)
    }
}

impl Args for Owners {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

/// What a command gives besides the files of `--out`.
pub enum Results<'a> {
    /// It prints the other outputs.
    Unsaved,
    /// It always prints.
    Report,
    /// It writes this file, and prints nothing.
    Page(&'a PathBuf),
}

/// One entry, with only the options that belong to it.
pub struct Step {
    pub vertex: Vertex,
    pub entry: Entry,
}

/// A run that has ended, with what it takes to repeat it.
pub struct Ended {
    pub bindings: Bindings<'static>,
    pub options: RunOptions,
    pub outputs: Outputs,
}

impl Vertex {
    /// Gives each step but the last to `run`, and then the last, which starts where they left off.
    pub fn last_step(
        &self,
        results: Results,
        mut run: impl FnMut(&Step) -> Outcome<Ended>,
    ) -> Outcome<Step> {
        let mut steps = self.steps(results)?.into_iter();
        let mut step = steps.next().expect("`--entry` is required");
        for mut next in steps {
            let Ended { bindings, options, outputs } = run(&step)?;
            let options = RunOptions { seed: outputs.seed.or(options.seed), ..options };
            next.entry = next.entry.after(&step.entry, &bindings, &options)?;
            // Once the seed has been reported, it is as good as given.
            next.vertex.seed = options.seed;
            step = next;
        }
        Ok(step)
    }

    /// All steps, if they have the fields that are named and the outputs can be saved.
    fn steps(&self, results: Results) -> Outcome<Vec<Step>> {
        let page = if let Results::Page(path) = results { Some(path) } else { None };
        let destinations =
            Destinations::check(self.outputs.iter().map(|(_, path)| path).chain(page))?;
        let (mut steps, mut prints) = (Vec::new(), matches!(results, Results::Report));
        let entries = self.target.entries(&self.entries, &destinations)?;
        for (index, entry) in entries.into_iter().enumerate() {
            let vertex = self.only(index);
            if let Some(class) = entry.class() {
                vertex.outputs.iter().try_for_each(|(field, _)| class.output(field).map(drop))?;
                vertex.given().try_for_each(|field| class.field(field).map(drop))?;
                let mut written = class.fields().iter().filter(|it| it.direction.is_written());
                prints |= page.is_none() && written.any(|field| !vertex.is_saved(&field.name));
            } else if index > 0 {
                // The first says so itself, before anything is saved.
                let error = entry.doubt().unwrap_or_else(|| Error::NoClass(entry.to_string()));
                return Err(error.into());
            }
            steps.push(Step { vertex, entry });
        }
        if prints {
            destinations.spare_standard_output()?;
        }
        Ok(steps)
    }

    /// The fields that `--in`, `--shape` and `--set` name.
    fn given(&self) -> impl Iterator<Item = &String> {
        let inputs = self.inputs.iter().map(|(field, _)| field);
        let shapes = self.shapes.iter().map(|(field, _)| field);
        inputs.chain(shapes).chain(self.numbers.iter().map(|(field, _)| field))
    }

    /// The same, with the bindings of one entry.
    fn only(&self, index: usize) -> Vertex {
        fn owned<T: Clone>(values: &[T], owners: &[usize], index: usize) -> Vec<T> {
            let own = values.iter().zip(owners).filter(|&(_, &owner)| owner == index);
            own.map(|(value, _)| value.clone()).collect()
        }
        let [inputs, outputs, shapes, numbers] = &self.owners.0;
        Vertex {
            inputs: owned(&self.inputs, inputs, index),
            outputs: owned(&self.outputs, outputs, index),
            shapes: owned(&self.shapes, shapes, index),
            numbers: owned(&self.numbers, numbers, index),
            ..self.clone()
        }
    }
}
