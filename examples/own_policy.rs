//! A policy of your own that skips ahead: Gaussian Thompson sampling whose spread falls as a power
//! of the pulls.

use motslab::rule::{
    Arm, Definition, Normal, Requirements, RuleVisitor, ScoreRule, Setting, WindowBounds,
};
use motslab::{Bandit, Policy, Result, Simulation};

/// The score N(mean, (σ/pulls^power)²).
struct PowerTs {
    power: f64,
}

impl Definition for PowerTs {
    fn build<V: RuleVisitor>(&self, setting: &Setting, visitor: V) -> Result<V::Output> {
        let sigma = setting.sigma(None)?;
        visitor.scores(Rule { sigma, power: self.power }, Requirements::of_scale(sigma))
    }
}

#[derive(Clone)]
struct Rule {
    sigma: f64,
    power: f64,
}

impl ScoreRule for Rule {
    type Law = Normal;
    type Statistic = ();

    fn law(&self, _: usize, arm: &Arm) -> Normal {
        Normal { mean: arm.mean(), deviation: self.sigma / arm.pulls.powf(self.power) }
    }

    /// More pulls only narrow the law, so the weakest has today's spread and the least mean.
    fn weakest(&self, index: usize, arm: &Arm, bounds: &WindowBounds) -> Option<Normal> {
        Some(Normal { mean: bounds.least_mean, ..self.law(index, arm) })
    }
}

fn main() -> Result<()> {
    let bandit = Bandit::gaussian(&[1.0, 0.5, 0.0], 1.0)?;
    let simulation = Simulation { runs: 100, seed: 1, ..Simulation::new(1_000_000_000_000) };
    for power in [0.4, 0.45, 0.5] {
        let policy = Policy::custom("PowerTS", PowerTs { power });
        let regret = simulation.run(&bandit, &policy)?.final_regret().sum::<f64>() / 100.0;
        println!("power {power}: mean regret {regret:.0} after 10^12 rounds");
    }
    Ok(())
}
