//! The crate without Python.

use motslab::policy::{BetaTs, Mots};
use motslab::{Bandit, Engine, Error, Simulation};

fn gaussian() -> Bandit {
    Bandit::gaussian(&[1.0, 0.7, 0.0], 1.0).unwrap()
}

#[test]
fn the_watcher_stops_an_endless_run() {
    let simulation = Simulation { engine: Engine::Plain, ..Simulation::new(1_000_000_000_000) };
    let outcome = simulation.run_watched(&gaussian(), &Mots::default().into(), |_| false);
    assert_eq!(outcome, Err(Error::Interrupted));
}

#[test]
fn errors_name_their_cause() {
    let error = Simulation::new(10).run(&gaussian(), &BetaTs::default().into()).unwrap_err();
    assert_eq!(
        error.to_string(),
        "BetaTS: it needs rewards in [0, 1], but this bandit's are unbounded"
    );
    assert!(Bandit::gaussian(&[f64::NAN], 1.0).unwrap_err().to_string().contains("means"));
}
