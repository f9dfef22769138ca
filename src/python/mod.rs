//! The Python extension module: convert, call, wrap.

mod agent;
mod bandit;
mod contextual_bandit;
mod foreign;
mod numbers;
mod policy;
mod rows;
mod simulation;

use std::collections::BTreeMap;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::{PyKeyError, PyKeyboardInterrupt, PyOSError, PyValueError};
use pyo3::prelude::*;
use serde_json::value::RawValue;

use crate::Error;
use crate::law::{Clipped, Law, Normal};
use crate::random::{Purpose, Stream};
use agent::{lock, saving};

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(message) => PyValueError::new_err(message),
            Error::UnknownArm(_) => PyKeyError::new_err(error.to_string()),
            Error::Interrupted => PyKeyboardInterrupt::new_err(()),
            Error::Thread(_) => PyOSError::new_err(error.to_string()),
        }
    }
}

/// min(N(mean, deviation²), cap), element by element.
#[pyfunction]
fn clipped_normal<'py>(
    py: Python<'py>,
    means: PyReadonlyArray1<f64>,
    deviations: PyReadonlyArray1<f64>,
    caps: PyReadonlyArray1<f64>,
    seed: u128,
) -> Bound<'py, PyArray1<f64>> {
    let mut stream = Stream::new(seed, 0, Purpose::Play);
    let draw = |&mean: &f64, &deviation: &f64, &cap: &f64| {
        Clipped::capped(Normal { mean, deviation }, cap).draw(&mut stream)
    };
    let inputs = numpy::ndarray::Zip::from(means.as_array()).and(deviations.as_array());
    inputs.and(caps.as_array()).map_collect(draw).into_pyarray(py)
}

#[pyfunction]
fn check_fits(bytes: f64, what: &str) -> PyResult<()> {
    Ok(crate::memory::check_fits(bytes, what)?)
}

#[pyfunction]
fn available_cores() -> usize {
    crate::simulation::available_cores()
}

/// The members of a JSON object, each as its own text. Other JSON has none.
#[pyfunction]
fn json_members(text: &str) -> PyResult<BTreeMap<String, &str>> {
    let members = match serde_json::from_str::<BTreeMap<String, &RawValue>>(text) {
        Err(error) if error.is_data() => BTreeMap::new(),
        members => members.map_err(|error| PyValueError::new_err(error.to_string()))?,
    };
    Ok(members.into_iter().map(|(name, value)| (name, value.get())).collect())
}

// Agents' labels and locks rely on the GIL.
#[pymodule(gil_used = true)]
fn _core(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("MODES", crate::engine::Mode::NAMES)?;
    lock::watch_forks(module.py())?;
    module.add_function(wrap_pyfunction!(saving::replace_unchanged, module)?)?;
    module.add_function(wrap_pyfunction!(saving::stamp, module)?)?;
    module.add_class::<agent::PyLiveAgent>()?;
    module.add_class::<agent::arms::PyAgent>()?;
    module.add_class::<agent::contexts::PyAgent>()?;
    module.add_class::<contextual_bandit::PyContextualBandit>()?;
    module.add_class::<bandit::PyBandit>()?;
    module.add_class::<policy::PyContextualPolicy>()?;
    module.add_class::<foreign::PyGuard>()?;
    module.add_function(wrap_pyfunction!(foreign::stream_functions, module)?)?;
    module.add_class::<policy::PyPolicy>()?;
    module.add_class::<simulation::PySimulation>()?;
    module.add_function(wrap_pyfunction!(simulation::check_stop, module)?)?;
    module.add_function(wrap_pyfunction!(clipped_normal, module)?)?;
    module.add_function(wrap_pyfunction!(available_cores, module)?)?;
    module.add_function(wrap_pyfunction!(json_members, module)?)?;
    module.add_function(wrap_pyfunction!(check_fits, module)?)
}
