//! The ways to play a round, and how one of them is chosen. `docs/engine.md` maps them.

/// A way to play a round. All give the same distribution.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// One round at a time, with each reward drawn when its arm is played.
    Rounds,
    Lanes,
    Vector,
    Block,
    Step,
    Jump,
    Speculation,
    Batch,
}

impl Mode {
    pub const NAMES: [&str; 8] =
        ["rounds", "lanes", "vector", "block", "step", "jump", "speculation", "batch"];
}

/// How modes are chosen. All but the first two are for tests.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(feature = "python"), allow(dead_code))]
pub enum Strategy {
    Auto,
    Plain,
    /// Lanes throughout.
    Lanes,
    /// The planner's choices from the first round, without the lanes.
    Planned,
    /// Only the vector loop.
    Vector,
    /// Skip from the first round, however little it pays, with the threshold `depth` deviations
    /// under the leader.
    Forced {
        depth: f64,
        mode: Mode,
    },
}

impl Strategy {
    /// Whether modes are chosen by what they cost.
    pub(super) fn plans(self) -> bool {
        matches!(self, Self::Auto | Self::Planned | Self::Lanes)
    }
}
