// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// One script as it runs: the two ends, the faulty network between them, and the order of rounds.
#pragma once

#include <array>
#include <map>
#include <tuple>

#include "dialogues/application.h"
#include "dialogues/remote.h"

namespace hawser::dialogues {

constexpr const char* tap_name = "tap_dialogues";

// Where a dialogue runs. No two that run at once have the same peer, port or spare address.
struct Slot {
    peer::Link& link;
    const peer::Peer& peer;
    uint16_t port;
    // For a script in which the kernel's address goes.
    std::string spare_ip;
    // If false, an outage stands in for that.
    bool addresses_go;
    // It stays until the next dialogue, for the last messages.
    bool has_spare_ip = false;
};

class Dialogue {
public:
    Dialogue(const Script& script, Slot& slot, Agenda& agenda, Switchboard& board);
    Dialogue(const Dialogue&) = delete;
    Dialogue& operator=(const Dialogue&) = delete;

    void from_kernel(const Message& message);

    // Whether all has been said, or the time is up.
    bool over() const;
    // Call it once, before the dialogue is destroyed.
    Transcript finish();

private:
    using Step = std::tuple<size_t, Side, Kind>;

    size_t round() const { return scene_.recorder.rounds() - 1; }
    void begin_round();
    void after_round(Side side, size_t round);
    void begin_when_clear();

    size_t round_of(const Message& message);
    void read_signs(const Message& message, size_t round);
    void carry(Side sender, const Message& message, size_t round);
    void deliver(Side sender, const Message& message, size_t round);
    bool blocked(Side sender) const;

    // Starts the faults of the given types that follow this step.
    void trigger(const Step& step, Fault::Type first, Fault::Type last);
    void strike(const Fault& fault, size_t round);
    void block(Side sender, Time length);
    void set_address(bool present);
    void set_spare_address(bool present) const;

    const Slot& slot_;
    bool own_address_;
    Scene scene_;
    Application application_;
    Remote remote_;

    bool next_round_due_ = false;
    std::map<Step, Time> first_sent_;
    std::map<Step, uint32_t> arrived_;
    std::map<uint64_t, size_t> rounds_by_kernel_id_;
    std::map<uint64_t, size_t> rounds_by_peer_id_;
    // By sender.
    std::array<Time, 2> blocked_until_{};
    Time peer_down_until_{};
    Time in_flight_until_{};
    // By round.
    std::map<size_t, Message> peers_first_;
    uint32_t absences_ = 0;
    // For the signs.
    Time last_arrived_{};
    Time repeat_arrived_{};
    std::map<size_t, Time> rejected_;
    size_t calls_before_repeat_ = 0;
};

} // namespace hawser::dialogues
