# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The ids that `rdma resource show cm_id` lists."""

import json
from typing import Any

from pysupport.commands import run


def shown_ids(device: str) -> list[dict[str, Any]]:
    listed = json.loads(run("rdma", "-j", "resource", "show", "cm_id") or "[]")
    return [entry for entry in listed if entry["ifname"] == device]
