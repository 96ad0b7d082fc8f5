//! AVX2: the 32 word lanes are two registers, the float lanes four.

use super::{FloatTable, Floats, Kernel, LANES, PairTable, Simd, WideRng, WordTable, Words};
use std::arch::x86_64::*;

#[derive(Clone, Copy)]
pub struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt")).then_some(Self(()))
    }

    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        #[target_feature(enable = "avx2,popcnt")]
        fn compiled<K: Kernel>(simd: Avx2, kernel: K) -> K::Output {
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
            // SAFETY: `self` proves the features. Loads and stores stay inside the value behind a reference, aligned
            // unless the intrinsic says otherwise, and each gather clamps its offsets to its table.
            unsafe { $body }
        }
    )*};
}

/// Applies an intrinsic to both halves of its arguments.
macro_rules! halves {
    ($op:ident($($arg:expr),*)) => { [$op($($arg[0]),*), $op($($arg[1]),*)] };
}

/// Evaluates an expression for each quarter of the lanes.
macro_rules! quarters {
    ($i:ident => $value:expr) => {
        [
            {
                let $i = 0;
                $value
            },
            {
                let $i = 1;
                $value
            },
            {
                let $i = 2;
                $value
            },
            {
                let $i = 3;
                $value
            },
        ]
    };
}

macro_rules! widen {
    ($words:expr) => {
        quarters!(i => _mm256_cvtepu16_epi32(match i % 2 {
            0 => _mm256_castsi256_si128($words[i / 2]),
            _ => _mm256_extracti128_si256::<1>($words[i / 2]),
        }))
    };
}

macro_rules! rotate {
    ($value:expr, $bits:literal) => {
        _mm256_or_si256(_mm256_slli_epi64::<$bits>($value), _mm256_srli_epi64::<{ 64 - $bits }>($value))
    };
}

/// Undoes the interleaving of 128-bit halves that a pack leaves.
const IN_ORDER: i32 = 0b11_01_10_00;

impl Simd for Avx2 {
    type W = [__m256i; 2];
    type F = [__m256; 4];
    type Mask = [__m256i; 2];
    type Index = [__m256i; 4];
    type Dot = __m256i;
    type Rng = [[__m256i; 2]; 4];

