//! Policies from another crate, with and without a statistic of their own.

use motslab::policy::GaussianTs;
use motslab::rule::*;
use motslab::{Agent, AgentSettings, Bandit, Engine, Policy, Result, Simulation};

/// Two means differ by more standard errors than this with chance 10^-7.
const MOST_ERRORS: f64 = 5.33;

/// Gaussian Thompson sampling, written again.
#[derive(Clone)]
struct KnownVariance;

/// It is optimistic by an arm's sample deviation, so it prefers a noisy arm for long.
#[derive(Clone)]
struct LikesNoise;

impl Definition for KnownVariance {
    fn build<V: RuleVisitor>(&self, _: &Setting, visitor: V) -> Result<V::Output> {
        visitor.scores(Self, Requirements::default())
    }
}

impl ScoreRule for KnownVariance {
    type Law = Normal;
    type Statistic = ();

    fn law(&self, _: usize, arm: &Arm) -> Normal {
        Normal { mean: arm.mean(), deviation: arm.pulls.sqrt().recip() }
    }

    fn weakest(&self, index: usize, arm: &Arm, bounds: &WindowBounds) -> Option<Normal> {
        Some(Normal { mean: bounds.least_mean, ..self.law(index, arm) })
    }
}

impl Definition for LikesNoise {
    fn build<V: RuleVisitor>(&self, _: &Setting, visitor: V) -> Result<V::Output> {
        visitor.scores(Self, Requirements { first_pulls: 2.0, ..Requirements::of_scale(1.0) })
    }
}

impl ScoreRule for LikesNoise {
    type Law = Normal;
    type Statistic = SquaredDeviations;

    fn law(&self, _: usize, arm: &Arm<SquaredDeviations>) -> Normal {
        Normal { mean: arm.mean() + arm.variance().sqrt(), deviation: arm.pulls.sqrt().recip() }
    }

    /// The engine must not use this bound, which knows nothing of the variance.
    fn weakest(&self, _: usize, _: &Arm, _: &WindowBounds) -> Option<Normal> {
        Some(Normal { mean: 1e9, deviation: 0.0 })
    }
}

/// The mean of the logarithm of the final regret, and its squared standard error.
fn log_regret(simulation: &Simulation, bandit: &Bandit, policy: &Policy) -> (f64, f64) {
    let outcome = simulation.run(bandit, policy).unwrap();
    let (values, runs) =
        (Vec::from_iter(outcome.final_regret().map(f64::ln_1p)), simulation.runs as f64);
    let mean = values.iter().sum::<f64>() / runs;
    (mean, values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (runs * runs))
}

fn assert_alike(one: (f64, f64), other: (f64, f64)) {
    assert!((one.0 - other.0).abs() < MOST_ERRORS * (one.1 + other.1).sqrt(), "{one:?} {other:?}");
}

#[test]
fn a_rewritten_policy_jumps_like_the_built_in_one() {
    let bandit = Bandit::gaussian(&[1.0, 0.5, 0.0], 1.0).unwrap();
    let simulation = Simulation { runs: 400, ..Simulation::new(1_000_000_000_000) };
    let own = log_regret(&simulation, &bandit, &Policy::custom("own", KnownVariance));
    let other_seed = Simulation { seed: 1, ..simulation };
    assert_alike(own, log_regret(&other_seed, &bandit, &GaussianTs::default().into()));
}

#[test]
fn a_statistic_is_kept_in_every_mode() {
    let family = motslab::policy::Family::Gaussian;
    let bandit = Bandit::of_family(family, &[1.0, 0.5], 2, &[0.1, 1.5]).unwrap();
    let policy = Policy::custom("own", LikesNoise);
    for (horizon, batch, delay) in [(300, 1, 0), (20_000, 1, 0), (20_000, 50, 7)] {
        let auto = Simulation { runs: 200, batch, delay, ..Simulation::new(horizon) };
        let plain = Simulation { engine: Engine::Plain, seed: 1, ..auto.clone() };
        let found = log_regret(&auto, &bandit, &policy);
        assert_alike(found, log_regret(&plain, &bandit, &policy));
        assert!(found.0 > (horizon as f64 / 40.0).ln(), "it did not prefer the noisy arm");
    }
}

#[test]
fn an_agent_keeps_and_saves_the_statistic() -> Result<()> {
    let policy = Policy::custom("own", LikesNoise);
    let mut agent = Agent::new(policy.clone(), 3, AgentSettings::default())?;
    let rewards = [1.0, -3.0, 0.0, 1.0, 3.0, 0.0].repeat(20).into_iter().map(|reward| reward + 1e9);
    agent.update_many(&[0, 1, 2].repeat(40), &Vec::from_iter(rewards), None)?;
    agent.remove_arm(0)?;
    agent.restore_arm(0)?;
    assert_eq!(agent.arms(), [1, 2, 0]);
    assert!(agent.probabilities(None)?[0] > 0.999);

    let json = agent.to_json();
    assert!(Agent::from_json(&json).is_err());
    let mut loaded = Agent::from_json_with(&json, |_| policy.clone())?;
    assert_eq!(loaded.probabilities(None)?, agent.probabilities(None)?);

    assert!(agent.warm_start(&[(0, 10, 1e10)]).is_err());
    let missing = AgentSettings { missing: Some(0.0), ..AgentSettings::default() };
    assert!(Agent::new(policy, 3, missing).is_err());
    Ok(())
}
