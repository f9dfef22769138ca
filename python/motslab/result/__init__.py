"""What a simulation found."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from motslab import _checks, _core, _text
from motslab._checks import Integers
from motslab._files import Arrays, FilePath, read_archive, reading, write_archive
from motslab.bandits import Bandit
from motslab.bounds import lai_robbins_constant
from motslab.intervals import Estimate, estimate
from motslab.policies.base import Policy
from motslab.result import file
from motslab.result.measures import Measure, Measures, shown_for, title
from motslab.result.runs import ALWAYS
from motslab.result.runs import PolicyResult as PolicyResult
from motslab.stopping import StoppingRule, described_rule
from motslab.table import Table, html_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Result(Mapping[Any, PolicyResult]):
    """Each policy's runs, by label. The policy itself also serves as the key."""

    #: The rule that could end a run before the horizon.
    stop: StoppingRule | None = None

    def __init__(
        self,
        bandit: Bandit,
        rounds: Integers,
        entries: Iterable[PolicyResult],
        *,
        seed: int,
        batch: int,
        delay: int,
        engine: str,
        version: str,
        stop: StoppingRule | None = None,
    ) -> None:
        self.bandit = bandit
        #: The checkpoints.
        self.rounds = rounds
        self.seed, self.batch, self.delay, self.engine = seed, batch, delay, engine
        self.stop = stop
        #: The version of motslab that computed it.
        self.version = version
        self._entries = {entry.label: entry for entry in entries}

    @property
    def horizon(self) -> int:
        return int(self.rounds[-1])

    @property
    def runs(self) -> int:
        """The runs of each policy; in a partial study, of the one that has fewest."""
        return min(len(entry.regret) for entry in self.values())

    def __getitem__(self, key: str | Policy) -> PolicyResult:
        if isinstance(key, str) and key in self._entries:
            return self._entries[key]
        for entry in self._entries.values():
            if key is entry.given or key is getattr(entry.given, "prototype", entry):
                return entry
        for entry in self._entries.values():
            if key in (entry.given, entry.policy):
                return entry
        # A user's policy that was read from a file is known by its repr alone.
        text = key if isinstance(key, str) else repr(key)
        alike = [e for e in self._entries.values() if text in (repr(e.given), repr(e.policy))]
        if len(alike) == 1:
            return alike[0]
        raise KeyError(f"{key!r} is not in this result, whose labels are {list(self)}")

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def _each(self, output: str) -> dict[str, Any]:
        return {label: entry._outputs[output] for label, entry in self.items()}

    def _measures(self, key: str | Policy) -> Measures:
        return Measures(self[key], self.bandit, self.horizon, self.stop)

    def summary(self, of: Measure | None = None) -> Table:
        """Regret at the horizon: its mean, the mean's 95% interval (low, high), and quantiles.

        `of` names another measure. With a stopping rule, the default is a row for each of them.

        - "stopped": a run's last round, which is the horizon for an undecided run.
        - "wrong": whether its winner is more than the rule's tolerance below the best mean. Under
          a rule with no tolerance, a winner that only ties for the best mean is wrong too.
        - "undecided": whether it reached the horizon with no winner.
        - "no_difference": whether it stopped early with no winner, which takes a tolerance.
        - "simple_regret": the best mean less the winner's, over the runs that have a winner.
        """
        measures = shown_for(self.stop) if of is None else [of]
        return Table.of_rows(
            ({"measure": measure} if len(measures) > 1 else {})
            | {"policy": label, **self._measures(label).row(measure)}
            for measure in measures
            for label in self
        )

    def winners(self) -> Table:
        """One row for each policy and run: its last round, its winner or -1, and what it lost."""
        _core.check_fits(300.0 * sum(len(entry.regret) for entry in self.values()), "the table")

        def column(of: Measure, kind: type = float) -> list[Any]:
            each = [self._measures(label).each(of) for label in self]
            return list(np.concatenate(each).astype(kind).tolist())

        return Table(
            policy=[label for label, entry in self.items() for _ in entry.regret],
            run=np.concatenate([entry.run_numbers for entry in self.values()]).tolist(),
            stopped=column("stopped", np.int64),
            winner=np.concatenate([entry.winner for entry in self.values()]).tolist(),
            wrong=column("wrong", bool),
            simple_regret=column("simple_regret"),
            regret=column("regret"),
        )

    def table(self) -> Table:
        """One row for each policy, run and checkpoint, with its regret."""
        _core.check_fits(80.0 * sum(entry.regret.size for entry in self.values()), "the table")
        runs = np.concatenate([entry.run_numbers for entry in self.values()])
        return Table(
            policy=[label for label, entry in self.items() for _ in range(entry.regret.size)],
            run=np.repeat(runs, len(self.rounds)).tolist(),
            round=self.rounds.tolist() * len(runs),
            regret=np.concatenate([entry.regret.ravel() for entry in self.values()]).tolist(),
        )

    def difference(self, first: str | Policy, second: str | Policy) -> Estimate:
        """Mean regret of `first` less that of `second` at the horizon, with its 95% interval.

        Run i of both meets the same instance, so the interval is paired.
        """
        one, other = self[first], self[second]
        shared, rows, other_rows = np.intersect1d(
            one.run_numbers, other.run_numbers, assume_unique=True, return_indices=True
        )
        if not shared.size:
            return Estimate(np.nan, np.nan, np.nan)
        return estimate(one.regret[rows, -1] - other.regret[other_rows, -1])

    def plot(
        self,
        ax: Axes | None = None,
        *,
        band: Literal["confidence", "quantile"] | None = "confidence",
        xscale: Literal["linear", "log"] = "linear",
        yscale: Literal["linear", "log"] = "linear",
        lower_bound: bool = False,
    ) -> Axes:
        """Mean regret against the round.

        The band is the mean's 95% interval, or the runs from the 10th to the 90th percentile.
        `lower_bound` adds the Lai–Robbins constant times ln t.
        """
        from motslab.plots import regret

        constant = lai_robbins_constant(self.bandit) if lower_bound else None
        return regret.curves(self.rounds, self._each("regret"), constant, ax, band, xscale, yscale)

    def plot_distribution(self, ax: Axes | None = None) -> Axes:
        """The share of runs whose final regret is at most each value."""
        from motslab.plots import regret

        return regret.distribution(self._each("regret"), ax)

    def plot_pulls(self, ax: Axes | None = None) -> Axes:
        """Mean pulls of each arm."""
        from motslab.plots import regret

        return regret.pulls(self._each("pulls"), ax)

    def plot_stopping(self, ax: Axes | None = None) -> Axes:
        """The share of runs that the rule has stopped by each round."""
        from motslab.plots import stopping

        if self.stop is None:
            raise ValueError("these runs had no stopping rule; pass one to simulate as stop")
        ends = {
            label: (entry.stopped[self._measures(label).each("undecided") == 0], len(entry.regret))
            for label, entry in self.items()
        }
        return stopping.times(ends, self.horizon, ax)

    def plot_summary(self, of: Measure = "regret", ax: Axes | None = None) -> Axes:
        """Each policy's mean of a measure, as in `summary`, with its 95% interval."""
        from motslab.plots import stopping

        means = {label: self._measures(label).mean(of) for label in self}
        error = self.stop.constants.get("error") if self.stop and of == "wrong" else None
        return stopping.estimates(means, title(of), error, ax)

    def save(self, path: FilePath) -> None:
        """Writes a NumPy archive with no pickle inside, for `load_result`."""
        arrays: Arrays = {}
        # Older releases would drop further outputs, so only then must they refuse the file.
        plain = all(entry._outputs.keys() == set(ALWAYS) for entry in self.values())
        header = {"format": "motslab result", "version": 1 if plain else file.VERSION}
        bandit = file.pack_bandit(self.bandit, "bandit.", arrays)
        write_archive(path, header | {"bandit": bandit} | self._pack("", arrays), arrays)

    def _pack(self, prefix: str, arrays: Arrays) -> dict[str, Any]:
        """Adds its arrays to `arrays`, and returns the rest as JSON data, but for the bandit."""
        settings = {name: getattr(self, name) for name in ("seed", "batch", "delay", "engine")}
        if self.stop is not None:
            settings["stop"] = self.stop._description()
        policies = file.pack_runs(self.rounds, self.values(), prefix, arrays)
        return {"motslab": self.version, **settings, "policies": policies}

    @classmethod
    def _unpack(cls, header: dict[str, Any], bandit: Bandit, prefix: str, arrays: Arrays) -> Result:
        return cls(
            bandit,
            *file.unpack_runs(header["policies"], bandit.arms, prefix, arrays),
            seed=_checks.whole("seed", header["seed"], bits=128),
            batch=_checks.whole("batch", header["batch"], 1),
            delay=_checks.whole("delay", header["delay"]),
            engine=str(header["engine"]),
            version=str(header["motslab"]),
            stop=described_rule(header["stop"]) if "stop" in header else None,
        )

    def _heading(self) -> str:
        late = {"batch": self.batch != 1, "delay": self.delay != 0}
        feedback = "".join(f", {name} {getattr(self, name):,}" for name in late if late[name])
        most = max(len(entry.regret) for entry in self.values())
        runs = f"{most:,}" if most == self.runs else f"{self.runs:,} to {most:,}"
        opening = "Regret after" if self.stop is None else f"{self.stop} for at most"
        return (
            f"{opening} {_text.count(self.horizon)} rounds on {type(self.bandit).__name__} with"
            f" {self.bandit.arms:,} arms{feedback}; {runs} runs from seed {self.seed}."
            " low, high: the mean's 95% interval."
        )

    def __repr__(self) -> str:
        return f"{self._heading()}\n{self.summary()}"

    def _repr_html_(self) -> str:
        return f"<p>{html_text(self._heading())}</p>{self.summary()._repr_html_()}"


def load_result(path: FilePath) -> Result:
    """Reads what `result.save` wrote. No code in the file is run."""
    with reading(path, "result") as opened:
        header, arrays = read_archive(opened, "result", file.VERSION)
        bandit = file.unpack_bandit(header["bandit"], "bandit.", arrays)
        return Result._unpack(header, bandit, "", arrays)
