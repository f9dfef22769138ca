//! Every built-in policy on every kind of reward. Debug builds assert that every thinning ratio is
//! at most 1.

use std::collections::BTreeMap;

use super::*;
use crate::Discrete;
use crate::policy::*;

const RARE_CLICKS: [f64; 2] = [0.004, 0.001];

fn bandits() -> Vec<Bandit> {
    let discrete = |weights: [f64; 3]| Discrete::new(&[0.0, 0.5, 1.0], &weights).unwrap();
    vec![
        Bandit::gaussian(&[1.0, 0.7, 0.0], 1.0).unwrap(),
        Bandit::bernoulli(&[0.5, 0.3, 0.0]).unwrap(),
        Bandit::bernoulli(&[1.0, 0.8]).unwrap(),
        Bandit::bernoulli(&[0.98, 0.7]).unwrap(),
        Bandit::bernoulli(&RARE_CLICKS).unwrap(),
        Bandit::of_family(Family::Poisson, &[0.4, 0.1, 0.0], 3, &[]).unwrap(),
        Bandit::of_family(Family::Exponential, &[3.0, 1.0], 2, &[]).unwrap(),
        Bandit::discrete(vec![discrete([1.0, 1.0, 4.0]), discrete([3.0, 1.0, 1.0])]).unwrap(),
    ]
}

/// Each built-in policy, and some variants, with each bandit that it is defined for.
fn pairs() -> Vec<(Bandit, Policy)> {
    let variants = [
        GaussianTs { prior: Some((2.0, 0.1)), ..GaussianTs::default() }.into(),
        GaussianTs { optimistic: true, ..GaussianTs::default() }.into(),
        BetaTs { prior: vec![(0.5, 0.5)], reshape: 0.5, ..BetaTs::default() }.into(),
        ExpTs { plus: true, ..ExpTs::default() }.into(),
    ];
    let mut pairs = Vec::new();
    for policy in Policy::built_in().into_iter().chain(variants) {
        let constants = serde_json::to_value(&policy).unwrap();
        let has = |name| constants.get(name).is_some();
        for bandit in bandits() {
            let fits = match policy {
                Policy::EpsilonGreedy(_) | Policy::Uniform(_) | Policy::SequentialHalving(_) => {
                    true
                }
                _ if has("sigma") => has("family") || bandit.sigma().is_some(),
                _ => bandit.check_within((0.0, 1.0)).is_ok(),
            };
            let resolved = Simulation::new(1).resolve(&bandit, &policy);
            assert_eq!(resolved.is_ok(), fits, "{policy:?} on {bandit:?}: {resolved:?}");
            pairs.extend(fits.then(|| (bandit, policy.clone())));
        }
    }
    pairs
}

/// Its arms stay contested for millions of rounds.
fn has_rare_clicks(bandit: &Bandit) -> bool {
    bandit.rewards(0)[0].mean() == RARE_CLICKS[0]
}

/// These explore in a share of all rounds, or have no bound to jump by.
fn never_settles(policy: &Policy) -> bool {
    use Policy::{
        ChapelleLiUcb, EpsilonGreedy, Exp3, SequentialHalving, TopTwo, TrackAndStop, TsallisInf,
        Uniform,
    };
    matches!(policy, EpsilonGreedy(_) | Exp3(_) | TsallisInf(_) | ChapelleLiUcb(_))
        || matches!(policy, Uniform(_) | TopTwo(_) | TrackAndStop(_) | SequentialHalving(_))
}

#[test]
fn dip_bounds_hold_with_thresholds_close_under_the_leader() {
    let jumps = [(2.5, 1, 0), (3.5, 1, 0), (3.0, 8, 5)].map(|case| (Mode::Jump, case));
    let cases = [jumps.as_slice(), &[(Mode::Speculation, (3.5, 1, 0))]].concat();
    let mut skips = BTreeMap::<String, Vec<bool>>::new();
    for (bandit, policy) in pairs().iter().filter(|pair| !never_settles(&pair.1)) {
        let mut skipped = 0;
        for &(mode, (depth, batch, delay)) in &cases {
            let strategy = Some(Strategy::Forced { depth, mode });
            let hooks = &Hooks { strategy, counts_modes: true, ..Hooks::default() };
            let simulation = &Simulation { runs: 4, batch, delay, ..Simulation::new(30_000) };
            let job = Job { simulation, hooks, watcher: &mut |_| true };
            let Outcome { pulls, others, .. } = bandit.play(policy, job).unwrap();
            assert_eq!([&pulls, &others["modes"]].map(|all| all.iter().sum::<i64>()), [120_000; 2]);
            let runs = others["modes"].chunks(Mode::NAMES.len());
            skipped += runs.map(|counts| counts[mode as usize]).sum::<i64>();
        }
        skips.entry(format!("{policy:?}")).or_default().push(skipped > 0);
    }
    // On some bandits a rival stays a contender, so that no threshold allows a jump.
    for (policy, skips) in skips {
        let count = skips.iter().filter(|&&skipped| skipped).count();
        assert!(2 * count >= skips.len(), "{policy} skipped only on {skips:?}");
    }
}

#[test]
fn a_trillion_rounds_have_logarithmic_regret() {
    for (bandit, policy) in pairs().iter().filter(|pair| !never_settles(&pair.1)) {
        // A policy that assumes a scale of ½ needs 10^7 contested rounds to tell rare clicks apart.
        let assumes_scale = Simulation::new(1).resolve(bandit, policy).unwrap().sigma.is_some();
        let most = if assumes_scale && has_rare_clicks(bandit) { 2e4 } else { 2e3 };
        let simulation = Simulation { runs: 3, ..Simulation::new(1_000_000_000_000) };
        let least = simulation.run(bandit, policy).unwrap().final_regret().fold(f64::MAX, f64::min);
        assert!(least < most, "{policy:?} on {bandit:?}: {least}");
    }
}

#[test]
fn a_run_is_the_same_in_any_piece() {
    for (bandit, policy) in &pairs() {
        let whole = Simulation { runs: 9, seed: 3, threads: Some(2), ..Simulation::new(5000) };
        let checkpoints = Checkpoints::Count(1);
        let piece = Simulation { first_run: 6, runs: 1, checkpoints, ..whole.clone() };
        let regret = |simulation: &Simulation, run| {
            simulation.run(bandit, policy).unwrap().final_regret().nth(run)
        };
        assert_eq!(regret(&whole, 6), regret(&piece, 0));
    }
}
