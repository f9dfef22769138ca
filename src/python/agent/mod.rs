//! The live agents. Their calls are written once here, and two subclasses give them signatures.

pub mod arms;
pub mod contexts;
mod labels;
pub mod lock;
pub mod saving;

use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use super::foreign::Guard;
use super::numbers::{checked, number, numbers};
use super::rows::Given;
use crate::agent::arms::BYTES_PER_ARM;
use crate::agent::{Chances, Common, Decider};
use crate::contextual::{self, Rows};
use crate::error::{Error, Result, require};
use crate::interrupt::{check, paced};
use labels::Labels;
use lock::Effect::{self, Asks, Changes};
use lock::Lock;

type Any<'py> = Bound<'py, PyAny>;
type List<'py> = Bound<'py, PyList>;

#[derive(Clone)]
pub enum AnyAgent {
    Arms(crate::Agent),
    Contexts(contextual::Agent),
}

/// The same expression for either kind of agent, perhaps with the context that it takes.
macro_rules! either {
    ($any:expr, |$agent:ident| $body:expr) => {
        match $any {
            AnyAgent::Arms($agent) => $body,
            AnyAgent::Contexts($agent) => $body,
        }
    };
    ($any:expr, $rows:expr, |$agent:ident, $context:ident| $body:expr) => {
        match ($any, (), $rows) {
            (AnyAgent::Arms($agent), $context, _) => $body,
            (AnyAgent::Contexts($agent), _, Some($context)) => $body,
            _ => Err(needs_context()),
        }
    };
}

fn needs_context() -> Error {
    Error::Invalid("this agent needs a context".into())
}

/// What a call does, from which its time is guessed.
#[derive(Clone, Copy)]
enum Work {
    Selections(usize),
    Ranking,
    /// From so many draws, or by a quadrature that is quadratic in the arms at worst.
    Chances(usize),
    Rewards(usize),
    Posterior,
}

impl AnyAgent {
    fn common(&self) -> &Common {
        either!(self, |agent| &agent.common)
    }

    fn arms(&self) -> &[usize] {
        self.common().roster.active_numbers()
    }

    fn without_contexts(&mut self) -> Result<&mut crate::Agent> {
        let Self::Arms(agent) = self else { return Err(needs_context()) };
        Ok(agent)
    }

    fn reseed(&mut self, seed: u128) {
        either!(self, |agent| agent.reseed(seed));
    }

    /// Roughly what a copy takes.
    fn bytes(&self) -> f64 {
        match self {
            Self::Arms(agent) => BYTES_PER_ARM * agent.arms_ever() as f64,
            Self::Contexts(agent) => agent.bytes(),
        }
    }

    /// Rough steps of arithmetic.
    #[inline(always)]
    fn steps(&self, work: Work, rows: Option<Rows>) -> f64 {
        let arms = self.arms().len() as f64;
        match (self, rows) {
            (Self::Arms(agent), _) => match work {
                Work::Selections(count) => count as f64 * agent.steps_per_selection() as f64,
                Work::Ranking => 100.0 * agent.steps_per_selection() as f64,
                Work::Chances(_) | Work::Posterior => arms * (1000.0 + 100.0 * arms),
                Work::Rewards(count) => (count * agent.steps_per_reward()) as f64,
            },
            (Self::Contexts(agent), Some(rows)) => match work {
                Work::Selections(_) | Work::Posterior => agent.steps(rows),
                Work::Ranking => 4.0 * agent.steps(rows),
                Work::Chances(draws) => draws as f64 * agent.steps(rows),
                Work::Rewards(count) => agent.learning_steps(rows, count),
            },
            (Self::Contexts(agent), None) => agent.posterior_steps(),
        }
    }
}

#[pyclass(frozen, subclass, name = "LiveAgent", module = "motslab._core")]
pub struct PyLiveAgent {
    agent: Lock,
    labels: Labels,
    guard: Arc<Guard>,
    /// Of a context; 0 without.
    features: usize,
}

impl PyLiveAgent {
    /// `labels` are all there have been.
    fn new(labels: &List, agent: AnyAgent, guard: Arc<Guard>, seeded: bool) -> PyResult<Self> {
        let count = labels.len();
        require(count == agent.common().roster.ever(), "the labels", "one for each arm", count)?;
        let features =
            if let AnyAgent::Contexts(agent) = &agent { agent.shape().features } else { 0 };
        Ok(Self { agent: Lock::new(agent, seeded), labels: Labels::new(labels)?, guard, features })
    }

    fn explain(&self, py: Python, error: Error) -> PyErr {
        self.guard.raised_or(self.labels.explain(py, error))
    }

