"""The memory check honours the limits of the process and its control groups."""

import subprocess
import sys

import pytest

from factornb._utils.memory import read_cgroup_headroom

CGROUPS = {
    "version 2": {
        "proc/self/cgroup": "0::/jobs/one",
        "sys/fs/cgroup/jobs/one/memory.max": "max",
        "sys/fs/cgroup/jobs/memory.max": "1000",
        "sys/fs/cgroup/jobs/memory.current": "900",
        "sys/fs/cgroup/jobs/memory.stat": "anon 600\nactive_file 100\ninactive_file 200",
    },
    "version 1 in a container": {
        "proc/self/cgroup": "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000",
        "sys/fs/cgroup/memory/memory.usage_in_bytes": "900",
        "sys/fs/cgroup/memory/memory.stat": "inactive_file 7\ntotal_inactive_file 300",
    },
}


@pytest.mark.parametrize("version", CGROUPS)
def test_cgroup_headroom_excludes_cached_files(tmp_path, version):
    assert list(read_cgroup_headroom(tmp_path)) == []
    for name, content in CGROUPS[version].items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content + "\n")
    assert list(read_cgroup_headroom(tmp_path)) == [400]


@pytest.mark.skipif(sys.platform != "linux", reason="Linux enforces these limits")
@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_resource_limit_raises_limit_error(limit):
    program = f"""
import psutil, resource
from factornb._utils.memory import check_available_memory
check_available_memory(3e8, "The unlimited job", "")
usage = psutil.Process().memory_info()
size = (usage.vms if {limit == "RLIMIT_AS"} else usage.data) + 10**8
resource.setrlimit(resource.{limit}, (size, size))
check_available_memory(3e8, "The limited job", "")
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert b"LimitError: The limited job" in result.stderr
