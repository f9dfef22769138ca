//! Runs played one round at a time, on any bandit. With a literal chooser this is the plain engine.

use super::feedback::Queue;
use super::recorder::{Recorder, rounds_per_report};
use super::run::Stationary;
use super::{Output, RunConfig, RunState, batches};
use crate::bandit::Kind;
use crate::bandit::retiring::Items;
use crate::bandit::table::Table;
use crate::choose::{Chooser, Opening};
use crate::error::Result;
use crate::random::{Purpose, Stream};
use crate::rule::{Arm, Requirements, Statistic};
use crate::verdict::{Referee, Tally};

enum Source<'a> {
    Stationary(Stationary),
    Table(&'a Table),
    Retiring(Box<Items>),
}

#[derive(Clone, Copy)]
struct Pull {
    round: u64,
    arm: usize,
    reward: f64,
    chance: f64,
}

/// What happened in a round.
#[derive(Clone, Copy, Default)]
pub struct Played {
    pub arm: usize,
    pub reward: f64,
    pub by_rule: bool,
}

pub struct Rounds<'a, 'b, C: Chooser> {
    pub chooser: C,
    pub recorder: Recorder<'b>,
    source: Source<'a>,
    needs: Requirements,
    arms: Vec<Arm<C::Statistic>>,
    opening: Opening,
    stream: Stream,
    queue: Option<Queue<Pull>>,
    /// Per arm, its first round; rewards from before it belong to a retired item.
    joined: Vec<u64>,
    /// The arms that the current delivery changed, and per arm the round of its last change.
    changed: Vec<usize>,
    changed_in: Vec<u64>,
    referee: Option<Box<Referee>>,
}

impl<'a, 'b, C: Chooser> Rounds<'a, 'b, C> {
    pub fn new(config: &RunConfig<'a>, state: RunState<'b>, mut chooser: C) -> Self {
        let (recorder, arms) = state.split();
        let source = match &config.bandit.kind {
            Kind::Stationary(_) => Source::Stationary(config.stationary(recorder.run)),
            Kind::Table(table) => Source::Table(table),
            Kind::Retiring(pool) => {
                let stream = Stream::new(config.seed, recorder.run, Purpose::Instance);
                Source::Retiring(Box::new(Items::new(*pool, stream)))
            }
        };

        let mut stream = Stream::new(config.seed, recorder.run, Purpose::Play);
        chooser.refresh_all(&arms);
        Self {
            opening: Opening::new(
                config.needs.first_pulls,
                arms.len(),
                |index| arms[index].pulls,
                &mut stream,
            ),
            queue: (!config.feedback.is_immediate())
                .then(|| Queue::new(config.feedback, recorder.round)),
            joined: vec![0; arms.len()],
            changed: Vec::new(),
            changed_in: vec![0; arms.len()],
            referee: config.referee.cloned().map(Box::new),
            needs: config.needs,
            chooser,
            recorder,
            source,
            arms,
            stream,
        }
    }

    /// Chooses an arm and draws its reward, which the policy does not see yet.
    #[inline(always)]
    pub fn play(&mut self) -> Played {
        let round = self.recorder.round + 1;
        if let Source::Retiring(items) = &mut self.source {
            while let Some(index) = items.replace(round) {
                self.arms[index] = Arm { own: Statistic::joining(&self.arms), ..Arm::default() };
                self.joined[index] = round;
                self.opening.admit(index, self.needs.first_pulls);
                self.chooser.admit(index, round);
                self.chooser.refresh(&self.arms, index);
            }
        }
        let waits = |index: usize| self.arms[index].pulls < self.needs.first_pulls;
        let mixing = self.needs.mixing.at(round as i64 as f64);
        let opened = self.opening.arm(mixing, self.arms.len(), waits, &mut self.stream);
        let arm = match opened {
            Some(arm) => arm,
            None => self.chooser.choose(&self.arms, round, &mut self.stream),
        };
        self.chooser.note(&mut self.arms, arm, &mut self.stream);
        let (reward, regret) = match &self.source {
            Source::Stationary(arms) => (arms.rewards[arm].draw(&mut self.stream), arms.gaps[arm]),
            Source::Table(table) => table.pull(arm, round),
            Source::Retiring(items) => items.pull(arm, &mut self.stream),
        };
        self.recorder.record(arm, 1, regret);
        Played { arm, reward, by_rule: opened.is_none() }
    }

