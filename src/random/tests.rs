//! Variates against exact distribution functions, and against `rand_distr` where it is sound.
//!
//! Each Kolmogorov–Smirnov test has level 10^-7.

use rand_distr::Distribution;

use super::coins::Coins;
use super::*;
use crate::bandit::reward::walk_until_zero;
use crate::math::{ln_binomial, ln_poisson};

const DRAWS: usize = 400_000;
const CRITICAL: f64 = 2.9;

fn sample(seed: u128, mut draw: impl FnMut(&mut Stream) -> f64) -> Vec<f64> {
    let mut stream = Stream::new(seed, 0, Purpose::Play);
    let mut values: Vec<f64> = (0..DRAWS).map(|_| draw(&mut stream)).collect();
    values.sort_by(f64::total_cmp);
    values
}

fn distance(sorted: &[f64], mut cdf: impl FnMut(f64) -> f64) -> f64 {
    let mut seen = 0;
    let gaps = sorted.chunk_by(|a, b| a == b).map(|same| {
        seen += same.len();
        (seen as f64 / DRAWS as f64 - cdf(same[0])).abs()
    });
    gaps.fold(0.0, f64::max) * (DRAWS as f64).sqrt()
}

fn assert_follows(draw: impl FnMut(&mut Stream) -> f64, cdf: impl FnMut(f64) -> f64) {
    let distance = distance(&sample(1, draw), cdf);
    assert!(distance < CRITICAL, "distance {distance}");
}

fn assert_alike(one: impl FnMut(&mut Stream) -> f64, other: impl FnMut(&mut Stream) -> f64) {
    let other = sample(2, other);
    let cdf = |x| other.partition_point(|&value| value <= x) as f64 / DRAWS as f64;
    let distance = distance(&sample(1, one), cdf);
    assert!(distance < CRITICAL * 2f64.sqrt(), "distance {distance}");
}

fn normal_cdf(x: f64) -> f64 {
    0.5 * libm::erfc(-x / 2f64.sqrt())
}

#[test]
fn normals_and_exponentials() {
    assert_follows(Stream::normal, normal_cdf);
    assert_follows(Stream::exponential, |x| 1.0 - (-x).exp());
    // The largest of many shows the tail, and sums show that lanes and pairs are independent.
    assert_follows(
        |stream| (0..50).map(|_| stream.normal()).fold(f64::MIN, f64::max),
        |x| normal_cdf(x).powi(50),
    );
    assert_follows(|stream| (0..16).map(|_| stream.normal()).sum::<f64>() / 4.0, normal_cdf);
}

/// Counts in narrow bins, far into the tails, where the ziggurat leaves its fast path.
#[test]
fn ziggurats_are_right_in_every_bin() {
    const COUNT: usize = 30_000_000;
    let assert_bins = |draw: fn(&mut Stream) -> f64, beyond: fn(f64) -> f64| {
        let (mut stream, mut counts) = (Stream::new(3, 0, Purpose::Play), [0.0; 130]);
        (0..COUNT)
            .for_each(|_| counts[((10.0 * draw(&mut stream).abs()) as usize).min(129)] += 1.0);
        let mut left = COUNT as f64;
        for (bin, count) in counts.into_iter().enumerate() {
            let chance = 1.0 - beyond(0.1 * (bin + 1) as f64) / beyond(0.1 * bin as f64);
            let (expected, deviation) = (left * chance, (left * chance * (1.0 - chance)).sqrt());
            assert!(bin == 129 || (count - expected).abs() < 6.0 * deviation + 2.0, "bin {bin}");
            left -= count;
        }
    };
    assert_bins(Stream::normal, |x| normal_cdf(-x));
    assert_bins(Stream::exponential, |x| (-x).exp());
}

#[test]
fn neighbouring_runs_are_unrelated() {
    let mut run = 0;
    let difference = |_: &mut Stream| {
        run += 2;
        let first = |run| Stream::new(5, run, Purpose::Play).bits() as f64 / u64::MAX as f64;
        (first(run) - first(run + 1)).abs()
    };
    assert_follows(difference, |x| 1.0 - (1.0 - x) * (1.0 - x));
}

