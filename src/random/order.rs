//! The order of a batch's pulls, drawn only as far as it is looked at.
//!
//! Independent uniform times put the pulls in uniformly random order. Halving a span of time sends
//! each pull to either side on a fair coin, so the arms split by independent binomials. A span's
//! coins depend only on its place in the tree of halves, so every position sees the same order.

use rand::Rng;

use super::coins::Coins;
use super::stream::{Purpose, key_stream};

/// Gives `out` the summed cost of the first `position` pulls, for each of the rising `positions`,
/// when `counts[i]` pulls of cost `costs[i]` come in uniformly random order.
///
/// The order depends only on the counts, the costs and `key`: the seed, the run and the batch's
/// first round. Sums of costs that are not negative never fall, even by rounding.
pub fn prefix_costs(
    counts: &[f64],
    costs: &[f64],
    positions: &[u64],
    key: (u128, u64, u64),
    out: impl FnMut(f64),
) {
    if positions.is_empty() {
        return;
    }
    let pulled = costs.iter().zip(counts).filter(|&(_, &count)| count > 0.0);
    let mut arms: Vec<_> = pulled.map(|(&cost, &count)| (cost, count as u64)).collect();
    arms.sort_by(|left, right| left.0.total_cmp(&right.0));
    let merge = |same: &[(f64, u64)]| {
        let inside = same.iter().map(|arm| arm.1).sum();
        Group { cost: same[0].0, before: 0, inside, early: 0 }
    };
    let groups: Vec<_> = arms.chunk_by(|left, right| left.0 == right.0).map(merge).collect();

    let (seed, run, first_round) = key;
    let mut keys = key_stream(seed, run, Purpose::Order);
    keys.set_word_pos(2 * u128::from(first_round));
    let span = Span { key: keys.next_u64(), start: 0, length: arms.iter().map(|arm| arm.1).sum() };
    assert!(positions.is_sorted() && positions.last() <= Some(&span.length));
    Descent { width: groups.len(), groups, out }.visit(span, positions);
}

/// The pulls of one cost, as they lie about a span.
#[derive(Clone, Copy)]
struct Group {
    cost: f64,
    before: u64,
    inside: u64,
    /// Those in the span's first half.
    early: u64,
}

/// A span of time, which holds `length` pulls after the first `start`.
#[derive(Clone, Copy)]
struct Span {
    key: u64,
    start: u64,
    length: u64,
}

struct Descent<Out> {
    /// A stack of rows of `width` groups: the present span's last, under it those set aside.
    groups: Vec<Group>,
    width: usize,
    out: Out,
}

impl<Out: FnMut(f64)> Descent<Out> {
    fn visit(&mut self, mut span: Span, mut positions: &[u64]) {
        let row = self.groups.len() - self.width;
        while let [first, rest @ ..] = positions {
            let groups = &mut self.groups[row..];
            let taken = first - span.start;
            if taken == 0 || groups.iter().any(|group| group.inside == span.length) {
                let pulls = |group: &Group| group.before + group.inside.min(taken);
                (self.out)(groups.iter().map(|group| pulls(group) as f64 * group.cost).sum());
                positions = rest;
                continue;
            }
            let [early, late] = halve(span, groups);
            let (in_early, in_late) =
                positions.split_at(positions.partition_point(|&position| position < late.start));
            let goes_late = !in_late.is_empty();
            if goes_late && !in_early.is_empty() {
                self.groups.extend_from_within(row..);
                enter_half(&mut self.groups[row + self.width..], false);
                self.visit(early, in_early);
            }
            enter_half(&mut self.groups[row..], goes_late);
            (span, positions) = if goes_late { (late, in_late) } else { (early, in_early) };
        }
        self.groups.truncate(row);
    }
}

#[inline(always)]
fn halve(span: Span, groups: &mut [Group]) -> [Span; 2] {
    let mut coins = Coins(span.key);
    let keys = [coins.bits(), coins.bits()];
    let mut length = 0;
    for group in groups {
        group.early = coins.heads(group.inside);
        length += group.early;
    }
    [
        Span { key: keys[0], start: span.start, length },
        Span { key: keys[1], start: span.start + length, length: span.length - length },
    ]
}

#[inline(always)]
fn enter_half(groups: &mut [Group], late: bool) {
    for group in groups {
        group.before += if late { group.early } else { 0 };
        group.inside = if late { group.inside - group.early } else { group.early };
    }
}
