//! Random programs, in both engines. `IPUJIT_FUZZ=FIRST..END` runs those seeds of each kind.

use ipujit::Stop;
use ipujit::machine::{CpuLevel, Fault, Role};
use ipujit_isa::Mode;
use ipujit_tests::case::{self, Failure, Outcome};
use ipujit_tests::generate::{
    Shape, banks_case, columns_case, frame_case, lanewise_case, loop_case, nest_case, patch_case,
    pipeline_case, pointer_case, rows_case, search_case, shaped_case, shared_case, soup_case,
};
use libtest_mimic::{Failed, Trial};
use std::ops::Range;

/// Something that a run may do, and whether it did.
type Feature = (&'static str, fn(Outcome) -> bool);

const VECTORS: Feature = ("used vectors", |run| run.activity.vector_iterations > 0);
const SEARCHED: Feature =
    ("ran a plan after a search", |run| run.activity.searches > 0 && VECTORS.1(run));
const NESTS: Feature =
    ("ran outer iterations side by side", |run| run.activity.nest_iterations > 0);
const JOINT: Feature = ("joined several loops", |run| run.activity.joint_iterations > 0);
const PRODUCTS: Feature = ("ran matrix products", |run| run.activity.product_rows > 0);
const TABLES: Feature = ("used tables", |run| run.again.table_iterations > 0);
const SPECIALISED: Feature = ("ran loops that were specialised more than once", |run| {
    run.activity.specialisations > 1 && run.again.specialised_iterations > 0
});
const CONFLICTS: Feature = ("met a bank conflict after using vectors", |run| {
    matches!(run.stop, Stop::Fault(Fault::BankConflict(..) | Fault::FetchConflict { .. }))
        && VECTORS.1(run)
});

/// One reason is that a store has reached a word that was being kept in a value.
const RESUMED: Feature = ("left compiled code before their end", |run| {
    matches!(run.stop, Stop::Exit(_)) && (2..6).contains(&run.activity.native_calls)
});

const FOLLOWED: Feature = ("followed their pointers without leaving compiled code", |run| {
    matches!(run.stop, Stop::Exit(_)) && run.activity.native_calls == 1
});

/// The linked code makes only a few calls before it changes.
const FORKS: Feature = ("compiled code that had changed", |run| run.activity.native_calls > 20);

/// The seeds of each kind in a default run. With fewer, the share that uses a feature is down to luck.
const DEFAULT_SEEDS: u64 = 100;

/// The seeds that the environment asks for, of a kind whose full run has this many.
pub fn seeds(full: u64) -> Range<u64> {
    let range = |text: &str| {
        let (first, end) = text.split_once("..")?;
        Some(first.parse().ok()?..end.parse().ok()?)
    };
    match std::env::var("IPUJIT_FUZZ").as_deref() {
        Ok("full") => 0..full,
        Ok(text) => range(text).expect("IPUJIT_FUZZ is `full` or FIRST..END"),
        Err(_) => 0..full.min(DEFAULT_SEEDS),
    }
}

pub fn trials() -> Vec<Trial> {
    let [soups, loops, shared, rows, lanewise, banks] = [400, 1200, 300, 200, 100, 400].map(seeds);
    let [patches, forks, searches, nests] = [150, 150, 400, 300].map(seeds);
    let mut trials = vec![
        Trial::test("differential/any-instructions", move || {
            compare(soup_case, soups, VECTORS, 0.0)
        }),
        Trial::test("differential/loops", move || compare(loop_case, loops, VECTORS, 0.25)),
        Trial::test("differential/shared-arrays", move || compare(shared_case, shared, JOINT, 0.1)),
        Trial::test("differential/rows", move || compare(rows_case, rows, SPECIALISED, 0.2)),
        Trial::test("differential/lanewise", move || compare(lanewise_case, lanewise, TABLES, 0.2)),
        Trial::test("differential/banks", move || compare(banks_case, banks, CONFLICTS, 0.1)),
        Trial::test("differential/patches", move || compare(patch_case, patches, FORKS, 0.2)),
        Trial::test("differential/searches", move || compare(search_case, searches, SEARCHED, 0.2)),
        Trial::test("differential/outer-loops", move || compare(nest_case, nests, NESTS, 0.15)),
        Trial::test("differential/columns", || compare(columns_case, seeds(100), JOINT, 0.1)),
        Trial::test("differential/variables", || {
            compare(
                |seed| frame_case(seed, if seed % 4 == 0 { 6 } else { 1 }),
                seeds(600),
                RESUMED,
                0.05,
            )
        }),
        Trial::test("differential/pipelines", || compare(pipeline_case, seeds(200), PRODUCTS, 0.2)),
        Trial::test("differential/pointers", || compare(pointer_case, seeds(100), FOLLOWED, 0.15)),
        Trial::test("differential/forks", move || crate::forks::compare(forks)),
        Trial::test("differential/text-form", text_form),
    ];
    // Only a loop that has been if-converted gives these any vectors.
    trials.extend(Shape::ALL.map(|shape| {
        let (name, seeds) = (format!("differential/{}", shape.name()), seeds(250));
        Trial::test(name, move || compare(|seed| shaped_case(shape, seed), seeds, VECTORS, 0.1))
    }));
    trials
}

/// At least `share` of the programs must use the feature.
fn compare(
    generate: impl Fn(u64) -> String,
    seeds: Range<u64>,
    (feature, has): Feature,
    share: f64,
) -> Result<(), Failed> {
    let (mut used, mut exited, mut crossed) = (0, 0, 0);
    for seed in seeds.clone() {
        let (source, cpu) = (generate(seed), CpuLevel::ALL[seed as usize % 3]);
        // A new thread has a new workspace, which is no larger than this program needs.
        let run = || {
            #[cfg(unix)]
            crate::guard_pages::guard_the_end(seed % 4 != 0);
            case::run(&source, cpu)
        };
        match std::thread::scope(|scope| scope.spawn(run).join())
            .map_err(|_| format!("seed {seed}"))?
        {
            Ok(outcome) => {
                used += u64::from(has(outcome));
                crossed +=
                    u64::from(outcome.tiered.cold_bundles > 0 && outcome.tiered.native_calls > 0);
                exited += u64::from(matches!(outcome.stop, Stop::Exit(_)));
            }
            Err(Failure::Invalid(why)) => return Err(format!("seed {seed}: {why}").into()),
            Err(Failure::Wrong(why)) => {
                let small = case::shrink(&source, cpu);
                return Err(
                    format!("seed {seed}, {cpu}: {why}\nFor tests/programs:\n{small}").into()
                );
            }
        }
    }
    let count = seeds.end - seeds.start;
    let summary = format!(
        "{count} programs: {exited} ran to the end, {crossed} changed tiers, {used} {feature}"
    );
    println!("{summary}");
    let has_teeth = used as f64 >= share * count as f64 && 3 * exited.min(crossed) >= count;
    if has_teeth { Ok(()) } else { Err(summary.into()) }
}

fn text_form() -> Result<(), Failed> {
    let shaped = |seed| shaped_case(Shape::ALL[seed as usize % Shape::ALL.len()], seed);
    for source in (0..60).flat_map(|seed| {
        [
            soup_case(seed),
            loop_case(seed),
            shaped(seed),
            banks_case(seed),
            search_case(seed),
            nest_case(seed),
            pipeline_case(seed),
        ]
    }) {
        let tile =
            case::launch(&source, CpuLevel::Baseline).map_err(|failure| format!("{failure:?}"))?;
        let program = tile.module().program();
        let (arch, control) = (program.arch(), Default::default());
        let mode =
            Mode { arch, role: Role::Worker, control, status_is_read: false, is_logged: false };
        let entry = program
            .symbol("worker")
            .or(program.symbol("main"))
            .ok_or("there is no `main`")?
            .address;
        let (mut function, _) = ipujit_lowering::lift(program, entry, mode);
        crate::ir_files::round_trip(&function)?;
        ipujit_lowering::optimise(&mut function);
        crate::ir_files::round_trip(&function)?;
    }
    Ok(())
}
