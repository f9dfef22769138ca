//! The models that users write in Python.

use std::sync::Arc;

use numpy::{PyArray1, PyArrayDyn, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;

use super::Guard;
use crate::contextual::model::{Blocks, Lazy, Model, Need, Observation, Pace};
use crate::contextual::prior::Maker;
use crate::contextual::{Policy, Rows};
use crate::math::Column;
use crate::random::Stream;
use crate::{Error, Result};

/// `policy` with the model that `start()` returns, if it names one.
pub fn supply(guard: &Arc<Guard>, policy: Policy, start: Option<Py<PyAny>>) -> Policy {
    let guard = guard.clone();
    policy.supplied(start.map(|start| {
        Maker(Arc::new(move || {
            let running = guard.attached(|py| start.call0(py))?;
            Ok(Box::new(Foreign { running: Arc::new(running), guard: guard.clone() }))
        }))
    }))
}

/// A `motslab.contextual._custom.Running`, which checks what the user's model returns.
#[derive(Clone)]
struct Foreign {
    running: Arc<Py<PyAny>>,
    guard: Arc<Guard>,
}

/// A fresh array, rows × features.
fn array<'py>(py: Python<'py>, context: Rows) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
    let mut values = crate::memory::reserve(context.len() * context.features(), "a dense context")?;
    values.resize(context.len() * context.features(), 0.0);
    for (index, row) in values.chunks_mut(context.features()).enumerate() {
        context.of(index).write(row);
    }
    PyArray1::from_vec(py, values).reshape(vec![context.len(), context.features()])
}

impl Foreign {
    fn ask(&self, method: &str, context: Rows, scores: &mut Column) -> Result<()> {
        self.guard.attached(|py| {
            let arguments = (method, array(py, context)?, scores.len());
            let answer = self.running.bind(py).call_method1("scores", arguments)?;
            let answer: PyReadonlyArray1<f64> = answer.extract()?;
            scores.iter_mut().zip(answer.as_slice()?).for_each(|(score, &value)| *score = value);
            Ok(())
        })
    }
}

impl Model for Foreign {
    fn draw(
        &mut self,
        context: Rows,
        _: Need,
        scores: &mut Column,
        stream: &mut Stream,
    ) -> Result<()> {
        // The stream alone decides the draw, so saving or reseeding it is enough.
        let seed = (stream.bits(), stream.bits(), stream.bits(), stream.bits());
        self.guard.attached(|py| self.running.call_method1(py, "seed", seed))?;
        self.ask("sample", context, scores)
    }

    fn predict(&mut self, context: Rows, _: Need, scores: &mut Column) -> Result<()> {
        self.ask("predict", context, scores)
    }

    fn learn(&mut self, batch: &[Observation], pace: Pace) -> Result<()> {
        batch.iter().try_for_each(|seen| {
            self.guard.attached(|py| {
                let arguments = (seen.arm, seen.reward, array(py, seen.context)?);
                self.running.call_method1(py, "update", arguments)
            })?;
            pace(1 << 21)
        })
    }

    fn summary(&mut self, _: usize, _: Pace) -> Result<(Vec<f64>, Vec<f64>)> {
        Err(Error::Invalid("a model of your own is its own posterior: read agent.model".into()))
    }

    fn set_arms(&mut self, arms: usize) -> Result<()> {
        self.guard.attached(|py| self.running.call_method1(py, "set_arms", (arms,)).map(drop))
    }

    fn save(&self) -> Lazy<'_, Lazy<'_, f64>> {
        Box::new(std::iter::empty())
    }

    fn restore(&mut self, _: &Blocks) -> Result<()> {
        Ok(())
    }
}
