//! A block of outputs of one worker's random generator, or of all six in turn.
//!
//! Stepping is serial, so a batch is cut into runs. A table gives the first state of every run, and
//! the runs are stepped side by side in vector lanes.

use crate::jump::{Jumps, States, advanced};
use crate::target::{BlockKernel, Body, KernelArgs, keep_chunks_whole};
use ipujit_host::sync::OnceLock;
use ipujit_isa::op::{Convert, Prng};
use ipujit_isa::{Cpu, WORKERS};

/// How many runs of a lone generator are stepped together: enough to hide the latency of a step.
const RUNS: usize = 16;
/// The iterations in each.
const RUN: usize = 16;
/// The same for each of six generators.
const JOINT_RUNS: usize = 4;
const JOINT_RUN: usize = 32;
/// They fill three of NEON's vectors, and most of one or two wider ones.
const JOINT_LANES: usize =
    if cfg!(target_arch = "aarch64") { WORKERS } else { WORKERS.next_power_of_two() };

/// Draws the random numbers of a loop that steps its generator a fixed number of times an
/// iteration.
#[derive(Debug)]
pub struct Generator {
    kernel: BlockKernel,
    is_joint: bool,
    /// Fewer iterations than this are stepped one by one, which costs less than a batch.
    least_batch: usize,
    /// For each step of an iteration, where its outputs go if they are wanted: a byte offset.
    places: Vec<Option<usize>>,
    jumps: OnceLock<Jumps<RUNS>>,
    joint_jumps: OnceLock<Jumps<JOINT_RUNS>>,
}

impl Generator {
    /// Outputs are made in batches of this many iterations, for one generator or for all workers'.
    pub const fn batch(is_joint: bool) -> usize {
        if is_joint { WORKERS * JOINT_RUNS * JOINT_RUN } else { RUNS * RUN }
    }

    /// A generator with one entry in `places` for each step of an iteration. If it `is_joint`, the
    /// iterations belong to each worker in turn.
    pub fn new(cpu: Cpu, is_joint: bool, places: Vec<Option<usize>>) -> Generator {
        let batch = Generator::batch(is_joint);
        let least_batch = match cpu.capabilities().vector_bytes {
            64.. => batch / 5,
            _ if cpu == Cpu::BASELINE => usize::MAX,
            _ => batch * 3 / 4,
        };
        Generator {
            kernel: BlockKernel::of::<Generator>(cpu),
            is_joint,
            least_batch,
            places,
            jumps: OnceLock::default(),
            joint_jumps: OnceLock::default(),
        }
    }

    /// Runs `iterations` iterations. A lone generator uses the first state. If that was whole
    /// batches, it leaves the states after them.
    ///
    /// # Safety
    /// At each place from `arrays` on there is room for whole batches of aligned 64-bit values.
    pub unsafe fn fill(&self, states: &mut [Prng; WORKERS], arrays: *mut u8, iterations: usize) {
        let args = [(&raw const *self).cast(), (&raw mut *states).cast_const().cast(), arrays];
        // SAFETY: the body below reads the arguments as these types.
        unsafe { self.kernel.run(KernelArgs { out: arrays, args, count: iterations, extra: 0 }) }
    }

    fn jumps<const N: usize>(&self, run: usize) -> Jumps<N> {
        Jumps::new(0, |state| advanced(state, (run * self.places.len()) as i64))
    }

    /// Steps the states through an iteration, and gives `keep` each place and its outputs.
    #[inline(always)]
    fn iteration<const N: usize>(
        &self,
        states: &mut States<N>,
        mut keep: impl FnMut(usize, &[u64; N]),
    ) {
        for place in &self.places {
            keep_chunks_whole();
            if let Some(place) = *place {
                let mut outputs = [0; N];
                for (index, output) in outputs.iter_mut().enumerate() {
                    *output = states.get(index).output();
                }
                keep(place, &outputs);
            }
            states.step();
        }
    }

    /// Fills a whole batch, and moves the state past it.
    #[inline(always)]
    unsafe fn lone_batch(&self, state: &mut Prng, out: *mut u8) {
        let mut states = self.jumps.get_or_init(|| self.jumps(RUN)).from(*state);
        let array = |place: usize| out.wrapping_add(place).cast::<[[u64; RUNS]; RUN]>();
        for iteration in 0..RUN {
            // SAFETY: the caller has room for a batch.
            self.iteration(&mut states, |place, outputs| unsafe {
                (*array(place))[iteration] = *outputs
            });
        }
        for &place in self.places.iter().flatten() {
            // SAFETY: as above. Volatile keeps the compiler from choosing slower shuffles.
            unsafe {
                let by_iteration = array(place).read();
                for run in 0..RUNS {
                    keep_chunks_whole();
                    for (iteration, outputs) in by_iteration.iter().enumerate() {
                        let output = (&raw const outputs[run]).read_volatile();
                        array(place).cast::<u64>().add(run * RUN + iteration).write(output);
                    }
                }
            }
        }
        *state = std::hint::black_box(states).get(RUNS - 1);
    }

    /// The same for all workers.
    #[inline(always)]
    unsafe fn joint_batch(&self, workers: &mut [Prng; WORKERS], out: *mut u8) {
        let jumps = self.joint_jumps.get_or_init(|| self.jumps(JOINT_RUN));
        let mut states = States::<{ JOINT_RUNS * JOINT_LANES }>::ZERO;
        for (worker, &state) in workers.iter().enumerate() {
            let firsts = std::hint::black_box(jumps.from(state));
            (0..JOINT_RUNS).for_each(|run| states.set(run * JOINT_LANES + worker, firsts.get(run)));
        }
        let mut states = std::hint::black_box(states);
        for iteration in 0..JOINT_RUN {
            self.iteration(&mut states, |place, outputs| {
                let array = out.wrapping_add(place).cast::<[u64; WORKERS]>();
                for (run, lanes) in outputs.as_chunks::<JOINT_LANES>().0.iter().enumerate() {
                    let lanes = *lanes.first_chunk().expect("there is a lane for each worker");
                    // SAFETY: the caller has room for a batch.
                    unsafe { array.add(run * JOINT_RUN + iteration).write(lanes) };
                }
            });
        }
        let states = std::hint::black_box(states);
        *workers =
            std::array::from_fn(|worker| states.get((JOINT_RUNS - 1) * JOINT_LANES + worker));
    }
}

impl Body for Generator {
    #[inline(always)]
    unsafe fn run(_: impl Convert, call: KernelArgs) {
        // SAFETY: `fill` passes itself and exclusive states, and its caller promised the room.
        unsafe {
            let this = &*call.args[0].cast::<Generator>();
            let states = &mut *call.args[1].cast::<[Prng; WORKERS]>().cast_mut();
            let ways = if this.is_joint { WORKERS } else { 1 };
            let mut done = 0;
            while call.count.saturating_sub(done) >= this.least_batch {
                let out = call.out.add(8 * done);

                match this.is_joint {
                    true => this.joint_batch(states, out),
                    false => this.lone_batch(&mut states[0], out),
                }
                done += Generator::batch(this.is_joint);
            }
            for (way, state) in states[..ways].iter_mut().enumerate() {
                let mut one = States(state.0.map(|word| [word]));
                for iteration in (done..call.count).step_by(ways) {
                    let out = call.out.cast::<u64>().add(iteration + way);
                    this.iteration(&mut one, |place, &[output]| out.byte_add(place).write(output));
                }
                *state = one.get(0);
            }
        }
    }
}
