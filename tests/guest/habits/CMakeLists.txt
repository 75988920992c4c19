# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

hawser_guest_test(habits_test
    driver_test.cpp
    fixture.cpp
    sign_test.cpp
    storm_test.cpp
)
target_link_libraries(habits_test PRIVATE ucm_steps)
