//! Bandits with contexts, from Rust alone.

use motslab::contextual::{Agent, Bandit, Log, Policy, Prior, Rows, Shape, replay};
use motslab::{AgentSettings, Error, Simulation};

const SHAPE: Shape = Shape { arms: 2, features: 2, shared: false };

fn probit() -> Policy {
    Policy::thompson(Prior::Probit { beta: 1.0, ridge: 1.0, reshape: 1.0 })
}

#[test]
fn an_experiment_can_be_split_into_pieces() -> Result<(), Error> {
    let bandit = Bandit::logistic(SHAPE, &[2.0, 0.0, 0.0, 2.0], None)?;
    let settings = Simulation { runs: 6, delay: 3, ..Simulation::new(300) };
    let whole = bandit.simulate(&probit(), &settings)?;
    let piece = bandit.simulate(&probit(), &Simulation { first_run: 5, runs: 1, ..settings })?;
    assert_eq!(piece.final_regret().last(), whole.final_regret().last());
    assert_eq!(piece.pulls, whole.pulls[10..]);
    Ok(())
}

#[test]
fn malformed_sparse_rows_are_refused() {
    let cases: [(&[u32], &[usize]); 6] = [
        (&[1, 0], &[0, 2]),
        (&[1, 1], &[0, 2]),
        (&[0, 2], &[0, 2]),
        (&[0, 1], &[0, 3]),
        (&[0, 1], &[]),
        (&[0], &[0, 2]),
    ];
    for (indices, starts) in cases {
        assert!(Rows::sparse(&[1.0, 1.0], indices, starts, 2).is_err(), "{indices:?} {starts:?}");
    }
    assert!(Rows::sparse(&[1.0, 1.0], &[1, 0], &[0, 1, 1, 2], 2).is_ok());
}

#[test]
fn a_saved_agent_is_checked_when_it_is_read() -> Result<(), Error> {
    let mut agent = Agent::new(probit(), SHAPE, AgentSettings::default())?;
    agent.update(1, 1.0, Rows::dense(&[0.0, 1.0], 2)?, None)?;
    let json = agent.to_json();
    assert_eq!(Agent::from_json(&json)?.to_json(), json);
    for (sound, unsound) in [
        (r#""version":2"#, r#""version":3"#),
        (r#""numbers":[0,1]"#, r#""numbers":[0,7]"#),
        (r#""model":[[],[1.0,"#, r#""model":[[],[2.0,"#),
        (r#""model":[[],"#, r#""model":["#),
    ] {
        assert!(json.contains(sound), "{sound}");
        assert!(Agent::from_json(&json.replace(sound, unsound)).is_err(), "{unsound}");
    }
    Ok(())
}

#[test]
fn replay_keeps_the_rounds_of_the_arm_that_pays() -> Result<(), Error> {
    let arms: Vec<usize> = (0..1000).map(|round| round % 2).collect();
    let rewards: Vec<f64> = arms.iter().map(|&arm| arm as f64).collect();
    let log = Log {
        shape: SHAPE,
        contexts: Rows::dense(&[1.0; 2000], 2)?,
        arms: &arms,
        rewards: &rewards,
    };
    let kept = replay(&probit(), log, 0, || Ok(()))?;
    assert!(kept.iter().filter(|&&round| arms[round] == 1).count() > 480);
    assert!(kept.iter().filter(|&&round| arms[round] == 0).count() < 20);
    Ok(())
}
