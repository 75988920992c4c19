// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "differential/walker.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/steps.h"

namespace hawser::walk {

using namespace ucm;

namespace {

constexpr size_t most_subjects = 7;
// An id that has got nowhere after this many steps makes room for another.
constexpr uint32_t most_attempts = 14;

std::mt19937 generator(uint32_t seed, uint32_t episode) {
    std::seed_seq sequence{seed, episode};
    return std::mt19937(sequence);
}

} // namespace

// QP numbers differ between episodes, so that no connection is taken for a stale one.
Walker::Walker(const QuietKernel& kernel, uint32_t seed, uint32_t episode)
    : kernel_(kernel), random_(generator(seed, episode)), next_number_((episode + 1) << 9) {}

Episode Walker::run(size_t commands) {
    while (steps_.size() < commands) {
        step();
    }
    for (size_t file = 0; file < files_.size(); ++file) {
        drain(file);
    }
    for (Channel& file : files_) {
        file.close();
        kernel_.settle();
    }
    return std::move(steps_);
}

void Walker::step() {
    mistake_ = chance(12) ? static_cast<Mistake>(1 + below(static_cast<size_t>(Mistake::number)))
                          : Mistake::none;
    if (subjects_.size() < 2 || (subjects_.size() < most_subjects && chance(7))) {
        create();
    } else if (chance(8)) {
        read_event(below(files_.size()));
    } else {
        Subject& subject = *std::next(subjects_.begin(), below(subjects_.size()));
        if (chance(62)) {
            advance(subject);
        } else {
            wander(subject);
        }
    }
}

// What an application might do next.
void Walker::advance(Subject& subject) {
    if (subject.stage != Stage::listening && ++subject.attempts > most_attempts) {
        return destroy(subject);
    }
    const bool served = std::ranges::any_of(services_, [&](const Service& service) {
        return service.port_space == subject.port_space;
    });
    switch (subject.stage) {
    case Stage::idle:
        return chance(served ? 80 : 10) ? resolve_addr(subject) : bind(subject);
    case Stage::bound:
        if (subject.qp_type == qp_ud && chance(50)) {
            return subject.groups.empty() || chance(50) ? join(subject) : leave(subject);
        }
        return chance(served ? 70 : 5) ? resolve_addr(subject) : listen(subject);
    case Stage::resolved:
        return chance(85) ? resolve_route(subject) : set_path(subject);
    case Stage::routed:
        return connect(subject);
    case Stage::listening:
        if (!read_event(subject.file) && subjects_.size() < most_subjects) {
            create();
        }
        return;
    case Stage::waiting:
        if (!read_event(subject.file)) {
            chance(15) ? notify(subject) : wander(subject);
        }
        return;
    case Stage::requested:
    case Stage::responded:
        return chance(85) ? accept(subject) : reject(subject);
    case Stage::up:
        if (!read_event(subject.file)) {
            chance(55) ? disconnect(subject) : destroy(subject);
        }
        return;
    }
}

// Any command, whatever the state.
void Walker::wander(Subject& subject) {
    using Action = void (Walker::*)(Subject&);
    const auto action = one_of<Action>({
        &Walker::destroy,       &Walker::bind,          &Walker::listen,     &Walker::resolve_addr,
        &Walker::resolve_route, &Walker::connect,       &Walker::accept,     &Walker::reject,
        &Walker::disconnect,    &Walker::notify,        &Walker::set_option, &Walker::set_option,
        &Walker::set_path,      &Walker::query,         &Walker::query,      &Walker::query,
        &Walker::query_route,   &Walker::query_route,   &Walker::join,       &Walker::leave,
        &Walker::qp_attributes, &Walker::qp_attributes, &Walker::migrate,
    });
    (this->*action)(subject);
}

Walker::Subject* Walker::find(uint32_t handle) {
    const auto found = std::ranges::find(subjects_, handle, &Subject::handle);
    return found == subjects_.end() ? nullptr : &*found;
}

uint32_t Walker::handle_of(const Subject& subject) const {
    return mistake_ == Mistake::unknown_handle ? unknown_handle : subject.handle;
}

uint64_t Walker::response() {
    return mistake_ == Mistake::bad_pointer ? unmapped_pointer : reply_.pointer();
}

// Makes the mistake, unless the command's fields hold it already, and describes it.
std::string Walker::spoil(Request& request, size_t& file) {
    auto& header = request.header;
    switch (std::exchange(mistake_, Mistake::none)) {
    case Mistake::none:
        break;
    case Mistake::unknown_handle:
        return " (unknown handle)";
    case Mistake::bad_pointer:
        return " (bad pointer)";
    case Mistake::foreign_file:
        // These three name no handle of the file that they are written to.
        if (header.cmd != RDMA_USER_CM_CMD_CREATE_ID && header.cmd != RDMA_USER_CM_CMD_GET_EVENT &&
            header.cmd != RDMA_USER_CM_CMD_MIGRATE_ID) {
            file = (file + 1) % files_.size();
        }
        break;
    case Mistake::in:
        header.in = one_of<int>({0, header.in - 1, header.in - 8, header.in - 9, header.in + 1});
        return fmt::format(" (in={})", header.in);
    case Mistake::out:
        header.out = std::max(0, header.out + one_of({-400, -13, -12, -9, -8, -1, 1, 64}));
        return fmt::format(" (out={})", header.out);
    case Mistake::cut:
        request.body.resize(below(request.body.size()));
        return fmt::format(" (cut to {})", request.body.size());
    case Mistake::number:
        header.cmd = one_of<uint32_t>({RDMA_USER_CM_CMD_GET_OPTION, 23, 0x10000, UINT32_MAX});
        return fmt::format(" (as command {})", header.cmd);
    }
    return "";
}

int Walker::send(size_t file, Request request, const std::string& text) {
    const std::string mistake = spoil(request, file);
    reply_ = {};
    const int error = files_.at(file).send(request);
    kernel_.settle();
    steps_.push_back({fmt::format("{} on file {}{}", text, file, mistake), error_text(error)});
    return error;
}

void Walker::record_reply() {
    steps_.back().result += reply_.text();
}

// Returns whether there was an event. A spoilt read is followed by a sound one, which shows whether
// it met more than a TIMEWAIT_EXIT, and so whether its result is repeatable.
bool Walker::read_event(size_t file) {
    const bool faulting = mistake_ == Mistake::bad_pointer;
    const uint16_t out = mistake_ == Mistake::out ? one_of({323, 324, 328, 400}) : sizeof(Event);
    mistake_ = Mistake::none;
    const auto request = [&](uint64_t pointer) {
        return Request(RDMA_USER_CM_CMD_GET_EVENT, rdma_ucm_get_event{pointer}, out);
    };
    for (;;) {
        const bool polled = files_.at(file).readable();
        const int fault = faulting ? files_.at(file).send(request(unmapped_pointer)) : 0;
        const int error =
            send(file, request(reply_.pointer()), fmt::format("GET_EVENT out={}", out));
        const auto event = reply_.get<Event>();
        Subject* subject = error == 0 ? find(event.id) : nullptr;
        if (subject != nullptr && event.type() == EventType::timewait_exit) {
            subject->timewait_events++;
            steps_.pop_back();
            continue;
        }
        // Most reads find nothing. Leaving those out loses no difference: on a stack that had an
        // event, the read is recorded.
        if (error == EAGAIN && chance(90)) {
            steps_.pop_back();
        }
        if (error != 0) {
            return false;
        }
        steps_.back().result += fmt::format(" {} of {}, polled {}, faulting read {}",
                                            name(event.type()), event.id, polled, fault);
        note_event(file);
        record_reply();
        return true;
    }
}

void Walker::note_event(size_t file) {
    const auto event = reply_.get<Event>();
    if (event.type() == EventType::multicast_join || event.type() == EventType::multicast_error) {
        return;
    }
    if (event.type() == EventType::connect_request) {
        // Only a lookup has no QP number.
        const uint8_t type = event.param.conn.qp_num == 0 ? qp_ud : qp_rc;
        subjects_.push_back({event.id, file, 0, type, Stage::requested});
        return;
    }
    Subject* subject = find(event.id);
    if (subject == nullptr) {
        steps_.back().result += " (no such id)";
        return;
    }
    if (subject->qp_type == qp_ud) {
        normalise_ud_event(reply_);
    }
    if (event.type() == EventType::addr_error && subject->stage == Stage::resolved) {
        subject->stage = Stage::bound;
    } else if (event.type() > EventType::connect_request) {
        subject->unanswered = false;
        subject->stage = event.type() == EventType::connect_response ? Stage::responded : Stage::up;
    }
}

void Walker::drain(size_t file) {
    const Mistake pending = std::exchange(mistake_, Mistake::none);
    while (read_event(file)) {
    }
    mistake_ = pending;
}

} // namespace hawser::walk
