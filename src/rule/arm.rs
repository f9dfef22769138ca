//! One arm's statistics, now and throughout a window.

use crate::math::Lanes;

/// What a rule knows about one arm.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Arm<S = ()> {
    /// Rewards received, a whole number.
    pub pulls: f64,
    /// Their sum.
    pub sum: f64,
    /// What else the rule keeps of them.
    pub own: S,
}

/// What a rule keeps of an arm's rewards beyond their number and sum.
///
/// With `()` it keeps nothing more, so many rewards can be drawn as one sum and the engine may jump.
/// Any other statistic is shown every reward singly, in the order of arrival.
pub trait Statistic: Copy + Default + Send + Sync + 'static {
    /// Takes in the next reward of an arm that has had `pulls` rewards of this `sum`.
    fn observe(&mut self, pulls: f64, sum: f64, reward: f64);

    /// All that it holds, for a live agent to keep and save.
    fn numbers(&mut self) -> &mut [f64];

    /// That of a new arm among `others`.
    fn joining(_others: &[Arm<Self>]) -> Self {
        Self::default()
    }
}

impl Statistic for () {
    #[inline(always)]
    fn observe(&mut self, _: f64, _: f64, _: f64) {}

    fn numbers(&mut self) -> &mut [f64] {
        &mut []
    }
}

/// The sum of the rewards' squared deviations from their mean (Welford 1962).
#[derive(Clone, Copy, Debug, Default)]
pub struct SquaredDeviations(pub f64);

impl Statistic for SquaredDeviations {
    #[inline(always)]
    fn observe(&mut self, pulls: f64, sum: f64, reward: f64) {
        let excess = reward * pulls - sum;
        self.0 += excess * excess / (pulls * (pulls + 1.0)).at_least(1.0);
    }

    fn numbers(&mut self) -> &mut [f64] {
        std::slice::from_mut(&mut self.0)
    }
}

impl Arm<SquaredDeviations> {
    /// The sample variance; 0 after one reward.
    #[inline(always)]
    pub fn variance(&self) -> f64 {
        self.own.0 / (self.pulls - 1.0).max(1.0)
    }
}

impl<S: Statistic> Arm<S> {
    /// Whether the pulls and the sum are all there is.
    pub(crate) const IS_TOTALS: bool = size_of::<S>() == 0;

    /// An arm with these totals, and with `numbers` as the first of its own.
    #[inline(always)]
    pub(crate) fn of(pulls: f64, sum: f64, numbers: &[f64]) -> Self {
        let mut own = S::default();
        own.numbers().iter_mut().zip(numbers).for_each(|(place, &number)| *place = number);
        Self { pulls, sum, own }
    }

    /// The mean reward; NaN before the first.
    #[inline(always)]
    pub fn mean(&self) -> f64 {
        self.sum / self.pulls
    }

    #[inline(always)]
    pub(crate) fn observe(&mut self, reward: f64) {
        self.own.observe(self.pulls, self.sum, reward);
        (self.pulls, self.sum) = (self.pulls + 1.0, self.sum + reward);
    }

    /// Adds `count` rewards that total `sum`.
    #[inline(always)]
    pub(crate) fn add(&mut self, count: f64, sum: f64) {
        assert!(Self::IS_TOTALS, "this rule's statistic needs each reward");
        (self.pulls, self.sum) = (self.pulls + count, self.sum + sum);
    }
}

/// Bounds on an arm's statistics throughout a window of rounds.
#[derive(Clone, Copy, Debug)]
pub struct WindowBounds {
    /// The mean stays at least this.
    pub least_mean: f64,
    /// The pulls stay at most this.
    pub most_pulls: f64,
}

impl WindowBounds {
    /// The least of (`total` + sum)/(`weight` + pulls), a mean shrunk towards a prior.
    #[inline(always)]
    pub fn least_shrunk_mean(&self, arm: &Arm, total: f64, weight: f64) -> f64 {
        let at = |pulls: f64| (total + pulls * self.least_mean) / (weight + pulls);
        at(arm.pulls).min(at(self.most_pulls))
    }
}
