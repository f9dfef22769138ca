//! Bindings for bandits with contexts.

mod agent;
mod bandit;
mod rows;

use pyo3::prelude::*;

pub use bandit::PyBandit as PyContextualBandit;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<agent::PyAgent>()?;
    module.add_class::<bandit::PyBandit>()?;
    module.add_function(wrap_pyfunction!(bandit::replay, module)?)
}
