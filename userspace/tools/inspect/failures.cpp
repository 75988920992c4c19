// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/inspect/failures.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "lib/text.h"
#include "tools/inspect/causes.h"

namespace hawser::inspect {
namespace {

// A request that is dropped on arrival has not yet met the listener that it is for.
bool wants_listener(const Failure& failure) {
    return failure.cause == "backlog_full" ||
           (failure.passive && failure.owner.text().empty() &&
            (failure.cause == "port_full" || failure.cause == "slow_application" ||
             failure.cause == "no_route" || failure.cause == "stale_connection"));
}

void name_listener(Failure& failure, const std::vector<Connection>& listeners) {
    const auto serves = [&](const Connection& one) {
        const bool wildcard = one.device.empty();
        const bool any_host = wildcard || one.local.host.empty() || failure.local.host.empty();
        return (wildcard || one.device == failure.device) &&
               (any_host || one.local.host == failure.local.host) &&
               one.local.port == failure.local.port && one.local.service == failure.local.service &&
               one.age + std::chrono::milliseconds(100) >= failure.age; // Its age is rounded.
    };
    // Of several on one port, nothing says which it was.
    if (std::ranges::count_if(listeners, serves) != 1) {
        return;
    }
    const Connection& listener = *std::ranges::find_if(listeners, serves);
    if (failure.owner.text().empty()) {
        failure.owner = listener.owner;
    }
    if (failure.cause == "backlog_full" && listener.backlog) {
        failure.text += fmt::format(
            " The listener there is now {}, with {} and room for {}.", listener.owner.text(),
            counted(listener.backlog->unread, "unread request"), listener.backlog->limit);
    }
}

} // namespace

Failure Failure::of(const Record& record) {
    Failure failure;
    static_cast<Subject&>(failure) = Subject::of(record);
    // It only passes requests on.
    if (failure.owner.text() == "[rdma_cm]") {
        failure.owner = {};
    }
    failure.cause = record.text("what");
    failure.by = record.text("by");
    failure.detail = record.text("detail");
    failure.text = explain(record);
    failure.ongoing = !record.has("count");
    failure.age = std::chrono::milliseconds(record.number("age_ms"));
    failure.span =
        std::chrono::milliseconds(record.number(failure.ongoing ? "wait_ms" : "span_ms"));
    failure.count = failure.ongoing ? 1 : record.number("count");
    failure.resends = record.number("resends");
    failure.status = record.number(record.has("reason") ? "reason" : "status");
    // What the consumer is told when its time is up.
    if (record.has("message") && record.has("state") && !record.has("withdrawn") &&
        !failure.ongoing && failure.cause != "slow_application") {
        failure.status = -ETIMEDOUT;
    }
    failure.history = record.all("state");
    std::ranges::copy(record.all("was"), std::back_inserter(failure.history));
    if (record.has("other_device") || record.has("other_src")) {
        failure.other = Subject::of(record, "other_");
    }
    return failure;
}

std::vector<Failure> read_failures(const Filter& filter) {
    std::vector<Failure> failures;
    std::optional<std::vector<Connection>> listeners;
    const auto matching = [&](const Record& record) {
        Failure failure = Failure::of(record);
        if (wants_listener(failure)) {
            if (!listeners) {
                Filter listening;
                listening.states = {"LISTEN"};
                listeners = read_connections(listening);
            }
            name_listener(failure, *listeners);
        }
        return filter.matches(failure) ? std::optional(std::move(failure)) : std::nullopt;
    };

    each_record("ib_cm/failures", [&](const Record& record) {
        if (auto failure = matching(record)) {
            failures.push_back(std::move(*failure));
        }
    });
    std::ranges::stable_sort(failures, std::greater(), &Failure::age);

    std::map<std::string, size_t> alike;
    for (const char* file : {"rdma_cm/waits", "ib_cm/waits"}) {
        each_record(file, [&](const Record& record) {
            std::optional<Failure> wait = matching(record);
            if (!wait) {
                return;
            }
            const auto [entry, first] = alike.emplace(record.text("fold"), failures.size());
            Failure& longest = first ? failures.emplace_back(*wait) : failures[entry->second];
            const int64_t count = first ? 1 : longest.count + 1;
            if (wait->span > longest.span) {
                longest = std::move(*wait);
            }
            longest.count = count;
        });
    }
    return failures;
}

std::string to_text(const Failure& failure) {
    std::vector<std::string> parts = {failure.ongoing ? "now" : age_text(failure.age) + " ago",
                                      failure.device};
    const std::string local = failure.local.text();
    const std::string peer = failure.peer.text();
    if (!local.empty() || !peer.empty()) {
        parts.push_back(fmt::format("{} {} {}", local.empty() ? "*" : local,
                                    failure.passive ? "<-" : "->", peer.empty() ? "*" : peer));
    }
    parts.push_back(failure.owner.text());
    if (failure.ongoing && failure.count > 1) {
        parts.push_back(
            fmt::format("({} ids, waiting for up to {})", failure.count, age_text(failure.span)));
    } else if (failure.ongoing) {
        parts.push_back(fmt::format("(waiting for {})", age_text(failure.span)));
    } else if (failure.count > 1 && failure.cause == "device_removed") {
        parts.push_back(fmt::format("(one of {} ids)", failure.count));
    } else if (failure.count > 1) {
        parts.push_back(fmt::format("({} times in {})", failure.count, age_text(failure.span)));
    }
    std::erase(parts, "");
    return join(parts, "  ") + "\n" + paragraph(failure.text);
}

} // namespace hawser::inspect
