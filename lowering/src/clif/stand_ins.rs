//! The two instructions that convert halves, which Cranelift does not have.
//!
//! Each is lowered as a stand-in that has the same operands and the same length, and that is marked
//! by its source location. Once Cranelift has given it registers, its opcode is replaced. One
//! that Cranelift folded into its user would run as what it seems to be, so each must be found.
//!
//! | Stand-in | Encoding | Becomes | Encoding |
//! |---|---|---|---|
//! | `vpmovsxwd` | `VEX.128.66.0F38 23 /r` | `vcvtph2ps` | `VEX.128.66.0F38 13 /r` |
//! | `vroundps` | `VEX.128.66.0F3A 08 /r 0` | `vcvtps2ph` | `VEX.128.66.0F3A 1D /r 0`, operands swapped |
//! | `sxtl` | `0F10A400` and two registers | `fcvtl` | `0E217800` |
//! | `frintn` | `4E218800` and two registers | `fcvtn` | `0E216800` |

use super::Lowering;
use cranelift_codegen::ir::types::{F32X4, I16X8};
use cranelift_codegen::ir::{self as clif, InstBuilder, SourceLoc};
use cranelift_codegen::{CompiledCode, Context};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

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
pub fn machine_code(context: &Context) -> Result<Vec<u8>, String> {
    let compiled = context.compiled_code().ok_or("the function has not been compiled")?;
    if !compiled.buffer.relocs().is_empty() {
        return Err("Cranelift's code calls a library function".into());
    }
    let mut code = compiled.code_buffer().to_vec();
    let mut missing = live_stand_ins(&context.func);
    for marked in compiled.buffer.get_srclocs_sorted().iter().filter(|it| !it.loc.is_default()) {
        let bytes = &mut code[marked.start as usize..marked.end as usize];
        // On ARM an island of branches can cut a location in two, and one part then has only moves.
        if replace(bytes).is_some() {
            missing.remove(&marked.loc.bits());
        }
    }
    match missing.len() {
        0 => Ok(code),
        count => Err(format!("Cranelift merged {count} conversions, or encoded them otherwise")),
    }
}

/// The locations of the stand-ins whose results are used. Cranelift emits no others.
fn live_stand_ins(function: &clif::Function) -> FxHashSet<u32> {
    let (dfg, layout) = (&function.dfg, &function.layout);
    let has_effect = |inst: &clif::Inst| {
        let opcode = dfg.insts[*inst].opcode();
        opcode.is_terminator() || opcode.is_call() || opcode.can_store()
    };
    let all = || layout.blocks().flat_map(|block| layout.block_insts(block));
    let is_marked = |inst: &clif::Inst| !function.srcloc(*inst).is_default();
    if !all().any(|inst| is_marked(&inst)) {
        return FxHashSet::default();
    }
    let mut work: Vec<clif::Inst> = all().filter(has_effect).collect();
    let mut live = EntitySet::new();
    while let Some(inst) = work.pop() {
        if live.insert(inst) {
            work.extend(dfg.inst_values(inst).filter_map(|value| dfg.value_def(value).inst()));
        }
    }
    live.iter().filter(is_marked).map(|inst| function.srcloc(inst).bits()).collect()
}

/// The text of [`machine_code`], if Cranelift was asked to keep it. Stand-ins have no other use.
pub fn listing(compiled: &CompiledCode) -> String {
    let text = compiled.vcode.as_deref().unwrap_or_default();
    let real = |line: &str| match line.split_whitespace().next() {
        Some("vpmovsxwd") => line.replace("vpmovsxwd", "vcvtph2ps"),
        Some("vroundps") => line.replace("vroundps", "vcvtps2ph"),
        Some("sxtl") => line.replace("sxtl", "fcvtl"),
        Some("frintn") => line.replace("frintn", "fcvtn").replacen(".4s", ".4h", 1),
        _ => line.to_owned(),
    };
    text.split_inclusive('\n').map(real).collect()
}

/// Changes the instruction that these bytes start with.
fn replace(bytes: &mut [u8]) -> Option<()> {
    if cfg!(target_arch = "aarch64") { replace_aarch64(bytes) } else { replace_x86(bytes) }
}

fn replace_aarch64(bytes: &mut [u8]) -> Option<()> {
    const REGISTERS: u32 = 0x3FF;
    let bytes = bytes.first_chunk_mut()?;
    let stand_in = u32::from_le_bytes(*bytes);
    let opcode = match stand_in & !REGISTERS {
        0x0F10_A400 => 0x0E21_7800,
        0x4E21_8800 => 0x0E21_6800,
        _ => return None,
    };
    *bytes = (opcode | stand_in & REGISTERS).to_le_bytes();
    Some(())
}

fn replace_x86(bytes: &mut [u8]) -> Option<()> {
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

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;
    use cranelift_codegen::cursor::{Cursor, FuncCursor};
    use cranelift_codegen::ir::types::I32X4;
    use cranelift_codegen::settings::{self, Configurable};

    /// The code of a function of one marked stand-in, or of what `finish` makes of it.
    fn compile(
        finish: fn(&mut FuncCursor, [clif::Value; 2]) -> clif::Value,
    ) -> Result<Vec<u8>, String> {
        let mut target = cranelift_codegen::isa::lookup_by_name("x86_64").unwrap();
        target.enable("haswell").unwrap();
        target.enable("has_avx").unwrap();
        let target = target.finish(settings::Flags::new(settings::builder())).unwrap();
        let mut context = Context::new();
        context.func.signature.params.push(clif::AbiParam::new(I16X8));
        context.func.signature.returns.push(clif::AbiParam::new(I32X4));
        let block = context.func.dfg.make_block();
        let halves = context.func.dfg.append_block_param(block, I16X8);
        let mut b = FuncCursor::new(&mut context.func);
        b.insert_block(block);
        let stand_in = b.ins().swiden_low(halves);
        let inst = b.func.dfg.value_def(stand_in).unwrap_inst();
        b.func.set_srcloc(inst, SourceLoc::new(inst.as_u32()));
        let result = finish(&mut b, [halves, stand_in]);
        b.ins().return_(&[result]);
        context.compile(&*target, &mut Default::default()).unwrap();
        machine_code(&context)
    }

    #[test]
    fn each_stand_in_that_is_used_must_be_found() {
        let has_conversion = |code: Vec<u8>| code.windows(2).any(|bytes| bytes == [0x79, 0x13]);
        assert!(has_conversion(compile(|_, [_, stand_in]| stand_in).unwrap()));
        assert!(!has_conversion(compile(|b, [halves, _]| b.ins().swiden_high(halves)).unwrap()));
        // Cranelift has one instruction for a product of widened lanes.
        let merged = compile(|b, [_, stand_in]| b.ins().imul(stand_in, stand_in));
        assert!(merged.unwrap_err().contains("merged 1 conversions"));
    }
}
