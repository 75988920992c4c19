// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/inspect/connections.h"

#include <algorithm>
#include <map>

namespace hawser::inspect {
namespace {

using Take = std::function<void(const Connection&)>;

// What both modules call by the same name.
Connection from_either(const Record& record) {
    Connection connection;
    static_cast<Subject&>(connection) = Subject::of(record);
    connection.state = record.text("state");
    connection.history = record.all("was");
    connection.ib_cm_id = record.text("id");
    connection.age = std::chrono::milliseconds(record.number("age_ms"));
    connection.qpn = record.number("qpn");
    connection.peer_qpn = record.number("peer_qpn");
    connection.resends = record.number("resends");
    connection.references = record.number("users");
    connection.shares = record.number("shares");
    connection.waiting = record.number("waiting");
    connection.removing = record.number("removing") != 0;
    return connection;
}

Connection from_rdma_cm(const Record& record) {
    Connection connection = from_either(record);
    connection.layer = "rdma_cm";
    if ((connection.state == "CONNECT" || connection.state == "DISCONNECT") &&
        record.has("protocol")) {
        connection.state = record.text("protocol");
    }
    connection.rdma_cm_id = record.text("key");
    connection.netns = record.number("netns");
    connection.in_callback = record.number("in_handler") != 0;
    return connection;
}

Connection from_ib_cm(const Record& record) {
    Connection connection = from_either(record);
    connection.layer = "ib_cm";
    connection.ended = record.number("ended") != 0;
    connection.in_callback = record.number("callbacks") != 0;
    return connection;
}

// A wildcard's listener on one device is its owner's business, unless it is in a removal's way.
bool is_quiet_proxy(const Record& rdma) {
    return rdma.has("proxy_of") && rdma.number("removing") == 0;
}

void each_ib_cm_record(const Filter& filter, const std::function<void(const Record&)>& take) {
    std::vector<std::string> query = filter.query();
    query.emplace_back("alone=1");
    each_record("ib_cm/connections", take, query);
}

std::vector<Connection> read_listeners(Filter filter) {
    std::map<std::string, Backlog> backlogs;
    for (const char* file : {"rdma_ucm/backlogs", "ib_ucm/backlogs"}) {
        each_record(file, [&](const Record& record) {
            backlogs[record.text("context")] = {record.number("unread"), record.number("backlog")};
        });
    }

    std::vector<Connection> listeners;
    const auto add = [&](Connection listener, const Record& record) {
        if (const auto found = backlogs.find(record.text("context")); found != backlogs.end()) {
            listener.backlog = found->second;
        }
        listeners.push_back(std::move(listener));
    };

    std::map<std::string, size_t> wildcards; // They come before their proxies.
    const auto add_of_rdma_cm = [&](const Record& rdma) {
        if (!is_quiet_proxy(rdma)) {
            wildcards[rdma.text("key")] = listeners.size();
            add(from_rdma_cm(rdma), rdma);
        } else if (const auto found = wildcards.find(rdma.text("proxy_of"));
                   found != wildcards.end()) {
            Connection& wildcard = listeners[found->second];
            wildcard.shares = std::max(wildcard.shares, rdma.number("shares"));
            wildcard.waiting += rdma.number("waiting");
        }
    };
    filter.states = {"LISTEN"};
    each_record("rdma_cm/connections", add_of_rdma_cm, filter.query());
    each_ib_cm_record(filter, [&](const Record& ib) {
        if (Owner::of_symbol(ib.text("handler")).name != "rdma_cm") {
            add(from_ib_cm(ib), ib);
        }
    });
    std::ranges::stable_sort(listeners, std::greater(), &Connection::age);
    return listeners;
}

} // namespace

void each_connection(const Filter& filter, const Take& take) {
    if (filter.matches_state("LISTEN")) {
        for (const Connection& listener : read_listeners(filter)) {
            if (filter.matches(listener)) {
                take(listener);
            }
        }
    }
    if (filter.states == std::set<std::string>{"LISTEN"}) {
        return;
    }

    const auto offer = [&](const Connection& one) {
        if (one.state != "LISTEN" && filter.matches_state(one.state) && filter.matches(one)) {
            take(one);
        }
    };
    const auto offer_of_rdma_cm = [&](const Record& rdma) {
        if (!is_quiet_proxy(rdma)) {
            offer(from_rdma_cm(rdma));
        }
    };
    each_record("rdma_cm/connections", offer_of_rdma_cm, filter.query());
    each_ib_cm_record(filter, [&](const Record& ib) { offer(from_ib_cm(ib)); });
}

std::vector<Connection> read_connections(const Filter& filter) {
    std::vector<Connection> connections;
    each_connection(filter, [&](const Connection& one) { connections.push_back(one); });
    return connections;
}

} // namespace hawser::inspect
