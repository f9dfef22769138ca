//! The chance that each of several independent scores is the largest, by quadrature.
//!
//! Score i wins with chance ∫ Πⱼ≠ᵢ Fⱼ dFᵢ. The sweep goes down from the highest score in panels, and
//! integrates each density on the way, so no distribution function is needed. Atoms that tie are
//! spread evenly over a unit interval, which breaks the tie uniformly.

mod density;
mod gauss;
#[cfg(test)]
mod tests;

use fearless_simd::{dispatch, f64x8, prelude::*};

use crate::error::{Error, Result};
use crate::interrupt::poll;
use crate::law::Parts;
use crate::math::{Lanes, WIDTH, simd_level};
use density::{Density, RESOLUTION, Series, coordinate};
use gauss::{AtNodes, NODES, RULE};

/// What [`winning_chances`] is good to.
pub const QUADRATURE_ERROR: f64 = 1e-6;
/// Each atom that can win costs a pass over the scores that can; this bounds their product.
const MOST_WORK: usize = 100_000_000;

#[derive(Clone, Copy)]
struct Precision {
    /// The sweep ends when the chance that all scores are lower still falls to this.
    unexplained: f64,
    /// A panel is halved if its wins miss the fall in that chance by more than this.
    panel_error: f64,
    /// Beyond this exponent a tail is left out.
    negligible: f64,
    uses_series: bool,
}

impl Precision {
    const QUICK: Self =
        Self { unexplained: 1e-9, panel_error: 1e-9, negligible: 30.0, uses_series: false };

    fn full(scores: usize) -> Self {
        // No halving removes the rounding of a product over the scores.
        let panel_error = 1e-14 + scores as f64 * f64::EPSILON;
        Self { unexplained: 1e-14, panel_error, negligible: 32.0, uses_series: true }
    }
}

/// One score, in the family's coordinate.
#[derive(Clone, Copy)]
struct Score {
    index: usize,
    density: Option<Density>,
    /// Where its first mass lies, coming from above.
    top: f64,
    /// The chance of the density.
    chance: f64,
    cap: f64,
    /// The chance of lying below the sweep, were there no cap.
    below: f64,
    /// Whether the sweep has passed the cap.
    uncapped: bool,
}

impl Score {
    fn distribution(&self) -> f64 {
        if self.uncapped { self.below.at_least(1e-30) } else { 1.0 }
    }
}

#[derive(Clone, Copy)]
enum Stop {
    Atom(f64),
    Cap,
    Floor,
    /// The density has a corner.
    Notch,
}

/// What one score contributes to a panel.
struct Strand {
    place: usize,
    /// Its density over its distribution function, at the nodes.
    ratio: AtNodes,
    mass: f64,
}

struct Sweep {
    /// By falling top. The first `reached` have mass above the sweep.
    scores: Vec<Score>,
    reached: usize,
    /// By place, or empty.
    series: Vec<Option<Series>>,
    precision: Precision,
    wins: Vec<f64>,
    strands: Vec<Strand>,
    work: usize,
}

/// The winning chances of laws of one family, to within 10^-6.
pub fn winning_chances(laws: &[Parts]) -> Result<Vec<f64>> {
    sweep(laws, Precision::QUICK)
}

/// The same to within 10^-13, plus the effect of moving each mean by its last few bits.
pub fn exact_winning_chances(laws: &[Parts]) -> Result<Vec<f64>> {
    sweep(laws, Precision::full(laws.len()))
}

fn sweep(laws: &[Parts], precision: Precision) -> Result<Vec<f64>> {
    let mut scores: Vec<_> =
        laws.iter().enumerate().map(|(index, parts)| dissect(index, parts, precision)).collect();
    scores.sort_by(|left, right| right.0.top.total_cmp(&left.0.top));
    let mut stops = Vec::new();
    for (place, (_, own)) in scores.iter().enumerate() {
        stops.extend(own.iter().flatten().map(|&(y, stop)| (y, place, stop)));
    }
    stops.sort_by(|left, right| right.0.total_cmp(&left.0));
    let scores: Vec<Score> = scores.into_iter().map(|(score, _)| score).collect();
    let wins = vec![0.0; laws.len()];
    let expanded = if precision.uses_series { &scores[..] } else { &[] };
    let series = expanded.iter().map(|score| score.density?.series()).collect();
    let mut sweep =
        Sweep { scores, reached: 0, series, precision, wins, strands: Vec::new(), work: 0 };

    let (mut y, mut all_below) = (f64::INFINITY, sweep.all_below());
    for same in stops.chunk_by(|left, right| left.0 == right.0) {
        sweep.descend(y, same[0].0, all_below)?;
        y = same[0].0;
        sweep.pass(y, same);
        poll(10 * laws.len())?;
        all_below = sweep.all_below();
        if all_below <= precision.unexplained {
            break;
        }
    }
    sweep.descend(y, f64::NEG_INFINITY, all_below)?;
    let total: f64 = sweep.wins.iter().sum();
    Ok(sweep.wins.iter().map(|wins| wins / total).collect())
}

