//! Instructions and bundles.

use super::Unit;
use super::aliases::{self, Form};
use super::operands::{Argument, Arguments};
use super::repeats::{BUNDLE, is_repeat};
use crate::cursor::Cursor;
use crate::object::{Code, Contents};
use crate::problem::{Problem, Result, bail, problem};
use crate::relocation::{Kind, Relocation};
use crate::source_map::Origin;
use ipujit_isa::memory_map::INSTRUCTION;
use ipujit_isa::{Bundle, FormError, Instruction, Issue, MAX_OPERANDS, Opcode, Role, Written};
use smallvec::SmallVec;

/// An instruction that is not yet in a section.
struct Half {
    instruction: Instruction,
    /// Of the operands that have to wait.
    relocations: SmallVec<[Relocation; 1]>,
    origin: Origin,
}

impl Half {
    fn is_aux(&self) -> bool {
        self.instruction.opcode().row().issue == Issue::Aux
    }
}

pub struct OpenBundle {
    halves: SmallVec<[Half; 2]>,
    origin: Origin,
}

impl Unit<'_, '_> {
    /// `mnemonic` is `word` in lower case.
    pub(super) fn instruction(
        &mut self,
        mnemonic: &str,
        word: &str,
        cursor: Cursor<'_>,
    ) -> Result<()> {
        self.names.unknown_register = None;
        let written = self.operands(cursor).map_err(|problem| {
            // The arguments of a misspelt macro are no operands, and it is the name that is wrong.
            if is_mnemonic(mnemonic) { problem } else { self.unknown(word) }
        });
        let issued = written.and_then(|written| {
            if mnemonic == "ldconst" {
                return self
                    .load_constant(&written)?
                    .into_iter()
                    .try_for_each(|f| self.issue(f, word));
            }
            let form = self.form(mnemonic, written)?;
            self.issue(form, word)
        });
        issued.map_err(|problem| match &self.names.unknown_register {
            Some(name) if is_mnemonic(mnemonic) => self.not_a_register(name),
            _ => problem,
        })
    }

    fn issue(&mut self, form: Form<'_>, word: &str) -> Result<()> {
        let Form { mnemonic, mut arguments, implied, is_signed } = form;
        let instruction = match self.find_row(mnemonic, &mut arguments) {
            Ok(instruction) if is_signed => instruction.with_signed_immediate(),
            Ok(instruction) => instruction,
            Err(FormError::UnknownMnemonic) => return Err(self.unknown(word)),
            Err(FormError::Operand { index, expected }) => {
                let found = match arguments[index] {
                    Argument::Known(Written::Immediate(number)) => format!(", not {number}"),
                    _ => String::new(),
                };
                let place = index + 1 - usize::from(implied.is_some_and(|at| at < index));
                bail!("operand {place} of `{word}` must be {expected}{found}");
            }
            Err(error) => bail!("`{word}`: {error}"),
        };
        self.check_role(Bundle::solo(instruction).role(), "execute this", word)?;

        let mut half = Half { instruction, relocations: SmallVec::new(), origin: self.origin };
        for (index, &argument) in arguments.iter().enumerate() {
            if let Argument::Later(value) = argument {
                let kind = Kind::of_operand(&instruction, index);
                half.relocations.push(self.relocation(kind, value, self.origin));
            }
        }
        match &mut self.bundle {
            Some(bundle) if bundle.halves.len() == 2 => {
                Err(problem!("a bundle holds two instructions, and this is a third")
                    .related("the bundle starts here", bundle.origin))
            }
            Some(bundle) => {
                bundle.halves.push(half);
                Ok(())
            }
            None => self.place(Bundle::solo(instruction), &[half]),
        }
    }

    /// Matches the operands, or else their synonyms, against the table.
    fn find_row(
        &self,
        mnemonic: &str,
        arguments: &mut Arguments,
    ) -> Result<Instruction, FormError> {
        let attempt = |arguments: &Arguments| {
            let written: SmallVec<[Written; MAX_OPERANDS]> =
                arguments.iter().map(|argument| argument.provisional()).collect();
            Instruction::assemble(self.arch, mnemonic, &written)
        };
        attempt(arguments).or_else(|error| {
            let synonyms = aliases::synonyms(mnemonic, arguments);
            let instruction = attempt(&synonyms).map_err(|_| error)?;
            *arguments = synonyms;
            Ok(instruction)
        })
    }

