//! Gauss–Legendre quadrature on [0, 1], with the integrals up to each node.

use std::array::from_fn;
use std::f64::consts::PI;
use std::sync::LazyLock;

pub const NODES: usize = 16;

pub type AtNodes = [f64; NODES];

pub struct Rule {
    pub nodes: AtNodes,
    pub weights: AtNodes,
    /// `partial[j][k]` weighs the value at node j in the integral from 0 to node k.
    pub partial: [AtNodes; NODES],
}

/// The Legendre polynomials of degree 0 to `NODES` at x.
fn legendre(x: f64) -> [f64; NODES + 1] {
    let mut values = [1.0; NODES + 1];
    values[1] = x;
    for degree in 2..=NODES {
        let n = degree as f64;
        values[degree] =
            ((2.0 * n - 1.0) * x * values[degree - 1] - (n - 1.0) * values[degree - 2]) / n;
    }
    values
}

pub static RULE: LazyLock<Rule> = LazyLock::new(|| {
    let n = NODES as f64;
    let slope = |x: f64| n * (x * legendre(x)[NODES] - legendre(x)[NODES - 1]) / (x * x - 1.0);
    let roots: AtNodes = from_fn(|k| {
        let guess = -libm::cos(PI * (k as f64 + 0.75) / (n + 0.5));
        (0..6).fold(guess, |x, _| x - legendre(x)[NODES] / slope(x))
    });
    let weights = roots.map(|x| 1.0 / ((1.0 - x * x) * slope(x) * slope(x)));
    // Expand in Legendre polynomials, whose integrals are differences of their neighbours.
    let partial = from_fn(|j| {
        let from = legendre(roots[j]);
        roots.map(|x| {
            let to = legendre(x);
            let terms = (1..NODES).map(|degree| from[degree] * (to[degree + 1] - to[degree - 1]));
            0.5 * weights[j] * (x + 1.0 + terms.sum::<f64>())
        })
    });
    Rule { nodes: roots.map(|x| 0.5 * (x + 1.0)), weights, partial }
});
