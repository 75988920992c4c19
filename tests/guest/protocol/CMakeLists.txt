# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

hawser_guest_test(protocol_test
    ah_test.cpp
    duplicate_test.cpp
    lookup_test.cpp
    malformed_test.cpp
    namespace_test.cpp
    order_test.cpp
    pacing_test.cpp
    resend_test.cpp
    script.cpp
    settings_test.cpp
    sidr_test.cpp
    source_test.cpp
    state_test.cpp
    table_test.cpp
    timer_test.cpp
    wire_test.cpp
)
target_link_libraries(protocol_test PRIVATE peer_dialogue ucm_steps)
target_include_directories(protocol_test SYSTEM PRIVATE ${PROJECT_SOURCE_DIR}/kmod)