type Stops = [Option<(f64, Stop)>; 4];

fn dissect(index: usize, parts: &Parts, precision: Precision) -> (Score, Stops) {
    let y = |x| coordinate(parts.hump.family, x) + 0.0;
    let density = Density::new(parts.hump).filter(|_| parts.chance > 0.0);
    let chance = density.map_or(0.0, |_| parts.chance);
    let point = y(parts.point.max(parts.floor).min(parts.cap));
    let cap = if density.is_some() { y(parts.cap) } else { f64::INFINITY };
    let hump_stop = density.and_then(|density| match density.atom() {
        Some(end) => Some((end, Stop::Atom(0.5 * chance))),
        None => parts.hump.notched.then_some((density.centre, Stop::Notch)),
    });
    let stops = [
        hump_stop,
        (chance < 1.0).then_some((point, Stop::Atom(1.0 - chance))),
        (cap < f64::INFINITY).then_some((cap, Stop::Cap)),
        (chance > 0.0 && parts.floor > f64::NEG_INFINITY).then(|| (y(parts.floor), Stop::Floor)),
    ];
    let top = density.map_or(point, |density| density.top(precision.negligible));
    let uncapped = cap == f64::INFINITY;
    (Score { index, density, top, chance, cap, below: 1.0, uncapped }, stops)
}

impl Sweep {
    fn all_below(&self) -> f64 {
        self.scores
            .iter()
            .map(Score::distribution)
            .fold(1.0, |all, one| (all * one).at_least(1e-200))
    }

    /// Integrates the densities from `y` down to `end`, or until nothing is left.
    fn descend(&mut self, mut y: f64, end: f64, mut all_below: f64) -> Result<()> {
        // Where every density's mass lies above an atom at −∞, the chance never runs out.
        let end = if end > f64::NEG_INFINITY { end } else { self.lowest_mass() };
        while y > end && all_below > self.precision.unexplained {
            let Some((start, mut bottom)) = self.next_panel(y).filter(|&(start, _)| start > end)
            else {
                break;
            };
            bottom = bottom.max(end);
            self.reached +=
                self.scores[self.reached..].iter().take_while(|score| score.top > bottom).count();
            loop {
                self.work += self.scores.len();
                poll(4 * self.scores.len() + 200 * self.reached)?;
                let (left, won) =
                    dispatch!(simd_level(), simd => self.try_panel(simd, start, start - bottom));
                let middle = 0.5 * (start + bottom);
                let missed =
                    (all_below - left - self.gains(&won).map(|(_, gain)| gain).sum::<f64>()).abs();
                if missed <= self.precision.panel_error
                    || start - middle <= RESOLUTION * start.abs()
                    || self.work > MOST_WORK
                {
                    self.accept(&won);
                    (y, all_below) = (bottom, left);
                    break;
                }
                bottom = middle;
            }
            if self.work > MOST_WORK {
                let message = "too many arms can win for exact chances; limit them with among=";
                return Err(Error::Invalid(message.into()));
            }
        }
        Ok(())
    }

    fn lowest_mass(&self) -> f64 {
        let bottom = |score: &Score| match score.density {
            Some(density) if score.chance < 1.0 || density.atom() == Some(f64::NEG_INFINITY) => {
                density.bottom(self.precision.negligible)
            }
            Some(_) => -1e300,
            None => f64::INFINITY,
        };
        self.scores.iter().map(bottom).fold(f64::INFINITY, f64::min)
    }

    /// The top and bottom of the next panel under `y` that suits every density.
    fn next_panel(&self, y: f64) -> Option<(f64, f64)> {
        let mut panel: Option<(f64, f64)> = None;
        for score in &self.scores {
            if panel.is_some_and(|(_, bottom)| score.top <= bottom) {
                break;
            }
            if let Some(density) = score.density {
                let own_start = y.min(score.top);
                let (start, bottom) = panel.unwrap_or((own_start, f64::NEG_INFINITY));
                let width = density.panel_width(own_start);
                // A narrow density that began far down a panel would fall between its nodes.
                let own_bottom =
                    if start - own_start > 0.5 * width { own_start } else { own_start - width };
                panel = Some((start, bottom.max(own_bottom)));
            }
        }
        panel
    }

