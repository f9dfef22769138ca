//! Playing another rule's choice, or an arm that is hard to tell from it.
//!
//! Always taking the hardest would leave a batch with only two arms, and so waste the leader's rewards
//! on one comparison.

use fearless_simd::{dispatch, prelude::*};

use super::boxed::{Boxed, BoxedRule};
use super::{Best, Chooser, in_proportion};
use crate::cost;
use crate::error::Result;
use crate::math::{Column, Divergence, Vector, WIDTH, exp, ln, simd_level};
use crate::random::Stream;
use crate::rule::Arm;
use crate::verdict::transport_cost;

pub struct TopTwo {
    inner: Box<dyn BoxedRule>,
    share: f64,
    family: Divergence,
    first_pulls: f64,
    /// For each arm, the logarithm of its pulls.
    penalties: Vec<f64>,
    weights: Column,
}

impl TopTwo {
    /// `inner` reads only totals, and is built for so many `arms`.
    pub fn new(
        mut inner: Box<dyn BoxedRule>,
        share: f64,
        family: Divergence,
        first_pulls: f64,
        arms: usize,
    ) -> Self {
        inner.load(&vec![Arm::default(); arms], &[]);
        let (penalties, weights) = (vec![0.0; arms], Column::filled(arms, 0.0));
        Self { inner, share, family, first_pulls, penalties, weights }
    }

    /// Sets each arm's weight as the challenger of `leader`: e^−Z/n over the largest of those. Without
    /// a rival, the leader challenges itself.
    #[inline(always)]
    fn weigh_rivals(&mut self, arms: &[Arm], leader: usize, among: impl Iterator<Item = usize>) {
        self.weights.chunks.fill([f64::NEG_INFINITY; WIDTH]);
        let mut top = f64::MIN;
        for rival in among.filter(|&rival| rival != leader) {
            let evidence = transport_cost(self.family, &arms[leader], &arms[rival]);
            self.weights[rival] = -(evidence.min(1e300) + self.penalties[rival]);
            top = top.max(self.weights[rival]);
        }
        self.weights[leader] = f64::MIN;
        dispatch!(simd_level(), simd => for chunk in self.weights.chunks.iter_mut() {
            *chunk = *exp(Vector::simd_from(simd, *chunk) - top);
        });
    }

    #[inline(always)]
    fn follow(
        &mut self,
        arms: &[Arm],
        leader: usize,
        among: impl Iterator<Item = usize>,
        stream: &mut Stream,
    ) -> usize {
        if stream.uniform() < self.share {
            return leader;
        }
        self.weigh_rivals(arms, leader, among);
        in_proportion(&self.weights, stream)
    }

    /// The chances of `among`, from those of being the leader.
    fn spread(&mut self, arms: &[Arm], among: &[usize], leads: &[f64]) -> Vec<f64> {
        let mut chances = Vec::from_iter(leads.iter().map(|lead| self.share * lead));
        for (&leader, &lead) in among.iter().zip(leads).filter(|(_, lead)| **lead > 0.0) {
            self.weigh_rivals(arms, leader, among.iter().copied());
            let factor = (1.0 - self.share) * lead / self.weights.iter().sum::<f64>();
            for (chance, &rival) in chances.iter_mut().zip(among) {
                *chance += factor * self.weights[rival];
            }
        }
        chances
    }
}

impl Chooser for TopTwo {
    type Statistic = ();

    #[inline(always)]
    fn refresh(&mut self, arms: &[Arm], index: usize) {
        self.inner.refresh(index, arms[index], &[]);
        self.penalties[index] = if arms[index].pulls > 0.0 { ln(arms[index].pulls) } else { -1.0 };
    }

    #[inline(always)]
    fn choose(&mut self, arms: &[Arm], round: u64, stream: &mut Stream) -> usize {
        let (leader, _) = self.inner.choose(round, stream);
        let first_pulls = self.first_pulls;
        let ready = (0..arms.len()).filter(|&arm| arms[arm].pulls >= first_pulls);
        self.follow(arms, leader, ready, stream)
    }

    fn batch_costs(&self, arms: usize) -> Option<(f64, f64)> {
        let (round, chances) = self.inner.batch_costs(arms)?;
        Some((round + cost::challenger(arms), chances + arms as f64 * cost::challenger(arms)))
    }

    fn standing_chances(&mut self, arms: &[Arm], among: &[usize]) -> Result<Vec<f64>> {
        let leads = self.inner.standing_chances(among)?;
        Ok(self.spread(arms, among, &leads))
    }
}

impl BoxedRule for Boxed<TopTwo, ()> {
    /// Its own choice comes first, and the other arms follow in the inner rule's order.
    fn keys(&mut self, among: &[usize], round: u64, stream: &mut Stream) -> Vec<f64> {
        let mut keys = self.chooser.inner.keys(among, round, stream);
        let mut best = Best::above(f64::NEG_INFINITY);
        among.iter().zip(&keys).for_each(|(&arm, key)| best.offer(arm, key.max(f64::MIN), stream));
        let chosen = self.chooser.follow(&self.arms, best.winner(), among.iter().copied(), stream);
        for (key, &arm) in keys.iter_mut().zip(among) {
            *key = if arm == chosen { f64::INFINITY } else { key.min(f64::MAX) };
        }
        keys
    }

    fn chances(&mut self, among: &[usize], round: u64) -> Result<Vec<f64>> {
        let leads = self.chooser.inner.chances(among, round)?;
        Ok(self.chooser.spread(&self.arms, among, &leads))
    }
}
