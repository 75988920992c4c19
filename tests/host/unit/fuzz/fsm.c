// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// One id under any sequence of calls, messages and timeouts. Each byte is an input.
#include "model.h"

// From here the id can be ended in each way, and is then gone after one timeout at most.
static void check_exits(const struct model* id) {
    static const enum cm_input exits[] = {CM_END, CM_END_BUSY, CM_ABANDON};
    for (size_t i = 0; i < sizeof(exits) / sizeof(exits[0]); i++) {
        struct model copy = *id;
        apply(&copy, exits[i]);
        apply(&copy, CM_TIMEOUT);
        REQUIRE(copy.state == CM_DEAD && !copy.timer);
    }
}

// A path through a table is no new code to libFuzzer, so it is told of each cell.
__attribute__((section("__libfuzzer_extra_counters"))) static u8 visits[CM_STATES][CM_INPUTS];

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    struct model id = NEW_MODEL;
    for (size_t i = 0; i < size; i++) {
        const enum cm_input input = data[i] % CM_INPUTS;
        if (id.state == CM_DEAD) {
            REQUIRE(!allows(&id, input));
            id = NEW_MODEL;
        }
        if (allows(&id, input)) {
            ((volatile u8*)visits[id.state])[input] = 1;
        }
        apply(&id, input);
    }
    check_exits(&id);
    return 0;
}
