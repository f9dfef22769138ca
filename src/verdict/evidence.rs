//! What the rewards say of each pair of arms, whatever a rate that they share does.
//!
//! Arms are compared only within periods, in which the split of the traffic is about constant.

use serde::{Deserialize, Serialize};

/// The most arms that are compared, since their pairs are kept.
pub const MOST_ARMS: usize = 100;

/// Shorter periods follow the split more closely. These keep the cost of the pairs at a few
/// nanoseconds a reward.
const SHORTEST_PERIOD: u64 = 400;
const PERIOD_PER_ARM: u64 = 100;

/// Each arm's traffic is remembered in averages that keep these shares from one period to the next.
/// Where a reward may answer any earlier selection, each is a guess at how late rewards are.
const MEMORIES: [f64; 7] = [0.0, 0.5, 0.8, 0.94, 0.985, 0.997, 1.0];
/// The one that says how the traffic is split lately.
const RECENT: usize = 2;

/// Between two reports, the common rate is taken to have at most this deviation, over its mean. One
/// that swings by half has 0.35.
const RATE_DEVIATION: f64 = 0.5;

/// One arm's rewards, each less `origin`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub count: f64,
    pub sum: f64,
    pub squares: f64,
    pub origin: f64,
    /// Where rewards cannot be placed in time: the [`Drift`](super::Drift) of its share of the traffic.
    pub drift: f64,
}

impl Tally {
    #[inline(always)]
    pub fn of_one(reward: f64) -> Self {
        Self { count: 1.0, sum: reward, squares: reward * reward, ..Self::default() }
    }

    #[inline(always)]
    pub fn add(&mut self, count: f64, sum: f64, squares: f64) {
        (self.count, self.sum) = (self.count + count, self.sum + sum);
        self.squares += squares;
    }

    /// The squared deviations from the mean.
    #[inline(always)]
    fn deviations(&self) -> f64 {
        (self.squares - self.sum * self.sum / self.count.max(1.0)).max(0.0)
    }

    pub fn is_all(&self, reward: f64) -> bool {
        self.excess(reward).1 <= 1e-9 * self.squares
    }

    /// The sum and the squares of the rewards' excesses over `level`.
    fn excess(&self, level: f64) -> (f64, f64) {
        let level = level - self.origin;
        let squares = self.squares - level * (2.0 * self.sum - self.count * level);
        (self.sum - self.count * level, squares.max(0.0))
    }
}

/// Of one arm over another, `lead`/`weight` estimates the difference in mean reward.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(from = "[f64; 7]", into = "[f64; 7]")]
pub struct Comparison {
    pub lead: f64,
    pub weight: f64,
    /// The most of the lead that can stem from a rate and a split that moved together unseen.
    pub slack: f64,
    /// The lead's, from the rewards within the periods.
    variance: f64,
    /// The sums over the periods of lead², lead·weight and weight².
    products: [f64; 3],
}

impl From<[f64; 7]> for Comparison {
    fn from([lead, weight, slack, variance, products @ ..]: [f64; 7]) -> Self {
        Self { lead, weight, slack, variance, products }
    }
}

impl From<Comparison> for [f64; 7] {
    fn from(Comparison { lead, weight, slack, variance, products: [a, b, c] }: Comparison) -> Self {
        [lead, weight, slack, variance, a, b, c]
    }
}

impl Comparison {
    /// Adds a period in which the first arm had this `share` of the pair's traffic, and in which the
    /// arms' rewards had these squared deviations.
    ///
    /// A third of the variance is the realised one, and two thirds the expected one. Since
    /// exp(x − x²/6) ≤ 1 + x + x²/3, that keeps the boundary valid for any skew under any split.
    #[inline(always)]
    fn add(&mut self, lead: f64, weight: f64, share: f64, (one, other): (f64, f64)) {
        let realised = (1.0 - share) * (1.0 - share) * one + share * share * other;
        let expected = share * (1.0 - share) * (one + other);
        self.variance += (realised + 2.0 * expected) * (1.0 / 3.0);
        (self.lead, self.weight) = (self.lead + lead, self.weight + weight);
        let [leads, both, weights] = self.products;
        self.products = [leads + lead * lead, both + lead * weight, weights + weight * weight];
    }

