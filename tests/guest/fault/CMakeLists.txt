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
)
target_link_libraries(fault_test PRIVATE kernel_consumer ucm_steps)
