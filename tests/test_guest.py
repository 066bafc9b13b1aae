"""Behaviour as a guest in someone else's process."""

import multiprocessing
import os
import signal
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from samples import CLUSTERERS, TRUTH, for_three, noisy_blobs, three_blobs

import manifoldc as mc
from manifoldc._binding import extension

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process controls")


def run_python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-P", "-c", f"import os, numpy as np, manifoldc as mc\n{code}"],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize("clusterer", CLUSTERERS)
def test_progress_runs_from_0_to_1_in_each_stage(clusterer):
    reports = {}
    model = clusterer(progress=lambda stage, done: reports.setdefault(stage, []).append(done))
    model.fit(noisy_blobs(8000, 8))
    assert len(reports) >= 4
    for fractions in reports.values():
        assert (fractions[0], fractions[-1]) == (0, 1)
        assert fractions == sorted(fractions)


def test_progress_bar(capsys):
    mc.HCPC(progress=True).fit(three_blobs())
    assert "potential" in capsys.readouterr().err


@pytest.mark.parametrize("clusterer", CLUSTERERS)
def test_an_error_in_any_report_stops_the_fit_and_keeps_the_last(clusterer):
    model, X, reports = for_three(clusterer).fit(three_blobs()), noisy_blobs(3000, 2), []
    clusterer(progress=lambda *report: reports.append(report)).fit(X)
    for fatal in [report for report in reports if report[1] in (0, 1)]:

        def listener(*report, fatal=fatal):
            if report == fatal:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            model.set_params(progress=listener).fit(X)
        assert_array_equal(model.labels_, TRUTH)
    assert_array_equal(model.set_params(progress=False).fit_predict(three_blobs()), TRUTH)


@linux_only
@pytest.mark.parametrize("clusterer", CLUSTERERS)
def test_a_signal_stops_a_fit_that_would_take_minutes(clusterer):
    model, X = clusterer(), np.random.default_rng(0).random((200_000, 40))
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.3)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(X)
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert not hasattr(model, "labels_")


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="has a GIL anyway")
def test_importing_leaves_the_gil_off():
    assert run_python("import sys, manifoldc.capi; print(sys._is_gil_enabled())") == "False"


def test_threads_race_for_the_kept_workspaces():
    X = three_blobs()

    def work(turn):
        if turn % 3 == 0:
            extension.release_memory()
        return mc.PHA(3).fit_predict(X)

    with ThreadPoolExecutor(12) as pool:
        assert_array_equal(list(pool.map(work, range(600))), [TRUTH] * 600)


def test_a_listener_may_fit():
    inner = []
    outer = mc.HCPC(3, progress=lambda *_: inner.append(mc.PHA(3).fit_predict(three_blobs())))
    assert_array_equal(outer.fit_predict(three_blobs()), TRUTH)
    assert_array_equal(inner, [TRUTH] * len(inner))


def test_many_python_threads():
    frames = [noisy_blobs(300 + 100 * seed, 3, seed) for seed in range(24)]
    shared = mc.HCPC().fit(frames[0])

    def work(X):
        return np.r_[mc.HCPC().fit_predict(X), shared.predict(X)]

    with ThreadPoolExecutor(12) as pool:
        for found, X in zip(list(pool.map(work, frames)), frames, strict=True):
            assert_array_equal(found, work(X))


@linux_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fit_after_fork():
    model, X = mc.HCPC(n_threads=2), noisy_blobs(4000, 2)
    expected = model.fit_predict(X)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(model.fit_predict, [X]).get(60), expected)


@linux_only
def test_running_out_of_memory_is_a_memory_error():
    code = """import resource
X = np.random.rand(4_000_000, 2)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 200_000_000, resource.RLIM_INFINITY))
try:
    mc.PHA(n_threads=1).fit(X)
except MemoryError as error:
    print(error, mc.PHA(2).fit(X[:100]).n_clusters_)"""
    assert run_python(code).startswith("could not allocate")


def test_a_fit_imports_no_heavy_package():
    code = """import sys
mc.HCPC().fit(np.random.rand(50, 2)).predict([[0, 0]])
print([name for name in ("scipy", "sklearn", "matplotlib", "pandas") if name in sys.modules])"""
    assert run_python(code) == "[]"
