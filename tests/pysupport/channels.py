# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A channel for each side, so that neither sees the other's events."""

import pytest

from .ucm import Channel


@pytest.fixture
def clients():
    with Channel() as channel:
        yield channel


@pytest.fixture
def servers():
    with Channel() as channel:
        yield channel
