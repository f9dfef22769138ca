use std::sync::atomic::Ordering::Relaxed;

use numpy::{IntoPyArray, PyArray1, PyArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::bandit::PyBandit;
use super::contextual_bandit::PyContextualBandit;
use super::foreign::PyGuard;
use super::policy::{PyContextualPolicy, PyPolicy, from_json};
use crate::engine::{Mode, Strategy};
use crate::rule::Arm;
use crate::simulation::{Hooks, Job};
use crate::{Checkpoints, Engine, Environment, Outcome, Simulation, Stop};

type Array<'py, T> = Bound<'py, PyArray1<T>>;

#[derive(FromPyObject)]
enum CountOrRounds {
    Count(usize),
    Rounds(Vec<u64>),
}

/// Beyond the two public names, tests can force a mode, as "lanes" or "jump:DEPTH".
fn parse_strategy(name: &str) -> PyResult<Strategy> {
    let forced = |depth, mode| Ok(Strategy::Forced { depth, mode });
    match (name, name.split_once(':').map(|(mode, depth)| (mode, depth.parse()))) {
        ("auto", _) => Ok(Strategy::Auto),
        ("plain", _) => Ok(Strategy::Plain),
        ("lanes", _) => Ok(Strategy::Lanes),
        ("planned", _) => Ok(Strategy::Planned),
        ("vector", _) => Ok(Strategy::Vector),
        (_, Some(("step", Ok(depth)))) => forced(depth, Mode::Step),
        (_, Some(("jump", Ok(depth)))) => forced(depth, Mode::Jump),
        (_, Some(("speculation", Ok(depth)))) => forced(depth, Mode::Speculation),
        _ => Err(PyValueError::new_err(format!("unknown engine {name:?}"))),
    }
}

#[pyfunction]
pub fn check_stop(json: &str) -> PyResult<()> {
    Ok(from_json::<Stop>(json)?.check()?)
}

#[pyclass(frozen, name = "Simulation", module = "motslab._core")]
pub struct PySimulation(Simulation, Hooks);

impl PySimulation {
    fn play<B: Environment<Policy: Sync> + Sync>(
        &self,
        bandit: &B,
        policy: &B::Policy,
        guard: &Bound<PyGuard>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Outcome> {
        let (py, guard) = (guard.py(), &guard.get().0);
        let (mut simulation, mut hooks) = (self.0.clone(), self.1.clone());
        // More threads would only fight over the GIL. The one keeps its Python thread state
        // throughout, as making one for each callback would cost ten times the call.
        if guard.interpreted.load(Relaxed) {
            simulation.threads = Some(1);
            hooks.surround = Some(|work| Python::attach(|py| py.detach(work)));
        }
        let (simulation, hooks) = (&simulation, &hooks);
        guard.watch(py, progress, |watcher| bandit.play(policy, Job { simulation, hooks, watcher }))
    }
}

#[pymethods]
impl PySimulation {
    /// `stop` is JSON. The last two are for tests: each arm's pulls and reward sum at the start, and
    /// whether to count the rounds of each of `MODES`.
    #[new]
    #[pyo3(signature = (
        *, horizon, seed, checkpoints, batch, delay, engine, first_run, runs, threads,
        stop=None, start=None, counts_modes=false,
    ))]
    #[expect(clippy::too_many_arguments, reason = "Python passes them by keyword")]
    fn new(
        horizon: u64,
        seed: u128,
        checkpoints: CountOrRounds,
        batch: u64,
        delay: u64,
        engine: &str,
        first_run: u64,
        runs: u64,
        threads: Option<usize>,
        stop: Option<&str>,
        start: Option<Vec<(f64, f64)>>,
        counts_modes: bool,
    ) -> PyResult<Self> {
        let checkpoints = match checkpoints {
            CountOrRounds::Count(count) => Checkpoints::Count(count),
            CountOrRounds::Rounds(rounds) => Checkpoints::Rounds(rounds),
        };
        let strategy = Some(parse_strategy(engine)?);
        let engine = if strategy == Some(Strategy::Plain) { Engine::Plain } else { Engine::Auto };
        let start = start.iter().flatten().map(|&(pulls, sum)| Arm::of(pulls, sum, &[])).collect();
        let stop = stop.map(from_json).transpose()?;
        Ok(Self(
            Simulation {
                horizon,
                runs,
                first_run,
                seed,
                checkpoints,
                batch,
                delay,
                stop,
                engine,
                threads,
            },
            Hooks { strategy, start, counts_modes, surround: None },
        ))
    }

    /// Checks the settings, and returns the checkpoints.
    fn rounds<'py>(&self, py: Python<'py>) -> PyResult<Array<'py, i64>> {
        Ok(PyArray1::from_iter(py, self.0.rounds()?.into_iter().map(|round| round as i64)))
    }

    /// Fails unless the policy can play. Returns the sigma and the family that it takes from the bandit.
    fn resolve(
        &self,
        bandit: &Bound<PyAny>,
        policy: &Bound<PyAny>,
    ) -> PyResult<(Option<f64>, Option<String>)> {
        if let Ok(bandit) = bandit.cast::<PyContextualBandit>() {
            bandit.get().0.fit(&policy.cast::<PyContextualPolicy>()?.get().0, &self.0)?;
            return Ok((None, None));
        }
        let (bandit, policy) = (bandit.cast::<PyBandit>()?.get(), policy.cast::<PyPolicy>()?.get());
        let taken = self.0.resolve(&bandit.0, &policy.0)?;
        Ok((taken.sigma, taken.family.map(|family| format!("{family:?}").to_lowercase())))
    }

    /// The outputs by name, each with a row for every run.
    fn run<'py>(
        &self,
        bandit: &Bound<PyAny>,
        policy: &Bound<PyAny>,
        guard: &Bound<'py, PyGuard>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let outcome = if let Ok(bandit) = bandit.cast::<PyContextualBandit>() {
            let policy = policy.cast::<PyContextualPolicy>()?.get();
            self.play(&bandit.get().0, &policy.0, guard, progress)?
        } else {
            let policy = policy.cast::<PyPolicy>()?.get();
            self.play(&bandit.cast::<PyBandit>()?.get().0, &policy.0, guard, progress)?
        };
        let (py, runs, outputs) = (guard.py(), outcome.runs(), PyDict::new(guard.py()));
        let shape = [runs, outcome.rounds.len()];
        outputs.set_item("regret", outcome.regret.into_pyarray(py).reshape(shape)?)?;
        for (name, values) in [("pulls", outcome.pulls)].into_iter().chain(outcome.others) {
            let shape = [runs, values.len() / runs];
            outputs.set_item(name, values.into_pyarray(py).reshape(shape)?)?;
        }
        Ok(outputs)
    }

    /// Arms, rewards, scores and caps, each flat.
    fn trace<'py>(
        &self,
        py: Python<'py>,
        bandit: &PyBandit,
        policy: &PyPolicy,
    ) -> PyResult<(Array<'py, i64>, [Array<'py, f64>; 3])> {
        let trace = py.detach(|| self.0.trace(&bandit.0, &policy.0))?;
        let numbers = [trace.rewards, trace.scores, trace.caps];
        Ok((trace.arms.into_pyarray(py), numbers.map(|values| values.into_pyarray(py))))
    }
}
