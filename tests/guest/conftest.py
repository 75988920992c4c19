# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Fixtures of more than one guest suite."""

import pytest

from pysupport.ucm import Channel


@pytest.fixture
def clients():
    """Each side has a channel, so that neither sees the other's events."""
    with Channel() as channel:
        yield channel


@pytest.fixture
def servers():
    with Channel() as channel:
        yield channel


@pytest.fixture
def results(tmp_path, monkeypatch):
    """The guest's results folder, while the current one stays read-only."""
    folder = tmp_path / "it's here"
    folder.mkdir()
    monkeypatch.setenv("HAWSER_RESULTS", str(folder))
    return folder
