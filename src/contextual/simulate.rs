//! Whole runs of a policy on a bandit with contexts.

use super::bandit::{Bandit, World};
use super::learner::{Learner, Setup};
use super::model::{Observation, paced};
use super::policy::Policy;
use super::rows::OwnedRows;
use crate::agent::Choice;
use crate::engine::feedback::{Feedback, Queue};
use crate::engine::recorder::{Recorder, rounds_per_report};
use crate::error::{Error, Result, require};
use crate::memory::check_fits;
use crate::random::{Purpose, Stream};
use crate::simulation::Job;
use crate::{Engine, Environment, Outcome, Simulation};

/// A reward on its way to the policy.
struct Late {
    context: OwnedRows,
    arm: usize,
    reward: f64,
    chance: f64,
}

impl Late {
    fn observation(&self) -> Observation<'_> {
        let Self { ref context, arm, reward, chance } = *self;
        Observation { context: context.view(), arm, reward, chance }
    }
}

struct Run<'a, 'b> {
    world: World<'a>,
    learner: Learner,
    stream: Stream,
    queue: Queue<Option<Late>>,
    recorder: Recorder<'b>,
    choice: Choice,
}

impl Run<'_, '_> {
    /// Plays the chosen arm, and teaches the policy whatever arrives at the end of this round.
    #[inline(always)]
    fn finish_round(&mut self, feedback: Feedback) -> Result<()> {
        let Self {
            world, learner, queue, recorder, choice: Choice { place: arm, propensity }, ..
        } = self;
        let (arm, (reward, regret)) = (*arm, world.pull(*arm));
        learner.advance();
        recorder.record(arm, 1, regret);
        let (context, round, arrives) =
            (world.context(), recorder.round, feedback.batch <= recorder.horizon);
        let mut pace = paced(|| recorder.report());
        if feedback.is_immediate() {
            if let Some(chance) = *propensity {
                learner.model.learn(&[Observation { context, arm, reward, chance }], &mut pace)?;
            }
        } else if arrives {
            let late = |chance| Late { context: context.to_owned(), arm, reward, chance };
            let due = queue.push(round, propensity.map(late));
            let arrived: Vec<Late> = (0..due).filter_map(|_| queue.pop().flatten()).collect();
            if !arrived.is_empty() {
                let batch: Vec<Observation> = arrived.iter().map(Late::observation).collect();
                learner.model.learn(&batch, &mut pace)?;
            }
        }
        Ok(())
    }
}

/// A round's regret is its best expected reward less the played arm's.
impl Environment for Bandit {
    type Policy = Policy;

    fn play(&self, policy: &Policy, job: Job) -> Result<Outcome> {
        let (simulation, (setup, bytes)) = (job.simulation, self.fit(policy, job.simulation)?);
        job.fill(setup.shape.arms, &[], |batch| {
            batch.play(bytes, &|mut recorders| {
                while !recorders.is_empty() {
                    let pair = recorders.split_off(recorders.len().saturating_sub(2));
                    self.play_together(&setup, simulation, pair)?;
                }
                Ok(())
            })
        })
    }
}

impl Bandit {
    /// The same as [`Simulation::run`].
    pub fn simulate(&self, policy: &Policy, simulation: &Simulation) -> Result<Outcome> {
        simulation.run(self, policy)
    }

    /// The same as [`Simulation::run_watched`].
    pub fn simulate_watched(
        &self,
        policy: &Policy,
        simulation: &Simulation,
        watcher: &mut dyn FnMut(f64) -> bool,
    ) -> Result<Outcome> {
        simulation.run_watched(self, policy, watcher)
    }

    /// Checks that the policy can play, and returns its setup and the memory of one run.
    pub(crate) fn fit(&self, policy: &Policy, simulation: &Simulation) -> Result<(Setup, f64)> {
        simulation.rounds()?;
        if simulation.stop.is_some() {
            return Err(Error::Invalid("no stopping rule fits a bandit with contexts".into()));
        }
        if let Some(instances) = self.instances() {
            let (end, allowed) = (simulation.first_run + simulation.runs, instances as u64);
            require(end <= allowed, "runs", &format!("at most the {allowed} instances"), end)?;
        }
        let plain = simulation.engine == Engine::Plain;
        let setup = policy.setup(self.shape(), Some(simulation.horizon), plain)?;
        if self.rewards() > setup.blueprint.rewards {
            let (needed, given) = (setup.blueprint.rewards.text(), self.rewards().text());
            return Err(Error::Invalid(format!(
                "this policy's rewards must be {needed}, and the bandit's can be {given}"
            )));
        }
        let feedback = simulation.feedback();
        let waiting = if feedback.batch > simulation.horizon { 0 } else { feedback.batch };
        let queue = (waiting + feedback.delay) as f64 * (600.0 + 2.0 * self.context_bytes());
        let bytes = setup.bytes() + self.world_bytes() + queue;
        check_fits(bytes, "one run")?;
        Ok((setup, bytes))
    }

    /// Each step of a round waits for the one before, so two runs take each step together. More
    /// would push each other out of the cache.
    fn play_together(
        &self,
        setup: &Setup,
        simulation: &Simulation,
        recorders: Vec<Recorder>,
    ) -> Result<()> {
        let (seed, feedback) = (simulation.seed, simulation.feedback());
        let mut runs = Vec::with_capacity(recorders.len());
        for recorder in recorders {
            runs.push(Run {
                world: self.world(seed, recorder.run),
                learner: setup.start()?,
                stream: Stream::new(seed, recorder.run, Purpose::Play),
                queue: Queue::new(feedback, 0),
                recorder,
                choice: Choice { place: 0, propensity: None },
            });
        }
        let entries = self.entries_per_row();
        let work = setup.steps(entries).saturating_add(entries * setup.shape.arms);
        while let left @ 1.. = runs[0].recorder.rounds_left() {
            for _ in 0..left.min(rounds_per_report(work)) {
                runs.iter_mut().for_each(|run| run.world.next_round());
                for run in &mut runs {
                    run.choice = run.learner.choose(run.world.context(), &mut run.stream)?;
                }
                runs.iter_mut().try_for_each(|run| run.finish_round(feedback))?;
            }
            runs.iter_mut().try_for_each(|run| run.recorder.report())?;
        }
        Ok(())
    }
}
