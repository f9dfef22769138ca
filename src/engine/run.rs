//! One run on a stationary bandit, which can play an arm for many rounds at the cost of one.

use super::batches::WholeBatches;
use super::feedback::Line;
use super::recorder::Recorder;
use super::{Mode, RunConfig, RunState, look_ahead};
use crate::bandit::reward::{Reward, best_mean};
use crate::choose::Chooser;
use crate::error::Result;
use crate::random::{NEVER, Purpose, Stream, mean_wait, whole_rounds};
use crate::rule::{Arm, Centring, Mixing, Requirements, Statistic, WindowBounds};

/// A run's reward distributions as the policy will see them.
pub struct Stationary {
    pub rewards: Vec<Reward>,
    pub gaps: Vec<f64>,
    /// The best of their means.
    pub best: f64,
}

impl Stationary {
    /// Gaussian rewards are centred on the best mean where the policy cannot tell, so that
    /// sums keep their digits over 10^15 pulls.
    pub fn new(rewards: &[Reward], requirements: &Requirements) -> Self {
        let best = best_mean(rewards);
        let as_seen = |reward: &Reward| match *reward {
            Reward::Gaussian { mean, sigma } if requirements.centring == Centring::Anywhere => {
                Reward::Gaussian { mean: mean - best, sigma }
            }
            _ if requirements.binarise => Reward::Bernoulli { mean: reward.mean() },
            _ => reward.clone(),
        };
        let gaps = rewards.iter().map(|reward| best - reward.mean()).collect();
        let rewards: Vec<Reward> = rewards.iter().map(as_seen).collect();
        Self { best: best_mean(&rewards), gaps, rewards }
    }
}

/// Rounds to come, and what can happen to the leader's statistics in them.
#[derive(Clone, Copy)]
pub struct Window {
    pub rounds: u64,
    pub bounds: WindowBounds,
    /// No reward arrives before the window's last choice, so the bounds are exact.
    pub frozen: bool,
}

pub struct Run<'a, S = ()> {
    pub recorder: Recorder<'a>,
    pub arms: Vec<Arm<S>>,
    pub stream: Stream,
    pub bandit: Stationary,
    line: Option<Line>,
    /// Set where a whole batch can be cheaper than its rounds.
    pub whole_batches: Option<WholeBatches>,
    mixing: Mixing,
    /// The next round that goes to a uniformly random arm.
    next_mixed: u64,
    /// The last chance of mixing, and the mean wait for it.
    mixing_wait: (f64, f64),
}

impl<'a, S: Statistic> Run<'a, S> {
    pub fn new(config: &RunConfig, state: RunState<'a>) -> Self {
        let (recorder, arms) = state.split();
        let late = !config.feedback.is_immediate();
        Self {
            stream: Stream::new(config.seed, recorder.run, Purpose::Play),
            bandit: config.stationary(recorder.run),
            line: late.then(|| Line::new(config.feedback, arms.len(), recorder.round)),
            whole_batches: None,
            mixing: config.needs.mixing,
            next_mixed: NEVER,
            mixing_wait: (0.0, f64::INFINITY),
            recorder,
            arms,
        }
    }

    /// The round about to be played, counted from 1.
    #[inline(always)]
    pub fn next_round(&self) -> u64 {
        self.recorder.round + 1
    }

    /// Finds the first mixed round after `round`. A chance that falls is thinned from its bound.
    pub fn schedule_mixing(&mut self, mut round: u64) {
        loop {
            let bound = self.mixing.at((round + 1) as f64);
            // A chance that stays needs its logarithm only once.
            if bound != self.mixing_wait.0 {
                self.mixing_wait = (bound, mean_wait(bound));
            }
            round += 1 + whole_rounds(self.stream.exponential() * self.mixing_wait.1);
            let chance = self.mixing.at(round as f64);
            if round >= NEVER || chance == bound || self.stream.uniform() * bound < chance {
                return self.next_mixed = round;
            }
        }
    }

    /// The next round's arm, if it is a mixed round.
    #[inline(always)]
    pub fn mixed_arm(&mut self) -> Option<usize> {
        (self.next_round() == self.next_mixed).then(|| {
            self.schedule_mixing(self.next_mixed);
            self.stream.below(self.arms.len())
        })
    }

    /// The same, provided that the round is within the horizon and no later than `last`.
    #[inline(always)]
    pub fn mixed_arm_before(&mut self, last: u64) -> Option<usize> {
        if self.recorder.round < last.min(self.recorder.horizon) { self.mixed_arm() } else { None }
    }

