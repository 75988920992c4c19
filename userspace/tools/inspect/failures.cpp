// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/inspect/failures.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "lib/text.h"
#include "tools/inspect/causes.h"

namespace hawser::inspect {
namespace {

// Whether rdma_cm's line on an id tells of the same thing as ib_cm's.
bool same_event(const Record& ib, const Record& rdma) {
    static const std::set<std::pair<std::string, std::string>> pairs = {
        {"rejected", "rejected"},     {"rejected", "unreachable"}, {"timeout", "unreachable"},
        {"timeout", "disconnected"},  {"ousted", "rejected"},      {"refused", "refused"},
        {"refused", "connect error"}, {"refused", "no_listener"},  {"refused", "bad_address"}};
    return pairs.contains({ib.text("what"), rdma.text("what")});
}

Failure from_records(const Record* ib, const Record* rdma, const std::string& proc) {
    const Record& first = ib != nullptr ? *ib : *rdma;
    Failure failure;
    failure.age = std::chrono::milliseconds(first.number("age_ms"));
    failure.span = std::chrono::milliseconds(first.number("span_ms"));
    failure.count = first.number("count");
    if (ib != nullptr) {
        failure.learn_from_ib_cm(*ib);
        failure.resends = ib->number("resends");
        failure.status = ib->number("reason");
        failure.history = ib->all("state");
        std::ranges::copy(ib->all("was"), std::back_inserter(failure.history));
    }
    if (rdma != nullptr) {
        failure.learn_from_rdma_cm(*rdma, proc);
        failure.status = failure.status != 0 ? failure.status : rdma->number("status");
    }
    static_cast<Explanation&>(failure) = find_cause(ib, rdma);
    return failure;
}

void name_listener(Failure& failure, const std::vector<Connection>& live) {
    const auto serves = [&](const Connection& one) {
        return one.state == "LISTEN" && (one.device.empty() || one.device == failure.device) &&
               one.local.port == failure.local.port && one.local.service == failure.local.service;
    };
    // Of several on one port, nothing says which it was.
    if (std::ranges::count_if(live, serves) != 1) {
        return;
    }
    const Connection& listener = *std::ranges::find_if(live, serves);
    failure.text += fmt::format(" The listener there is now {}", listener.owner.text());
    if (listener.backlog) {
        failure.text += fmt::format(", with {} and room for {}",
                                    counted(listener.backlog->unread, "unread request"),
                                    listener.backlog->limit);
    }
    failure.text += ".";
}

std::optional<Failure> from_waiting(const Connection& connection) {
    const std::string& state = connection.state;
    if (connection.resends == 0 ||
        (state != "REQ_SENT" && state != "SIDR_REQ_SENT" && state != "MRA_REQ_RCVD")) {
        return std::nullopt;
    }
    Failure failure;
    static_cast<Subject&>(failure) = connection;
    static_cast<Explanation&>(failure) = no_answer(state, connection.resends);
    failure.span = connection.age;
    failure.resends = connection.resends;
    failure.history = connection.history;
    failure.history.insert(failure.history.begin(), state);
    failure.ongoing = true;
    return failure;
}

} // namespace

std::vector<Failure> explain(const std::vector<Record>& history,
                             const std::vector<Connection>& live, const std::string& proc) {
    std::multimap<std::string, const Record*> rdma_lines;
    for (const Record& record : history) {
        if (record.text("layer") == "rdma_cm") {
            rdma_lines.emplace(id_key(record), &record);
        }
    }

    std::vector<Failure> failures;
    for (const Record& ib : history) {
        if (ib.text("layer") != "ib_cm") {
            continue;
        }
        const Record* rdma = nullptr;
        const auto [first, last] = rdma_lines.equal_range(id_key(ib));
        const auto twin =
            std::find_if(first, last, [&](auto& line) { return same_event(ib, *line.second); });
        if (twin != last) {
            rdma = twin->second;
            rdma_lines.erase(twin);
        }
        Failure& failure = failures.emplace_back(from_records(&ib, rdma, proc));
        if (failure.cause == "backlog_full") {
            name_listener(failure, live);
        }
    }
    for (const auto& [key, rdma] : rdma_lines) {
        failures.push_back(from_records(nullptr, rdma, proc));
    }
    for (const Connection& connection : live) {
        if (const auto failure = from_waiting(connection)) {
            failures.push_back(*failure);
        }
    }
    std::ranges::stable_sort(failures, std::greater(), &Failure::age);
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
    if (failure.ongoing) {
        parts.push_back(fmt::format("(waiting for {})", age_text(failure.span)));
    } else if (failure.count > 1) {
        parts.push_back(fmt::format("({} times in {})", failure.count, age_text(failure.span)));
    }
    std::erase(parts, "");
    return join(parts, "  ") + "\n" + paragraph(failure.text);
}

} // namespace hawser::inspect
