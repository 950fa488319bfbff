//! AVX2 or AVX-512 code for a fused kernel. `rax` counts the iterations, and `r9` to `r11` form addresses.

mod disassemble;
mod opcodes;

pub use disassemble::disassemble;

use super::node::{Array, Binary, Body, Node, Rounding, Span, Ternary, Test, Unary};
use super::registers::{self, Action};
use super::{Fused, MAX_STEP, TURN};
use iced_x86::Code::*;
use iced_x86::Register::{self, K1, R8, R9, R10, R11, RAX, RCX, RDI, RDX, RIP, RSI};
use iced_x86::{Encoder, IcedError, Instruction, MemoryOperand};
use ipujit_host::FloatMode;
use ipujit_isa::{Capabilities, Ty};
use opcodes::{Codes, EXTEND_BYTES, EXTEND_HALVES, LOAD, STORE};

/// These hold the pointers of the first streams. To load each in every turn can double a short loop's time.
const POINTERS: [Register; 5] =
    [Register::RBX, Register::R12, Register::R13, Register::R14, Register::R15];

/// The immediate of an integer comparison.
const LESS: u32 = 1;
/// The bytes of a literal, and of a slot of scratch.
const SLOT: usize = 64;

/// The most words that one turn stores to one array.
const WORDS: usize = TURN * MAX_STEP as usize / 4;

/// From the middle on: for each number of words that are left, which of a vector's to store.
static BIT_MASKS: [u16; 2 * WORDS] = {
    let (mut masks, mut left) = ([0; 2 * WORDS], 1);
    while left < WORDS {
        masks[WORDS + left] = masks[WORDS + left - 1] << 1 | 1;
        left += 1;
    }
    masks
};

/// For AVX2, whose mask is a vector: ones, and from the middle on zeros.
static WORD_MASKS: [[u32; WORDS]; 2] = [[u32::MAX; WORDS], [0; WORDS]];

/// A kernel of these loops. Each bails out to the next.
pub fn emit(host: Capabilities, loops: &[Body]) -> Fused {
    let mut emitter = Emitter {
        is_wide: host.vector_bytes == 64,
        changes_mode: loops.iter().any(|body| body.zeroes_denormals),
        encoder: Encoder::new(64),
        at: 0,
        literals: Vec::new(),
        patches: Vec::new(),
        bails: Vec::new(),
        formed: (None, None),
        held: Vec::new(),
    };
    loops.iter().for_each(|body| emitter.hold_pointers(body));
    emitter.put(Instruction::with2(Xor_r64_rm64, RAX, RAX));
    emitter.set_mode(FloatMode::ZERO_DENORMALS);
    let slots = loops.iter().map(|body| emitter.whole_loop(body, host.vector_registers)).max();
    Fused { scratch: SLOT * slots.unwrap_or(0), code: emitter.finish() }
}

struct Emitter {
    is_wide: bool,
    /// Whether its loops have a floating-point mode of their own.
    changes_mode: bool,
    encoder: Encoder,
    /// The length of the code so far.
    at: usize,
    /// Each use of a literal: the end of its instruction, and its words.
    literals: Vec<(usize, [u32; 16])>,
    /// The end of each instruction whose last four bytes are a distance, and the place that it means.
    patches: Vec<(usize, usize)>,
    /// The ends of the jumps to the next loop.
    bails: Vec<usize>,
    /// The access whose pointer is in `r9`, and the step by which `r10` is a multiple of `rax`.
    formed: (Option<usize>, Option<u32>),
    /// The accesses whose pointers are in [`POINTERS`].
    held: Vec<usize>,
}

impl Emitter {
    fn pick<T: Copy>(&self, by_width: [T; 2]) -> T {
        by_width[usize::from(self.is_wide)]
    }

    fn whole(&self, number: registers::Register) -> Register {
        self.pick([Register::YMM0, Register::ZMM0]) + number
    }

    /// The lower half of a register.
    fn short(&self, whole: Register) -> Register {
        self.pick([Register::XMM0, Register::YMM0]) + (whole as u32 - self.whole(0) as u32)
    }

    fn put(&mut self, instruction: Result<Instruction, IcedError>) {
        let length = instruction.and_then(|it| self.encoder.encode(&it, self.at as u64));
        self.at += length.expect("the operands suit the instruction");
    }

