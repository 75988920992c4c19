// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "dialogues/script.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "tools/stress/random.h"

namespace hawser::dialogues {
namespace {

using Type = Fault::Type;

// The specification defines the reasons from 1 to this one.
constexpr uint16_t last_reason = 35;

class Dice : public stress::Random {
public:
    using Random::Random;

    template <typename T> T pick(std::initializer_list<T> choices) {
        return choices.begin()[below(choices.size())];
    }
    Side side() { return one_in(2) ? Side::kernel : Side::peer; }
    uint8_t service_timeout() { return pick<uint8_t>({17, 20, 22, 24, 24}); }
    // Any, but more often those that a connection manager treats in a way of their own.
    uint16_t reason() {
        return one_in(2) ? static_cast<uint16_t>(1 + below(last_reason))
                         : pick<uint16_t>({peer::rej::timeout, peer::rej::invalid_service,
                                           peer::rej::stale_connection, peer::rej::consumer});
    }
    // From before the first early resend to after the fourth agreed one.
    milliseconds wait() { return pick({0, 1, 1, 3, 6, 11, 40}) * beat + milliseconds(170); }
    milliseconds wait_one_in(uint64_t odds) { return one_in(odds) ? wait() : milliseconds(0); }
    // Up to a few resends, anywhere in their series, or around its end.
    milliseconds outage() {
        const uint64_t beats = pick({below(4), below(24), below(160), 120 + below(70)});
        return static_cast<int>(beats) * beat + beat / 2;
    }
};

Side other(Side side) {
    return side == Side::kernel ? Side::peer : Side::kernel;
}

Conduct draw_conduct(Dice& dice, Side side) {
    using Answer = Conduct::Answer;
    using Close = Conduct::Close;

    Conduct conduct;
    conduct.answer_delay = dice.wait_one_in(3);
    if (dice.one_in(8)) {
        conduct.answer = side == Side::kernel && dice.one_in(2) ? Answer::crash : Answer::reject;
        // rdma_ucm lets an application give only these two.
        conduct.reason = side == Side::peer
                             ? dice.reason()
                             : dice.pick<uint16_t>({peer::rej::consumer, last_reason});
    }
    if (dice.one_in(8)) {
        conduct.patience = dice.wait() + milliseconds(280);
    }
    conduct.close =
        dice.pick({Close::never, Close::never, Close::never, Close::never, Close::disconnect,
                   Close::disconnect, Close::destroy, Close::disconnect_and_destroy});
    // The two ends close at once, or well apart.
    conduct.hold = dice.wait_one_in(2);
    if (side == Side::peer && conduct.hold.count() != 0) {
        conduct.hold += milliseconds(60);
    }
    conduct.drep_delay = dice.wait_one_in(4);
    conduct.keeps_id = dice.one_in(3);
    conduct.reuses_qp = !dice.one_in(3);
    return conduct;
}

// Chooses a message that the round is likely to have.
void draw_step(Dice& dice, Side active, const Round& round, Fault& fault) {
    const auto closes = [&](Side side) {
        return (side == Side::kernel ? round.kernel : round.peer).close != Conduct::Close::never;
    };
    Side closer = dice.side();
    closer = closes(closer) ? closer : other(closer);
    fault.kind = dice.pick({Kind::req, Kind::req, Kind::rep, Kind::rep, Kind::rtu, Kind::rej});
    if (closes(closer) && dice.one_in(3)) {
        fault.kind = dice.pick({Kind::dreq, Kind::dreq, Kind::drep});
    }
    // Nothing else may follow an MRA, since only an early resend may have drawn it.
    if (fault.type <= Type::delay && dice.one_in(10)) {
        fault.kind = Kind::mra;
    }
    switch (fault.kind) {
    case Kind::req:
    case Kind::rtu:
        fault.sender = active;
        break;
    case Kind::rep:
        fault.sender = other(active);
        break;
    case Kind::dreq:
        fault.sender = closer;
        break;
    case Kind::drep:
        fault.sender = other(closer);
        break;
    default:
        fault.sender = dice.side();
    }
}

Fault draw_fault(Dice& dice, Side active, const Round& round) {
    Fault fault;
    fault.type =
        dice.pick({Type::loss, Type::loss, Type::loss, Type::loss, Type::duplicate, Type::duplicate,
                   Type::delay, Type::delay, Type::outage, Type::outage, Type::one_way_outage,
                   Type::address_gone, Type::restart, Type::mra, Type::stray, Type::rej});
    draw_step(dice, active, round, fault);
    fault.lag = milliseconds(dice.pick({0, 50}));
    fault.mute = dice.side();
    fault.subject = dice.pick({peer::about_req, peer::about_rep, peer::about_other});
    switch (fault.type) {
    case Type::loss:
        // By time and not by count, which would favour the stack that sends more copies.
        fault.length = dice.one_in(2) ? milliseconds(90)
                                      : dice.pick({0, 2, 10, 19, 38, 130}) * beat + beat / 2;
        break;
    case Type::duplicate:
    case Type::delay:
        fault.length = dice.one_in(3) ? milliseconds(20) : dice.wait() + milliseconds(140);
        break;
    case Type::restart:
        fault.lag += dice.pick({0, 0, 2, 12}) * beat;
        fault.length = dice.one_in(4) ? forever : dice.outage();
        break;
    case Type::mra:
        fault.value = dice.service_timeout();
        break;
    case Type::stray:
        fault.lag += dice.pick({0, 0, 2}) * beat;
        break;
    case Type::rej:
        fault.value = dice.reason();
        break;
    default:
        fault.length = dice.outage();
    }
    return fault;
}

std::string describe(const Conduct& conduct) {
    static constexpr std::array answers = {"accepts", "rejects", "crashes once"};
    static constexpr std::array closes = {"", "disconnects", "destroys",
                                          "disconnects and destroys"};
    std::string text =
        fmt::format("{} after {} ms", answers.at(static_cast<size_t>(conduct.answer)),
                    conduct.answer_delay.count());
    if (conduct.patience) {
        text += fmt::format(", waits for {} ms", conduct.patience->count());
    }
    if (conduct.close != Conduct::Close::never) {
        text += fmt::format(", {} after {} ms", closes.at(static_cast<size_t>(conduct.close)),
                            conduct.hold.count());
    }
    return text + fmt::format(", answers a DREQ after {} ms{}{}", conduct.drep_delay.count(),
                              conduct.keeps_id ? ", keeps its id" : "",
                              conduct.reuses_qp ? ", has the first QP" : "");
}

std::string describe(const Fault& fault) {
    const std::string step = fmt::format("the {}'s {}", name(fault.sender), label(fault.kind));
    const std::string when = fmt::format("{} ms after {}", fault.lag.count(), step);
    const auto length = fault.length.count();
    switch (fault.type) {
    case Type::loss:
        return fmt::format("{} is lost for {} ms", step, length);
    case Type::duplicate:
        return fmt::format("{} comes again after {} ms", step, length);
    case Type::delay:
        return fmt::format("{} is delayed by {} ms", step, length);
    case Type::outage:
        return fmt::format("{}, an outage of {} ms", when, length);
    case Type::one_way_outage:
        return fmt::format("{}, the {} is mute for {} ms", when, name(fault.mute), length);
    case Type::address_gone:
        return fmt::format("{}, the kernel's address goes for {} ms", when, length);
    case Type::restart:
        return fmt::format("{}, the peer restarts in {} ms", when, length);
    case Type::mra:
        return fmt::format("{}, the peer sends an MRA of {}", when, fault.value);
    case Type::stray:
        return when + ", the peer's first message of the round before comes again";
    case Type::rej:
        return fmt::format("{}, the peer sends REJ {}", when, fault.value);
    }
    return {};
}

} // namespace

std::string name(Side side) {
    return side == Side::kernel ? "kernel" : "peer";
}

std::string label(Kind kind) {
    std::string text = peer::name(kind);
    std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::toupper(c); });
    return text;
}

