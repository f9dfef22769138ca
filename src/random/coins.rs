//! Heads among any number of fair coins, from a generator that costs nothing to start.

use super::stream::unit;
use super::ziggurat::{HALF_NORMAL, SHARE, SHARE_BITS, Ziggurat};
use crate::math::{ln, ln_binomial, rounded};

/// Up to this many coins, counting random bits is quicker than rejection.
const MOST_TOSSED: u64 = 512;

/// The state of SplitMix64 (Steele, Lea and Flood 2014).
pub struct Coins(pub u64);

impl Coins {
    #[inline(always)]
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    #[inline(always)]
    pub fn heads(&mut self, coins: u64) -> u64 {
        if coins > MOST_TOSSED {
            return self.heads_by_rejection(coins);
        }
        let odd_ones = self.bits() & ((1 << (coins % 64)) - 1);
        (0..coins / 64).fold(odd_ones.count_ones(), |sum, _| sum + self.bits().count_ones()).into()
    }

    /// Rounds a normal, of which about 1.25/√coins are rejected.
    #[inline(always)]
    fn heads_by_rejection(&mut self, coins: u64) -> u64 {
        let (hat, odd_half) = (NormalHat::new(coins as i64 as f64), 0.5 * (coins % 2) as f64);
        loop {
            let word = self.bits();
            let z = f64::from_bits(self.half_normal().to_bits() | word << 63);
            let steps = rounded(hat.deviation * z + odd_half);
            let (excess, height) = (steps - odd_half, unit(word));
            // ln h ≤ h − 1 settles nearly all draws.
            if excess.abs() <= hat.mean
                && (height - 1.0 + hat.ln_height(z) <= hat.under_ln_chance(excess)
                    || ln(height) + hat.ln_height(z) <= hat.ln_chance(excess))
            {
                return (coins / 2).wrapping_add_signed(steps as i64);
            }
        }
    }

    #[inline(always)]
    fn half_normal(&mut self) -> f64 {
        let word = self.bits();
        let width = HALF_NORMAL.width(word);
        if word >> (64 - SHARE_BITS) < width.to_bits() & SHARE {
            Ziggurat::place(word, width)
        } else {
            HALF_NORMAL.draw_past_share(word)
        }
    }
}

/// A normal curve over the histogram of the heads. Heights are relative to the chance of the mean.
///
/// With s² = (coins + 2)/4, the log chance of an excess x is at most −x²/2s². By Cauchy–Schwarz that
/// is at most 1/8s − y²/2(s + ½)² for every y within ½ of x.
struct NormalHat {
    mean: f64,
    deviation: f64,
    lift: f64,
}

impl NormalHat {
    #[inline(always)]
    fn new(coins: f64) -> Self {
        let s = 0.5 * (coins + 2.0).sqrt();
        Self { mean: 0.5 * coins, deviation: s + 0.5, lift: 0.125 / s }
    }

    #[inline(always)]
    fn ln_height(&self, z: f64) -> f64 {
        self.lift - 0.5 * z * z
    }

    #[cold]
    fn ln_chance(&self, excess: f64) -> f64 {
        let at = |heads| ln_binomial(heads, 2.0 * self.mean, 0.5);
        at(self.mean + excess) - at(self.mean)
    }

    /// The chance falls no faster than e^(−coins·kl), and 2·kl ≤ t² + t⁴/2 at a relative excess t.
    #[inline(always)]
    fn under_ln_chance(&self, excess: f64) -> f64 {
        let relative = excess / self.mean;
        -excess * relative * (1.0 + 0.5 * relative * relative)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chances_lie_between_their_bounds() {
        for coins in [MOST_TOSSED + 1, MOST_TOSSED + 2, 3001, 100_000] {
            let hat = NormalHat::new(coins as f64);
            for excess in (0..=coins).map(|heads| heads as f64 - hat.mean) {
                let farthest = (excess.abs() + 0.5) / hat.deviation;
                assert!(hat.ln_chance(excess) <= hat.ln_height(farthest), "{excess} of {coins}");
                assert!(
                    hat.ln_chance(excess) >= hat.under_ln_chance(excess),
                    "{excess} of {coins}"
                );
            }
        }
    }
}
