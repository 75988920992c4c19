// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/inspect/causes.h"

#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "lib/text.h"

namespace hawser::inspect {
namespace {

// Reasons of a REJ, and statuses of a SIDR_REP.
enum { rej_timeout = 4, rej_no_service = 8, rej_stale = 10, rej_consumer = 28 };
enum { sidr_unsupported = 1, sidr_reject = 2 };

// What needs nothing but the kernel's word for it.
const std::map<std::string, Explanation> plain_causes = {
    {"no_listener",
     {"no_listener", "local_stack",
      "No listener: nothing here listens on that address and port, so this host's stack rejected "
      "the request."}},
    {"bad_address",
     {"bad_address", "local_stack",
      "Bad address: the request's IP addresses do not fit the interface that it came in on, so "
      "this host's stack rejected it. Check the route back to the peer."}},
    {"backlog_full",
     {"backlog_full", "local_application",
      "Full backlog: the listener had no room or no memory for the request. The peer was told "
      "nothing, and gets in if a resend finds room."}},
    {"port_full",
     {"port_full", "local_stack",
      "Too many requests: the port had max_pending that were not yet established, so this one was "
      "dropped. The peer resends it."}},
    {"ousted",
     {"port_full", "local_stack",
      "Too many requests: this one was not yet established, and had to give way to a newer one."}},
    {"stale",
     {"stale_connection", "local_stack",
      "Stale connection: the peer named a QP that an older connection here still used, as after a "
      "crash or a lost disconnect. This host's stack rejected it, and is closing the older one."}},
    {"no_way_back",
     {"no_route", "local_stack",
      "No way back: the request arrived, but the route or neighbour for an answer could not be "
      "resolved."}},
    {"removal",
     {"device_removed", "local_stack",
      "Device removed: the device, or the module that serves it, went while ids were using it."}},
};

std::string error_text(const Record& rdma) {
    return std::strerror(static_cast<int>(-rdma.number("status")));
}

// The REJ reason that has the same meaning as the line's number.
int64_t rej_reason(const Record& record) {
    const int64_t reason = record.number(record.has("reason") ? "reason" : "status");
    if (!record.text("state").starts_with("SIDR")) {
        return reason;
    }
    return reason == sidr_unsupported ? rej_no_service : reason == sidr_reject ? rej_consumer : 0;
}

std::string reason_text(const Record& record) {
    const std::string number = record.text(record.has("reason") ? "reason" : "status");
    return record.has("reason_text") ? number + ", " + record.text("reason_text") : number;
}

Explanation rejected_by_peer(const Record& record) {
    switch (const int64_t reason = rej_reason(record)) {
    case rej_no_service:
        return {"no_listener", "peer_stack",
                "No listener: nothing listens on that port of the peer, so its stack rejected the "
                "request."};
    case rej_consumer:
        return {"application_reject", "peer_application",
                "Rejected by the peer's application. Linux also answers so if the port has a "
                "listener, but on another address; hawser why on the peer tells which."};
    case rej_stale:
        return {"stale_connection", "peer_stack",
                "Stale connection: the peer's stack still had an older connection to this QP. It "
                "closes that one, so a new attempt can succeed."};
    case rej_timeout:
        return {"gave_up", "peer", "The peer gave up before the connection was established."};
    default:
        if (reason < 0) {
            return {"rejected", "peer",
                    fmt::format("Rejected by the peer: {}. On iWARP, that is the same for no "
                                "listener and for an application that refuses.",
                                error_text(record))};
        }
        return {"rejected", "peer",
                fmt::format("Rejected by the peer, with reason {}.", reason_text(record))};
    }
}

Explanation refused_here(const Record& record) {
    const int64_t reason = rej_reason(record);
    if (record.text("layer") == "rdma_cm" || reason == rej_consumer) {
        return {"application_reject", "local_application",
                "Rejected by the application here, or closed by it before it was established."};
    }
    if (reason == rej_no_service) {
        return plain_causes.at("no_listener");
    }
    return {"rejected", "local",
            fmt::format("Rejected by this host, with reason {}.", reason_text(record))};
}

Explanation from_one_line(const Record& record) {
    const std::string what = record.text("what");
    if (const auto plain = plain_causes.find(what); plain != plain_causes.end()) {
        return plain->second;
    }
    if (what == "rejected") {
        return rejected_by_peer(record);
    }
    if (what == "refused") {
        return refused_here(record);
    }
    if (what == "timeout") {
        return no_answer(record.text("state"), record.number("resends"));
    }
    if (what == "withdrawn") {
        Explanation why = no_answer(record.text("state"), record.number("resends"));
        why.text = "The application here gave up waiting. " + why.text;
        return record.number("resends") != 0
                   ? why
                   : Explanation{"gave_up", "local_application",
                                 "The application here gave up before an answer was due."};
    }
    if (what == "unreachable" && record.number("status") < 0) {
        return {"silent_peer", "peer",
                "Silent peer: it did not answer in time, or its neighbour entry failed."};
    }
    if (what == "address error" || what == "route error") {
        return {"no_route", "local_stack",
                fmt::format("No route: the peer's {} could not be resolved to a path on an RDMA "
                            "device: {}.",
                            what == "address error" ? "address" : "GID", error_text(record))};
    }
    return {"error", "local_stack",
            fmt::format("The id got the event '{}': {}.", what,
                        record.number("status") < 0 ? error_text(record) : record.text("status"))};
}

} // namespace

Explanation find_cause(const Record* ib, const Record* rdma) {
    // To ib_cm, rdma_cm is the application. So when this host refuses, rdma_cm knows better.
    const bool by_rdma = ib == nullptr || (rdma != nullptr && ib->text("what") == "refused");
    return from_one_line(by_rdma ? *rdma : *ib);
}

Explanation no_answer(const std::string& state, int64_t resends) {
    const std::string tries = counted(resends, "resend");
    if (state.starts_with("MRA_")) {
        return {"slow_peer", "peer_application",
                "Slow peer: its stack has our message and asked for time, but its application has "
                "not answered."};
    }
    if (state.ends_with("REQ_SENT") && state != "DREQ_SENT") {
        return {"silent_peer", "peer",
                fmt::format("Silent peer: no answer to the request and {}. The peer is down, the "
                            "path loses packets, or its listener's backlog is full; hawser why on "
                            "the peer shows a full backlog.",
                            tries)};
    }
    const char* message = state == "REP_SENT"   ? "our acceptance"
                          : state == "LAP_SENT" ? "the offer of an alternate path"
                                                : "the disconnect";
    return {"silent_peer", "peer",
            fmt::format("Silent peer: no answer to {}. The peer is down or stuck, or the path "
                        "loses packets.",
                        message)};
}

std::string paragraph(const std::string& text) {
    constexpr size_t width = 80;
    const std::string indent = "   ";
    std::string lines;
    std::string line = indent;
    for (const std::string& word : split(text, ' ')) {
        if (line != indent && line.size() + 1 + word.size() > width) {
            lines += std::exchange(line, indent) + "\n";
        }
        line += " " + word;
    }
    return lines + line + "\n";
}

} // namespace hawser::inspect
