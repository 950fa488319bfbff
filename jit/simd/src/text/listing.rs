//! A schedule as text. It is only for reading.

use crate::fused;
use crate::schedule::{Pattern, Place, Schedule, Splat, Step};
use std::fmt::{self, Display, Formatter};

pub struct Listing<'a>(pub &'a Schedule);

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Place::Workspace(offset) => write!(f, "w{offset}"),
            Place::Table => write!(f, "table"),
            Place::Memory(access) => write!(f, "s{access}"),
        }
    }
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Schedule { block, workspace, splats, steps, .. } = self.0;
        match *block {
            usize::MAX => write!(f, "schedule block any")?,
            iterations => write!(f, "schedule block {iterations}")?,
        }
        writeln!(f, " workspace {workspace} {{")?;
        for Splat { value, place, .. } in splats {
            writeln!(f, "    w{place} = splat {value}")?;
        }
        for Pattern { input, place, .. } in &self.0.patterns {
            writeln!(f, "    w{place} = each in{input}")?;
        }
        for step in steps {
            self.step(step, f)?;
        }
        writeln!(f, "}}")
    }
}

impl Listing<'_> {
    fn step(&self, step: &Step, f: &mut Formatter<'_>) -> fmt::Result {
        match *step {
            Step::Apply { node, out, args, .. } => {
                let arrays = args.iter().filter(|&&place| place != Place::Table);
                let arrays: Vec<_> = arrays.map(Place::to_string).collect();
                writeln!(f, "    {out} = v{node} of {}", arrays.join(", "))
            }
            Step::Fused { entry } => {
                let code = self.0.code.as_ref().expect("fused steps have code");
                writeln!(f, "    fused {{")?;
                for line in fused::disassemble(&code[entry..]) {
                    writeln!(f, "    {line}")?;
                }
                writeln!(f, "    }}")
            }
            Step::Load { out, access, .. } => writeln!(f, "    w{out} = load s{access}"),
            Step::Store { from, access, .. } => writeln!(f, "    s{access} = store {from}"),
            Step::Gather { out, from, .. } => writeln!(f, "    w{out} = gather {from}"),
            Step::Find { from, .. } => writeln!(f, "    find {from}"),
            Step::Count { out, ramp, .. } => {
                writeln!(f, "    w{out} = count from {} step {}", ramp.start, ramp.step)
            }
            Step::Reduce { from: [first, _], carry, terms, .. } => {
                writeln!(f, "    carry{carry} = reduce w{first} rows {terms}")
            }
            Step::Spread { from, out, step, .. } => {
                writeln!(f, "    w{out} = spread {from} step {step}")
            }
            Step::Draw(_, copy) => writeln!(f, "    draw from step {}", self.0.draws[copy]),
        }
    }
}
