//! AVX-512: the 32 word lanes are one register, the float lanes two.

use super::{FloatTable, Floats, Kernel, LANES, PairTable, Simd, WideRng, WordTable, Words};
use std::arch::x86_64::*;

#[derive(Clone, Copy)]
pub struct Avx512 {
    /// Hidden from the compiler, which would turn a masked add of a known 1 into two instructions.
    one: u16,
}

impl Avx512 {
    pub fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("popcnt");
        present.then(|| Self { one: std::hint::black_box(1) })
    }

    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,popcnt")]
        fn compiled<K: Kernel>(simd: Avx512, kernel: K) -> K::Output {
            kernel.run(simd)
        }
        // SAFETY: only `detect` makes a `Self`, after finding these features.
        unsafe { compiled(self, kernel) }
    }
}

macro_rules! methods {
    ($(fn $name:ident $(<const $n:ident>)? ($($arg:ident: $ty:ty),*) $(-> $out:ty)? $body:block)*) => {$(
        #[inline(always)]
        fn $name $(<const $n: usize>)? (self, $($arg: $ty),*) $(-> $out)? {
            // SAFETY: `self` proves the features. Loads and stores cover exactly the 64-byte-aligned value behind a
            // reference, and each gather clamps its offsets to its table.
            unsafe { $body }
        }
    )*};
}

/// Applies an intrinsic to both halves of its arguments.
macro_rules! halves {
    ($op:ident($($arg:expr),*)) => { [$op($($arg[0]),*), $op($($arg[1]),*)] };
}

macro_rules! widen {
    ($words:expr) => {
        [
            _mm512_cvtepu16_epi32(_mm512_castsi512_si256($words)),
            _mm512_cvtepu16_epi32(_mm512_extracti64x4_epi64::<1>($words)),
        ]
    };
}

const XOR3: i32 = 0x96;

impl Simd for Avx512 {
    type W = __m512i;
    type F = [__m512; 2];
    type Mask = __mmask32;
    type Index = [__m512i; 2];
    type Dot = __m512i;
    type Rng = [__m512i; 4];

    #[inline(always)]
    fn either(self, a: Self::Mask, b: Self::Mask) -> Self::Mask {
        a | b
    }

    #[inline(always)]
    fn any(self, mask: Self::Mask) -> bool {
        mask != 0
    }

    #[inline(always)]
    fn bits(self, mask: Self::Mask) -> u32 {
        mask
    }

    #[inline(always)]
    fn count(self, counts: Self::W, mask: Self::Mask) -> Self::W {
        self.select(mask, self.add(counts, self.splat(self.one)), counts)
    }

