// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/journal.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <chrono>
#include <map>

#include "lib/error.h"
#include "lib/text.h"

namespace hawser::stress::journal {
namespace {

struct Entry {
    uint64_t id;
    std::chrono::duration<double> time; // Since boot, like the kernel log's.
    int status;
    std::array<char, 28> step;
    std::array<char, 136> label;
};

struct Slot {
    std::atomic<uint64_t> holds; // The entry's number from 1, or 0 while it is being written.
    Entry entry;
};

struct Ring {
    std::atomic<uint64_t> ids;
    std::atomic<uint64_t> entries;
    std::array<Slot, capacity> slots;
};

Ring* ring = nullptr;

} // namespace

void open() {
    if (ring != nullptr) {
        munmap(ring, sizeof(Ring));
    }
    void* memory =
        mmap(nullptr, sizeof(Ring), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ring = check(memory == MAP_FAILED ? nullptr : static_cast<Ring*>(memory), "map shared memory");
}

uint64_t new_id() {
    return ring != nullptr ? ++ring->ids : 0;
}

void note(uint64_t id, std::string_view label, std::string_view step, int status) {
    if (ring == nullptr) {
        return;
    }
    Entry entry{id, std::chrono::steady_clock::now().time_since_epoch(), status, {}, {}};
    step.copy(entry.step.data(), entry.step.size() - 1);
    label.copy(entry.label.data(), entry.label.size() - 1);
    const uint64_t number = ++ring->entries;
    Slot& slot = ring->slots.at(number % capacity);
    slot.holds = 0;
    slot.entry = entry;
    slot.holds = number;
}

std::string text() {
    const uint64_t last = ring != nullptr ? ring->entries.load() : 0;
    const uint64_t kept = std::min<uint64_t>(last, capacity);
    std::map<uint64_t, std::string> by_id;
    for (uint64_t number = last - kept + 1; number <= last; number++) {
        const Slot& slot = ring->slots.at(number % capacity);
        const uint64_t before = slot.holds;
        const Entry entry = slot.entry;
        if (before != number || slot.holds != number) {
            continue;
        }
        std::string& lines = by_id[entry.id];
        if (lines.empty()) {
            lines = "\n" + printable(entry.label.data()) + "\n";
        }
        lines += fmt::format("  [{:12.6f}] {}{}\n", entry.time.count(), entry.step.data(),
                             entry.status != 0 ? fmt::format("({})", entry.status) : "");
    }
    std::string all = fmt::format("The last {} of {} calls and events, by id.\n", kept, last);
    for (const auto& entry : by_id) {
        all += entry.second;
    }
    return all;
}

} // namespace hawser::stress::journal