    /// Every reward is reported, so each arm's count is its traffic.
    #[inline(always)]
    fn add_reported(&mut self, one: &Tally, other: &Tally) {
        if one.count > 0.0 && other.count > 0.0 {
            let all = one.count + other.count;
            let (share, weight) = (one.count / all, one.count * other.count / all);
            let gap = (one.sum / one.count - other.sum / other.count) + (one.origin - other.origin);
            // About the mean of both, which has used up one degree of freedom.
            let about_both = |tally: &Tally, distance: f64| {
                (tally.deviations() + tally.count * distance * distance) * (all / (all - 1.0))
            };
            let deviations = (about_both(one, (1.0 - share) * gap), about_both(other, share * gap));
            self.add(weight * gap, weight, share, deviations);
        }
    }

    /// Only rewards other than `missing` are reported, and they are taken to stem from `traffic`.
    /// Those of all arms have the size `reported`.
    fn add_sparse(&mut self, tallies: [&Tally; 2], traffic: [f64; 2], missing: f64, reported: f64) {
        if traffic[0] + traffic[1] > 0.0 {
            let share = traffic[0] / (traffic[0] + traffic[1]);
            let [one, other] = tallies.map(|tally| tally.excess(missing));
            let lead = (1.0 - share) * one.0 - share * other.0;
            // A covariance is at most the product of the deviations.
            let drift = (1.0 - share) * tallies[0].drift + share * tallies[1].drift;
            self.slack += reported * RATE_DEVIATION * drift;
            self.add(lead, share * traffic[1], share, (one.1, other.1));
        }
    }

    /// The variance within the periods, or that between them if a lag has made that larger.
    #[inline(always)]
    pub fn variance(&self, may_lag: bool) -> f64 {
        if !may_lag || self.weight == 0.0 {
            return self.variance;
        }
        let ([leads, both, weights], gap) = (self.products, self.lead / self.weight);
        self.variance.max(leads - gap * (2.0 * both - gap * weights))
    }
}

/// The periods that have ended. Its size does not grow with their number.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    /// For each arm and each before it, one comparison for each guess at the lag. Empty before the
    /// first period has ended.
    pairs: Vec<Comparison>,
    /// For each arm, its rewards in each of the memories.
    traffic: Vec<[f64; MEMORIES.len()]>,
    /// The squared deviations of all rewards from their arm's mean in their period, and their number.
    deviations: f64,
    count: f64,
}

/// The rewards after which a period among so many arms may end.
#[inline]
pub fn period_length(arms: usize) -> u64 {
    SHORTEST_PERIOD.max(PERIOD_PER_ARM * arms as u64)
}

fn guesses(missing: Option<f64>) -> usize {
    if missing.is_some() { MEMORIES.len() } else { 1 }
}

fn pair_count(arms: usize) -> usize {
    arms * arms.saturating_sub(1) / 2
}

/// The evidence with the period that is still open.
pub struct Look<'a> {
    evidence: &'a Evidence,
    pub period: &'a [Tally],
    pub missing: Option<f64>,
    /// For each guess at the lag, what turns its memory into rewards of this period.
    scales: [f64; MEMORIES.len()],
    reported: f64,
}

impl Evidence {
    pub fn look<'a>(&'a self, period: &'a [Tally], missing: Option<f64>) -> Look<'a> {
        let mut look =
            Look { evidence: self, period, missing, scales: [0.0; MEMORIES.len()], reported: 0.0 };
        if let Some(missing) = missing {
            look.reported = period.iter().map(|tally| tally.excess(missing).0.abs()).sum();
            let total =
                |memory| (0..period.len()).map(|arm| look.traffic(arm, memory)).sum::<f64>();
            look.scales = std::array::from_fn(|memory| total(0) / total(memory).max(1.0));
        }
        look
    }

