//! Users' names for arms, and the numbers that Rust knows them by.

use numpy::{PyArray1, PyArrayMethods};
use pyo3::exceptions::{PyKeyError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

use crate::Error;

const LABELS_PER_CHECK: usize = 1 << 16;

/// Labels are only ever added, so a number stays valid without holding the agent's lock.
pub struct Labels {
    by_number: Py<PyList>,
    numbers: Py<PyDict>,
}

fn unknown(label: &Bound<PyAny>) -> PyErr {
    PyKeyError::new_err(format!("{label:?} is not one of the agent's arms"))
}

impl Labels {
    /// `labels` are distinct, and in the order of their numbers.
    pub fn new(labels: &Bound<PyList>) -> PyResult<Self> {
        let py = labels.py();
        let all = Self { by_number: PyList::empty(py).unbind(), numbers: PyDict::new(py).unbind() };
        labels.iter().try_for_each(|label| all.push(&label))?;
        Ok(all)
    }

    pub fn push(&self, label: &Bound<PyAny>) -> PyResult<()> {
        let by_number = self.by_number.bind(label.py());
        self.numbers.bind(label.py()).set_item(label, by_number.len())?;
        by_number.append(label)
    }

    /// Every label there has been.
    pub fn all<'py>(&self, py: Python<'py>) -> Bound<'py, PyList> {
        self.by_number.bind(py).get_slice(0, usize::MAX >> 1)
    }

    #[inline]
    pub fn label<'py>(&self, py: Python<'py>, number: usize) -> PyResult<Bound<'py, PyAny>> {
        self.by_number.bind(py).get_item(number)
    }

    pub fn labels<'py>(&self, py: Python<'py>, numbers: &[usize]) -> PyResult<Bound<'py, PyList>> {
        let labels = numbers.iter().map(|&number| self.label(py, number));
        PyList::new(py, labels.collect::<PyResult<Vec<_>>>()?)
    }

    pub fn by_label<'py>(
        &self,
        py: Python<'py>,
        arms: &[usize],
        values: Vec<f64>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let dict = PyDict::new(py);
        for (&arm, value) in arms.iter().zip(values) {
            dict.set_item(self.label(py, arm)?, value)?;
        }
        Ok(dict)
    }

    #[inline]
    pub fn find(&self, label: &Bound<PyAny>) -> PyResult<Option<usize>> {
        self.numbers.bind(label.py()).get_item(label)?.map(|number| number.extract()).transpose()
    }

    #[inline]
    pub fn number(&self, label: &Bound<PyAny>) -> PyResult<usize> {
        self.find(label)?.ok_or_else(|| unknown(label))
    }

    /// The numbers of a collection of labels, for the argument `name`.
    pub fn numbers(&self, name: &str, labels: &Bound<PyAny>) -> PyResult<Vec<usize>> {
        let not_a_list =
            || PyTypeError::new_err(format!("{name} must be a list of arms, got {labels:?}"));
        if labels.is_instance_of::<PyString>() {
            return Err(not_a_list());
        }
        // Arrays and data-frame columns give plain labels much faster than they iterate.
        let labels = match () {
            () if labels.is_exact_instance_of::<PyList>() => labels,
            () if labels.hasattr("tolist")? => &labels.call_method0("tolist")?,
            () if labels.hasattr("to_pylist")? => &labels.call_method0("to_pylist")?,
            () => labels,
        };
        let number = |(row, label): (usize, PyResult<Bound<PyAny>>)| {
            if row % LABELS_PER_CHECK == LABELS_PER_CHECK - 1 {
                labels.py().check_signals()?;
            }
            let label = label?;
            let unknown =
                || format!("{label:?}, in row {row} of {name}, is not one of the agent's arms");
            self.find(&label)?.ok_or_else(|| PyKeyError::new_err(unknown()))
        };
        labels.try_iter().map_err(|_| not_a_list())?.enumerate().map(number).collect()
    }

    /// The exception for an agent's error.
    pub fn explain(&self, py: Python, error: Error) -> PyErr {
        let Error::UnknownArm(number) = error else { return error.into() };
        // A negative label was read as a huge number.
        let Ok(number_itself) = (number as isize).into_pyobject(py);
        unknown(&self.label(py, number).unwrap_or(number_itself.into_any()))
    }

    pub fn among(&self, among: Option<&Bound<PyAny>>) -> PyResult<Option<Vec<usize>>> {
        among.map(|among| self.numbers("among", among)).transpose()
    }

    /// Calls `then` with the numbers of `labels`, read in place where labels are their own numbers.
    pub fn with_numbers<T>(
        &self,
        name: &str,
        labels: &Bound<PyAny>,
        then: impl FnOnce(&[usize]) -> PyResult<T>,
    ) -> PyResult<T> {
        let by_number = self.by_number.bind(labels.py());
        let is_own_number = |(number, label): (usize, Bound<PyAny>)| {
            label.extract::<usize>().is_ok_and(|own| own == number)
        };
        if let Ok(array) = labels.cast_exact::<PyArray1<isize>>()
            && let Ok(array) = array.try_readonly()
            && let Ok(values) = array.as_slice()
            && values.len() > by_number.len()
            && by_number.iter().enumerate().all(is_own_number)
        {
            // A negative label becomes a huge number, which no arm has.
            return then(bytemuck::cast_slice(values));
        }
        then(&self.numbers(name, labels)?)
    }
}
