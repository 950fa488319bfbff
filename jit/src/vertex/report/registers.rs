//! Registers under the author's names, and their bits as numbers.

use super::printable;
use crate::array::f16;
use crate::{ContextId, ElementType, Module, Slot, Tile};
use ipujit_isa::{Instruction, Operand};

/// How to show the bits of a word.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum View {
    #[default]
    Bits,
    Halves,
    Float,
}

impl View {
    pub fn of_element(element: ElementType) -> View {
        match element {
            ElementType::F16 => View::Halves,
            ElementType::F32 => View::Float,
            _ => View::Bits,
        }
    }

    /// What a floating-point instruction takes, which its mnemonic starts with.
    pub fn of_sources(instruction: &Instruction) -> Option<View> {
        let mnemonic = instruction.opcode().row().mnemonic;
        match mnemonic.get(..3)? {
            "f16" | "f32" if mnemonic.contains("from") => Some(View::Bits),
            "f16" => Some(View::Halves),
            "f32" => Some(View::Float),
            _ => None,
        }
    }

    /// What a floating-point instruction gives. That is what it takes, unless its mnemonic says.
    pub fn of_result(instruction: &Instruction) -> Option<View> {
        const OTHERS: [(&[&str], View); 3] = [
            (&["cmp", "class", "toi32", "toui32", "tof8"], View::Bits),
            (&["tof32", "siso", "sum", "f32from", "f32sufrom", "f32v2sufrom"], View::Float),
            (&["tof16", "hiho", "siho", "f16v2sufrom", "f16v4sufrom"], View::Halves),
        ];
        let mnemonic = instruction.opcode().row().mnemonic;
        let says = |parts: &[&str]| parts.iter().any(|part| mnemonic.contains(part));
        let other = OTHERS.iter().find(|(parts, _)| mnemonic.starts_with('f') && says(parts));
        other.map(|&(_, view)| view).or(View::of_sources(instruction))
    }

    /// The lanes of some words, lowest first, in brackets if there are several.
    pub fn show(self, words: impl IntoIterator<Item = u32>) -> String {
        let half = |bits: u32| format!("{:?}", f16::from_bits(bits as u16));
        let lanes = words.into_iter().flat_map(|word| match (self, word.cast_signed()) {
            (View::Halves, _) => vec![half(word), half(word >> 16)],
            (View::Float, _) => vec![format!("{:?}", f32::from_bits(word))],
            (View::Bits, small @ -0x8000..0x1_0000) => vec![small.to_string()],
            (View::Bits, _) => vec![format!("{word:#x}")],
        });
        match &ipujit_host::in_default_float_mode(|| lanes.collect::<Vec<_>>())[..] {
            [only] => only.clone(),
            several => format!("[{}]", several.join(", ")),
        }
    }
}

/// A register, a pair or a quad, as one bundle knows it.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Run {
    pub first: Slot,
    pub count: u8,
    /// The author's `#define`, if the bundle uses one.
    name: Option<String>,
}

impl Run {
    /// The registers that one half of the bundle at `address` names, other than the zeros.
    pub fn of_operands(module: &Module, address: u32, instruction: &Instruction) -> Vec<Run> {
        let mut runs = Vec::new();
        for operand in instruction.operands() {
            let run = match operand {
                Operand::Registers(first, count) => Run::new(module, address, first, count),
                Operand::Broadcast(slot, _) => Run::new(module, address, slot, 1),
                Operand::Immediate(_) => continue,
            };
            if !run.first.is_zero() && !runs.contains(&run) {
                runs.push(run);
            }
        }
        runs
    }

    pub fn new(module: &Module, address: u32, first: Slot, count: u8) -> Run {
        let names = module.debug().register_names(address);
        let named = names.iter().find(|name| (name.first, name.count) == (first, count));
        Run { first, count, name: named.map(|named| printable(named.name)) }
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> + use<> {
        let first = self.first;
        (0..self.count).map(move |distance| first.plus(distance))
    }

    /// `$count`, or else `$m4`.
    pub fn short_name(&self) -> String {
        self.name.as_ref().map_or_else(|| self.plain_name(), |name| format!("${name}"))
    }

    /// `$count ($m4)`, or else `$m4`.
    pub fn full_name(&self) -> String {
        match &self.name {
            Some(name) => format!("${name} ({})", self.plain_name()),
            None => self.plain_name(),
        }
    }

    fn plain_name(&self) -> String {
        match self.first {
            Slot::WORKER_BASE => "$mworker_base".into(),
            Slot::VERTEX_BASE => "$mvertex_base".into(),
            first if self.count == 1 || first <= Slot::a(15) => {
                Operand::Registers(first, self.count).to_string()
            }
            first => format!("${first}:{}", first.plus(self.count - 1)),
        }
    }
}

/// The registers that a context's next bundle names, with their values, if it names any.
pub(crate) fn operands(tile: &Tile, id: ContextId, address: u32) -> Option<String> {
    let mut shown = Vec::new();
    for instruction in tile.bundle_at(address)?.instructions() {
        let view = View::of_sources(instruction).unwrap_or_default();
        for run in Run::of_operands(&tile.module, address, instruction) {
            let value = view.show(run.slots().map(|slot| tile.register(id, slot) as u32));
            let text = format!("{} = {value}", run.full_name());
            if !shown.contains(&text) {
                shown.push(text);
            }
        }
    }
    (!shown.is_empty()).then(|| shown.join(", "))
}
