"""What each part of the search is for."""

import os
from threading import Barrier

import numpy as np
import pytest
from conftest import SAMPLES

import hmmcli
from hmmcli.engine import threads
from hmmcli.training.em import squarem
from hmmcli.training.em.baum_welch import Iteration
from hmmcli.training.em.crew import Crew
from hmmcli.training.search.race import FIRST_ROUND, race
from hmmcli.training.search.rearranging import cheapest_merges


class Climber:
    """A run whose objective closes a fixed share of the gap to its summit at each pass."""

    def __init__(self, summit, gap, rate):
        self.summit, self.gap, self.rate = summit, gap, rate
        self.history, self.stopped = [], None

    def advance(self, until_passes=np.inf):
        while not self.stopped and len(self.history) < until_passes:
            self.gap *= 1 - self.rate
            objective = self.summit - self.gap
            self.history.append(Iteration(len(self.history), objective, None, 0, objective))
            self.stopped = self.gap < 1e-6
        return self


@pytest.mark.parametrize("seed", range(5))
def test_a_race_finds_the_highest_summit_and_spends_little_on_the_rest(seed):
    rng = np.random.default_rng(seed)
    runs = [Climber(summit, gap=50, rate=0.05) for summit in rng.permutation(32)]
    assert race(runs, Crew(2)).summit == 31
    assert all(len(run.history) == FIRST_ROUND for run in runs if run.summit < 16)


def test_a_slow_starter_that_climbs_fast_stays_in_the_race():
    level = [Climber(summit, gap=1, rate=0.05) for summit in range(7)]
    assert race([*level, Climber(20, gap=60, rate=0.05)], Crew(1)).summit == 20


def test_the_states_that_are_most_alike_are_merged_first():
    rows = np.array([[90, 5, 5], [5, 90, 5], [5, 5, 90], [6, 88, 6.0]])
    assert cheapest_merges(rows)[0] == (1, 3)
    rows[2] /= 1e4  # a state with no tokens costs nothing to lose
    assert 2 in cheapest_merges(rows)[0]


def test_a_leap_lands_on_the_limit_of_steps_that_shrink_evenly():
    limit, offset = np.sqrt([0.2, 0.8]), np.array([0.3, -0.2])
    before, now, after = ((limit + offset * 0.9**step) ** 2 for step in range(3))
    assert squarem.leap(before, now, after, longest=100).weights == pytest.approx([0.2, 0.8])


def test_acceleration_reaches_the_same_height_in_far_fewer_updates():
    truth = hmmcli.load(SAMPLES / "casino.yaml")
    data = hmmcli.sample(truth, count=5, length=1000)[0]
    emissions = [[1 / 6] * 6, [0.15] * 5 + [0.25]]
    guess = hmmcli.make_model("AB", truth.symbols, [0.5] * 2, [[0.6, 0.4], [0.4, 0.6]], emissions)
    plain, quick = (hmmcli.train_em(data, init=guess, accelerate=on) for on in (False, True))
    assert quick.log_likelihood > plain.log_likelihood - 0.01
    assert len(quick.history) < len(plain.history) / 3


def test_bic_chooses_the_size_where_aic_would_take_more_states():
    data = hmmcli.sample(hmmcli.load(SAMPLES / "casino.yaml"), count=1, length=300, seed=1)[0]
    fit = hmmcli.train_em(data, states=range(1, 3))
    one, two = (size.log_likelihood for size in fit.sizes)
    more_parameters = 13 - 5
    assert more_parameters < two - one < more_parameters * np.log(300) / 2
    assert len(fit.model.states) == 1


@pytest.mark.parametrize("options", [{"states": range(1, 5)}, {"states": 3, "context": 1}])
def test_the_number_of_threads_changes_no_bit(options):
    data = hmmcli.sample(hmmcli.load(SAMPLES / "casino.yaml"), count=8, length=40)[0]
    alone, together = (hmmcli.train_em(data, jobs=jobs, max_iter=60, **options) for jobs in (1, 5))
    assert [size.model for size in alone.sizes] == [size.model for size in together.sizes]
    assert [each.history[-1][:3] for each in alone.attempts] == [
        each.history[-1][:3] for each in together.attempts
    ]


def test_a_crew_works_side_by_side_and_lends_idle_threads_to_the_last_run():
    crew = Crew(3)
    barrier = Barrier(3, timeout=20)

    def work(_):
        barrier.wait()
        share = crew.threads_each
        barrier.wait()
        return share

    assert crew.each(work, range(3)) == [1, 1, 1]
    assert crew.one(lambda _: crew.threads_each, None) == 3


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu.max": "max 100000"}, 64),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
        ({}, 64),
    ],
)
def test_the_default_threads_respect_a_containers_quota(files, expected, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(threads, "_CGROUP", str(tmp_path))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert threads.cores() == expected