#[test]
fn gammas() {
    for shape in [0.05, 0.7, 1.0, 2.5, 400.0] {
        let reference = rand_distr::Gamma::new(shape, 1.0).unwrap();
        assert_alike(
            |stream| StandardGamma::new(shape).draw(stream),
            |stream| reference.sample(stream),
        );
    }
    assert_follows(|stream| (StandardGamma::new(1e14).draw(stream) - 1e14) / 1e7, normal_cdf);
}

#[test]
fn counts() {
    let sum_to = |k: f64, ln_chance: &dyn Fn(f64) -> f64| {
        (0..=k as u32).map(|j| ln_chance(j.into()).exp()).sum()
    };
    for (n, p) in [(7.0, 0.3), (30.0, 0.2), (21.0, 0.5), (500.0, 0.9), (1e15, 3e-15), (1e14, 4e-13)]
    {
        assert_follows(|stream| binomial(n, p, stream), |k| sum_to(k, &|j| ln_binomial(j, n, p)));
    }
    for mean in [0.01, 3.0, 10.0, 250.0] {
        assert_follows(|stream| poisson(mean, stream), |k| sum_to(k, &|j| ln_poisson(j, mean)));
    }
    assert_follows(|stream| (binomial(1e14, 0.5, stream) - 5e13) / 5e6, normal_cdf);
    assert_follows(|stream| (poisson(1e14, stream) - 1e14) / 1e7, normal_cdf);
    assert_follows(|stream| rounds_before(1e-16, stream) as f64 * 1e-16, |x| 1.0 - (-x).exp());
}

#[test]
fn the_normal_curve_bounds_binomial_chances() {
    for trials in [20.0_f64, 21.0, 57.0, 400.0, 3333.0, 1e5] {
        for p in (1..=500).map(|step| 0.001 * f64::from(step)).filter(|p| trials * p >= 10.0) {
            let mode = ((trials + 1.0) * p).floor();
            for k in (-300..300).map(|offset| mode + f64::from(offset)) {
                let bounds = counts::near_normal((k - mode).abs(), trials * p * (1.0 - p));
                let Some((guess, error)) = bounds else { continue };
                let truth = ln_binomial(k, trials, p) - ln_binomial(mode, trials, p);
                assert!((truth - guess).abs() <= error + 1e-12, "{k} of {trials} at {p}");
            }
        }
    }
}

/// Resumed until a whole step is at or below zero, the walk must stop where single steps do.
#[test]
fn first_passage_matches_single_steps() {
    for drift in [-0.1, 0.0, 0.2] {
        let stop = |stream: &mut Stream, whole: bool| {
            let (mut taken, mut height) = (0.0, 3.0);
            while taken < 40.0 && height > 0.0 {
                let (steps, end) = if whole {
                    walk_until_zero(height, drift, 1.5, 40.0 - taken, stream)
                } else {
                    (1.0, height + drift + 1.5 * stream.normal())
                };
                (taken, height) = (taken + steps, end);
            }
            (taken, height)
        };
        assert_alike(|stream| stop(stream, true).0, |stream| stop(stream, false).0);
        assert_alike(|stream| stop(stream, true).1, |stream| stop(stream, false).1);
    }
}

/// The distribution function of a count, from the chances of 0 to `largest`.
fn tabulated(largest: u32, ln_chance: impl Fn(f64) -> f64) -> impl Fn(f64) -> f64 {
    let mut sum = 0.0;
    let add = |k: u32| {
        sum += ln_chance(k.into()).exp();
        sum
    };
    let sums: Vec<f64> = (0..=largest).map(add).collect();
    move |k| sums[k as usize]
}

#[test]
fn fair_coins() {
    let heads = |coins| move |stream: &mut Stream| Coins(stream.bits()).heads(coins) as f64;
    for coins in [1, 63, 64, 200, 513, 514, 20_001] {
        let cdf = tabulated(coins, |k| ln_binomial(k, coins.into(), 0.5));
        assert_follows(heads(coins.into()), cdf);
    }
    assert_follows(heads(10u64.pow(15)), |k| normal_cdf((k - 5e14) / 2.5e14_f64.sqrt()));
}

