//! Each shape of rule, with one run in each lane.

use fearless_simd::prelude::*;

use super::{pick, sparse};
use crate::cost;
use crate::law::{Law, MOST_TERMS};
use crate::math::{Lanes, Vector, WIDTH};
use crate::random::{Vectors, mean_wait};
use crate::rule::columns::{AcrossRuns, ArmColumns};
use crate::rule::joint::{JointRule, Pick, WeightedRule, importance_weighted};
use crate::rule::{Arm, IndexRule, ScoreRule};

/// What a rule keeps of one arm.
pub type Terms = [[f64; WIDTH]; MOST_TERMS];

pub trait LaneRule: Sync {
    const PICK: Pick = Pick::Largest;
    const WEIGHS_REWARDS: bool = false;
    /// How many of the terms it uses. Without any, it reads the columns' means.
    const TERMS: usize;

    /// Whether a term can change with an arm's statistics.
    #[inline(always)]
    fn varies(&self, _term: usize) -> bool {
        true
    }

    /// The terms of the arm that each lane names, from its statistics.
    #[inline(always)]
    fn terms<S: Simd>(&self, _arm: Vector<S>, _pulls: Vector<S>, _sum: Vector<S>) -> Terms {
        Terms::default()
    }

    /// Fills the columns' values.
    fn values<S: Simd>(
        &self,
        simd: S,
        columns: &mut ArmColumns,
        terms: &[Terms],
        round: u64,
        noise: &mut impl Vectors<S>,
    );

    #[inline(always)]
    fn weigh<S: Simd>(
        &self,
        _sheet: &mut ArmColumns,
        _arm: Vector<S>,
        _reward: Vector<S>,
        _chance: Vector<S>,
        _round: u64,
    ) {
    }
}

pub struct Scored<R: ScoreRule> {
    rule: R,
    example: R::Law,
    example_terms: [f64; MOST_TERMS],
    /// If few arms are drawn in a round, the mean of the arms between two that are.
    mean_skip: Option<f64>,
}

impl<R: ScoreRule> Scored<R> {
    /// None if the rule reads more than totals, if its laws have no vector form, or if lanes would
    /// draw much that is not needed.
    pub fn new(rule: R, arms: usize) -> Option<Self> {
        let example =
            (R::Law::HAS_VECTOR_FORM && Arm::<R::Statistic>::IS_TOTALS).then(|| rule.example())?;
        let mut example_terms = [0.0; MOST_TERMS];
        // A rule without a vector formula may clip some arms only.
        if rule.terms(2.0, 1.0).is_some() {
            example.write_terms(&mut example_terms);
        }
        let wasted = (example.lane_cost() - example.draw_cost()) * arms as f64;
        let is_sparse = |&(chance, _): &(f64, _)| {
            wasted > cost::SPARSE_LANE_WASTE && chance * arms as f64 <= cost::MOST_SPARSE_LANE_DRAWS
        };
        let mean_skip = example.when_drawn().filter(is_sparse).map(|(chance, _)| mean_wait(chance));
        (mean_skip.is_some() || wasted < cost::MOST_LANE_WASTE).then_some(Self {
            rule,
            example,
            example_terms,
            mean_skip,
        })
    }

    #[inline(never)]
    fn terms_singly(
        &self,
        arm: &[f64; WIDTH],
        pulls: &[f64; WIDTH],
        sum: &[f64; WIDTH],
        terms: &mut Terms,
    ) {
        for lane in 0..WIDTH {
            let mut own = [0.0; MOST_TERMS];
            let statistics = Arm::of(pulls[lane], sum[lane], &[]);
            self.rule.law(arm[lane] as u32 as usize, &statistics).write_terms(&mut own);
            for term in 0..R::Law::TERMS {
                terms[term][lane] = own[term];
            }
        }
    }
}

impl<R: ScoreRule> LaneRule for Scored<R> {
    const TERMS: usize = R::Law::TERMS;

    /// Only a floor or a cap that the rule does not have is infinite.
    #[inline(always)]
    fn varies(&self, term: usize) -> bool {
        term + 2 < R::Law::TERMS || self.example_terms[term].is_finite()
    }

    #[inline(always)]
    fn terms<S: Simd>(&self, arm: Vector<S>, pulls: Vector<S>, sum: Vector<S>) -> Terms {
        let mut terms = Terms::default();
        match self.rule.terms(pulls, sum) {
            Some(vectors) => terms.iter_mut().zip(vectors).for_each(
                #[inline(always)]
                |(term, vector)| *term = *vector,
            ),
            None => self.terms_singly(&arm, &pulls, &sum, &mut terms),
        }
        terms
    }

