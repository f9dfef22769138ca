use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use super::rows::{Given, PyShape, shape};
use crate::contextual::Bandit;

#[pyclass(frozen, name = "ContextualBandit", module = "motslab._core")]
pub struct PyContextualBandit(pub Bandit);

#[pymethods]
impl PyContextualBandit {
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