    /// How long the rule decides, with every other arm's statistics as they are, if `leader` is played.
    #[inline(always)]
    pub fn open_rounds(&self, leader: usize) -> u64 {
        let (round, open) = (self.recorder.round, self.unmixed_rounds());
        self.line.as_ref().map_or(open, |line| open.min(line.rounds_until_rival(leader, round)))
    }

    /// The rounds before the horizon or the next mixed round.
    #[inline(always)]
    pub fn unmixed_rounds(&self) -> u64 {
        self.recorder.horizon.min(self.next_mixed - 1) - self.recorder.round
    }

    /// The rounds in which no statistics change.
    pub fn frozen_rounds(&self) -> u64 {
        self.line.as_ref().map_or(1, |line| line.frozen_rounds(self.recorder.round))
    }

    /// A window of up to `rounds` rounds. One shorter than a batch stops at the batch's end.
    pub fn window(&self, leader: usize, rounds: u64) -> Window {
        let Arm { pulls, sum, .. } = self.arms[leader];
        let (batch, ripe) =
            self.line.as_ref().map_or((1, 0), |line| (line.batch(), line.ripe(leader)));
        let unbounded =
            !Arm::<S>::IS_TOTALS || matches!(self.bandit.rewards[leader], Reward::Sampled { .. });
        if rounds < batch || rounds <= self.frozen_rounds() || unbounded {
            let bounds = WindowBounds { least_mean: sum / pulls, most_pulls: pulls };
            return Window { rounds: rounds.min(self.frozen_rounds()), bounds, frozen: true };
        }
        let more = (rounds - 1 + ripe) as f64;
        let least_mean = self.bandit.rewards[leader].least_mean(pulls, sum, more);
        Window {
            rounds,
            bounds: WindowBounds { least_mean, most_pulls: pulls + more },
            frozen: false,
        }
    }

    /// Plays `arm` for `count` ≥ 1 rounds, and calls `changed` for each arm whose rewards arrive.
    #[inline(always)]
    pub fn pull(&mut self, arm: usize, count: u64, mut changed: impl FnMut(&[Arm<S>], usize)) {
        self.recorder.record(arm, count, self.bandit.gaps[arm]);
        let Self { arms, stream, bandit, .. } = self;
        let Some(line) = &mut self.line else {
            deliver(&mut arms[arm], &bandit.rewards[arm], count, stream);
            return changed(arms, arm);
        };
        line.push(
            arm,
            count,
            self.recorder.round,
            #[inline(always)]
            |arm, count| {
                deliver(&mut arms[arm], &bandit.rewards[arm], count, stream);
                changed(arms, arm);
            },
        );
    }

    /// The same for any `count`, zero too. Gaussian rewards then need no unpredictable branch.
    #[inline(always)]
    pub fn pull_any(&mut self, arm: usize, count: u64, mut changed: impl FnMut(&[Arm<S>], usize)) {
        if let (None, reward @ Reward::Gaussian { .. }) = (&self.line, &self.bandit.rewards[arm])
            && Arm::<S>::IS_TOTALS
        {
            self.recorder.record(arm, count, self.bandit.gaps[arm]);
            let count = count as i64 as f64;
            self.arms[arm].add(count, reward.sum(count, &mut self.stream));
            changed(&self.arms, arm);
        } else if count > 0 {
            self.pull_apart(arm, count, &mut changed);
        }
    }

    #[inline(never)]
    fn pull_apart(&mut self, arm: usize, count: u64, changed: &mut impl FnMut(&[Arm<S>], usize)) {
        self.pull(arm, count, changed);
    }

    /// The rounds up to the next change in when rewards arrive, and whether to draw them at once.
    pub fn next_stretch(&self) -> Option<(u64, bool)> {
        let whole = self.whole_batches?;
        let rounds =
            self.line.as_ref()?.alike_rounds(self.recorder.round).min(self.recorder.rounds_left());
        Some((rounds, rounds > 0 && whole.pays(&self.recorder, rounds)))
    }

    /// Rough nanoseconds a round without skipping, given those of a single one.
    pub fn unskipped_cost(&self, single: f64) -> f64 {
        let Some((whole, line)) = self.whole_batches.zip(self.line.as_ref()) else { return single };
        single.min(whole.cost(&self.recorder, line.batch()))
    }

    /// Plays the rounds of [`Self::next_stretch`] in one draw.
    pub fn pull_whole(
        &mut self,
        chooser: &mut impl Chooser<Statistic = S>,
        rounds: u64,
    ) -> Result<()> {
        let Self {
            arms,
            stream,
            bandit,
            recorder,
            line: Some(line),
            whole_batches: Some(whole),
            ..
        } = self
        else {
            return Ok(());
        };
        let counts = whole.draw(chooser, arms, rounds, stream)?;
        line.push_all(&counts, recorder.round, |arm, count| {
            deliver(&mut arms[arm], &bandit.rewards[arm], count, stream);
            chooser.refresh(arms, arm);
        });
        recorder.enter(Mode::Batch);
        recorder.record_shuffled(&counts, &bandit.gaps);
        self.schedule_mixing(self.recorder.round);
        self.recorder.report()
    }