    /// Makes a call, with the rows of the named contexts if there are any.
    #[inline(always)]
    fn with<T: Send>(
        &self,
        py: Python,
        (name, contexts): (&str, Option<&Any>),
        (effect, work): (Effect, Work),
        call: impl FnOnce(&mut AnyAgent, Option<Rows>) -> Result<T> + Send,
    ) -> PyResult<T> {
        let given = contexts.map(|given| Given::new(name, given, self.features)).transpose()?;
        let rows = given.as_ref().map(Given::rows).transpose()?;
        let layout = given.as_ref().map(Given::layout);
        let call = |agent: &mut AnyAgent| {
            if let (AnyAgent::Contexts(agent), Some(layout)) = (&agent, layout) {
                layout.check(agent.shape())?;
            }
            call(agent, rows)
        };
        let outcome = self.agent.call(py, effect, |agent| agent.steps(work, rows), call)?;
        outcome.map_err(|error| self.explain(py, error))
    }

    #[inline(always)]
    fn select<'py>(
        &self,
        py: Python<'py>,
        context: Option<&Any>,
        among: Option<&Any>,
    ) -> PyResult<Any<'py>> {
        let among = self.labels.among(among)?;
        let arm =
            self.with(py, ("context", context), (Changes, Work::Selections(1)), |any, rows| {
                either!(any, rows, |agent, context| agent.select_in(context, among.as_deref()))
            })?;
        self.labels.label(py, arm)
    }

    fn select_many<'py>(
        &self,
        py: Python<'py>,
        (count, contexts): (usize, Option<&Any>),
        among: Option<&Any>,
    ) -> PyResult<List<'py>> {
        let (among, work) = (self.labels.among(among)?, (Changes, Work::Selections(count)));
        let arms = self.with(py, ("contexts", contexts), work, |any, rows| match (any, rows) {
            (AnyAgent::Contexts(agent), Some(rows)) => {
                agent.select_many(rows, among.as_deref(), check)
            }
            (any, _) => any.without_contexts()?.select_many(count, among.as_deref()),
        })?;
        self.labels.labels(py, &arms)
    }

    fn rank<'py>(
        &self,
        k: &Any<'py>,
        context: Option<&Any>,
        among: Option<&Any>,
    ) -> PyResult<List<'py>> {
        let (count, among) = (checked("whole", "k", k, 1)?.extract()?, self.labels.among(among)?);
        let arms =
            self.with(k.py(), ("context", context), (Changes, Work::Ranking), |any, rows| {
                either!(any, rows, |agent, context| agent.rank_in(count, context, among.as_deref()))
            })?;
        self.labels.labels(k.py(), &arms)
    }

    #[inline(always)]
    fn update(
        &self,
        arm: &Any,
        reward: &Any,
        context: Option<&Any>,
        propensity: Option<&Any>,
    ) -> PyResult<()> {
        let chance = propensity.map(|chance| number("propensity", chance)).transpose()?;
        let (py, arm, reward) = (arm.py(), self.labels.number(arm)?, number("reward", reward)?);
        self.with(py, ("context", context), (Changes, Work::Rewards(1)), |any, rows| {
            either!(any, rows, |agent, context| agent.learn(arm, reward, context, chance))
        })
    }

    fn update_many(
        &self,
        arms: &Any,
        rewards: &Any,
        contexts: Option<&Any>,
        propensities: Option<&Any>,
    ) -> PyResult<()> {
        let chances = propensities.map(|given| numbers("propensities", given)).transpose()?;
        let chances = chances.as_ref().map(|chances| chances.as_slice()).transpose()?;
        let rewards = numbers("rewards", rewards)?;
        let (py, rewards) = (arms.py(), rewards.as_slice()?);
        self.labels.with_numbers("arms", arms, |arms| {
            let work = (Changes, Work::Rewards(rewards.len()));
            self.with(py, ("contexts", contexts), work, |any, rows| match (any, rows) {
                (AnyAgent::Contexts(agent), Some(rows)) => {
                    agent.update_many(arms, rewards, rows, chances, check)
                }
                (any, _) => any.without_contexts()?.update_many(arms, rewards, chances),
            })
        })
    }
}

