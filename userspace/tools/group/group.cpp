// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Each line is one of:
//   RANK meet WORD...   (its part of an allgather)
//   RANK alive
//   RANK stop SIGNAL REASON...
//   RANK gone
#include "tools/group/group.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "lib/text.h"
#include "lib/units.h"

namespace hawser::group {
namespace {

constexpr std::chrono::milliseconds allgather_tick(10);
constexpr std::chrono::seconds sign_of_life(1);
constexpr std::chrono::seconds time_to_stop(10);

// A rank cannot get further ahead than the allgather after this one.
constexpr size_t most_unread = 2;

std::string join_words(const Words& line, size_t first) {
    return join({line.begin() + first, line.end()}, " ");
}

auto now() {
    return std::chrono::steady_clock::now();
}

} // namespace

Group::~Group() {
    if (!control_) {
        return;
    }
    shutdown(control_->fd(), SHUT_WR);
    const auto deadline = now() + patience_;
    std::array<char, 1024> ignored{};
    while (now() < deadline && (!wait_readable(control_->fd(), sign_of_life) ||
                                read(control_->fd(), ignored.data(), ignored.size()) > 0)) {
    }
}

void Group::join(Membership membership, const std::string& protocol,
                 std::chrono::milliseconds patience) {
    control_.emplace(std::move(membership.control));
    rank_ = membership.rank;
    members_.resize(membership.size);
    patience_ = patience;

    const std::vector<Words> greetings = allgather(
        fmt::format("{} {}", protocol, trim(read_file("/proc/sys/kernel/random/boot_id"))));
    for (unsigned rank = 0; rank < size(); rank++) {
        const Words& greeting = greetings[rank];
        if (greeting.size() != 2 || greeting[0] != protocol) {
            throw Stopped(fmt::format("rank {} does not speak {}", rank, protocol));
        }
        members_[rank].first_beside = std::ranges::find(greetings, greeting) - greetings.begin();
        members_[rank].place = std::count(greetings.begin(), greetings.begin() + rank, greeting);
    }
}

std::vector<Words> Group::allgather(const std::string& words, const std::function<void()>& idle) {
    say("meet " + words);
    members_[rank_].said.push_back(split(words, ' '));
    const Time start = now();
    const auto missing = [](const Member& member) { return member.said.empty(); };
    for (auto late = members_.end();
         (late = std::ranges::find_if(members_, missing)) != members_.end();) {
        if (now() - std::max(start, late->heard) > patience_) {
            throw Stopped(fmt::format("rank {} has been silent for {:g} s", late - members_.begin(),
                                      std::chrono::duration<double>(patience_).count()));
        }
        if (idle) {
            idle();
        }
        listen(allgather_tick);
        keep_in_touch();
    }
    std::vector<Words> all;
    for (Member& member : members_) {
        all.push_back(std::move(member.said.front()));
        member.said.pop_front();
    }
    return all;
}

void Group::keep_in_touch() {
    if (now() - last_said_ > sign_of_life) {
        say("alive");
    }
    listen({});
    for (const Member& member : members_) {
        if (member.stopped && member.said.empty()) {
            throw Stopped(*member.stopped);
        }
    }
}

void Group::stop(const std::string& reason, int signal) noexcept {
    try {
        std::string line = fmt::format("stop {} {}", signal, reason);
        std::ranges::replace(line, '\n', ' ');
        say(line);
        members_[rank_].stopped.emplace(reason);
        const Time deadline = now() + std::min<std::chrono::milliseconds>(patience_, time_to_stop);
        const auto running = [](const Member& member) { return !member.stopped; };
        while (now() < deadline && std::ranges::any_of(members_, running)) {
            listen(allgather_tick);
        }
    } catch (...) {
        // An interrupt ends the wait.
    }
}

void Group::say(const std::string& line) {
    last_said_ = now();
    try {
        if (control_) {
            control_->send(fmt::format("{} {}", rank_, line));
        }
    } catch (const std::system_error&) {
        // listen() finds the end of the connection, after whatever came before it.
    }
}

void Group::listen(std::chrono::milliseconds timeout) {
    try {
        for (size_t lines = 0; lines < size() && control_ && control_->ready(timeout); lines++) {
            if (const auto line = control_->receive(patience_)) {
                hear(*line);
            } else {
                lose_all("has gone");
            }
            timeout = {};
        }
    } catch (const std::exception& error) {
        lose_all(fmt::format("cannot be understood: {}", error.what()));
    }
}

void Group::hear(const Words& line) {
    const auto bad = [&] { return std::invalid_argument("a bad line: " + join_words(line, 0)); };
    if (line.size() < 2 || line[0] == std::to_string(rank_)) {
        throw bad();
    }
    const unsigned rank = parse_count(line[0], 0, size() - 1);
    Member& member = members_[rank];
    member.heard = now();
    if (line[1] == "meet" && member.said.size() < most_unread) {
        member.said.emplace_back(line.begin() + 2, line.end());
    } else if (line[1] == "stop" && line.size() > 2) {
        member.said.clear();
        member.stopped.emplace(fmt::format("rank {} stopped: {}", rank, join_words(line, 3)),
                               static_cast<int>(parse_count(line[2], 0, NSIG - 1)));
    } else if (line[1] == "gone") {
        member.stopped = member.stopped.value_or(Stopped(fmt::format("rank {} has gone", rank)));
    } else if (line[1] != "alive") {
        throw bad();
    }
}

void Group::lose_all(const std::string& why) {
    control_.reset();
    for (unsigned rank = 0; rank < size(); rank++) {
        if (rank != rank_ && !members_[rank].stopped) {
            members_[rank].stopped.emplace(fmt::format("rank {} {}", rank, why));
        }
    }
}

} // namespace hawser::group
