// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A list can have a hundred thousand entries, and watch as many lines a second. So the text is
// written as it comes, and no tree of values is built.
#include "tools/inspect/json.h"

#include <fmt/core.h>

#include <utility>

namespace hawser::inspect {
namespace {

// Appends members to `text`. All strings are printable ASCII already; see Record.
class Object {
public:
    explicit Object(std::string& text) : text_(text) { text_ += '{'; }
    Object(const Object&) = delete;
    ~Object() { text_ += '}'; }

    // The caller appends the value.
    std::string& key(std::string_view name) {
        return text_.append(std::exchange(opening_, ",\"")).append(name).append("\":");
    }

    void number(std::string_view name, std::optional<int64_t> value) {
        key(name) += value ? std::to_string(*value) : "null";
    }

    void flag(std::string_view name, bool value) { key(name) += value ? "true" : "false"; }

    // An empty one is null.
    void string(std::string_view name, std::string_view value) {
        key(name);
        quote(value);
    }

    void strings(std::string_view name, const std::vector<std::string>& values) {
        key(name) += '[';
        for (const std::string& value : values) {
            text_ += &value == values.data() ? "" : ",";
            quote(value);
        }
        text_ += ']';
    }

private:
    void quote(std::string_view value) {
        if (value.empty()) {
            text_ += "null";
            return;
        }
        text_ += '"';
        for (const char character : value) {
            if (character == '"' || character == '\\') {
                text_ += '\\';
            }
            text_ += character;
        }
        text_ += '"';
    }

    std::string& text_;
    const char* opening_ = "\"";
};

constexpr int format_version = 1;

void add_heading(Object& json, const char* command) {
    json.number("format_version", format_version);
    json.string("command", command);
}

std::optional<int64_t> unless_zero(int64_t number) {
    return number != 0 ? std::optional(number) : std::nullopt;
}

void describe(std::string& text, const Endpoint& end) {
    Object json(text);
    json.string("host", end.host);
    json.number("port", end.port);
    json.string("service_id", end.service);
}

void describe(std::string& text, const Owner& owner) {
    Object json(text);
    json.number("pid", unless_zero(owner.pid));
    json.string("process", owner.pid != 0 ? owner.name : "");
    json.string("module", owner.pid != 0 ? "" : owner.name);
}

void add_party(Object& json, const Subject& subject) {
    json.string("device", subject.device);
    describe(json.key("local"), subject.local);
    describe(json.key("peer"), subject.peer);
    describe(json.key("owner"), subject.owner);
}

void describe(std::string& text, const Connection& one) {
    Object json(text);
    add_party(json, one);
    json.flag("passive", one.passive);
    json.string("layer", one.layer);
    json.string("state", one.state);
    json.strings("history", one.history);
    json.string("rdma_cm_id", one.rdma_cm_id);
    json.string("ib_cm_id", one.ib_cm_id);
    json.number("age_ms", one.age.count());
    json.number("qpn", one.qpn);
    json.number("peer_qpn", one.peer_qpn);
    json.number("netns", unless_zero(one.netns));
    json.number("resends", one.resends);
    if (one.backlog) {
        Object backlog(json.key("backlog"));
        backlog.number("unread", one.backlog->unread);
        backlog.number("limit", one.backlog->limit);
    } else {
        json.key("backlog") += "null";
    }
    json.number("waiting", one.waiting);
    json.number("shares", one.shares);
    json.number("references", one.references);
    json.flag("destroyed", one.ended);
    json.flag("in_callback", one.in_callback);
    json.flag("device_removing", one.removing);
}

void describe(std::string& text, const Failure& failure) {
    Object json(text);
    add_party(json, failure);
    json.flag("passive", failure.passive);
    json.string("cause", failure.cause);
    json.string("by", failure.by);
    json.string("detail", failure.detail);
    json.string("text", failure.text);
    json.flag("ongoing", failure.ongoing);
    json.number("age_ms", failure.age.count());
    json.number("span_ms", failure.span.count());
    json.number("count", failure.count);
    json.number("resends", failure.resends);
    json.number("status", failure.status);
    json.strings("history", failure.history);
    if (failure.other) {
        Object other(json.key("other"));
        add_party(other, *failure.other);
    } else {
        json.key("other") += "null";
    }
}

void describe(std::string& text, const Blocker& blocker) {
    Object json(text);
    json.string("kind", blocker.kind);
    json.strings("devices", blocker.devices);
    describe(json.key("owner"), blocker.owner);
    json.string("text", blocker.text);
}

void describe(std::string& text, const Impairment::Tally& tally) {
    Object json(text);
    json.string("message", tally.message);
    json.string("direction", tally.direction);
    json.number("matched", tally.matched);
    json.number("hit", tally.hit);
}

void describe(std::string& text, const Impairment& impairment);

template <typename Item> void describe(std::string& text, const std::vector<Item>& items) {
    text += '[';
    for (const Item& item : items) {
        describe(text += &item == items.data() ? "\n" : ",\n", item);
    }
    text += items.empty() ? "]" : "\n]";
}

void add_impairment(Object& json, const Impairment& impairment) {
    describe(json.key("owner"), impairment.owner);
    json.string("action", impairment.action);
    json.number("delay_ms", unless_zero(impairment.delay.count()));
    json.key("probability") += fmt::format("{}", impairment.probability);
    json.number("count", unless_zero(impairment.count));
    json.number("seed", impairment.seed);
    json.string("device", impairment.device);
    json.string("peer", impairment.peer);
    json.number("port", impairment.port);
    json.number("left_ms", impairment.left.count());
    json.number("matched", impairment.matched);
    json.number("hit", impairment.hit);
    json.number("spared", impairment.spared);
    describe(json.key("messages"), impairment.tallies);
}

void describe(std::string& text, const Impairment& impairment) {
    Object json(text);
    add_impairment(json, impairment);
}

} // namespace

JsonList::JsonList() {
    {
        Object json(text_);
        add_heading(json, "list");
        json.key("connections") += '[';
    }
    text_.pop_back(); // The object stays open until `end`.
}

void JsonList::add(const Connection& connection) {
    describe(text_ += std::exchange(separator_, ",\n"), connection);
}

std::string JsonList::take() {
    return std::exchange(text_, "");
}

std::string to_json(const std::vector<Failure>& failures, size_t omitted,
                    const std::vector<Blocker>& blockers,
                    const std::vector<Impairment>& impairments) {
    std::string text;
    {
        Object json(text);
        add_heading(json, "why");
        describe(json.key("failures"), failures);
        json.number("omitted", omitted);
        describe(json.key("blockers"), blockers);
        describe(json.key("impairments"), impairments);
    }
    return text + "\n";
}

std::string to_json(const Impairment& impairment, std::string_view ended_by,
                    std::optional<int> exit_code) {
    std::string text;
    {
        Object json(text);
        add_heading(json, "impair");
        json.string("ended_by", ended_by);
        json.number("exit_code", exit_code);
        add_impairment(json, impairment);
    }
    return text + "\n";
}

std::string to_json(const TraceEvent& event) {
    std::string text;
    {
        Object json(text);
        add_heading(json, "watch");
        json.number("time_us", event.time.count());
        json.string("layer", event.layer);
        json.string("id", event.id);
        json.string("type", event.type);
        for (const auto& [key, value] : event.details) {
            const bool number =
                key == "status" || key == "port" || key == "count" || key == "again";
            if (number && !value.empty()) {
                json.number(key, std::atoll(value.c_str()));
            } else {
                json.string(key, value);
            }
        }
    }
    return text + "\n";
}

} // namespace hawser::inspect
