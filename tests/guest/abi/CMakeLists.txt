# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

hawser_guest_test(abi_test
    arguments_test.cpp
    bind_test.cpp
    connect_test.cpp
    datagram_test.cpp
    dispatch_test.cpp
    event_test.cpp
    migrate_test.cpp
    multicast_test.cpp
    option_test.cpp
    padding_test.cpp
    query_test.cpp
    resolve_test.cpp
    successor_test.cpp
    written_event_test.cpp
)
target_link_libraries(abi_test PRIVATE ucm_steps)
