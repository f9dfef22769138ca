//! Choosing the threshold. Any choice is exact; this one is cheap to play.
//!
//! A low threshold lets many challengers through. A high one often leaves no score above it, and then
//! every arm must be drawn.

use super::clock::Entrant;
use crate::cost::{self, Costs, DEPTH_RESOLUTION};
use crate::engine::Mode;
use crate::law::{Law, Side};

/// What a round costs at one threshold.
#[derive(Clone, Copy, Default)]
pub struct Plan {
    /// The threshold, and how many of the leader's deviations it lies under the leader's centre.
    pub threshold: f64,
    pub depth: f64,
    pub cost: f64,
    pub window_share: f64,
    /// The challengers' hazard, and whether to play them in speculative windows.
    pub hazard: f64,
    pub speculates: bool,
    is_deep_enough: bool,
}

impl Plan {
    /// `work` grows with the depth. `risk` falls steeply with it, so the best plan has little.
    fn costing(self, work: f64, risk: f64) -> Self {
        Self { cost: work + risk, is_deep_enough: risk <= cost::TOLERATED_RISK * work, ..self }
    }
}

/// The arm that is surest to score high.
pub fn leader<L: Law>(entrants: &[Entrant<L>]) -> usize {
    let low_score = |entrant: &Entrant<L>| {
        let outline = entrant.law.outline();
        (outline.centre - 2.0 * outline.scale).max(outline.floor).min(outline.cap)
    };
    let mut best = (0, f64::NEG_INFINITY);
    for (index, score) in entrants.iter().map(low_score).enumerate() {
        if score > best.1 {
            best = (index, score);
        }
    }
    best.0
}

pub struct Planner<'a, L> {
    pub entrants: &'a [Entrant<L>],
    pub leader: usize,
    pub costs: Costs,
    /// The window that is a given share of the leader's pulls.
    pub window: &'a dyn Fn(f64) -> Window<L>,
    pub may_speculate: bool,
}

/// The leader's weakest law in a window of so many rounds, if it can be jumped.
type Window<L> = Option<(L, u64)>;

impl<L: Law> Planner<'_, L> {
    fn at(&self, depth: f64, window_share: f64, window: &Window<L>) -> Plan {
        let outline = self.entrants[self.leader].law.outline();
        let centre = outline.centre.max(outline.floor).min(outline.cap);
        // A law without spread still needs a threshold strictly under it.
        let threshold = centre - depth * outline.scale.max(1e-14 * centre.abs()).max(1e-200);

        let (mut hazard, mut contenders, mut none_above) = (0.0, 0.0, 1.0);
        for entrant in self.entrants {
            let tail = entrant.law.tail(Side::Above, threshold);
            if tail.mass < cost::CONTENDER_MASS {
                hazard += tail.hazard;
            } else {
                contenders += 1.0;
                none_above *=
                    entrant.law.tail(Side::Below, threshold).mass.min(1.0 - cost::CONTENDER_MASS);
                // Subnormal numbers are slow.
                none_above = none_above.max(1e-100);
            }
        }
        none_above *= crate::math::exp(-cost::ACCEPTANCE * hazard);

        let plan = Plan { threshold, depth, window_share, hazard, ..Plan::default() };
        let points = cost::POINTS_PER_HAZARD * hazard * self.costs.point;
        let risk = none_above * self.costs.all_arms;
        let step = cost::ROUND + self.costs.tail + contenders * (1.0 + self.costs.draw);
        let mut stepping = plan.costing(points + step, risk);
        stepping.is_deep_enough &= cost::is_deep_enough_to_step(hazard, points, step, risk);
        let (&Some((weakest, rounds)), 1.0) = (window, contenders) else { return stepping };

        let event = self.costs.event();
        let (dips, windows) = (weakest.dip_ceiling(threshold), 1.0 / rounds as f64);
        let mut work = points + event * (hazard + 2.0 * windows);
        let mut jumping = plan.costing(work, risk + event * dips);
        let speculative_work = cost::SPECULATIVE_POINT * hazard + cost::SPECULATION * windows;
        if self.may_speculate && speculative_work < work {
            let risk = risk + cost::RESTART * none_above + cost::SPECULATIVE_POINT * dips;
            (work, jumping) = (
                speculative_work,
                Plan { speculates: true, ..plan.costing(speculative_work, risk) },
            );
        }
        // Stepping may be cheaper here only because the window's bound needs more depth.
        let guide = if work < 0.5 * stepping.cost { jumping } else { stepping };
        let cheaper = if jumping.cost < stepping.cost { jumping } else { stepping };
        Plan { is_deep_enough: guide.is_deep_enough && cheaper.is_deep_enough, ..cheaper }
    }

    pub fn forced(&self, depth: f64, window_share: f64, mode: Mode) -> Plan {
        Plan {
            speculates: self.may_speculate && mode == Mode::Speculation,
            ..self.at(depth, window_share, &None)
        }
    }

    /// The best depth near `depth`, and then the best of this window, a longer one and a shorter one.
    pub fn search(&self, depth: f64, window_share: f64) -> Plan {
        let window = (self.window)(window_share);
        let found = self.search_depth(depth, window_share, &window);
        let Some((weakest, _)) = window else { return found };
        let shares = [2.0 * window_share, 0.5 * window_share].into_iter();
        let others =
            shares.filter(|share| (cost::SHORTEST_WINDOW..=cost::LONGEST_WINDOW).contains(share));
        let outline = weakest.outline();
        others.fold(found, |best, share| {
            let window = (self.window)(share);
            let fall = window.map_or(0.0, |(law, _)| outline.centre - law.outline().centre);
            let plan = self.at(found.depth + fall / outline.scale.max(1e-200), share, &window);
            if plan.cost < best.cost { plan } else { best }
        })
    }

    /// The cheapest plan met while closing in on the least depth that is deep enough.
    fn search_depth(&self, start: f64, window_share: f64, window: &Window<L>) -> Plan {
        let mut best = self.at(start, window_share, window);
        let deep_at_start = best.is_deep_enough;
        let mut differs = |depth: f64| {
            let plan = self.at(depth, window_share, window);
            if plan.cost < best.cost {
                best = plan;
            }
            plan.is_deep_enough != deep_at_start
        };
        let (mut near, mut step) =
            (start, if deep_at_start { -DEPTH_RESOLUTION } else { DEPTH_RESOLUTION });
        while step.abs() < 1e4 && !differs(near + step) {
            near += step;
            step *= 2.0;
        }
        while step.abs() > DEPTH_RESOLUTION {
            step *= 0.5;
            if !differs(near + step) {
                near += step;
            }
        }
        best
    }
}
