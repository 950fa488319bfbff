//! Writing the text form.

use super::Loop;
use crate::body::{Id, Kind, Node, Reduction};
use crate::scalar::{Ramp, RandomSource, Scalar};
use crate::streams::Access;
use std::fmt::{self, Display, Formatter};

impl Display for Scalar {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Scalar::Input(index) => write!(f, "in{index}"),
            Scalar::Constant(bits @ ..256) => write!(f, "{bits}"),
            Scalar::Constant(bits) => write!(f, "{bits:#x}"),
        }
    }
}

fn values(ids: &[Id]) -> String {
    ids.iter().map(|id| format!("v{id}")).collect::<Vec<_>>().join(", ")
}

impl Display for Kind {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Kind::Fixed(scalar) => write!(f, "fixed {scalar}"),
            Kind::InTurn(input) => write!(f, "each in{input}"),
            Kind::Count(Ramp { start, step }) => write!(f, "count from {start} step {step}"),
            Kind::Load(access) => write!(f, "load s{access}"),
            Kind::Gather(address, bytes) => write!(f, "gather {bytes} v{address}"),
            Kind::Random(step) => write!(f, "random {step}"),
            Kind::Apply(op, args) => write!(f, "{} {}", op.name(), values(args)),
            Kind::LookUp(source) => write!(f, "lookup v{source}"),
        }
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Access { ramp: Ramp { start, step }, offset, length, is_store } = *self;
        let name = if is_store { "store" } else { "load" };
        write!(f, "{name} {length} from {start} offset {} step {step}", offset.cast_signed())
    }
}

impl Display for Loop {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "loop {{")?;
        for (index, access) in self.accesses.iter().enumerate() {
            writeln!(f, "    s{index} = {access}")?;
        }
        if let Some(RandomSource { state: [first, second], steps }) = self.body.generator {
            writeln!(f, "    generator {first}, {second} steps {steps}")?;
        }
        for (id, Node { ty, kind }) in self.body.nodes.iter().enumerate() {
            writeln!(f, "    v{id}: {ty} = {kind}")?;
        }
        for (access, id) in self.body.stores.iter().enumerate() {
            writeln!(f, "    store s{access}, v{id}")?;
        }
        for Reduction { op, terms, .. } in &self.body.reductions {
            let terms: Vec<_> = terms.iter().map(|row| values(row)).collect();
            writeln!(f, "    reduce {} {}", op.name(), terms.join(" then "))?;
        }
        if let Some(id) = self.body.sought {
            writeln!(f, "    find v{id}")?;
        }
        writeln!(f, "}}")
    }
}
