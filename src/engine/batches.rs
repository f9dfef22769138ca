//! Whole batches in one draw.
//!
//! While no reward arrives every law stands still, so a batch's pulls are multinomial at the arms'
//! chances. That needs no leader, and so serves arms that are close or equal.

use super::feedback::Line;
use super::recorder::{Recorder, rounds_per_report};
use super::rounds::look;
use super::{Mode, RunConfig, RunState};
use crate::bandit::reward::Reward;
use crate::choose::{Arms, Chooser, Opening};
use crate::cost;
use crate::error::Result;
use crate::random::{Purpose, StandardGamma, Stream, binomial, multinomial};
use crate::rule::Requirements;
use crate::verdict::Tally;

/// Says where a whole batch is cheaper than its rounds, and draws it.
#[derive(Clone, Copy)]
pub struct WholeBatches {
    round_cost: f64,
    chances_cost: f64,
    needs: Requirements,
    arms: usize,
}

impl WholeBatches {
    /// None if the chooser's chances move within a batch, or if batches are too short.
    pub fn new<C: Chooser>(config: &RunConfig, chooser: &C) -> Option<Self> {
        let (arms, needs) = (config.bandit.arms(), config.needs);
        let stands = C::READS_TOTALS && needs.mixing.decay == f64::INFINITY;
        let (round_cost, chances_cost) = chooser.batch_costs(arms).filter(|_| stands)?;
        let pays = config.feedback.batch as f64 * round_cost > chances_cost;
        pays.then_some(Self { round_cost, chances_cost, needs, arms })
    }

    /// Rough nanoseconds a round, if so many are drawn at once from here.
    pub fn cost(&self, recorder: &Recorder, rounds: u64) -> f64 {
        let placing = cost::checkpoints_within(recorder.round, rounds, recorder.horizon, self.arms);
        (self.chances_cost + placing) / rounds as f64
    }

    pub fn pays(&self, recorder: &Recorder, rounds: u64) -> bool {
        self.cost(recorder, rounds) < self.round_cost
    }

    /// Each arm's pulls in so many rounds, none of which is a first pull that is owed.
    pub fn draw<C: Chooser>(
        &self,
        chooser: &mut C,
        arms: &Arms<C>,
        rounds: u64,
        stream: &mut Stream,
    ) -> Result<Vec<f64>> {
        let ready =
            Vec::from_iter((0..self.arms).filter(|&arm| arms[arm].pulls >= self.needs.first_pulls));
        let (mixing, mut weights) = (self.needs.mixing.chance, vec![1.0; self.arms]);
        if mixing < 1.0 && !ready.is_empty() {
            for (&arm, chance) in ready.iter().zip(chooser.standing_chances(arms, &ready)?) {
                weights[arm] = mixing + (1.0 - mixing) * ready.len() as f64 * chance;
            }
        }
        let mut counts = vec![0.0; self.arms];
        multinomial(rounds as f64, &weights, &mut counts, stream);
        Ok(counts)
    }
}

/// False if a referee must see every batch, or if a batch's mixed rounds alone, which cannot be
/// skipped, cost more than drawing it whole.
pub fn leaves_room_to_skip<C: Chooser>(config: &RunConfig, chooser: impl Fn() -> C) -> bool {
    let mixed_cost = config.needs.mixing.chance * config.feedback.batch as f64 * cost::JUMP;
    let may_be_dear =
        config.strategy.plans() && mixed_cost > cost::closed_form(config.bandit.arms());
    let whole = may_be_dear.then(|| WholeBatches::new(config, &chooser())).flatten();
    config.referee.is_none() && whole.is_none_or(|whole| mixed_cost < whole.chances_cost)
}

