//! All arms' laws against one threshold: contenders are drawn, and challengers run on a clock.
//!
//! A challenger exceeds the threshold in a round when a Poisson process at its hazard has a point
//! there and its proposal is accepted. Each holds enough equal rate slots to cover its hazard, so one
//! uniform finds the arm of a point, and a pull seldom changes anything but the arm's own entry.

use std::hint::select_unpredictable;

use crate::choose::Best;
use crate::cost::CONTENDER_MASS;
use crate::law::{Law, Side, Tail};
use crate::random::{Stream, whole_rounds};

/// Finer slots waste fewer points, and take longer to deal.
const SLOTS_PER_ARM: f64 = 6.0;

#[derive(Clone, Copy)]
pub struct Entrant<L> {
    pub law: L,
    /// Empty for a contender.
    tail: Tail,
    /// The hazard that the arm's rate slots stand for, never less than its own.
    covered: f64,
    /// The last round in which its clock fired: a second point there counts for nothing.
    fired: u64,
    pub contends: bool,
    /// A contender's score in this round.
    pub score: f64,
}

pub struct PoissonClock<L> {
    pub entrants: Vec<Entrant<L>>,
    pub threshold: f64,
    pub contenders: Vec<usize>,
    slots: Vec<u32>,
    /// The hazard of one rate slot, and the mean rounds between points of all.
    unit: f64,
    wait: f64,
    /// Rate slots are only added, so they are dealt afresh when there are this many.
    most_slots: usize,
    /// The points drawn so far, as a measure of work.
    pub points: u64,
}

impl<L: Law> PoissonClock<L> {
    pub fn empty() -> Self {
        Self {
            entrants: Vec::new(),
            threshold: 0.0,
            contenders: Vec::new(),
            slots: Vec::new(),
            unit: 0.0,
            wait: 0.0,
            most_slots: 0,
            points: 0,
        }
    }

    /// Takes new laws. A threshold must follow.
    pub fn load(&mut self, laws: impl Iterator<Item = L>) {
        let entrant = |law| Entrant {
            law,
            tail: Tail::EMPTY,
            covered: 0.0,
            fired: 0,
            contends: false,
            score: 0.0,
        };
        self.entrants.clear();
        self.entrants.extend(laws.map(entrant));
    }

    pub fn set_threshold(&mut self, threshold: f64) {
        self.threshold = threshold;
        self.contenders.clear();
        for (index, entrant) in self.entrants.iter_mut().enumerate() {
            entrant.tail = entrant.law.tail(Side::Above, threshold);
            entrant.contends = entrant.tail.mass >= CONTENDER_MASS;
            if entrant.contends {
                entrant.tail = Tail::EMPTY;
                self.contenders.push(index);
            }
        }
        self.deal_slots();
    }

    #[inline(never)]
    fn deal_slots(&mut self) {
        let total: f64 = self.entrants.iter().map(|entrant| entrant.tail.hazard).sum();
        // Rates far below one in 10^15 rounds cost nothing to round up.
        self.unit = total.max(1e-30) / (SLOTS_PER_ARM * self.entrants.len() as f64);
        self.slots.clear();
        for (index, entrant) in self.entrants.iter_mut().enumerate() {
            let count =
                (entrant.tail.hazard / self.unit) as usize + usize::from(entrant.tail.hazard > 0.0);
            entrant.covered = count as f64 * self.unit;
            self.slots.resize(self.slots.len() + count, index as u32);
        }
        self.most_slots = self.slots.len() + self.slots.len() / 4 + 4;
        self.wait = 1.0 / self.rate();
    }

    /// The clock's points a round.
    pub fn rate(&self) -> f64 {
        self.slots.len() as f64 * self.unit
    }

    /// The rounds in which the clock has about so many points, and at least one.
    #[inline(always)]
    pub fn rounds_for(&self, points: f64) -> u64 {
        1 + whole_rounds(points * self.wait)
    }

    /// Gives an arm a new law.
    #[inline(always)]
    pub fn set(&mut self, index: usize, law: L) {
        let tail = law.tail(Side::Above, self.threshold);
        let contends = tail.mass >= CONTENDER_MASS;
        let entrant = &mut self.entrants[index];
        entrant.law = law;
        if contends != entrant.contends {
            self.change_sides(index);
        }
        if !contends {
            self.entrants[index].tail = tail;
            if tail.hazard > self.entrants[index].covered {
                self.add_slots(index);
            }
        }
    }

    /// Puts on the clock those contenders whose laws were changed in place, and no longer contend.
    pub fn review_contenders(&mut self) {
        for place in (0..self.contenders.len()).rev() {
            let index = self.contenders[place];
            self.set(index, self.entrants[index].law);
        }
    }

