use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1, PyUntypedArray};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyList};

use super::labels::Labels;
use super::lock::Effect::{self, Asks, Changes};
use super::lock::{Live, Lock};
use super::policy::{PyPolicy, from_json};
use super::saving::write_state;
use crate::agent::BYTES_PER_ARM;
use crate::policy::Family;
use crate::{Agent, AgentSettings};

/// The base of `motslab.Agent`, which inherits the hot calls without a wrapper.
#[pyclass(frozen, subclass, name = "Agent", module = "motslab._core")]
pub struct PyAgent {
    agent: Lock<Agent>,
    labels: Labels,
}

impl Live for Agent {
    fn reseed(&mut self, seed: u128) {
        self.reseed(seed);
    }

    fn bytes(&self) -> f64 {
        BYTES_PER_ARM * self.arms_ever() as f64
    }
}

/// The steps for so many selections.
fn selections(count: usize) -> impl Fn(&Agent) -> f64 {
    move |agent| count as f64 * agent.steps_per_selection() as f64
}

/// The steps for chances by quadrature, which is quadratic at worst.
fn quadrature(agent: &Agent) -> f64 {
    let arms = agent.arms().len() as f64;
    arms * (1000.0 + 100.0 * arms)
}

#[derive(FromPyObject)]
enum Source<'py> {
    Saved(String),
    New(PyRef<'py, PyPolicy>, Option<u64>, u128, Option<f64>),
}

pub fn number(name: &str, value: &Bound<PyAny>) -> PyResult<f64> {
    let is_plain = value.is_instance_of::<PyFloat>() || value.is_instance_of::<PyInt>();
    // NumPy would turn a masked value into NaN, with a warning.
    if !is_plain && value.is_instance_of::<PyUntypedArray>() {
        return checked("floats", name, value, 0)?.extract();
    }
    value.extract().map_err(|error: PyErr| match error.is_instance_of::<PyTypeError>(value.py()) {
        true => PyTypeError::new_err(format!("{name} must be a number, got {value:?}")),
        false => PyValueError::new_err(format!("{name} must be a finite number: {error}")),
    })
}

pub fn checked<'py>(
    check: &str,
    name: &str,
    value: &Bound<'py, PyAny>,
    argument: usize,
) -> PyResult<Bound<'py, PyAny>> {
    value.py().import("motslab._checks")?.call_method1(check, (name, value, argument))
}

/// A column of numbers, read in place if it is a plain array.
pub fn numbers<'py>(
    name: &str,
    values: &Bound<'py, PyAny>,
) -> PyResult<PyReadonlyArray1<'py, f64>> {
    match values.cast_exact::<PyArray1<f64>>() {
        Ok(array) if array.readonly().as_slice().is_ok() => Ok(array.readonly()),
        _ => Ok(checked("floats", name, values, 1)?.extract()?),
    }
}

fn family(name: Option<&str>) -> PyResult<Option<Family>> {
    name.map(|name| from_json(&format!("{name:?}"))).transpose()
}

impl PyAgent {
    #[inline(always)]
    fn with<T: Send>(
        &self,
        py: Python,
        effect: Effect,
        steps: impl Fn(&Agent) -> f64,
        call: impl FnOnce(&mut Agent) -> crate::Result<T> + Send,
    ) -> PyResult<T> {
        self.agent.call(py, effect, steps, call)?.map_err(|error| self.labels.explain(py, error))
    }

    fn by_label<'py>(
        &self,
        py: Python<'py>,
        arms: &[usize],
        values: Vec<f64>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let dict = PyDict::new(py);
        for (&arm, value) in arms.iter().zip(values) {
            dict.set_item(self.labels.label(py, arm)?, value)?;
        }
        Ok(dict)
    }
}

#[pymethods]
impl PyAgent {
    /// From every label there has been, and saved JSON or (policy, horizon, seed, missing).
    #[new]
    #[pyo3(signature = (labels, source, seeded=false))]
    fn new(labels: &Bound<PyList>, source: Source, seeded: bool) -> PyResult<Self> {
        let agent = match source {
            Source::Saved(json) => Agent::from_json(&json)?,
            Source::New(policy, horizon, seed, missing) => Agent::new(
                policy.0.clone(),
                labels.len(),
                AgentSettings { horizon, seed, missing },
            )?,
        };
        crate::error::require(
            labels.len() == agent.arms_ever(),
            "the labels",
            "one for each arm",
            labels.len(),
        )?;
        Ok(Self { agent: Lock::new(agent, seeded), labels: Labels::new(labels)? })
    }

