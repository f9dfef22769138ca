//! Every score of one short run of the plain engine.

use super::recorder::{Progress, Recorder};
use super::rounds::Rounds;
use super::{Outcome, RunConfig};
use crate::choose::{Draws, Explained, Indices, Joint};
use crate::error::Result;
use crate::rule::{Centring, IndexRule, JointRule, Requirements, RuleVisitor, ScoreRule};

/// One run, round by round.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// The arm played in each round.
    pub arms: Vec<i64>,
    /// Its reward.
    pub rewards: Vec<f64>,
    /// Rounds × arms: each arm's score, index or weight. NaN where the rule did not choose.
    pub scores: Vec<f64>,
    /// Rounds × arms: the cap on each score, infinite where there is none.
    pub caps: Vec<f64>,
}

pub struct Tracer<'a> {
    pub config: RunConfig<'a>,
    pub horizon: u64,
}

impl Tracer<'_> {
    /// `scores_shift` says whether the chooser's scores are lowered with the rewards.
    fn follow(
        mut self,
        requirements: Requirements,
        chooser: impl Explained,
        scores_shift: bool,
    ) -> Result<Trace> {
        self.config = self.config.seen_by(&requirements)?;
        // The trace shows true numbers, so nothing but the origin may be subtracted.
        let requirements = Requirements { centring: Centring::AtOrigin, ..requirements };
        let score_origin = if scores_shift { self.config.origin } else { 0.0 };
        let arms = self.config.bandit.arms();
        let mut outcome = Outcome::new(1, vec![self.horizon], arms, &[])?;
        let progress = Progress::default();
        let mut recorders = Recorder::for_each_run(&mut outcome, 0, None, &progress);
        let recorder = recorders.next().expect("there is one run");
        let mut run = Rounds::new(
            &self.config,
            &requirements,
            self.config.start_run(recorder, &requirements),
            chooser,
        );
        let mut trace = Trace::default();
        for _ in 0..self.horizon {
            let played = run.play();
            trace.arms.push(played.arm as i64);
            trace.rewards.push(played.reward + self.config.origin);
            for index in 0..arms {
                let (score, cap) =
                    if played.by_rule { run.chooser.explain(index) } else { (f64::NAN, f64::NAN) };
                trace.scores.push(score + score_origin);
                trace.caps.push(cap + score_origin);
            }
            run.feed(&played);
        }
        Ok(trace)
    }
}

impl RuleVisitor for Tracer<'_> {
    type Output = Trace;

    fn scores<R: ScoreRule>(self, rule: R, requirements: Requirements) -> Result<Trace> {
        let chooser = Draws::new(rule, requirements.first_pulls, self.config.bandit.arms());
        self.follow(requirements, chooser, R::SCORES_SHIFT)
    }

    fn indices<R: IndexRule>(self, rule: R, requirements: Requirements) -> Result<Trace> {
        let chooser = Indices::new(rule, self.config.bandit.arms());
        self.follow(requirements, chooser, true)
    }

    fn joint<R: JointRule>(self, rule: R, requirements: Requirements) -> Result<Trace> {
        let chooser = Joint::new(rule, self.config.bandit.arms());
        self.follow(requirements, chooser, R::BOUNDS_MEANS)
    }
}
