//! Cutting an agent's rewards into periods, and its verdict.

use std::array::from_fn;

use serde::{Deserialize, Serialize};

use super::{Agent, Book};
use crate::error::Result;
use crate::math::Divergence;
use crate::rule::Arm;
use crate::verdict::{Drift, Evidence, MOST_ARMS, SequentialTest, Tally, Verdict, period_length};

/// An arm's books when the open period began: its pulls, their sum and squares, and the number and
/// the sum of those that came as totals.
type Mark = [f64; 5];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Periods {
    evidence: Evidence,
    /// By place. Empty among more arms than are compared.
    marks: Vec<Mark>,
    /// The rewards received at which the open period may end.
    due: u64,
    /// Kept only under `missing`, with the rewards received at which its open piece ends.
    drift: Drift,
    piece_due: u64,
    /// The rewards that were not zero.
    pub successes: f64,
    /// The place of the last reward that followed no selection.
    pub last_unasked: usize,
}

impl Periods {
    pub fn is_sound(&self, arms: usize, missing: Option<f64>) -> bool {
        self.marks.len() == if arms <= MOST_ARMS { arms } else { 0 }
            && self.drift.arms() == if missing.is_some() { self.marks.len() } else { 0 }
            && self.evidence.is_sound(self.marks.len(), missing)
    }
}

fn mark(pulls: f64, book: &Book) -> Mark {
    [pulls, book.total, book.squares, book.summed.0, book.summed.1]
}

impl Agent {
    /// Whether the test of [`Self::arms`] is over. It may be asked at any time, and names a wrong winner
    /// with chance at most `error`, also where the traffic adapts and a common rate moves.
    ///
    /// A difference below `tolerance` does not matter. It takes from 2 to 100 arms.
    pub fn verdict(&self, error: f64, tolerance: f64) -> Result<Verdict> {
        let test = SequentialTest::new(error, tolerance, self.arms().len())?;
        let (period, periods) = (self.open_period(), &self.state.periods);
        Ok(test.verdict(&periods.evidence.look(&period, self.missing()), periods.successes))
    }

    /// The rewards of [`Self::arms`] that came as totals, and whether the verdict can use them. It
    /// cannot if the policy says nothing of their spread.
    pub fn totalled(&self) -> (u64, bool) {
        let count: f64 = self.active().map(|(_, book)| book.summed.0).sum();
        (count as u64, self.state.built.needs.model.is_some())
    }

    /// Each active arm's rewards since the last period ended.
    fn open_period(&self) -> Vec<Tally> {
        let tally = |((arm, book), then): ((&Arm, &Book), &Mark)| {
            let now = mark(arm.pulls, book);
            let [count, sum, squares, summed, summed_sum] = from_fn(|term| now[term] - then[term]);
            let mut tally = Tally {
                count: count - summed,
                sum: sum - summed_sum,
                squares,
                origin: book.origin,
                drift: 0.0,
            };
            if let Some(model) = self.state.built.needs.model.filter(|_| summed > 0.0) {
                // Totals have the spread that the policy assumes.
                let mean = summed_sum / summed;
                tally.add(summed, summed_sum, summed * (model.variance(mean) + mean * mean));
            }
            tally
        };
        let mut period = Vec::from_iter(self.active().zip(&self.state.periods.marks).map(tally));
        let mut drift = self.state.periods.drift.clone();
        drift.end_piece(self.state.arms.iter().map(|arm| arm.pulls));
        period.iter_mut().zip(drift.deviations()).for_each(|(tally, drift)| tally.drift = drift);
        period
    }

    /// Starts a period, for so many of the first arms.
    pub(super) fn begin_period(&mut self, arms: usize) {
        let super::State { periods, arms: totals, books, received, .. } = &mut self.state;
        let compared = if arms <= MOST_ARMS { arms } else { 0 };
        periods.marks.clear();
        periods.marks.extend((0..compared).map(|place| mark(totals[place].pulls, &books[place])));
        periods.due = if compared > 0 { *received + period_length(arms) } else { u64::MAX };
        if self.common.missing.is_some() {
            periods.drift = Drift::new(totals[..compared].iter().map(|arm| arm.pulls));
            periods.piece_due = periods.due;
        }
        if compared == 0 {
            periods.evidence = Evidence::default();
        }
    }

    #[cold]
    pub(super) fn end_period(&mut self) {
        let (period, missing) = (self.open_period(), self.missing());
        self.state.periods.evidence.close(&period, missing);
        let is_silent = |tally: &Tally| missing.is_some_and(|missing| tally.is_all(missing));
        let goes_on = period.iter().all(is_silent).then(|| self.state.periods.drift.clone());
        self.begin_period(self.arms().len());
        if let Some(drift) = goes_on {
            self.state.periods.drift = drift;
            self.end_piece();
        }
    }

    #[cold]
    fn end_piece(&mut self) {
        let super::State { periods, arms, received, .. } = &mut self.state;
        periods.drift.end_piece(arms.iter().map(|arm| arm.pulls));
        periods.piece_due = *received + period_length(periods.drift.arms());
    }

    /// Under `missing` the split moves with every selection, also within one call.
    #[inline(always)]
    pub(super) fn end_piece_if_due(&mut self) {
        if self.state.received >= self.state.periods.piece_due {
            self.end_piece();
        }
    }

    /// Drops an arm's comparisons, before it leaves its place.
    pub(super) fn stop_comparing(&mut self, place: usize) {
        if !self.state.periods.marks.is_empty() {
            self.end_period();
            self.state.periods.evidence.remove(place, self.common.missing);
        }
    }

    /// A period can end only between calls that select, so a batch stays whole.
    #[inline(always)]
    pub(super) fn end_period_if_due(&mut self) {
        if self.state.received >= self.state.periods.due {
            self.end_period();
        }
    }

    /// In a history, a period can end when an arm comes back. One that is sorted by arm stays whole.
    #[inline(always)]
    pub(super) fn before_unasked(&mut self, place: usize) {
        let periods = &mut self.state.periods;
        if std::mem::replace(&mut periods.last_unasked, place) != place
            && self.state.received >= periods.due
            && periods.marks.get(place).is_some_and(|mark| mark[0] < self.state.arms[place].pulls)
        {
            self.end_period();
        }
    }

    /// Takes note of totals that are about to be added. Each call can begin a period.
    pub(super) fn before_totals(&mut self, totals: &[(usize, f64, f64)]) {
        let marks = &self.state.periods.marks;
        let comes_back = |&(place, ..): &(usize, _, _)| {
            marks.get(place).is_some_and(|mark| mark[0] < self.state.arms[place].pulls)
        };
        if totals.iter().any(comes_back) {
            self.end_period();
        }
        let model = self.state.built.needs.model;
        let successes = |&(_, count, sum): &(_, f64, f64)| match model {
            Some(Divergence::Bernoulli | Divergence::Poisson) => sum.min(count),
            Some(_) => count,
            None => 0.0,
        };
        self.state.periods.successes += totals.iter().map(successes).sum::<f64>();
    }
}
