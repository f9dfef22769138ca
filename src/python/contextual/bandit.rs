use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use super::rows::{Given, PyShape, shape};
use crate::contextual::{self, Bandit, Log};
use crate::python::foreign::PyGuard;
use crate::python::policy::PyContextualPolicy;

#[pyclass(frozen, name = "ContextualBandit", module = "motslab._core")]
pub struct PyBandit(pub Bandit);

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
}

/// The rows of a uniformly random log that the policy agrees with. The arrays are the caller's own.
#[pyfunction]
pub fn replay<'py>(
    guard: &Bound<'py, PyGuard>,
    policy: &PyContextualPolicy,
    size: PyShape,
    contexts: Given,
    arms: PyReadonlyArray1<usize>,
    rewards: PyReadonlyArray1<f64>,
    seed: u128,
) -> PyResult<Bound<'py, PyArray1<usize>>> {
    let (py, shape, guard) = (guard.py(), shape(size), &guard.get().0);
    let contexts = contexts.rows_for(shape)?;
    let log = Log { shape, contexts, arms: arms.as_slice()?, rewards: rewards.as_slice()? };
    let check = || guard.attached(|py| py.check_signals());
    let kept = py.detach(|| contextual::replay(&policy.0, log, seed, check));
    Ok(kept.map_err(|error| guard.raised_or(error))?.into_pyarray(py))
}
