//! Loops that come to look a function of one half up in a table.

use ipujit::machine::{CpuLevel, Launch, VertexKind};
use ipujit::{Stop, Tile};
use ipujit_tests::case;
use libtest_mimic::Trial;

const HALVES: u32 = 1 << 16;
const SOURCE: u32 = 0x9_9000;
const APART: u32 = SOURCE + 2 * HALVES + 256;
/// The first launch that can have a table, and how many may pass before a sample finds new work.
const FIRST_HOT: usize = 4;
const MOST_LAUNCHES: usize = 150;

/// A costly function of each half in `$a0:1` and the parameters in `$a2:3`.
const PAIRS: &str = "
    ld64step $a0:1, $mzero, $m0+=, 1
    f16v4mul $a4:5, $a0:1, $a2:3
    f16v4add $a4:5, $a4:5, $a0:1
    andc64 $a4:5, $a4:5, $a2:3
    f16v4mul $a4:5, $a4:5, $a4:5
    f16v4sub $a4:5, $a4:5, $a2:3
    f16v4max $a4:5, $a4:5, $a0:1
    st64step $a4:5, $mzero, $m1+=, 1";

/// The same in words, with a use of a value from within the function, and work after it.
const WORDS: &str = "
    ld32step $a0, $mzero, $m0+=, 1
    f16v2mul $a4, $a0, $a2
    f16v2tanh $a5, $a4
    f16v2add $a5, $a5, $a2
    f32add $a5, $a5, $a4
    st32step $a5, $mzero, $m1+=, 1";

/// Through floats, a word at a time and then one by one.
const FLOATS: &str = "
    ld64step $a0:1, $mzero, $m0+=, 1
    f16v4mul $a0:1, $a0:1, $a2:3
    f16v2tof32 $a4:5, $a0
    f16v2tof32 $a6:7, $a1
    f32v2add $a4:5, $a4:5, $a2:3
    f32v2add $a6:7, $a6:7, $a2:3
    f32sigm $a4, $a4
    f32sigm $a5, $a5
    f32sigm $a6, $a6
    f32sigm $a7, $a7
    f32v4tof16 $a0:1, $a4:7
    st64step $a0:1, $mzero, $m1+=, 1";

const EVEN: [u64; 2] = [0x3555_3555_3555_3555, 0xC100_C100_C100_C100];

pub fn trials() -> Vec<Trial> {
    let checks = [
        ("parameters", each_set_of_parameters_has_its_table as fn(Loop)),
        ("uneven", uneven_parameters_have_none),
        ("threads", threads_share_tables),
    ];
    let mut trials = Vec::new();
    for (shape, body, lanes, out) in
        [("pairs", PAIRS, 4, APART), ("words", WORDS, 2, SOURCE), ("floats", FLOATS, 4, APART)]
    {
        for (cpu, (name, check)) in CpuLevel::ALL.into_iter().flat_map(|c| checks.map(|k| (c, k))) {
            trials.push(Trial::test(format!("tables/{name}/{shape}/{cpu}"), move || {
                check(Loop::new(body, lanes, out, cpu));
                Ok(())
            }));
        }
    }
    trials.push(Trial::test("tables/unlike-lanes", || {
        unlike_lanes_have_none();
        Ok(())
    }));
    trials.push(Trial::test("tables/follow-the-work", || {
        tables_follow_the_work();
        Ok(())
    }));
    trials
}

/// A loop over every half.
#[derive(Clone)]
struct Loop(Tile);

impl Loop {
    fn new(body: &str, lanes: u32, out: u32, cpu: CpuLevel) -> Loop {
        // The spare iterations are for those that run as scalar code.
        let iterations = HALVES / lanes + 8;
        let source = format!(
            "main: setzi $m0, {}\nsetzi $m1, {}\nsetzi $m2, {iterations}\n\
             ld64 $a2:3, $mvertex_base, $mzero, 0\n1: {body}\nbrnzdec $m2, 1b\nexitz $mzero\n",
            SOURCE - 16,
            out - 16,
        );
        Loop(case::launch(&source, cpu).expect("it assembles"))
    }

