//! Assembles the checkout of PopLibs 3.4 that `POPLIBS_DIR` names.

use crate::{code, through_objects};
use ipujit_frontend::{Assembler, Linked};
use ipujit_isa::Arch;
use libtest_mimic::Trial;
use std::path::{Path, PathBuf};

/// Each library, with its `.S` files and its exported `__runCodelet_` symbols.
const LIBRARIES: [(&str, usize, usize); 6] = [
    ("popops", 62, 656),
    ("popfloat", 13, 289),
    ("poplin", 31, 100),
    ("popsparse", 70, 65),
    ("popnn", 19, 57),
    ("poprand", 6, 13),
];

pub fn trials() -> Vec<Trial> {
    let root = std::env::var_os("POPLIBS_DIR").map(PathBuf::from);
    let trial = |name: String, test: Box<dyn FnOnce(&Path) + Send>| {
        let (root, ignored) = (root.clone().unwrap_or_default(), root.is_none());
        let run = move || {
            test(&root);
            Ok(())
        };
        Trial::test(format!("poplibs::{name}"), run).with_ignored_flag(ignored)
    };
    let mut trials =
        vec![trial("stand_in_macros".into(), Box::new(the_stand_in_makes_the_same_code))];
    trials.push(trial("all_link_together".into(), Box::new(all_libraries_link_together)));
    for (library, files, entries) in LIBRARIES {
        let links = move |root: &Path| the_library_links(root, library, entries);
        let assemble = move |root: &Path| each_file_assembles(root, library, files);
        trials.push(trial(format!("{library}_links"), Box::new(links)));
        let reloads = move |root: &Path| its_objects_make_the_same_program(root, library);
        trials.push(trial(format!("{library}_objects"), Box::new(reloads)));
        trials.push(trial(format!("{library}_files"), Box::new(assemble)));
    }
    trials
}

/// The include path of the library's own build.
fn options(root: &Path, library: &str) -> Assembler {
    let own = root.join("lib").join(library);
    let folders = [root.join("include"), own.join("codelets"), own];
    folders.into_iter().fold(Assembler::new().define("NDEBUG", "1"), Assembler::include_dir)
}

fn assembly_in(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(assembly_in(&path));
        } else if path.extension().is_some_and(|extension| extension == "S") {
            files.push(path);
        }
    }
    files
}

fn all_libraries_link_together(root: &Path) {
    let assembler = Assembler::new().include_dir(root.join("include")).file(root.join("lib"));
    let program = assembler.assemble().unwrap().program;
    let symbols = program.symbols().iter();
    let entries = symbols.filter(|it| it.global && it.name.starts_with("__runCodelet_"));
    assert_eq!(entries.count(), LIBRARIES.iter().map(|library| library.2).sum());
}

fn the_library_links(root: &Path, library: &str, expected: usize) {
    let [ipu2, ipu21] = [Arch::Ipu2, Arch::Ipu21].map(|arch| {
        let assembler = options(root, library).arch(arch).file(root.join("lib").join(library));
        let Linked { program, debug } = assembler.assemble().unwrap();
        assert_eq!(debug.undefined().collect::<Vec<_>>(), []);
        let symbols = program.symbols().iter();
        let entries: Vec<_> =
            symbols.filter(|it| it.global && it.name.starts_with("__runCodelet_")).collect();
        assert_eq!(entries.len(), expected);
        for entry in entries {
            let is_code = debug.reach(&program, entry.address).is_ok();
            assert_eq!(is_code, !entry.name.ends_with("jump_table"), "{}", entry.name);
        }
        code(&program)
    });
    assert!(ipu2 == ipu21, "PopLibs' assembly is the same for both architectures");
}

fn its_objects_make_the_same_program(root: &Path, library: &str) {
    let sources = options(root, library).file(root.join("lib").join(library));
    let [direct, loaded] =
        [sources.clone(), through_objects(&sources).unwrap()].map(|it| it.assemble().unwrap());
    assert!(direct.program.image() == loaded.program.image());
    let entries = direct.program.symbols().iter().filter(|it| it.name.starts_with("__runCodelet_"));
    for entry in entries.filter(|it| it.global && direct.program.fetch(it.address).is_some()) {
        assert_eq!(loaded.program.symbol(&entry.name), Some(entry));
        let [direct, loaded] =
            [&direct, &loaded].map(|it| it.debug.reach(&it.program, entry.address).unwrap());
        assert!(direct == loaded, "{}", entry.name);
    }
}

fn each_file_assembles(root: &Path, library: &str, expected: usize) {
    let files = assembly_in(&root.join("lib").join(library));
    assert_eq!(files.len(), expected);
    for file in files {
        options(root, library).file(file).assemble().unwrap();
    }
}

fn the_stand_in_makes_the_same_code(root: &Path) {
    let header = "CommonPoplibsMacros.h.S";
    let stand_in = include_str!("../../include/CommonPoplibsMacros.h.S");
    let mut compared = 0;
    for file in assembly_in(&root.join("lib/popops")) {
        let source = std::fs::read_to_string(&file).unwrap();
        if source.contains(&format!("#include \"{header}\"")) {
            let real =
                options(root, "popops").include_dir(file.parent().unwrap()).text("a.S", source);
            let ours = real.clone().header(header, stand_in);
            let [real, ours] = [real, ours].map(|it| it.assemble().unwrap().program);
            assert!(code(&real) == code(&ours), "{}", file.display());
            // The names of shared parts end in `\@`, which counts the header's own macro calls too.
            let mut exported =
                real.symbols().iter().filter(|it| it.global && !it.name.contains("common"));
            let lacking = exported.find(|symbol| !ours.symbols().contains(symbol));
            assert_eq!(lacking, None, "{}", file.display());
            compared += 1;
        }
    }
    assert!(compared >= 50, "only {compared} files include the header");
}
