//! Names and numbers as writers spell them, for formats that cannot hold every name.

use rustc_hash::{FxHashMap, FxHashSet};
use std::fmt::Write as _;

/// Respells names by one rule, and remembers what changed.
pub struct Spelling {
    format: &'static str,
    rule: fn(&str) -> String,
    changed: usize,
    example: String,
}

impl Spelling {
    pub fn new(format: &'static str, rule: fn(&str) -> String) -> Self {
        Self { format, rule, changed: 0, example: String::new() }
    }

    /// Names that need no change keep their spelling; the others get a number where they would collide.
    pub fn distinct<'a>(&mut self, names: impl Iterator<Item = &'a str>) -> Vec<String> {
        let mut pairs: Vec<(&str, String)> = names.map(|name| (name, (self.rule)(name))).collect();
        if pairs.iter().any(|(name, spelled)| name != spelled) {
            let mut taken: FxHashSet<String> = pairs.iter().filter(|p| p.0 == p.1).map(|p| p.1.clone()).collect();
            let mut counts = FxHashMap::default();
            for (name, spelled) in pairs.iter_mut().filter(|(name, spelled)| name != spelled) {
                let stem = spelled.clone();
                let count = counts.entry(stem.clone()).or_insert(1);
                while !taken.insert(spelled.clone()) {
                    *count += 1;
                    *spelled = format!("{stem}_{count}");
                }
                if self.changed == 0 {
                    self.example = format!("`{name}` as `{spelled}`");
                }
                self.changed += 1;
            }
        }
        pairs.into_iter().map(|(_, spelled)| spelled).collect()
    }

    /// What to tell the user, if anything. `is_kept` if the file also holds the names as they were.
    pub fn note(&self, is_kept: bool) -> Vec<String> {
        let Self { format, changed, example, .. } = self;
        let kept = if is_kept { "; sumout reads the original names back, but other tools will not" } else { "" };
        Vec::from_iter(
            (*changed > 0).then(|| format!("{format} cannot hold {changed} of the names, and spells {example}{kept}")),
        )
    }
}

/// A letter, then letters, digits and underscores.
pub fn identifier(name: &str) -> String {
    let lead = if name.starts_with(char::is_alphabetic) { "" } else { "x" };
    format!("{lead}{}", name.replace(|c: char| !c.is_alphanumeric(), "_"))
}

/// As in C.
pub fn ascii_identifier(name: &str) -> String {
    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if plain.starts_with(|c: char| !c.is_ascii_digit()) { plain } else { format!("x{plain}") }
}

/// The shortest digits that read back to the same doubles.
pub fn numbers(values: &[f64], separator: &str) -> String {
    let mut text = String::new();
    for (place, value) in values.iter().enumerate() {
        // Writing to a string cannot fail.
        let _ = write!(text, "{}{value:?}", if place == 0 { "" } else { separator });
    }
    text
}
