// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/model.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "tools/stress/journal.h"

namespace hawser::stress {
namespace {

// A listener's history would otherwise grow with every request.
constexpr size_t longest_history = 16;

} // namespace

std::string_view name(State state) {
    constexpr std::array<std::string_view, state_count> names = {
        "idle",          "bound",           "listening",      "listening_any", "resolving_addr",
        "addr_resolved", "resolving_route", "route_resolved", "connecting",    "responded",
        "requested",     "refused",         "accepting",      "established",   "disconnecting",
        "disconnected",  "timewait",        "timewait_over",  "rejected",      "failed",
        "removed",
    };
    return names.at(static_cast<size_t>(state));
}

std::string_view name(Call call) {
    constexpr auto names = std::to_array<std::string_view>(
        {"bind", "listen", "listen_any", "resolve_addr", "resolve_route", "connect", "ask_for_time",
         "accept", "confirm", "reject", "disconnect"});
    return names.at(static_cast<size_t>(call));
}

bool Circumstances::allow(Cause cause) const {
    switch (cause) {
    case Cause::removal:
        return removing;
    case Cause::peer_leaves:
        return peer_leaves || removing;
    case Cause::peer_accepts:
        return peer_accepts;
    case Cause::always:
        break;
    }
    return true;
}

Model::Model(std::string label, State initial)
    : journal_id_(journal::new_id()), label_(std::move(label)), state_(initial) {}

void Model::record(std::string_view name, int status) {
    journal::note(journal_id_, label_, name, status);
    if (history_.size() >= longest_history) {
        history_.pop_back();
    }
    history_.push_back({name, status});
}

void Model::follow_call(std::span<const CallRule> rules, Call call, int error, bool excused) {
    const auto rule = std::find_if(rules.begin(), rules.end(), [&](const CallRule& row) {
        return row.from == state_ && row.call == call;
    });
    if (rule == rules.end()) {
        throw std::logic_error(fmt::format("no {} in state {}", name(call), name(state_)));
    }
    record(name(call), -error);
    if (error == 0) {
        state_ = rule->to;
    } else if (!excused) {
        fail(fmt::format("{} failed: {}", name(call), std::generic_category().message(error)));
    }
}

void Model::fail_event(std::string_view event, std::string_view remark) const {
    fail(fmt::format("{} in state {}{}", event, name(state_), remark));
}

void Model::fail(std::string_view what) const {
    std::string text = fmt::format("{}: {}; history:", label_, what);
    for (const Step& step : history_) {
        text += step.status == 0 ? fmt::format(" {}", step.name)
                                 : fmt::format(" {}({})", step.name, step.status);
    }
    throw Violation(history_.empty() ? text + " none" : text);
}

} // namespace hawser::stress
