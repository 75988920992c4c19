// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/bench/mesh.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "lib/text.h"
#include "tools/bench/ends.h"

namespace hawser::bench {
namespace {

constexpr unsigned ports_for_each_rank = 8;

// Ranks that were told different things would wait at different barriers.
size_t digest(const Options& options) {
    std::string text = std::to_string(options.rounds);
    for (const Choice& choice : options.choices) {
        text += fmt::format(" {}:{}", choice.workload, choice.count);
    }
    return std::hash<std::string>()(text);
}

void raise_to(std::optional<double>& most, double value) {
    if (value >= 0) {
        most = std::max(most.value_or(0), value);
    }
}

} // namespace

std::vector<Address> join_mesh(group::Group& group, const Options& options,
                               std::chrono::milliseconds patience) {
    const Address own = first_rdma_address(options.device).address;
    group.join(group::enter({group::Bootstrap::Kind::mpi}), "hawser-bench-mesh-1",
               patience + options.limit);
    if (group.size() < 2) {
        throw EnvironmentError("a mesh needs at least two ranks");
    }
    const std::string settings = std::to_string(digest(options));
    const auto all = group.allgather(fmt::format("{} {}", settings, own.host()));
    std::vector<Address> addresses;
    for (unsigned step = 1; step <= group.size(); step++) {
        const unsigned rank = (group.rank() + step) % group.size();
        if (all[rank].size() != 2 || all[rank][0] != settings) {
            throw EnvironmentError(fmt::format("rank {} has other workloads or rounds", rank));
        }
        addresses.emplace_back(all[rank][1], first_port + group.place(rank) * ports_for_each_rank);
    }
    return addresses;
}

bool all_agree(group::Group& group, bool yes) {
    return std::ranges::none_of(group.allgather(yes ? "" : "no"),
                                [](const group::Words& words) { return !words.empty(); });
}

void add_up(group::Group& group, Sample& sample) {
    if (group.size() == 1) {
        return;
    }
    const Usage& own = sample.usage;
    const auto all = group.allgather(
        fmt::format("{:d} {} {} {} {} {} {} {} {:d} {} {} {}", sample.finished, sample.done,
                    sample.failed, sample.elapsed, sample.p50.value_or(-1), sample.p99.value_or(-1),
                    own.cpu, own.deferred, own.quiet, own.memory, own.messages, own.resent));
    Sample sum;
    sum.phase = sample.phase;
    for (unsigned rank = 0; rank < group.size(); rank++) {
        std::istringstream line(join(all[rank], " "));
        Sample one;
        Usage& usage = one.usage;
        double p50 = 0;
        double p99 = 0;
        if (!(line >> one.finished >> one.done >> one.failed >> one.elapsed >> p50 >> p99 >>
              usage.cpu >> usage.deferred >> usage.quiet >> usage.memory >> usage.messages >>
              usage.resent)) {
            throw EnvironmentError(fmt::format("rank {} sent bad figures", rank));
        }
        sum.finished &= one.finished;
        sum.done += one.done;
        sum.failed += one.failed;
        raise_to(sum.p50, p50);
        raise_to(sum.p99, p99);
        // A rank that is done early would take the others' work for deferred work.
        if (one.elapsed >= sum.elapsed) {
            sum.elapsed = one.elapsed;
            sum.usage.deferred = usage.deferred;
        }
        if (group.place(rank) == 0) {
            sum.usage.cpu += usage.cpu;
            sum.usage.quiet &= usage.quiet;
            sum.usage.memory += usage.memory;
            sum.usage.messages += usage.messages;
            sum.usage.resent += usage.resent;
        }
    }
    sample = sum;
}

void share_problems(group::Group& group, std::vector<std::string>& problems) {
    const auto all = group.allgather(problems.empty() ? "" : problems.front());
    for (unsigned rank = 0; rank < group.size(); rank++) {
        if (!all[rank].empty() && group.place(rank) == 0 &&
            rank != group.first_beside(group.rank())) {
            problems.push_back(fmt::format("rank {}: {}", rank, join(all[rank], " ")));
        }
    }
}

} // namespace hawser::bench
