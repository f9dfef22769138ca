//! Python's numbers, with errors that name the argument.

use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1, PyUntypedArray};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt};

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
