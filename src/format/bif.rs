//! The Bayesian Interchange Format, as bnlearn, pgmpy, pyAgrum and JavaBayes write it.

use super::rows::Rows;
use super::scanner::{Kind, Scanner, Syntax, quoted, unescaped};
use super::spelling::numbers;
use super::{Format, Output};
use crate::error::{Error, Result};
use crate::model::{Model, ModelBuilder, Variables};
use std::io::{self, Write};

pub(super) const FORMAT: Format =
    Format { extensions: &["bif"], recognises, read: Some(read), output: Some(Output::networks(write)) };

static SYNTAX: Syntax = Syntax::new("{}()[];,|", "//", true);

fn recognises(text: &str) -> bool {
    let first = Scanner::new(text, &SYNTAX).next();
    first.is("network") || first.is("variable")
}

fn read(text: &str, file_name: &str) -> Result<Model> {
    let mut scanner = Scanner::new(text, &SYNTAX);
    let mut name = file_name.to_string();
    if scanner.eat_word("network") {
        let given = if scanner.eat('{') { String::new() } else { name_before_brace(&mut scanner)? };
        // bnlearn calls every network "unknown".
        if !given.is_empty() && given != "unknown" {
            name = given;
        }
        scanner.skip_past('}')?;
    }
    let mut builder = ModelBuilder::network(&name);
    let mut early_tables = Vec::new();
    loop {
        let token = scanner.next();
        if token.is("variable") {
            read_variable(&mut scanner, &mut builder)?;
        } else if token.is("probability") {
            // A table that comes before its variables waits until all are declared.
            let start = scanner.clone();
            match read_header(&mut scanner, |name| builder.names().exactly(name))? {
                Ok(scope) => read_table(&mut scanner, &mut builder, &scope, token.at)?,
                Err(_) => {
                    early_tables.push((start, token.at));
                    scanner.skip_past('}')?;
                }
            }
        } else if token.kind == Kind::End {
            break;
        } else if !token.is(";") {
            return Err(scanner.unexpected(token, "`variable` or `probability`"));
        }
    }
    for (mut scanner, at) in early_tables {
        let scope = read_header(&mut scanner, |name| builder.names().get(name))?
            .map_err(|(name, at)| builder.names().unknown(&name).at(text, at))?;
        read_table(&mut scanner, &mut builder, &scope, at)?;
    }
    builder.build()
}

/// A name, which may hold spaces without quotes, and the `{` after it.
fn name_before_brace(scanner: &mut Scanner<'_>) -> Result<String> {
    let first = scanner.name("a name")?;
    let rest = scanner.rest();
    let more = rest
        .find(['{', '}', ';', '\n', '\r'])
        .filter(|&end| first.kind == Kind::Word && end > 0 && rest[end..].starts_with('{'));
    let name = more.map_or_else(
        || unescaped(first),
        |end| {
            scanner.advance(end);
            scanner.since(first.at).into()
        },
    );
    scanner.expect('{')?;
    Ok(name)
}

fn read_variable(scanner: &mut Scanner<'_>, builder: &mut ModelBuilder) -> Result<()> {
    let at = scanner.position();
    let name = name_before_brace(scanner)?;
    let mut declared = false;
    while !scanner.eat('}') {
        if scanner.eat_word("property") {
            scanner.skip_past(';')?;
        } else if scanner.eat_word("type") {
            let states = read_type(scanner, &name)?;
            scanner.locate(at, builder.variable(&name, states))?;
            declared = true;
        } else if !scanner.eat(';') {
            return Err(scanner.refuse_next("`type`, `property` or `}`"));
        }
    }
    if declared {
        Ok(())
    } else {
        Err(scanner.error(at, format!("`{name}` has no states; add `type discrete [ 2 ] {{ a, b }};`")))
    }
}

fn read_type(scanner: &mut Scanner<'_>, name: &str) -> Result<Vec<String>> {
    let kind = scanner.name("`discrete`")?;
    if !kind.is("discrete") {
        let refusal =
            Error::unsupported(format!("`{name}` is of type `{}`; only discrete variables can be read", kind.text));
        return scanner.locate(kind.at, Err(refusal));
    }
    scanner.expect('[')?;
    let at = scanner.position();
    let count = scanner.count("the number of states")?;
    scanner.locate(at, crate::model::limits::STATES.check(count))?;
    scanner.expect(']')?;
    scanner.expect('{')?;
    // Commas are optional and bare names may hold spaces or brackets, so the count decides between two readings.
    let (mut tokens, mut phrases) = (Vec::new(), Vec::new());
    let mut start = None;
    while !scanner.eat('}') {
        let token = scanner.next();
        if token.kind == Kind::End || token.is(";") {
            return Err(scanner.unexpected(token, "a state or `}`"));
        } else if token.is(",") {
            start = None;
            continue;
        }
        tokens.push(token);
        match (start, phrases.last_mut()) {
            (Some(start), Some(phrase)) => *phrase = (token, Some(scanner.since(start))),
            _ => {
                start = Some(token.at);
                phrases.push((token, None));
            }
        }
    }
    if phrases.len() == count {
        Ok(phrases.into_iter().map(|(token, phrase)| phrase.map_or_else(|| unescaped(token), String::from)).collect())
    } else if tokens.len() == count && tokens.iter().all(|token| token.is_name()) {
        Ok(tokens.into_iter().map(unescaped).collect())
    } else {
        let listed = if phrases.len() == 1 { tokens.len() } else { phrases.len() };
        Err(scanner.error(
            at,
            format!(
                "`{name}` declares {count} states but lists {listed}; make them agree, and quote any name with a comma"
            ),
        ))
    }
}

