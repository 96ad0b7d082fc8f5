//! GeNIe's and SMILE's XDSL format.

use super::draft::{Body, Draft, Name, Table};
use super::spelling::{Spelling, identifier, numbers};
use super::xml::{self, Element, escaped};
use super::{Format, Holds, Output};
use crate::error::Result;
use crate::model::{Form, Gate, Model, NoisyMax};
use std::io::{self, Write};

pub(super) const FORMAT: Format = Format {
    extensions: &["xdsl"],
    recognises: |text| xml::has_root(text, "smile"),
    read: Some(read),
    output: Some(Output { write, fields: false, holds: Holds::Gates(|gate| in_genie_form(gate).is_some()) }),
};

/// A user property: a JSON list of a node's name and its states' names, where the identifiers had to differ from them.
const NAMES_KEY: &str = "sumout_names";

fn read(text: &str, name: &str) -> Result<Model> {
    let mut draft = Draft::new(text, name);
    xml::walk(text, |around, element| match around {
        [] if !element.is("smile") => Err(element.error(format!("expected <smile>, found <{}>", element.tag()))),
        [] => element.attribute("id").map(|id| draft.rename(&id.unwrap_or_default())),
        [_, section] if section.is("nodes") => read_node(&element, &mut draft),
        [_, section] if section.is("dynamic") => Err(draft.refuse_kind(&id(&element)?, "temporal")),
        _ => Ok(()),
    })?;
    draft.finish()
}

fn id(element: &Element<'_>) -> Result<Name> {
    let text = element.attribute("id")?.ok_or_else(|| element.error(format!("<{}> needs an `id`", element.tag())))?;
    Ok(Name { text, at: element.at })
}

fn read_node(node: &Element<'_>, draft: &mut Draft<'_>) -> Result<()> {
    let (child, mut states) = (id(node)?, Vec::new());
    for (index, state) in node.all("state").enumerate() {
        // The states of a node with intervals or values need no identifiers.
        states.push(state.attribute("id")?.filter(|id| !id.is_empty()).unwrap_or_else(|| index.to_string()));
    }
    let mut original = None;
    for property in node.all("property") {
        if property.attribute("id")?.is_some_and(|key| key == NAMES_KEY) {
            original = serde_json::from_str::<Vec<String>>(&property.name().text).ok();
        }
    }
    let (body, at) = match &*node.tag().to_lowercase() {
        "cpt" => {
            node.required("probabilities").and_then(|table| Ok((Body::Probabilities(table.numbers()?), table.at)))?
        }
        "deterministic" => {
            let outcomes = node.required("resultingstates")?;
            // GeNIe may have turned a node that we wrote into this kind; its outcomes are then identifiers.
            original = None;
            (Body::Outcomes(outcomes.words().map(Some).collect()), outcomes.at)
        }
        "noisymax" => {
            let (strengths, rows) = (node.optional("strengths")?, node.required("parameters")?);
            let strengths = strengths.map(Element::numbers).transpose()?.unwrap_or_default();
            (Body::NoisyMax { strengths, rows: rows.numbers()? }, rows.at)
        }
        kind => return Err(draft.refuse_kind(&child, kind)),
    };
    // The property is stale if the node was edited since.
    let spelled: Vec<&str> = [&*child.text].into_iter().chain(states.iter().map(String::as_str)).collect();
    let is_current = |names: &Vec<String>| {
        names.len() == spelled.len() && names.iter().zip(&spelled).all(|(name, id)| id.starts_with(&identifier(name)))
    };
    match original.filter(is_current) {
        Some(names) => draft.spelled_variable(&child, Some(names[0].clone()), names[1..].into())?,
        None => draft.variable(&child, states)?,
    }
    let parents = node.optional("parents")?.map_or_else(Vec::new, |parents| parents.words().collect());
    draft.table(Table { child, parents, body, at })
}

