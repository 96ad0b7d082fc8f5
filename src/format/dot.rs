//! Graphviz pictures: arrows for a network, lines for a field.

use super::{Format, Holds, Output};
use crate::graph::Graph;
use crate::model::Model;
use std::io::{self, Write};

pub(super) const FORMAT: Format = Format {
    extensions: &["dot", "gv"],
    recognises: |_| false,
    read: None,
    output: Some(Output { write, fields: true, holds: Holds::Everything }),
};

fn write(model: &Model, out: &mut dyn Write) -> io::Result<Vec<String>> {
    Picture::of(model).write(out, |_| false).map(|()| Vec::new())
}

pub struct Picture<'a> {
    pub title: &'a str,
    pub labels: Vec<&'a str>,
    pub is_directed: bool,
    pub edges: Vec<(u32, u32)>,
}

impl<'a> Picture<'a> {
    pub fn of(model: &'a Model) -> Self {
        if !model.is_network() {
            return Self::undirected(
                model.name(),
                model.variables().collect(),
                &Graph::from_cliques(model.len(), model.scopes()),
            );
        }
        let arcs = (0..model.len()).flat_map(|var| model.parents(var).iter().map(move |&parent| (parent, var as u32)));
        Self { title: model.name(), labels: model.variables().collect(), is_directed: true, edges: arcs.collect() }
    }

    pub fn undirected(title: &'a str, labels: Vec<&'a str>, graph: &Graph) -> Self {
        Self { title, labels, is_directed: false, edges: graph.edges().collect() }
    }

    pub fn write(&self, out: &mut dyn Write, is_shaded: impl Fn(usize) -> bool) -> io::Result<()> {
        let (kind, link) = if self.is_directed { ("digraph", "->") } else { ("graph", "--") };
        writeln!(out, "{kind} {} {{", label(self.title))?;
        for (var, name) in self.labels.iter().enumerate() {
            let shade = if is_shaded(var) { ", style=filled, fillcolor=gray80" } else { "" };
            writeln!(out, "  n{var} [label={}{shade}];", label(name))?;
        }
        self.edges.iter().try_for_each(|(from, to)| writeln!(out, "  n{from} {link} n{to};"))?;
        writeln!(out, "}}")
    }
}

/// In a label, Graphviz reads a backslash as an escape and an ampersand as an entity.
fn label(name: &str) -> String {
    super::scanner::quoted(&name.replace('&', "&amp;").replace(char::is_control, " "))
}
