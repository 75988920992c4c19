# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
hawser_guest_test(lifecycle_test ${sources})
target_link_libraries(lifecycle_test PRIVATE kernel_consumer)