/// The child and its parents, or the first name that is not declared yet, with its place.
type Header = Result<Vec<u32>, (String, usize)>;

fn read_header(scanner: &mut Scanner<'_>, find: impl Fn(&str) -> Option<usize>) -> Result<Header> {
    scanner.expect('(')?;
    let mut scope = Vec::new();
    loop {
        let mut words = vec![scanner.name("a variable's name")?];
        while scanner.peek().is_name() {
            words.push(scanner.next());
        }
        match (words.len() > 1).then(|| find(scanner.since(words[0].at))).flatten() {
            Some(var) => scope.push(var as u32),
            None => {
                for word in words {
                    let name = unescaped(word);
                    let Some(var) = find(&name) else { return Ok(Err((name, word.at))) };
                    scope.push(var as u32);
                }
            }
        }
        let _ = scanner.eat('|') || scanner.eat(',');
        if scanner.eat(')') {
            return Ok(Ok(scope));
        }
    }
}

fn read_table(scanner: &mut Scanner<'_>, builder: &mut ModelBuilder, scope: &[u32], start: usize) -> Result<()> {
    let mut rows = scanner.locate(start, Rows::new(builder, scope[0], &scope[1..]))?;
    let (names, mut states, mut values) = (builder.names(), vec![0; scope.len() - 1], Vec::new());
    scanner.expect('{')?;
    while !scanner.eat('}') {
        values.clear();
        let token = scanner.next();
        let outcome = if token.is("(") {
            for (state, &parent) in states.iter_mut().zip(rows.parents()) {
                *state = read_label(scanner, names, parent as usize, *state)?;
                scanner.eat(',');
            }
            scanner.expect(')')?;
            scanner.numbers_until(';', &mut values)?;
            rows.set_row(names, &states, &values)
        } else if token.is("table") {
            scanner.numbers_until(';', &mut values)?;
            rows.set_child_slowest(names, &values)
        } else if token.is("default") {
            scanner.numbers_until(';', &mut values)?;
            rows.set_default(names, &values)
        } else if token.is("property") {
            scanner.skip_past(';')
        } else {
            Err(scanner.unexpected(token, "a row such as `(a, b) 0.1, 0.9;`, `table`, `default` or `}`"))
        };
        scanner.locate(token.at, outcome)?;
    }
    scanner.locate(start, rows.finish(builder))
}

/// One state of `parent`, matched against its declared names since a bare one may hold any character.
fn read_label(scanner: &mut Scanner<'_>, names: &Variables, parent: usize, last: usize) -> Result<usize> {
    let (rest, states) = (scanner.rest(), names.states(parent));
    let followed_by =
        |state: usize, ends: &[char]| rest.strip_prefix(&states[state]).is_some_and(|after| after.starts_with(ends));
    let spelled = if rest.starts_with('"') {
        None
    } else {
        // Rows mostly come in order, which saves a search through a long list of states.
        let expected = [last, (last + 1) % states.len(), 0].into_iter().find(|&state| {
            followed_by(state, &[','])
                || (followed_by(state, &[')']) && !rest[states[state].len() + 1..].starts_with([')', ',']))
        });
        let fitting = (0..states.len()).filter(|&state| followed_by(state, &[',', ')', ' ', '\t', '\n', '\r']));
        expected.or_else(|| fitting.max_by_key(|&state| states[state].len()))
    };
    if let Some(state) = spelled {
        scanner.advance(states[state].len());
        return Ok(state);
    }
    let token = scanner.name(&format!("a state of `{}`", names.name(parent)))?;
    scanner.locate(token.at, names.find_state(parent, &unescaped(token)))
}

fn write(model: &Model, out: &mut dyn Write) -> io::Result<Vec<String>> {
    let names = model.names();
    let spell = |name: &str| {
        let plain = |c: char| c.is_alphanumeric() || "_-.<>=+/".contains(c);
        if !name.is_empty() && name.chars().all(plain) && !name.contains("//") {
            name.to_string()
        } else {
            quoted(name)
        }
    };
    let list = |items: &mut dyn Iterator<Item = String>| items.collect::<Vec<_>>().join(", ");
    writeln!(out, "network {} {{\n}}", spell(model.name()))?;
    for var in 0..model.len() {
        let (name, states) = (spell(names.name(var)), list(&mut names.states(var).iter().map(|state| spell(state))));
        writeln!(out, "variable {name} {{\n  type discrete [ {} ] {{ {states} }};\n}}", model.cards()[var])?;
    }
    for var in 0..model.len() {
        let parents = model.parents(var);
        let given = list(&mut parents.iter().map(|&parent| spell(names.name(parent as usize))));
        writeln!(
            out,
            "probability ( {}{}{given} ) {{",
            spell(names.name(var)),
            if parents.is_empty() { "" } else { " | " }
        )?;
        for (number, row) in model.table(var).chunks(model.cards()[var] as usize).enumerate() {
            let states = list(&mut names.row_states(parents, number).into_iter().map(spell));
            let label = if parents.is_empty() { "table".into() } else { format!("({states})") };
            writeln!(out, "  {label} {};", numbers(row, ", "))?;
        }
        writeln!(out, "}}")?;
    }
    Ok(Vec::new())
}
