//! Two of PopLibs' files on their own, from the folder that `IPUJIT_REFERENCE_DIR` names.

use ipujit::array::Element;
use ipujit::{Array, Assembler, Bindings, Module, RunOptions};
use libtest_mimic::{Failed, Trial};
use std::path::{Path, PathBuf};

pub fn trials() -> Vec<Trial> {
    let folder =
        std::env::var_os("IPUJIT_REFERENCE_DIR").filter(|path| !path.is_empty()).map(PathBuf::from);
    let trial = |name: &str, test: fn(&Path) -> Result<(), Failed>| {
        let (ignored, folder) = (folder.is_none(), folder.clone());
        let run = move || test(&folder.ok_or("IPUJIT_REFERENCE_DIR is not set")?);
        Trial::test(format!("reference::{name}"), run).with_ignored_flag(ignored)
    };
    vec![
        trial("select_runs_alone", select_runs_alone),
        trial("aliases_name_registers", aliases_name_registers),
    ]
}

fn select_runs_alone(folder: &Path) -> Result<(), Failed> {
    let module = Module::new(Assembler::new().file(folder.join("select_int_float.S")).assemble()?);
    selects(&module, "Select<int>", |bits| bits as i32)?;
    selects(&module, "Select<unsigned>", |bits| bits)?;
    selects(&module, "Select<float>", f32::from_bits)
}

fn selects<T: Element>(module: &Module, name: &str, from_bits: fn(u32) -> T) -> Result<(), Failed> {
    let mut rng = fastrand::Rng::with_seed(2);
    for lengths in [&[][..], &[0], &[0, 0], &[1], &[5, 0, 1, 50, 2], &[4099; 3]] {
        let mut draw = |_| (from_bits(rng.u32(..)), from_bits(rng.u32(..)), rng.bool());
        let rows: Vec<Vec<_>> =
            lengths.iter().map(|&length| (0..length).map(&mut draw).collect()).collect();
        let bindings = Bindings::new()
            .input("in1", each(&rows, |(first, ..)| first))
            .input("in2", each(&rows, |(_, second, _)| second))
            .input("in3", each(&rows, |(.., flag)| flag));
        let outputs = module
            .entry(name)?
            .run(&bindings, &RunOptions { verify: true, ..RunOptions::default() })?;
        let expected = each(&rows, |(first, second, flag)| if flag { first } else { second });
        if *outputs.get("out")? != expected {
            return Err(format!("{name} is wrong for rows of {lengths:?}").into());
        }
    }
    Ok(())
}

fn each<T: Copy, U: Element>(rows: &[Vec<T>], part: impl Fn(T) -> U) -> Array<'static> {
    let rows: Vec<Vec<U>> =
        rows.iter().map(|row| row.iter().copied().map(&part).collect()).collect();
    Array::from_rows(&rows)
}

/// Each alias in the header must assemble as the register that its definition spells.
fn aliases_name_registers(folder: &Path) -> Result<(), Failed> {
    let header = std::fs::read_to_string(folder.join("CastToGfloat16Sr.h"))?.replace('\\', "");
    let mut sources = ["#include \"CastToGfloat16Sr.h\"\n".to_owned(), String::new()];
    let mut count = 0;
    // The first definition is the include guard.
    for definition in header.split("#define").skip(2) {
        let mut words =
            definition.split_whitespace().take_while(|word| !word.starts_with(['#', '/']));
        let (alias, register) =
            (words.next().ok_or("a name is missing")?, words.collect::<String>());
        let template = match register.split_once(':') {
            None if register.starts_with('m') => "add $R, $R, 1",
            None => "f32add $R, $R, $a0",
            Some(("a0", "3") | ("a4", "7")) => "f32v4tof16 $a0:1, $R",
            Some(_) => "f16v4add $R, $R, $a0:1",
        };
        for (source, name) in sources.iter_mut().zip([alias, &register]) {
            *source += &(template.replace('R', name) + "\n");
        }
        count += 1;
    }
    let [aliased, plain] = sources.map(|source| {
        Assembler::new().include_dir(folder).text("f.S", format!("f:\n{source}")).assemble()
    });
    let (aliased, plain) = (aliased?.program, plain?.program);
    let start = plain.symbol("f").ok_or("the label is lost")?.address;
    assert!(count > 60, "only {count} aliases were found");
    for address in (start..).step_by(4).take(count) {
        let [found, expected] =
            [&aliased, &plain].map(|program| &program.fetch(address).unwrap().bundle);
        assert_eq!(found, expected);
    }
    Ok(())
}
