# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A deadline set through librdmacm. pyverbs passes on only the options that it knows."""

import ctypes
import errno
import socket
import struct
import time

import pytest

RDMA_PS_TCP = 0x0106
# From kmod/include/uapi/hawser_cm.h.
RDMA_OPTION_HAWSER, HAWSER_OPTION_DEADLINE_MS = 0x48575352, 1

SILENT = struct.pack("=H2s4s8x", socket.AF_INET, b"\x1d\x4c", socket.inet_aton("192.0.2.99"))


@pytest.mark.hawser_only
def test_a_silent_peer_is_unreachable_at_the_deadline():
    library = ctypes.CDLL("librdmacm.so.1", use_errno=True)
    cm_id = ctypes.c_void_p()
    # With no channel, each call waits for its event.
    assert library.rdma_create_id(None, ctypes.byref(cm_id), None, RDMA_PS_TCP) == 0
    try:
        value = ctypes.byref(ctypes.c_uint32(2000)), ctypes.c_size_t(4)
        option = RDMA_OPTION_HAWSER, HAWSER_OPTION_DEADLINE_MS
        assert library.rdma_set_option(cm_id, *option, *value) == 0
        assert library.rdma_resolve_addr(cm_id, None, SILENT, 20000) == 0
        assert library.rdma_resolve_route(cm_id, 20000) == 0
        parameters = ctypes.create_string_buffer(64)  # all zero
        began = time.monotonic()
        assert library.rdma_connect(cm_id, parameters) == -1
        waited = time.monotonic() - began
        assert ctypes.get_errno() == errno.ETIMEDOUT
    finally:
        library.rdma_destroy_id(cm_id)
    print(f"unreachable after {waited:.3f} s")
    assert 2 <= waited < 60  # with no deadline it takes 73 s or more
