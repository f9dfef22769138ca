//! Envelopes against plain draws.

use super::*;
use crate::math::Divergence;
use crate::random::{Purpose, StandardGamma};

const DRAWS: usize = 200_000;
/// Each comparison allows this many standard errors: a level of about 4·10^-8.
const ERRORS: f64 = 5.5;

/// The chance of lying more than 0, 0.3 and 1 scales beyond the threshold, by both routes.
fn check_envelopes(law: impl Law + std::fmt::Debug) {
    let mut stream = Stream::new(1, 0, Purpose::Play);
    let draws: Vec<f64> = (0..DRAWS).map(|_| law.draw(&mut stream)).collect();
    let Outline { centre, scale, .. } = law.outline();
    let mut checked = 0;
    for side in [Side::Above, Side::Below] {
        for distance in [0.1, 0.8, 1.5, 2.5] {
            let threshold = centre + side.sign() * distance * scale;
            let tail = law.tail(side, threshold);
            if tail.mass >= 1.0 {
                continue;
            }
            let count = if tail.mass > 0.0 { DRAWS } else { 0 };
            let proposals: Vec<f64> =
                (0..count).map(|_| law.propose(side, &tail, &mut stream)).collect();
            for beyond in [0.0, 0.3, 1.0] {
                let edge = threshold + side.sign() * beyond * scale;
                let share = |scores: &[f64]| {
                    scores.iter().filter(|&&score| side.holds(score, edge)).count() as f64
                        / DRAWS as f64
                };
                let (direct, enveloped) = (share(&draws), tail.mass * share(&proposals));
                let error = (direct.max(enveloped) * (1.0 + tail.mass) / DRAWS as f64).sqrt();
                assert!(
                    (direct - enveloped).abs() <= ERRORS * error,
                    "{law:?} {side:?} {edge}: {direct} drawn, {enveloped} by the envelope"
                );
                checked += 1;
            }
        }
    }
    assert!(checked >= 6, "{law:?} has too few envelopes");
}

#[test]
fn scaled_laws() {
    let normal = Normal { mean: 3.0, deviation: 0.5 };
    check_envelopes(normal);
    check_envelopes(Rayleigh { centre: -1.0, scale: 2.0 });
    check_envelopes(Clipped { law: normal, floor: 2.4, cap: 3.8 });
    check_envelopes(Sometimes { law: normal, chance: 0.3, point: 3.0 });
}

#[test]
fn beta_laws() {
    for (a, b) in
        [(3.0, 7.0), (1.0, 40.0), (0.5, 300.0), (50.0, 0.4), (5.0, 5e3), (4e11, 6e11), (1e9, 1e12)]
    {
        check_envelopes(Beta::new(a, b));
    }
    check_envelopes(Sometimes { law: Beta::new(2.0, 3.0), chance: 0.2, point: 0.1 });
}

#[test]
fn gamma_laws() {
    for shape in [1.0, 4.0, 30.0, 1e12] {
        let standard = StandardGamma::new(shape);
        check_envelopes(Gamma { standard, rate: 3.0 });
        check_envelopes(InverseGamma { standard, scale: 3.0 });
    }
}

#[test]
fn kl_laws() {
    use Divergence::*;
    for divergence in [Gaussian { sigma: 2.0 }, Bernoulli, Poisson, Exponential] {
        check_envelopes(KlTails { mean: 0.2, weight: 9.0, divergence });
    }
    check_envelopes(KlTails { mean: 0.0, weight: 9.0, divergence: Bernoulli });
    check_envelopes(KlTails { mean: 1.0, weight: 9.0, divergence: Bernoulli });
}

#[test]
fn the_squeeze_never_overrules_the_exact_gap() {
    for weight in [0.1, 1.0, 30.0, 1e4] {
        for y in [-0.99, -0.5, -0.01, 0.01, 0.5, 3.0, 40.0] {
            let gap = weight * (y - libm::log1p(y));
            assert!(within_tangent(1.001 * gap, [(weight, y)]), "{weight}, {y}");
            assert!(!within_tangent(0.999 * gap, [(weight, y)]), "{weight}, {y}");
        }
    }
}