#[test]
fn sums_of_multinomial_counts_are_binomial() {
    let assert_sum = |trials: f64, chances: [f64; 5], arms: &[usize]| {
        let p = arms.iter().map(|&arm| chances[arm]).sum::<f64>() / chances.iter().sum::<f64>();
        let draw = |stream: &mut Stream| {
            let mut counts = [f64::NAN; 5];
            multinomial(trials, &chances, &mut counts, stream);
            assert_eq!(counts.iter().sum::<f64>(), trials);
            assert!(counts.iter().zip(chances).all(|(&count, p)| p > 0.0 || count == 0.0));
            arms.iter().map(|&arm| counts[arm]).sum()
        };
        assert_follows(draw, tabulated(200, |k| ln_binomial(k, trials, p)));
    };
    assert_sum(200.0, [3.0, 0.0, 1.0, 2.0, 0.0], &[2]);
    assert_sum(200.0, [3.0, 5.0, 1.0, 2.0, 4.0], &[0, 3]);
    // Beside 1, these chances round away.
    assert_sum(1e15, [1e-16, 1.0, 5e-17, 0.0, 1e-16], &[0, 2, 4]);
}

fn costs_at(counts: &[f64], costs: &[f64], positions: &[u64], key: (u128, u64, u64)) -> Vec<f64> {
    let mut sums = Vec::new();
    prefix_costs(counts, costs, positions, key, |sum| sums.push(sum));
    sums
}

#[test]
fn every_order_of_a_small_batch_is_as_likely() {
    // An order is read as a number in base 3.
    let digits = |code: u32| [1, 3, 9, 27, 81].map(|unit| code / unit % 3);
    let is_order = |&code: &u32| {
        let mut pulls = digits(code);
        pulls.sort();
        pulls == [0, 0, 1, 1, 2]
    };
    let orders: Vec<f64> = (0..243).filter(is_order).map(f64::from).collect();
    let mut first_round = 0;
    let draw = |_: &mut Stream| {
        first_round += 1;
        let (counts, costs) = ([1.0, 2.0, 0.0, 1.0, 1.0], [1.0, 0.0, 7.0, 2.0, 1.0]);
        let sums = costs_at(&counts, &costs, &[0, 1, 2, 3, 4, 5], (1, 0, first_round));
        sums.windows(2).fold(0.0, |code, pair| 3.0 * code + pair[1] - pair[0])
    };
    assert_follows(draw, |x| orders.partition_point(|&code| code <= x) as f64 / 30.0);
}

#[test]
fn a_stretch_of_a_batch_is_hypergeometric() {
    for (marked, others, from, to) in [(900, 2100, 700, 1900), (40, 1_000_000, 0, 300_000)] {
        let (counts, taken) = ([marked as f64, others as f64], (to - from) as f64);
        let total = counts[0] + counts[1];
        let ln_chance = |k, n| ln_binomial(k, n, taken / total);
        let cdf = tabulated(marked, |k| {
            ln_chance(k, counts[0]) + ln_chance(taken - k, counts[1]) - ln_chance(taken, total)
        });
        let mut run = 0;
        let draw = |_: &mut Stream| {
            run += 1;
            let sums = costs_at(&counts, &[1.0, 0.0], &[from, to], (1, run, 0));
            sums[1] - sums[0]
        };
        assert_follows(draw, cdf);
    }
}

#[test]
fn a_position_ignores_the_others_and_costs_never_fall() {
    let mut stream = Stream::new(1, 0, Purpose::Play);
    for size in [3.0, 1e3, 1e9, 1e14] {
        let (counts, costs) = ([4.0 * size, size, 2.0, 5.0 * size], [0.1, 0.0, 0.7, 1e-9]);
        let scattered = (0..100).map(|_| stream.below(10 * size as usize) as u64);
        let mut positions: Vec<_> = scattered.flat_map(|at| [at, at + 1]).collect();
        positions.sort();
        let together = costs_at(&counts, &costs, &positions, (1, 2, 3));
        assert!(together.len() == positions.len() && together.is_sorted());
        for (&position, &sum) in positions.iter().zip(&together) {
            assert_eq!(costs_at(&counts, &costs, &[position], (1, 2, 3)), [sum]);
        }
        for key in [(0, 2, 3), (1, 0, 3), (1, 2, 0)] {
            assert_ne!(costs_at(&counts, &costs, &positions, key), together);
        }
    }
}
