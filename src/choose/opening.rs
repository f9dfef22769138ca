//! The rounds that the rule does not decide: first pulls, arms that wait for them, and mixing.
//!
//! Each arm is played first, in random order. Until its rewards arrive it gets an even share of the
//! rounds, 1/K, and the rule divides the rest among the others.

use rand::seq::SliceRandom;

use crate::random::Stream;

/// With chance `mixing`, a uniformly random one of so many arms.
#[inline(always)]
pub fn mixed_arm(mixing: f64, arms: usize, stream: &mut Stream) -> Option<usize> {
    (mixing > 0.0 && stream.uniform() < mixing).then(|| stream.below(arms))
}

/// Its methods' `waits` says whether an arm still lacks its first rewards.
#[derive(Clone)]
pub struct Opening {
    /// The first pulls that are owed, last first.
    owed: Vec<usize>,
    /// Where a waiting arm was last seen; none once no arm waits.
    waiting: Option<usize>,
}

/// For a caller that sees to the first pulls itself.
impl Default for Opening {
    fn default() -> Self {
        Self { owed: Vec::new(), waiting: Some(0) }
    }
}

impl Opening {
    /// Owes each arm what it lacks of `first_pulls`.
    pub fn new(
        first_pulls: f64,
        arms: usize,
        pulls: impl Fn(usize) -> f64,
        stream: &mut Stream,
    ) -> Self {
        let mut owed = Vec::with_capacity(arms * first_pulls as usize);
        for pass in (0..first_pulls as u32).rev() {
            let start = owed.len();
            owed.extend((0..arms).filter(|&index| pulls(index) <= pass.into()));
            owed[start..].shuffle(stream);
        }
        Self { owed, ..Self::default() }
    }

    /// Starts again on an arm that was replaced.
    pub fn admit(&mut self, index: usize, first_pulls: f64) {
        self.owed.retain(|&other| other != index);
        self.owed.extend(std::iter::repeat_n(index, first_pulls as usize));
        self.waiting = self.waiting.or(Some(index));
    }

    /// Whether [`Self::lasts`] has found that no arm waits.
    #[inline(always)]
    pub fn has_ended(&self) -> bool {
        self.waiting.is_none()
    }

    pub fn owes(&self) -> bool {
        !self.owed.is_empty()
    }

    /// Whether some arm waits.
    #[inline(always)]
    pub fn lasts(&mut self, arms: usize, waits: impl Fn(usize) -> bool) -> bool {
        if let Some(seen) = self.waiting {
            let seen = seen.min(arms - 1);
            self.waiting = (seen..arms).chain(0..seen).find(|&index| waits(index));
        }
        self.waiting.is_some()
    }

    /// The arm for this round, unless the rule is to choose.
    #[inline(always)]
    pub fn arm(
        &mut self,
        mixing: f64,
        arms: usize,
        waits: impl Fn(usize) -> bool,
        stream: &mut Stream,
    ) -> Option<usize> {
        let lasts = self.lasts(arms, &waits);
        if lasts && let Some(index) = self.owed.pop() {
            return Some(index);
        } else if let Some(index) = mixed_arm(mixing, arms, stream) {
            return Some(index);
        }
        lasts.then(|| stream.below(arms)).filter(|&index| waits(index))
    }
}
