// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// libFuzzer saves the input of a run that aborts.
#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: broken: %s\n", __FILE__, __LINE__, #condition);                \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

// Fills an object with the input, and with zeros if that is too short.
static inline void fill(void* object, size_t room, const uint8_t* data, size_t size) {
    memset(object, 0, room);
    memcpy(object, data, size < room ? size : room);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);