    fn unknown(&self, word: &str) -> Box<Problem> {
        let problem = problem!("unknown instruction or macro `{word}`");
        let problem = match word {
            "DEF_STACK_USAGE" | "DEF_STACK_SIZE_OWN" => {
                problem.help("#include \"poplar/StackSizeDefs.hpp\"")
            }
            _ => problem,
        };
        problem.misspelt(word, mnemonics().chain(self.macros.names()))
    }

    /// Fails if `word`, which only `needed` can `verb`, is in code for the other kind of context.
    pub(super) fn check_role(&self, needed: Option<Role>, verb: &str, word: &str) -> Result<()> {
        match needed {
            Some(needed) if needed != self.role && !self.options.any_role => {
                let (who, directive) = match needed {
                    Role::Worker => ("a worker", ".worker"),
                    Role::Supervisor => ("the supervisor", ".supervisor"),
                };
                Err(problem!("only {who} can {verb} `{word}`")
                    .blaming(word)
                    .help(format!("if this code is for {who}, put `{directive}` before it")))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn open_bundle(&mut self) -> Result<()> {
        self.check_outside_bundle("another bundle")?;
        self.bundle = Some(OpenBundle { halves: SmallVec::new(), origin: self.origin });
        Ok(())
    }

    pub(super) fn close_bundle(&mut self) -> Result<()> {
        let Some(OpenBundle { mut halves, origin }) = self.bundle.take() else {
            bail!("`}}` has no `{{`");
        };
        let [main, aux] = &mut halves[..] else {
            let found = halves.len();
            return Err(
                problem!("a bundle holds two instructions, and this has {found}").at(origin)
            );
        };
        if self.options.optimize && main.is_aux() && !aux.is_aux() {
            std::mem::swap(main, aux);
        }
        let bundle = Bundle::pair(main.instruction, aux.instruction)
            .map_err(|error| problem!("{error}").at(main.origin))?;
        let is_padded_repeat = is_repeat(&bundle) && aux.instruction.is_nop();
        if self.options.optimize
            && is_padded_repeat
            && !self.section().size().is_multiple_of(BUNDLE)
        {
            return self.place(Bundle::solo(main.instruction), &halves[..1]);
        }
        self.place(bundle, &halves)
    }

    pub(super) fn check_outside_bundle(&self, what: &str) -> Result<()> {
        match &self.bundle {
            Some(bundle) => Err(problem!("{what} cannot be inside a bundle")
                .related("the bundle starts here", bundle.origin)),
            None => Ok(()),
        }
    }

    /// Appends a bundle to the current section.
    fn place(&mut self, bundle: Bundle, halves: &[Half]) -> Result<()> {
        let (role, promotes) = (self.role, self.options.optimize || self.options.any_repeat);
        let section = self.section();
        let offset = section.size();
        if section.contents == Contents::Unloaded {
            return Err(problem!("the section `{}` is not loaded onto the tile", section.name)
                .help("give a section for code the flags \"ax\""));
        }
        if !offset.is_multiple_of(INSTRUCTION) {
            return Err(problem!("an instruction must start on a 4-byte boundary")
                .help("put `.align 4` after the data that comes before it"));
        }
        let alignment = if promotes && is_repeat(&bundle) { BUNDLE } else { INSTRUCTION };
        section.alignment = section.alignment.max(alignment);
        section.contents = Contents::Code;
        for (half, offset) in halves.iter().zip([offset, offset + INSTRUCTION]) {
            section
                .relocations
                .extend(half.relocations.iter().map(|&it| Relocation { offset, ..it }));
        }
        let origins = [halves[0].origin, halves[halves.len() - 1].origin];
        let code = Code::new(offset, &bundle, origins, Some(role));
        section.code.push(Code { is_written_repeat: is_repeat(&bundle), ..code });
        self.draft().has_instructions = true;
        self.reserve(bundle.size() as usize).map(|bytes| bundle.write_to(bytes))
    }

    pub(super) fn check_bundle_closed(&self) -> Result<()> {
        match &self.bundle {
            Some(bundle) => Err(problem!("the bundle has no closing `}}`").at(bundle.origin)),
            None => Ok(()),
        }
    }
}

fn mnemonics<'a>() -> impl Iterator<Item = &'a str> {
    Opcode::ALL.iter().map(|opcode| opcode.row().mnemonic).chain(aliases::MNEMONICS)
}

fn is_mnemonic(word: &str) -> bool {
    mnemonics().any(|known| known == word)
}
