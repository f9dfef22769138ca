//! Choosing the threshold. Any choice is exact; this one is cheap to play.
//!
//! A low threshold lets many challengers through. A high one often leaves no score above it, and then
//! every arm must be drawn. Costs are rough nanoseconds, counted and never measured.

use super::clock::{CONTENDER_MASS, Entrant};
use crate::engine::Mode;
use crate::law::{Law, Side};

/// A round that is stepped, and one that ends a jump.
pub const STEP_COST: f64 = 14.0;
pub const JUMP_COST: f64 = 35.0;
/// A speculative window, each of its points, and starting afresh when no score is above the threshold.
pub const SPECULATION_COST: f64 = 200.0;
pub const SPECULATIVE_POINT_COST: f64 = 12.0;
const RESTART_COST: f64 = 500.0;

/// Windows as shares of the leader's pulls. Longer ones are opened less often, but bound its mean
/// more loosely.
pub const SHORTEST_WINDOW: f64 = 1.0 / 192.0;
const LONGEST_WINDOW: f64 = 1.0 / 12.0;

/// What the parts of a round cost, for one kind of law.
#[derive(Clone, Copy, Default)]
pub struct Costs {
    pub draw: f64,
    pub tail: f64,
    pub point: f64,
    pub all_arms: f64,
}

impl Costs {
    pub fn of(law: &impl Law, arms: usize) -> Self {
        let (draw, tail) = (law.draw_cost(), law.tail_cost());
        Self { draw, tail, point: 8.0 + draw, all_arms: 20.0 + (1.0 + draw) * arms as f64 }
    }
}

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
        Self { cost: work + risk, is_deep_enough: risk <= 0.1 * work, ..self }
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
            if tail.mass < CONTENDER_MASS {
                hazard += tail.hazard;
            } else {
                contenders += 1.0;
                none_above *= entrant.law.tail(Side::Below, threshold).mass.min(0.7);
                // Subnormal numbers are slow.
                none_above = none_above.max(1e-100);
            }
        }
        none_above *= crate::math::exp(-0.85 * hazard);

        let plan = Plan { threshold, depth, window_share, hazard, ..Plan::default() };
        let points = 1.3 * hazard * self.costs.point;
        let risk = none_above * self.costs.all_arms;
        let step = STEP_COST + self.costs.tail + contenders * (1.0 + self.costs.draw);
        let mut stepping = plan.costing(points + step, risk);
        // Where challengers are rare, depth costs almost nothing beside the steps themselves.
        stepping.is_deep_enough &= hazard > 0.05 || risk <= 0.1 * points + 0.005 * step;
        let (&Some((weakest, rounds)), 1.0) = (window, contenders) else { return stepping };

        let event = JUMP_COST + 3.0 * self.costs.draw + self.costs.tail;
        let (dips, windows) = (weakest.dip_ceiling(threshold), 1.0 / rounds as f64);
        let mut work = points + event * (hazard + 2.0 * windows);
        let mut jumping = plan.costing(work, risk + event * dips);
        let speculative_work = SPECULATIVE_POINT_COST * hazard + SPECULATION_COST * windows;
        if self.may_speculate && speculative_work < work {
            let risk = risk + RESTART_COST * none_above + SPECULATIVE_POINT_COST * dips;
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
        let others = shares.filter(|share| (SHORTEST_WINDOW..=LONGEST_WINDOW).contains(share));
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
        const RESOLUTION: f64 = 0.3;
        let mut best = self.at(start, window_share, window);
        let deep_at_start = best.is_deep_enough;
        let mut differs = |depth: f64| {
            let plan = self.at(depth, window_share, window);
            if plan.cost < best.cost {
                best = plan;
            }
            plan.is_deep_enough != deep_at_start
        };
        let (mut near, mut step) = (start, if deep_at_start { -RESOLUTION } else { RESOLUTION });
        while step.abs() < 1e4 && !differs(near + step) {
            near += step;
            step *= 2.0;
        }
        while step.abs() > RESOLUTION {
            step *= 0.5;
            if !differs(near + step) {
                near += step;
            }
        }
        best
    }
}
