// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What happens in one dialogue between the kernel and a scripted peer, as a function of a seed.
//
// Two stacks that resend at different times must meet the same script. So nothing is tied to the
// time since the start: each action and fault follows a step of the protocol.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/peer/message.h"

namespace hawser::dialogues {

using std::chrono::milliseconds;
using Time = std::chrono::microseconds;
using peer::Kind;
using peer::Message;

// Every agreed interval and MRA time here is a whole number of beats. A script's own times lie
// between the beats, so that no outcome hangs on which of two timers fires first.
constexpr milliseconds beat{512};
// Longer than any dialogue.
constexpr milliseconds forever{3600 * 1000};

enum class Side : uint8_t { kernel, peer };

// What the application at one end does with a connection.
struct Conduct {
    // `crash` destroys the id unanswered, as a server that is killed; its successor accepts.
    enum class Answer : uint8_t { accept, reject, crash };
    enum class Close : uint8_t { never, disconnect, destroy, disconnect_and_destroy };

    // To the REQ or the REP.
    milliseconds answer_delay{};
    Answer answer = Answer::accept;
    uint16_t reason = peer::rej::consumer;
    // It destroys the id if its own REQ or REP is unanswered for this long.
    std::optional<milliseconds> patience;
    milliseconds hold{};
    Close close = Close::never;
    // Before it answers a DREQ.
    milliseconds drep_delay{};
    // Whether it keeps an id that has ended.
    bool keeps_id = false;
    // Whether it has the QP number of the first round.
    bool reuses_qp = false;
};

// Between disconnect and destroy, for Close::disconnect_and_destroy.
constexpr milliseconds destroy_delay = 2 * beat + milliseconds(170);

struct Fault {
    enum class Type : uint8_t {
        loss,      // of the copies within `length` of the first
        duplicate, // each copy comes again after `length`
        delay,     // of the first copy, by `length`
        // The others begin `lag` after the first copy, and the next four last for `length`.
        outage,
        one_way_outage, // of what `mute` sends
        address_gone,
        restart, // of the peer, which forgets everything
        mra,     // from the peer, with the service timeout `value`
        stray,   // the peer's first message of the round before comes again
        rej,     // from the peer, with the reason `value`
    };

    Type type = Type::loss;
    Side sender = Side::kernel;
    Kind kind = Kind::req;
    milliseconds lag{};
    milliseconds length{};
    Side mute = Side::kernel;
    peer::Subject subject = peer::about_req;
    uint16_t value = 0;
};

// One attempt to connect. The next begins `pause` after this one has ended for the active side.
struct Round {
    Conduct kernel;
    Conduct peer;
    std::vector<Fault> faults;
    milliseconds pause{};
};

struct Script {
    enum class Mra : uint8_t { never, on_repeat, at_once };

    explicit Script(uint32_t number);

    bool has(Fault::Type type) const;
    std::string text() const;

    uint32_t seed;
    Side active = Side::kernel;
    // The passive side has no listener for this long.
    milliseconds listen_delay{};
    // The peer still has a connection to the kernel's first QP, as after the kernel's reboot.
    bool stale_qp = false;
    // When the peer asks for more time, and for how much.
    Mra mra = Mra::on_repeat;
    uint8_t service_timeout = 24;
    // What the peer's REQs ask for.
    uint8_t response_timeout = 20;
    uint8_t retries = 15;
    std::vector<Round> rounds;
};

std::string name(Side side);
// "REQ".
std::string label(Kind kind);

// A timeout's code as a time, rounded as Linux does.
constexpr milliseconds time_of(uint64_t code) {
    return milliseconds(code > 8 ? int64_t{1} << (code - 8) : 1);
}

} // namespace hawser::dialogues
