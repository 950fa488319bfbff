//! The integer instructions, branches and literals of a kernel.

use super::opcodes;

/// The number of an integer register.
pub type X = u32;

/// For a constant that no instruction has room for.
const CONSTANT: X = 17;
/// What the length of a kernel is a multiple of.
const ALIGNMENT: usize = 64;

/// `b.lo` and `b.ls` follow a subtraction that borrowed, or for the latter gave zero.
pub const IF_LOWER: u32 = 0x5400_0003;
pub const IF_LOWER_OR_SAME: u32 = 0x5400_0009;
pub const IF_HIGHER: u32 = 0x5400_0008;
/// `cbnz`, to which a register is added.
pub const IF_NOT_ZERO: u32 = 0xB500_0000;
pub const RETURN: u32 = 0xD65F_03C0;

/// Places in the code are counted in instructions.
#[derive(Default)]
pub struct Assembler {
    code: Vec<u32>,
    /// Each load of a literal, and its words.
    literals: Vec<(usize, [u32; 4])>,
}

impl Assembler {
    pub fn here(&self) -> usize {
        self.code.len()
    }

    /// Gives the place of the instruction.
    pub fn put(&mut self, instruction: u32) -> usize {
        self.code.push(instruction);
        self.code.len() - 1
    }

    pub fn unary(&mut self, opcode: u32, out: u32, a: u32) {
        self.put(opcode | a << 5 | out);
    }

    pub fn binary(&mut self, opcode: u32, out: u32, a: u32, b: u32) {
        self.put(opcode | b << 16 | a << 5 | out);
    }

    fn with_immediate(&mut self, opcode: u32, out: u32, a: X, immediate: usize) {
        assert!(immediate < 1 << 12, "an immediate has twelve bits");
        self.unary(opcode | (immediate as u32) << 10, out, a);
    }

    /// Makes the branch or the load at one place refer to another.
    pub fn aim(&mut self, from: usize, to: usize) {
        let distance = to.wrapping_sub(from).cast_signed();
        assert!(distance.abs() < 1 << 18, "a kernel is shorter than a megabyte");
        self.code[from] |= (distance as u32 & 0x7_FFFF) << 5;
    }

    pub fn set(&mut self, out: X, constant: usize) {
        let constant = u32::try_from(constant).expect("an offset has 32 bits");
        self.put(0xD280_0000 | (constant & 0xFFFF) << 5 | out);
        if constant > 0xFFFF {
            self.put(0xF2A0_0000 | constant >> 16 << 5 | out);
        }
    }

    /// `a + (b << shift)`
    pub fn add_shifted(&mut self, out: X, a: X, b: X, shift: u32) {
        self.binary(0x8B00_0000 | shift << 10, out, a, b);
    }

    /// It leaves the flags as they are.
    pub fn add(&mut self, out: X, a: X, constant: usize) {
        if constant < 1 << 12 {
            return self.with_immediate(0x9100_0000, out, a, constant);
        }
        self.set(CONSTANT, constant);
        self.add_shifted(out, a, CONSTANT, 0);
    }

    /// It sets the flags.
    pub fn subtract(&mut self, out: X, a: X, constant: usize) {
        self.with_immediate(0xF100_0000, out, a, constant);
    }

    pub fn compare(&mut self, a: X, constant: usize) {
        const NOWHERE: X = 31;
        self.subtract(NOWHERE, a, constant);
    }

    /// The low pair of a vector.
    pub fn move_out(&mut self, out: X, vector: u32) {
        self.unary(0x9E66_0000, out, vector);
    }

    /// A load or a store of this many bytes, at any offset.
    fn access(&mut self, opcode: u32, bytes: u32, register: u32, base: X, offset: usize) {
        let bytes = bytes as usize;
        if offset.is_multiple_of(bytes) && offset / bytes < 1 << 12 {
            return self.with_immediate(opcode, register, base, offset / bytes);
        }
        self.add(CONSTANT, base, offset);
        self.unary(opcode, register, CONSTANT);
    }

    pub fn load_pointer(&mut self, out: X, base: X, offset: usize) {
        self.access(0xF940_0000, 8, out, base, offset);
    }

    pub fn load(&mut self, bytes: u32, vector: u32, base: X, offset: usize) {
        self.access(opcodes::load(bytes), bytes, vector, base, offset);
    }

    pub fn store(&mut self, bytes: u32, vector: u32, base: X, offset: usize) {
        self.access(opcodes::store(bytes), bytes, vector, base, offset);
    }

    pub fn load_literal(&mut self, vector: u32, words: [u32; 4]) {
        let place = self.put(0x9C00_0000 | vector);
        self.literals.push((place, words));
    }

    /// The code, and then its literals.
    pub fn finish(mut self) -> Vec<u8> {
        let start = self.here().next_multiple_of(4);
        let mut pool = Vec::new();
        for (place, words) in std::mem::take(&mut self.literals) {
            let index = pool.iter().position(|known| *known == words).unwrap_or(pool.len());
            pool.extend((index == pool.len()).then_some(words));
            self.aim(place, start + 4 * index);
        }
        self.code.resize(start, 0);
        self.code.extend(pool.as_flattened());
        let mut bytes: Vec<_> = self.code.into_iter().flat_map(u32::to_le_bytes).collect();
        bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
        bytes
    }
}
