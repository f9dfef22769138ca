//! When rewards reach the policy: in batches, late, or both.

use std::collections::VecDeque;

use crate::random::NEVER;

/// The reward of round t arrives at the end of the first multiple of `batch` from t + `delay` on.
#[derive(Clone, Copy, Debug)]
pub struct Feedback {
    pub batch: u64,
    pub delay: u64,
}

impl Feedback {
    #[inline(always)]
    pub fn is_immediate(self) -> bool {
        self.batch == 1 && self.delay == 0
    }

    /// The first batch end after `round`.
    fn batch_end_after(self, round: u64) -> u64 {
        if self.batch == 1 { round + 1 } else { (round / self.batch + 1) * self.batch }
    }

    /// The memory of a full [`Queue`], whose capacity doubles as it grows.
    pub fn queue_bytes(self) -> f64 {
        64.0 * (self.batch + self.delay) as f64
    }

    /// The memory of a full [`Line`].
    pub fn line_bytes(self) -> f64 {
        32.0 * self.delay as f64
    }
}

/// Rewards on their way, one item a round.
pub struct Queue<T> {
    feedback: Feedback,
    items: VecDeque<T>,
    batch_end: u64,
}

impl<T> Queue<T> {
    pub fn new(feedback: Feedback, round: u64) -> Self {
        Self { feedback, items: VecDeque::new(), batch_end: feedback.batch_end_after(round) }
    }

    /// Takes the item of `round`, and returns how many items arrive at the end of that round.
    #[inline(always)]
    pub fn push(&mut self, round: u64, item: T) -> usize {
        self.items.push_back(item);
        if round < self.batch_end {
            return 0;
        }
        self.batch_end += self.feedback.batch;
        self.items.len().saturating_sub(self.feedback.delay as usize)
    }

    /// The oldest item.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        self.items.pop_front()
    }
}

/// Pulls on their way, as counts. Their rewards are drawn on arrival, so a jump is one entry.
pub struct Line {
    feedback: Feedback,
    /// The last `delay` pulls as (arm, count), oldest first; neighbours differ in their arm.
    delayed: VecDeque<(usize, u64)>,
    delayed_count: u64,
    /// Per arm, the pulls past their delay that wait for the batch to end; and the arms with any.
    ripe: Vec<u64>,
    ripe_arms: Vec<usize>,
    batch_end: u64,
}

impl Line {
    pub fn new(feedback: Feedback, arms: usize, round: u64) -> Self {
        Self {
            feedback,
            delayed: VecDeque::new(),
            delayed_count: 0,
            ripe: vec![0; arms],
            ripe_arms: Vec::new(),
            batch_end: feedback.batch_end_after(round),
        }
    }

    /// Takes `count` pulls of `arm` that end in `round`, and delivers (arm, count) for what is due.
    #[inline(always)]
    pub fn push(
        &mut self,
        arm: usize,
        count: u64,
        round: u64,
        mut deliver: impl FnMut(usize, u64),
    ) {
        if round < self.batch_end {
            return self.enter(arm, count);
        }
        let past_batch_end = if round == self.batch_end || self.feedback.batch == 1 {
            0
        } else {
            round % self.feedback.batch
        };
        self.enter(arm, count - past_batch_end);
        for ripe_arm in self.ripe_arms.drain(..) {
            deliver(ripe_arm, std::mem::take(&mut self.ripe[ripe_arm]));
        }
        self.batch_end = round - past_batch_end + self.feedback.batch;
        if past_batch_end > 0 {
            self.enter(arm, past_batch_end);
        }
    }

    /// Takes each arm's pulls in the rounds after `round`, which must be [alike](Self::alike_rounds).
    pub fn push_all(
        &mut self,
        counts: &[f64],
        mut round: u64,
        mut deliver: impl FnMut(usize, u64),
    ) {
        for (arm, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0.0) {
            round += count as u64;
            self.push(arm, count as u64, round, &mut deliver);
        }
    }

