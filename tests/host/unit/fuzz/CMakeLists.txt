# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# libFuzzer targets for the modules' pure code. CTest gives each a short run with a fixed seed. The
# target `fuzz` runs each for $FUZZ_SECONDS (default 60), with a corpus in the build folder.
#
# Only Clang has libFuzzer, and the rest of the project need not use Clang. Hence a custom command.
find_program(FUZZ_COMPILER NAMES clang-14 clang REQUIRED)
set(kmod ${PROJECT_SOURCE_DIR}/kmod)
file(GLOB headers CONFIGURE_DEPENDS *.h)
add_custom_target(fuzz)

# fuzzer(NAME SUBJECT LONGEST_INPUT RUNS), where SUBJECT is a .c and .h pair in kmod/.
function(fuzzer name subject longest runs)
    set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name}_fuzzer)
    set(sources ${CMAKE_CURRENT_SOURCE_DIR}/${name}.c ${kmod}/${subject}.c)
    add_custom_command(OUTPUT ${program}
        COMMAND ${FUZZ_COMPILER} -std=gnu11 -g -O1 -Wall -Wextra -Werror
                -Wno-missing-field-initializers -fsanitize=fuzzer,address,undefined
                -fno-sanitize-recover=all -I${kmod} ${sources} -o ${program}
        DEPENDS ${sources} ${headers} ${kmod}/${subject}.h ${kmod}/compat/pure.h
        VERBATIM)
    add_custom_target(${name}_fuzzer_program ALL DEPENDS ${program})

    set(run ${program} -max_len=${longest} -len_control=0 -timeout=60
        -artifact_prefix=${CMAKE_CURRENT_BINARY_DIR}/${name}-)
    add_test(NAME ${name}_fuzzer COMMAND ${run} -seed=1 -runs=${runs})
    add_custom_target(fuzz_${name}
        COMMAND ${CMAKE_COMMAND} -E make_directory ${name}_corpus
        COMMAND sh -c [[exec "$@" "-max_total_time=${FUZZ_SECONDS:-60}"]] fuzz ${run} ${name}_corpus
        USES_TERMINAL VERBATIM)
    add_dependencies(fuzz_${name} ${name}_fuzzer_program)
    add_dependencies(fuzz fuzz_${name})
endfunction()

fuzzer(wire ib_cm/proto/wire 600 30000)
fuzzer(ip_header rdma_cm/transport/ip_header 36 30000)
fuzzer(fsm ib_cm/proto/fsm 64 50000)
fuzzer(dialogue ib_cm/proto/fsm 128 30000)
