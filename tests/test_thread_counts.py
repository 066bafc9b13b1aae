"""How many threads a call starts, under each kind of limit."""

import os
import sys

import numpy as np
import pytest

import manifoldc as mc
from manifoldc._binding import extension

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's /proc")

NO_QUOTA = 2**31 - 1
# These rows repay more threads than any test here asks for.
X = np.random.default_rng(0).random((4000, 2))


@pytest.fixture(autouse=True)
def n_cpus(monkeypatch):
    """Leave the process at most three CPUs and no other limit, and give their number."""
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.delenv("OMP_THREAD_LIMIT", raising=False)
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:3])
    yield min(len(allowed), 3, extension.cpu_quota(b""))
    os.sched_setaffinity(0, allowed)


def threads_used(n_threads=None):
    extension.release_memory()  # This joins the threads of earlier calls.
    before = set(os.listdir("/proc/self/task"))
    seen = set()
    mc.PHA(n_threads=n_threads, progress=lambda *_: seen.update(os.listdir("/proc/self/task"))).fit(
        X
    )
    return 1 + len(seen - before)


@pytest.mark.parametrize(
    ("n_threads", "spared"), [(None, 0), (-1, 0), (-2, 1), (np.int8(-3), 2), (-(10**30), 99)]
)
def test_negative_counts_spare_cpus(n_threads, spared, n_cpus):
    assert threads_used(n_threads) == max(n_cpus - spared, 1)


def test_affinity_limits_only_the_default():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    assert (threads_used(), threads_used(3)) == (1, 3)


@pytest.mark.parametrize("name", ["OMP_NUM_THREADS", "OMP_THREAD_LIMIT"])
@pytest.mark.parametrize(
    ("setting", "limit"), [("1", 1), ("2,1", 2), ("", 9), ("0", 9), ("-1", 9), ("9" * 30, 9)]
)
def test_openmp_variables(name, setting, limit, n_cpus, monkeypatch):
    monkeypatch.setenv(name, setting)
    assert threads_used() == min(limit, n_cpus)
    assert threads_used(4) == (min(limit, 4) if name == "OMP_THREAD_LIMIT" else 4)


def test_threadpool_limits(n_cpus):
    threadpoolctl = pytest.importorskip("threadpoolctl", "3.5")

    def listed():
        pools = threadpoolctl.threadpool_info()
        return [pool["num_threads"] for pool in pools if pool["user_api"] == "manifoldc"]

    with threadpoolctl.threadpool_limits(1):
        assert listed() == [1]
        assert [threads_used(n_threads) for n_threads in (None, -1, -2, 3)] == [1, 1, 1, 3]
    with threadpoolctl.threadpool_limits(1, user_api="blas"):
        assert threads_used() == n_cpus
    with threadpoolctl.threadpool_limits(99):
        assert threads_used() == n_cpus
    assert listed() == [n_cpus]


def version_1(folder, runtime):
    return {f"cpu/{folder}cpu.cfs_quota_us": runtime, f"cpu/{folder}cpu.cfs_period_us": 100000}


@pytest.mark.parametrize(
    ("memberships", "settings", "expected"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "125000 50000"}, 3),
        ("0::/", {"cpu.max": "1000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, NO_QUOTA),
        ("0::/", {"cpu.max": "100000 0"}, NO_QUOTA),
        ("0::/", {}, NO_QUOTA),
        ("0::/a/b:c", {"a/cpu.max": "400000 100000", "a/b:c/cpu.max": "300000 100000"}, 3),
        ("0::/a/b", {"a/cpu.max": "400000 100000", "a/b/cpu.max": "max 100000"}, 4),
        ("0::/a", {"other/cpu.max": "100000 100000"}, NO_QUOTA),
        ("3:cpuset:/\n2:cpuacct,cpu:/job\n0::/", version_1("job/", 500000), 5),
        ("2:cpu,cpuacct:/docker/unseen", version_1("", 150000), 2),
        ("2:cpu:/", version_1("", -1), NO_QUOTA),
        ("3:cpuset:/job\n2:cpu:/", version_1("job/", 100000), NO_QUOTA),
        ("nonsense\n1:cpu\n0::/" + "long/" * 2000, {}, NO_QUOTA),
    ],
    ids=lambda value: str(value)[:24],
)
def test_container_quota(memberships, settings, expected, tmp_path):
    files = {f"sys/fs/cgroup/{name}": text for name, text in settings.items()}
    for name, text in {"proc/self/cgroup": memberships, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert extension.cpu_quota(bytes(tmp_path)) == expected


def test_no_control_groups_means_no_quota(tmp_path):
    assert extension.cpu_quota(bytes(tmp_path)) == NO_QUOTA
