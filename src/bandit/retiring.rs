//! Bernoulli items that retire and are replaced, as stories and advertisements are.

use crate::error::{Result, chance, require};
use crate::law::{Beta, Law};
use crate::random::{Stream, rounds_before};

/// A pool of items of which one, chosen uniformly, now and then makes way for a new one.
#[derive(Clone, Copy, Debug)]
pub struct Retiring {
    /// The number of items at any time.
    pub arms: usize,
    /// The chance, each round, that one retires.
    pub rate: f64,
    /// The (a, b) of the Beta distribution that items' means are drawn from.
    pub prior: (f64, f64),
    /// Retirements wait for the end of the next round that is a multiple of this.
    pub every: u64,
}

impl Retiring {
    pub(super) fn check(&self) -> Result<()> {
        let holds = [self.prior.0, self.prior.1].iter().all(|shape| (1e-6..=1e15).contains(shape));
        require(holds, "prior", "two positive numbers (1e-6 to 1e15)", self.prior)?;
        require(self.every > 0, "every", "at least 1", self.every)?;
        chance("rate", self.rate)
    }
}

/// The items of one run.
pub struct Items {
    pool: Retiring,
    means: Vec<f64>,
    best: f64,
    /// The round in which the next retirement is decided, and the one after which it happens.
    decided: u64,
    due: u64,
    stream: Stream,
}

impl Items {
    pub fn new(pool: Retiring, mut stream: Stream) -> Self {
        let prior = Beta::new(pool.prior.0, pool.prior.1);
        let means = (0..pool.arms).map(|_| prior.draw(&mut stream).min(1.0)).collect();
        let mut items = Self { pool, means, best: 0.0, decided: 0, due: 0, stream };
        items.schedule();
        items
    }

    fn schedule(&mut self) {
        self.best = self.means.iter().copied().fold(0.0, f64::max);
        self.decided += 1 + rounds_before(self.pool.rate, &mut self.stream);
        self.due = self.decided.div_ceil(self.pool.every).saturating_mul(self.pool.every);
    }

    /// Replaces an item that is due to go before `round`, and returns its place.
    #[inline(always)]
    pub fn replace(&mut self, round: u64) -> Option<usize> {
        (self.due < round).then(|| {
            let arm = self.stream.below(self.means.len());
            self.means[arm] =
                Beta::new(self.pool.prior.0, self.pool.prior.1).draw(&mut self.stream).min(1.0);
            self.schedule();
            arm
        })
    }

    /// The reward and the regret of playing `arm`.
    #[inline(always)]
    pub fn pull(&self, arm: usize, stream: &mut Stream) -> (f64, f64) {
        (f64::from(u8::from(stream.uniform() < self.means[arm])), self.best - self.means[arm])
    }
}
