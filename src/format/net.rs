//! Hugin's NET language, as Hugin, SamIam, UnBBayes and bnlearn write it.

use super::draft::{Body, Draft, Name, Table};
use super::fields::{Fields, Value, expect_end, family};
use super::scanner::{Kind, Scanner, Syntax, quoted};
use super::spelling::{Spelling, ascii_identifier, numbers};
use super::{Format, Output};
use crate::error::Result;
use crate::model::{Model, limits};
use std::io::{self, Write};

pub(super) const FORMAT: Format = Format {
    extensions: &["net", "hugin", "oobn"],
    recognises,
    read: Some(read),
    output: Some(Output::networks(write)),
};

static SYNTAX: Syntax = Syntax::new("{}()[];,|=", "%", false);
/// Holds the name of a node whose identifier had to differ from it.
const NAME_KEY: &str = "sumout_name";

fn recognises(text: &str) -> bool {
    let mut scanner = Scanner::new(text, &SYNTAX);
    let first = scanner.next();
    first.is("class") || (first.is("net") && scanner.eat('{'))
}

fn read(text: &str, name: &str) -> Result<Model> {
    let (mut scanner, mut draft) = (Scanner::new(text, &SYNTAX), Draft::new(text, name));
    let in_class = scanner.eat_word("class");
    if in_class {
        draft.rename(scanner.name("the name of the class")?.text);
        scanner.expect('{')?;
    } else if scanner.eat_word("net") {
        Fields::read(&mut scanner)?.names("name")?.iter().for_each(|name| draft.rename(&name.text));
    }
    loop {
        let mut token = scanner.next();
        if in_class && scanner.peek().is("=") {
            Value::read(&mut scanner)?;
            continue;
        } else if token.is("discrete") {
            token = scanner.next();
        }
        if token.is("node") {
            read_node(&mut scanner, &mut draft)?;
        } else if token.is("potential") {
            read_potential(&mut scanner, &mut draft)?;
        } else if ["continuous", "decision", "utility", "function", "instance", "temporal"].iter().any(|k| token.is(k))
        {
            scanner.eat_word("node");
            return Err(draft.refuse_kind(&scanner.name("a name")?.into(), &token.text.to_lowercase()));
        } else if if in_class { token.is("}") } else { token.kind == Kind::End } {
            return expect_end(&mut scanner).and_then(|()| draft.finish());
        } else if !token.is(";") {
            return Err(scanner.unexpected(token, "`node` or `potential`"));
        }
    }
}

fn read_node(scanner: &mut Scanner<'_>, draft: &mut Draft<'_>) -> Result<()> {
    let id = Name::from(scanner.name("the name of the node")?);
    let fields = Fields::read(scanner)?;
    let mut states: Vec<String> = fields.names("states")?.into_iter().map(|state| state.text).collect();
    scanner.locate(id.at, limits::STATES.check(states.len()))?;
    // Hugin leaves the labels of numbered and interval nodes empty.
    if states.iter().all(String::is_empty) {
        let (values, subtype) = (fields.names("state_values")?, fields.word("subtype")?);
        for (index, state) in states.iter_mut().enumerate() {
            *state = match (subtype.as_deref(), values.get(index..).unwrap_or_default()) {
                (Some("interval"), [low, high, ..]) => format!("{} - {}", low.text, high.text),
                (Some("number"), [value, ..]) => value.text.clone(),
                (Some("boolean"), _) => (index > 0).to_string(),
                _ => index.to_string(),
            };
        }
    }
    draft.spelled_variable(&id, fields.names(NAME_KEY)?.pop().map(|name| name.text), states)
}

fn read_potential(scanner: &mut Scanner<'_>, draft: &mut Draft<'_>) -> Result<()> {
    let ((child, parents), fields) = (family(scanner)?, Fields::read(scanner)?);
    let (body, at) = match fields.get("data")? {
        Some(data) => (Body::Weights(Some(data.numbers()?)), data.at()),
        None if fields.is_empty() => (Body::Weights(None), child.at),
        None if fields.get("model_data")?.is_some() => return Err(draft.refuse_kind(&child, "equation")),
        None => return Err(scanner.error(child.at, format!("the potential of `{}` has no `data`; add it", child.text))),
    };
    draft.table(Table { child, parents, body, at })
}

fn write(model: &Model, out: &mut dyn Write) -> io::Result<Vec<String>> {
    let (names, mut spelling) = (model.names(), Spelling::new("NET", ascii_identifier));
    let ids = spelling.distinct(model.variables());
    writeln!(out, "net\n{{\n  name = {};\n}}", quoted(model.name()))?;
    for (var, (id, name)) in ids.iter().zip(model.variables()).enumerate() {
        let states: Vec<_> = names.states(var).iter().map(|state| quoted(state)).collect();
        writeln!(out, "node {id}\n{{\n  states = ({});", states.join(" "))?;
        if id != name {
            writeln!(out, "  label = {0};\n  {NAME_KEY} = {0};", quoted(name))?;
        }
        writeln!(out, "}}")?;
    }
    for var in 0..model.len() {
        let parents: String = model.parents(var).iter().map(|&parent| format!(" {}", ids[parent as usize])).collect();
        let bar = if parents.is_empty() { "" } else { " |" };
        write!(out, "potential ({}{bar}{parents})\n{{\n  data = ", ids[var])?;
        // Each parent has a level of brackets, which spans this many rows.
        let spans = model.parents(var).iter().rev().scan(1, |rows, &parent| {
            *rows *= model.cards()[parent as usize] as usize;
            Some(*rows)
        });
        let spans: Vec<usize> = spans.collect();
        let edges = |row: usize| 1 + spans.iter().filter(|&&span| row.is_multiple_of(span)).count();
        for (number, row) in model.table(var).chunks(model.cards()[var] as usize).enumerate() {
            let (open, close) = ("(".repeat(edges(number)), ")".repeat(edges(number + 1)));
            write!(out, "{}{open}{}{close}", if number == 0 { "" } else { "\n    " }, numbers(row, " "))?;
        }
        writeln!(out, ";\n}}")?;
    }
    Ok(spelling.note(true))
}
