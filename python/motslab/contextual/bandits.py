"""Bandits whose rewards depend on a context."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from motslab import _checks, _core, _labels, _text
from motslab._checks import Floats
from motslab.bandits import Bandit
from motslab.contextual import _columns
from motslab.contextual._rows import Rows, Sparse, rows


class _ContextualBandit(Bandit):
    #: How rewards follow from a score, for `Hypotheses`; None if they follow from none.
    _family: ClassVar[str | None] = None
    #: The sub-Gaussian scale of the rewards.
    sigma: float
    _contexts: Rows | None

    def _build(self, contexts: Rows | None, **state: Any) -> None:
        raise NotImplementedError

    def _keep_with(self, native: Any, contexts: Rows | None, **state: Any) -> None:
        if isinstance(contexts, Sparse):
            state |= {f"_sparse_{key}": part for key, part in contexts._asdict().items()}
        else:
            state["_dense"] = contexts
        # A file gives the keys back in another order, and equality reads them in order.
        self._keep(native, **dict(sorted(state.items())))
        vars(self)["_contexts"] = contexts

    @classmethod
    def _restore(cls, state: dict[str, Any]) -> Self:
        state, bandit = dict(state), cls.__new__(cls)
        if "_dense" in state:
            contexts = state.pop("_dense")
        else:
            contexts = Sparse(*(state.pop(f"_sparse_{key}") for key in Sparse._fields))
        bandit._build(contexts, **state)
        return bandit

    @property
    def features(self) -> int:
        """The length of a row."""
        return int(self._native.features)

    @property
    def shared(self) -> bool:
        """Whether a context has a row for each arm, under one vector of weights."""
        return bool(self._native.shared)

    @property
    def contexts(self) -> Floats | None:
        """The contexts that rounds are drawn from, as a dense array; None for normal ones."""
        return None if self._contexts is None else _columns.dense(self._contexts)

    def __repr__(self) -> str:
        given = "normal" if self._contexts is None else "given"
        noise = f", sigma={_text.constant(self.sigma)}" if self._family == "gaussian" else ""
        size = f"{self.arms:,} arms, {self.features:,} {given} features"
        return f"{type(self).__name__}(<{size}{', shared weights' * self.shared}>{noise})"


class _WeightedBandit(_ContextualBandit):
    weights: Floats
    _shared_by: int | None

    def _start(self, weights: ArrayLike, contexts: Any, arms: int | None, sigma: float) -> None:
        weights = _checks.floats("weights", weights, 1, 2, 3)
        given = None if contexts is None else rows("contexts", contexts, weights.shape[-1])
        if arms is None and given is not None and len(given.shape) == 3:
            arms = given.shape[1]
        if weights.ndim == (1 if arms is None else 3):
            raise ValueError(
                "weights must be arms × features, or else one vector that the arms share, with"
                f" arms=K or contexts of shape n × K × features; got the shape {weights.shape}"
            )
        shared_by = None if arms is None else _checks.whole("arms", arms, 1)
        self._build(given, weights=weights, sigma=sigma, _shared_by=shared_by)

    def _build(self, contexts: Rows | None, **state: Any) -> None:
        weights, shared_by = state["weights"], state["_shared_by"]
        size = (shared_by or weights.shape[-2], weights.shape[-1], shared_by is not None)
        noise = state["sigma"] if self._family == "gaussian" else None
        native = _core.ContextualBandit.weighted(size, weights.ravel(), noise, contexts)
        self._keep_with(native, contexts, **state)

    @property
    def instances(self) -> int | None:
        return len(self.weights) if self.weights.ndim == (2 if self.shared else 3) else None


class LinearBandit(_WeightedBandit):
    """Rewards x·θ plus normal noise of deviation `sigma`.

    `weights` is arms × features, and each round has one row x. Or else it is one vector that
    `arms` arms share, and each round has a row for every arm. A further first axis gives each run
    its own instance.

    Features are standard normal, unless `contexts` are given, from which each round is drawn with
    replacement: n × features, or n × arms × features for shared weights. They may be sparse, with
    the arms' rows one after another. Run i meets the same contexts under every policy.
    """

    _family = "gaussian"

    def __init__(
        self,
        weights: ArrayLike,
        sigma: float = 1.0,
        *,
        contexts: Any = None,
        arms: int | None = None,
    ) -> None:
        self._start(weights, contexts, arms, _checks.real("sigma", sigma))


class LogisticBandit(_WeightedBandit):
    """Rewards of 1 with chance 1/(1 + e^(−x·θ)), and 0 otherwise. Arguments as `LinearBandit`."""

    _family = "bernoulli"

    def __init__(
        self, weights: ArrayLike, *, contexts: Any = None, arms: int | None = None
    ) -> None:
        self._start(weights, contexts, arms, 0.5)


class LabelledBandit(_ContextualBandit):
    """A labelled table as a bandit: each round draws a row, and naming its class earns 1.

    `table` is an array, a sparse matrix, a data frame or a dict of columns; columns that are not
    numbers are coded one-hot, and no intercept is added. `labels` is one value for each row, or the
    name of a column. Arm i stands for `classes[i]`, the distinct labels in sorted order, unless
    `payoffs`, classes × arms, gives other rewards. Rows are drawn with replacement.
    """

    classes: tuple[Any, ...]
    #: The names of the features, where the table had columns.
    feature_names: tuple[str, ...]
    payoffs: Floats | None
    _places: Any

    def __init__(self, table: Any, labels: Any, *, payoffs: ArrayLike | None = None) -> None:
        data = table if _columns.is_table(table) else None
        column = _columns.column("labels", labels, data)
        classes, places = _columns.categories(_columns.titled("labels", labels), column)
        kept = None
        if isinstance(labels, str):
            kept = [name for name in _columns.names(table) if name != labels]
        contexts, names = _columns.encoded("table", table, kept)
        if len(contexts.shape) != 2:
            raise ValueError(f"table must be rows × features, got the shape {contexts.shape}")
        if payoffs is not None:
            payoffs = _checks.floats("payoffs", payoffs, 2)
            if len(payoffs) != len(classes):
                raise ValueError(
                    f"payoffs must have a row for each of the {len(classes)} classes,"
                    f" got the shape {payoffs.shape}"
                )
        self._build(contexts, classes=classes, feature_names=names, payoffs=payoffs, _places=places)

    def _build(self, contexts: Any, **state: Any) -> None:
        state["classes"] = tuple(map(_labels.label, state["classes"]))
        state["feature_names"] = tuple(state["feature_names"])
        payoffs = state["payoffs"]
        arms = len(state["classes"]) if payoffs is None else payoffs.shape[1]
        flat = None if payoffs is None else payoffs.ravel().tolist()
        native = _core.ContextualBandit.labelled(contexts, state["_places"], arms, flat)
        self._keep_with(native, contexts, **state)
        vars(self)["sigma"] = 0.5 if payoffs is None else float(np.ptp(payoffs)) / 2

    @property
    def labels(self) -> _checks.Integers:
        """Each row's place in `classes`."""
        return np.array(self._places, np.int64)
