"""How soon Track-and-Stop finds the best arm: Table 1 of Garivier and Kaufmann (2016)."""

from collections.abc import Iterable

from motslab import _text
from motslab.bandits import BernoulliBandit
from motslab.plots import stopping, style
from motslab.policies.best_arm import TopTwo, TrackAndStop, Uniform
from motslab.policies.thompson import BetaTS
from motslab.reproduce import Options, Report
from motslab.stopping import GLRTest
from motslab.table import Table

ERROR = 0.1
#: By the arms' means: the mean stopping time of D-Tracking in that table, and the optimal shares.
PUBLISHED = {
    (0.5, 0.45, 0.43, 0.4): (4052, (0.417, 0.390, 0.136, 0.057)),
    (0.3, 0.21, 0.2, 0.19, 0.18): (1406, (0.336, 0.251, 0.177, 0.132, 0.104)),
}
THEIRS = "Track-and-Stop"
POLICIES = {THEIRS: TrackAndStop(), "Top-two Beta TS": TopTwo(BetaTS()), "Even split": Uniform()}
THRESHOLDS = {"unproved": GLRTest(ERROR, proved=False), "proved": GLRTest(ERROR)}


def _listed(numbers: Iterable[float]) -> str:
    return " ".join(f"{round(number, 3):g}" for number in numbers)


def reproduce(options: Options) -> Report:
    bandits = {_listed(means): BernoulliBandit(means) for means in PUBLISHED}
    found = options.run(options.study(bandits, POLICIES, stop=THRESHOLDS.values()))
    figure, axes = style.panels(1, 2, sharey=True)
    figure.set_figwidth(10)
    rows, findings = [], []
    for ax, name, (published, optimal) in zip(axes, bandits, PUBLISHED.values(), strict=True):
        times = {}
        for threshold, rule in THRESHOLDS.items():
            result = found.result(bandit=name, stop=rule)
            for label in POLICIES:
                measures = result._measures(label)
                times[f"{label}, {threshold}"] = time = measures.mean("stopped")
                rows.append(
                    {"means": name, "threshold": threshold, "policy": label}
                    | dict(zip(("stopped", "low", "high"), time, strict=True))
                    | {"published": published if label == THEIRS and not rule.proved else None}
                    | {of: measures.mean(of).value for of in ("wrong", "undecided")}
                )
        ax.plot(published, 0, "kx", markersize=9, label="Garivier and Kaufmann (2016)")
        stopping.estimates(times, "Mean stopping time", None, ax).set_title(f"Means {name}")
        pulls = found.result(bandit=name, stop=THRESHOLDS["proved"])[THEIRS].pulls
        findings.append(
            f"Means {name}: with the proved threshold, Track-and-Stop gives the arms the shares"
            f" {_listed(pulls.sum(axis=0) / pulls.sum())}. The optimal ones are {_listed(optimal)}."
        )
    style.share_legend(figure, axes)
    set_up = (
        f"Bernoulli arms and Chernoff's stopping rule at error {ERROR}. The paper's table uses the"
        " unproved threshold ln((ln t + 1)/error); the proved one is ln(2t(K - 1)/error). At most"
        f" {_text.count(options.horizon)} rounds, {options.runs:,} runs, seed {options.seed}."
        " stopped: the mean stopping time, with its 95% interval. wrong, undecided: shares of runs."
    )
    return Report(set_up, Table.of_rows(rows), findings, figure)
