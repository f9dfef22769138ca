//! Playing another rule's choice, or an arm that is hard to tell from it.
//!
//! Always taking the hardest would leave a batch with only two arms, and so waste the leader's rewards
//! on one comparison.

use fearless_simd::{dispatch, prelude::*};

use super::boxed::{Boxed, BoxedRule};
use super::{Best, Chooser, in_proportion};
use crate::cost;
use crate::error::Result;
use crate::math::{Column, Divergence, Lanes, Vector, WIDTH, exp, lane_numbers, simd_level};
use crate::random::Stream;
use crate::rule::Arm;
use crate::verdict::transport_cost;

/// An arm without rewards counts as having this many, so that it is the likeliest challenger.
const UNPLAYED_PULLS: f64 = 1.0 / std::f64::consts::E;

pub struct TopTwo {
    inner: Box<dyn BoxedRule>,
    share: f64,
    family: Divergence,
    first_pulls: f64,
    pulls: Column,
    means: Column,
    /// 0 for an arm that has had its first pulls, and −∞ for any other and in the padding.
    ready: Column,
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
        let (zeros, ready) = (Column::filled(arms, 0.0), Column::filled(arms, f64::NEG_INFINITY));
        let (pulls, means) = (zeros.clone(), zeros.clone());
        Self { inner, share, family, first_pulls, pulls, means, ready, weights: zeros }
    }

    /// Sets each arm's weight as the challenger of `leader`, in proportion to e^−Z/n. Without a rival,
    /// the leader challenges itself. `among` is 0 for the arms that take part, and otherwise −∞.
    #[inline(always)]
    fn weigh_rivals(&mut self, leader: usize, among: Option<&Column>) {
        let Self { family, pulls, means, ready, weights, .. } = self;
        dispatch!(simd_level(), simd => {
            let own = (Vector::splat(simd, pulls[leader]), Vector::splat(simd, means[leader]));
            let mut top = Vector::splat(simd, f64::MIN);
            for (chunk, weights) in weights.chunks.iter_mut().enumerate() {
                let rivals = (pulls.vector(simd, chunk), means.vector(simd, chunk));
                let evidence = transport_cost(*family, own, rivals).at_most(1e300);
                let evidence = (own.0 * rivals.0).if_below(1.0, evidence.constant(0.0), evidence);
                let is_leader = (lane_numbers(simd) + (chunk * WIDTH) as f64).simd_eq(leader as f64);
                let exponent = among.unwrap_or(ready).vector(simd, chunk) - evidence;
                let exponent = is_leader.select(exponent.constant(f64::MIN), exponent);
                (*weights, top) = (*exponent, top.max(exponent));
            }
            let top = top.reduce_max();
            for (weights, &pulls) in weights.chunks.iter_mut().zip(pulls.chunks.iter()) {
                let pulls = Vector::simd_from(simd, pulls).at_least(UNPLAYED_PULLS);
                *weights = *(exp(Vector::simd_from(simd, *weights) - top) / pulls);
            }
        });
    }

    #[inline(always)]
    fn follow(&mut self, leader: usize, among: Option<&Column>, stream: &mut Stream) -> usize {
        if stream.uniform() < self.share {
            return leader;
        }
        self.weigh_rivals(leader, among);
        in_proportion(&self.weights, stream)
    }

    fn marked(&self, among: &[usize]) -> Column {
        let mut marks = Column::filled(self.ready.len(), f64::NEG_INFINITY);
        among.iter().for_each(|&arm| marks[arm] = 0.0);
        marks
    }

    /// The chances of `among`, from those of being the leader.
    fn spread(&mut self, among: &[usize], leads: &[f64]) -> Vec<f64> {
        let marks = self.marked(among);
        let mut chances = Vec::from_iter(leads.iter().map(|lead| self.share * lead));
        for (&leader, &lead) in among.iter().zip(leads).filter(|(_, lead)| **lead > 0.0) {
            self.weigh_rivals(leader, Some(&marks));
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
        let Arm { pulls, sum, .. } = arms[index];
        (self.pulls[index], self.means[index]) = (pulls, sum / pulls.max(1.0));
        self.ready[index] = if pulls >= self.first_pulls { 0.0 } else { f64::NEG_INFINITY };
    }

    #[inline(always)]
    fn choose(&mut self, _: &[Arm], round: u64, stream: &mut Stream) -> usize {
        let (leader, _) = self.inner.choose(round, stream);
        self.follow(leader, None, stream)
    }

    fn batch_costs(&self, arms: usize) -> Option<(f64, f64)> {
        let (round, chances) = self.inner.batch_costs(arms)?;
        Some((round + cost::challenger(arms), chances + arms as f64 * cost::challenger(arms)))
    }

    fn standing_chances(&mut self, _: &[Arm], among: &[usize]) -> Result<Vec<f64>> {
        let leads = self.inner.standing_chances(among)?;
        Ok(self.spread(among, &leads))
    }
}

impl BoxedRule for Boxed<TopTwo, ()> {
    /// Its own choice comes first, and the other arms follow in the inner rule's order.
    fn keys(&mut self, among: &[usize], round: u64, stream: &mut Stream) -> Vec<f64> {
        let mut keys = self.chooser.inner.keys(among, round, stream);
        let mut best = Best::above(f64::NEG_INFINITY);
        among.iter().zip(&keys).for_each(|(&arm, key)| best.offer(arm, key.max(f64::MIN), stream));
        let marks = self.chooser.marked(among);
        let chosen = self.chooser.follow(best.winner(), Some(&marks), stream);
        for (key, &arm) in keys.iter_mut().zip(among) {
            *key = if arm == chosen { f64::INFINITY } else { key.min(f64::MAX) };
        }
        keys
    }

    fn chances(&mut self, among: &[usize], round: u64) -> Result<Vec<f64>> {
        let leads = self.chooser.inner.chances(among, round)?;
        Ok(self.chooser.spread(among, &leads))
    }
}