    /// Whether rewards reach the policy at once.
    pub fn is_prompt(&self) -> bool {
        self.line.is_none()
    }

    /// Whether the rule decides every round, and rewards are prompt and cheap to draw in vain.
    pub fn can_look_ahead(&self) -> bool {
        Arm::<S>::IS_TOTALS
            && self.next_mixed >= NEVER
            && self.walks(0)
            && self.arms.len() <= look_ahead::MOST_ARMS
    }

    /// Plays `arm` for `count` rounds, whose rewards were drawn in advance and bring its sum to `sum`.
    #[inline(always)]
    pub fn pull_to(&mut self, arm: usize, count: usize, sum: f64) {
        self.recorder.record(arm, count as u64, self.bandit.gaps[arm]);
        let arm = &mut self.arms[arm];
        (arm.pulls, arm.sum) = (arm.pulls + count as u32 as f64, sum);
    }

    /// Under a delay alone: the arm whose rewards arrive in the next rounds, and for how many.
    #[inline(always)]
    pub fn arriving(&self) -> Option<(usize, u64)> {
        self.line.as_ref()?.arriving()
    }

    /// Plays `leader` for up to `rounds` of those rounds, until a reward leaves `arm` in a state that
    /// `holds` refuses. Returns whether none did.
    #[inline(always)]
    pub fn pull_watching(
        &mut self,
        leader: usize,
        arm: usize,
        rounds: u64,
        holds: impl Fn(&Arm<S>) -> bool,
    ) -> bool {
        let (mut state, mut played, mut held) = (self.arms[arm], 0, true);
        while held && played < rounds {
            deliver(&mut state, &self.bandit.rewards[arm], 1, &mut self.stream);
            (played, held) = (played + 1, holds(&state));
        }
        self.arms[arm] = state;
        self.recorder.record(leader, played, self.bandit.gaps[leader]);
        if let Some(line) = &mut self.line {
            line.push(leader, played, self.recorder.round, |_, _| ());
        }
        held
    }

    /// The statistics that the leader would have after each of its next rewards, if they come at once.
    #[inline(always)]
    pub fn foresee<const N: usize>(&mut self, leader: usize, states: &mut [Arm<S>; N]) {
        let (mut arm, reward) = (self.arms[leader], &self.bandit.rewards[leader]);
        for (state, reward) in states.iter_mut().zip(reward.draw_many::<N>(&mut self.stream)) {
            arm.observe(reward);
            *state = arm;
        }
    }

    /// Plays the leader for `count` rounds, to a state that [`Self::foresee`] gave.
    #[inline(always)]
    pub fn fulfil(&mut self, leader: usize, count: u64, state: Arm<S>) {
        self.recorder.record(leader, count, self.bandit.gaps[leader]);
        self.arms[leader] = state;
    }

    /// Whether [`Self::pull_while_above`] can be used on `leader`.
    pub fn walks(&self, leader: usize) -> bool {
        self.line.is_none() && !matches!(self.bandit.rewards[leader], Reward::Sampled { .. })
    }

    /// Plays `leader` for up to `rounds` rounds, in all of which its mean has fallen by less than
    /// `margin` when it is chosen, the first apart. Returns the rounds played, at least one.
    pub fn pull_while_above(&mut self, leader: usize, margin: f64, rounds: u64) -> u64 {
        let arm = &mut self.arms[leader];
        let (floor, height) = (arm.mean() - margin, arm.pulls * margin);
        let (taken, sum) = self.bandit.rewards[leader].draw_while_above(
            height,
            floor,
            rounds as f64,
            &mut self.stream,
        );
        arm.add(taken, sum);
        self.recorder.record(leader, taken as u64, self.bandit.gaps[leader]);
        taken as u64
    }
}

#[inline(always)]
fn deliver<S: Statistic>(arm: &mut Arm<S>, reward: &Reward, count: u64, stream: &mut Stream) {
    if count == 1 {
        arm.observe(reward.draw(stream));
    } else if Arm::<S>::IS_TOTALS {
        let count = count as i64 as f64;
        arm.add(count, sum_apart(reward, count, stream));
    } else {
        (0..count).for_each(|_| arm.observe(reward.draw(stream)));
    }
}

#[inline(never)]
fn sum_apart(reward: &Reward, count: f64, stream: &mut Stream) -> f64 {
    reward.sum(count, stream)
}
