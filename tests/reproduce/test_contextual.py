"""`motslab reproduce contextual`."""

import numpy as np
import pytest

from motslab.cli import main
from motslab.reproduce import contextual


def test_the_fit_recovers_a_known_exponent_within_its_interval():
    rng, horizons = np.random.default_rng(0), [10**3, 10**4, 10**5]
    fits = [
        contextual.exponent(horizons, np.power(horizons, 0.4) * rng.gamma(4, size=(100, 3)))
        for _ in range(100)
    ]
    assert np.mean([fit.value for fit in fits]) == pytest.approx(0.4, abs=0.005)
    assert 85 <= sum(fit.low <= 0.4 <= fit.high for fit in fits) < 100


def test_the_hypotheses_are_distinct_orders_of_the_stated_means():
    tables = contextual.tables(0.1)
    assert len(np.unique(tables, axis=0)) == 48
    assert np.allclose(np.sort(tables, axis=1), np.array([0.2, 0.5, 0.6])[:, None])


def test_the_command_shows_the_obstacle(tmp_path, capsys):
    main(["reproduce", "contextual", "--runs=4", "--horizon=1e4", "-o", str(tmp_path / "out.png")])
    printed = " ".join(capsys.readouterr().out.split())
    assert "exponent" in printed
    assert "to 200; Thompson sampling, mixed" in printed
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
