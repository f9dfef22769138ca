use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyList;

use super::rows::Given;
use crate::contextual::{Agent, Chances, Rows, Shape};
use crate::error::require;
use crate::interrupt::{STEPS_PER_CHECK, poll};
use crate::python::agent::{checked, number, numbers};
use crate::python::foreign::{Guard, supply};
use crate::python::labels::Labels;
use crate::python::lock::Effect::{self, Asks, Changes};
use crate::python::lock::{Live, Lock};
use crate::python::policy::PyContextualPolicy as PyPolicy;
use crate::python::saving::write_state;
use crate::{AgentSettings, Error};
use std::sync::Arc;

type Any<'py> = Bound<'py, PyAny>;
type List<'py> = Bound<'py, PyList>;
type Floats<'py> = Bound<'py, PyArray1<f64>>;

/// The base of `motslab.ContextualAgent`, which inherits the hot calls without a wrapper.
#[pyclass(frozen, subclass, name = "ContextualAgent", module = "motslab._core")]
pub struct PyAgent {
    agent: Lock<Agent>,
    labels: Labels,
    raised: Arc<Guard>,
    #[pyo3(get)]
    features: usize,
    #[pyo3(get)]
    shared: bool,
}

#[derive(FromPyObject)]
enum Source<'py> {
    Saved(String),
    /// The policy, features, shared, horizon, seed and missing.
    New(PyRef<'py, PyPolicy>, usize, bool, Option<u64>, u128, Option<f64>),
}

impl Live for Agent {
    fn reseed(&mut self, seed: u128) {
        self.reseed(seed);
    }

    fn bytes(&self) -> f64 {
        self.bytes()
    }
}

fn check() -> crate::Result<()> {
    poll(STEPS_PER_CHECK)
}

/// The steps for so many passes over the contexts.
fn passes(count: usize) -> impl Fn(&Agent, Rows) -> f64 {
    move |agent, rows| count as f64 * agent.steps(rows)
}

impl PyAgent {
    fn explain(&self, py: Python, error: Error) -> PyErr {
        self.raised.raised_or(self.labels.explain(py, error))
    }

    #[inline]
    fn with<T: Send>(
        &self,
        (name, contexts): (&str, &Any),
        effect: Effect,
        steps: impl Fn(&Agent, Rows) -> f64,
        call: impl FnOnce(&mut Agent, Rows) -> crate::Result<T> + Send,
    ) -> PyResult<T> {
        let (py, given) = (contexts.py(), Given::new(name, contexts, self.features)?);
        let (rows, layout) = (given.rows()?, given.layout());
        let call = |agent: &mut Agent| layout.check(agent.shape()).and_then(|()| call(agent, rows));
        self.agent
            .call(py, effect, |agent| steps(agent, rows), call)?
            .map_err(|error| self.explain(py, error))
    }
}

#[pymethods]
impl PyAgent {
    /// From every label there has been. `start` makes a model that is written in Python.
    #[new]
    fn new(
        labels: &Bound<PyList>,
        source: Source,
        start: Option<Py<PyAny>>,
        seeded: bool,
    ) -> PyResult<Self> {
        let raised = Arc::<Guard>::default();
        let agent = match source {
            Source::Saved(json) => {
                Agent::from_json_with(&json, |policy| supply(&raised, policy, start))
            }
            Source::New(policy, features, shared, horizon, seed, missing) => Agent::new(
                supply(&raised, policy.0.clone(), start),
                Shape { arms: labels.len(), features, shared },
                AgentSettings { horizon, seed, missing },
            ),
        };
        let agent = agent.map_err(|error| raised.raised_or(error))?;
        require(
            labels.len() == agent.counts().len(),
            "the labels",
            "one for each arm",
            labels.len(),
        )?;
        let Shape { features, shared, .. } = agent.shape();
        Ok(Self {
            agent: Lock::new(agent, seeded),
            labels: Labels::new(labels)?,
            raised,
            features,
            shared,
        })
    }

