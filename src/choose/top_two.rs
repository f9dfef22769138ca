//! Playing another rule's choice, or the arm that is the hardest to tell from it.

use super::boxed::{Boxed, BoxedRule};
use super::{Best, Chooser, chances_of};
use crate::cost;
use crate::error::Result;
use crate::math::{Divergence, ln};
use crate::random::Stream;
use crate::rule::Arm;
use crate::rule::joint::Pick;
use crate::verdict::transport_cost;

pub struct TopTwo {
    inner: Box<dyn BoxedRule>,
    share: f64,
    family: Divergence,
    first_pulls: f64,
    /// For each arm, the logarithm of its pulls.
    penalties: Vec<f64>,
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
        Self { inner, share, family, first_pulls, penalties: vec![0.0; arms] }
    }

    /// The challenger is the rival for which this is largest. The leader is its own last resort.
    #[inline(always)]
    fn threat(&self, arms: &[Arm], leader: usize, rival: usize) -> f64 {
        if rival == leader {
            return f64::MIN;
        }
        let evidence = transport_cost(self.family, &arms[leader], &arms[rival]);
        -(evidence.min(0.5 * f64::MAX) + self.penalties[rival])
    }

    #[inline(always)]
    fn follow(
        &self,
        arms: &[Arm],
        leader: usize,
        among: impl Iterator<Item = usize>,
        stream: &mut Stream,
    ) -> usize {
        if stream.uniform() < self.share {
            return leader;
        }
        let mut best = Best::above(f64::NEG_INFINITY);
        among.for_each(|rival| best.offer(rival, self.threat(arms, leader, rival), stream));
        best.winner()
    }

    /// The chances of `among`, from those of being the leader.
    fn spread(&self, arms: &[Arm], among: &[usize], leads: &[f64]) -> Vec<f64> {
        let mut chances = Vec::from_iter(leads.iter().map(|lead| self.share * lead));
        for (&leader, &lead) in among.iter().zip(leads).filter(|(_, lead)| **lead > 0.0) {
            let threats = among.iter().map(|&rival| self.threat(arms, leader, rival));
            let challenges = chances_of(Pick::Largest, threats.collect());
            for (chance, challenge) in chances.iter_mut().zip(challenges) {
                *chance += (1.0 - self.share) * lead * challenge;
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
        let ready = (0..arms.len()).filter(|&arm| arms[arm].pulls >= self.first_pulls);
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
