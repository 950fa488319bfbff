//! The two spellings of a vertex's name: its symbol, and C++.

/// What the symbol of every vertex starts with.
pub const PREFIX: &str = ipujit_frontend::VERTEX_PREFIX;

/// The symbol of a C++ name, without the prefix.
pub fn mangle(name: &str) -> String {
    name.replace('_', "___")
        .replace("::", "__")
        .replace('<', "___")
        .replace(", ", "_")
        .replace([',', ' '], "_")
        .replace('>', "")
}

/// A C++ name for a symbol. `<` and `_` are written alike, so the first is taken to be `<`.
pub fn demangle(symbol: &str) -> String {
    let Some(name) = symbol.strip_prefix(PREFIX) else { return symbol.to_owned() };
    match name.split_once("___") {
        None => name.replace("__", "::"),
        Some((class, rest)) => {
            format!("{}<{}>", class.replace("__", "::"), arguments(rest).join(", "))
        }
    }
}

/// If a mangled name is of this class, the part of it that gives the template arguments.
pub fn arguments_of<'a>(mangled: &'a str, class: &str) -> Option<&'a str> {
    let rest = mangled.strip_prefix(&mangle(class))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix("___") }
}

/// The template arguments that the end of a symbol stands for.
pub fn arguments(mangled: &str) -> Vec<String> {
    let separated = mangled.replace("___", "\0").replace("__", "::");
    let mut arguments: Vec<String> = Vec::new();
    for word in separated.split('_').filter(|word| !word.is_empty()) {
        let continues = |last: &str| match last {
            "unsigned" => matches!(word, "char" | "short" | "int" | "long"),
            "signed" => word == "char",
            "long" | "unsigned long" => word == "long",
            _ => false,
        };
        match arguments.last_mut() {
            Some(last) if continues(last) => *last = format!("{last} {word}"),
            _ => arguments.push(word.replace('\0', "_")),
        }
    }
    arguments
}

/// A C++ name without its namespaces and blanks, as people shorten it.
pub fn shorten(name: &str) -> String {
    let parts = name.split_inclusive(['<', ',']);
    let short: String = parts.filter_map(|part| part.rsplit("::").next()).collect();
    short.replace(char::is_whitespace, "").replace("unsignedint", "unsigned")
}

/// The candidate that `name` is most likely a slip for.
pub fn nearest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let distances =
        candidates.map(|near| (strsim::osa_distance(&name, &near.to_lowercase()), near));
    let (distance, near) = distances.min_by_key(|&(distance, _)| distance)?;
    (distance <= name.len().div_ceil(3)).then_some(near)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_spellings_convert_both_ways() {
        for (symbol, cpp) in [
            ("Scale", "Scale"),
            ("a__Pick___unsigned_int", "a::Pick<unsigned int>"),
            ("Cast___unsigned_long_long_signed_char", "Cast<unsigned long long, signed char>"),
            (
                "a__b__Cast___half_true_a__Noise__LOG___NORMAL_4",
                "a::b::Cast<half, true, a::Noise::LOG_NORMAL, 4>",
            ),
        ] {
            assert_eq!(demangle(&format!("{PREFIX}{symbol}")), cpp);
            assert_eq!(mangle(cpp), symbol);
        }
        assert_eq!(shorten("a::Cast<unsigned int, a::Round::RN>"), "Cast<unsigned,RN>");
    }
}
