//! `ir/*.ir`: a function, the passes to run on it, and the resulting function or errors.

use ipujit_lowering::ir::Function;
use ipujit_lowering::passes::PIPELINE;
use libtest_mimic::{Failed, Trial};

pub fn trials() -> Vec<Trial> {
    crate::golden::trials("ir", "; ---- gives", produce)
}

fn produce(input: &str) -> Result<String, Failed> {
    let mut function = match input.parse::<Function>() {
        Ok(function) => function,
        Err(error) => return Ok(error.to_string()),
    };
    if let Err(errors) = function.verify() {
        return Ok(errors.to_string());
    }
    let passes = input.lines().find_map(|line| line.strip_prefix("; passes:")).unwrap_or("");
    for name in passes.split_whitespace() {
        let pass = PIPELINE.iter().find(|pass| pass.name == name).ok_or("there is no such pass")?;
        pass.run(&mut function);
        function.verify()?;
    }
    round_trip(&function)?;
    Ok(function.to_string())
}

/// Checks that the text form reads back as itself.
pub fn round_trip(function: &Function) -> Result<(), Failed> {
    let text = Function { remarks: Vec::new(), ..function.clone() }.to_string();
    let again: Function = text.parse().map_err(|error| format!("{error}\n{text}"))?;
    again.verify()?;
    if again.to_string() == text {
        Ok(())
    } else {
        Err(format!("{text}\nreads back as\n{again}").into())
    }
}
