//! Eight runs, one in each lane, and the steps of their round.

use std::array::from_fn;

use fearless_simd::{dispatch, prelude::*};

use super::instances::Instances;
use super::pick;
use super::rules::{LaneRule, Terms};
use crate::engine::feedback::Queue;
use crate::engine::recorder::Recorder;
use crate::engine::{Mode, RunConfig, RunState};
use crate::error::Result;
use crate::law::MOST_TERMS;
use crate::math::{Aligned, Column, Lanes, Vector, WIDTH, aligned, simd_level};
use crate::random::{EightRuns, RunStreams, Vectors};
use crate::rule::columns::ArmColumns;
use crate::rule::joint::Pick;
use crate::rule::{Arm, Requirements};

/// A round's arm, reward and chance.
type Pull = [[f64; WIDTH]; 3];

#[repr(C, align(64))]
pub struct Group<'a, 'b, R> {
    /// This round's, as far as its steps have come.
    pull: Pull,
    /// The pulls and the sum of its arm.
    statistics: [[f64; WIDTH]; 2],
    regret: [f64; WIDTH],
    streams: RunStreams,
    rule: &'a R,
    needs: Requirements,
    recorders: Vec<Recorder<'b>>,
    instances: Instances,
    round: u64,
    /// The last round in which an arm can be owed a first pull or wait for its reward.
    opening_end: u64,
    columns: ArmColumns,
    terms: Aligned<Terms>,
    sums: Column,
    /// Pulls, whether their rewards have arrived or not. Kept only where that differs.
    played: Option<Column>,
    queue: Option<Queue<Pull>>,
}

impl<'a, 'b, R: LaneRule> Group<'a, 'b, R> {
    /// A group without runs.
    pub fn new(config: &RunConfig, rule: &'a R) -> Self {
        let (arms, instances) = (config.bandit.arms(), Instances::new(config, &[0]));
        let first_pulls = config.needs.first_pulls as u64 * arms as u64;
        let waits = config.feedback.batch + config.feedback.delay - 1;
        Self {
            pull: Pull::default(),
            statistics: Default::default(),
            regret: [0.0; WIDTH],
            streams: RunStreams::new(config.seed),
            rule,
            needs: config.needs,
            recorders: Vec::with_capacity(WIDTH),
            round: 0,
            opening_end: if first_pulls > 0 {
                config.first_round() + first_pulls + waits
            } else {
                0
            },
            columns: ArmColumns::new(arms * WIDTH),
            terms: aligned(std::iter::repeat_n(Terms::default(), arms)),
            sums: instances.sums.clone(),
            played: (!config.feedback.is_immediate()).then(|| instances.pulls.clone()),
            queue: None,
            instances,
        }
    }

    /// Starts up to eight consecutive runs.
    pub fn load(&mut self, config: &RunConfig, recorders: impl Iterator<Item = Recorder<'b>>) {
        self.recorders.extend(recorders);
        for recorder in &mut self.recorders {
            recorder.start_after(config.first_round());
            recorder.enter(Mode::Lanes);
        }
        self.streams.start(self.recorders[0].run);
        if config.bandit.has_instances() {
            let runs: Vec<u64> = self.recorders.iter().map(|recorder| recorder.run).collect();
            self.instances = Instances::new(config, &runs);
        }
        (self.round, self.regret) = (config.first_round(), [0.0; WIDTH]);
        self.columns.clear();
        self.columns.weighted_sums.fill(0.0);
        self.columns.pulls.copy_from_slice(&self.instances.pulls);
        self.sums.copy_from_slice(&self.instances.sums);
        if let Some(played) = &mut self.played {
            played.copy_from_slice(&self.instances.pulls);
            self.queue = Some(Queue::new(config.feedback, self.round));
        }
        dispatch!(simd_level(), simd => self.refresh_all(simd));
    }

    pub fn report(&mut self) -> Result<()> {
        self.recorders.iter_mut().try_for_each(Recorder::report)
    }