/// So many rewards, the number of them that are not zero, and their sum as the policy counts it.
/// The squares are left out unless `with_squares`.
fn draw_rewards(
    reward: &Reward,
    count: f64,
    (needs, with_squares): (&Requirements, bool),
    stream: &mut Stream,
) -> (Tally, f64, f64) {
    let (mut tally, mut successes, mut counted) = (Tally::default(), 0.0, 0.0);
    let mut add = |value: f64, times: f64, stream: &mut Stream| {
        tally.add(times, times * value, times * value * value);
        successes += times * f64::from(value != 0.0);
        counted += if needs.binarise { binomial(times, value, stream) } else { times * value };
    };
    match reward {
        Reward::Bernoulli { mean } => {
            let sum = binomial(count, *mean, stream);
            return (Tally { count, sum, squares: sum, ..Tally::default() }, sum, sum);
        }
        Reward::Gaussian { sigma, .. } if with_squares && count > 1.0 => {
            let (sum, half_square) =
                (reward.sum(count, stream), StandardGamma::new(0.5 * (count - 1.0)).draw(stream));
            let squares = 2.0 * sigma * sigma * half_square + sum * sum / count;
            return (Tally { count, sum, squares, ..Tally::default() }, count, sum);
        }
        Reward::Discrete(discrete) if discrete.is_quicker_by_value(count) => {
            discrete.each_value(count, stream, add);
        }
        _ if with_squares || needs.binarise => {
            (0..count as u64).for_each(|_| add(reward.draw(stream), 1.0, stream));
        }
        _ => {
            let sum = reward.sum(count, stream);
            return (Tally { count, sum, ..tally }, count, sum);
        }
    }
    (tally, successes, counted)
}

/// Plays a run under late feedback, batch by batch. Rewards are drawn as sums when they arrive.
pub fn play<C: Chooser>(config: &RunConfig, state: RunState, mut chooser: C) -> Result<()> {
    let (mut recorder, mut arms) = state.split::<C::Statistic>();
    let (bandit, needs, count) = (config.stationary(recorder.run), config.needs, arms.len());
    let stream = &mut Stream::new(config.seed, recorder.run, Purpose::Play);
    let mut opening = Opening::new(needs.first_pulls, count, |arm| arms[arm].pulls, stream);
    let mut line = Line::new(config.feedback, count, recorder.round);
    let (whole, mut referee) = (WholeBatches::new(config, &chooser), config.referee.cloned());
    let with_squares = referee.as_ref().is_some_and(|referee| referee.reads_squares());
    let (mut arrived, stretch) = (Vec::new(), rounds_per_report(count));
    chooser.refresh_all(&arms);
    while recorder.rounds_left() > 0 {
        let rounds = line.alike_rounds(recorder.round).min(recorder.rounds_left());
        let whole = whole.filter(|whole| whole.pays(&recorder, rounds));
        recorder.enter(if whole.is_some() { Mode::Batch } else { Mode::Rounds });
        if let Some(whole) = whole.filter(|_| !opening.owes()) {
            let counts = whole.draw(&mut chooser, &arms, rounds, stream)?;
            line.push_all(&counts, recorder.round, |arm, pulls| arrived.push((arm, pulls)));
            recorder.record_shuffled(&counts, &bandit.gaps);
        } else {
            for _ in 0..if whole.is_some() { 1 } else { rounds.min(stretch) } {
                let (round, waits) =
                    (recorder.round + 1, |arm: usize| arms[arm].pulls < needs.first_pulls);
                let opened =
                    opening.arm(needs.mixing.at(round as i64 as f64), count, waits, stream);
                let arm = opened.unwrap_or_else(|| chooser.choose(&arms, round, stream));
                recorder.record(arm, 1, bandit.gaps[arm]);
                line.push(arm, 1, round, |arm, pulls| arrived.push((arm, pulls)));
            }
        }
        for (arm, pulls) in arrived.drain(..) {
            let (reward, pulls) = (&bandit.rewards[arm], pulls as f64);
            let (tally, successes, sum) =
                draw_rewards(reward, pulls, (&needs, with_squares), stream);
            referee.iter_mut().for_each(|referee| referee.observe(arm, tally, successes));
            arms[arm].add(pulls, sum);
            chooser.refresh(&arms, arm);
        }
        if let Some(referee) = &mut referee {
            look(referee, &mut recorder, config.feedback.batch)?;
        }
        recorder.report()?;
    }
    if referee.is_none() {
        recorder.recommend((0..count).map(|arm| chooser.merit(&arms, arm)));
    }
    Ok(())
}