    #[inline(never)]
    fn change_sides(&mut self, index: usize) {
        let entrant = &mut self.entrants[index];
        entrant.contends = !entrant.contends;
        entrant.tail = Tail::EMPTY;
        if entrant.contends {
            self.contenders.push(index);
        } else {
            self.contenders.retain(|&other| other != index);
        }
    }

    #[inline(never)]
    fn add_slots(&mut self, index: usize) {
        let entrant = &mut self.entrants[index];
        let count =
            (((entrant.tail.hazard - entrant.covered) / self.unit) as usize).saturating_add(1);
        if count > self.most_slots - self.slots.len() {
            return self.deal_slots();
        }
        entrant.covered += count as f64 * self.unit;
        self.slots.resize(self.slots.len() + count, index as u32);
        self.wait = 1.0 / self.rate();
    }

    /// Resolves one point of the clock in `round`.
    #[inline(always)]
    fn fire(&mut self, round: u64, best: &mut Best, stream: &mut Stream) {
        self.points += 1;
        let (slot, share) = stream.below_and_uniform(self.slots.len());
        let index = self.slots[slot] as usize;
        let entrant = &mut self.entrants[index];
        let counts = (share * entrant.covered < entrant.tail.hazard) & (entrant.fired != round);
        entrant.fired = select_unpredictable(counts, round, entrant.fired);
        // Where a proposal is cheap, making it in vain costs less than a mispredicted branch.
        if L::NOISE.is_some() || counts {
            let score = entrant.law.propose(Side::Above, &entrant.tail, stream);
            let score = select_unpredictable(counts, score.to_bits(), f64::NAN.to_bits());
            best.offer(index, f64::from_bits(score), stream);
        }
    }

    /// Resolves the points of `round`, the next of which is at `time` within it.
    #[inline(always)]
    fn finish_round(&mut self, round: u64, mut time: f64, best: &mut Best, stream: &mut Stream) {
        while time < 1.0 {
            self.fire(round, best, stream);
            time += stream.exponential() * self.wait;
        }
    }

    /// The rounds until the clock's next point.
    #[inline(always)]
    pub fn next_point(&self, stream: &mut Stream) -> f64 {
        stream.exponential() * self.wait
    }

    /// The best challenger above the threshold in `round`, whose first point is at `time`.
    #[inline(always)]
    pub fn challenge(&mut self, round: u64, time: f64, stream: &mut Stream) -> Best {
        let mut best = Best::above(self.threshold);
        self.finish_round(round, time, &mut best, stream);
        best
    }

    /// Runs the clock from `round` until a challenger is above the threshold, for `limit` rounds at
    /// most. Returns the rounds before that one, and its best challenger.
    #[inline(always)]
    pub fn next_challenge(&mut self, round: u64, limit: u64, stream: &mut Stream) -> (u64, Best) {
        let mut best = Best::above(self.threshold);
        let mut time = 0.0;
        loop {
            time += stream.exponential() * self.wait;
            let quiet = whole_rounds(time);
            if quiet >= limit {
                return (limit, best);
            }
            self.fire(round + quiet, &mut best, stream);
            if best.arm().is_some() {
                let next = (time - quiet as i64 as f64) + stream.exponential() * self.wait;
                self.finish_round(round + quiet, next, &mut best, stream);
                return (quiet, best);
            }
        }
    }

    /// Draws every contender's score.
    #[inline(always)]
    pub fn contend(&mut self, best: &mut Best, stream: &mut Stream) {
        for &index in &self.contenders {
            let entrant = &mut self.entrants[index];
            entrant.score = entrant.law.draw(stream);
            best.offer(index, entrant.score, stream);
        }
    }

    /// The winner of a round in which no score is above the threshold. Contenders keep theirs.
    pub fn winner_below(&self, stream: &mut Stream) -> usize {
        winner_below(self.entrants.len(), self.threshold, stream, |index, stream| {
            let entrant = &self.entrants[index];
            if entrant.contends { entrant.score } else { entrant.law.draw(stream) }
        })
    }
}

/// The winner among scores that are each drawn until they are at most `threshold`.
#[inline(never)]
pub fn winner_below(
    arms: usize,
    threshold: f64,
    stream: &mut Stream,
    draw: impl Fn(usize, &mut Stream) -> f64,
) -> usize {
    let mut best = Best::above(f64::NEG_INFINITY);
    for index in 0..arms {
        let score = draw_on(Side::Below, threshold, || draw(index, stream));
        best.offer(index, score, stream);
    }
    best.winner()
}

/// A score known to be on one side of the threshold, where it falls at least half of the time.
#[inline(always)]
pub fn draw_on(side: Side, threshold: f64, mut draw: impl FnMut() -> f64) -> f64 {
    loop {
        let score = draw();
        if side.holds(score, threshold) {
            return score;
        }
    }
}
