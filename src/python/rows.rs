//! Python's arrays, lists, dicts and sparse matrices as rows of features.

use numpy::{
    PyArrayDyn, PyArrayMethods, PyReadonlyArray1, PyReadonlyArrayDyn, PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use crate::contextual::{Rows, Shape};
use crate::{Error, Result};

/// Arms, features, and whether weights are shared.
pub type PyShape = (usize, usize, bool);

pub fn shape((arms, features, shared): PyShape) -> Shape {
    Shape { arms, features, shared }
}

#[derive(FromPyObject)]
pub enum Given<'py> {
    Dense(PyReadonlyArrayDyn<'py, f64>),
    /// Values, indices, starts and the number of features.
    Sparse(
        PyReadonlyArray1<'py, f64>,
        PyReadonlyArray1<'py, u32>,
        PyReadonlyArray1<'py, usize>,
        usize,
    ),
}

/// The shape of an array of three dimensions, which says how many rows a context has.
#[derive(Clone, Copy)]
pub struct Layout(Option<[usize; 3]>);

impl Layout {
    #[inline]
    pub fn check(self, shape: Shape) -> Result<()> {
        match (self.0, shape.rows()) {
            (Some(found @ [_, rows, _]), each) if rows != each => Err(Error::Invalid(format!(
                "each context must have {each} rows, got the shape {found:?}"
            ))),
            _ => Ok(()),
        }
    }
}

impl<'py> Given<'py> {
    /// Borrows a plain array, and lets the Python layer convert anything else.
    #[inline]
    pub fn new(name: &str, value: &Bound<'py, PyAny>, features: usize) -> PyResult<Self> {
        if let Ok(array) = value.cast_exact::<PyArrayDyn<f64>>()
            && array.is_c_contiguous()
            && (1..=3).contains(&array.ndim())
            && let Ok(array) = array.try_readonly()
            && array.as_slice().is_ok()
        {
            return Ok(Self::Dense(array));
        }
        let module = value.py().import("motslab.contextual._rows")?;
        module.call_method1("rows", (name, value, features))?.extract()
    }

    #[inline]
    pub fn layout(&self) -> Layout {
        Layout(match self {
            Self::Dense(array) => array.shape().try_into().ok(),
            Self::Sparse(..) => None,
        })
    }

    /// The rows of contexts for a problem of this shape.
    pub fn rows_for(&self, shape: Shape) -> PyResult<Rows<'_>> {
        self.layout().check(shape)?;
        self.rows()
    }

    #[inline]
    pub fn rows(&self) -> PyResult<Rows<'_>> {
        Ok(match self {
            Self::Dense(array) => {
                Rows::dense(array.as_slice()?, array.shape().last().copied().unwrap_or(0))?
            }
            Self::Sparse(values, indices, starts, features) => Rows::sparse(
                values.as_slice()?,
                indices.as_slice()?,
                starts.as_slice()?,
                *features,
            )?,
        })
    }
}
