# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# The modules' pure code, compiled for the host as it stands.
set(kmod ${PROJECT_SOURCE_DIR}/kmod)
set(pure ${kmod}/ib_cm/proto/fsm.c ${kmod}/ib_cm/proto/wire.c
    ${kmod}/rdma_cm/transport/ip_header.c)
add_executable(kmod_unit_test fsm_test.cpp ip_header_test.cpp timing_test.cpp wire_test.cpp ${pure})
set_source_files_properties(${pure} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(kmod_unit_test SYSTEM PRIVATE ${kmod})
target_compile_options(kmod_unit_test PRIVATE -fsanitize=address,undefined -fno-sanitize-recover=all)
target_link_options(kmod_unit_test PRIVATE -fsanitize=address,undefined)
target_link_libraries(kmod_unit_test PRIVATE GTest::gtest_main)
add_test(NAME kmod_unit_test COMMAND kmod_unit_test)
