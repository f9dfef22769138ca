//! A reward that takes one of finitely many values.

use rand_distr::Distribution;
use rand_distr::weighted::WeightedAliasIndex;

use crate::error::{Error, Result, finite, non_negative, require};
use crate::math::ln_1p;
use crate::random::{Stream, binomial};

/// Values with weights.
#[derive(Clone, Debug)]
pub struct Discrete {
    values: Vec<f64>,
    /// Each value's chance, given that none before it came up.
    shares: Vec<f64>,
    alias: WeightedAliasIndex<f64>,
    pub(crate) mean: f64,
    /// The mean less the least value, with its own digits.
    excess: f64,
    pub(crate) range: (f64, f64),
    pub(crate) lower_scale: f64,
}

impl Discrete {
    /// Weights need not sum to one, and values may repeat.
    pub fn new(values: &[f64], weights: &[f64]) -> Result<Self> {
        let allowed = format!("{}, one for each value", values.len());
        require(weights.len() == values.len(), "the number of weights", &allowed, weights.len())?;
        values.iter().try_for_each(|&value| finite("values", value))?;
        weights.iter().try_for_each(|&weight| non_negative("weights", weight))?;
        let mut atoms: Vec<(f64, f64)> =
            values.iter().copied().zip(weights.iter().copied()).collect();
        atoms.retain(|&(_, weight)| weight > 0.0);
        require(!atoms.is_empty(), "each arm's total weight", "positive", 0)?;
        atoms.sort_by(|left, right| left.0.total_cmp(&right.0));
        let (values, weights): (Vec<f64>, Vec<f64>) = atoms
            .chunk_by(|left, right| left.0 == right.0)
            .map(|same| (same[0].0, same.iter().map(|atom| atom.1).sum::<f64>()))
            .unzip();

        let mut total = 0.0;
        let mut shares = vec![0.0; weights.len()];
        for (share, weight) in shares.iter_mut().zip(&weights).rev() {
            total += weight;
            *share = weight / total;
        }
        let (least, greatest) = (values[0], values[values.len() - 1]);
        let moment = |power: fn(f64) -> f64| -> f64 {
            values
                .iter()
                .zip(&weights)
                .map(|(value, weight)| weight / total * power(value - least))
                .sum()
        };
        let excess = moment(|x| x);
        let mean = (least + excess).min(greatest);
        let lower_scale = moment(|x| x * x).sqrt().min(0.5 * (greatest - least));
        let alias = WeightedAliasIndex::new(weights)
            .map_err(|error| Error::Invalid(format!("weights cannot be used: {error}")))?;
        Ok(Self { values, shares, alias, mean, excess, range: (least, greatest), lower_scale })
    }

    pub(super) fn lowered(&self, origin: f64) -> Self {
        let range = (self.range.0 - origin, self.range.1 - origin);
        let mut lowered =
            Self { range, mean: (range.0 + self.excess).min(range.1), ..self.clone() };
        lowered.values.iter_mut().for_each(|value| *value -= origin);
        lowered
    }

    #[inline]
    pub(crate) fn draw(&self, stream: &mut Stream) -> f64 {
        self.values[self.alias.sample(stream)]
    }

    /// The sum of `count` draws: a multinomial, unless single draws are cheaper.
    pub(crate) fn sum(&self, count: f64, stream: &mut Stream) -> f64 {
        if !self.is_quicker_by_value(count) {
            return (0..count as u64).map(|_| self.draw(stream)).sum();
        }
        let mut sum = 0.0;
        self.each_value(count, stream, |value, times, _| sum += value * times);
        sum
    }

    pub(crate) fn is_quicker_by_value(&self, count: f64) -> bool {
        count >= 8.0 * self.values.len() as f64
    }

    /// Visits each value with the times that it comes up in `count` draws.
    pub(crate) fn each_value(
        &self,
        mut count: f64,
        stream: &mut Stream,
        mut visit: impl FnMut(f64, f64, &mut Stream),
    ) {
        for (&value, &share) in self.values.iter().zip(&self.shares) {
            let times = binomial(count, share, stream);
            count -= times;
            visit(value, times, stream);
        }
    }

    /// The least divergence to any distribution below `ceiling` with mean `target`: the largest
    /// E ln(1 − λ(X − target)) for λ in [0, 1/(ceiling − target)] (Honda and Takemura 2010).
    pub(crate) fn divergence_to(&self, target: f64, ceiling: f64) -> f64 {
        if target >= ceiling {
            return f64::INFINITY;
        }
        let expect = |term: &dyn Fn(f64) -> f64| -> f64 {
            let atoms = self.values.iter().zip(&self.shares).rev();
            atoms.fold(0.0, |later, (value, share)| {
                share * term(target - value) + (1.0 - share) * later
            })
        };
        let (mut low, mut high) = (0.0, (1.0 - 1e-15) / (ceiling - target));
        for _ in 0..100 {
            let middle = 0.5 * (low + high);
            let rising = expect(&|short| short / (1.0 + middle * short)) > 0.0;
            *(if rising { &mut low } else { &mut high }) = middle;
        }
        expect(&|short| ln_1p(low * short))
    }
}