    /// The code, and then its literals.
    fn finish(mut self) -> Vec<u8> {
        let mut code = self.encoder.take_buffer();
        code.resize(code.len().next_multiple_of(SLOT), 0);
        let mut pool = Vec::new();
        for (end, words) in self.literals {
            let index = pool.iter().position(|known| *known == words).unwrap_or(pool.len());
            pool.extend((index == pool.len()).then_some(words));
            self.patches.push((end, code.len() + SLOT * index));
        }
        for (end, target) in self.patches {
            code[end - 4..end].copy_from_slice(&((target - end) as u32).to_le_bytes());
        }
        code.extend(pool.iter().flatten().flat_map(|word| word.to_le_bytes()));
        code
    }

    /// Returns how many slots of scratch it needs.
    fn whole_loop(&mut self, body: &Body, registers: usize) -> usize {
        let allocation = registers::allocate(body, registers);
        self.patches.extend(self.bails.drain(..).map(|end| (end, self.at)));
        allocation.before.iter().for_each(|action| self.action(action));
        let top = self.at as u64;
        self.formed = (None, None);
        let (work, stores) = allocation.work_and_stores();
        work.iter().for_each(|action| self.action(action));
        self.put(Instruction::with2(
            Lea_r64_m,
            R11,
            MemoryOperand::with_base_displ(RAX, body.iterations as i64),
        ));
        self.put(Instruction::with2(Cmp_r64_rm64, R11, R8));
        self.put(Instruction::with_branch(Ja_rel32_64, 0));
        let (to_short_turn, formed) = (self.at, self.formed);
        stores.iter().for_each(|action| self.action(action));
        self.put(Instruction::with2(Mov_r64_rm64, RAX, R11));
        self.put(Instruction::with2(Cmp_r64_rm64, RAX, R8));
        self.put(Instruction::with_branch(Jb_rel32_64, top));
        self.leave();

        self.patches.push((to_short_turn, self.at));
        self.formed = formed;
        self.put(Instruction::with2(Sub_r64_rm64, R8, RAX));
        for action in stores {
            match *action {
                Action::Compute(
                    Node::Store(span @ Span { array: Array::Stream(_), .. }, _),
                    spare,
                    ref from,
                ) => {
                    self.partial_store(span, self.whole(from[0]), self.whole(spare));
                }
                _ => self.action(action),
            }
        }
        self.leave();
        allocation.slots
    }

    /// Gives a loop's streams any registers that are left, which the caller expects back.
    fn hold_pointers(&mut self, body: &Body) {
        for (node, uses) in body.nodes.iter().zip(body.uses()) {
            if let Node::Load(span) | Node::Store(span, _) = node
                && let Array::Stream(access) = span.array
                && uses > 0
                && !self.held.contains(&access)
                && let Some(&register) = POINTERS.get(self.held.len())
            {
                self.put(Instruction::with1(Push_r64, register));
                self.load_pointer(register, access);
                self.held.push(access);
            }
        }
    }

    fn load_pointer(&mut self, register: Register, access: usize) {
        let pointer = MemoryOperand::with_base_displ(RDX, 8 * access as i64);
        self.put(Instruction::with2(Mov_r64_rm64, register, pointer));
    }

    /// The mode is not saved, which would cost as much as a short row. Every caller has the default.
    fn set_mode(&mut self, FloatMode(bits): FloatMode) {
        if self.changes_mode {
            self.put(Instruction::with1(VEX_Vldmxcsr_m32, MemoryOperand::with_base_displ(RIP, 0)));
            self.literals.push((self.at, [bits; 16]));
        }
    }

    fn leave(&mut self) {
        self.set_mode(FloatMode::DEFAULT);
        for &register in POINTERS[..self.held.len()].iter().rev() {
            self.put(Instruction::with1(Pop_r64, register));
        }
        self.put(Ok(Instruction::with(VEX_Vzeroupper)));
        self.put(Ok(Instruction::with(Retnq)));
    }

