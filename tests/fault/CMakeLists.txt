# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

hawser_guest_test(fault_test
    bad_pointer_test.cpp
    device_test.cpp
    fixture.cpp
    ib_ucm_test.cpp
    join_test.cpp
    load_test.cpp
    queue_pair_test.cpp
    rdma_ucm_test.cpp
    sweep.cpp
    ../lifecycle/calls.cpp
    ../lifecycle/consumer.cpp
)
target_include_directories(fault_test PRIVATE ${PROJECT_SOURCE_DIR}/kmod/testing)
target_link_libraries(fault_test PRIVATE ucm_steps)
