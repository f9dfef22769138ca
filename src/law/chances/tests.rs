//! Winning chances against closed forms.

use super::*;
use crate::law::{Beta, Law};
use crate::math::Divergence::{self, Bernoulli, Exponential, Gaussian, Poisson};

const EXACT_ERROR: f64 = 1e-13;

fn assert_chances(laws: &[Parts], truth: &[f64]) {
    let both =
        [(exact_winning_chances(laws), EXACT_ERROR), (winning_chances(laws), QUADRATURE_ERROR)];
    for (chances, error) in both {
        for (chance, truth) in chances.unwrap().iter().zip(truth) {
            assert!((chance - truth).abs() <= error, "{chance} against {truth} for {laws:?}");
        }
    }
}

fn normal(mean: f64, sigma: f64) -> Parts {
    Parts::bell(Gaussian { sigma }, mean, 1.0)
}

fn normal_cdf(x: f64) -> f64 {
    0.5 * libm::erfc(-x / 2f64.sqrt())
}

fn beta(a: f64, b: f64) -> Parts {
    Beta::new(a, b).parts().unwrap()
}

#[test]
fn two_normals() {
    for sigma in [1e-6, 0.3, 1.0, 1e4] {
        for gap in [0.0, 0.1, 1.0, 3.0, 7.0, 50.0] {
            let first = normal_cdf(gap / libm::hypot(1.0, sigma));
            assert_chances(&[normal(gap, 1.0), normal(0.0, sigma)], &[first]);
        }
    }
}

#[test]
fn scores_at_a_cap_share_it() {
    // The cap costs the first only the half of the cases in which both would pass it.
    let (cap, at_cap) = (0.5, normal_cdf(-0.5));
    let capped = Parts { cap, ..normal(0.0, 1.0) };
    assert_chances(&[capped, normal(0.0, 1.0)], &[0.5 - 0.5 * at_cap * at_cap]);
    assert_chances(&[capped, Parts { chance: 0.0, point: cap, ..capped }], &[0.5 * at_cap]);
}

#[test]
fn powers_of_uniforms_win_in_proportion() {
    for scale in [0.01, 1.0, 1e3, 1e11] {
        let laws = [1.0, 2.0, 7.0].map(|share| beta(share * scale, 1.0));
        assert_chances(&laws, &[0.1, 0.2, 0.7]);
    }
}

#[test]
fn a_uniform_loses_to_a_beta_at_its_mean() {
    for (a, b) in [(0.01, 0.02), (3.0, 0.5), (70.0, 200.0), (3e5, 1e5), (4e11, 6e11)] {
        assert_chances(&[beta(a, b), beta(1.0, 1.0)], &[a / (a + b)]);
    }
}

#[test]
fn gammas_meet_an_exponential_at_their_laplace_transform() {
    for shape in [1.0, 2.5, 80.0, 1e6, 1e12] {
        let lower = libm::exp(-shape * libm::log1p(1.0 / shape));
        let pair = |family: Divergence| [shape, 1.0].map(|weight| Parts::bell(family, 1.0, weight));
        assert_chances(&pair(Poisson), &[1.0 - lower]);
        assert_chances(&pair(Exponential), &[lower]);
    }
}

#[test]
fn notched_humps_meet_a_point_at_their_tail() {
    for family in [Gaussian { sigma: 0.5 }, Bernoulli, Poisson, Exponential] {
        for (weight, point) in [(2.0, 0.9), (500.0, 0.33)] {
            let hump = Parts::notched(family, 0.3, weight);
            let above = 0.5 * libm::exp(-weight * family.kl(0.3, point));
            assert_chances(&[hump, Parts { chance: 0.0, point, ..hump }], &[above]);
        }
    }
}

#[test]
fn equal_laws_are_equally_likely() {
    let laws = [
        beta(3e7, 7e7),
        Parts { floor: -0.1, cap: 2.0, ..normal(0.0, 1.0) },
        Parts { chance: 0.01, ..beta(2.0, 5.0) },
        Parts::notched(Bernoulli, 0.0, 9.0),
        Parts::notched(Bernoulli, 1.0, 9.0),
    ];
    for law in laws {
        for count in [1, 3, 1000] {
            assert_chances(&vec![law; count], &vec![1.0 / count as f64; count]);
        }
    }
}
