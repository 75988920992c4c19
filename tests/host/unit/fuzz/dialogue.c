// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Two ids and one connection, over a network that loses, repeats and reorders as the input says.
//
// Neither consumer refuses, and neither side runs out of resends. So once the network mends, the
// two must connect, and then disconnect, with one event for each transition.
#include "model.h"

enum { ACTIVE, PASSIVE, MOST_PACKETS = 16, MOST_DELIVERIES = 200, ROUNDS = 4 };

struct end {
    struct model id;
    unsigned events[CM_INPUTS];
    unsigned laps_sent;
    unsigned lap_seen;
};

struct packet {
    int to;
    enum cm_input message;
    unsigned lap; // Tells one LAP from the next.
};

struct world {
    struct end ends[2];
    struct packet packets[MOST_PACKETS];
    size_t in_flight;
    bool disconnecting;
};

// A path through a table is no new code to libFuzzer, so it is told of each pair of states.
__attribute__((section("__libfuzzer_extra_counters"))) static u8 visits[CM_STATES][CM_STATES];

static void put(struct world* world, struct packet packet) {
    if (world->in_flight < MOST_PACKETS) {
        world->packets[world->in_flight++] = packet;
    }
}

static struct packet take(struct world* world, size_t index) {
    const struct packet packet = world->packets[index];
    world->packets[index] = world->packets[--world->in_flight];
    return packet;
}

static void transmit(struct world* world, int from, enum cm_input message) {
    put(world, (struct packet){!from, message, world->ends[from].laps_sent});
}

static bool step(struct world* world, int side, enum cm_input input) {
    struct end* end = &world->ends[side];
    if (!allows(&end->id, input)) {
        return false;
    }
    const unsigned todo = apply(&end->id, input);
    end->laps_sent += input == CM_SEND_LAP;
    world->disconnecting |= input == CM_SEND_DREQ;
    if (todo & (CM_SEND | CM_AWAIT | CM_REPEAT)) {
        transmit(world, side, end->id.last_mad);
    }
    if (todo & CM_REPEAT_RTU) {
        transmit(world, side, CM_RX_RTU);
    }
    end->events[input] += !!(todo & CM_NOTIFY);
    ((volatile u8*)visits[world->ends[ACTIVE].id.state])[world->ends[PASSIVE].id.state] = 1;
    return true;
}

static void deliver(struct world* world, struct packet packet) {
    struct end* end = &world->ends[packet.to];
    enum cm_input input = packet.message;
    if (input == CM_RX_REQ && end->events[CM_RX_REQ]) {
        input = CM_RX_REQUEST_AGAIN;
    } else if (input == CM_RX_LAP && (end->id.proposed_av || end->lap_seen == packet.lap)) {
        input = CM_RX_LAP_AGAIN;
    }
    if (step(world, packet.to, input) && input == CM_RX_LAP) {
        end->lap_seen = packet.lap;
    }
}

// Only timewait and a LAP ever run out. Two LAPs that cross have no other way to end.
static void expire(struct world* world, int side, bool give_up) {
    const struct model* id = &world->ends[side].id;
    if (id->state == CM_TIMEWAIT || (give_up && id->proposed_av)) {
        step(world, side, CM_TIMEOUT);
    } else if (id->timer) {
        transmit(world, side, id->last_mad);
    }
}

static void play(struct world* world, u8 move) {
    static const enum cm_input calls[] = {CM_SEND_REP,  CM_SEND_RTU,  CM_SEND_MRA, CM_DEFER_MRA,
                                          CM_SEND_DREQ, CM_SEND_DREP, CM_SEND_LAP, CM_SEND_APR,
                                          CM_MIGRATE,   CM_ESTABLISH};
    const unsigned kind = move % 8, argument = move / 8;
    const int side = argument % 2;
    if (kind < 3) {
        const enum cm_input call = calls[argument / 2 % (sizeof(calls) / sizeof(calls[0]))];
        // Data can overtake the RTU, but only once that has been sent.
        if (call != CM_ESTABLISH || world->ends[ACTIVE].id.state >= CM_ESTABLISHED) {
            step(world, side, call);
        }
    } else if (kind == 3) {
        expire(world, side, argument & 2);
    } else if (world->in_flight && kind < 6) {
        deliver(world, take(world, argument % world->in_flight));
    } else if (world->in_flight && kind == 6) {
        take(world, argument % world->in_flight);
    } else if (world->in_flight) {
        put(world, world->packets[argument % world->in_flight]);
    }
}

// Every packet arrives and every consumer answers. Answers to answers must die down.
static void mend(struct world* world) {
    static const enum cm_input answers[] = {CM_SEND_REP, CM_SEND_RTU, CM_SEND_APR, CM_SEND_DREP};
    for (int round = 0; round < ROUNDS; round++) {
        for (int side = ACTIVE; side <= PASSIVE; side++) {
            for (size_t i = 0; i < sizeof(answers) / sizeof(answers[0]); i++) {
                step(world, side, answers[i]);
            }
            expire(world, side, true);
            for (int deliveries = 0; world->in_flight; deliveries++) {
                REQUIRE(deliveries < MOST_DELIVERIES);
                deliver(world, take(world, 0));
            }
        }
    }
}

static bool at_rest_and_connected(const struct end* end) {
    return end->id.state == CM_ESTABLISHED || end->id.state == CM_LAP_IDLE;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    struct world world = {.ends = {{NEW_MODEL}, {NEW_MODEL}}};
    const struct end *active = &world.ends[ACTIVE], *passive = &world.ends[PASSIVE];
    step(&world, ACTIVE, CM_SEND_REQ);
    for (size_t i = 0; i < size; i++) {
        play(&world, data[i]);
    }

    mend(&world);
    const bool undisturbed = !world.disconnecting;
    if (undisturbed) {
        REQUIRE(at_rest_and_connected(active) && at_rest_and_connected(passive));
        REQUIRE(step(&world, size % 2, CM_SEND_DREQ));
        mend(&world);
    }

    // A DREQ can take the place of a lost RTU.
    const unsigned established = passive->events[CM_RX_RTU] + passive->events[CM_ESTABLISH];
    REQUIRE(established == 1 || (established == 0 && !undisturbed));
    REQUIRE(passive->events[CM_RX_REQ] == 1 && active->events[CM_RX_REP] == 1);
    for (const struct end* end = active; end <= passive; end++) {
        const unsigned dreqs = end->events[CM_RX_DREQ], dreps = end->events[CM_RX_DREP];
        REQUIRE(dreqs <= 1 && dreps <= 1 && dreqs + dreps >= 1);
        REQUIRE(end->id.state == CM_IDLE);
    }
    return 0;
}
