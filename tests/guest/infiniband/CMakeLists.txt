# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

hawser_guest_test(infiniband_test
    connection_test.cpp
    device_test.cpp
    ipoib_test.cpp
    route_test.cpp
    service_test.cpp
)
target_link_libraries(infiniband_test PRIVATE ucm_steps)
