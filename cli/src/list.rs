//! `list` and `dump`.

use crate::args::{Dump, List, Stage};
use crate::output::{Destinations, Outcome, Output, message, warn_if_no_entries};

pub fn list(args: &List, output: &mut Output) -> Outcome {
    let entries = args.sources.module()?.entries();
    let classes = args.sources.classes(&args.vertex)?;
    warn_if_no_entries(&entries);
    if let Some(classes) = &classes
        && !entries.iter().any(|entry| classes.declares(entry.symbol()))
    {
        for path in &args.vertex {
            message(format!("warning: {} declares the class of no entry point", path.display()));
        }
    }
    for mut entry in entries {
        if let Some(classes) = classes.as_ref().filter(|classes| classes.declares(entry.symbol())) {
            match entry.clone().with_class(classes) {
                Ok(with_class) => entry = with_class,
                Err(error) => {
                    message(format!("warning: the fields of {entry} are not known: {error}"))
                }
            }
        }
        if let Some(doubt) = entry.doubt() {
            message(format!("warning: {doubt}"));
        }
        output.line(&entry)?;
        if entry.to_string() != entry.symbol() {
            output.line(format!("  symbol {}", entry.symbol()))?;
        }
        if !entry.is_code() {
            output.line("  not code")?;
        } else if let Some(class) = entry.class() {
            let description = class.description().map(|text| format!(": {text}"));
            output.line(format!("  {:?}{}", class.kind(), description.unwrap_or_default()))?;
            for field in class.fields() {
                output.line(format!("  {:>4}  {field}", field.offset))?;
            }
        }
    }
    Ok(())
}

pub fn dump(args: &Dump, output: &mut Output) -> Outcome {
    let compiled = |stage| -> Outcome<String> {
        let names = std::slice::from_ref(&args.entry);
        Ok(args.target.entries(names, &Destinations::default())?[0].dump(stage)?)
    };
    let text = match args.stage {
        // This needs no entry, so it serves for source that does not assemble.
        Stage::Source => args.target.sources.assembler().preprocess()?,
        Stage::Asm => compiled(ipujit::machine::Stage::Asm)?,
        Stage::Ssa => compiled(ipujit::machine::Stage::Ssa)?,
        Stage::Opt => compiled(ipujit::machine::Stage::Opt)?,
        Stage::Vector => compiled(ipujit::machine::Stage::Vector)?,
        Stage::Clif => compiled(ipujit::machine::Stage::Clif)?,
        Stage::Native => compiled(ipujit::machine::Stage::Native)?,
    };
    output.line(text.trim_end())
}