    /// Ends a period with these rewards.
    pub fn close(&mut self, period: &[Tally], missing: Option<f64>) {
        let look = self.look(period, missing);
        let mut pairs = Vec::with_capacity(pair_count(period.len()) * guesses(missing));
        for one in 0..period.len() {
            for other in 0..one {
                for guess in 0..guesses(missing) {
                    pairs.push(look.later_over_earlier(one, other, guess));
                }
            }
        }
        let remembered = |arm| std::array::from_fn(|memory| look.traffic(arm, memory));
        let (traffic, (deviations, count)) =
            ((0..period.len()).map(remembered).collect(), look.spread());
        *self = Self { pairs, traffic, deviations, count };
    }

    /// Drops an arm, right after a period has ended.
    pub fn remove(&mut self, arm: usize, missing: Option<f64>) {
        let pairs = (0..self.traffic.len()).flat_map(|one| (0..one).map(move |other| [one, other]));
        let mut each = pairs.flat_map(|pair| std::iter::repeat_n(pair, guesses(missing)));
        self.pairs.retain(|_| each.next().is_some_and(|pair| !pair.contains(&arm)));
        self.traffic.remove(arm);
    }

    /// Whether evidence that was read from a file could be that on so many arms.
    pub fn is_sound(&self, arms: usize, missing: Option<f64>) -> bool {
        self.traffic.len() <= arms
            && self.pairs.len() == pair_count(self.traffic.len()) * guesses(missing)
            && self.pairs.iter().all(|pair| pair.weight.min(pair.slack).min(pair.variance) >= 0.0)
            && self.traffic.as_flattened().iter().all(|&traffic| traffic >= 0.0)
            && self.deviations.min(self.count) >= 0.0
    }
}

impl Look<'_> {
    fn traffic(&self, arm: usize, memory: usize) -> f64 {
        let past = self.evidence.traffic.get(arm).map_or(0.0, |traffic| traffic[memory]);
        MEMORIES[memory] * past + self.period[arm].count
    }

    pub fn recent_traffic(&self, arm: usize) -> f64 {
        self.traffic(arm, RECENT)
    }

    pub fn rewards(&self, arm: usize) -> f64 {
        self.traffic(arm, MEMORIES.len() - 1)
    }

    /// The squared deviations of all rewards, and their number.
    #[inline]
    pub fn spread(&self) -> (f64, f64) {
        let start = (self.evidence.deviations, self.evidence.count);
        let add = |(deviations, count), tally: &Tally| {
            let more = self.missing.map_or(tally.deviations(), |missing| tally.excess(missing).1);
            (deviations + more, count + tally.count)
        };
        self.period.iter().fold(start, add)
    }

    pub fn guesses(&self) -> usize {
        guesses(self.missing)
    }

    #[inline(always)]
    fn later_over_earlier(&self, one: usize, other: usize, guess: usize) -> Comparison {
        let place = (pair_count(one) + other) * self.guesses() + guess;
        let mut pair = self.evidence.pairs.get(place).copied().unwrap_or_default();
        let tallies = [&self.period[one], &self.period[other]];
        match self.missing {
            None => pair.add_reported(tallies[0], tallies[1]),
            Some(missing) => {
                // Rewards can arrive in a period without selections.
                let scale = self.scales[guess].max(f64::EPSILON);
                let traffic = [one, other].map(|arm| scale * self.traffic(arm, guess));
                pair.add_sparse(tallies, traffic, missing, self.reported);
            }
        }
        pair
    }

    /// Arm `one` over arm `other`, under one guess at the lag. The first guess is that there is none.
    #[inline(always)]
    pub fn comparison(&self, one: usize, other: usize, guess: usize) -> Comparison {
        let pair = self.later_over_earlier(one.max(other), one.min(other), guess);
        let ([leads, both, weights], sign) = (pair.products, if one > other { 1.0 } else { -1.0 });
        Comparison { lead: sign * pair.lead, products: [leads, sign * both, weights], ..pair }
    }
}
