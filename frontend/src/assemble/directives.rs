//! The table of directives.

use super::data::Data;
use super::{Leaving, Unit};
use crate::cursor::{Cursor, unescape};
use crate::object::Binding;
use crate::problem::{Result, bail, problem};
use ipujit_host::sync::LazyLock;
use ipujit_isa::Role;
use rustc_hash::{FxHashMap, FxHashSet};

/// What directives have switched on.
#[derive(Default)]
pub struct Options {
    /// The halves of a bundle may be swapped, and `{rpt; fnop}` may lose its `fnop`.
    pub optimize: bool,
    /// Supervisor and worker instructions may stand anywhere.
    pub any_role: bool,
    /// A `rpt` need only be one that can be run.
    pub any_repeat: bool,
    /// A misaligned pair or quad is rounded down, and a branch to a number may wrap around.
    pub any_operand: bool,
    /// A macro's argument may be `%expression` or `<text>`.
    pub alternate_macros: bool,
    /// The symbols that `.local` has named.
    pub locals: FxHashSet<u32>,
}

type Handler = fn(&mut Unit<'_, '_>, Cursor<'_>) -> Result<()>;

#[derive(Clone, Copy)]
enum Action {
    Call(Handler),
    /// Takes no operands.
    Switch(fn(&mut Unit<'_, '_>)),
    Lay(Data),
    /// Means nothing to a program that is run from source.
    Ignore,
}

use Action::{Call, Ignore, Lay, Switch};

/// Every directive but the conditionals, without its dot. Blanks part synonyms.
const DIRECTIVES: &[(&str, Action)] = &[
    ("macro", Call(|unit, cursor| unit.begin_macro(cursor))),
    ("purgem", Call(|unit, cursor| unit.purge_macro(cursor))),
    ("exitm", Call(|unit, _| unit.exit_macro())),
    ("altmacro", Switch(|unit| unit.options.alternate_macros = true)),
    ("noaltmacro", Switch(|unit| unit.options.alternate_macros = false)),
    ("include", Call(|unit, cursor| unit.include(cursor))),
    ("rept rep", Call(|unit, cursor| unit.begin_repeat(cursor))),
    ("irp", Call(|unit, cursor| unit.begin_each(cursor, false))),
    ("irpc", Call(|unit, cursor| unit.begin_each(cursor, true))),
    ("endm endmacro", Call(|_, _| bail!("`.endm` has no `.macro`"))),
    ("endr", Call(|_, _| bail!("`.endr` has no `.rept` or `.irp`"))),
    ("end", Switch(|unit| unit.leaving = Some(Leaving::Source))),
    ("error err abort", Call(|_, cursor| raise(cursor))),
    ("section", Call(|unit, cursor| unit.named_section(cursor))),
    (
        "text",
        Call(|unit, cursor| cursor.finish().and(unit.enter_section(".text", Default::default()))),
    ),
    (
        "data",
        Call(|unit, cursor| cursor.finish().and(unit.enter_section(".data", Default::default()))),
    ),
    (
        "bss",
        Call(|unit, cursor| cursor.finish().and(unit.enter_section(".bss", Default::default()))),
    ),
    (
        "rodata",
        Call(|unit, cursor| cursor.finish().and(unit.enter_section(".rodata", Default::default()))),
    ),
    ("pushsection", Call(|unit, cursor| unit.push_named_section(cursor))),
    ("popsection", Call(|unit, cursor| cursor.finish().and(unit.pop_section()))),
    ("previous", Call(|unit, cursor| cursor.finish().and(unit.previous_section()))),
    ("globl global", Call(|unit, cursor| unit.bind(cursor, Binding::Global))),
    ("weak", Call(|unit, cursor| unit.bind(cursor, Binding::Weak))),
    ("local", Call(|unit, cursor| unit.bind(cursor, Binding::Local))),
    ("equ set", Call(|unit, cursor| unit.equate(cursor, true))),
    ("equiv", Call(|unit, cursor| unit.equate(cursor, false))),
    ("comm common", Call(|unit, cursor| unit.common(cursor, true))),
    ("lcomm", Call(|unit, cursor| unit.common(cursor, false))),
    ("byte dc.b", Lay(Data::Integers(1))),
    ("short half hword value 2byte dc dc.w", Lay(Data::Integers(2))),
    ("long int word 4byte dc.l dc.a", Lay(Data::Integers(4))),
    ("quad 8byte", Lay(Data::Integers(8))),
    ("octa", Lay(Data::WideIntegers)),
    ("float single dc.s", Lay(Data::Reals(4))),
    ("double dc.d", Lay(Data::Reals(8))),
    ("dcb.b", Lay(Data::Copies(&Data::Integers(1)))),
    ("dcb dcb.w", Lay(Data::Copies(&Data::Integers(2)))),
    ("dcb.l", Lay(Data::Copies(&Data::Integers(4)))),
    ("dcb.s", Lay(Data::Copies(&Data::Reals(4)))),
    ("dcb.d", Lay(Data::Copies(&Data::Reals(8)))),
    ("ds.b", Lay(Data::Zeros(1))),
    ("ds ds.w", Lay(Data::Zeros(2))),
    ("ds.l ds.s", Lay(Data::Zeros(4))),
    ("ds.d", Lay(Data::Zeros(8))),
    ("ds.p ds.x", Lay(Data::Zeros(12))),
    ("incbin", Lay(Data::File)),
    ("uleb128", Lay(Data::Leb128 { signed: false })),
    ("sleb128", Lay(Data::Leb128 { signed: true })),
    ("ascii", Lay(Data::Strings { terminated: false })),
    ("asciz string", Lay(Data::Strings { terminated: true })),
    ("space skip zero", Lay(Data::Space)),
    ("fill", Lay(Data::Fill)),
    ("align balign", Lay(Data::Align { as_power: false, width: 1 })),
    ("balignw", Lay(Data::Align { as_power: false, width: 2 })),
    ("balignl align32", Lay(Data::Align { as_power: false, width: 4 })),
    ("p2align", Lay(Data::Align { as_power: true, width: 1 })),
    ("p2alignw", Lay(Data::Align { as_power: true, width: 2 })),
    ("p2alignl", Lay(Data::Align { as_power: true, width: 4 })),
    ("org", Call(|unit, cursor| unit.advance_to(cursor))),
    ("worker", Switch(|unit| unit.role = Role::Worker)),
    ("supervisor", Switch(|unit| unit.role = Role::Supervisor)),
    ("allow_optimizations", Switch(|unit| unit.options.optimize = true)),
    ("allow_invalid_execution_mode", Switch(|unit| unit.options.any_role = true)),
    ("error_on_invalid_execution_mode", Switch(|unit| unit.options.any_role = false)),
    ("allow_invalid_repeat", Switch(|unit| unit.options.any_repeat = true)),
    ("allow_invalid_operands", Switch(|unit| unit.options.any_operand = true)),
    ("error_on_invalid_operands", Switch(|unit| unit.options.any_operand = false)),
    // What the first lets through can only fault, so it is refused all the same.
    ("warn_on_invalid_bundles error_on_invalid_bundles", Ignore),
    ("size", Call(|unit, cursor| unit.note_size(cursor))),
    ("type", Call(|unit, cursor| unit.note_type(cursor))),
    ("extern hidden protected internal addrsig addrsig_sym", Ignore),
    ("file line loc ident version cg_profile pseudoprobe warning print", Ignore),
];

fn directives() -> impl Iterator<Item = (&'static str, Action)> {
    DIRECTIVES.iter().flat_map(|&(names, action)| names.split(' ').map(move |name| (name, action)))
}

fn raise(mut cursor: Cursor<'_>) -> Result<()> {
    let message = if cursor.peek() == Some(b'"') { cursor.quoted()? } else { cursor.rest() };
    let bytes = unescape(message).unwrap_or_else(|_| message.into());
    bail!("{}", format!(".error {}", String::from_utf8_lossy(&bytes)).trim_end())
}

impl Unit<'_, '_> {
    pub(super) fn directive(&mut self, name: &str, cursor: Cursor<'_>) -> Result<()> {
        static BY_NAME: LazyLock<FxHashMap<&str, Action>> =
            LazyLock::new(|| directives().collect());
        match BY_NAME.get(name) {
            Some(Call(handler)) => handler(self, cursor),
            Some(Switch(switch)) => cursor.finish().map(|()| switch(self)),
            Some(&Lay(data)) => self.data(data, cursor),
            Some(Ignore) => Ok(()),
            None if name.starts_with("cfi_") => Ok(()),
            None => {
                let conditionals = ["if", "ifc", "ifnc", "ifdef", "elseif", "else", "endif"];
                let names = directives().map(|directive| directive.0).chain(conditionals);
                Err(problem!("unknown directive `.{name}`")
                    .misspelt(&format!(".{name}"), names.map(|name| format!(".{name}"))))
            }
        }
    }

    fn push_named_section(&mut self, cursor: Cursor<'_>) -> Result<()> {
        self.push_section();
        self.named_section(cursor)
    }

    fn bind(&mut self, mut cursor: Cursor<'_>, binding: Binding) -> Result<()> {
        loop {
            // `.globl name, @function` is common, and the vendor's assembler lets it pass.
            let is_type = cursor.eat("@");
            let name = cursor.symbol()?;
            if !is_type {
                let id = self.symbol(name)?;
                if binding == Binding::Local {
                    self.options.locals.insert(id.0);
                }
                if binding != Binding::Global || self.object[id].binding == Binding::Local {
                    self.object[id].binding = binding;
                }
            }
            if !cursor.eat(",") {
                return cursor.finish();
            }
        }
    }

    fn equate(&mut self, mut cursor: Cursor<'_>, may_redefine: bool) -> Result<()> {
        let name = cursor.symbol()?;
        cursor.expect(",")?;
        if let Some(id) = self.defined(name).filter(|_| !may_redefine) {
            self.check_undefined(id)?;
        }
        self.assign(name, cursor)
    }
}
