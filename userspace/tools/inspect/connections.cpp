// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/inspect/connections.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <stdexcept>

#include "lib/text.h"

namespace hawser::inspect {
namespace {

using Index = std::map<std::string, Record>;

// The contexts of rdma_ucm and ib_ucm that listen.
Index read_backlogs(const std::string& root) {
    Index backlogs;
    for (const char* file : {"/rdma_ucm/backlogs", "/ib_ucm/backlogs"}) {
        for (const Record& record : read_records(root + file)) {
            backlogs.emplace(record.text("context"), record);
        }
    }
    return backlogs;
}

void add_listening(Connection& connection, const Record& ib) {
    connection.shares = std::max(connection.shares, ib.number("shares"));
    connection.waiting += ib.number("waiting");
}

void add_protocol(Connection& connection, const Record& ib) {
    connection.learn_from_ib_cm(ib);
    connection.state = ib.text("state");
    connection.history = ib.all("was");
    connection.ib_cm_id = ib.text("id");
    connection.peer_qpn = ib.number("peer_qpn");
    connection.resends = ib.number("resends");
    connection.references = ib.number("users");
    add_listening(connection, ib);
}

// What both modules call by the same name.
void add_common(Connection& connection, const Record& record, const Index& backlogs) {
    connection.age = std::chrono::milliseconds(record.number("age_ms"));
    connection.qpn = record.number("qpn");
    connection.removing = record.number("removing") != 0;
    if (const auto found = backlogs.find(record.text("context")); found != backlogs.end()) {
        connection.backlog = {found->second.number("unread"), found->second.number("backlog")};
    }
}

Connection from_rdma_cm(const Record& rdma, const Record* ib, const std::string& proc) {
    Connection connection;
    if (ib != nullptr) {
        add_protocol(connection, *ib);
    }
    const std::string state = rdma.text("state");
    if (ib == nullptr || (state != "CONNECT" && state != "DISCONNECT")) {
        connection.state = state;
    }
    connection.learn_from_rdma_cm(rdma, proc);
    connection.layer = "rdma_cm";
    connection.rdma_cm_id = rdma.text("key");
    connection.netns = rdma.number("netns");
    connection.in_callback = rdma.number("in_handler") != 0;
    return connection;
}

Connection from_ib_cm(const Record& ib, const std::string& proc) {
    Connection connection;
    add_protocol(connection, ib);
    connection.layer = "ib_cm";
    connection.ended = ib.number("ended") != 0;
    connection.in_callback = ib.number("callbacks") != 0;
    connection.owner = Owner::of_symbol(ib.text("handler"));
    if (connection.owner.name == "ib_ucm") {
        connection.owner = Owner::of_process(static_cast<pid_t>(ib.number("creator")), proc);
    }
    return connection;
}

std::string notes(const Connection& connection) {
    std::vector<std::string> words;
    if (connection.waiting != 0) {
        words.push_back(fmt::format("waiting={}", connection.waiting));
    }
    if (connection.ended) {
        words.push_back(fmt::format("destroyed references={}", connection.references));
    }
    if (connection.in_callback) {
        words.emplace_back("in-callback");
    }
    if (connection.removing) {
        words.emplace_back("device-removing");
    }
    return join(words, " ");
}

} // namespace

std::vector<Connection> read_connections(const std::string& root, const std::string& proc) {
    const Index backlogs = read_backlogs(root);
    const std::vector<Record> rdma_ids = read_records(root + "/rdma_cm/connections");
    Index ib_ids;
    for (const Record& ib : read_records(root + "/ib_cm/connections")) {
        ib_ids.emplace(id_key(ib), ib);
    }

    std::vector<Connection> connections;
    std::map<std::string, size_t> wildcards; // They come before their proxies.
    std::set<std::string> claimed;
    for (const Record& rdma : rdma_ids) {
        const auto found = ib_ids.find(id_key(rdma));
        const Record* ib = found != ib_ids.end() ? &found->second : nullptr;
        claimed.insert(id_key(rdma));

        // A proxy is its owner's business, unless it is in a removal's way.
        const auto owner = wildcards.find(rdma.text("proxy_of"));
        if (owner != wildcards.end() && rdma.number("removing") == 0) {
            if (ib != nullptr) {
                add_listening(connections[owner->second], *ib);
            }
            continue;
        }
        if (!rdma.has("device")) {
            wildcards[rdma.text("key")] = connections.size();
        }
        add_common(connections.emplace_back(from_rdma_cm(rdma, ib, proc)), rdma, backlogs);
    }
    for (const auto& [key, ib] : ib_ids) {
        if (!claimed.contains(key)) {
            add_common(connections.emplace_back(from_ib_cm(ib, proc)), ib, backlogs);
        }
    }

    std::ranges::stable_sort(connections, {}, [](const Connection& connection) {
        return std::pair(connection.state != "LISTEN", -connection.age);
    });
    return connections;
}

std::string parse_state(const std::string& text) {
    constexpr std::string_view states =
        "LISTEN ESTABLISHED IDLE ADDR_BOUND ADDR_QUERY ADDR_RESOLVED ROUTE_QUERY ROUTE_RESOLVED "
        "CONNECT DISCONNECT REQ_SENT REQ_RCVD MRA_REQ_SENT MRA_REQ_RCVD REP_SENT REP_RCVD "
        "MRA_REP_SENT MRA_REP_RCVD DREQ_SENT DREQ_RCVD TIMEWAIT SIDR_REQ_SENT SIDR_REQ_RCVD "
        "LAP_IDLE LAP_SENT LAP_RCVD MRA_LAP_SENT MRA_LAP_RCVD CLOSING DEAD DEVICE_REMOVAL "
        "DESTROYING ADDRINFO_QUERY ADDRINFO_RESOLVED";
    for (const std::string& state : split(states, ' ')) {
        if (strcasecmp(state.c_str(), text.c_str()) == 0) {
            return state;
        }
    }
    throw std::invalid_argument("'" + text + "' is not a state such as listen or established");
}

std::string to_table(const std::vector<Connection>& connections) {
    constexpr size_t columns = 9;
    std::vector<std::array<std::string, columns + 1>> rows = {
        {"STATE", "DEVICE", "LOCAL", "PEER", "OWNER", "AGE", "RESENDS", "BACKLOG", "SHARES", ""}};
    for (const Connection& one : connections) {
        const bool wildcard = one.device.empty();
        rows.push_back(
            {one.state, wildcard ? "*" : one.device, one.local.text(), one.peer.text(),
             one.owner.text(), age_text(one.age),
             one.state == "LISTEN" || one.ib_cm_id.empty() ? "" : std::to_string(one.resends),
             one.backlog ? fmt::format("{}/{}", one.backlog->unread, one.backlog->limit) : "",
             one.shares != 0 ? std::to_string(one.shares) : "", notes(one)});
    }

    std::array<size_t, columns> widths{};
    for (const auto& row : rows) {
        for (size_t i = 0; i < columns; i++) {
            widths[i] = std::max(widths[i], row[i].size());
        }
    }
    std::string table;
    for (const auto& row : rows) {
        std::string line;
        for (size_t i = 0; i < columns; i++) {
            line += fmt::format("{:{}}  ", row[i].empty() ? "-" : row[i], widths[i]);
        }
        table.append(trim(line + row[columns])).append("\n");
    }
    return table;
}

} // namespace hawser::inspect
