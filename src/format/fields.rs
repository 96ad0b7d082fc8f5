//! Blocks of `key = value;`, of which NET, DSL, DSC and DNE are made.

use super::draft::Name;
use super::scanner::{Kind, Scanner, Token};
use crate::error::Result;
use crate::model::limits::NESTING;
use smallvec::SmallVec;

/// The fields of one block. Values are passed over at first, and read only if asked for.
#[derive(Clone, Default)]
pub struct Fields<'a>(Vec<(Token<'a>, Value<'a>)>);

#[derive(Clone)]
pub struct Value<'a>(Scanner<'a>);

impl<'a> Fields<'a> {
    /// Reads from `{` to `}`.
    pub fn read(scanner: &mut Scanner<'a>) -> Result<Self> {
        scanner.expect('{')?;
        let mut fields = Vec::new();
        while !scanner.eat('}') {
            if !scanner.eat(';') {
                fields.push((scanner.name("a field's name or `}`")?, Value::read(scanner)?));
            }
        }
        Ok(Self(fields))
    }

    /// Refuses a field that is given twice.
    pub fn get(&self, key: &str) -> Result<Option<&Value<'a>>> {
        let mut found = self.0.iter().filter(|(name, _)| name.is(key));
        match (found.next(), found.next()) {
            (_, Some((name, value))) => Err(value.0.error(name.at, format!("`{key}` is given twice; remove one"))),
            (first, None) => Ok(first.map(|(_, value)| value)),
        }
    }

    /// The words of a field; none if it is absent.
    pub fn names(&self, key: &str) -> Result<Vec<Name>> {
        Ok(self.get(key)?.map_or_else(Vec::new, |value| value.tokens().map(Name::from).collect()))
    }

    /// The first word of a field, in lower case.
    pub fn word(&self, key: &str) -> Result<Option<String>> {
        Ok(self.get(key)?.and_then(|value| value.tokens().next()).map(|token| token.text.to_lowercase()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds those of `keys` that this block lacks and `bases` have.
    pub fn inherit(&mut self, bases: &[&Self], keys: &[&str]) {
        for key in keys {
            if !self.0.iter().any(|(name, _)| name.is(key)) {
                self.0.extend(bases.iter().flat_map(|base| &base.0).filter(|(name, _)| name.is(key)).take(2).cloned());
            }
        }
    }
}

impl<'a> Value<'a> {
    /// Passes over what follows a key, up to and including the `;` outside all brackets.
    pub fn read(scanner: &mut Scanner<'a>) -> Result<Self> {
        // Without its sign, it is a named block such as `visual V1 { ... };`.
        let is_signed = scanner.eat('=') || scanner.eat(':');
        let (start, mut open) = (scanner.clone(), SmallVec::<[&str; 8]>::new());
        loop {
            let token = scanner.next();
            match (token.kind, token.text, &open[..]) {
                (Kind::Mark, "(" | "{" | "[", _) => {
                    open.push(token.text);
                    scanner.locate(token.at, NESTING.check(open.len()))?;
                }
                (Kind::Mark, "}", ["{"]) if !is_signed => return Ok(Self(start)),
                (Kind::Mark, ")", [.., "("]) | (Kind::Mark, "}", [.., "{"]) | (Kind::Mark, "]", [.., "["]) => {
                    _ = open.pop()
                }
                (Kind::Mark, ";", []) => return Ok(Self(start)),
                (Kind::End, ..) | (Kind::Mark, ")" | "}" | "]", _) => {
                    return Err(scanner.unexpected(token, "a value in matching brackets, then `;`"));
                }
                _ => {}
            }
        }
    }

    pub fn at(&self) -> usize {
        self.0.clone().position()
    }

    /// Its words and strings, without brackets and commas.
    pub fn tokens(&self) -> impl Iterator<Item = Token<'a>> + use<'a> {
        let mut scanner = self.0.clone();
        let tokens = std::iter::repeat_with(move || scanner.next());
        tokens.take_while(|token| token.kind != Kind::End && !token.is(";")).filter(Token::is_name)
    }

    /// Nesting adds nothing: the numbers are taken in order.
    pub fn numbers(&self) -> Result<Vec<f64>> {
        self.tokens().map(|token| self.number(token)).collect()
    }

    pub fn number(&self, token: Token<'_>) -> Result<f64> {
        token.text.parse().map_err(|_| self.0.unexpected(token, "a number"))
    }

    /// For a value that is itself a block.
    pub fn fields(&self) -> Result<Fields<'a>> {
        Fields::read(&mut self.0.clone())
    }
}

/// `( child | parents )`, with spaces or commas between the parents.
pub fn family(scanner: &mut Scanner<'_>) -> Result<(Name, Vec<Name>)> {
    scanner.expect('(')?;
    let (child, mut parents) = (scanner.name("a node's name")?.into(), Vec::new());
    if scanner.eat('|') {
        while scanner.peek().is_name() {
            parents.push(scanner.next().into());
            scanner.eat(',');
        }
    }
    scanner.expect(')')?;
    Ok((child, parents))
}

/// Refuses anything after the `}` that closes a network, so that a second one is not passed over.
pub fn expect_end(scanner: &mut Scanner<'_>) -> Result<()> {
    scanner.eat(';');
    if scanner.peek().kind == Kind::End { Ok(()) } else { Err(scanner.refuse_next("the file to end with the network")) }
}
