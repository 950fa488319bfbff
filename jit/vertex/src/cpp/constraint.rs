//! Reads the strings of a `poplar::constraint`.

use super::tokens::words;
use crate::Field;

/// Marks the fields that a constraint names, or says why it cannot be met.
pub fn apply(text: &str, fields: &mut [Field]) -> Result<(), String> {
    let words: Vec<&str> = words(text).map(|(_, word)| word).collect();
    let sides: Vec<_> = words.split(|word| *word == "!=").map(side).collect();
    let (kind, names) = match sides[..] {
        [Some((kind, a)), Some((other, b))] if kind == other => (kind, [a, b]),
        _ => return Err("expected `elem(*a) != elem(*b)`, or the same with `region`".into()),
    };
    let index_of = |name| {
        let found = fields.iter().position(|field| field.name == name);
        found.ok_or_else(|| format!("there is no field `{name}`"))
    };
    let (a, b) = (index_of(names[0])?, index_of(names[1])?);
    if a == b {
        return Err(format!("it names `{}` twice", names[0]));
    }
    for (index, other) in [(a, b), (b, a)] {
        match kind {
            "elem" => fields[index].own_banks = true,
            _ => fields[index].other_region.push(other),
        }
    }
    Ok(())
}

/// The function and the field. A field's table and its rows go together, so `*` and `**` are alike.
fn side<'a>(words: &[&'a str]) -> Option<(&'a str, &'a str)> {
    match *words {
        [kind @ ("elem" | "region"), "(", "*", name, ")"]
        | [kind @ ("elem" | "region"), "(", "*", "*", name, ")"] => Some((kind, name)),
        _ => None,
    }
}