    /// Stores what a vector has of the iterations that are left, which `r8` now counts.
    fn partial_store(&mut self, span: Span, from: Register, spare: Register) {
        let words = i64::from(span.offset / 4);
        let tables =
            [WORD_MASKS.as_ptr().expose_provenance(), BIT_MASKS.as_ptr().expose_provenance()];
        // How far a table's entry moves for each word more that is left.
        let (table, pace) = (self.pick(tables) as i64, self.pick([-4i64, 2]));
        let entry = table + pace.abs() * WORDS as i64 - pace * words;
        self.put(Instruction::with3(
            Imul_r64_rm64_imm32,
            R11,
            R8,
            pace as i32 * (span.step / 4) as i32,
        ));
        self.put(Instruction::with2(Mov_r64_imm64, R9, entry));
        self.formed.0 = None;
        let mask = MemoryOperand::with_base_index(R9, R11);
        if self.is_wide {
            self.put(Instruction::with2(VEX_Kmovw_kr_km16, K1, mask));
            let to = self.address(span);
            self.put_masked(Instruction::with2(self.pick(STORE), to, from));
        } else {
            self.load(LOAD, spare, mask);
            let to = self.address(span);
            self.put(Instruction::with3(VEX_Vpmaskmovd_m256_ymm_ymm, to, spare, from));
        }
    }

    fn put_masked(&mut self, mut instruction: Result<Instruction, IcedError>) {
        instruction.iter_mut().for_each(|instruction| instruction.set_op_mask(K1));
        self.put(instruction);
    }

    fn action(&mut self, action: &Action) {
        let scratch = |slot: usize| MemoryOperand::with_base_displ(RCX, (SLOT * slot) as i64);
        match *action {
            Action::Spill(from, slot) => {
                self.put(Instruction::with2(self.pick(STORE), scratch(slot), self.whole(from)));
            }
            Action::Reload(to, slot) => self.load(LOAD, self.whole(to), scratch(slot)),
            Action::Compute(node, out, ref args) => {
                let args = [0, 1, 2, 3].map(|index| self.whole(*args.get(index).unwrap_or(&out)));
                self.node(node, self.whole(out), args);
            }
        }
    }

    fn address(&mut self, Span { array, step, offset }: Span) -> MemoryOperand {
        let (base, start) = match array {
            Array::Workspace(start) => (RDI, start as i64),
            Array::Stream(access) => match self.held.iter().position(|&held| held == access) {
                Some(index) => (POINTERS[index], 0),
                None => {
                    if self.formed.0.replace(access) != Some(access) {
                        self.load_pointer(R9, access);
                    }
                    (R9, 0)
                }
            },
        };
        // An address can scale by no more than this.
        let (index, scale) = if step <= 8 { (RAX, step) } else { (R10, 1) };
        if index == R10 && self.formed.1.replace(step) != Some(step) {
            self.put(Instruction::with3(Imul_r64_rm64_imm32, R10, RAX, step as i32));
        }
        let offset = start + i64::from(offset);
        MemoryOperand::with_base_index_scale_displ_size(base, index, scale, offset, 1)
    }

    fn load(&mut self, codes: Codes, out: Register, from: MemoryOperand) {
        self.put(Instruction::with2(self.pick(codes), out, from));
    }

