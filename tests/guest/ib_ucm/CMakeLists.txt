# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

# resource_test.cpp starts with the module unloaded, which costs least before any other test.
hawser_guest_test(ib_ucm_test
    resource_test.cpp
    dialogue_test.cpp
    fixture.cpp
    input_test.cpp
    isolation_test.cpp
    path_test.cpp
    race_test.cpp
    tolerance_test.cpp
)
target_link_libraries(ib_ucm_test PRIVATE ucm_steps)
