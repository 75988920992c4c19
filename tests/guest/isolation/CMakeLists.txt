# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

hawser_guest_test(isolation_test
    application.cpp
    bystander.cpp
    helper.cpp
    hosts.cpp
    isolation_test.cpp
    storm.cpp
    yardstick.cpp
)
target_link_libraries(isolation_test PRIVATE ucm_steps)
