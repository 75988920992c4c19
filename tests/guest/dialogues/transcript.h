// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What happened when one stack played one script.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dialogues/agenda.h"

namespace hawser::dialogues {

// Things that the kernel did, by which a difference is traced to a deviation.
enum class Sign : uint8_t {
    answered_repeat,    // it answered a repeated REQ, or a DREQ, with no call and no MRA
    dreq_after_destroy, // it sent a DREQ long after the id was destroyed
    stale_rej,          // it rejected a message as stale, without holding it first
    orphan_rej,         // it rejected a REP or an MRA for an id that it does not have
    req_behind_rej,     // a copy of a REQ reached it just after it had rejected that
    resend_after_mra,   // it resent a message for which it had had an MRA
};

// Of one round. Times count from its start, and are those of the first occasion.
struct Outcome {
    // The start itself, from that of the dialogue.
    Time began{};
    std::optional<Time> kernel_connected;
    std::optional<Time> peer_connected;
    // A REJ from the kernel reached the peer.
    std::optional<Time> told_rejected;
    // A DREQ or a DREP did.
    std::optional<Time> told_closed;
    // An id of the kernel's failed for want of an answer.
    std::optional<Time> timed_out;
    // When each of the peer's ids began and ended.
    std::vector<std::pair<Time, Time>> peer_lives;
    // An MRA reached the kernel.
    bool acknowledged = false;
    bool kernel_stays = false;
    bool peer_stays = false;
    // For each of an end's ids, its events and failed calls.
    std::vector<std::string> kernel_ids;
    std::vector<std::string> peer_ids;

    bool peer_holds(Time time) const;
    bool connected() const { return kernel_connected && peer_connected; }
    bool stays_connected() const { return kernel_stays && peer_stays; }
};

struct Transcript {
    struct Line {
        Time at;
        size_t round;
        std::string text;
    };

    size_t count(Sign sign) const { return signs.contains(sign) ? signs.at(sign) : 0; }
    std::string text() const;

    std::vector<Line> lines;
    // Those that began.
    std::vector<Outcome> rounds;
    std::map<Sign, size_t> signs;
    // When the peer let go of the connection that it had from before the dialogue.
    std::optional<Time> old_id_ended;
};

// Writes a transcript as things happen.
class Recorder {
public:
    explicit Recorder(const Agenda& agenda) : agenda_(agenda) {}

    void begin_round();
    size_t rounds() const { return transcript.rounds.size(); }
    Outcome& outcome(size_t round) { return transcript.rounds.at(round); }
    Time age(size_t round) const;
    // Since the last line.
    Time silence() const;

    void note(size_t round, std::string text);
    void reach(size_t round, std::optional<Time> Outcome::*milestone);

    Transcript transcript;

private:
    const Agenda& agenda_;
    // When the first round began.
    Time start_{};
};

} // namespace hawser::dialogues
