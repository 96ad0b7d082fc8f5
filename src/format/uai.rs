//! The format of the UAI inference competitions. Variables and states are named by their index, from 0.

use super::scanner::{Kind, Scanner, Syntax};
use super::{Format, Output};
use crate::error::Result;
use crate::graph::Lists;
use crate::model::{Model, ModelBuilder, RowSums, limits};
use std::io::{self, Write};

pub(super) const FORMAT: Format = Format {
    extensions: &["uai"],
    recognises,
    read: Some(read),
    output: Some(Output { fields: true, ..Output::networks(write) }),
};

/// The competitions define no comments, but pyAgrum writes them after `#`.
pub(super) static SYNTAX: Syntax = Syntax::new("", "#", false);

fn recognises(text: &str) -> bool {
    let first = Scanner::new(text, &SYNTAX).next();
    first.is("BAYES") || first.is("MARKOV")
}

fn read(text: &str, name: &str) -> Result<Model> {
    let mut scanner = Scanner::new(text, &SYNTAX);
    let is_network = scanner.eat_word("BAYES");
    if !is_network && !scanner.eat_word("MARKOV") {
        return Err(scanner.refuse_next("`BAYES` or `MARKOV`"));
    }
    let mut builder = if is_network { ModelBuilder::network(name) } else { ModelBuilder::field(name) };
    let variables = limited(&mut scanner, "the number of variables", &limits::VARIABLES)?;
    for var in 0..variables {
        let at = scanner.position();
        let card = scanner.count("a variable's number of states")?;
        scanner.locate(at, builder.numbered_variable(&var.to_string(), card))?;
    }
    let (mut scopes, mut scope) = (Lists::default(), Vec::new());
    for _ in 0..limited(&mut scanner, "the number of tables", &limits::TABLES)? {
        let start = scanner.position();
        for _ in 0..limited(&mut scanner, "the size of a scope", &limits::SCOPE)? {
            let at = scanner.position();
            let var = scanner.count("a variable's index")?;
            if var >= variables {
                return Err(
                    scanner.error(at, format!("there is no variable {var}: the {variables} variables count from 0"))
                );
            }
            scope.push(var as u32);
        }
        scanner.locate(start, builder.room_for(&scope))?;
        scopes.push(scope.drain(..));
    }
    for (number, scope) in scopes.iter().enumerate() {
        let at = scanner.position();
        let given = limited(&mut scanner, "the number of entries in a table", &limits::ENTRIES)?;
        let size = scanner.locate(at, builder.room_for(scope))?;
        if given != size {
            return Err(scanner.error(
                at,
                format!(
                    "table {number} claims {given} entries but its scope needs {size}; check it and the table before it"
                ),
            ));
        }
        let values = (0..size).map(|_| scanner.number()).collect::<Result<Vec<_>>>()?;
        let added = if is_network {
            builder.add_conditional(scope, values, RowSums::NearOne)
        } else {
            builder.add_factor(scope, &values)
        };
        scanner.locate(at, added)?;
    }
    if scanner.peek().kind != Kind::End {
        return Err(scanner.refuse_next("the end of the file after the last table"));
    }
    builder.build()
}

fn limited(scanner: &mut Scanner<'_>, what: &str, limit: &limits::Limit) -> Result<usize> {
    let at = scanner.position();
    let count = scanner.count(what)?;
    scanner.locate(at, limit.check(count))
}

fn write(model: &Model, out: &mut dyn Write) -> io::Result<Vec<String>> {
    fn line<T: std::fmt::Debug>(out: &mut dyn Write, items: &[T]) -> io::Result<()> {
        write!(out, "{}", items.len())?;
        items.iter().try_for_each(|item| write!(out, " {item:?}"))?;
        writeln!(out)
    }
    writeln!(out, "{}\n{}", if model.is_network() { "BAYES" } else { "MARKOV" }, model.len())?;
    writeln!(out, "{}", model.cards().iter().map(u32::to_string).collect::<Vec<_>>().join(" "))?;
    writeln!(out, "{}", model.scopes().len())?;
    model.scopes().iter().try_for_each(|scope| line(out, scope))?;
    writeln!(out)?;
    (0..model.scopes().len()).try_for_each(|table| line(out, model.table(table)))?;
    let names = model.names();
    let numbered = |var: usize| {
        names.name(var) == var.to_string()
            && names.states(var).iter().enumerate().all(|(i, state)| *state == i.to_string())
    };
    let lost = "UAI holds no names: variables and states are numbered from 0, in the order declared";
    Ok(if (0..model.len()).all(numbered) { Vec::new() } else { vec![lost.into()] })
}
