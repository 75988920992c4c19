# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

hawser_guest_test(differential_test
    commands.cpp
    differential_test.cpp
    replies.cpp
    transcript.cpp
    walker.cpp
)
target_link_libraries(differential_test PRIVATE ucm_steps)
# Under emulation, an unoptimised walker would take longer than the kernel does.
target_compile_options(differential_test PRIVATE -O1)
