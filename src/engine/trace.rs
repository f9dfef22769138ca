//! Every score of one short run of the plain engine.

use super::recorder::{Progress, Recorder};
use super::rounds::Rounds;
use super::{Outcome, RunConfig};
use crate::choose::{Draws, Explained, Indices, Joint, Tracking, Weighted};
use crate::error::Result;
use crate::rule::joint::{JointRule, WeightedRule};
use crate::rule::tracking::TrackingRule;
use crate::rule::{Centring, IndexRule, Requirements, RuleVisitor, ScoreRule};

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
        needs: Requirements,
        chooser: impl Explained,
        scores_shift: bool,
    ) -> Result<Trace> {
        self.config = self.config.seen_by(needs)?;
        // The trace shows true numbers, so nothing but the origin may be subtracted.
        self.config.needs.centring = Centring::AtOrigin;
        let score_origin = if scores_shift { self.config.origin } else { 0.0 };
        let arms = self.config.bandit.arms();
        let mut outcome = Outcome::new(1, vec![self.horizon], arms, &[])?;
        let progress = Progress::default();
        let mut recorders = Recorder::for_each_run(&mut outcome, 0, self.config.seed, &progress);
        let recorder = recorders.next().expect("there is one run");
        let mut run = Rounds::new(&self.config, self.config.start_run(recorder), chooser);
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

    fn scores<R: ScoreRule>(self, rule: R, needs: Requirements) -> Result<Trace> {
        let chooser = Draws::new(rule, needs.first_pulls, self.config.bandit.arms());
        self.follow(needs, chooser, R::SCORES_SHIFT)
    }

    fn indices<R: IndexRule>(self, rule: R, needs: Requirements) -> Result<Trace> {
        let chooser = Indices::new(rule, self.config.bandit.arms());
        self.follow(needs, chooser, true)
    }

    fn joint<R: JointRule>(self, rule: R, needs: Requirements) -> Result<Trace> {
        let chooser = Joint::new(rule, self.config.bandit.arms());
        self.follow(needs, chooser, R::BOUNDS_MEANS)
    }

    fn tracking<R: TrackingRule>(self, rule: R, needs: Requirements) -> Result<Trace> {
        let chooser = Tracking::new(rule, needs.first_pulls, self.config.bandit.arms());
        self.follow(needs, chooser, false)
    }

    fn weighted<R: WeightedRule>(self, rule: R, needs: Requirements) -> Result<Trace> {
        let chooser = Weighted(Joint::new(rule, self.config.bandit.arms()));
        self.follow(needs, chooser, false)
    }
}
