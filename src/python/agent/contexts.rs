//! The base of `motslab.ContextualAgent`, which inherits the hot calls without a wrapper.

use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::lock::Effect::Asks;
use super::{Any, AnyAgent, List, PyLiveAgent, Work};
use crate::AgentSettings;
use crate::contextual::{Agent, Shape};
use crate::interrupt::check;
use crate::python::foreign::{Guard, supply};
use crate::python::policy::PyContextualPolicy;

#[pyclass(frozen, subclass, extends = PyLiveAgent, name = "ContextualAgent", module = "motslab._core", get_all)]
pub struct PyAgent {
    features: usize,
    shared: bool,
}

type This<'py> = Bound<'py, PyAgent>;
type Floats<'py> = Bound<'py, PyArray1<f64>>;

#[derive(FromPyObject)]
enum Source<'py> {
    Saved(String),
    /// The policy, features, shared, horizon, seed and missing.
    New(PyRef<'py, PyContextualPolicy>, usize, bool, Option<u64>, u128, Option<f64>),
}

#[pymethods]
impl PyAgent {
    /// From every label there has been. `start` makes a model that is written in Python.
    #[new]
    fn new(
        labels: &List,
        source: Source,
        start: Option<Py<PyAny>>,
        seeded: bool,
    ) -> PyResult<PyClassInitializer<Self>> {
        let guard = Arc::<Guard>::default();
        let agent = match source {
            Source::Saved(json) => {
                Agent::from_json_with(&json, |policy| supply(&guard, policy, start))
            }
            Source::New(policy, features, shared, horizon, seed, missing) => Agent::new(
                supply(&guard, policy.0.clone(), start),
                Shape { arms: labels.len(), features, shared },
                AgentSettings { horizon, seed, missing },
            ),
        };
        let agent = agent.map_err(|error| guard.raised_or(error))?;
        let Shape { features, shared, .. } = agent.shape();
        let base = PyLiveAgent::new(labels, AnyAgent::Contexts(agent), guard, seeded)?;
        Ok(PyClassInitializer::from(base).add_subclass(Self { features, shared }))
    }

    /// Chooses an arm for one context. `among` limits this one choice.
    #[pyo3(signature = (context, among=None))]
    fn select<'py>(this: &This<'py>, context: &Any, among: Option<&Any>) -> PyResult<Any<'py>> {
        this.as_super().get().select(this.py(), Some(context), among)
    }

    /// A list of selections, as from one call of `select` for each context.
    #[pyo3(signature = (contexts, among=None))]
    fn select_many<'py>(
        this: &This<'py>,
        contexts: &Any,
        among: Option<&Any>,
    ) -> PyResult<List<'py>> {
        this.as_super().get().select_many(this.py(), (0, Some(contexts)), among)
    }

    /// Up to `k` different arms from `among`, best first. Each counts as selected.
    #[pyo3(signature = (k, context, among=None))]
    fn rank<'py>(
        this: &This,
        k: &Any<'py>,
        context: &Any,
        among: Option<&Any>,
    ) -> PyResult<List<'py>> {
        this.as_super().get().rank(k, Some(context), among)
    }

    /// Reports the reward of one selection with its context, at any time and in any order.
    ///
    /// With shared weights, the arm's own row may stand for the context. Only Exp4 and epoch-greedy
    /// read `propensity`; by default they look the selection up by its arm and context.
    #[pyo3(signature = (arm, reward, context, *, propensity=None))]
    fn update(
        this: &This,
        arm: &Any,
        reward: &Any,
        context: &Any,
        propensity: Option<&Any>,
    ) -> PyResult<()> {
        this.as_super().get().update(arm, reward, Some(context), propensity)
    }

    /// Reports one batch. If one reward is refused, none is taken.
    ///
    /// A logistic model is refitted once. For the others it equals `update` for each in turn.
    #[pyo3(signature = (arms, rewards, contexts, *, propensities=None))]
    fn update_many(
        this: &This,
        arms: &Any,
        rewards: &Any,
        contexts: &Any,
        propensities: Option<&Any>,
    ) -> PyResult<()> {
        this.as_super().get().update_many(arms, rewards, Some(contexts), propensities)
    }

    fn _posterior<'py>(
        this: &This<'py>,
        arm: Option<&Any>,
    ) -> PyResult<(Floats<'py>, Floats<'py>)> {
        let (py, base) = (this.py(), this.as_super().get());
        let number = arm.map_or(Ok(0), |arm| base.labels.number(arm))?;
        let (means, spread) = base.with(py, ("", None), (Asks, Work::Posterior), |any, _| {
            let AnyAgent::Contexts(agent) = any else { unreachable!("it was made with contexts") };
            agent.posterior(number, check)
        })?;
        Ok((means.into_pyarray(py), spread.into_pyarray(py)))
    }

    /// The arms, and for each its updates and its unanswered selections.
    fn _counts<'py>(this: &This<'py>) -> PyResult<(List<'py>, Vec<(u64, u64)>)> {
        let (py, base) = (this.py(), this.as_super().get());
        base.agent.read(py, |any| {
            let AnyAgent::Contexts(agent) = any else { unreachable!("it was made with contexts") };
            let (arms, counts) = (agent.arms(), Vec::from_iter(agent.counts()));
            Ok((base.labels.labels(py, arms)?, arms.iter().map(|&arm| counts[arm]).collect()))
        })
    }
}
