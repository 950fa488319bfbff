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
    let destinations = Destinations::check([output])?;
    for object in preprocessing.applied_to(Assembler::new().file(source)).object_files()? {
        destinations.spare_sources(object.files.iter())?;
        Destination::of(output)?.write(&object.bytes)?;
    }
    Ok(())
}
