# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Consumers that cannot connect here: linking unforced is all that they can show."""

import pytest

from pysupport.loading import imports, loaded

pytestmark = pytest.mark.distribution_kernel


@pytest.mark.parametrize("consumer, cm", [("ib_ipoib", "ib_cm"), ("9pnet_rdma", "rdma_cm")])
def test_loads_and_unloads(consumer, cm):
    with loaded(consumer):
        assert imports(consumer) == {cm}
    assert not imports(consumer)
