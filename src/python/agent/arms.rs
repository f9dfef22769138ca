//! The base of `motslab.Agent`, which inherits the hot calls without a wrapper.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::lock::Effect::{self, Asks, Changes};
use super::{Any, AnyAgent, List, PyLiveAgent, Work};
use crate::agent::Decider;
use crate::policy::Family;
use crate::python::numbers::checked;
use crate::python::policy::{PyPolicy, from_json};
use crate::{Agent, AgentSettings, ArmReport, Verdict};

#[pyclass(frozen, subclass, extends = PyLiveAgent, name = "Agent", module = "motslab._core")]
pub struct PyAgent;

type This<'py> = Bound<'py, PyAgent>;

#[derive(FromPyObject)]
enum Source<'py> {
    Saved(String),
    New(PyRef<'py, PyPolicy>, Option<u64>, u128, Option<f64>),
}

fn family(name: Option<&str>) -> PyResult<Option<Family>> {
    name.map(|name| from_json(&format!("{name:?}"))).transpose()
}

fn with<T: Send>(
    this: &This,
    work: (Effect, Work),
    call: impl FnOnce(&mut Agent) -> crate::Result<T> + Send,
) -> PyResult<T> {
    this.as_super().get().with(this.py(), ("", None), work, |any, _| call(any.without_contexts()?))
}

const LOOKS: (Effect, Work) = (Asks, Work::Rewards(0));

#[pymethods]
impl PyAgent {
    /// From every label there has been, and saved JSON or (policy, horizon, seed, missing).
    #[new]
    #[pyo3(signature = (labels, source, seeded=false))]
    fn new(labels: &List, source: Source, seeded: bool) -> PyResult<PyClassInitializer<Self>> {
        let agent = match source {
            Source::Saved(json) => Agent::from_json(&json)?,
            Source::New(policy, horizon, seed, missing) => {
                let settings = AgentSettings { horizon, seed, missing };
                Agent::new(policy.0.clone(), labels.len(), settings)?
            }
        };
        let base = PyLiveAgent::new(labels, AnyAgent::Arms(agent), Default::default(), seeded)?;
        Ok(PyClassInitializer::from(base).add_subclass(Self))
    }

    /// Chooses an arm. `among` limits this one choice.
    #[pyo3(signature = (among=None))]
    fn select<'py>(this: &This<'py>, among: Option<&Any>) -> PyResult<Any<'py>> {
        this.as_super().get().select(this.py(), None, among)
    }

    /// A list of `n` selections, as from `n` calls of `select`.
    #[pyo3(signature = (n, among=None))]
    fn select_many<'py>(this: &This<'py>, n: &Any, among: Option<&Any>) -> PyResult<List<'py>> {
        let count = checked("whole", "n", n, 0)?.extract::<usize>()?;
        crate::memory::check_fits(24.0 * count as f64, "the selections")?;
        this.as_super().get().select_many(this.py(), (count, None), among)
    }

    /// Up to `k` different arms from `among`, best first. Each counts as selected.
    #[pyo3(signature = (k, among=None))]
    fn rank<'py>(this: &This, k: &Any<'py>, among: Option<&Any>) -> PyResult<List<'py>> {
        this.as_super().get().rank(k, None, among)
    }

    /// {arm: its chance of being selected next}, to within 10^-6.
    #[pyo3(signature = (among=None))]
    fn probabilities<'py>(this: &This<'py>, among: Option<&Any>) -> PyResult<Bound<'py, PyDict>> {
        Ok(this.as_super().get()._probabilities(this.py(), among, None, 1)?.0)
    }

    /// Reports the reward of one selection, at any time and in any order.
    ///
    /// Only Exp3 and Tsallis-INF read `propensity`, which by default is the chance that the arm's
    /// unanswered selections had.
    #[pyo3(signature = (arm, reward, *, propensity=None))]
    fn update(this: &This, arm: &Any, reward: &Any, propensity: Option<&Any>) -> PyResult<()> {
        this.as_super().get().update(arm, reward, None, propensity)
    }

    /// `update` for each pair in turn. If one is refused, none is taken.
    #[pyo3(signature = (arms, rewards, *, propensities=None))]
    fn update_many(
        this: &This,
        arms: &Any,
        rewards: &Any,
        propensities: Option<&Any>,
    ) -> PyResult<()> {
        this.as_super().get().update_many(arms, rewards, None, propensities)
    }

    fn _warm_start(this: &This, totals: Vec<(Any, u64, f64)>) -> PyResult<()> {
        let labels = &this.as_super().get().labels;
        let numbered =
            totals.iter().map(|(arm, count, sum)| Ok((labels.number(arm)?, *count, *sum)));
        let totals: Vec<_> = numbered.collect::<PyResult<_>>()?;
        with(this, (Changes, Work::Rewards(0)), |agent| agent.warm_start(&totals))
    }

    fn _check_reward(this: &This, reward: f64) -> PyResult<()> {
        with(this, LOOKS, |agent| agent.check_reward("rewards", reward))
    }

    fn _policy_json(this: &This) -> PyResult<String> {
        with(this, LOOKS, |agent| Ok(serde_json::to_string(agent.policy())))?
            .map_err(|error| PyValueError::new_err(error.to_string()))
    }

    fn _best_probabilities<'py>(
        this: &This<'py>,
        family: Option<&str>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let family = self::family(family)?;
        let (chances, arms) = with(this, (Asks, Work::Posterior), |agent| {
            Ok((agent.best_probabilities(family)?, agent.arms().to_vec()))
        })?;
        this.as_super().get().labels.by_label(this.py(), &arms, chances)
    }

    /// The arms; whether the test is done, its winner, its leader, the expected loss and whether the
    /// rivals are starved; each arm's difference with its interval; and what `totalled` says.
    fn _verdict<'py>(
        this: &This<'py>,
        error: f64,
        tolerance: f64,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let (arms, verdict, totalled) = with(this, LOOKS, |agent| {
            Ok((agent.arms().to_vec(), agent.verdict(error, tolerance)?, agent.totalled()))
        })?;
        let Verdict { done, winner, leader, differences, expected_loss, starved } = verdict;
        let rows = differences.iter().map(|row| (row.estimate, row.interval.0, row.interval.1));
        let labels = this.as_super().get().labels.labels(this.py(), &arms)?;
        (labels, (done, winner, leader, expected_loss, starved), Vec::from_iter(rows), totalled)
            .into_pyobject(this.py())
    }

    /// The arms, and for each: rewards, pending, mean, low, high, chance selected, chance best.
    fn _report<'py>(
        this: &This<'py>,
        family: Option<&str>,
    ) -> PyResult<(List<'py>, Vec<[f64; 7]>)> {
        let family = self::family(family)?;
        let (arms, rows) = with(this, (Asks, Work::Posterior), |agent| {
            let (selected, best) = (agent.probabilities(None)?, agent.best_probabilities(family)?);
            let rows = agent.report(family)?.into_iter().enumerate().map(|(place, report)| {
                let ArmReport { rewards, pending, mean, interval: (low, high) } = report;
                [rewards as f64, pending as f64, mean, low, high, selected[place], best[place]]
            });
            Ok((agent.arms().to_vec(), rows.collect()))
        })?;
        Ok((this.as_super().get().labels.labels(this.py(), &arms)?, rows))
    }
}