#[pymethods]
impl PyLiveAgent {
    #[pyo3(signature = (among, context=None, draws=1))]
    fn _decide<'py>(
        &self,
        py: Python<'py>,
        among: Option<&Any>,
        #[pyo3(from_py_with = as_given)] context: Option<Any>,
        draws: usize,
    ) -> PyResult<(Any<'py>, f64)> {
        let (among, work) = (self.labels.among(among)?, (Changes, Work::Chances(draws)));
        let (arm, chance) = self.with(py, ("context", context.as_ref()), work, |any, rows| {
            let (among, pace) = (among.as_deref(), &mut paced(check));
            either!(any, rows, |agent, context| agent.decide_in(context, among, draws, pace))
        })?;
        Ok((self.labels.label(py, arm)?, chance))
    }

    /// {arm: its chance}, and the error of those.
    #[pyo3(signature = (among, context=None, draws=1))]
    fn _probabilities<'py>(
        &self,
        py: Python<'py>,
        among: Option<&Any>,
        #[pyo3(from_py_with = as_given)] context: Option<Any>,
        draws: usize,
    ) -> PyResult<(Bound<'py, PyDict>, f64)> {
        let (among, work) = (self.labels.among(among)?, (Asks, Work::Chances(draws)));
        let (Chances { values, error }, arms) =
            self.with(py, ("context", context.as_ref()), work, |any, rows| {
                let (arms, pace) =
                    (among.as_deref().unwrap_or(any.arms()).to_vec(), &mut paced(check));
                let among = among.as_deref();
                either!(any, rows, |agent, context| agent
                    .probabilities_in(context, among, draws, pace))
                .map(|chances| (chances, arms))
            })?;
        Ok((self.labels.by_label(py, &arms, values)?, error))
    }

    /// The rows of a uniformly random log that a new agent agrees with. The arrays are the caller's own.
    #[pyo3(signature = (arms, rewards, contexts=None))]
    fn _replay<'py>(
        &self,
        py: Python<'py>,
        arms: PyReadonlyArray1<usize>,
        rewards: PyReadonlyArray1<f64>,
        contexts: Option<&Any>,
    ) -> PyResult<Bound<'py, PyArray1<usize>>> {
        let log = (arms.as_slice()?, rewards.as_slice()?);
        let work = (Changes, Work::Selections(log.0.len()));
        let kept = self.with(py, ("contexts", contexts), work, |any, rows| match (any, rows) {
            (AnyAgent::Contexts(agent), Some(rows)) => {
                let (contexts, steps) = agent.each_context(rows)?;
                agent.replay(log, contexts, steps, &mut paced(check))
            }
            (any, _) => {
                let agent = any.without_contexts()?;
                agent.replay(
                    log,
                    log.0.iter().map(drop),
                    agent.steps_per_selection(),
                    &mut paced(check),
                )
            }
        })?;
        Ok(kept.into_pyarray(py))
    }

    #[pyo3(signature = (arm, prior=None))]
    fn _add_arm(&self, arm: &Any, prior: Option<(f64, f64)>) -> PyResult<()> {
        let explain = |error| self.explain(arm.py(), error);
        self.agent.change(arm.py(), |any| match (self.labels.find(arm)?, any) {
            (None, AnyAgent::Arms(agent)) => agent.add_arm(prior).map(|_| self.labels.push(arm))?,
            (None, AnyAgent::Contexts(agent)) => {
                agent.add_arm().map(|_| self.labels.push(arm)).map_err(explain)?
            }
            (Some(number), any) if any.arms().contains(&number) => Err(PyValueError::new_err(
                format!("the arm {arm:?} is a duplicate: the agent has it already"),
            )),
            (Some(_), _) if prior.is_some() => {
                Err(PyValueError::new_err(format!("the removed arm {arm:?} keeps its prior")))
            }
            (Some(number), any) => either!(any, |agent| agent.restore_arm(number)).map_err(explain),
        })
    }

    /// Stops selecting an arm. Its late rewards are accepted, and `add_arm` brings it back.
    fn remove_arm(&self, arm: &Any) -> PyResult<()> {
        let (py, number) = (arm.py(), self.labels.number(arm)?);
        self.agent.change(py, |any| {
            either!(any, |agent| agent.remove_arm(number)).map_err(|error| self.explain(py, error))
        })
    }

    #[pyo3(signature = (seed, seeded=true))]
    fn _reseed(&self, py: Python, seed: u128, seeded: bool) -> PyResult<()> {
        self.agent.reseed(py, seed, seeded)
    }

    /// The arms that can be selected.
    #[getter]
    fn arms<'py>(&self, py: Python<'py>) -> PyResult<List<'py>> {
        let arms = self.agent.read(py, |agent| Ok(agent.arms().to_vec()))?;
        self.labels.labels(py, &arms)
    }

    /// The horizon that the policy plans for now. Without contexts, it doubles whenever it is reached.
    #[getter]
    fn horizon(&self, py: Python) -> PyResult<Option<u64>> {
        self.agent.read(py, |agent| Ok(agent.common().horizon))
    }

    /// The reward that a selection counts as until it is updated.
    #[getter]
    fn missing(&self, py: Python) -> PyResult<Option<f64>> {
        self.agent.read(py, |agent| Ok(agent.common().missing))
    }

    /// Every label there has been, the state as JSON, and whether the stream is the user's choice.
    /// All but the end of the JSON goes to `write`, if that is given.
    #[pyo3(signature = (write=None))]
    fn _saved<'py>(
        &self,
        py: Python<'py>,
        write: Option<&Any>,
    ) -> PyResult<(List<'py>, String, bool)> {
        self.agent.read(py, |any| {
            let state = either!(any, |agent| saving::write_state(agent.whole(), write))?;
            Ok((self.labels.all(py), state, self.agent.is_seeded()))
        })
    }
}

/// Takes `None` too as a context that was given, so that its error says what a context is.
fn as_given<'py>(context: &Any<'py>) -> PyResult<Option<Any<'py>>> {
    Ok(Some(context.clone()))
}
