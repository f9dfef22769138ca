//! Which arms can be selected. An arm's number is for good; its place among the others moves.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// Active arms hold the first places, in the order they joined.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Saved")]
pub struct Roster {
    numbers: Vec<usize>,
    active: usize,
    #[serde(skip)]
    places: Vec<usize>,
}

#[derive(Deserialize)]
struct Saved {
    numbers: Vec<usize>,
    active: usize,
}

impl TryFrom<Saved> for Roster {
    type Error = &'static str;

    fn try_from(Saved { numbers, active }: Saved) -> std::result::Result<Self, Self::Error> {
        let mut places: Vec<usize> = (0..numbers.len()).collect();
        places.sort_by_key(|&place| numbers[place]);
        let complete = places.iter().enumerate().all(|(number, &place)| numbers[place] == number);
        if complete && (1..=numbers.len()).contains(&active) {
            Ok(Self { numbers, active, places })
        } else {
            Err("the list of arms is inconsistent")
        }
    }
}

impl Roster {
    pub fn new(arms: usize) -> Self {
        Self { numbers: (0..arms).collect(), active: arms, places: (0..arms).collect() }
    }

    /// The roster of so many arms in which these are active.
    pub fn with_active(arms: usize, mut numbers: Vec<usize>) -> Result<Self> {
        let (active, listed) = (numbers.len(), HashSet::<usize>::from_iter(numbers.clone()));
        numbers.extend((0..arms).filter(|number| !listed.contains(number)));
        Saved { numbers, active }.try_into().map_err(|why: &str| Error::Invalid(why.into()))
    }

    /// How many arms there have been.
    pub fn ever(&self) -> usize {
        self.numbers.len()
    }

    #[inline]
    pub fn active(&self) -> usize {
        self.active
    }

    pub fn active_numbers(&self) -> &[usize] {
        &self.numbers[..self.active]
    }

    #[inline]
    pub fn number(&self, place: usize) -> usize {
        self.numbers[place]
    }

    #[inline]
    pub fn place(&self, number: usize) -> Result<usize> {
        self.places.get(number).copied().ok_or(Error::UnknownArm(number))
    }

    pub fn active_place(&self, number: usize) -> Result<usize> {
        self.place(number)
            .ok()
            .filter(|&place| place < self.active)
            .ok_or(Error::UnknownArm(number))
    }

    /// The places of the arms that one call is limited to; by default, of all active ones.
    pub fn among(&self, numbers: Option<&[usize]>) -> Result<Vec<usize>> {
        let Some(numbers) = numbers else { return Ok((0..self.active).collect()) };
        let places: Vec<usize> =
            numbers.iter().map(|&number| self.active_place(number)).collect::<Result<_>>()?;
        let mut sorted = places.clone();
        sorted.sort_unstable();
        if places.is_empty() {
            Err(Error::Invalid("among must hold at least one arm, got none".into()))
        } else if sorted.windows(2).any(|pair| pair[0] == pair[1]) {
            Err(Error::Invalid("among must name each arm once, but has a duplicate".into()))
        } else {
            Ok(places)
        }
    }

    /// Swaps the arm at `place`, or a new one past the last, with the first inactive one, and makes
    /// it active.
    pub fn activate(&mut self, place: usize) {
        if place == self.ever() {
            self.places.push(place);
            self.numbers.push(place);
        }
        self.places.swap(self.numbers[place], self.numbers[self.active]);
        self.numbers.swap(place, self.active);
        self.active += 1;
    }

    /// Rotates the arm at `place` past the active ones.
    pub fn deactivate(&mut self, place: usize) {
        self.numbers[place..self.active].rotate_left(1);
        (place..self.active).for_each(|moved| self.places[self.numbers[moved]] = moved);
        self.active -= 1;
    }
}
