use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use super::foreign::{PyPolicy, Raised};
use super::rows::{Given, PyShape, shape};
use crate::contextual::{self, Bandit, Log};
use crate::python::foreign::interpreting;
use crate::python::simulation::{Arrays, PySimulation, run_detached};

#[pyclass(frozen, name = "ContextualBandit", module = "motslab._core")]
pub struct PyBandit(Bandit);

#[pymethods]
impl PyBandit {
    /// Linear with a `sigma`, and logistic without.
    #[staticmethod]
    fn weighted(
        size: PyShape,
        weights: PyReadonlyArray1<f64>,
        sigma: Option<f64>,
        contexts: Option<Given>,
    ) -> PyResult<Self> {
        let (shape, weights) = (shape(size), weights.as_slice()?);
        let contexts = contexts.as_ref().map(|given| given.rows_for(shape)).transpose()?;
        Ok(Self(match sigma {
            Some(sigma) => Bandit::linear(shape, weights, sigma, contexts)?,
            None => Bandit::logistic(shape, weights, contexts)?,
        }))
    }

    #[staticmethod]
    fn labelled(
        contexts: Given,
        classes: PyReadonlyArray1<usize>,
        arms: usize,
        payoffs: Option<Vec<f64>>,
    ) -> PyResult<Self> {
        Ok(Self(Bandit::labelled(contexts.rows()?, classes.as_slice()?.to_vec(), arms, payoffs)?))
    }

    #[getter]
    fn arms(&self) -> usize {
        self.0.shape().arms
    }

    #[getter]
    fn features(&self) -> usize {
        self.0.shape().features
    }

    #[getter]
    fn shared(&self) -> bool {
        self.0.shape().shared
    }

    /// Fails unless the policy can play. `start` makes a model that is written in Python.
    fn check(
        &self,
        policy: &PyPolicy,
        start: Option<Py<PyAny>>,
        simulation: &PySimulation,
    ) -> PyResult<()> {
        self.0.fit(&Raised::default().supply(policy.0.clone(), start), &simulation.0)?;
        Ok(())
    }

    fn run<'py>(
        &self,
        py: Python<'py>,
        policy: &PyPolicy,
        start: Option<Py<PyAny>>,
        simulation: &PySimulation,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Arrays<'py>> {
        let simulation = match start {
            Some(_) => interpreting(&simulation.0),
            None => simulation.0.clone(),
        };
        let raised = Raised::default();
        let policy = raised.supply(policy.0.clone(), start);
        run_detached(py, progress, |watcher| self.0.simulate_watched(&policy, &simulation, watcher))
            .map_err(|error| raised.or(error))
    }
}

/// The rows of a uniformly random log that the policy agrees with. The arrays are the caller's own.
#[pyfunction]
pub fn replay<'py>(
    policy: &Bound<'py, PyPolicy>,
    start: Option<Py<PyAny>>,
    size: PyShape,
    contexts: Given,
    arms: PyReadonlyArray1<usize>,
    rewards: PyReadonlyArray1<f64>,
    seed: u128,
) -> PyResult<Bound<'py, PyArray1<usize>>> {
    let (py, shape, raised) = (policy.py(), shape(size), Raised::default());
    let contexts = contexts.rows_for(shape)?;
    let log = Log { shape, contexts, arms: arms.as_slice()?, rewards: rewards.as_slice()? };
    let policy = raised.supply(policy.get().0.clone(), start);
    let kept = py.detach(|| contextual::replay(&policy, log, seed, || raised.check_signals()));
    Ok(kept.map_err(|error| raised.or(error))?.into_pyarray(py))
}
