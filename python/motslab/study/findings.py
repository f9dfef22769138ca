"""What a study found."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from motslab import _checks
from motslab._files import FilePath
from motslab.policies.base import Policy
from motslab.result import Result
from motslab.result.measures import TITLES, Measure, shown_for
from motslab.stopping import StoppingRule
from motslab.study.cases import Case, rule_values, swept
from motslab.study.files import read_study, write_study
from motslab.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PARTIAL_NOTE = "This study is partial: it shows only the runs that were stored."


class StudyResult:
    """A `Result` for each case of a study."""

    #: Whether it was opened before it had finished, so that some runs are missing.
    partial = False

    def __init__(self, cases: list[Case], *, partial: bool = False) -> None:
        self.cases = cases
        self.partial = partial

    def __iter__(self) -> Iterator[Result]:
        return (case.result for case in self.cases)

    def __len__(self) -> int:
        return len(self.cases)

    def __eq__(self, other: object) -> bool:
        def content(study: StudyResult) -> list[object]:
            return [(case.values, case.result) for case in study.cases]

        return isinstance(other, StudyResult) and content(self) == content(other)

    def where(self, **values: Any) -> StudyResult:
        """The cases with these values, as in `where(bandit="easy", horizon=1e6)`.

        `stop` takes a rule, a rule's name, or None.
        """
        if isinstance(rule := values.get("stop"), StoppingRule):
            values |= rule_values(rule)
        for name in values:
            _checks.choice("a swept value's name", name, self._columns(self.cases))
        cases = [c for c in self.cases if all(c.values.get(n) == v for n, v in values.items())]
        if not cases:
            raise KeyError(f"no case has {values}")
        return StudyResult(cases, partial=self.partial)

    def result(self, **values: Any) -> Result:
        """The one case with these values."""
        matching = self.where(**values)
        if len(matching) > 1:
            raise ValueError(f"{len(matching)} cases match; also give {matching.varying()}")
        return matching.cases[0].result

    @staticmethod
    def _columns(cases: list[Case]) -> list[str]:
        return list(dict.fromkeys(name for case in cases for name in case.values))

    def varying(self) -> list[str]:
        """The names of the values that differ between cases."""
        values = [case.values for case in self.cases]
        return [n for n in self._columns(self.cases) if len({v.get(n) for v in values}) > 1]

    def _shown_measures(self) -> list[Measure]:
        wanted = {of for result in self for of in shown_for(result.stop)}
        return [of for of in TITLES if of in wanted]

    def table(self, of: Measure | None = None) -> Table:
        """A row for each case and policy: its values and constants, and its final regret.

        `of` names another measure, as in `Result.summary`. With a stopping rule, the default is a
        row for each of them.
        """
        several = of is None and len(self._shown_measures()) > 1
        rows = [
            (
                case.values,
                {"policy": label} | case.constants(entry.policy),
                ({"measure": measure} if several else {})
                | {"runs": len(entry.regret), **case.result._measures(label).row(measure)},
            )
            for case in self.cases
            for label, entry in case.result.items()
            for measure in (shown_for(case.result.stop) if of is None else [of])
        ]
        values, policies, figures = map(Table.of_rows, zip(*rows, strict=True))
        return Table(values | policies | figures)

    def summary(self, of: Measure | None = None) -> Table:
        """The table's main columns. With a stopping rule, by default the mean of each measure."""
        # A value may vary only among the cases that are missing.
        names = self._columns(self.cases) if self.partial else self.varying()
        if of is not None or len(measures := self._shown_measures()) == 1:
            return self.table(of).select(*names, "policy", "runs", "mean", "low", "high", "median")
        means = Table.of_rows(
            {of: result._measures(label).mean(of).value for of in shown_for(result.stop)}
            for result in self
            for label in result
        )
        return Table(
            self.table("regret").select(*names, "policy", "runs") | means.select(*measures)
        )

    def difference(self, first: str | Policy, second: str | Policy) -> Table:
        """Per case, mean regret of `first` less that of `second`, with its paired 95% interval."""
        names, cases = ("difference", "low", "high"), self.cases
        if self.partial:
            cases = [c for c in cases if first in c.result and second in c.result] or cases
        return Table.of_rows(
            case.values | dict(zip(names, case.result.difference(first, second), strict=True))
            for case in cases
        )

    def plot(
        self,
        x: str = "horizon",
        ax: Axes | None = None,
        *,
        of: Measure = "regret",
        per: Literal["ln T", "sqrt(KT)"] | None = None,
        xscale: Literal["linear", "log"] | None = None,
        yscale: Literal["linear", "log"] = "linear",
        bound: Literal["lai-robbins", "minimax"] | None = None,
    ) -> Axes:
        """Final regret, or regret `per` ln T or √(KT), against a swept value or a constant.

        `of` names another measure, as in `Result.summary`.
        The minimax bound is on the worst bandit, so draw it only where the plot shows a worst case.
        """
        from motslab.plots import sweeps

        others = [name for name in self.varying() if name != x]
        return sweeps.against(x, *swept(self.cases, x, others, of, per, bound), ax, xscale, yscale)

    def save(self, path: FilePath) -> None:
        """Writes a NumPy archive with no pickle inside, for `load_study`."""
        write_study(self.cases, self.partial, path)

    def __repr__(self) -> str:
        return f"{PARTIAL_NOTE}\n" * self.partial + repr(self.summary())

    def _repr_html_(self) -> str:
        return f"<p>{PARTIAL_NOTE}</p>" * self.partial + self.summary()._repr_html_()


def load_study(path: FilePath) -> StudyResult:
    """Reads a saved study, or the latest one in a study's folder. No code is run.

    A study that was killed, or is still running, opens with the runs that it has stored. Its
    `partial` is then true, and a warning says so.
    """
    cases, partial = read_study(path := Path(path))
    if partial:
        warnings.warn(f"the study in {path} is partial: some of its runs are missing", stacklevel=2)
    return StudyResult(cases, partial=partial)
