// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/inspect/causes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "lib/text.h"

namespace hawser::inspect {
namespace {

// The first row that fits a line applies. An empty `by` or `detail` fits any. In the text, the
// names in braces are those that explain() fills in.
struct Wording {
    std::string_view cause;
    std::string_view by;
    std::string_view detail;
    std::string_view text;
};

constexpr Wording wordings[] = {
    {"no_listener", "peer_stack", "",
     "No listener: nothing listens on that port of the peer, so its stack rejected the request."},
    {"no_listener", "", "qp_type",
     "No listener: the one on that port is for another type of QP, so this host's stack rejected "
     "the request."},
    {"no_listener", "", "closed",
     "No listener: it was closed as the request came in, so this host's stack rejected that."},
    {"no_listener", "", "",
     "No listener: nothing here listens on that address and port, so this host's stack rejected "
     "the request."},
    {"application_reject", "peer_application", "",
     "Rejected by the peer's application, or closed by it before it was established."},
    {"application_reject", "", "closed",
     "Closed by the application here before it was established, which rejects the peer."},
    {"application_reject", "", "", "Rejected by the application here."},
    {"backlog_full", "", "",
     "Full backlog: the listener had no room or no memory for the request. On InfiniBand and RoCE "
     "the peer is told nothing, and gets in if a resend finds room."},
    {"silent_peer", "", "iwarp",
     "Silent peer: no answer to the request. The peer is down, the path loses packets, or its "
     "application has not accepted; run hawser why on the peer."},
    {"silent_peer", "", "",
     "Silent peer: no answer to {message} and {resends}. This host saw no error in sending. The "
     "peer is down or stuck, or the path loses packets."},
    {"slow_peer", "", "",
     "Slow peer: its stack had {message} and asked for time, but its application has not "
     "answered."},
    {"slow_application", "", "backlogged",
     "Slow listener: the request waits its turn, because the handler here is busy with earlier "
     "ones."},
    {"slow_application", "", "",
     "Slow application: the one here has not answered {message} from the peer. Check that it runs "
     "and reads its events."},
    {"stale_connection", "peer_stack", "",
     "Stale connection: the peer's stack still had an older connection to this QP. It closes that "
     "one, so a new attempt can succeed."},
    {"stale_connection", "", "",
     "Stale connection: the peer named a QP that an older connection here still used, as after a "
     "crash or a lost disconnect. This host's stack rejected it, and is closing the older one."},
    {"gave_up", "peer", "", "The peer gave up before the connection was established."},
    {"gave_up", "", "", "The application here gave up before an answer was due."},
    {"port_full", "", "ousted",
     "Too many requests: this one was not yet established, and had to give way to a newer one. "
     "See max_pending and max_waiting."},
    {"port_full", "", "",
     "Too many requests: the port had max_pending that were not yet established, so this one was "
     "dropped. The peer resends it."},
    {"paced", "", "",
     "Held back: this host kept {message} queued for all or most of the wait, because earlier "
     "messages to that peer were unanswered. See the setting window."},
    {"send_failed", "", "port_down",
     "This host could not send {message}: the port is down. Bring the link up; an InfiniBand port "
     "also needs a subnet manager."},
    {"send_failed", "", "source_gone",
     "This host could not send {message}: its source address has been deleted. Add the address "
     "again, or connect from another."},
    {"send_failed", "", "qp_error",
     "This host could not send {message}: the port's QP1 is in the error state, so no connection "
     "can be made on it. rxe stays so after one failed send, as while its interface was down. "
     "Delete the device and add it again with rdma link, or reset the adapter."},
    {"send_failed", "", "no_room",
     "This host could not send {message}: the port had too many sends outstanding, or memory was "
     "short. See tx_full in hawser metrics, and max_sends."},
    {"send_failed", "", "",
     "This host could not send {message}: the driver failed the send. See dmesg, and check the "
     "route to the peer."},
    {"impaired", "", "", "Impaired on purpose: hawser impair has {detail} {impaired}."},
    {"no_route", "", "way_back",
     "No way back: the request arrived, but the route or neighbour for an answer could not be "
     "resolved. Check ip route get and ip neigh for the peer."},
    {"no_route", "", "neighbour",
     "No neighbour: the peer, or the router to it, has not answered ARP or neighbour discovery. "
     "Check the address, and ip neigh."},
    {"no_route", "", "no_rdma",
     "No RDMA route: the route to the peer uses {interface}, which has no RDMA device for this id. "
     "Check ip route get and rdma link."},
    {"no_route", "", "path",
     "No path: the subnet administrator has given none to the peer{error}. Check the subnet "
     "manager, the peer's port and the partition."},
    {"no_route", "", "",
     "No route: the peer's address could not be resolved{error}. Check ip route get."},
    {"no_device", "", "loopback",
     "No device: on RoCE, a loopback or wildcard address leads nowhere. To reach this host, "
     "connect to the address of an interface that rdma link shows."},
    {"no_device", "", "not_local",
     "No device: no interface in the id's network namespace has the address to bind to. See ip "
     "address."},
    {"no_device", "", "no_rdma",
     "No device: the address to bind to is on {interface}, where no RDMA device has it. See rdma "
     "link."},
    {"no_device", "", "", "No device: no RDMA port can reach that address. See rdma link."},
    {"bad_address", "", "",
     "Bad address: the request's IP addresses do not fit {interface}, where it came in, so this "
     "host's stack rejected it. Check the route back to the peer."},
    {"address_in_use", "", "ephemeral",
     "No free port: all of net.ipv4.ip_local_port_range are taken. Widen it, or close ids."},
    {"address_in_use", "", "", "Address in use: another id has that port."},
    {"peer_moved", "", "",
     "The peer's MAC address on {interface} changed from {old_mac} to {new_mac}. A connection "
     "cannot follow that, so it has to be made again. If the peer did not fail over, look for two "
     "hosts with its IP address."},
    {"link_changed", "", "",
     "The bond {interface} failed over, and its MAC address changed from {old_mac} to {new_mac}. "
     "The id was told, and has to be made again."},
    {"device_removed", "", "",
     "Device removed: the device, or the module that serves it, went while the id was using it."},
    {"rejected", "peer", "iwarp",
     "Rejected by the peer{error}. On iWARP, that is the same for no listener and for an "
     "application that refuses; hawser why on the peer shows the latter."},
    {"rejected", "peer", "", "Rejected by the peer, with reason {reason}."},
    {"rejected", "", "", "Rejected by this host, with reason {reason}."},
    {"call_failed", "", "",
     "The call to {detail} failed at once{error}. The id was in the state {id_state}."},
    {"error", "", "", "The id got the event '{detail}'{error}."},
};

std::string message_text(const std::string& kind) {
    constexpr std::pair<std::string_view, const char*> meanings[] = {
        {"rep", "the acceptance"},
        {"rtu", "the confirmation"},
        {"rej", "a rejection"},
        {"mra", "a request for time"},
        {"dreq", "the disconnect"},
        {"drep", "the answer to a disconnect"},
        {"sidr_rep", "the answer to a request"},
        {"lap", "the offer of an alternate path"},
        {"apr", "the answer to an alternate path"}};
    for (const auto& [name, meaning] : meanings) {
        if (name == kind) {
            return meaning;
        }
    }
    return "the request";
}

// The message that a rule has hit, and for a wait, what came of that.
std::string impaired_text(const Record& record) {
    const std::string hit = message_text(record.text("impaired"));
    if (record.has("direction")) {
        return fmt::format("{} as it was {}", hit, record.text("direction"));
    }
    return fmt::format("{}, so there was no answer to {} and {}", hit,
                       message_text(record.text("message")),
                       counted(record.number("resends"), "resend"));
}

// The other party to a clash.
std::string other_text(const Record& record) {
    const Subject other = Subject::of(record, "other_");
    const std::string owner = other.owner.text().empty() ? "the kernel" : other.owner.text();
    const std::string age = age_text(std::chrono::milliseconds(record.number("other_age_ms")));
    const std::string cause = record.text("what");
    if (cause == "no_listener") {
        return fmt::format(" The port has a listener on {} of {}, which belongs to {}.",
                           other.local.text(), other.device, owner);
    }
    if (cause == "address_in_use") {
        return fmt::format(" It is {} in the state {}, made {} ago by {}.", other.local.text(),
                           record.text("other_state"), age, owner);
    }
    const std::string ends =
        other.local.host.empty() ? "" : " from " + other.local.text() + " to " + other.peer.text();
    return fmt::format(" That one{} was made {} ago for {}, with the peer's QP {}.", ends, age,
                       owner, record.text("peer_qpn"));
}

// What this side cannot tell apart, and how to find out.
const char* doubt_text(const Record& record) {
    const std::string cause = record.text("what");
    const std::string message = record.text("message");
    if (cause == "silent_peer" && (message == "req" || message == "sidr_req")) {
        return " It is also silent if its listener's backlog is full, or it cannot send; hawser "
               "why on the peer tells.";
    }
    if (cause == "silent_peer" && message == "dreq") {
        return " It is also silent until its application disconnects too; hawser why on the peer "
               "tells.";
    }
    if (cause == "application_reject" && record.text("by") == "peer_application" &&
        record.text("state").ends_with("REQ_SENT")) {
        return " Linux also answers so if the port has a listener, but on another address; hawser "
               "why on the peer tells which.";
    }
    return "";
}

} // namespace

std::string explain(const Record& record) {
    const std::string cause = record.text("what");
    const std::string by = record.text("by");
    const std::string detail = record.text("detail");
    const auto* wording = std::ranges::find_if(wordings, [&](const Wording& row) {
        return row.cause == cause && (row.by.empty() || row.by == by) &&
               (row.detail.empty() || row.detail == detail);
    });
    if (wording == std::end(wordings)) {
        return fmt::format("The modules report '{}', which this tool is too old to explain.",
                           cause);
    }

    const int64_t status = record.number("status");
    const std::string reason = record.has("reason_text") ? ", " + record.text("reason_text") : "";
    const std::string waited = age_text(std::chrono::milliseconds(record.number("wait_ms")));
    std::string text = fmt::format(
        fmt::runtime(wording->text), fmt::arg("message", message_text(record.text("message"))),
        fmt::arg("resends", counted(record.number("resends"), "resend")),
        fmt::arg("error",
                 status < 0 ? std::string(": ") + std::strerror(static_cast<int>(-status)) : ""),
        fmt::arg("interface", record.has("interface") ? record.text("interface") : "an interface"),
        fmt::arg("reason", record.text("reason") + reason), fmt::arg("detail", detail),
        fmt::arg("id_state", record.text("id_state")), fmt::arg("old_mac", record.text("old_mac")),
        fmt::arg("new_mac", record.text("new_mac")), fmt::arg("impaired", impaired_text(record)));

    text += doubt_text(record);
    if (record.has("other_device") || record.has("other_src")) {
        text += other_text(record);
    }
    if ((cause == "silent_peer" || cause == "slow_peer") && record.has("heard")) {
        text += fmt::format(" The last that came from the peer was {}, {} {}.",
                            message_text(record.text("heard")),
                            age_text(std::chrono::milliseconds(record.number("heard_ms"))),
                            record.has("count") ? "earlier" : "ago");
    }
    if (record.has("withdrawn")) {
        text += fmt::format(" The id was closed after {} of waiting.", waited);
    } else if (cause == "slow_application" && record.has("count")) {
        text += fmt::format(" The peer gave up after {}.", waited);
    }
    return text;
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