    /// Fills the strands. Returns the chance that all scores lie under the panel, and the weights of
    /// the strands' ratios.
    #[inline(always)]
    fn try_panel<S: Simd>(&mut self, simd: S, top: f64, width: f64) -> (f64, AtNodes) {
        let halves = |values: &AtNodes| {
            [f64x8::from_slice(simd, &values[..WIDTH]), f64x8::from_slice(simd, &values[WIDTH..])]
        };
        let (nodes, weights) = (halves(&RULE.nodes), halves(&RULE.weights));
        let (mut product, mut left) = ([f64x8::splat(simd, 1.0); 2], 1.0);
        self.strands.clear();
        for (place, score) in self.scores.iter().enumerate() {
            let Some(density) = score.density.filter(|_| place < self.reached) else {
                left *= score.distribution();
                product = [product[0] * score.distribution(), product[1] * score.distribution()];
                continue;
            };
            let series = self.series.get(place).and_then(Option::as_ref);
            let mut values = [0.0; NODES];
            let mut mass = 0.0;
            for half in 0..2 {
                let offsets = -nodes[half] * width + (top - density.centre);
                let value = density.at(offsets, series) * (score.chance * width);
                mass += (value * weights[half]).reduce_sum();
                value.store_slice(&mut values[half * WIDTH..][..WIDTH]);
            }
            let mut ratio = [0.0; NODES];
            if score.uncapped {
                let mut below = [f64x8::splat(simd, score.below); 2];
                for (partial, &value) in RULE.partial.iter().zip(&values) {
                    let partial = halves(partial);
                    below = [below[0] - partial[0] * value, below[1] - partial[1] * value];
                }
                for half in 0..2 {
                    let distribution = below[half].at_least(1e-30);
                    product[half] = (product[half] * distribution).at_least(1e-200);
                    (halves(&values)[half] / distribution)
                        .store_slice(&mut ratio[half * WIDTH..][..WIDTH]);
                }
                left = (left * (score.below - mass)).at_least(1e-200);
            }
            self.strands.push(Strand { place, ratio, mass });
        }
        (left, std::array::from_fn(|node| RULE.weights[node] * product[node / WIDTH][node % WIDTH]))
    }

    /// Each strand with its wins in the panel.
    fn gains(&self, weights: &AtNodes) -> impl Iterator<Item = (&Strand, f64)> {
        let gain = move |strand: &Strand| {
            strand.ratio.iter().zip(weights).map(|(ratio, weight)| ratio * weight).sum()
        };
        self.strands.iter().map(move |strand| (strand, gain(strand)))
    }

    fn accept(&mut self, weights: &AtNodes) {
        let gains: Vec<_> =
            self.gains(weights).map(|(strand, gain)| (strand.place, strand.mass, gain)).collect();
        for (place, mass, gain) in gains {
            self.scores[place].below -= mass;
            self.wins[self.scores[place].index] += gain;
        }
    }

    /// Shares out the atoms at one value.
    fn pass(&mut self, y: f64, stops: &[(f64, usize, Stop)]) {
        let mut all_below = self.all_below();
        // Per tied score: its index, and its atom as a share of its distribution function.
        let mut tied = Vec::new();
        for own in stops.chunk_by(|left, right| left.1 == right.1) {
            let score = &mut self.scores[own[0].1];
            let before = score.distribution();
            score.uncapped |= y <= score.cap;
            for (_, _, stop) in own {
                match stop {
                    Stop::Atom(mass) => score.below -= mass,
                    Stop::Floor => score.below = 0.0,
                    Stop::Cap | Stop::Notch => {}
                }
            }
            tied.push((score.index, (1.0 - score.distribution() / before).clamp(0.0, 1.0)));
        }
        // Many ties make the product steep, so the interval is taken in pieces.
        let mut rest = 1.0;
        while rest > 0.0 && all_below > self.precision.unexplained {
            let steepness: f64 = tied.iter().map(|tie| tie.1).sum();
            let piece = (8.0 / steepness).min(1.0);
            for (node, weight) in RULE.nodes.iter().zip(RULE.weights) {
                let factor = |share: f64| 1.0 - share * piece * node;
                let product = tied.iter().fold(all_below, |all, tie| all * factor(tie.1));
                for &(index, share) in &tied {
                    self.wins[index] += weight * piece * share * product / factor(share);
                }
            }
            rest = 1.0 - piece;
            for (_, share) in &mut tied {
                all_below *= 1.0 - *share * piece;
                *share *= rest / (1.0 - *share * piece).at_least(1e-30);
            }
        }
    }
}
