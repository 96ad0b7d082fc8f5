//! The plain reference: each operation, lane by lane.

use super::{FloatTable, Floats, LANES, PairTable, Simd, WideRng, WordTable, Words};

#[derive(Clone, Copy)]
pub struct Scalar;

#[inline(always)]
fn lanes<T: Copy + Default>(lane: impl Fn(usize) -> T) -> [T; LANES] {
    let mut out = [T::default(); LANES];
    for (i, slot) in out.iter_mut().enumerate() {
        *slot = lane(i);
    }
    out
}

macro_rules! methods {
    ($(fn $name:ident $(<const $n:ident>)? ($($arg:ident: $ty:ty),*) $(-> $out:ty)? $body:block)*) => {$(
        #[inline(always)]
        fn $name $(<const $n: usize>)? (self, $($arg: $ty),*) $(-> $out)? $body
    )*};
}

impl Simd for Scalar {
    type W = [u16; LANES];
    type F = [f32; LANES];
    type Mask = [u16; LANES];
    type Index = [u16; LANES];
    type Dot = u32;
    type Rng = WideRng;

    methods! {
        fn load(from: &Words) -> Self::W { from.0 }
        fn store(value: Self::W, to: &mut Words) { to.0 = value }
        fn splat(value: u16) -> Self::W { [value; LANES] }
        fn add(a: Self::W, b: Self::W) -> Self::W { lanes(|i| a[i].wrapping_add(b[i])) }
        fn mul(a: Self::W, b: Self::W) -> Self::W { lanes(|i| a[i].wrapping_mul(b[i])) }
        fn min(a: Self::W, b: Self::W) -> Self::W { lanes(|i| a[i].min(b[i])) }
        fn and(a: Self::W, b: Self::W) -> Self::W { lanes(|i| a[i] & b[i]) }
        fn shift_right(a: Self::W, bits: u32) -> Self::W { lanes(|i| a[i] >> bits) }
        fn at_most(a: Self::W, b: Self::W) -> Self::Mask { lanes(|i| u16::from(a[i] <= b[i])) }
        fn equal(a: Self::W, b: Self::W) -> Self::Mask { lanes(|i| u16::from(a[i] == b[i])) }
        fn select(mask: Self::Mask, yes: Self::W, no: Self::W) -> Self::W {
            lanes(|i| if mask[i] != 0 { yes[i] } else { no[i] })
        }
        fn count(counts: Self::W, mask: Self::Mask) -> Self::W { lanes(|i| counts[i].wrapping_add(mask[i])) }
        fn either(a: Self::Mask, b: Self::Mask) -> Self::Mask { lanes(|i| a[i] | b[i]) }
        fn any(mask: Self::Mask) -> bool { mask != [0; LANES] }
        fn bits(mask: Self::Mask) -> u32 {
            if mask == [0; LANES] { 0 } else { (0..LANES).map(|i| u32::from(mask[i]) << i).sum() }
        }

        fn lookup<const REACH>(table: &WordTable, index: Self::W) -> Self::W {
            let chunks = &table.chunks[..REACH.div_ceil(LANES)];
            lanes(|i| {
                let at = usize::from(index[i]) % REACH;
                chunks[at / LANES].words.0[at % LANES]
            })
        }
        fn gather(table: &PairTable, row: Self::W, shift: u32, column: Self::W) -> (Self::W, Self::W) {
            let pairs = lanes(|i| table.get((usize::from(row[i]) << shift) + usize::from(column[i])));
            (lanes(|i| pairs[i].0), lanes(|i| pairs[i].1))
        }

        fn dot_zero() -> u32 { 0 }
        fn dot(sum: u32, a: Self::W, b: Self::W) -> u32 {
            (0..LANES).fold(sum, |sum, i| sum.wrapping_add(u32::from(a[i]) * u32::from(b[i])))
        }
        fn dot_total(sum: u32) -> u32 { sum }

        fn rng_load(from: &WideRng) -> WideRng { from.clone() }
        fn rng_store(rng: WideRng, to: &mut WideRng) { *to = rng }
        fn random(rng: &mut WideRng) -> Self::W {
            let [s0, s1, s2, s3] = &mut rng.0;
            let mut out = [0; 8];
            for i in 0..8 {
                out[i] = s0[i].wrapping_add(s3[i]).rotate_left(23).wrapping_add(s0[i]);
                let shifted = s1[i] << 17;
                s2[i] ^= s0[i];
                s3[i] ^= s1[i];
                s1[i] ^= s2[i];
                s0[i] ^= s3[i];
                s2[i] ^= shifted;
                s3[i] = s3[i].rotate_left(45);
            }
            lanes(|i| (out[i / 4] >> (16 * (i % 4))) as u16)
        }

        fn load_f(from: &Floats) -> Self::F { from.0 }
        fn store_f(value: Self::F, to: &mut Floats) { to.0 = value }
        fn splat_f(value: f32) -> Self::F { [value; LANES] }
        fn add_f(a: Self::F, b: Self::F) -> Self::F { lanes(|i| a[i] + b[i]) }
        fn mul_f(a: Self::F, b: Self::F) -> Self::F { lanes(|i| a[i] * b[i]) }
        fn at_most_f(a: Self::F, b: Self::F) -> Self::Mask { lanes(|i| u16::from(a[i] <= b[i])) }
        fn to_float(a: Self::W) -> Self::F { lanes(|i| f32::from(a[i])) }
        fn index(rows: Self::W) -> Self::Index { rows }
        fn lookup_f(table: &FloatTable, column: usize, index: Self::Index) -> Self::F {
            let chunks = table.column(column);
            lanes(|i| {
                let row = usize::from(index[i]).min(table.rows - 1);
                chunks[row / LANES].0[row % LANES]
            })
        }
    }
}
