//! The two x86-64 instructions that convert halves, which Cranelift does not have.
//!
//! Each is lowered as a stand-in that has the same operands and the same length, and that is marked
//! by its source location. Once Cranelift has given it registers, its opcode is replaced.
//!
//! | Stand-in | Encoding | Becomes | Encoding |
//! |---|---|---|---|
//! | `vpmovsxwd` | `VEX.128.66.0F38 23 /r` | `vcvtph2ps` | `VEX.128.66.0F38 13 /r` |
//! | `vroundps` | `VEX.128.66.0F3A 08 /r 0` | `vcvtps2ph` | `VEX.128.66.0F3A 1D /r 0`, operands swapped |

use super::Lowering;
use cranelift_codegen::CompiledCode;
use cranelift_codegen::ir::types::{F32X4, I16X8};
use cranelift_codegen::ir::{self as clif, InstBuilder, SourceLoc};

impl Lowering<'_> {
    /// The low four halves as floats.
    pub(super) fn widen_halves(&mut self, halves: clif::Value) -> clif::Value {
        let halves = self.cast(halves, I16X8);
        let stand_in = self.b.ins().swiden_low(halves);
        self.mark(stand_in);
        self.cast(stand_in, F32X4)
    }

    /// The nearest IEEE halves, in the low four.
    pub(super) fn narrow_floats(&mut self, floats: clif::Value) -> clif::Value {
        let stand_in = self.b.ins().nearest(floats);
        self.mark(stand_in);
        stand_in
    }

    /// Each has a location of its own, so that Cranelift merges none with its neighbour's.
    fn mark(&mut self, stand_in: clif::Value) {
        let inst = self.b.func.dfg.value_def(stand_in).unwrap_inst();
        self.b.func.set_srcloc(inst, SourceLoc::new(inst.as_u32()));
    }
}

/// The code to run for a function that was lowered and compiled. It can be put at any multiple of 64.
pub fn machine_code(compiled: &CompiledCode) -> Result<Vec<u8>, String> {
    if !compiled.buffer.relocs().is_empty() {
        return Err("Cranelift's code calls a library function".into());
    }
    let mut code = compiled.code_buffer().to_vec();
    for marked in compiled.buffer.get_srclocs_sorted().iter().filter(|it| !it.loc.is_default()) {
        let bytes = &mut code[marked.start as usize..marked.end as usize];
        replace(bytes).ok_or_else(|| format!("{bytes:02x?} is no stand-in for a conversion"))?;
    }
    Ok(code)
}

/// The text of [`machine_code`], if Cranelift was asked to keep it. Stand-ins have no other use.
pub fn listing(compiled: &CompiledCode) -> String {
    let text = compiled.vcode.as_deref().unwrap_or_default();
    text.replace("vpmovsxwd", "vcvtph2ps").replace("vroundps", "vcvtps2ph")
}

fn replace(bytes: &mut [u8]) -> Option<()> {
    let [0xC4, map, 0x79, opcode, operands @ 0xC0..=0xFF, rest @ ..] = bytes else { return None };
    match (*map & 0x1F, *opcode, rest) {
        (2, 0x23, _) => *opcode = 0x13,
        (3, 0x08, [0, ..]) => {
            *opcode = 0x1D;
            // A register's top bit is in the prefix, and its other three are in the last byte.
            *map = *map & 0x5F | *map >> 2 & 0x20 | *map << 2 & 0x80;
            *operands = 0xC0 | *operands >> 3 & 7 | (*operands & 7) << 3;
        }
        _ => return None,
    }
    Some(())
}
