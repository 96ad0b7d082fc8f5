//! The algorithms that a method can name, and what each applies to.

use crate::sample::{SAMPLERS, Sampler};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Algorithm {
    Auto,
    Enumeration,
    Elimination,
    JunctionTree,
    /// One of [`SAMPLERS`], by its name.
    Sampler(&'static str),
    Loopy,
    Modes,
    Gaussian,
}

impl Algorithm {
    pub const PRIOR: Self = Self::Sampler("prior");
    pub const WEIGHTING: Self = Self::Sampler("lw");
    pub const IMPORTANCE: Self = Self::Sampler("importance");
    pub const GIBBS: Self = Self::Sampler("gibbs");
    pub const BLOCKED_GIBBS: Self = Self::Sampler("blocked-gibbs");

    pub fn all() -> impl Iterator<Item = Self> {
        let samplers = SAMPLERS.iter().map(|sampler| Self::Sampler(sampler.name));
        let exact = [Self::Auto, Self::Enumeration, Self::Elimination, Self::JunctionTree];
        exact.into_iter().chain(samplers).chain([Self::Loopy, Self::Modes, Self::Gaussian])
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Enumeration => "enum",
            Self::Elimination => "ve",
            Self::JunctionTree => "jt",
            Self::Sampler(name) => name,
            Self::Loopy => "lbp",
            Self::Modes => "icm",
            Self::Gaussian => "gaussian",
        }
    }

    pub fn is_exact(self) -> bool {
        matches!(self, Self::Enumeration | Self::Elimination | Self::JunctionTree | Self::Gaussian)
    }

    pub fn sampler(self) -> Option<&'static Sampler> {
        SAMPLERS.iter().find(|sampler| self == Self::Sampler(sampler.name))
    }

    pub fn is_sampler(self) -> bool {
        matches!(self, Self::Sampler(_))
    }

    pub fn runs_on_gpu(self) -> bool {
        self.sampler().is_some_and(|sampler| sampler.runs_on_gpu)
    }

    pub fn keeps_gates(self) -> bool {
        self == Self::Enumeration || self.sampler().is_some_and(|sampler| sampler.keeps_gates)
    }

    pub fn needs_network(self) -> bool {
        self.sampler().is_some_and(|sampler| sampler.needs_network)
    }
}

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
