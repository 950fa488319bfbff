//! Reading cases.

use half::f16;
use ipujit::Slot;
use ipujit::program::Program;
use libtest_mimic::Failed;
use std::path::Path;

/// Lines of `name = value`, in order.
#[derive(Default)]
pub struct Settings(Vec<(String, String)>);

#[derive(Default)]
pub struct Case {
    pub name: String,
    pub given: Settings,
    pub code: String,
    pub then: Settings,
}

/// One word of a tile's state.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Place {
    /// A slot's low (0) or high (1) word.
    Slot(Slot, usize),
    Memory(u32),
}

impl Case {
    pub fn read_all(path: &Path) -> Vec<Case> {
        let file = path.file_stem().unwrap().display();
        let mut cases = Vec::new();
        for line in std::fs::read_to_string(path).unwrap().lines() {
            match (line.split_once(' '), cases.last_mut()) {
                _ if line.is_empty() || line.starts_with('#') => {}
                (Some(("==", name)), _) => {
                    cases.push(Case { name: format!("{file}: {name}"), ..Case::default() });
                }
                (Some(("given", settings)), Some(case)) => case.given.add(settings),
                (Some(("then", settings)), Some(case)) => case.then.add(settings),
                (Some(("", code)), Some(case)) => case.code.extend([code, "\n"]),
                _ => panic!("{}: `{line}` is no part of a case", path.display()),
            }
        }
        cases
    }
}

impl Settings {
    fn add(&mut self, line: &str) {
        for setting in line.split("; ") {
            let (name, value) = setting.split_once(" = ").expect("a setting is `name = value`");
            self.0.push((name.into(), value.into()));
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|setting| setting.0 == name).map(|setting| &*setting.1)
    }

    /// The words of state that the settings name. `None` stands for `?`.
    pub fn words(&self, program: &Program) -> Result<Vec<(Place, Option<u32>)>, Failed> {
        let mut words = Vec::new();
        for (name, values) in &self.0 {
            if !["arch", "on", "stop", "cycles"].contains(&&**name) {
                words.extend(places(name)?.zip(parse_values(values, program)?));
            }
        }
        Ok(words)
    }
}

fn places(name: &str) -> Result<Box<dyn Iterator<Item = Place>>, Failed> {
    if let Some(address) = name.strip_prefix('@') {
        return Ok(Box::new((integer(address)? as u32..).step_by(4).map(Place::Memory)));
    }
    let (first, step) = match name {
        "even0" => (Slot::accumulator(0), 2),
        "odd0" => (Slot::accumulator(1), 2),
        _ => (name.parse()?, 1),
    };
    let slots = Slot::all().skip_while(move |&slot| slot != first).step_by(step);
    Ok(Box::new(
        slots.flat_map(|slot| (0..slot.ty().bytes() / 4).map(move |i| Place::Slot(slot, i))),
    ))
}

fn integer(text: &str) -> Result<i64, Failed> {
    let parsed = text.strip_prefix("0x").map_or(text.parse(), |hex| i64::from_str_radix(hex, 16));
    parsed.map_err(|_| format!("`{text}` is not a number").into())
}

fn parse_values(text: &str, program: &Program) -> Result<Vec<Option<u32>>, Failed> {
    let (mut kind, mut bytes) = ("w", Vec::new());
    for value in text.split(' ') {
        let bits = match (kind, value) {
            (_, "b" | "s" | "h" | "f" | "w") => {
                kind = value;
                continue;
            }
            (_, "?") => {
                bytes.extend([None; 4]);
                continue;
            }
            _ if value.starts_with("0x") => integer(value)?,
            ("h", "nan") => 0x7ECE,
            ("f", "nan") => 0x7FD9_C07E,
            ("h", _) => f16::from_f32(value.parse()?).to_bits().into(),
            ("f", _) => value.parse::<f32>()?.to_bits().into(),
            _ => program.symbol(value).map_or(integer(value), |label| Ok(label.address.into()))?,
        };
        let size = match kind {
            "b" => 1,
            "s" | "h" => 2,
            _ => 4,
        };
        bytes.extend(bits.to_le_bytes()[..size].iter().copied().map(Some));
    }
    let (words, []) = bytes.as_chunks::<4>() else {
        return Err(format!("`{text}` is not a whole number of words").into());
    };
    Ok(words.iter().map(|&[a, b, c, d]| Some(u32::from_le_bytes([a?, b?, c?, d?]))).collect())
}