    methods! {
        fn load(from: &Words) -> Self::W { from.0.as_ptr().cast::<Self::W>().read() }
        fn store(value: Self::W, to: &mut Words) { to.0.as_mut_ptr().cast::<Self::W>().write(value) }
        fn splat(value: u16) -> Self::W { [_mm256_set1_epi16(value as i16); 2] }
        fn add(a: Self::W, b: Self::W) -> Self::W { halves!(_mm256_add_epi16(a, b)) }
        fn mul(a: Self::W, b: Self::W) -> Self::W { halves!(_mm256_mullo_epi16(a, b)) }
        fn min(a: Self::W, b: Self::W) -> Self::W { halves!(_mm256_min_epu16(a, b)) }
        fn and(a: Self::W, b: Self::W) -> Self::W { halves!(_mm256_and_si256(a, b)) }
        fn shift_right(a: Self::W, bits: u32) -> Self::W {
            let bits = [_mm_cvtsi32_si128(bits as i32); 2];
            halves!(_mm256_srl_epi16(a, bits))
        }
        fn at_most(a: Self::W, b: Self::W) -> Self::Mask {
            let least = halves!(_mm256_min_epu16(a, b));
            halves!(_mm256_cmpeq_epi16(a, least))
        }
        fn equal(a: Self::W, b: Self::W) -> Self::Mask { halves!(_mm256_cmpeq_epi16(a, b)) }
        fn select(mask: Self::Mask, yes: Self::W, no: Self::W) -> Self::W { halves!(_mm256_blendv_epi8(no, yes, mask)) }
        fn count(counts: Self::W, mask: Self::Mask) -> Self::W { halves!(_mm256_sub_epi16(counts, mask)) }
        fn either(a: Self::Mask, b: Self::Mask) -> Self::Mask { halves!(_mm256_or_si256(a, b)) }
        fn any(mask: Self::Mask) -> bool { _mm256_movemask_epi8(_mm256_or_si256(mask[0], mask[1])) != 0 }
        fn bits(mask: Self::Mask) -> u32 {
            _mm256_movemask_epi8(_mm256_permute4x64_epi64::<IN_ORDER>(_mm256_packs_epi16(mask[0], mask[1]))) as u32
        }

        fn lookup<const REACH>(table: &WordTable, index: Self::W) -> Self::W {
            // All 32 indices fit one register as bytes; low and high bytes are shuffled apart, 16 entries at a time.
            let chunks = &table.chunks[..REACH.div_ceil(LANES)];
            let bytes = _mm256_packus_epi16(index[0], index[1]);
            let (mut low, mut high) = (_mm256_setzero_si256(), _mm256_setzero_si256());
            for part in 0..REACH / 16 {
                // Indices of other parts end with the top bit set, which a shuffle turns into zero.
                let local = _mm256_xor_si256(bytes, _mm256_set1_epi8((part * 16) as i8));
                let picks = if REACH == 16 { bytes } else { _mm256_adds_epu8(local, _mm256_set1_epi8(0x70)) };
                let [lows, highs] = &chunks[part / 2].planes[part % 2];
                let lows = _mm256_broadcastsi128_si256(_mm_loadu_si128(lows.as_ptr().cast()));
                let highs = _mm256_broadcastsi128_si256(_mm_loadu_si128(highs.as_ptr().cast()));
                low = _mm256_or_si256(low, _mm256_shuffle_epi8(lows, picks));
                high = _mm256_or_si256(high, _mm256_shuffle_epi8(highs, picks));
            }
            [_mm256_unpacklo_epi8(low, high), _mm256_unpackhi_epi8(low, high)]
        }

        fn gather(table: &PairTable, row: Self::W, shift: u32, column: Self::W) -> (Self::W, Self::W) {
            // Unpacking here and packing below permute the lanes in opposite ways.
            let (zero, last) = (_mm256_setzero_si256(), _mm256_set1_epi32(table.0.len() as i32 - 1));
            let pairs = quarters!(i => {
                let (row, column) = match i % 2 {
                    0 => (_mm256_unpacklo_epi16(row[i / 2], zero), _mm256_unpacklo_epi16(column[i / 2], zero)),
                    _ => (_mm256_unpackhi_epi16(row[i / 2], zero), _mm256_unpackhi_epi16(column[i / 2], zero)),
                };
                let offset = _mm256_add_epi32(_mm256_sll_epi32(row, _mm_cvtsi32_si128(shift as i32)), column);
                _mm256_i32gather_epi32::<4>(table.0.as_ptr().cast(), _mm256_min_epu32(offset, last))
            });
            let low = quarters!(i => _mm256_and_si256(pairs[i], _mm256_set1_epi32(0xffff)));
            let high = quarters!(i => _mm256_srli_epi32::<16>(pairs[i]));
            (
                [_mm256_packus_epi32(low[0], low[1]), _mm256_packus_epi32(low[2], low[3])],
                [_mm256_packus_epi32(high[0], high[1]), _mm256_packus_epi32(high[2], high[3])],
            )
        }

        fn dot_zero() -> Self::Dot { _mm256_setzero_si256() }
        fn dot(sum: Self::Dot, a: Self::W, b: Self::W) -> Self::Dot {
            let [low, high] = halves!(_mm256_madd_epi16(a, b));
            _mm256_add_epi32(sum, _mm256_add_epi32(low, high))
        }
        fn dot_total(sum: Self::Dot) -> u32 {
            let four = _mm_add_epi32(_mm256_castsi256_si128(sum), _mm256_extracti128_si256::<1>(sum));
            let two = _mm_add_epi32(four, _mm_unpackhi_epi64(four, four));
            _mm_cvtsi128_si32(_mm_add_epi32(two, _mm_srli_epi64::<32>(two))) as u32
        }

        fn rng_load(from: &WideRng) -> Self::Rng { from.0.as_ptr().cast::<Self::Rng>().read() }
        fn rng_store(rng: Self::Rng, to: &mut WideRng) { to.0.as_mut_ptr().cast::<Self::Rng>().write(rng) }
        fn random(rng: &mut Self::Rng) -> Self::W {
            let mut out = [_mm256_setzero_si256(); 2];
            for (half, out) in out.iter_mut().enumerate() {
                let [s0, s1, s2, s3] = quarters!(i => rng[i][half]);
                let (sum, even, odd) = (_mm256_add_epi64(s0, s3), _mm256_xor_si256(s2, s0), _mm256_xor_si256(s3, s1));
                *out = _mm256_add_epi64(rotate!(sum, 23), s0);
                rng[0][half] = _mm256_xor_si256(s0, odd);
                rng[1][half] = _mm256_xor_si256(s1, even);
                rng[2][half] = _mm256_xor_si256(even, _mm256_slli_epi64::<17>(s1));
                rng[3][half] = rotate!(odd, 45);
            }
            out
        }

        fn load_f(from: &Floats) -> Self::F { from.0.as_ptr().cast::<Self::F>().read() }
        fn store_f(value: Self::F, to: &mut Floats) { to.0.as_mut_ptr().cast::<Self::F>().write(value) }
        fn splat_f(value: f32) -> Self::F { [_mm256_set1_ps(value); 4] }
        fn add_f(a: Self::F, b: Self::F) -> Self::F { quarters!(i => _mm256_add_ps(a[i], b[i])) }
        fn mul_f(a: Self::F, b: Self::F) -> Self::F { quarters!(i => _mm256_mul_ps(a[i], b[i])) }
        fn at_most_f(a: Self::F, b: Self::F) -> Self::Mask {
            let wide = quarters!(i => _mm256_castps_si256(_mm256_cmp_ps::<_CMP_LE_OQ>(a[i], b[i])));
            [
                _mm256_permute4x64_epi64::<IN_ORDER>(_mm256_packs_epi32(wide[0], wide[1])),
                _mm256_permute4x64_epi64::<IN_ORDER>(_mm256_packs_epi32(wide[2], wide[3])),
            ]
        }
        fn to_float(a: Self::W) -> Self::F {
            let wide = widen!(a);
            quarters!(i => _mm256_cvtepi32_ps(wide[i]))
        }
        fn index(rows: Self::W) -> Self::Index { widen!(rows) }

        fn lookup_f(table: &FloatTable, column: usize, index: Self::Index) -> Self::F {
            let chunks = table.column(column);
            if table.rows > LANES {
                let last = _mm256_set1_epi32(table.rows as i32 - 1);
                return quarters!(i => _mm256_i32gather_ps::<4>(chunks.as_ptr().cast(), _mm256_min_epu32(index[i], last)));
            }
            let eights = chunks[0].0.as_ptr().cast::<Self::F>().read();
            macro_rules! eight {
                ($part:expr, $i:expr) => { _mm256_permutevar8x32_ps(eights[$part], index[$i]) };
            }
            // A blend reads the sign bit, so the deciding bit of the index is shifted there.
            macro_rules! by_bit {
                ($bit:literal, $i:expr, $clear:expr, $set:expr) => {
                    _mm256_blendv_ps($clear, $set, _mm256_castsi256_ps(_mm256_slli_epi32::<{ 31 - $bit }>(index[$i])))
                };
            }
            match table.rows {
                ..=8 => quarters!(i => eight!(0, i)),
                9..=16 => quarters!(i => by_bit!(3, i, eight!(0, i), eight!(1, i))),
                _ => quarters!(i => {
                    by_bit!(4, i, by_bit!(3, i, eight!(0, i), eight!(1, i)), by_bit!(3, i, eight!(2, i), eight!(3, i)))
                }),
            }
        }
    }
}
