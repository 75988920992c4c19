// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The ranks of a run: two hosts on a TCP connection, an MPI job, or one process alone.
#pragma once

#include <deque>
#include <functional>

#include "lib/error.h"
#include "tools/group/bootstrap.h"

namespace hawser::group {

// Another rank has stopped, gone, fallen silent or talked nonsense.
struct Stopped : EnvironmentError {
    explicit Stopped(const std::string& what, int signal = 0)
        : EnvironmentError(what), signal(signal) {}

    int signal; // The one that interrupted that rank, or 0.
};

// Until join(), it is a group of one, in which nothing waits.
class Group {
public:
    Group() = default;
    Group(const Group&) = delete;
    Group& operator=(const Group&) = delete;

    // Waits for the others to leave as well, since mpirun ends a job at its first failing exit.
    ~Group();

    // All must name the same protocol. A rank that says nothing for `patience` is given up.
    void join(Membership membership, const std::string& protocol,
              std::chrono::milliseconds patience);

    unsigned rank() const { return rank_; }
    unsigned size() const { return members_.size(); }

    // The lowest rank on the same machine, and how many lower ranks are there.
    unsigned first_beside(unsigned rank) const { return members_.at(rank).first_beside; }
    unsigned place(unsigned rank) const { return members_.at(rank).place; }

    // Returns, by rank, the words with which each has made this call. `idle` is called meanwhile.
    // Throws Stopped.
    std::vector<Words> allgather(const std::string& words = {},
                                 const std::function<void()>& idle = {});

    // Returns once every rank has made this call. Throws Stopped.
    void barrier() { allgather(); }

    // To be called now and then between allgathers, as a sign of life. Throws Stopped.
    void keep_in_touch();

    // Tells the others why this rank cannot go on, and gives them a moment to stop too, so that
    // they do not take its leaving for a fault.
    void stop(const std::string& reason, int signal = 0) noexcept;

private:
    using Time = std::chrono::steady_clock::time_point;

    struct Member {
        std::deque<Words> said;
        std::optional<Stopped> stopped;
        Time heard;
        unsigned first_beside = 0;
        unsigned place = 0;
    };

    void say(const std::string& line);
    void listen(std::chrono::milliseconds timeout);
    void hear(const Words& line);
    void lose_all(const std::string& why);

    std::optional<Control> control_; // Empty when alone, and once it has failed.
    unsigned rank_ = 0;
    std::vector<Member> members_ = std::vector<Member>(1);
    std::chrono::milliseconds patience_{};
    Time last_said_;
};

} // namespace hawser::group
