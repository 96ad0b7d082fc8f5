//! NEON: the 32 word lanes are four registers, the float lanes eight. It has no gathers, so those are the scalar ones.

use super::scalar::Scalar;
use super::{FloatTable, Floats, LANES, PairTable, Simd, WideRng, WordTable, Words};
use std::arch::aarch64::*;
use std::array::from_fn;
use std::mem::transmute;

#[derive(Clone, Copy)]
pub struct Neon;

macro_rules! methods {
    ($(fn $name:ident $(<const $n:ident>)? ($($arg:ident: $ty:ty),*) $(-> $out:ty)? $body:block)*) => {$(
        #[inline(always)]
        fn $name $(<const $n: usize>)? (self, $($arg: $ty),*) $(-> $out)? {
            // SAFETY: this module is compiled only where NEON is part of the target. Loads and stores stay inside the
            // value behind a reference, and transmutes are between arrays of plain numbers.
            unsafe { $body }
        }
    )*};
}

/// Applies an intrinsic to each register of its arguments.
macro_rules! each {
    ($op:ident($($arg:expr),*)) => { from_fn(|i| $op($($arg[i]),*)) };
}

macro_rules! rotate {
    ($value:expr, $bits:literal) => {
        vsliq_n_u64::<$bits>(vshrq_n_u64::<{ 64 - $bits }>($value), $value)
    };
}

/// Four of the words, as 32-bit lanes.
macro_rules! widen {
    ($words:expr, $i:expr) => {
        if $i % 2 == 0 { vmovl_u16(vget_low_u16($words[$i / 2])) } else { vmovl_high_u16($words[$i / 2]) }
    };
}

type Plain = [u16; LANES];

impl Simd for Neon {
    type W = [uint16x8_t; 4];
    type F = [float32x4_t; 8];
    type Mask = Self::W;
    type Index = Self::W;
    type Dot = [uint32x4_t; 2];
    type Rng = [[uint64x2_t; 4]; 4];

