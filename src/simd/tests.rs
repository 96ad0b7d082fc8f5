use super::*;
use crate::rng::{Purpose, stream};
use rand::{RngExt, SeedableRng};

/// Runs every operation on seeded lanes and returns all the bits that come out.
struct Exercise(u64);

impl Kernel for Exercise {
    type Output = Vec<u32>;

    fn run<S: Simd>(self, s: S) -> Vec<u32> {
        let mut source = stream(self.0, Purpose::Block, 0);
        let mut rng = s.rng_load(&WideRng::new(&mut source));
        let (a, b) = (s.random(&mut rng), s.random(&mut rng));
        let mut below = |limit: usize| s.load(&Lanes(std::array::from_fn(|_| source.random_range(0..limit) as u16)));
        let entries: Vec<u16> = (0..256u32).map(|i| (i * 40_503 + 77) as u16).collect();
        let (less, same) = (s.at_most(a, b), s.equal(below(3), below(3)));
        let pairs = PairTable::new((0..5000).map(|i| (i * 13, 65_535 - i)));
        let (low, high) = s.gather(&pairs, below(700), 3, below(8));
        let (x, y) = (s.to_float(a), s.mul_f(s.to_float(b), s.splat_f(0.7)));
        let words = [
            s.add(a, b),
            s.mul(a, b),
            s.min(a, b),
            s.and(a, s.splat(0x0ff0)),
            s.shift_right(a, 5),
            s.select(less, a, b),
            s.count(a, s.either(same, s.at_most_f(x, y))),
            s.lookup::<16>(&WordTable::new(&entries[..11]), below(11)),
            s.lookup::<32>(&WordTable::new(&entries[..32]), below(32)),
            s.lookup::<64>(&WordTable::new(&entries[..60]), below(60)),
            s.lookup::<128>(&WordTable::new(&entries[..128]), below(128)),
            s.lookup::<256>(&WordTable::new(&entries), below(256)),
            low,
            high,
        ];
        let mut floats = vec![s.add_f(x, y)];
        for rows in [1, 8, 9, 16, 17, 32, 33, 100, 256, 257, 65_536] {
            let table = FloatTable::new(rows, 2, |row, column| (row * 2 + column) as f32);
            floats.push(s.lookup_f(&table, 1, s.index(below(rows))));
        }
        let mut out = vec![
            s.bits(less),
            s.bits(same),
            u32::from(s.any(less)),
            u32::from(s.any(s.equal(a, b))),
            s.dot_total(s.dot(s.dot_zero(), below(32_768), below(32_768))),
        ];
        let (mut word_lanes, mut float_lanes) = (Words::default(), Floats::default());
        for value in words {
            s.store(value, &mut word_lanes);
            out.extend(word_lanes.0.map(u32::from));
        }
        for value in floats {
            s.store_f(value, &mut float_lanes);
            out.extend(float_lanes.0.map(f32::to_bits));
        }
        out
    }
}

#[test]
fn every_level_matches_the_scalar_reference() {
    for level in SimdLevel::available() {
        println!("checking {level}");
        for seed in 0..20 {
            assert_eq!(level.run(Exercise(seed)), SimdLevel::Scalar.run(Exercise(seed)), "{level}, seed {seed}");
        }
    }
}

#[test]
fn each_stream_is_xoshiro256_plus_plus() {
    let mut wide = WideRng::new(&mut stream(1, Purpose::Block, 2));
    let state: Vec<u8> = wide.0.iter().flat_map(|words| words[5].to_le_bytes()).collect();
    let mut reference = Stream::from_seed(state.try_into().unwrap());
    for _ in 0..50 {
        let lanes = scalar::Scalar.random(&mut wide);
        let joined = (0..4).map(|i| u64::from(lanes[20 + i]) << (16 * i)).sum::<u64>();
        assert_eq!(joined, reference.next_u64());
    }
}