Script::Script(uint32_t number) : seed(number) {
    Dice dice{seed};
    active = dice.side();
    listen_delay = dice.one_in(12) ? dice.wait() + milliseconds(200) : milliseconds(0);
    stale_qp = dice.one_in(10);
    mra = dice.pick({Mra::never, Mra::on_repeat, Mra::on_repeat, Mra::on_repeat, Mra::at_once});
    service_timeout = dice.service_timeout();
    response_timeout = dice.pick<uint8_t>({17, 18, 20, 20, 20, 21});
    retries = dice.pick<uint8_t>({0, 1, 3, 7, 15, 15, 15, 15});

    rounds.resize(dice.pick<size_t>({1, 1, 1, 2, 2, 3}));
    for (Round& round : rounds) {
        round.kernel = draw_conduct(dice, Side::kernel);
        round.peer = draw_conduct(dice, Side::peer);
        Conduct& client = active == Side::kernel ? round.kernel : round.peer;
        if (&round != &rounds.back() && client.close == Conduct::Close::never) {
            client.close = dice.pick({Conduct::Close::disconnect, Conduct::Close::destroy});
        }
        for (int left = dice.pick({0, 1, 1, 2, 2, 3, 4}); left > 0; --left) {
            round.faults.push_back(draw_fault(dice, active, round));
        }
        round.pause = dice.wait_one_in(2);
    }
    rounds.front().kernel.reuses_qp = rounds.front().peer.reuses_qp = true;
}

bool Script::has(Fault::Type type) const {
    return std::ranges::any_of(rounds, [&](const Round& round) {
        return std::ranges::count(round.faults, type, &Fault::type) != 0;
    });
}

std::string Script::text() const {
    static constexpr std::array habits = {"never", "on a repeat", "at once"};
    std::string text = fmt::format(
        "The {} connects, to a listener that is {} ms late.{}\nThe peer sends an MRA of {} {}.",
        name(active), listen_delay.count(), stale_qp ? " The peer knows the kernel's QP." : "",
        service_timeout, habits.at(static_cast<size_t>(mra)));
    if (active == Side::peer) {
        text += fmt::format(" It asks for {} resends at {} ms.", retries,
                            time_of(response_timeout).count());
    }
    for (size_t number = 0; const Round& round : rounds) {
        text += fmt::format("\nRound {}, and a pause of {} ms:\n  the kernel {}\n  the peer {}",
                            ++number, round.pause.count(), describe(round.kernel),
                            describe(round.peer));
        for (const Fault& fault : round.faults) {
            text += "\n  " + describe(fault);
        }
    }
    return text + "\n";
}

} // namespace hawser::dialogues
