import math

import pytest

from ringfence.core import resources, threads


@pytest.fixture
def mount(tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "MOUNT", tmp_path)
    monkeypatch.setattr(resources, "MEMBERSHIP", tmp_path / "self")

    def mount(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return mount


def test_the_tightest_level_counts_in_version_2(mount):
    mount({"self": "0::/slurm/job/step", "cpu.max": "400000 100000", "memory.max": "max"})
    mount({"slurm/job/cpu.max": "150000 100000", "slurm/job/memory.max": 2**30})
    mount({"slurm/job/step/cpu.max": "max 100000", "slurm/job/step/memory.max": 2**33})
    assert (resources.cpu_quota(), resources.memory_limit()) == (1.5, 2**30)
    assert resources.available_bytes() < 2**30


def test_version_1_and_a_container_that_sees_only_its_own_group(mount, monkeypatch):
    mount({"self": "4:memory:/user/a\n2:cpu,cpuacct:/docker/f00\n1:name=systemd:/"})
    mount({"cpu/cpu.cfs_quota_us": 50_000, "cpu/cpu.cfs_period_us": 100_000})
    mount({"memory/memory.limit_in_bytes": 2**62, "memory/user/a/memory.limit_in_bytes": 2**29})
    assert (resources.cpu_quota(), resources.memory_limit()) == (0.5, 2**29)
    monkeypatch.setattr(resources, "_first_cpu_quota", resources.cpu_quota)
    monkeypatch.delenv("RINGFENCE_THREADS", raising=False)
    assert (threads.thread_count(None), threads.thread_count(3)) == (1, 3)


def test_no_limit(mount):
    assert (resources.cpu_quota(), resources.memory_limit()) == (math.inf, math.inf)
    mount({"self": "1:cpu:/", "cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100_000})
    assert resources.cpu_quota() == math.inf