/// A noisy-MAX as GeNIe has them: the first state is strongest, and each parent has a state with no effect. Gives each
/// parent's states with such a one last.
fn in_genie_form(gate: &Gate) -> Option<(&NoisyMax, Vec<Vec<usize>>)> {
    let Gate::NoisyMax(gate @ NoisyMax { strongest_first: true, .. }) = gate else { return None };
    let listed = |rows: &Vec<f64>| {
        let off = rows.chunks(gate.leak.len()).rposition(|row| gate.is_off(row))?;
        Some((0..rows.len() / gate.leak.len()).filter(|&state| state != off).chain([off]).collect())
    };
    Some((gate, gate.effects.iter().map(listed).collect::<Option<_>>()?))
}

fn write(model: &Model, out: &mut dyn Write) -> io::Result<Vec<String>> {
    let (names, mut spelling) = (model.names(), Spelling::new("XDSL", identifier));
    let (ids, order) = (spelling.distinct(model.variables()), model.ancestry(0..model.len() as u32));
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>")?;
    writeln!(out, "<smile version=\"1.0\" id=\"{}\" numsamples=\"10000\">\n<nodes>", identifier(model.name()))?;
    // SMILE needs parents before their children.
    for var in order.iter().map(|&var| var as usize) {
        let gate = if let Form::Gate(gate) = model.form(var) { in_genie_form(gate) } else { None };
        let (tag, states) = (if gate.is_some() { "noisymax" } else { "cpt" }, names.states(var));
        let state_ids = spelling.distinct(states.iter().map(String::as_str));
        writeln!(out, "<{tag} id=\"{}\">", ids[var])?;
        state_ids.iter().try_for_each(|id| writeln!(out, "  <state id=\"{id}\" />"))?;
        if !model.parents(var).is_empty() {
            let parents: Vec<&str> = model.parents(var).iter().map(|&parent| &*ids[parent as usize]).collect();
            writeln!(out, "  <parents>{}</parents>", parents.join(" "))?;
        }
        if let Some((gate, listed)) = gate {
            let strengths: Vec<String> = listed.iter().flatten().map(usize::to_string).collect();
            let rows =
                listed.iter().enumerate().flat_map(|(i, states)| states.iter().flat_map(move |&s| gate.effect(i, s)));
            let rows: Vec<f64> = rows.chain(&gate.leak).copied().collect();
            writeln!(out, "  <strengths>{}</strengths>", strengths.join(" "))?;
            writeln!(out, "  <parameters>{}</parameters>", numbers(&rows, " "))?;
        } else {
            writeln!(out, "  <probabilities>{}</probabilities>", numbers(model.table(var), " "))?;
        }
        if ids[var] != names.name(var) || state_ids != states {
            let all: Vec<&str> = [names.name(var)].into_iter().chain(states.iter().map(String::as_str)).collect();
            writeln!(out, "  <property id=\"{NAMES_KEY}\">{}</property>", escaped(&serde_json::to_string(&all)?))?;
        }
        writeln!(out, "</{tag}>")?;
    }
    writeln!(out, "</nodes>\n<extensions>\n<genie version=\"1.0\" app=\"sumout\" name=\"{}\">", escaped(model.name()))?;
    // GeNIe would pile up nodes with no position, so each goes in a row below its parents.
    let (mut rows, mut filled) = (vec![0; model.len()], vec![0; model.len()]);
    for var in order.iter().map(|&var| var as usize) {
        rows[var] = model.parents(var).iter().map(|&parent| rows[parent as usize] + 1).max().unwrap_or(0);
        let (x, y) = (20 + 140 * filled[rows[var]], 20 + 90 * rows[var]);
        filled[rows[var]] += 1;
        let look =
            r#"<interior color="e5f6f7" /><outline color="000080" /><font color="000000" name="Arial" size="8" />"#;
        write!(out, "<node id=\"{}\"><name>{}</name>{look}", ids[var], escaped(names.name(var)))?;
        writeln!(out, "<position>{x} {y} {} {}</position></node>", x + 110, y + 45)?;
    }
    writeln!(out, "</genie>\n</extensions>\n</smile>")?;
    let reordered =
        (!order.is_sorted()).then(|| "XDSL lists parents first, so the variables are in another order".into());
    Ok(spelling.note(true).into_iter().chain(reordered).collect())
}