    #[inline(always)]
    fn enter(&mut self, arm: usize, count: u64) {
        if self.feedback.delay == 0 {
            return self.ripen(arm, count);
        }
        match self.delayed.back_mut() {
            Some((last, pulls)) if *last == arm => *pulls += count,
            _ => self.delayed.push_back((arm, count)),
        }
        self.delayed_count += count;
        while self.delayed_count > self.feedback.delay {
            let (oldest, pulls) = self.delayed[0];
            let leaving = pulls.min(self.delayed_count - self.feedback.delay);
            self.delayed_count -= leaving;
            self.delayed[0].1 -= leaving;
            if leaving == pulls {
                self.delayed.pop_front();
            }
            self.ripen(oldest, leaving);
        }
    }

    #[inline(always)]
    fn ripen(&mut self, arm: usize, count: u64) {
        if self.ripe[arm] == 0 {
            self.ripe_arms.push(arm);
        }
        self.ripe[arm] += count;
    }

    /// Under a delay alone: the arm whose rewards arrive in the next rounds, and for how many.
    #[inline(always)]
    pub fn arriving(&self) -> Option<(usize, u64)> {
        let is_steady = self.feedback.batch == 1 && self.delayed_count == self.feedback.delay;
        self.delayed.front().copied().filter(|_| is_steady)
    }

    /// The rounds after `round` up to the one at whose end another arm's reward arrives.
    #[inline]
    pub fn rounds_until_rival(&self, leader: usize, round: u64) -> u64 {
        if self.ripe_arms.iter().any(|&arm| arm != leader) {
            return self.batch_end - round;
        }
        let ahead = match self.delayed.front() {
            Some(&(arm, _)) if arm != leader => 0,
            Some(&(_, pulls)) if pulls < self.delayed_count => pulls,
            _ => return NEVER,
        };
        let before_pull = round - self.delayed_count + ahead;
        self.feedback.batch_end_after(before_pull + self.feedback.delay) - round
    }

    /// The rounds after `round` in which no arm's statistics change.
    #[inline]
    pub fn frozen_rounds(&self, round: u64) -> u64 {
        self.batch_end - round
    }

    /// The rounds after `round` that are also alike in when their rewards arrive.
    pub fn alike_rounds(&self, round: u64) -> u64 {
        let Feedback { batch, delay } = self.feedback;
        self.frozen_rounds(round).min(batch - (round + delay) % batch)
    }

    pub fn batch(&self) -> u64 {
        self.feedback.batch
    }

    /// The pulls of `arm` that arrive with the next batch in any case.
    pub fn ripe(&self, arm: usize) -> u64 {
        self.ripe[arm]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{Purpose, Stream};

    /// The line takes jumps whole; the queue, one round at a time, says what they must deliver.
    #[test]
    fn line_and_queue_deliver_alike() {
        let mut stream = Stream::new(1, 0, Purpose::Play);
        for (batch, delay) in [(1, 3), (4, 0), (5, 7), (9, 2), (3, 30)] {
            let feedback = Feedback { batch, delay };
            let (mut line, mut queue) = (Line::new(feedback, 3, 0), Queue::new(feedback, 0));
            let (mut by_line, mut by_queue, mut round) = ([0; 3], [0; 3], 0);
            for _ in 0..2000 {
                let (arm, count) = (stream.below(3), 1 + stream.below(12) as u64);
                let until_rival = line.rounds_until_rival(arm, round);
                let mut first_rival = NEVER;
                for step in 1..=count {
                    for _ in 0..queue.push(round + step, arm) {
                        let arrived = queue.pop().unwrap();
                        by_queue[arrived] += 1;
                        if arrived != arm {
                            first_rival = first_rival.min(step);
                        }
                    }
                }
                round += count;
                line.push(arm, count, round, |arrived, pulls| by_line[arrived] += pulls);
                assert_eq!(by_line, by_queue);
                assert_eq!(until_rival.min(count + 1), first_rival.min(count + 1));
            }
        }
    }
}
