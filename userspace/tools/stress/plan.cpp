// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "tools/stress/random.h"

namespace hawser::stress {
namespace {

using enum Action;
using enum Side;

constexpr Script keep_script{keep, client, State::established};

constexpr auto rdma_stalls = std::to_array<Script>({
    {stall, client, State::bound},
    {stall, client, State::addr_resolved},
    {stall, client, State::route_resolved},
    {stall, server, State::requested},
    {stall, client, State::responded},
    {stall, server, State::disconnected},
});

constexpr auto rdma_endings = std::to_array<Script>({
    {reject, server, State::requested},
    {disconnect, client, State::established},
    {disconnect, server, State::established},
    {destroy, client, State::resolving_addr},
    {destroy, client, State::resolving_route},
    {destroy, client, State::connecting},
    {destroy, client, State::established},
    {destroy, client, State::disconnecting},
    {destroy, server, State::requested},
    {destroy, server, State::accepting},
    {destroy, server, State::established},
});

// iWARP cannot rest within a handshake, which times out in the adapter. And iw_cm makes the destroy
// of a connecting id wait for the answer, which may have to come from the same worker.
constexpr auto iwarp_stalls = std::to_array<Script>({
    {stall, client, State::bound},
    {stall, client, State::addr_resolved},
    {stall, client, State::route_resolved},
});

constexpr auto iwarp_endings = std::to_array<Script>({
    {reject, server, State::requested},
    {disconnect, client, State::established},
    {disconnect, server, State::established},
    {destroy, client, State::resolving_addr},
    {destroy, client, State::resolving_route},
    {destroy, client, State::established},
    {destroy, client, State::disconnecting},
    {destroy, server, State::requested},
    {destroy, server, State::established},
});

constexpr auto ib_stalls = std::to_array<Script>({
    {stall, client, State::idle},
    {stall, server, State::requested},
    {stall, client, State::responded},
    {stall, server, State::disconnected},
});

constexpr auto ib_endings = std::to_array<Script>({
    {reject, server, State::requested},
    {reject, client, State::responded},
    {disconnect, client, State::established},
    {disconnect, server, State::established},
    {destroy, client, State::connecting},
    {destroy, client, State::responded},
    {destroy, client, State::established},
    {destroy, client, State::disconnecting},
    {destroy, server, State::requested},
    {destroy, server, State::accepting},
    {destroy, server, State::established},
    {destroy, server, State::disconnected},
});

using Scripts = std::span<const Script>;

Scripts stall_scripts(Api api) {
    if (layout().iwarp) {
        return iwarp_stalls;
    }
    return api == Api::rdma_ucm ? Scripts(rdma_stalls) : Scripts(ib_stalls);
}

Scripts fleeting_scripts(Api api) {
    if (layout().iwarp) {
        return iwarp_endings;
    }
    return api == Api::rdma_ucm ? Scripts(rdma_endings) : Scripts(ib_endings);
}

constexpr unsigned longest_delay_ms = 20;
constexpr std::string_view magic = "hawser";

// Keeps the streams of the four kinds of plan, of the APIs and of the ranks apart.
enum class Kind : uint8_t { lasting, stalled, bystander, fleeting };

// Counts round the ranks from this one, which it leaves out unless it is alone.
uint16_t other_rank(size_t index) {
    const size_t ranks = layout().seats.size();
    return (layout().rank + 1 + index % std::max<size_t>(ranks - 1, 1)) % ranks;
}

Host second_host() {
    return layout().named() ? Host::target_first : Host::target_second;
}

Plan draw(const Planner& planner, Kind kind, uint64_t index) {
    const uint64_t stream = uint64_t{layout().rank} << 16 |
                            static_cast<uint64_t>(planner.api) << 8 | static_cast<uint64_t>(kind);
    Random random{planner.seed, planner.cycle, planner.worker, stream, index};
    Plan plan{};
    plan.token = random.next();
    plan.cycle = planner.cycle;
    plan.destination.worker = random.below(planner.workers);
    plan.destination.host = random.one_in(2) ? Host::target_first : second_host();
    plan.destination.wildcard = random.one_in(3);
    plan.script = keep_script;
    // Once a named device has lost its routes, an unbound id could resolve through another device.
    plan.binds_first = random.one_in(8) || layout().named();
    plan.keeps_ended = random.one_in(3);
    plan.quick_to_go = random.one_in(4);
    if (kind == Kind::fleeting) {
        const Scripts scripts = fleeting_scripts(planner.api);
        plan.script = scripts[random.below(scripts.size())];
        plan.delay_ms = random.one_in(2) ? 0 : 1 + random.below(longest_delay_ms);
        if (layout().iwarp && plan.script.stage < State::connecting) {
            plan.delay_ms = 0; // Else the destroy could fall within the handshake.
        }
    }
    plan.asks_for_time = planner.api == Api::ib_ucm && random.one_in(4);
    plan.destination.rank = other_rank(random.next());
    return plan;
}

uint8_t next_worker(const Planner& planner) {
    return (planner.worker + 1) % planner.workers;
}

bool among(Scripts scripts, const Script& script) {
    return std::find(scripts.begin(), scripts.end(), script) != scripts.end();
}

// Calls `field` on each member in wire order.
template <typename AnyPlan, typename Field> void each_field(AnyPlan& plan, Field field) {
    field(plan.token);
    field(plan.cycle);
    field(plan.destination.worker);
    field(plan.destination.host);
    field(plan.destination.wildcard);
    field(plan.script.action);
    field(plan.script.actor);
    field(plan.script.stage);
    field(plan.delay_ms);
    field(plan.binds_first);
    field(plan.keeps_ended);
    field(plan.quick_to_go);
    field(plan.asks_for_time);
    field(plan.destination.rank);
}

} // namespace

bool Plan::client_hangs_up() const {
    // A REJ that overtakes the REP is dropped, like a lost one. So when the server is destroyed
    // while accepting, an established client cannot count on hearing of it.
    return script.stage == State::disconnecting || script.stage == State::disconnected ||
           script.stage == State::accepting;
}

uint64_t Plan::service_id() const {
    return stress::service_id(destination.address().port(),
                              destination.wildcard ? static_cast<uint16_t>(token)
                                                   : static_cast<uint16_t>(destination.host));
}

State Plan::client_rest() const {
    if (script.actor == client) {
        return script.stage;
    }
    return script.stage == State::requested ? State::connecting : State::disconnecting;
}

Circumstances Plan::circumstances(Side side, bool removing) const {
    const bool actor_leaves = script.action != keep && script.action != stall;
    return {
        .removing = removing && destination.on_target(),
        .peer_leaves =
            (actor_leaves && script.actor != side) || (side == server && client_hangs_up()),
        .peer_accepts = script.stage != State::requested,
        .iwarp = layout().iwarp && destination.on_target(),
    };
}

std::string Plan::describe() const {
    constexpr std::array actions = {"keep", "stall", "reject", "disconnect", "destroy"};
    return fmt::format("{:016x} to {} ({}: {} at {})", token, destination.address().to_string(),
                       script.actor == client ? "client" : "server",
                       actions.at(static_cast<size_t>(script.action)), name(script.stage));
}

std::string Plan::encode() const {
    std::string data(magic);
    each_field(*this, [&](auto value) {
        for (size_t byte = 0; byte < sizeof(value); byte++) {
            data += static_cast<char>(static_cast<uint64_t>(value) >> (8 * byte));
        }
    });
    return data;
}

std::optional<Plan> Plan::decode(std::string_view data) {
    Plan plan{};
    size_t offset = magic.size();
    each_field(plan, [&]<typename Field>(Field& field) {
        uint64_t value = 0;
        for (size_t byte = 0; byte < sizeof(Field) && offset < data.size(); byte++) {
            value |= uint64_t{static_cast<uint8_t>(data[offset++])} << (8 * byte);
        }
        field = static_cast<Field>(value);
    });
    const bool known_script = plan.script == keep_script || among(rdma_stalls, plan.script) ||
                              among(rdma_endings, plan.script) || among(ib_stalls, plan.script) ||
                              among(ib_endings, plan.script);
    if (!data.starts_with(plan.encode()) || !known_script ||
        plan.destination.worker >= most_workers || plan.destination.host > Host::spare ||
        plan.destination.rank >= layout().seats.size()) {
        return std::nullopt;
    }
    return plan;
}

std::vector<Plan> Planner::lasting(unsigned total) const {
    std::vector<Destination> tour = {
        {next_worker(*this), Host::target_first, true, other_rank(0)},
        {next_worker(*this), Host::target_first, false, other_rank(0)},
        {next_worker(*this), second_host(), false, other_rank(0)},
    };
    for (size_t index = 1; index + 1 < layout().seats.size(); index++) {
        tour.push_back({next_worker(*this), Host::target_first, false, other_rank(index)});
    }
    const size_t share = total / workers + (worker < total % workers ? 1 : 0);
    std::vector<Plan> plans;
    for (size_t index = 0; index < std::max(share, tour.size()); index++) {
        plans.push_back(draw(*this, Kind::lasting, index));
        if (index < tour.size()) {
            plans.back().destination = tour.at(index);
        }
    }
    return plans;
}

std::vector<Plan> Planner::stalls() const {
    std::vector<Plan> plans;
    const Scripts scripts = stall_scripts(api);
    for (size_t index = worker; index < scripts.size(); index += workers) {
        Plan& plan = plans.emplace_back(draw(*this, Kind::stalled, index));
        plan.script = scripts[index];
        plan.binds_first = plan.binds_first || plan.script.stage == State::bound;
    }
    return plans;
}

std::vector<Plan> Planner::bystanders() const {
    std::vector<Plan> plans;
    for (const bool wildcard : {true, false}) {
        Plan& plan = plans.emplace_back(draw(*this, Kind::bystander, plans.size()));
        plan.destination = {next_worker(*this), Host::spare, wildcard};
    }
    return plans;
}

Plan Planner::fleeting(uint64_t index) const {
    return draw(*this, Kind::fleeting, index);
}

} // namespace hawser::stress
