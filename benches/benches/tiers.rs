//! Where tiers could go wrong: short hot loops, and a loop that was first made hot with other
//! strides and parameters.

use ipujit::machine::{Engine, Launch, VertexKind};
use ipujit::{Assembler, Module, Stop, Tile};
use std::time::{Duration, Instant};

const STATE: u32 = 0x8_0000;

/// A name, and lines that read through `$m0` and write through `$m1`.
const BODIES: [(&str, &str); 4] = [
    ("copy", "ld64step $a0:1, $mzero, $m0+=, 1\nst64step $a0:1, $mzero, $m1+=, 1"),
    (
        "widen",
        "ld32step $a0, $mzero, $m0+=, 1\nf16v2tof32 $a0:1, $a0\nst64step $a0:1, $mzero, $m1+=, 1",
    ),
    ("sum", "ld32step $a0, $mzero, $m0+=, 1\nf32add $a1, $a1, $a0"),
    ("noise", "urand32 $a0\nf16v2exp $a0, $a0\nst32step $a0, $mzero, $m1+=, 1"),
];

/// Scales and clamps 16,384 words of halves. The stride, the scale and the bounds are fields.
const STRIDED: &str = "
main: ld32 $m2, $mvertex_base, $mzero, 0
      ld32 $a2, $mvertex_base, $mzero, 1
      ld32 $a3, $mvertex_base, $mzero, 2
      setzi $m0, 0x90000
      setzi $m1, 0xD0000
      setzi $m3, 16383
1:    ld32step $a0, $mzero, $m0+=, $m2
      f16v2mul $a0, $a2, $a0
      f16v2clamp $a0, $a0, $a3
      st32step $a0, $mzero, $m1+=, 1
      brnzdec $m3, 1b
      exitz $mzero";

fn module(source: &str) -> Module {
    Module::new(Assembler::new().text("bench.S", source).assemble().expect("it assembles"))
}

fn tile(module: &Module, engine: Engine) -> Tile {
    let mut tile = Tile::new(module);
    tile.set_engine(engine);
    tile.set_compile_threshold(Some(0));
    tile
}

/// The least time of a launch with these fields, in nanoseconds, of as many as fit in a while.
fn best(tile: &mut Tile, fields: &[u32], during: Duration) -> f64 {
    let entry = tile.module().address("main").expect("there is an entry");
    tile.write_values(STATE, fields).expect("it is tile memory");
    let (start, mut least) = (Instant::now(), Duration::MAX);
    for _ in (0..).take_while(|&launches| launches < 20 || start.elapsed() < during) {
        let start = Instant::now();
        tile.launch(Launch { entry, kind: VertexKind::Vertex, state: STATE });
        assert!(matches!(tile.run(u64::MAX), Stop::Exit(_)));
        least = least.min(start.elapsed());
    }
    least.as_secs_f64() * 1e9
}

/// 48 rows, each a loop whose count is a field.
fn rows(body: &str, unrolled: u32) -> String {
    format!(
        "main: setzi $m4, 47\n1: setzi $m0, 0x90000\nsetzi $m1, 0xD0000\n\
         ld32 $m2, $mvertex_base, $mzero, 0\nbrz $m2, 3f\n2:\n.rept {unrolled}\n{body}\n.endr\n\
         add $m2, $m2, -1\nbrnz $m2, 2b\n3: brnzdec $m4, 1b\nexitz $mzero\n"
    )
}

fn short_loops() {
    println!(
        "| Body | Worst time over the interpreter's | Unrolled | Iterations |\n|---|--:|--:|--:|"
    );
    for (name, body) in BODIES {
        let mut worst = (0.0, 0, 0);
        for unrolled in [1, 2, 3, 4, 8, 16] {
            let module = module(&rows(body, unrolled));
            let mut tiles = [Engine::Jit, Engine::Interpreter].map(|engine| tile(&module, engine));
            for count in 0..=64 {
                let [jit, interpreter] =
                    tiles.each_mut().map(|tile| best(tile, &[count], Duration::from_micros(300)));
                if jit / interpreter > worst.0 {
                    worst = (jit / interpreter, unrolled, count);
                }
            }
        }
        println!("| {name} | {:.2} | {} | {} |", worst.0, worst.1, worst.2);
    }
}

fn other_work_first() {
    const WHILE: Duration = Duration::from_millis(10);
    println!("\n| Stride, scale and bounds | Fresh, ns | After 60 others, ns |\n|---|--:|--:|");
    let mut used = tile(&module(STRIDED), Engine::Jit);
    for fields in [
        [1, 0x3C00_3C00, 0x4400_C400],
        [2, 0x3800_3800, 0x4000_0000],
        [3, 0x3C00_3C00, 0x3C00_BC00],
    ] {
        for other in 0..60 {
            best(&mut used, &[1 + other % 4, 0x3000_3000 + other, 0x5000_D000 + other], WHILE / 10);
        }
        let mut fresh = tile(&module(STRIDED), Engine::Jit);
        let mut times = [f64::INFINITY; 2];
        for _ in 0..5 {
            for (tile, time) in [&mut fresh, &mut used].into_iter().zip(&mut times) {
                *time = time.min(best(tile, &fields, WHILE));
            }
        }
        println!("| {fields:x?} | {:.0} | {:.0} |", times[0], times[1]);
    }
}

fn main() {
    short_loops();
    other_work_first();
}
