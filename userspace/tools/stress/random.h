// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Seeded choices that are the same on every machine and standard library.
#pragma once

#include <cstdint>
#include <initializer_list>

namespace hawser::stress {

// SplitMix64. It is cheap to seed, so each connection has its own, and its choices do not depend
// on the order in which events happen to arrive.
class Random {
public:
    explicit Random(std::initializer_list<uint64_t> keys) {
        for (const uint64_t key : keys) {
            state_ = next() ^ key;
        }
    }

    uint64_t next() {
        uint64_t value = state_ += 0x9e3779b97f4a7c15;
        value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
        value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
        return value ^ (value >> 31);
    }

    uint64_t below(uint64_t bound) { return next() % bound; }
    bool one_in(uint64_t odds) { return below(odds) == 0; }

private:
    uint64_t state_ = 0;
};

} // namespace hawser::stress
