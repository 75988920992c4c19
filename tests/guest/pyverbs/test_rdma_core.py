# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""rdma-core's own test_rdmacm, from Debian's package: all ten must run and pass."""

import json
import sys
from pathlib import Path

import pytest

from pysupport.commands import run
from pysupport.devices import soft_device
from pysupport.environment import CHECKOUT
from pysupport.waiting import scaled
from rdma_core_driver import INSTALLED

ADDRESS = "198.51.100.1"


@pytest.mark.timeout(scaled(150))
def test_rdmacm_passes_ten_of_ten(tmp_path, monkeypatch):
    assert INSTALLED.is_dir(), f"dpkg did not unpack {INSTALLED}; is /usr/share/doc excluded?"
    monkeypatch.setenv("PYTHONPATH", f"{CHECKOUT}/tests")
    driver = Path(__file__).with_name("rdma_core_driver.py")
    with soft_device("rxev", f"{ADDRESS}/24", kind="veth"):
        print(run(sys.executable, driver, "rxev", ADDRESS, tmp_path, timeout=120))
    results = json.loads((tmp_path / "results.json").read_text())
    assert {name: problems for name, problems in results.items() if problems} == {}
    assert len(results) == 10