    methods! {
        fn load(from: &Words) -> Self::W { from.0.as_ptr().cast::<Self::W>().read() }
        fn store(value: Self::W, to: &mut Words) { to.0.as_mut_ptr().cast::<Self::W>().write(value) }
        fn splat(value: u16) -> Self::W { [vdupq_n_u16(value); 4] }
        fn add(a: Self::W, b: Self::W) -> Self::W { each!(vaddq_u16(a, b)) }
        fn mul(a: Self::W, b: Self::W) -> Self::W { each!(vmulq_u16(a, b)) }
        fn min(a: Self::W, b: Self::W) -> Self::W { each!(vminq_u16(a, b)) }
        fn and(a: Self::W, b: Self::W) -> Self::W { each!(vandq_u16(a, b)) }
        fn shift_right(a: Self::W, bits: u32) -> Self::W { from_fn(|i| vshlq_u16(a[i], vdupq_n_s16(-(bits as i16)))) }
        fn at_most(a: Self::W, b: Self::W) -> Self::Mask { each!(vcleq_u16(a, b)) }
        fn equal(a: Self::W, b: Self::W) -> Self::Mask { each!(vceqq_u16(a, b)) }
        fn select(mask: Self::Mask, yes: Self::W, no: Self::W) -> Self::W { each!(vbslq_u16(mask, yes, no)) }
        fn count(counts: Self::W, mask: Self::Mask) -> Self::W { each!(vsubq_u16(counts, mask)) }
        fn either(a: Self::Mask, b: Self::Mask) -> Self::Mask { each!(vorrq_u16(a, b)) }
        fn any(mask: Self::Mask) -> bool {
            let all = vorrq_u16(vorrq_u16(mask[0], mask[1]), vorrq_u16(mask[2], mask[3]));
            vget_lane_u64::<0>(vreinterpret_u64_u8(vmovn_u16(all))) != 0
        }
        fn bits(mask: Self::Mask) -> u32 {
            let places = vld1q_u16([1, 2, 4, 8, 16, 32, 64, 128].as_ptr());
            u32::from_le_bytes(from_fn(|i| vaddvq_u16(vandq_u16(mask[i], places)) as u8))
        }

        fn lookup<const REACH>(table: &WordTable, index: Self::W) -> Self::W {
            // Sixteen indices fit a register as bytes. Low and high bytes are looked up apart, and an index outside a
            // chunk leaves its lane as it was.
            let chunks = &table.chunks[..REACH.div_ceil(LANES)];
            let mut out = index;
            for half in 0..2 {
                let bytes = vuzp1q_u8(vreinterpretq_u8_u16(index[2 * half]), vreinterpretq_u8_u16(index[2 * half + 1]));
                let [low, high] = from_fn(|plane| {
                    let part = |chunk: usize, part: usize| vld1q_u8(chunks[chunk].planes[part][plane].as_ptr());
                    let pair = |chunk: usize| uint8x16x2_t(part(chunk, 0), part(chunk, 1));
                    let first = if REACH == 16 { vqtbl1q_u8(part(0, 0), bytes) } else { vqtbl2q_u8(pair(0), bytes) };
                    (1..chunks.len()).fold(first, |found, chunk| {
                        vqtbx2q_u8(found, pair(chunk), vsubq_u8(bytes, vdupq_n_u8((chunk * LANES) as u8)))
                    })
                });
                out[2 * half] = vreinterpretq_u16_u8(vzip1q_u8(low, high));
                out[2 * half + 1] = vreinterpretq_u16_u8(vzip2q_u8(low, high));
            }
            out
        }

        fn gather(table: &PairTable, row: Self::W, shift: u32, column: Self::W) -> (Self::W, Self::W) {
            let [row, column] = transmute::<[Self::W; 2], [Plain; 2]>([row, column]);
            transmute::<[Plain; 2], [Self::W; 2]>(Scalar.gather(table, row, shift, column).into()).into()
        }

        fn dot_zero() -> Self::Dot { [vdupq_n_u32(0); 2] }
        fn dot(sum: Self::Dot, a: Self::W, b: Self::W) -> Self::Dot {
            (0..4).fold(sum, |[low, high], i| {
                [vmlal_u16(low, vget_low_u16(a[i]), vget_low_u16(b[i])), vmlal_high_u16(high, a[i], b[i])]
            })
        }
        fn dot_total(sum: Self::Dot) -> u32 { vaddvq_u32(vaddq_u32(sum[0], sum[1])) }

        fn rng_load(from: &WideRng) -> Self::Rng { from.0.as_ptr().cast::<Self::Rng>().read() }
        fn rng_store(rng: Self::Rng, to: &mut WideRng) { to.0.as_mut_ptr().cast::<Self::Rng>().write(rng) }
        fn random(rng: &mut Self::Rng) -> Self::W {
            from_fn(|i| {
                let [s0, s1, s2, s3] = from_fn(|word| rng[word][i]);
                let (sum, even, odd) = (vaddq_u64(s0, s3), veorq_u64(s2, s0), veorq_u64(s3, s1));
                rng[0][i] = veorq_u64(s0, odd);
                rng[1][i] = veorq_u64(s1, even);
                rng[2][i] = veorq_u64(even, vshlq_n_u64::<17>(s1));
                rng[3][i] = rotate!(odd, 45);
                vreinterpretq_u16_u64(vaddq_u64(rotate!(sum, 23), s0))
            })
        }

        fn load_f(from: &Floats) -> Self::F { from.0.as_ptr().cast::<Self::F>().read() }
        fn store_f(value: Self::F, to: &mut Floats) { to.0.as_mut_ptr().cast::<Self::F>().write(value) }
        fn splat_f(value: f32) -> Self::F { [vdupq_n_f32(value); 8] }
        fn add_f(a: Self::F, b: Self::F) -> Self::F { each!(vaddq_f32(a, b)) }
        fn mul_f(a: Self::F, b: Self::F) -> Self::F { each!(vmulq_f32(a, b)) }
        fn at_most_f(a: Self::F, b: Self::F) -> Self::Mask {
            let wide: [_; 8] = from_fn(|i| vreinterpretq_u16_u32(vcleq_f32(a[i], b[i])));
            from_fn(|i| vuzp1q_u16(wide[2 * i], wide[2 * i + 1]))
        }
        fn to_float(a: Self::W) -> Self::F { from_fn(|i| vcvtq_f32_u32(widen!(a, i))) }

        fn lookup_f(table: &FloatTable, column: usize, index: Self::Index) -> Self::F {
            if table.rows > LANES {
                let rows = transmute::<Self::W, Plain>(index);
                return transmute::<[f32; LANES], Self::F>(Scalar.lookup_f(table, column, rows));
            }
            let [first, second] = table.column(column)[0].0.as_ptr().cast::<[uint8x16x4_t; 2]>().read();
            from_fn(|i| {
                // The offsets of each entry's four bytes.
                let bytes = vreinterpretq_u8_u32(vmlaq_n_u32(vdupq_n_u32(0x0302_0100), widen!(index, i), 0x0404_0404));
                vreinterpretq_f32_u8(match table.rows {
                    ..=8 => vqtbl2q_u8(uint8x16x2_t(first.0, first.1), bytes),
                    9..=16 => vqtbl4q_u8(first, bytes),
                    _ => vqtbx4q_u8(vqtbl4q_u8(first, bytes), second, vsubq_u8(bytes, vdupq_n_u8(64))),
                })
            })
        }
    }

    #[inline(always)]
    fn index(self, rows: Self::W) -> Self::Index {
        rows
    }
}
