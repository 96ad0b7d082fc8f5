//! Vectors of 32 logical lanes on every instruction set: the only `unsafe` code in the crate.
//!
//! A kernel is written once over [`Simd`]. Every back end gives the same bits as [`scalar`], its plain reference.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod level;
#[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
mod neon;
mod scalar;
mod table;
#[cfg(test)]
mod tests;

pub use level::SimdLevel;
pub use table::{FloatTable, PairTable, WordTable};

use crate::rng::Stream;
use rand::Rng as _;

pub const LANES: usize = 32;

/// One value a lane, aligned for whole-register loads.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(64))]
pub struct Lanes<T>(pub [T; LANES]);

pub type Words = Lanes<u16>;
pub type Floats = Lanes<f32>;

/// Eight xoshiro256++ streams, stored word by word. One round yields 16 bits for each lane.
#[derive(Clone)]
#[repr(C, align(64))]
pub struct WideRng([[u64; 8]; 4]);

impl WideRng {
    pub fn new(seeder: &mut Stream) -> Self {
        Self(std::array::from_fn(|_| std::array::from_fn(|_| seeder.next_u64())))
    }
}

/// Work to be compiled once for each instruction set. Mark `run` and all that it calls `#[inline(always)]`: code
/// that is not inlined is compiled for the baseline processor.
pub trait Kernel {
    type Output;
    fn run<S: Simd>(self, simd: S) -> Self::Output;
}

/// Lane-wise operations. Holding a value of the type proves that the processor has the instructions.
pub trait Simd: Copy {
    /// Unsigned 16-bit lanes; arithmetic wraps.
    type W: Copy;
    /// `f32` lanes.
    type F: Copy;
    /// One truth value a lane.
    type Mask: Copy;
    /// Lanes widened to index a [`FloatTable`].
    type Index: Copy;
    /// A running dot product, modulo 2^32.
    type Dot: Copy;
    /// A [`WideRng`] held in registers.
    type Rng;

    fn load(self, from: &Words) -> Self::W;
    fn store(self, value: Self::W, to: &mut Words);
    fn splat(self, value: u16) -> Self::W;
    fn add(self, a: Self::W, b: Self::W) -> Self::W;
    fn mul(self, a: Self::W, b: Self::W) -> Self::W;
    fn min(self, a: Self::W, b: Self::W) -> Self::W;
    fn and(self, a: Self::W, b: Self::W) -> Self::W;
    /// `bits` is below 16.
    fn shift_right(self, a: Self::W, bits: u32) -> Self::W;
    fn at_most(self, a: Self::W, b: Self::W) -> Self::Mask;
    fn equal(self, a: Self::W, b: Self::W) -> Self::Mask;
    fn select(self, mask: Self::Mask, yes: Self::W, no: Self::W) -> Self::W;
    /// Adds one in the lanes of `mask`.
    fn count(self, counts: Self::W, mask: Self::Mask) -> Self::W;
    fn either(self, a: Self::Mask, b: Self::Mask) -> Self::Mask;
    fn any(self, mask: Self::Mask) -> bool;
    /// Bit `i` is lane `i`.
    fn bits(self, mask: Self::Mask) -> u32;

    /// Entry `index` of a table of at most `REACH` entries: 16, 32, 64, 128 or 256.
    fn lookup<const REACH: usize>(self, table: &WordTable, index: Self::W) -> Self::W;
    /// Both words of entry `(row << shift) + column`.
    fn gather(self, table: &PairTable, row: Self::W, shift: u32, column: Self::W) -> (Self::W, Self::W);

    fn dot_zero(self) -> Self::Dot;
    /// Lanes of `a` and `b` are below 2^15.
    fn dot(self, sum: Self::Dot, a: Self::W, b: Self::W) -> Self::Dot;
    fn dot_total(self, sum: Self::Dot) -> u32;

    fn rng_load(self, from: &WideRng) -> Self::Rng;
    fn rng_store(self, rng: Self::Rng, to: &mut WideRng);
    fn random(self, rng: &mut Self::Rng) -> Self::W;

    fn load_f(self, from: &Floats) -> Self::F;
    fn store_f(self, value: Self::F, to: &mut Floats);
    fn splat_f(self, value: f32) -> Self::F;
    fn add_f(self, a: Self::F, b: Self::F) -> Self::F;
    fn mul_f(self, a: Self::F, b: Self::F) -> Self::F;
    fn at_most_f(self, a: Self::F, b: Self::F) -> Self::Mask;
    fn to_float(self, a: Self::W) -> Self::F;
    fn index(self, rows: Self::W) -> Self::Index;
    /// Entry `index` of one column of `table`.
    fn lookup_f(self, table: &FloatTable, column: usize, index: Self::Index) -> Self::F;
}
