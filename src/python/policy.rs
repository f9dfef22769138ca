use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::de::DeserializeOwned;

use crate::{Policy, contextual};

pub fn from_json<T: DeserializeOwned>(json: &str) -> PyResult<T> {
    serde_json::from_str(json).map_err(|error| PyValueError::new_err(error.to_string()))
}

#[pyclass(frozen, name = "Policy", module = "motslab._core")]
pub struct PyPolicy(pub Policy);

#[pymethods]
impl PyPolicy {
    /// From a JSON object with the policy's name and constants.
    #[new]
    fn new(json: &str) -> PyResult<Self> {
        let policy: Policy = from_json(json)?;
        policy.checked(|_| Ok(()))?;
        Ok(Self(policy))
    }
}

#[pyclass(frozen, name = "ContextualPolicy", module = "motslab._core")]
pub struct PyContextualPolicy(pub contextual::Policy);

#[pymethods]
impl PyContextualPolicy {
    /// From a JSON object with the policy's name and constants.
    #[new]
    fn new(json: &str) -> PyResult<Self> {
        let policy: contextual::Policy = from_json(json)?;
        policy.check()?;
        Ok(Self(policy))
    }
}