    /// Gives up the runs, and returns those that have rounds left.
    pub fn unload(&mut self) -> Vec<RunState<'b>> {
        let (mut states, mut recorders) = (Vec::new(), std::mem::take(&mut self.recorders));
        for (lane, mut recorder) in recorders.drain(..).enumerate() {
            let pulls = self.played().chunks.iter().zip(self.instances.pulls.chunks.iter());
            recorder.add_pulls(pulls.map(|(now, then)| now[lane] - then[lane]));
            if recorder.rounds_left() > 0 {
                recorder.enter(Mode::Rounds);
                states.push(self.state_of(lane, recorder));
            } else {
                let totals = self.sums.chunks.iter().zip(self.columns.pulls.chunks.iter());
                recorder.recommend(totals.map(|(sums, pulls)| sums[lane] / pulls[lane]));
            }
        }
        self.recorders = recorders;
        states
    }

    #[inline(always)]
    fn played(&self) -> &Column {
        self.played.as_ref().unwrap_or(&self.columns.pulls)
    }

    fn state_of(&self, lane: usize, recorder: Recorder<'b>) -> RunState<'b> {
        let columns = [&self.columns.pulls, &self.sums, &self.columns.weighted_sums];
        let numbers = |arm: usize| columns.map(|column| column.chunks[arm][lane]);
        let arms = (0..self.terms.len()).map(numbers).map(|[pulls, sum, own]| Arm {
            pulls,
            sum,
            own: Some(own),
        });
        RunState { recorder, arms: arms.collect() }
    }

    /// An arm that waits for its first rewards gets harmless terms, and is masked when it counts.
    #[inline(always)]
    fn terms_of<S: Simd>(&self, arm: Vector<S>, pulls: Vector<S>, sum: Vector<S>) -> Terms {
        let waits = pulls.simd_lt(self.needs.first_pulls);
        self.rule.terms(
            arm,
            waits.select(arm.constant(2.0), pulls),
            waits.select(arm.constant(1.0), sum),
        )
    }

    #[inline(always)]
    fn refresh_all<S: Simd>(&mut self, simd: S) {
        for arm in 0..self.sums.chunks.len() {
            let (pulls, sum) = (self.columns.pulls.vector(simd, arm), self.sums.vector(simd, arm));
            if R::TERMS > 0 {
                self.terms[arm] = self.terms_of(pulls.constant(arm as f64), pulls, sum);
            } else {
                self.columns.means.chunks[arm] =
                    *pulls.if_below(0.5, pulls.constant(f64::NEG_INFINITY), sum / pulls);
            }
        }
    }

    /// Begins a round. The opening and the mixing are those of [`crate::choose::Opening`].
    #[inline(always)]
    pub fn choose<S: Simd>(&mut self, simd: S) {
        self.round += 1;
        let noise = &mut EightRuns(simd, &mut self.streams);
        let (opens, first_pulls) = (self.round <= self.opening_end, self.needs.first_pulls);
        let mixing = self.needs.mixing.at(self.round as i64 as f64);
        if mixing >= 1.0 && !opens {
            return self.pull[0] = *(noise.uniform() * self.sums.chunks.len() as f64).floor();
        }
        self.rule.values(simd, &mut self.columns, &self.terms, self.round, noise);
        self.columns.changed = 0..0;
        if opens && R::TERMS > 0 {
            for (arm, values) in self.columns.values.chunks.iter_mut().enumerate() {
                let (pulls, value) =
                    (self.columns.pulls.vector(simd, arm), Vector::simd_from(simd, *values));
                *values = *pulls.if_below(first_pulls, value.constant(f64::NEG_INFINITY), value);
            }
        }
        let uniform = noise.uniform();
        let mut arm = match R::PICK {
            Pick::Largest => pick::largest(&self.columns.values, uniform),
            Pick::InProportion => pick::in_proportion(&self.columns.values, uniform),
        };
        if opens || mixing > 0.0 {
            let drawn = (noise.uniform() * self.sums.chunks.len() as f64).floor();
            arm = noise.uniform().if_below(mixing, drawn, arm);
            if opens {
                arm =
                    pick::gather([&self.columns.pulls], drawn)[0].if_below(first_pulls, drawn, arm);
                let (least_played, fewest) =
                    pick::smallest(self.played.as_ref().unwrap_or(&self.columns.pulls), uniform);
                arm = fewest.if_below(first_pulls, least_played, arm);
            }
        }
        self.pull[0] = *arm;
    }

    /// Draws the round's reward and books its regret, in the recorders too if one is due or `settles`.
    #[inline(always)]
    pub fn pull<S: Simd>(&mut self, simd: S, settles: bool) {
        let (arm, mut place) = (Vector::simd_from(simd, self.pull[0]), Vector::splat(simd, 0.0));
        for played in self.played.as_mut().map_or(&mut [][..], |played| &mut *played.chunks) {
            let before = Vector::simd_from(simd, *played);
            *played = *arm.simd_eq(place).select(before + 1.0, before);
            place += 1.0;
        }
        let [mean, pulls, sum] =
            pick::gather([&self.instances.means, &self.columns.pulls, &self.sums], arm);
        self.pull[1] = *self.instances.draw(arm, mean, &mut EightRuns(simd, &mut self.streams));
        self.statistics = [*pulls, *sum];
        if R::WEIGHS_REWARDS {
            self.pull[2] = *pick::gather([&self.columns.values], arm)[0];
        }
        let gap = Vector::simd_from(simd, self.instances.best) - mean;
        self.regret = *(Vector::simd_from(simd, self.regret) + gap);
        if settles || self.round >= self.recorders[0].next_checkpoint {
            for (recorder, &regret) in self.recorders.iter_mut().zip(&self.regret) {
                recorder.reach(self.round, regret);
            }
        }
    }

    /// Sends the round's reward on its way, and shows the policy those that are due.
    #[inline(always)]
    pub fn feed<S: Simd>(&mut self, simd: S) {
        let due = self.queue.as_mut().map_or(1, |queue| queue.push(self.round, self.pull));
        for _ in 0..due {
            let [arm, reward, chance] =
                self.queue.as_mut().and_then(Queue::pop).unwrap_or(self.pull);
            self.deliver(
                Vector::simd_from(simd, arm),
                reward.simd_into(simd),
                chance.simd_into(simd),
            );
        }
    }

    #[inline(always)]
    fn deliver<S: Simd>(&mut self, arm: Vector<S>, reward: Vector<S>, chance: Vector<S>) {
        if R::WEIGHS_REWARDS {
            self.rule.weigh(&mut self.columns, arm, reward, chance, self.round);
        }
        let [pulls, sum] = match self.queue {
            Some(_) => pick::gather([&self.columns.pulls, &self.sums], arm),
            None => {
                [self.statistics[0].simd_into(arm.simd), self.statistics[1].simd_into(arm.simd)]
            }
        };
        let (pulls, sum) = (pulls + 1.0, sum + reward);
        let (terms, mut place) = (self.terms_of(arm, pulls, sum), arm.constant(0.0));
        let mean = if R::TERMS == 0 { sum / pulls } else { sum };
        self.columns.changed = 0..if R::WEIGHS_REWARDS { 0 } else { self.terms.len() };
        let varies: [bool; MOST_TERMS] = from_fn(
            #[inline(always)]
            |term| self.rule.varies(term),
        );
        let ArmColumns { pulls: all_pulls, means, .. } = &mut self.columns;
        if self.terms.len() > pick::FEW_ARMS {
            pick::scatter(&mut all_pulls.chunks, 1, arm, *pulls);
            pick::scatter(&mut self.sums.chunks, 1, arm, *sum);
            if R::TERMS == 0 {
                pick::scatter(&mut means.chunks, 1, arm, *mean);
            }
            for (term, &new) in terms[..R::TERMS].iter().enumerate() {
                if varies[term] {
                    pick::scatter(&mut self.terms.as_flattened_mut()[term..], MOST_TERMS, arm, new);
                }
            }
            return;
        }
        let statistics = all_pulls
            .chunks
            .iter_mut()
            .zip(self.sums.chunks.iter_mut())
            .zip(means.chunks.iter_mut());
        for (((own_pulls, own_sum), own_mean), own_terms) in statistics.zip(self.terms.iter_mut()) {
            let played = arm.simd_eq(place);
            pick::put(played, pulls, own_pulls);
            pick::put(played, sum, own_sum);
            if R::TERMS == 0 {
                pick::put(played, mean, own_mean);
            }
            for term in 0..R::TERMS {
                if varies[term] {
                    pick::put(played, terms[term].simd_into(arm.simd), &mut own_terms[term]);
                }
            }
            place += 1.0;
        }
    }
}
