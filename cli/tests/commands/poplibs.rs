//! PopLibs' own classes and codelets, from the checkout that `POPLIBS_DIR` names.

use crate::{Folder, assert_has};
use ipujit::array::f16;
use ipujit::machine::{Role, VertexKind};
use ipujit::{Array, Assembler, ClassFile, Entry, Module};
use std::path::{Path, PathBuf};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let trials = crate::trials![
        poplibs_classes_are_understood,
        poplibs_select_needs_no_class,
        poplibs_casts_need_no_class
    ];
    let absent = std::env::var_os("POPLIBS_DIR").is_none();
    trials.into_iter().map(|trial| trial.with_ignored_flag(absent)).collect()
}

fn root() -> PathBuf {
    std::env::var_os("POPLIBS_DIR").expect("POPLIBS_DIR names a checkout of PopLibs").into()
}

fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let within = |path: PathBuf| if path.is_dir() { files(&path, extension) } else { vec![path] };
    let mut found: Vec<_> = paths
        .flat_map(within)
        .filter(|path| path.extension().is_some_and(|e| e == extension))
        .collect();
    found.sort();
    found
}

/// The vertices of a library's assembly, and the options that its C++ needs.
fn library(name: &str) -> (Vec<Entry>, Assembler) {
    let (library, codelets) =
        (root().join("lib").join(name), root().join("lib").join(name).join("codelets"));
    let options = Assembler::new()
        .include_dir(root().join("include"))
        .include_dir(library)
        .include_dir(&codelets);
    // Those that do not assemble alone are only there to be included.
    let units = files(&codelets, "S")
        .into_iter()
        .filter_map(|path| options.clone().file(path).assemble().ok());
    let entries = units.flat_map(|linked| Module::new(linked).entries());
    (entries.filter(|entry| entry.symbol().starts_with("__runCodelet_")).collect(), options)
}

fn poplibs_classes_are_understood(_: &Folder) {
    let (mut understood, mut problems) = (0, Vec::new());
    for name in ["popops", "popfloat", "poplin", "popsparse", "popnn", "poprand"] {
        let (entries, options) = library(name);
        let sources = files(&root().join("lib").join(name).join("codelets"), "cpp");
        let sources: Vec<_> =
            sources.iter().map(|path| ClassFile::read(path, &options).unwrap()).collect();
        for entry in entries {
            let symbol = entry.symbol();
            let Some(source) = sources.iter().find(|source| source.declares(symbol)) else {
                continue;
            };
            let class = match source.class_for(symbol) {
                Ok(class) => class,
                // A helper routine, whose name only looks like a vertex's.
                Err(_) if symbol.ends_with("Histogram2D___top_entry") => continue,
                Err(error) => {
                    problems.push(format!("{entry}: {error}"));
                    continue;
                }
            };
            understood += 1;
            let role = entry.module().program().symbol(symbol).unwrap().role;
            if (role == Role::Supervisor) != (class.kind() == VertexKind::Supervisor) {
                problems.push(format!("{entry}: a {:?} in {role:?} code", class.kind()));
            }
            if let Some(built_in) = entry.class() {
                let outline = |class: &ipujit::vertex::VertexClass| -> Vec<_> {
                    class.fields().iter().map(|field| format!("{} {field}", field.offset)).collect()
                };
                // The one class whose assembly disagrees with its C++.
                if outline(built_in) != outline(&class) && !symbol.ends_with("PackedGfloatParams") {
                    problems.push(format!(
                        "{entry}: built in as {:?}, not {:?}",
                        outline(built_in),
                        outline(&class)
                    ));
                }
            }
        }
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
    assert_eq!(understood, 1156, "of the 1,180 symbols of PopLibs 3.4");
}

fn run(folder: &Folder, status: i32, source: &str, line: &str) -> crate::Printed {
    let mut command = folder.command(&format!("run --engine verify {line}"));
    command.arg(root().join("lib").join(source));
    folder.expect(status, command)
}

fn poplibs_select_needs_no_class(folder: &Folder) {
    folder.save("a.npy", Array::from_rows(&[[1, 2, 3], [4, 5, 6]]));
    folder.save("b.npy", Array::from_rows(&[[-1, -2, -3], [-4, -5, -6]]));
    folder.save("mask.npy", Array::from_rows(&[[true, false, true], [false, false, true]]));
    folder.save("short.npy", &[true; 3]);
    let source = "popops/codelets/asm/select_int_float.S";
    let line = "--entry Select<int> --in in1=a.npy --in in2=b.npy --out out=c.npy --in in3=";
    run(folder, 0, source, &format!("{line}mask.npy"));
    assert_eq!(folder.load::<i32>("c.npy"), [[1, -2, 3], [-4, -5, 6]]);
    assert_has(&run(folder, 1, source, &format!("{line}short.npy")).err, "expected (2, 3)");
}

fn poplibs_casts_need_no_class(folder: &Folder) {
    let run = |file: &str, line: &str| {
        run(folder, 0, &format!("popfloat/codelets/asm/{file}.S"), line).out
    };
    let format = "--set manBits=3 --set expBits=4 --set expBias=7 --set enDenorm=1 --set enInf=1";
    run("PackedGfloatParams", &format!("--entry Packed {format} --out gfStruct=word.npy"));
    assert_eq!(folder.load::<i32>("word.npy"), [[0x0307_0403]]);

    // 1.1 lies between 1 and 1.125.
    folder.save("16.npy", &[f16::from_f32(1.1); 1001]);
    folder.save("32.npy", &[1.1f32; 1001]);
    for (bits, data) in [(16, "half,half"), (32, "float,float")] {
        run(
            &format!("CastToGfloat{bits}Param"),
            "--entry Param --in gfStruct=word.npy --out param=param.npy",
        );
        let cast = |file: &str, rounding: &str| -> Vec<f32> {
            let bindings = format!("--in param=param.npy --in in={bits}.npy --out out=out.npy");
            run(file, &format!("--entry {file}Supervisor<{data},false,{rounding}> {bindings}"));
            let out = Array::load(folder.path("out.npy")).unwrap();
            out.to_vec().unwrap_or_else(|_| out.iter::<f16>().unwrap().map(f32::from).collect())
        };
        assert_eq!(cast(&format!("CastToGfloat{bits}"), "RN"), [1.125; 1001]);
        for density in [
            "UNIFORM",
            "NORMAL",
            "TRUNCATED_NORMAL",
            "BERNOULLI",
            "LAPLACE",
            "LOGISTIC",
            "LOGIT_NORMAL",
            "TRUNCATED_LOGIT_NORMAL",
        ] {
            let out = cast(&format!("CastToGfloat{bits}Sr"), density);
            let [down, up] = [1.0, 1.125].map(|value| out.iter().filter(|&&x| x == value).count());
            // This kernel scales its sample by the wrong word, which leaves too little noise.
            let narrow = (bits, density) == (16, "LOGISTIC");
            assert!(
                (down == 0) == narrow && up > 400 && down + up == 1001,
                "{bits} {density}: {down} {up}"
            );
        }
    }
}
