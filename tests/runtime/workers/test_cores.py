import os

import pytest

from tests.loading.small import write
from tokviz.runtime.workers.cores import usable_cores

VERSION_1 = "5:memory:/docker/a\n4:cpu,cpuacct:/docker/a\n3:cpuset:/other\n0::/docker/a\n"


def version_1(quota, folder="cpu"):
    return {f"{folder}/cpu.cfs_quota_us": f"{quota}\n", f"{folder}/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/\n", {"cpu.max": "200000 100000\n"}, 2),
        ("0::/\n", {"cpu.max": "50000 100000\n"}, 1),
        ("0::/\n", {"cpu.max": "max 100000\n"}, 64),
        ("0::/\n", {"cpu.max": "9900000 100000\n"}, 64),
        ("0::/pod/app\n", {"pod/cpu.max": "250000 100000\n", "pod/app/cpu.max": "max 100000\n"}, 3),
        (VERSION_1, version_1(200000), 2),
        (VERSION_1, version_1(-1) | version_1(400000, "cpu/docker/a") | version_1(1, "cpu/other"), 4),
        (VERSION_1, version_1(-1), 64),
        (None, {}, 64),
    ],
)
def test_a_cpu_quota_lowers_the_number_of_cores(tmp_path, monkeypatch, groups, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    if groups:
        write(tmp_path, {"proc/self/cgroup": groups})
        write(tmp_path / "sys/fs/cgroup", files)
    assert usable_cores(tmp_path) == cores
