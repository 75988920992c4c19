# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

hawser_guest_test(walk_test
    ib_frontend.cpp
    ledger.cpp
    pool.cpp
    rdma_frontend.cpp
    victims.cpp
    walk.cpp
    walk_test.cpp
)
target_link_libraries(walk_test PRIVATE ucm_steps)
