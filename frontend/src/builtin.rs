//! The files that ipujit carries: stand-ins for the SDK's headers, and the runtime.

use crate::constants;
use ipujit_host::sync::LazyLock;
use ipujit_isa::memory_map;
use rustc_hash::FxHashMap;

pub struct Builtin {
    pub name: &'static str,
    text: &'static str,
}

impl Builtin {
    /// Its name in messages.
    pub fn title(&self) -> String {
        format!("<ipujit>/{}", self.name)
    }

    /// Its text, and after it the constants whose values belong to the instruction set.
    pub fn text(&self) -> String {
        match self.name {
            "arch/gc_tile_defines.h" => [self.text, constants::defines()].concat(),
            "ipujit/runtime.h.S" => {
                format!("{}#define STACK_BYTES {}\n", self.text, memory_map::STACK)
            }
            _ => self.text.into(),
        }
    }
}

macro_rules! files {
    ($folder:literal: $($name:literal),* $(,)?) => {
        &[$(Builtin { name: $name, text: include_str!(concat!("../", $folder, "/", $name)) }),*]
    };
}

pub const HEADERS: &[Builtin] = files!("include":
    "CommonPoplibsMacros.h.S",
    "arch/gc_tile_defines.h",
    "ipujit/runtime.h.S",
    "poplar/AvailableVTypes.h",
    "poplar/StackSizeDefs.hpp",
    "poplar/TileConstants.hpp",
);

const RUNTIME: &[Builtin] = files!("runtime":
    "compare.S",
    "copy.S",
    "float.S",
    "integer.S",
    "memory.S",
    "poplibs.S",
    "stack.S",
    "trigonometry.S",
);

/// The member of the runtime that defines a symbol. A member exports with `.weak`, one to a line.
pub fn runtime_member(symbol: &str) -> Option<&'static Builtin> {
    static EXPORTS: LazyLock<FxHashMap<&str, &Builtin>> = LazyLock::new(|| {
        let exports = |member: &'static Builtin| {
            let names = member.text.lines().filter_map(|line| line.strip_prefix(".weak "));
            names.map(move |name| (name, member))
        };
        RUNTIME.iter().flat_map(exports).collect()
    });
    EXPORTS.get(symbol).copied()
}
