# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

hawser_guest_test(limits_test
    cgroup_test.cpp
    file_test.cpp
    fixture.cpp
    flood_test.cpp
    port_test.cpp
)
target_link_libraries(limits_test PRIVATE kernel_consumer peer_dialogue ucm_steps)