    fn node(&mut self, node: Node, out: Register, args @ [a, b, c, _]: [Register; 4]) {
        match node {
            Node::Load(span) => {
                let codes = [EXTEND_BYTES, EXTEND_HALVES, LOAD][span.step.ilog2().min(2) as usize];
                let from = self.address(span);
                self.load(codes, out, from);
            }
            Node::Store(span, _) => {
                let to = self.address(span);
                self.put(Instruction::with2(self.pick(STORE), to, a));
            }
            Node::Input(offset, ty) => {
                let codes = match ty {
                    Ty::I32 => [VEX_Vpbroadcastd_ymm_xmmm32, EVEX_Vpbroadcastd_zmm_k1z_xmmm32],
                    Ty::I64 => [VEX_Vpbroadcastq_ymm_xmmm64, EVEX_Vpbroadcastq_zmm_k1z_xmmm64],
                };
                self.load(codes, out, MemoryOperand::with_base_displ(RSI, offset.into()));
            }
            Node::Literal(words) => {
                // `finish` fills in the distance.
                self.load(LOAD, out, MemoryOperand::with_base_displ(RIP, 0));
                self.literals.push((self.at, words));
            }
            Node::Unary(op, _) => self.unary(op, out, a),
            Node::Binary(op, ..) => self.binary(op, out, a, b),
            Node::Ternary(op, _) => {
                if out != a {
                    self.put(Instruction::with2(self.pick(LOAD), out, a));
                }
                let code = self.pick(op.codes());
                self.put(match op {
                    Ternary::Logic(table) => Instruction::with4(code, out, b, c, u32::from(table)),
                    Ternary::MulAdd | Ternary::Pick => Instruction::with3(code, out, b, c),
                });
            }
            Node::Blend(test, _) if self.is_wide => self.masked_blend(test, out, args),
            Node::Blend(test, _) => self.vector_blend(test, out, args),
            Node::Bail(_) => {
                if self.is_wide {
                    self.put(Instruction::with3(EVEX_Vptestmd_kr_k1_zmm_zmmm512b32, K1, a, a));
                    self.put(Instruction::with2(VEX_Kortestw_kr_kr, K1, K1));
                } else {
                    self.put(Instruction::with2(VEX_Vptest_ymm_ymmm256, a, a));
                }
                self.put(Instruction::with_branch(Jne_rel32_64, 0));
                self.bails.push(self.at);
            }
        }
    }

    fn unary(&mut self, op: Unary, out: Register, a: Register) {
        let code = self.pick(op.codes());
        self.put(match op {
            Unary::Shift(_, count) => Instruction::with3(code, out, a, u32::from(count)),
            Unary::Round(direction) => Instruction::with3(code, out, a, direction as u32),
            Unary::Sqrt | Unary::FloatFromInt | Unary::FloatToInt => {
                Instruction::with2(code, out, a)
            }
            Unary::Upper => Instruction::with3(code, self.short(out), a, 1u32),
            Unary::Widen | Unary::ZeroExtend => Instruction::with2(code, out, self.short(a)),
            Unary::Narrow => Instruction::with3(code, self.short(out), a, Rounding::Nearest as u32),
            Unary::SwapMiddle => Instruction::with3(code, out, a, 0b11_01_10_00u32),
        });
    }

    fn binary(&mut self, op: Binary, out: Register, a: Register, b: Register) {
        let code = self.pick(op.codes());
        self.put(match op {
            Binary::Join => Instruction::with4(code, out, a, self.short(b), 1u32),
            Binary::DealWords(false) => Instruction::with4(code, out, a, b, 0b10_00_10_00u32),
            Binary::DealWords(true) => Instruction::with4(code, out, a, b, 0b11_01_11_01u32),
            _ => Instruction::with3(code, out, a, b),
        });
    }

    fn masked_blend(&mut self, test: Test, out: Register, [a, b, yes, no]: [Register; 4]) {
        let code = self.pick(test.codes());
        self.put(match test {
            Test::Equal(_) | Test::Disjoint(_) => Instruction::with3(code, K1, a, b),
            Test::Less(_) => Instruction::with3(code, K1, b, a),
            Test::Below(_) => Instruction::with4(code, K1, a, b, LESS),
            Test::Float(relation) => Instruction::with4(code, K1, a, b, relation as u32),
        });
        self.put_masked(Instruction::with3(self.pick(test.blend_codes()), out, no, yes));
    }

    fn vector_blend(&mut self, test: Test, out: Register, [a, b, mut yes, mut no]: [Register; 4]) {
        let code = self.pick(test.codes());
        let compare = match test {
            Test::Equal(_) => Instruction::with3(code, out, a, b),
            Test::Less(_) => Instruction::with3(code, out, b, a),
            Test::Float(relation) => Instruction::with4(code, out, a, b, relation as u32),
            // It is not below where it is the maximum.
            Test::Below(lane) => {
                (yes, no) = (no, yes);
                self.binary(Binary::UnsignedMax(lane), out, a, b);
                Instruction::with3(code, out, out, a)
            }
            // Clearing the first's bits leaves the second whole.
            Test::Disjoint(_) => {
                self.binary(Binary::NotAnd, out, a, b);
                Instruction::with3(code, out, out, b)
            }
        };
        self.put(compare);
        self.put(Instruction::with4(self.pick(test.blend_codes()), out, no, yes, out));
    }
}
