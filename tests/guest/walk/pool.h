// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The files and ids that a walk's threads share. No lock is held during a command.
//
// The kernel hands a freed handle out again at once, so a command that loses a race with a destroy
// could land on a stranger, and no count would add up. An id therefore ends in one of three ways:
//
//   alone         No other command names it, but events are read and ids made meanwhile.
//   in a contest  Several threads use, move and destroy it, and no new id appears meanwhile.
//   with its file That closes once the last command on it has returned, as it would in the kernel.
#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "lib/command_file.h"
#include "tools/stress/random.h"

namespace hawser::walk {

using stress::Random;

struct OpenFile {
    std::shared_ptr<const ucm::CommandFile> file;
    uint64_t serial;
    unsigned slot;
    bool retired = false; // Under the pool's lock.
};

enum class Role { listener, client, passive };

struct SharedId {
    uint32_t handle;
    uint64_t uid;
    Role role;
    bool datagram;

    std::atomic<bool> contested = false;
    std::atomic<bool> destroyed = false;
    std::atomic<bool> migrating = false;
    std::atomic<uint32_t> group = UINT32_MAX; // The handle from its latest join.

    // Under the pool's lock.
    std::shared_ptr<OpenFile> home{};
    unsigned holders = 0;
};

class Pool {
public:
    static constexpr unsigned slots = 4;

    // A thread's use of an id, with the file that it was on at the start.
    struct Hold {
        Pool& pool;
        std::shared_ptr<SharedId> id;
        std::shared_ptr<OpenFile> home;

        ~Hold() { pool.release(*id); }
    };
    using Held = std::unique_ptr<Hold>;

    // Spans a call that may yield a new id, and its add(). False during a contest.
    class Arrival {
    public:
        explicit Arrival(Pool& pool);
        Arrival(const Arrival&) = delete;
        Arrival& operator=(const Arrival&) = delete;
        ~Arrival();
        explicit operator bool() const { return allowed_; }

    private:
        Pool& pool_;
        bool allowed_;
    };

    // Null if the slot is empty.
    std::shared_ptr<OpenFile> file(unsigned slot);
    // If `old` is still in the slot, gives it and its ids up for `fresh`. Either may be null.
    void replace(unsigned slot, const std::shared_ptr<OpenFile>& old,
                 std::shared_ptr<const ucm::CommandFile> fresh);

    size_t size();
    // Throws std::runtime_error if a live id has that handle.
    Held add(std::shared_ptr<SharedId> id, std::shared_ptr<OpenFile> home);
    // These give null for an id that is gone or in a contest.
    Held pick(Random& random);
    Held find(uint64_t uid);
    void move(const Hold& hold, std::shared_ptr<OpenFile> to);

    // If no one else holds the id, sees to it that no one will.
    bool withdraw(const Hold& hold);
    void start_contest(const Hold& hold);
    // Waits for a turn in the contest. Null if there is no contest, or once it is over.
    Held join_contest();

private:
    Held hold(const std::shared_ptr<SharedId>& id);
    void release(SharedId& id);
    void unlist(const SharedId& id);

    std::mutex mutex_; // Guards all below.
    std::condition_variable changed_;
    std::array<std::shared_ptr<OpenFile>, slots> files_;
    uint64_t files_opened_ = 0;
    std::vector<std::shared_ptr<SharedId>> ids_;
    unsigned arrivals_ = 0;
    std::shared_ptr<SharedId> contest_;
    unsigned turns_ = 0;
};

} // namespace hawser::walk