    /// Chooses an arm for one context. `among` limits this one choice.
    #[pyo3(signature = (context, among=None))]
    fn select<'py>(&self, context: &Any<'py>, among: Option<&Any>) -> PyResult<Any<'py>> {
        let among = self.labels.among(among)?;
        let arm = self.with(("context", context), Changes, passes(1), |agent, rows| {
            agent.select(rows, among.as_deref())
        })?;
        self.labels.label(context.py(), arm)
    }

    /// A list of selections, as from one call of `select` for each context.
    #[pyo3(signature = (contexts, among=None))]
    fn select_many<'py>(&self, contexts: &Any<'py>, among: Option<&Any>) -> PyResult<List<'py>> {
        let among = self.labels.among(among)?;
        let arms = self.with(("contexts", contexts), Changes, passes(1), |agent, rows| {
            agent.select_many(rows, among.as_deref(), check)
        })?;
        self.labels.labels(contexts.py(), &arms)
    }

    /// Up to `k` different arms from `among`, best first. Each counts as selected.
    #[pyo3(signature = (k, context, among=None))]
    fn rank<'py>(&self, k: &Any<'py>, context: &Any, among: Option<&Any>) -> PyResult<List<'py>> {
        let (count, among) = (checked("whole", "k", k, 1)?.extract()?, self.labels.among(among)?);
        let arms = self.with(("context", context), Changes, passes(4), |agent, rows| {
            agent.rank(count, rows, among.as_deref())
        })?;
        self.labels.labels(k.py(), &arms)
    }

    fn _decide<'py>(
        &self,
        context: &Any<'py>,
        among: Option<&Any>,
        draws: usize,
    ) -> PyResult<(Any<'py>, f64)> {
        let among = self.labels.among(among)?;
        let (arm, chance) =
            self.with(("context", context), Changes, passes(draws), |agent, rows| {
                agent.decide(rows, among.as_deref(), draws, check)
            })?;
        Ok((self.labels.label(context.py(), arm)?, chance))
    }

    /// The arms, their chances, and the error of those.
    fn _probabilities<'py>(
        &self,
        context: &Any<'py>,
        among: Option<&Any>,
        draws: usize,
    ) -> PyResult<(List<'py>, Vec<f64>, f64)> {
        let among = self.labels.among(among)?;
        let (Chances { values, error }, arms) =
            self.with(("context", context), Asks, passes(draws), |agent, rows| {
                let chances = agent.probabilities(rows, among.as_deref(), draws, check)?;
                Ok((chances, among.unwrap_or_else(|| agent.arms().to_vec())))
            })?;
        Ok((self.labels.labels(context.py(), &arms)?, values, error))
    }

    /// Reports the reward of one selection with its context, at any time and in any order.
    ///
    /// With shared weights, the arm's own row may stand for the context. Only Exp4 and epoch-greedy
    /// read `propensity`; by default they look the selection up by its arm and context.
    #[pyo3(signature = (arm, reward, context, *, propensity=None))]
    fn update(
        &self,
        arm: &Any,
        reward: &Any,
        context: &Any,
        propensity: Option<&Any>,
    ) -> PyResult<()> {
        let propensity = propensity.map(|chance| number("propensity", chance)).transpose()?;
        let (arm, reward) = (self.labels.number(arm)?, number("reward", reward)?);
        self.with(("context", context), Changes, passes(1), |agent, rows| {
            agent.update(arm, reward, rows, propensity)
        })
    }

    /// Reports one batch. If one reward is refused, none is taken.
    ///
    /// A logistic model is refitted once. For the others it equals `update` for each in turn.
    #[pyo3(signature = (arms, rewards, contexts, *, propensities=None))]
    fn update_many(
        &self,
        arms: &Any,
        rewards: &Any,
        contexts: &Any,
        propensities: Option<&Any>,
    ) -> PyResult<()> {
        let propensities = propensities.map(|given| numbers("propensities", given)).transpose()?;
        let propensities = propensities.as_ref().map(|chances| chances.as_slice()).transpose()?;
        let rewards = numbers("rewards", rewards)?;
        let rewards = rewards.as_slice()?;
        let arms = self.labels.with_numbers("arms", arms, |numbers| Ok(numbers.to_vec()))?;
        let steps = |agent: &Agent, rows: Rows| agent.learning_steps(rows, arms.len());
        self.with(("contexts", contexts), Changes, steps, |agent, rows| {
            agent.update_many(&arms, rewards, rows, propensities, check)
        })
    }

    fn _add_arm(&self, arm: &Any) -> PyResult<()> {
        let py = arm.py();
        self.agent.change(py, |agent| match self.labels.find(arm)? {
            None => agent
                .add_arm()
                .map_err(|error| self.explain(py, error))
                .and_then(|_| self.labels.push(arm)),
            Some(number) if agent.arms().contains(&number) => Err(PyValueError::new_err(format!(
                "the arm {arm:?} is a duplicate: the agent has it already"
            ))),
            Some(number) => agent.restore_arm(number).map_err(|error| self.explain(py, error)),
        })
    }

    /// Stops selecting an arm. Its late rewards are accepted, and `add_arm` brings it back.
    fn remove_arm(&self, arm: &Any) -> PyResult<()> {
        let number = self.labels.number(arm)?;
        self.agent.change(arm.py(), |agent| {
            agent.remove_arm(number).map_err(|error| self.explain(arm.py(), error))
        })
    }

    fn _posterior<'py>(
        &self,
        py: Python<'py>,
        arm: Option<&Any>,
    ) -> PyResult<(Floats<'py>, Floats<'py>)> {
        let number = arm.map_or(Ok(0), |arm| self.labels.number(arm))?;
        let steps = |agent: &Agent| agent.posterior_steps();
        let posterior = self.agent.call(py, Asks, steps, |agent| agent.posterior(number, check))?;
        let (means, spread) = posterior.map_err(|error| self.explain(py, error))?;
        Ok((means.into_pyarray(py), spread.into_pyarray(py)))
    }

    #[pyo3(signature = (seed, seeded=true))]
    fn _reseed(&self, py: Python, seed: u128, seeded: bool) -> PyResult<()> {
        self.agent.reseed(py, seed, seeded)
    }

    /// The arms that can be selected.
    #[getter]
    fn arms<'py>(&self, py: Python<'py>) -> PyResult<List<'py>> {
        Ok(self._counts(py)?.0)
    }

    /// The horizon that the agent was started with.
    #[getter]
    fn horizon(&self, py: Python) -> PyResult<Option<u64>> {
        self.agent.read(py, |agent| Ok(agent.horizon()))
    }

    /// The reward that a selection counts as until it is updated.
    #[getter]
    fn missing(&self, py: Python) -> PyResult<Option<f64>> {
        self.agent.read(py, |agent| Ok(agent.missing()))
    }

    /// The arms, and for each its updates and its unanswered selections.
    fn _counts<'py>(&self, py: Python<'py>) -> PyResult<(List<'py>, Vec<(u64, u64)>)> {
        let (arms, counts): (_, Vec<_>) =
            self.agent.read(py, |agent| Ok((agent.arms().to_vec(), agent.counts().collect())))?;
        Ok((self.labels.labels(py, &arms)?, arms.iter().map(|&arm| counts[arm]).collect()))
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
