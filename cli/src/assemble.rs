//! `assemble`.

use crate::args::Preprocessing;
use crate::output::{Destinations, Failure, Outcome};
use clap::Args;
use ipujit::Assembler;
use ipujit::array::Destination;
use std::path::PathBuf;

#[derive(Args)]
pub struct Assemble {
    /// An assembly file
    source: PathBuf,
    /// The object file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    preprocessing: Preprocessing,
}

pub fn assemble(Assemble { source, output, preprocessing }: &Assemble) -> Outcome {
    if source.is_dir() {
        let folder = source.display();
        return Err(Failure::Usage(format!("{folder} is a folder, and an object has one source")));
    }
    Destinations::check([output])?;
    if source.canonicalize().is_ok_and(|it| it.is_file() && output.canonicalize().ok() == Some(it))
    {
        return Err(Failure::Usage(format!("to save {} would lose the source", output.display())));
    }
    for object in preprocessing.applied_to(Assembler::new().file(source)).object_files()? {
        Destination::of(output)?.write(&object.bytes)?;
    }
    Ok(())
}
