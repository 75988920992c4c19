# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

hawser_guest_test(dialogues_test
    application.cpp
    dialogue.cpp
    dialogues_test.cpp
    remote.cpp
    script.cpp
    stage.cpp
    transcript.cpp
    verdict.cpp
    verdict_test.cpp
)
target_link_libraries(dialogues_test PRIVATE ucm_steps)
# Under emulation, an unoptimised peer would take longer than the kernel does.
target_compile_options(dialogues_test PRIVATE -O1)