    /// Chooses an arm. `among` limits this one choice.
    #[pyo3(signature = (among=None))]
    fn select<'py>(
        &self,
        py: Python<'py>,
        among: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let among = self.labels.among(among)?;
        self.labels.label(
            py,
            self.with(py, Changes, selections(1), |agent| agent.select(among.as_deref()))?,
        )
    }

    /// A list of `n` selections, as from `n` calls of `select`.
    #[pyo3(signature = (n, among=None))]
    fn select_many<'py>(
        &self,
        n: &Bound<'py, PyAny>,
        among: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyList>> {
        let (py, count) = (n.py(), checked("whole", "n", n, 0)?.extract::<usize>()?);
        let among = self.labels.among(among)?;
        crate::memory::check_fits(24.0 * count as f64, "the selections")?;
        let arms = self.with(py, Changes, selections(count), |agent| {
            agent.select_many(count, among.as_deref())
        })?;
        self.labels.labels(py, &arms)
    }

    /// Up to `k` different arms from `among`, best first. Each counts as selected.
    #[pyo3(signature = (k, among=None))]
    fn rank<'py>(
        &self,
        k: &Bound<'py, PyAny>,
        among: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyList>> {
        let (py, count) = (k.py(), checked("whole", "k", k, 1)?.extract()?);
        let among = self.labels.among(among)?;
        self.labels.labels(
            py,
            &self
                .with(py, Changes, selections(100), |agent| agent.rank(count, among.as_deref()))?,
        )
    }

    fn _decide<'py>(
        &self,
        py: Python<'py>,
        among: Option<&Bound<PyAny>>,
    ) -> PyResult<(Bound<'py, PyAny>, f64)> {
        let among = self.labels.among(among)?;
        let (arm, chance) =
            self.with(py, Changes, quadrature, |agent| agent.decide(among.as_deref()))?;
        Ok((self.labels.label(py, arm)?, chance))
    }

    /// {arm: its chance of being selected next}, to within 10^-6.
    #[pyo3(signature = (among=None))]
    fn probabilities<'py>(
        &self,
        py: Python<'py>,
        among: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let among = self.labels.among(among)?;
        let (chances, arms) = self.with(py, Asks, quadrature, |agent| {
            Ok((
                agent.probabilities(among.as_deref())?,
                among.unwrap_or_else(|| agent.arms().to_vec()),
            ))
        })?;
        self.by_label(py, &arms, chances)
    }

    /// Reports the reward of one selection, at any time and in any order.
    ///
    /// Only Exp3 and Tsallis-INF read `propensity`, which by default is the chance that the arm's
    /// unanswered selections had.
    #[pyo3(signature = (arm, reward, *, propensity=None))]
    fn update(
        &self,
        arm: &Bound<PyAny>,
        reward: &Bound<PyAny>,
        propensity: Option<&Bound<PyAny>>,
    ) -> PyResult<()> {
        let propensity = propensity.map(|chance| number("propensity", chance)).transpose()?;
        let (index, reward) = (self.labels.number(arm)?, number("reward", reward)?);
        self.with(arm.py(), Changes, |_| 0.0, |agent| agent.update(index, reward, propensity))
    }

    /// `update` for each pair in turn. If one is refused, none is taken.
    #[pyo3(signature = (arms, rewards, *, propensities=None))]
    fn update_many(
        &self,
        arms: &Bound<PyAny>,
        rewards: &Bound<PyAny>,
        propensities: Option<&Bound<PyAny>>,
    ) -> PyResult<()> {
        let propensities = propensities.map(|given| numbers("propensities", given)).transpose()?;
        let propensities = propensities.as_ref().map(|chances| chances.as_slice()).transpose()?;
        let rewards = numbers("rewards", rewards)?;
        let rewards = rewards.as_slice()?;
        let steps = |agent: &Agent| (agent.steps_per_reward() * rewards.len()) as f64;
        self.labels.with_numbers("arms", arms, |numbers| {
            self.with(arms.py(), Changes, steps, |agent| {
                agent.update_many(numbers, rewards, propensities)
            })
        })
    }

    fn _warm_start(&self, py: Python, totals: Vec<(Bound<PyAny>, u64, f64)>) -> PyResult<()> {
        let numbered =
            totals.iter().map(|(arm, count, total)| Ok((self.labels.number(arm)?, *count, *total)));
        let totals: Vec<_> = numbered.collect::<PyResult<_>>()?;
        self.with(py, Changes, |_| 0.0, |agent| agent.warm_start(&totals))
    }

    fn _add_arm(&self, arm: &Bound<PyAny>, prior: Option<(f64, f64)>) -> PyResult<()> {
        self.agent.change(arm.py(), |agent| match self.labels.find(arm)? {
            None => agent.add_arm(prior).map(|_| self.labels.push(arm))?,
            Some(number) if agent.arms().contains(&number) => Err(PyValueError::new_err(format!(
                "the arm {arm:?} is a duplicate: the agent has it already"
            ))),
            Some(_) if prior.is_some() => {
                Err(PyValueError::new_err(format!("the removed arm {arm:?} keeps its prior")))
            }
            Some(number) => Ok(agent.restore_arm(number)?),
        })
    }

    /// Stops selecting an arm. Its late rewards are accepted, and `add_arm` brings it back.
    fn remove_arm(&self, arm: &Bound<PyAny>) -> PyResult<()> {
        let number = self.labels.number(arm)?;
        self.with(arm.py(), Changes, |_| 0.0, |agent| agent.remove_arm(number))
    }

    fn _check_reward(&self, py: Python, reward: f64) -> PyResult<()> {
        self.agent.read(py, |agent| Ok(agent.check_reward("rewards", reward)?))
    }

    #[pyo3(signature = (seed, seeded=true))]
    fn _reseed(&self, py: Python, seed: u128, seeded: bool) -> PyResult<()> {
        self.agent.reseed(py, seed, seeded)
    }

    /// The arms that can be selected.
    #[getter]
    fn arms<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let arms = self.agent.read(py, |agent| Ok(agent.arms().to_vec()))?;
        self.labels.labels(py, &arms)
    }

    /// The horizon that the policy plans for now. It doubles whenever it is reached.
    #[getter]
    fn horizon(&self, py: Python) -> PyResult<Option<u64>> {
        self.agent.read(py, |agent| Ok(agent.horizon()))
    }

    /// The reward that a selection counts as until it is updated.
    #[getter]
    fn missing(&self, py: Python) -> PyResult<Option<f64>> {
        self.agent.read(py, |agent| Ok(agent.missing()))
    }

    fn _policy_json(&self, py: Python) -> PyResult<String> {
        self.agent
            .read(py, |agent| Ok(serde_json::to_string(agent.policy())))?
            .map_err(|error| PyValueError::new_err(error.to_string()))
    }

    fn _best_probabilities<'py>(
        &self,
        py: Python<'py>,
        family: Option<&str>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let family = self::family(family)?;
        let (chances, arms) = self.with(py, Asks, quadrature, |agent| {
            Ok((agent.best_probabilities(family)?, agent.arms().to_vec()))
        })?;
        self.by_label(py, &arms, chances)
    }

    /// The arms, and for each: rewards, pending, mean, low, high, chance selected, chance best.
    fn _report<'py>(
        &self,
        py: Python<'py>,
        family: Option<&str>,
    ) -> PyResult<(Bound<'py, PyList>, Vec<[f64; 7]>)> {
        let family = self::family(family)?;
        let (arms, rows) = self.with(py, Asks, quadrature, |agent| {
            let chances =
                agent.probabilities(None)?.into_iter().zip(agent.best_probabilities(family)?);
            let rows =
                agent.report(family)?.into_iter().zip(chances).map(|(arm, (selected, best))| {
                    [
                        arm.rewards as f64,
                        arm.pending as f64,
                        arm.mean,
                        arm.interval.0,
                        arm.interval.1,
                        selected,
                        best,
                    ]
                });
            Ok((agent.arms().to_vec(), rows.collect()))
        })?;
        Ok((self.labels.labels(py, &arms)?, rows))
    }

    /// Every label there has been, the state as JSON, and whether the stream is the user's choice.
    /// All but the end of the JSON goes to `write`, if that is given.
    #[pyo3(signature = (write=None))]
    fn _saved<'py>(
        &self,
        py: Python<'py>,
        write: Option<&Bound<PyAny>>,
    ) -> PyResult<(Bound<'py, PyList>, String, bool)> {
        self.agent.read(py, |agent| {
            Ok((self.labels.all(py), write_state(agent.saved(), write)?, self.agent.is_seeded()))
        })
    }
}