    /// Compares one launch with the interpreter, and says whether it used a table.
    fn looks_up(&mut self, parameters: u64) -> bool {
        let (tile, state) = (&mut self.0, case::DATA.start);
        tile.write_values(SOURCE, &Vec::from_iter(0..=u16::MAX)).unwrap();
        tile.write_values(state, &[parameters]).unwrap();
        let entry = tile.module().address("main").unwrap();
        tile.launch(Launch { entry, kind: VertexKind::Vertex, state });
        let before = tile.activity();
        assert_eq!(tile.verify(1 << 20).unwrap_or_else(|why| panic!("{why}")), Stop::Exit(true));
        assert!(tile.activity().vector_iterations > before.vector_iterations);
        tile.activity().table_iterations > before.table_iterations
    }
}

impl Loop {
    /// Launches until a table is used.
    fn warm(&mut self, parameters: u64) {
        assert!(
            (0..MOST_LAUNCHES).any(|_| self.looks_up(parameters)),
            "{parameters:#x} has no table"
        );
    }
}

fn each_set_of_parameters_has_its_table(mut subject: Loop) {
    for parameters in EVEN {
        assert!(!subject.looks_up(parameters));
        subject.warm(parameters);
    }
    assert!(EVEN.into_iter().all(|parameters| subject.looks_up(parameters)));
}

fn uneven_parameters_have_none(mut subject: Loop) {
    subject.warm(EVEN[0]);
    (0..2 * FIRST_HOT).for_each(|_| assert!(!subject.looks_up(EVEN[0] ^ 1 << 20)));
    // A loop in words does not read the upper word.
    subject.looks_up(EVEN[0] ^ 1 << 52);
    assert!(subject.looks_up(EVEN[0]));
}

fn threads_share_tables(subject: Loop) {
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let mut subject = subject.clone();
            scope.spawn(move || subject.warm(EVEN[thread % 2]));
        }
    });
    assert_eq!(subject.0.module().compiled_functions(), 1);
    assert!(EVEN.into_iter().all(|parameters| subject.clone().looks_up(parameters)));
}

/// However many others were hot first, new parameters get a table, and forgotten ones get theirs back.
fn tables_follow_the_work() {
    let mut subject = Loop::new(FLOATS, 4, APART, CpuLevel::Avx512);
    let parameters = |half: u64| (0x3800 + half) * 0x0001_0001_0001_0001;
    (0..26).for_each(|half| subject.warm(parameters(half)));
    assert!(!subject.looks_up(parameters(0)));
    subject.warm(parameters(0));
}

/// Each launch is verified, so a table that took these lanes to be alike would fail.
fn unlike_lanes_have_none() {
    let changes = [
        ("f32sigm $a7, $a7", "f32tanh $a7, $a7"),
        ("f32sigm $a5, $a5", "f32sigm $a5, $a4"),
        ("$a6:7, $a1", "$a6:7, $a0"),
        (
            "f32sigm $a6, $a6\n    f32sigm $a7, $a7",
            "f32sigm $a0, $a6\nf32sigm $a6, $a7\nmov $a7, $a0",
        ),
    ];
    // Where halves are converted in software, the product would be worth a table of its own.
    let alike = FLOATS.replace("f16v4mul", "andc64");
    for cpu in CpuLevel::ALL {
        let first_with_table = |body: &str, launches| {
            let mut subject = Loop::new(body, 4, APART, cpu);
            (0..launches).find(|_| subject.looks_up(EVEN[0]))
        };
        let due = first_with_table(&alike, MOST_LAUNCHES).expect("like lanes have a table");
        for (old, new) in changes {
            let found = first_with_table(&alike.replace(old, new), due.max(FIRST_HOT) + 1);
            assert_eq!(found, None, "with {new} at {cpu}");
        }
    }
}
