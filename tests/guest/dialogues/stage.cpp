// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "dialogues/stage.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>
#include <memory>

#include "dialogues/dialogue.h"
#include "lib/error.h"
#include "lib/stack.h"
#include "support/quiet.h"
#include "support/steps.h"

namespace hawser::dialogues {
namespace {

constexpr size_t most_slots = 250;
constexpr uint8_t first_slot_host = 3;
constexpr uint16_t first_port = 10000;
// Slots start this far apart, so that their work does not come in bursts.
constexpr milliseconds stagger{23};
// How often a slot looks whether its dialogue is over, and its rest before the next.
constexpr milliseconds poll_period{4000};
constexpr milliseconds rest{1000};
constexpr milliseconds longest_sleep{999};
constexpr milliseconds most_lateness{50};

std::string peer_ip(size_t host) {
    return fmt::format("203.0.113.{}", host);
}

// The timer wheel makes a wait of seconds up to an eighth longer, unless stock's MAD agent has an
// earlier one to wake for. So stock keeps the agreed times on a busy port, and drifts on an idle
// one. This keeps it busy, with a message that is resent every 128 ms. From Linux 6.17 on REPs
// have an agent of their own, so it takes two: one with a REP, and one with a DREQ.
class Metronome {
public:
    Metronome(const peer::Peer& peer, Agenda& agenda, Switchboard& board, Kind resent,
              uint16_t port)
        : peer_(peer), board_(board), timers_(agenda), resent_(resent), port_(port),
          listener_(board.listen(ucm::Address(peer_ip(1), port),
                                 [this](const ucm::Event& request) { accept(request); })) {
        wind();
    }

private:
    static constexpr uint8_t tick = 15;

    void wind() {
        peer_.send(peer::Exchange(peer_)
                       .req(peer::service_id(ucm::RDMA_PS_TCP, port_))
                       .with(peer::req::ack_timeout, tick)
                       .with(peer::req::local_response_timeout, tick));
        timers_.after(15 * time_of(tick), [this] { wind(); });
    }

    void accept(const ucm::Event& request) {
        id_ = ucm::Id::adopt(board_.channel(), request.id);
        board_.watch(id_, [this](const ucm::Event& event) {
            if (event.type() == ucm::EventType::established) {
                ucm::check(id_.disconnect(), "DISCONNECT");
            }
        });
        ucm::check(id_.accept(ucm::conn_param(1)), "ACCEPT");
        if (resent_ == Kind::dreq) {
            ucm::check(id_.notify(ucm::communication_established), "NOTIFY");
        }
    }

    const peer::Peer& peer_;
    Switchboard& board_;
    Agenda::Timers timers_;
    Kind resent_;
    uint16_t port_;
    ucm::Id listener_;
    ucm::Id id_;
};

class Stage {
public:
    explicit Stage(std::span<const Script> scripts)
        : scripts_(scripts), transcripts_(scripts.size()) {
        // On rxe, one send from a deleted address stops stock's management QP for good.
        const bool stock = loaded_stack() == Stack::stock;
        for (size_t number = 0; number < std::min(scripts.size(), most_slots); ++number) {
            const size_t host = first_slot_host + number;
            const peer::Peer& peer = peers_.emplace_back(link_, peer_ip(host));
            seats_.push_back({Slot{link_, peer, static_cast<uint16_t>(first_port + number),
                                   fmt::format("198.51.100.{}", host), !stock}});
        }
        // The clock would leap while the guest waited for a page of the program.
        check(mlockall(MCL_CURRENT), "mlockall");
        // khugepaged has the lowest priority, so each 2 ms of its work keep it runnable for 140.
        check(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0), "prctl");
        agenda_.catch_up();
        for (int number = 0; Seat & seat : seats_) {
            timers_.after(rest + stagger * number++, [this, &seat] { start(seat); });
        }
        if (stock) {
            timers_.after(rest / 2, [this] {
                const peer::Peer& peer = peers_.emplace_back(link_, peer_ip(first_slot_host - 1));
                metronomes_.emplace_back(peer, agenda_, board_, Kind::rep, first_port - 1);
                metronomes_.emplace_back(peer, agenda_, board_, Kind::dreq, first_port - 2);
            });
        }
    }

