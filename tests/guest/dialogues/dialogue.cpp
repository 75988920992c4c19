// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "dialogues/dialogue.h"

#include <net/if.h>

#include <fmt/core.h>
#include <linux/rtnetlink.h>

#include <algorithm>

#include "lib/netdev.h"
#include "lib/netlink.h"

namespace hawser::dialogues {
namespace {

// Within this, the kernel has acted on a message, a call or a new address.
constexpr milliseconds moment{40};
// Longer than any wait between the DREQs of a destroyed id, and than timewait.
constexpr milliseconds last_silence{20 * 1000};
// Longer than a connect and a disconnect take with one MRA and every resend.
constexpr milliseconds longest_round{400 * 1000};
constexpr size_t ip_header_size = 36;

std::string summary(Side sender, const Message& message) {
    std::string text =
        fmt::format("{} {}", sender == Side::kernel ? "->" : "<-", label(message.kind()));
    if (message.kind() == Kind::rej) {
        text += fmt::format(" {}", message[peer::rej::reason]);
    } else if (message.kind() == Kind::mra) {
        text += fmt::format(" {}", message[peer::mra::service_timeout]);
    }
    return text;
}

peer::Endpoint host_of(const Slot& slot, bool own_address) {
    return {slot.link.host().mac,
            own_address ? peer::parse_ipv4(slot.spare_ip) : slot.link.host().ip};
}

} // namespace

Dialogue::Dialogue(const Script& script, Slot& slot, Agenda& agenda, Switchboard& board)
    : slot_(slot), own_address_(script.has(Fault::Type::address_gone) && slot.addresses_go),
      scene_{script,
             slot.peer,
             host_of(slot, own_address_),
             slot.port,
             Agenda::Timers(agenda),
             Recorder(agenda),
             [this](Side side, size_t round) { after_round(side, round); }},
      application_(scene_, board), remote_(scene_, [this](const Message& message, size_t round) {
          rounds_by_peer_id_.emplace(message[peer::local_id], round);
          carry(Side::peer, message, round);
      }) {
    // An AH can name only the first 256 GIDs, so no address stays that is not needed.
    if (std::exchange(slot.has_spare_ip, own_address_) != own_address_) {
        set_spare_address(own_address_);
    }
    const auto listen = [this] {
        if (scene_.script.active == Side::peer) {
            application_.listen();
        } else {
            remote_.listen();
        }
    };
    scene_.timers.after(moment + script.listen_delay, listen);
    scene_.timers.after(moment, [this] { begin_round(); });
}

void Dialogue::begin_round() {
    next_round_due_ = false;
    scene_.recorder.begin_round();
    if (scene_.script.active == Side::kernel) {
        application_.connect(round());
    } else {
        remote_.connect(round());
    }
}

void Dialogue::after_round(Side side, size_t ended) {
    const Script& script = scene_.script;
    if (side == script.active && ended == round() && ended + 1 < script.rounds.size() &&
        !std::exchange(next_round_due_, true)) {
        scene_.timers.after(script.rounds.at(ended).pause, [this] { begin_when_clear(); });
    }
}

// The stacks end a round at different times, so the rest of an outage or a delay would differ.
void Dialogue::begin_when_clear() {
    const Time rest =
        std::max({blocked_until_[0], blocked_until_[1], peer_down_until_, in_flight_until_}) +
        moment - scene_.now();
    if (rest <= Time::zero()) {
        begin_round();
    } else if (rest < longest_round) {
        scene_.timers.after(rest, [this] { begin_when_clear(); });
    }
}

bool Dialogue::over() const {
    const Recorder& recorder = scene_.recorder;
    return recorder.rounds() != 0 && absences_ == 0 &&
           (recorder.age(round()) > longest_round ||
            (scene_.timers.idle() && !application_.waiting() && recorder.silence() > last_silence));
}

Transcript Dialogue::finish() {
    application_.record_end();
    remote_.record_end();
    return std::move(scene_.recorder.transcript);
}

size_t Dialogue::round_of(const Message& message) {
    const uint64_t id = message[peer::local_id];
    if (message.kind() == Kind::req) {
        return rounds_by_kernel_id_[id] = message[peer::req::data].at(ip_header_size);
    }
    const uint64_t receiver = message[peer::remote_id];
    const auto& rounds = receiver != 0 ? rounds_by_peer_id_ : rounds_by_kernel_id_;
    const auto known = rounds.find(receiver != 0 ? receiver : id);
    if (known == rounds.end()) {
        throw std::runtime_error(fmt::format("seed {}: the kernel's {} is for no known id",
                                             scene_.script.seed, label(message.kind())));
    }
    return known->second;
}

void Dialogue::from_kernel(const Message& message) {
    const size_t round = round_of(message);
    // Where the address's absence is only simulated, this could not have been sent.
    if (absences_ != 0 && !own_address_) {
        return;
    }
    read_signs(message, round);
    carry(Side::kernel, message, round);
}

void Dialogue::read_signs(const Message& message, size_t round) {
    auto& signs = scene_.recorder.transcript.signs;
    const Kind kind = message.kind();

    if ((kind == Kind::rep || kind == Kind::rej || kind == Kind::drep) &&
        scene_.now() - repeat_arrived_ < moment && application_.calls() == calls_before_repeat_) {
        ++signs[Sign::answered_repeat];
    }
    if (kind == Kind::dreq && application_.since_destroy(round) > Time(moment)) {
        ++signs[Sign::dreq_after_destroy];
    }
    if (kind == Kind::rej) {
        rejected_[round] = scene_.now();
        signs[Sign::stale_rej] += message[peer::rej::reason] == peer::rej::stale_connection &&
                                  scene_.now() - last_arrived_ < moment;
        signs[Sign::orphan_rej] += message[peer::rej::reason] == peer::rej::invalid_id &&
                                   message[peer::rej::subject] != peer::about_req;
    }
    if ((kind == Kind::req || kind == Kind::rep) &&
        arrived_.contains({round, Side::peer, Kind::mra})) {
        ++signs[Sign::resend_after_mra];
    }
}

bool Dialogue::blocked(Side sender) const {
    return scene_.now() < blocked_until_.at(static_cast<size_t>(sender));
}

void Dialogue::carry(Side sender, const Message& message, size_t round) {
    using Type = Fault::Type;

    const Step step{round, sender, message.kind()};
    const auto [began, first] = first_sent_.try_emplace(step, scene_.now());
    if (sender == Side::peer && message.kind() != Kind::mra) {
        peers_first_.try_emplace(round, message);
    }
    if (first) {
        // The peer can act on its own message at once, but on the kernel's only when it arrives.
        trigger(step, Type::outage, sender == Side::peer ? Type::rej : Type::address_gone);
    }
    bool lost = blocked(sender);
    std::vector<Time> delays = {Time::zero()};
    for (const Fault& fault : scene_.script.rounds.at(round).faults) {
        if (fault.sender != sender || fault.kind != message.kind()) {
            continue;
        }
        if (fault.type == Type::loss) {
            lost |= scene_.now() - began->second < fault.length;
        } else if (fault.type == Type::duplicate) {
            delays.emplace_back(fault.length);
        } else if (fault.type == Type::delay && first) {
            delays.front() = fault.length;
        }
    }
    if (lost || delays.front() != Time::zero()) {
        scene_.recorder.note(round, summary(sender, message) + (lost ? " is lost" : " is delayed"));
    }
    if (lost) {
        return;
    }
    for (const Time delay : delays) {
        in_flight_until_ = std::max(in_flight_until_, scene_.now() + delay);
        scene_.timers.after(delay, [=, this] { deliver(sender, message, round); });
    }
}

void Dialogue::deliver(Side sender, const Message& message, size_t round) {
    const bool lost =
        blocked(sender) || (sender == Side::kernel && scene_.now() < peer_down_until_);
    scene_.recorder.note(round, summary(sender, message) + (lost ? " is lost" : ""));
    if (lost) {
        return;
    }
    const Kind kind = message.kind();
    const Step step{round, sender, kind};
    const bool first = ++arrived_[step] == 1;
    if (sender == Side::peer) {
        last_arrived_ = scene_.now();
        if ((kind == Kind::req && !first) || kind == Kind::dreq) {
            repeat_arrived_ = scene_.now();
            calls_before_repeat_ = application_.calls();
        }
        if (kind == Kind::req && rejected_.contains(round) &&
            scene_.now() - rejected_[round] < beat) {
            ++scene_.recorder.transcript.signs[Sign::req_behind_rej];
        }
        scene_.recorder.outcome(round).acknowledged |= kind == Kind::mra;
        const auto bytes = message.bytes();
        slot_.link.send({scene_.peer.endpoint(), scene_.host, 0, {bytes.begin(), bytes.end()}});
        return;
    }
    if (kind == Kind::rej) {
        scene_.recorder.reach(round, &Outcome::told_rejected);
    } else if ((kind == Kind::dreq || kind == Kind::drep) &&
               message[peer::local_id] != Remote::id_before_reboot) {
        scene_.recorder.reach(round, &Outcome::told_closed);
    }
    if (first) {
        trigger(step, Fault::Type::restart, Fault::Type::rej);
    }
    remote_.receive(message, round);
}

void Dialogue::trigger(const Step& step, Fault::Type first, Fault::Type last) {
    const size_t round = std::get<size_t>(step);
    for (const Fault& fault : scene_.script.rounds.at(round).faults) {
        if (step != Step{round, fault.sender, fault.kind} || fault.type < first ||
            fault.type > last) {
            continue;
        }
        // An outage with no lag takes the message itself.
        if (fault.lag.count() == 0 && fault.type < Fault::Type::restart) {
            strike(fault, round);
        } else {
            scene_.timers.after(fault.lag, [this, &fault, round] { strike(fault, round); });
        }
    }
}

void Dialogue::strike(const Fault& fault, size_t of_round) {
    using enum Fault::Type;

    // The next round may be waiting for the channel to clear, and for longer on one stack.
    if (of_round != round() || (next_round_due_ && fault.lag >= beat)) {
        return;
    }
    if (fault.type == mra || fault.type == rej) {
        remote_.interject(fault, of_round);
    } else if (fault.type == stray) {
        if (const auto old = peers_first_.find(of_round - 1); old != peers_first_.end()) {
            deliver(Side::peer, old->second, old->first);
        }
    } else if (fault.type == restart) {
        scene_.recorder.note(of_round, "the peer goes down");
        peer_down_until_ = std::max(peer_down_until_, scene_.now() + fault.length);
        remote_.forget();
    } else if (fault.type == one_way_outage) {
        block(fault.mute, fault.length);
    } else {
        block(Side::kernel, fault.length);
        block(Side::peer, fault.length);
    }
    if (fault.type == address_gone) {
        scene_.recorder.note(of_round, "the address goes");
        if (absences_++ == 0) {
            set_address(false);
        }
        scene_.timers.after(fault.length, [this, of_round] {
            scene_.recorder.note(of_round, "the address returns");
            if (--absences_ == 0) {
                set_address(true);
            }
        });
    }
}

void Dialogue::block(Side sender, Time length) {
    Time& until = blocked_until_.at(static_cast<size_t>(sender));
    until = std::max(until, scene_.now() + length);
}

void Dialogue::set_address(bool present) {
    if (own_address_) {
        set_spare_address(present);
    }
}

void Dialogue::set_spare_address(bool present) const {
    if (present) {
        add_address(tap_name, slot_.spare_ip + "/32");
        return;
    }
    NetlinkRequest request(NETLINK_ROUTE, RTM_DELADDR);
    auto& header = request.add_header<ifaddrmsg>();
    header.ifa_family = AF_INET;
    header.ifa_index = if_nametoindex(tap_name);
    const peer::Ipv4 ip = peer::parse_ipv4(slot_.spare_ip);
    mnl_attr_put(request.message(), IFA_LOCAL, ip.size(), ip.data());
    request.send("delete " + slot_.spare_ip);
}

} // namespace hawser::dialogues
