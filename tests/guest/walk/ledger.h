// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What a walk has seen, and the rules that tie it together. Any thread may call any method.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hawser::walk {

// Orders calls: one that ended at a lower tick than another began came before it.
using Tick = uint64_t;

// An event of either ABI.
struct Event {
    std::string name;
    uint32_t type = 0;
    uint64_t uid = 0;    // 0 if its id has not been given one yet.
    uint32_t handle = 0; // Of its id, unless it is a request or about a group.
    bool request = false;
    bool about_group = false;
    bool only_once = false; // No id may have two of this type.
};

class Ledger {
public:
    Tick tick() { return ++clock_; }

    // Reserves the uid of an id that comes from a call which began at `began`.
    uint64_t open_account(uint64_t file, Tick began);
    void set_handle(uint64_t uid, uint32_t handle);

    void on_event(const Event& event, uint64_t file, Tick began);
    void on_destroy(uint64_t uid, uint32_t reported);
    // `read_before` is what events_read() gave before the call.
    void on_migrate(uint64_t uid, uint32_t read_before, uint32_t reported);
    uint32_t events_read(uint64_t uid) const;

    // Compares the kernel's event counts with ours. No call may be under way.
    void balance();

    void count(std::string_view what);
    uint64_t total(std::string_view what) const;
    std::string totals() const;

    void fail(std::string finding);
    // The first few.
    std::vector<std::string> findings() const;

private:
    struct Account {
        uint64_t file; // The one that it began on.
        Tick began;
        Tick destroyed = UINT64_MAX;
        std::optional<uint32_t> handle{};
        uint32_t read = 0;
        uint32_t types_seen = 0;
        uint32_t reported_on_migrate = 0;
        std::optional<uint32_t> reported_on_destroy{};
        bool doubtful = false; // An event with no uid could be its own or another's.
    };

    struct Untagged {
        std::string name;
        uint32_t handle;
        uint64_t file;
        Tick began;
        Tick ended;
    };

    void attribute(const Untagged& event, const std::vector<Account*>& same_handle);

    std::atomic<Tick> clock_ = 0;
    mutable std::recursive_mutex mutex_; // Guards all below.
    std::vector<Account> accounts_;      // By uid, from 1.
    std::vector<Untagged> untagged_;
    std::map<std::string, uint64_t, std::less<>> totals_;
    std::vector<std::string> findings_;
};

} // namespace hawser::walk
