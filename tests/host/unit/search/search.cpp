// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "search.h"

#include <algorithm>
#include <bitset>
#include <deque>
#include <map>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

namespace hawser::search {
namespace {

// Resends at the agreed interval, of which rdma_cm has 15.
constexpr int healing_rounds = 4;
constexpr int most_deliveries = 200;

bool awaits_rep(const Id& id) {
    return id.state == CM_REQ_SENT || id.state == CM_MRA_REQ_RCVD;
}

bool awaits_rtu(const Id& id) {
    return id.state == CM_REP_SENT || id.state == CM_MRA_REP_RCVD;
}

// Whether the protocol owes this id of the client's a connection. It does not if the server holds
// the id's numbers for an older one, since it cannot know that that is over.
bool must_connect(const State& state, Name client) {
    const Id& id = state.ids[client];
    const auto held_for_older = [&](const Id& other) {
        return other.claimed &&
               (other.peer == client ? other.state == CM_ESTABLISHED : other.peer_qpn == id.qpn);
    };
    if (awaits_rep(id)) {
        return std::none_of(state.ids.begin() + first_server, state.ids.end(), held_for_older);
    }
    const Id& server = state.ids[id.peer];
    const bool has_rep =
        id.state == CM_REP_RCVD || id.state == CM_MRA_REP_SENT || id.state == CM_ESTABLISHED;
    return has_rep && awaits_rtu(server) && server.peer == client;
}

// What was in flight is lost. From now on every message arrives, and every consumer says yes.
void heal(const Rules& rules, const State& start, std::string* log) {
    std::deque<Message> wire;
    World world(
        rules, start, [&](const Message& message) { wire.push_back(message); }, log);
    const auto& ids = world.state.ids;
    std::array<bool, first_server> connected{};
    const auto settle = [&] {
        for (int deliveries = 0; deliveries < most_deliveries; ++deliveries) {
            for (Name name = first_client; name < world.state.next_server; ++name) {
                for (const cm_input answer : {CM_SEND_REP, CM_SEND_RTU, CM_SEND_DREP}) {
                    world.apply(name, answer);
                }
                const Id& id = ids[name];
                if (is_client(name) && id.state == CM_ESTABLISHED &&
                    ids[id.peer].state == CM_ESTABLISHED && ids[id.peer].peer == name) {
                    connected[name] = true;
                }
            }
            if (wire.empty()) {
                return;
            }
            const Message message = wire.front();
            wire.pop_front();
            if (log) {
                world.note("  " + describe(message) + " arrives");
            }
            world.deliver(message, false);
        }
        throw Violation("answers to answers never die down");
    };

    world.note("the channel heals");
    settle();
    for (int round = 0; round < healing_rounds; ++round) {
        for (const Id& id : ids) {
            if (id.timer && id.state != CM_TIMEWAIT) {
                wire.push_back(id.last_mad);
                settle();
            }
        }
    }
    for (Name client = first_client; client < first_server; ++client) {
        if (must_connect(start, client) && !connected[client]) {
            throw Violation(describe(client) + " never connects");
        }
    }

    // The resends run out, and then timewait.
    for (Name name = first_client; name < names; ++name) {
        world.apply(name, CM_TIMEOUT);
        world.apply(name, CM_TIMEOUT);
        if (ids[name].state != CM_DEAD && ids[name].state != CM_ESTABLISHED && !ids[name].over) {
            throw Violation(describe(name) + " never gets a terminal event");
        }
    }
}

const char* verb(cm_input input) {
    static const std::map<cm_input, const char*> verbs = {
        {CM_SEND_REP, "accepts"},       {CM_SEND_RTU, "confirms"},
        {CM_SEND_MRA, "asks for time"}, {CM_SEND_REJ, "rejects"},
        {CM_SEND_DREQ, "disconnects"},  {CM_SEND_DREP, "agrees to disconnect"},
        {CM_END, "is destroyed"},       {CM_END_BUSY, "finds no room"},
        {CM_TIMEOUT, "times out"},      {CM_EVICT, "gives way"},
    };
    return verbs.at(input);
}

struct Move {
    enum : uint8_t { connect, apply, deliver, deliver_early, reboot, reboot_alike, reboot_server };

    uint8_t what = connect;
    // An id, or the number of a message.
    uint8_t subject = 0;
    uint8_t input = 0;
};

// The messages that have been sent, by number.
using Channel = std::bitset<128>;

struct Node {
    bool operator==(const Node&) const = default;

    uint32_t state;
    Channel channel;
};

struct Hash {
    size_t operator()(const Node& node) const {
        return std::hash<Channel>()(node.channel) * 31 + node.state;
    }
};

class Search {
public:
    Search(const Rules& rules, const Scenario& scenario) : rules_(rules), scenario_(scenario) {}

    Result run() {
        size_t at = 0;
        Move move;
        try {
            Channel channel;
            add({number(begin(channel, nullptr)), channel}, 0, move);
            for (; at < visits_.size(); ++at) {
                const Node node = visits_[at].node;
                for (const Move next : moves(node)) {
                    move = next;
                    channel = node.channel;
                    const State state = play(states_[node.state], channel, move, nullptr);
                    add({number(state), channel}, at, move);
                }
            }
        } catch (const Violation&) {
            return {visits_.size(), replay(at, move)};
        }
        return {visits_.size(), std::nullopt};
    }

private:
    struct Visit {
        Node node;
        size_t parent;
        Move move;
    };

    void add(const Node& node, size_t parent, Move move) {
        if (seen_.insert(node).second) {
            visits_.push_back({node, parent, move});
        }
    }

