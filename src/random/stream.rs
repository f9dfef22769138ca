//! A run's own random stream, made a block at a time with vector instructions.

use std::convert::Infallible;

use rand::{Rng, RngExt, SeedableRng, TryRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::blocks::{BLOCK, SIGN, State, fill_bits, fill_exponentials, fill_normals};
use crate::math::WIDTH;

/// What a stream is for. Streams of one run with different purposes are independent.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    /// Scores, ties and rewards.
    Play,
    /// What the bandit does whichever arms are played, so that policies meet the same instance.
    Instance,
    /// The rounds that are played beside other runs, and the single draws that those need.
    Lanes,
    Redraws,
    /// The order of the pulls within a batch.
    Order,
}

/// It is saved as the values that are still unused.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Vec<T>", try_from = "Vec<T>")]
#[repr(C, align(64))]
struct Block<T: Copy + Default> {
    values: [T; BLOCK],
    used: usize,
}

impl<T: Copy + Default> Block<T> {
    fn spent() -> Self {
        Self { values: [T::default(); BLOCK], used: BLOCK }
    }

    /// The next `N` values, of which the caller uses `count`.
    #[inline(always)]
    fn take<const N: usize>(&mut self, count: usize, fill: impl FnOnce(&mut [T; BLOCK])) -> [T; N] {
        let mut start = self.used;
        if start > BLOCK - N {
            fill(&mut self.values);
            start = 0;
        }
        self.used = start + count;
        *self.values[start..].first_chunk().expect("the block holds N more values")
    }
}

impl<T: Copy + Default> From<Block<T>> for Vec<T> {
    fn from(block: Block<T>) -> Self {
        block.values[block.used..].to_vec()
    }
}

impl<T: Copy + Default> TryFrom<Vec<T>> for Block<T> {
    type Error = &'static str;

    fn try_from(unused: Vec<T>) -> Result<Self, Self::Error> {
        let mut block = Self::spent();
        block.used = BLOCK.checked_sub(unused.len()).ok_or("too many random numbers")?;
        block.values[block.used..].copy_from_slice(&unused);
        Ok(block)
    }
}

/// Uniform bits, standard normals and standard exponentials from one seed.
///
/// The values depend on the seed, the run and the order of calls, and on nothing else.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stream {
    bits: Block<u64>,
    normals: Block<f64>,
    exponentials: Block<f64>,
    state: State,
}

impl Stream {
    /// The stream of run `run`.
    pub(crate) fn new(seed: u128, run: u64, purpose: Purpose) -> Self {
        let mut source = key_stream(seed, run, purpose);
        let state = [(); 4].map(|()| [(); WIDTH].map(|()| source.next_u64()));
        Self { bits: Block::spent(), normals: Block::spent(), exponentials: Block::spent(), state }
    }

    /// From now on, each lane of its vectors has the numbers of one run, from `first_run` up.
    pub(super) fn restart_for_runs(&mut self, seed: u128, first_run: u64) {
        // Each run takes eight 32-bit words of one keystream.
        let mut source = key_stream(seed, 0, Purpose::Lanes);
        source.set_word_pos(8 * u128::from(first_run));
        for lane in 0..WIDTH {
            self.state.iter_mut().for_each(|words| words[lane] = source.next_u64());
        }
        (self.bits.used, self.normals.used, self.exponentials.used) = (BLOCK, BLOCK, BLOCK);
    }

    /// Whether a stream that was read from a file could have come from [`Self::new`].
    pub(crate) fn is_sound(&self) -> bool {
        (0..WIDTH).all(|lane| self.state.iter().any(|words| words[lane] != 0))
            && self.normals.values.iter().all(|normal| normal.abs() < 10.0)
            && self.exponentials.values.iter().all(|value| (0.0..50.0).contains(value))
    }

    /// 64 fair bits.
    #[inline(always)]
    pub fn bits(&mut self) -> u64 {
        self.take_bits::<1>(1)[0]
    }

    /// Uniform on [0, 1).
    #[inline(always)]
    pub fn uniform(&mut self) -> f64 {
        unit(self.bits())
    }

    /// Uniform on `0..count`.
    #[inline(always)]
    pub fn below(&mut self, count: usize) -> usize {
        self.random_range(0..count as u64) as usize
    }

    /// Uniform on `0..count`, with a uniform on [0, 1) from the bits that are left.
    #[inline(always)]
    pub fn below_and_uniform(&mut self, count: usize) -> (usize, f64) {
        let product = u128::from(self.bits()) * count as u128;
        ((product >> 64) as usize, unit(product as u64))
    }

    /// `magnitude` with a fair sign.
    #[inline(always)]
    pub fn signed(&mut self, magnitude: f64) -> f64 {
        f64::from_bits(magnitude.to_bits() ^ (self.bits() & SIGN))
    }

    /// A standard normal.
    #[inline(always)]
    pub fn normal(&mut self) -> f64 {
        self.take_normals::<1>(1)[0]
    }

    /// A standard exponential.
    #[inline(always)]
    pub fn exponential(&mut self) -> f64 {
        self.take_exponentials::<1>(1)[0]
    }

    /// The next `N` values, of which `count` are used. The others will be given out again.
    #[inline(always)]
    pub(super) fn take_bits<const N: usize>(&mut self, count: usize) -> [u64; N] {
        self.bits.take(count, |values| fill_bits(&mut self.state, values))
    }

    #[inline(always)]
    pub(crate) fn take_normals<const N: usize>(&mut self, count: usize) -> [f64; N] {
        self.normals.take(count, |values| fill_normals(&mut self.state, values))
    }

    #[inline(always)]
    pub(crate) fn take_exponentials<const N: usize>(&mut self, count: usize) -> [f64; N] {
        self.exponentials.take(count, |values| fill_exponentials(&mut self.state, values))
    }
}

/// ChaCha spreads the seed, so that neighbouring runs are unrelated.
pub(super) fn key_stream(seed: u128, run: u64, purpose: Purpose) -> ChaCha8Rng {
    let mut key = [purpose as u8; 32];
    key[..16].copy_from_slice(&seed.to_le_bytes());
    let mut source = ChaCha8Rng::from_seed(key);
    source.set_stream(run);
    source
}

impl TryRng for Stream {
    type Error = Infallible;

    #[inline(always)]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok((self.bits() >> 32) as u32)
    }

    #[inline(always)]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(self.bits())
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        rand::rand_core::utils::fill_bytes_via_next_word(bytes, || self.try_next_u64())
    }
}

#[inline(always)]
pub(super) fn unit(bits: u64) -> f64 {
    (bits >> 11) as f64 / (1u64 << 53) as f64
}
