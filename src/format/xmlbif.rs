//! XMLBIF 0.3, and 0.2, whose tables run the other way. Their elements tell them apart.

use super::draft::{Body, Covers, Draft, Label, Part, Table};
use super::spelling::{Spelling, numbers};
use super::xml::{self, Element, escaped};
use super::{Format, Output};
use crate::error::Result;
use crate::model::Model;
use std::io::{self, Write};

pub(super) const FORMAT: Format = Format {
    extensions: &["xml", "xmlbif", "bifxml"],
    recognises: |text| xml::has_root(text, "BIF"),
    read: Some(read),
    output: Some(Output::networks(write)),
};

fn read(text: &str, name: &str) -> Result<Model> {
    let (mut draft, mut networks) = (Draft::new(text, name), 0);
    xml::walk(text, |around, element| {
        if let Some(root) = Some(around.first().unwrap_or(&element)).filter(|root| !root.is("BIF")) {
            return Err(root.error(format!("expected XMLBIF's <BIF> or XDSL's <smile>, found <{}>", root.tag())));
        }
        match (around.len(), &*element.tag().to_uppercase()) {
            (1, "NETWORK") => networks += 1,
            (2, _) if networks > 0 => return Err(around[1].error("this follows the network; keep one to a file")),
            (2, "NAME") => draft.rename(&element.name().text),
            (2, "VARIABLE") => read_variable(&element, &mut draft)?,
            (2, "DEFINITION" | "PROBABILITY") => read_table(&element, &mut draft)?,
            (0, _) | (_, "PROPERTY") => {}
            _ => return Err(element.error(format!("XMLBIF has no <{}> here; remove it", element.tag()))),
        }
        Ok(())
    })?;
    draft.finish()
}

fn read_variable(element: &Element<'_>, draft: &mut Draft<'_>) -> Result<()> {
    let name = element.required("NAME")?.name();
    let kind = element.attribute("TYPE")?.or(element.optional("TYPE")?.map(|kind| kind.name().text));
    match kind.map(|kind| kind.to_lowercase()).as_deref() {
        None | Some("nature" | "chance" | "discrete") => {}
        Some(kind) => return Err(draft.refuse_kind(&name, kind)),
    }
    draft.variable(&name, element.all("OUTCOME").chain(element.all("VALUE")).map(|state| state.name().text).collect())
}

fn read_table(element: &Element<'_>, draft: &mut Draft<'_>) -> Result<()> {
    let (child, parents) = (element.required("FOR")?.name(), element.all("GIVEN").map(Element::name).collect());
    if element.is("DEFINITION") {
        let table = element.required("TABLE")?;
        return draft.table(Table { child, parents, body: Body::Probabilities(table.numbers()?), at: table.at });
    }
    let mut parts = Vec::new();
    for part in &element.children {
        let (covers, table) = match &*part.tag().to_uppercase() {
            "TABLE" => (Covers::All, part),
            "DEFAULT" => (Covers::Rest, part.required("TABLE")?),
            "ENTRY" => (
                Covers::States(part.all("VALUE").map(|state| Label::Name(state.name())).collect()),
                part.required("TABLE")?,
            ),
            _ => continue,
        };
        parts.push(Part { covers, numbers: table.numbers()?, at: part.at });
    }
    draft.table(Table { child, parents, body: Body::Parts(parts), at: element.at })
}

fn write(model: &Model, out: &mut dyn Write) -> io::Result<Vec<String>> {
    let mut spelling = Spelling::new("XMLBIF", xml::holdable);
    let names: Vec<String> = spelling.distinct(model.variables()).iter().map(|name| escaped(name)).collect();
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<BIF VERSION=\"0.3\">\n<NETWORK>")?;
    writeln!(out, "<NAME>{}</NAME>", escaped(model.name()))?;
    for (var, name) in names.iter().enumerate() {
        writeln!(out, "<VARIABLE TYPE=\"nature\">\n  <NAME>{name}</NAME>")?;
        for state in spelling.distinct(model.names().states(var).iter().map(String::as_str)) {
            writeln!(out, "  <OUTCOME>{}</OUTCOME>", escaped(&state))?;
        }
        writeln!(out, "</VARIABLE>")?;
    }
    for (var, name) in names.iter().enumerate() {
        writeln!(out, "<DEFINITION>\n  <FOR>{name}</FOR>")?;
        model
            .parents(var)
            .iter()
            .try_for_each(|&parent| writeln!(out, "  <GIVEN>{}</GIVEN>", names[parent as usize]))?;
        writeln!(out, "  <TABLE>{}</TABLE>\n</DEFINITION>", numbers(model.table(var), " "))?;
    }
    writeln!(out, "</NETWORK>\n</BIF>")?;
    Ok(spelling.note(false))
}