    // Healing does not depend on the channel, so it is tried as a state gets its number.
    uint32_t number(const State& state) {
        static_assert(std::has_unique_object_representations_v<State>);
        const auto bytes = [](const State& of) {
            return std::string_view(reinterpret_cast<const char*>(&of), sizeof(of));
        };
        if (const auto found = numbers_.find(bytes(state)); found != numbers_.end()) {
            return found->second;
        }
        heal(rules_, state, nullptr);
        const auto fresh = static_cast<uint32_t>(states_.size());
        numbers_.emplace(bytes(states_.emplace_back(state)), fresh);
        return fresh;
    }

    std::function<void(const Message&)> into(Channel& channel) {
        return [this, &channel](const Message& message) {
            const auto index = std::ranges::find(messages_, message) - messages_.begin();
            if (index == std::ssize(messages_)) {
                messages_.push_back(message);
            }
            channel.set(index);
        };
    }

    State begin(Channel& channel, std::string* log) {
        World world(rules_, {}, into(channel), log);
        world.note("the client connects");
        world.connect();
        if (scenario_.connected) {
            const auto& ids = world.state.ids;
            world.deliver(ids[first_client].last_mad, false);
            world.apply(first_server, CM_SEND_REP);
            world.deliver(ids[first_server].last_mad, false);
            world.apply(first_client, CM_SEND_RTU);
            world.deliver(ids[first_client].last_mad, false);
            channel.reset();
        }
        return world.state;
    }

    std::vector<Move> moves(const Node& node) const {
        const State& state = states_[node.state];
        std::vector<Move> all;
        const bool client_is_idle = state.restarts && !state.ids[first_client].live();
        if (state.next_client < first_server && (scenario_.connected || client_is_idle)) {
            all.push_back({Move::connect});
        }
        for (Name name = first_client; name < state.next_server; ++name) {
            for (const cm_input input : scenario_.inputs) {
                if (rules_.lookup(static_cast<cm_state>(state.ids[name].state), input).valid) {
                    all.push_back({Move::apply, name, static_cast<uint8_t>(input)});
                }
            }
        }
        for (size_t number = 0; number < messages_.size(); ++number) {
            const auto index = static_cast<uint8_t>(number);
            if (node.channel[index]) {
                all.push_back({Move::deliver, index});
            }
            if (node.channel[index] && messages_[index].kind == Kind::req) {
                all.push_back({Move::deliver_early, index});
            }
        }
        if (state.restarts < scenario_.restarts) {
            all.insert(all.end(), {{Move::reboot}, {Move::reboot_alike}, {Move::reboot_server}});
        }
        return all;
    }

    std::string narrate(Move move) const {
        switch (move.what) {
        case Move::connect:
            return "the client connects";
        case Move::apply:
            return describe(move.subject) + " " + verb(static_cast<cm_input>(move.input));
        case Move::deliver:
            return describe(messages_[move.subject]) + " arrives";
        case Move::deliver_early:
            return describe(messages_[move.subject]) + " arrives early";
        case Move::reboot:
            return "the client restarts";
        case Move::reboot_alike:
            return "the client restarts, and will repeat its ids";
        default:
            return "the server restarts";
        }
    }

    State play(const State& from, Channel& channel, Move move, std::string* log) {
        World world(rules_, from, into(channel), log);
        if (log) {
            world.note(narrate(move));
        }
        if (move.what == Move::connect) {
            world.connect();
        } else if (move.what == Move::apply) {
            world.apply(move.subject, static_cast<cm_input>(move.input));
        } else if (move.what == Move::deliver || move.what == Move::deliver_early) {
            world.deliver(Message(messages_[move.subject]), move.what == Move::deliver_early);
        } else {
            world.restart(move.what != Move::reboot_server, move.what == Move::reboot_alike);
        }
        // One request too many is dropped, as by a full backlog.
        if (world.state.next_server > first_server + scenario_.requests) {
            return from;
        }
        prune(world.state, channel);
        return world.state;
    }

    // Only a DREQ is answered on behalf of an id that has gone for good.
    void prune(const State& state, Channel& channel) const {
        const bool may_return = state.restarts < scenario_.restarts;
        for (size_t index = 0; index < messages_.size(); ++index) {
            const Message& message = messages_[index];
            const bool gone = is_client(message.to) ? message.to < state.next_client && !may_return
                                                    : message.to < state.next_server;
            if (message.to && gone && state.ids[message.to].state == CM_DEAD &&
                message.kind != Kind::dreq) {
                channel.reset(index);
            }
        }
    }

    std::string replay(size_t at, Move last) {
        std::deque<Move> path;
        if (!visits_.empty()) {
            path.push_back(last);
        }
        for (; at != 0; at = visits_[at].parent) {
            path.push_front(visits_[at].move);
        }
        std::string log;
        try {
            Channel channel;
            State state = begin(channel, &log);
            for (const Move move : path) {
                state = play(state, channel, move, &log);
            }
            heal(rules_, state, &log);
        } catch (const Violation& violation) {
            return log + violation.what() + "\n";
        }
        throw std::logic_error("a violation did not recur:\n" + log);
    }

    const Rules& rules_;
    const Scenario& scenario_;
    std::vector<Message> messages_;
    std::deque<State> states_;
    std::unordered_map<std::string_view, uint32_t> numbers_;
    std::unordered_set<Node, Hash> seen_;
    std::vector<Visit> visits_;
};

} // namespace

Result explore(const Rules& rules, const Scenario& scenario) {
    return Search(rules, scenario).run();
}

} // namespace hawser::search