    /// Sends the round's reward on its way, and shows the policy those that are due.
    #[inline(always)]
    pub fn feed(&mut self, Played { arm, reward, .. }: &Played) {
        let round = self.recorder.round;
        let pull = Pull { round, arm: *arm, reward: *reward, chance: self.chooser.chance() };
        let Some(queue) = &mut self.queue else {
            self.deliver(pull);
            return self.chooser.refresh(&self.arms, *arm);
        };
        for _ in 0..queue.push(round, pull) {
            let Some(pull) = self.queue.as_mut().and_then(Queue::pop) else { break };
            if pull.round >= self.joined[pull.arm] {
                self.deliver(pull);
                if std::mem::replace(&mut self.changed_in[pull.arm], round) != round {
                    self.changed.push(pull.arm);
                }
            }
        }
        while let Some(index) = self.changed.pop() {
            self.chooser.refresh(&self.arms, index);
        }
    }

    #[inline(always)]
    fn deliver(&mut self, Pull { arm, reward, chance, .. }: Pull) {
        if let Some(referee) = &mut self.referee {
            referee.observe(arm, Tally::of_one(reward), f64::from(reward != 0.0));
        }
        let reward = self.needs.counted(reward, &mut self.stream);
        self.chooser.observe(&mut self.arms, arm, reward, chance);
    }
}

/// Lets the referee look if a batch has just ended, and ends the run if it says so or is over.
#[inline(always)]
pub fn look(referee: &mut Referee, recorder: &mut Recorder, batch: u64) -> Result<()> {
    let is_due = batch == 1 || recorder.round.is_multiple_of(batch) || recorder.rounds_left() == 0;
    let outcome = if is_due { referee.look()? } else { None };
    if outcome.is_some() || recorder.rounds_left() == 0 {
        recorder.stop(outcome.flatten());
        recorder.put(Output::Peak, (referee.peak * (1u64 << 53) as f64) as i64);
    }
    Ok(())
}

/// Plays a group of runs to their end, a round of each in turn.
pub fn play<C: Chooser>(
    config: &RunConfig,
    states: Vec<RunState>,
    new_chooser: impl Fn() -> C,
) -> Result<()> {
    if C::READS_TOTALS && config.can_defer(true) && !config.feedback.is_immediate() {
        return states
            .into_iter()
            .try_for_each(|state| batches::play(config, state, new_chooser()));
    }
    let start = |state| Rounds::new(config, state, new_chooser());
    let mut runs: Vec<_> = states.into_iter().map(start).collect();
    let mut played = vec![Played::default(); runs.len()];
    let stretch = rounds_per_report(config.bandit.arms() * config.look_steps());
    while let Some(first) = runs.first() {
        for _ in 0..first.recorder.rounds_left().min(stretch) {
            // All choose before any is fed, so that their short chains of arithmetic overlap.
            for (run, played) in runs.iter_mut().zip(&mut played) {
                *played = run.play();
            }
            let mut goes_on = true;
            for (run, played) in runs.iter_mut().zip(&played) {
                run.feed(played);
                if let Some(referee) = &mut run.referee {
                    look(referee, &mut run.recorder, config.feedback.batch)?;
                    goes_on &= run.recorder.rounds_left() > 0;
                }
            }
            if !goes_on {
                break;
            }
        }
        for Rounds { recorder, chooser, arms, referee, .. } in &mut runs {
            if recorder.rounds_left() == 0 && referee.is_none() {
                recorder.recommend((0..arms.len()).map(|index| chooser.merit(arms, index)));
            }
            recorder.report()?;
        }
        runs.retain(|run| run.recorder.rounds_left() > 0);
    }
    Ok(())
}
