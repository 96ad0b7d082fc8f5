//! Tables laid out and padded for vector lookups. An index past the end yields some entry, never a wild read.

use super::{Floats, LANES, Words};

/// Up to 256 words, looked up with permutes.
#[derive(Clone)]
pub struct WordTable {
    pub(super) chunks: Box<[WordChunk]>,
    reach: usize,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct WordChunk {
    pub words: Words,
    /// The same entries as low and high bytes, sixteen at a time, for processors that only shuffle bytes.
    pub planes: [[[u8; 16]; 2]; 2],
}

impl WordTable {
    pub const MAX_LEN: usize = 256;

    pub fn new(entries: &[u16]) -> Self {
        assert!(entries.len() <= Self::MAX_LEN);
        let reach = entries.len().next_power_of_two().max(16);
        let mut chunks = vec![WordChunk::default(); reach.div_ceil(LANES)];
        for (i, &entry) in entries.iter().enumerate() {
            let (chunk, lane) = (&mut chunks[i / LANES], i % LANES);
            chunk.words.0[lane] = entry;
            let [low, high] = &mut chunk.planes[lane / 16];
            [low[lane % 16], high[lane % 16]] = entry.to_le_bytes();
        }
        Self { chunks: chunks.into(), reach }
    }

    /// With the padding.
    #[cfg(feature = "gpu")]
    pub fn entries(&self) -> impl Iterator<Item = u16> {
        self.chunks.iter().flat_map(|chunk| chunk.words.0)
    }

    /// The `REACH` with which to look entries up.
    pub fn reach(&self) -> usize {
        self.reach
    }
}

/// Any number of word pairs, looked up with one load a lane.
#[derive(Clone)]
pub struct PairTable(pub(super) Box<[u32]>);

impl PairTable {
    pub fn new(pairs: impl IntoIterator<Item = (u16, u16)>) -> Self {
        let packed: Box<[u32]> = pairs.into_iter().map(|(low, high)| u32::from(low) | u32::from(high) << 16).collect();
        assert!((1..=i32::MAX as usize).contains(&packed.len()), "gathers take signed 32-bit offsets");
        Self(packed)
    }

    #[cfg(feature = "gpu")]
    pub fn pairs(&self) -> impl Iterator<Item = (u16, u16)> {
        (0..self.0.len()).map(|index| self.get(index))
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> (u16, u16) {
        let pair = self.0[index.min(self.0.len() - 1)];
        (pair as u16, (pair >> 16) as u16)
    }
}

/// Columns of up to 65,536 floats: short ones are looked up with permutes, long ones with gathers.
#[derive(Clone)]
pub struct FloatTable {
    chunks: Box<[Floats]>,
    chunks_per_column: usize,
    pub(super) rows: usize,
}

impl FloatTable {
    pub fn new(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f32) -> Self {
        assert!((1..=1 << 16).contains(&rows));
        let chunks_per_column = rows.div_ceil(LANES);
        let mut chunks = vec![Floats::default(); chunks_per_column * columns];
        for row in 0..rows {
            for column in 0..columns {
                chunks[column * chunks_per_column + row / LANES].0[row % LANES] = entry(row, column);
            }
        }
        Self { chunks: chunks.into(), chunks_per_column, rows }
    }

    /// At least `rows` contiguous floats.
    #[inline(always)]
    pub(super) fn column(&self, column: usize) -> &[Floats] {
        &self.chunks[column * self.chunks_per_column..][..self.chunks_per_column]
    }
}