    std::vector<Transcript> run() {
        for (busy_seats_ = seats_.size(); busy_seats_ != 0;) {
            kernel_.settle();
            if (wait({})) {
                take_input();
                continue;
            }
            const Time left = agenda_.next() - clock_now();
            if (left < -most_lateness) {
                throw std::runtime_error(
                    fmt::format("the event loop is {} ms late", -left.count() / 1000));
            }
            if (left > Time::zero()) {
                // poll() may be late by a thousandth of its timeout.
                if (wait(std::min<Time>(left, longest_sleep))) {
                    agenda_.catch_up();
                    take_input();
                    continue;
                }
            }
            if (left <= longest_sleep) {
                agenda_.run_next();
            } else {
                // A timer of the kernel's may have expired together with the sleep.
                agenda_.catch_up();
            }
        }
        return std::move(transcripts_);
    }

private:
    struct Seat {
        Slot slot;
        size_t script = 0;
        std::unique_ptr<Dialogue> dialogue{};
    };

    void start(Seat& seat) {
        if (next_script_ == scripts_.size()) {
            --busy_seats_;
            return;
        }
        seat.script = next_script_++;
        seat.dialogue =
            std::make_unique<Dialogue>(scripts_[seat.script], seat.slot, agenda_, board_);
        watch(seat);
    }

    void watch(Seat& seat) {
        if (!seat.dialogue->over()) {
            timers_.after(poll_period, [this, &seat] { watch(seat); });
            return;
        }
        transcripts_.at(seat.script) = seat.dialogue->finish();
        seat.dialogue.reset();
        timers_.after(rest, [this, &seat] { start(seat); });
    }

    bool wait(Time time) {
        const timespec timeout{0, time.count() * 1000};
        return check(ppoll(files_.data(), files_.size(), &timeout, nullptr), "ppoll") != 0;
    }

    void take_input() {
        if (files_[0].revents != 0) {
            read_frame();
        } else {
            board_.dispatch();
        }
    }

    void read_frame() {
        const auto datagram = link_.read();
        if (!datagram || datagram->to.ip.back() < first_slot_host) {
            return;
        }
        if (datagram->payload.size() != peer::mad_size) {
            throw std::runtime_error(fmt::format("a MAD of {} bytes", datagram->payload.size()));
        }
        const Message message(std::span(datagram->payload).first<peer::mad_size>());
        const Seat& seat = seats_.at(datagram->to.ip.back() - first_slot_host);
        if (seat.dialogue) {
            seat.dialogue->from_kernel(message);
        } else if (message.kind() == Kind::dreq) {
            // The last dialogue ended connected, and its id has just been destroyed.
            const Message drep = Remote::reply_to(message, Kind::drep);
            link_.send(
                {datagram->to, datagram->from, 0, {drep.bytes().begin(), drep.bytes().end()}});
        }
    }

    std::span<const Script> scripts_;
    std::vector<Transcript> transcripts_;
    size_t next_script_ = 0;
    size_t busy_seats_ = 0;
    peer::Link link_{"rxe_dialogues", tap_name, peer_ip(1)};
    QuietKernel kernel_;
    Switchboard board_;
    std::array<pollfd, 2> files_{{{link_.fd(), POLLIN, 0}, {board_.channel().fd(), POLLIN, 0}}};
    Agenda agenda_;
    Agenda::Timers timers_{agenda_};
    std::deque<peer::Peer> peers_;
    std::deque<Seat> seats_;
    std::deque<Metronome> metronomes_;
};

} // namespace

std::vector<Transcript> play(std::span<const Script> scripts) {
    return Stage(scripts).run();
}

} // namespace hawser::dialogues