    #[inline(always)]
    fn values<S: Simd>(
        &self,
        simd: S,
        columns: &mut ArmColumns,
        terms: &[Terms],
        _: u64,
        noise: &mut impl Vectors<S>,
    ) {
        if let (Some((_, law)), Some(mean_skip)) = (self.example.when_drawn(), self.mean_skip) {
            return sparse::draw(simd, law, mean_skip, &mut columns.values.chunks, terms, noise);
        }
        for (values, terms) in columns.values.chunks.iter_mut().zip(terms) {
            *values = *self.example.draw_lanes(simd, terms, noise);
        }
    }
}

pub struct Indexed<R>(pub R);

impl<R: IndexRule> LaneRule for Indexed<R> {
    const TERMS: usize = 2;

    #[inline(always)]
    fn varies(&self, term: usize) -> bool {
        term == 0 || self.0.time_term(1.0).is_some()
    }

    /// An index that reads no time term; or the mean, and the slope or the pulls.
    #[inline(always)]
    fn terms<S: Simd>(&self, _: Vector<S>, pulls: Vector<S>, sum: Vector<S>) -> Terms {
        let (mut terms, mean) = (Terms::default(), sum / pulls);
        (terms[0], terms[1]) = (*mean, *pulls);
        if self.0.linear() {
            let rises = self.0.time_term(1.0).is_some();
            let index = self.0.index(if rises { mean.constant(0.0) } else { mean }, pulls, 1.0);
            (terms[0], terms[1]) = if rises { (*mean, *index) } else { (*index, [0.0; WIDTH]) };
        }
        terms
    }

    #[inline(always)]
    fn values<S: Simd>(
        &self,
        simd: S,
        columns: &mut ArmColumns,
        terms: &[Terms],
        round: u64,
        _: &mut impl Vectors<S>,
    ) {
        let (time_term, linear) = (self.0.time_term_at(round), self.0.linear());
        for (values, terms) in columns.values.chunks.iter_mut().zip(terms) {
            let (first, second) =
                (Vector::simd_from(simd, terms[0]), Vector::simd_from(simd, terms[1]));
            *values = *match (self.varies(1), linear) {
                (false, _) => first,
                (true, true) => first + second * time_term,
                (true, false) => self.0.index(first, second, time_term),
            };
        }
    }
}

pub struct Jointly<R>(pub R);

impl<R: JointRule> LaneRule for Jointly<R> {
    const PICK: Pick = R::PICK;
    const TERMS: usize = 0;

    #[inline(always)]
    fn values<S: Simd>(
        &self,
        simd: S,
        columns: &mut ArmColumns,
        _: &[Terms],
        round: u64,
        _: &mut impl Vectors<S>,
    ) {
        if R::READS_ROUND || !columns.changed.is_empty() {
            self.0.values::<S, AcrossRuns>(simd, columns, round as i64 as f64);
        }
    }
}

pub struct Weighing<R>(pub R);

impl<R: WeightedRule> LaneRule for Weighing<R> {
    const PICK: Pick = Pick::InProportion;
    const WEIGHS_REWARDS: bool = true;
    const TERMS: usize = 0;

    #[inline(always)]
    fn values<S: Simd>(
        &self,
        simd: S,
        columns: &mut ArmColumns,
        _: &[Terms],
        round: u64,
        _: &mut impl Vectors<S>,
    ) {
        self.0.values::<S, AcrossRuns>(simd, columns, round as i64 as f64);
    }

    #[inline(always)]
    fn weigh<S: Simd>(
        &self,
        columns: &mut ArmColumns,
        arm: Vector<S>,
        reward: Vector<S>,
        chance: Vector<S>,
        round: u64,
    ) {
        let (simd, round) = (arm.simd, round as i64 as f64);
        let ArmColumns { values, weighted_sums: sums, terms, memory, .. } = columns;
        let [latest, sum] = pick::gather([values, sums], arm);
        let sum =
            sum + importance_weighted(self.0.gain(reward, self.0.baseline(latest, round)), chance);
        pick::scatter(&mut sums.chunks, 1, arm, *sum);
        if let Some(rule) = self.0.as_exponential() {
            pick::scatter(&mut terms.chunks, 1, arm, *rule.weight(sum, (*memory).simd_into(simd)));
        }
        for (sums, &values) in sums.chunks.iter_mut().zip(values.chunks.iter()) {
            let Some(baseline) = self.0.baseline(Vector::simd_from(simd, values), round) else {
                break;
            };
            *sums = *(Vector::simd_from(simd, *sums) - baseline);
        }
    }
}