    methods! {
        fn load(from: &Words) -> Self::W { _mm512_load_si512(from.0.as_ptr().cast()) }
        fn store(value: Self::W, to: &mut Words) { _mm512_store_si512(to.0.as_mut_ptr().cast(), value) }
        fn splat(value: u16) -> Self::W { _mm512_set1_epi16(value as i16) }
        fn add(a: Self::W, b: Self::W) -> Self::W { _mm512_add_epi16(a, b) }
        fn mul(a: Self::W, b: Self::W) -> Self::W { _mm512_mullo_epi16(a, b) }
        fn min(a: Self::W, b: Self::W) -> Self::W { _mm512_min_epu16(a, b) }
        fn and(a: Self::W, b: Self::W) -> Self::W { _mm512_and_si512(a, b) }
        fn shift_right(a: Self::W, bits: u32) -> Self::W { _mm512_srl_epi16(a, _mm_cvtsi32_si128(bits as i32)) }
        fn at_most(a: Self::W, b: Self::W) -> Self::Mask { _mm512_cmple_epu16_mask(a, b) }
        fn equal(a: Self::W, b: Self::W) -> Self::Mask { _mm512_cmpeq_epi16_mask(a, b) }
        fn select(mask: Self::Mask, yes: Self::W, no: Self::W) -> Self::W { _mm512_mask_blend_epi16(mask, no, yes) }

        fn lookup<const REACH>(table: &WordTable, index: Self::W) -> Self::W {
            let chunks = &table.chunks[..REACH.div_ceil(LANES)];
            macro_rules! chunk {
                ($i:expr) => { _mm512_load_si512(chunks[$i].words.0.as_ptr().cast()) };
            }
            macro_rules! sixty_four {
                ($i:expr) => { _mm512_permutex2var_epi16(chunk!($i), index, chunk!($i + 1)) };
            }
            macro_rules! by_bit {
                ($bit:expr, $clear:expr, $set:expr) => {
                    _mm512_mask_blend_epi16(_mm512_test_epi16_mask(index, _mm512_set1_epi16($bit)), $clear, $set)
                };
            }
            match REACH {
                ..=32 => _mm512_permutexvar_epi16(index, chunk!(0)),
                64 => sixty_four!(0),
                128 => by_bit!(64, sixty_four!(0), sixty_four!(2)),
                _ => by_bit!(128, by_bit!(64, sixty_four!(0), sixty_four!(2)), by_bit!(64, sixty_four!(4), sixty_four!(6))),
            }
        }

        fn gather(table: &PairTable, row: Self::W, shift: u32, column: Self::W) -> (Self::W, Self::W) {
            // Unpacking here and packing below permute the lanes in opposite ways.
            let zero = _mm512_setzero_si512();
            let rows = [_mm512_unpacklo_epi16(row, zero), _mm512_unpackhi_epi16(row, zero)];
            let columns = [_mm512_unpacklo_epi16(column, zero), _mm512_unpackhi_epi16(column, zero)];
            let shift = [_mm_cvtsi32_si128(shift as i32); 2];
            let last = [_mm512_set1_epi32(table.0.len() as i32 - 1); 2];
            let starts = halves!(_mm512_sll_epi32(rows, shift));
            let offsets = halves!(_mm512_add_epi32(starts, columns));
            let [a, b] = halves!(_mm512_min_epu32(offsets, last));
            let base = table.0.as_ptr().cast();
            let (a, b) = (_mm512_i32gather_epi32::<4>(a, base), _mm512_i32gather_epi32::<4>(b, base));
            let low = _mm512_set1_epi32(0xffff);
            (
                _mm512_packus_epi32(_mm512_and_si512(a, low), _mm512_and_si512(b, low)),
                _mm512_packus_epi32(_mm512_srli_epi32::<16>(a), _mm512_srli_epi32::<16>(b)),
            )
        }

        fn dot_zero() -> Self::Dot { _mm512_setzero_si512() }
        fn dot(sum: Self::Dot, a: Self::W, b: Self::W) -> Self::Dot { _mm512_add_epi32(sum, _mm512_madd_epi16(a, b)) }
        fn dot_total(sum: Self::Dot) -> u32 { _mm512_reduce_add_epi32(sum) as u32 }

        fn rng_load(from: &WideRng) -> Self::Rng { from.0.as_ptr().cast::<Self::Rng>().read() }
        fn rng_store(rng: Self::Rng, to: &mut WideRng) { to.0.as_mut_ptr().cast::<Self::Rng>().write(rng) }
        fn random(rng: &mut Self::Rng) -> Self::W {
            let [s0, s1, s2, s3] = *rng;
            let mixed = _mm512_xor_si512(s3, s1);
            *rng = [
                _mm512_xor_si512(s0, mixed),
                _mm512_ternarylogic_epi64::<XOR3>(s1, s2, s0),
                _mm512_ternarylogic_epi64::<XOR3>(s2, s0, _mm512_slli_epi64::<17>(s1)),
                _mm512_rol_epi64::<45>(mixed),
            ];
            _mm512_add_epi64(_mm512_rol_epi64::<23>(_mm512_add_epi64(s0, s3)), s0)
        }

        fn load_f(from: &Floats) -> Self::F { from.0.as_ptr().cast::<Self::F>().read() }
        fn store_f(value: Self::F, to: &mut Floats) { to.0.as_mut_ptr().cast::<Self::F>().write(value) }
        fn splat_f(value: f32) -> Self::F { [_mm512_set1_ps(value); 2] }
        fn add_f(a: Self::F, b: Self::F) -> Self::F { halves!(_mm512_add_ps(a, b)) }
        fn mul_f(a: Self::F, b: Self::F) -> Self::F { halves!(_mm512_mul_ps(a, b)) }
        fn at_most_f(a: Self::F, b: Self::F) -> Self::Mask {
            let [low, high] = halves!(_mm512_cmple_ps_mask(a, b));
            _mm512_kunpackw(high.into(), low.into())
        }
        fn to_float(a: Self::W) -> Self::F {
            let wide = widen!(a);
            halves!(_mm512_cvtepi32_ps(wide))
        }
        fn index(rows: Self::W) -> Self::Index { widen!(rows) }

        fn lookup_f(table: &FloatTable, column: usize, index: Self::Index) -> Self::F {
            macro_rules! thirty_two {
                ($chunk:expr) => {{
                    let [low, high] = $chunk.0.as_ptr().cast::<Self::F>().read();
                    [_mm512_permutex2var_ps(low, index[0], high), _mm512_permutex2var_ps(low, index[1], high)]
                }};
            }
            let chunks = table.column(column);
            if chunks.len() <= 8 {
                let mut found = thirty_two!(chunks[0]);
                for (i, chunk) in chunks.iter().enumerate().skip(1) {
                    let start = [_mm512_set1_epi32((i * LANES) as i32); 2];
                    let (reached, entries) = (halves!(_mm512_cmpge_epu32_mask(index, start)), thirty_two!(chunk));
                    found = halves!(_mm512_mask_blend_ps(reached, found, entries));
                }
                return found;
            }
            let last = [_mm512_set1_epi32(table.rows as i32 - 1); 2];
            let [a, b] = halves!(_mm512_min_epu32(index, last));
            [_mm512_i32gather_ps::<4>(a, chunks.as_ptr().cast()), _mm512_i32gather_ps::<4>(b, chunks.as_ptr().cast())]
        }
    }
}
