# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

hawser_guest_test(limits_test
    cgroup_test.cpp
    file_test.cpp
    fixture.cpp
    flood_test.cpp
    port_test.cpp
    ../lifecycle/calls.cpp
    ../lifecycle/consumer.cpp
    ../protocol/dialogue.cpp
)
target_include_directories(limits_test PRIVATE
    ${PROJECT_SOURCE_DIR}/kmod/testing ${PROJECT_SOURCE_DIR}/kmod/include)
target_link_libraries(limits_test PRIVATE ucm_steps)
