// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "protocol/script.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <map>

#include "lib/command.h"

namespace hawser::peer::native {
namespace {

using enum Stage;
using enum Input;

const std::string adapter = "scripted";
constexpr uint16_t peer_lid = 0x4000;
const std::string peer_gid = std::string("\xfe\x80") + std::string(12, '\0') + "\x40\x01";
constexpr uint64_t script_service = 0x2000'0000'0000'0000;
constexpr uint32_t minutes_in_ms = 300'000;

struct Wiring {
    Wiring() {
        std::ranges::copy(peer_gid, path.dgid);
        path.dlid = htobe16(peer_lid);
        path.packet_life_time = Exchange::patient;
    }

    uint16_t lid() const { return be16toh(path.slid); }
    std::string gid() const { return {std::begin(path.sgid), std::end(path.sgid)}; }

    softib::Fabric fabric;
    softib::Device device{fabric, adapter};
    ib_ucm::Path path = softib::path(device.port(), device.port());
    // The fabric's count of packets, as far as the test has accounted for them.
    int64_t heard = 0;
    // The same for each kind of message.
    std::map<softib::Message, int64_t> serials;
};

std::optional<Wiring> wiring;

} // namespace

std::string name(Stage stage) {
    static constexpr std::array names = {
        "IDLE",         "LISTEN",       "SIDR_REQ_SENT", "SIDR_REQ_RCVD", "REQ_SENT",
        "MRA_REQ_RCVD", "REP_RCVD",     "MRA_REP_SENT",  "REQ_RCVD",      "MRA_REQ_SENT",
        "REP_SENT",     "MRA_REP_RCVD", "ESTABLISHED",   "LAP_SENT",      "MRA_LAP_RCVD",
        "LAP_RCVD",     "MRA_LAP_SENT", "LAP_IDLE",      "DREQ_SENT",     "DREQ_RCVD",
        "TIMEWAIT",     "CLOSING",      "gone",
    };
    return names.at(static_cast<size_t>(stage));
}

std::ostream& operator<<(std::ostream& out, Place place) {
    return out << (place.side == Side::active ? "active_" : "passive_") << name(place.stage);
}

std::ostream& operator<<(std::ostream& out, Input input) {
    static constexpr std::array names = {
        "REQ",          "REQ after a reboot",
        "MRA of a REQ", "MRA of a REP",
        "MRA of a LAP", "REJ",
        "REP",          "RTU",
        "DREQ",         "DREP",
        "SIDR_REQ",     "SIDR_REP",
        "LAP",          "another LAP",
        "APR",
    };
    return out << names.at(static_cast<size_t>(input));
}

Message Talk::say(Input input) const {
    const Message offer = lap.with(remote_id, remote.kernel_id).with(lap::qpn, remote.kernel_qpn);
    switch (input) {
    case a_req:
        return req;
    case a_rebooted_req:
        return req.with(local_id, ~remote.id);
    case an_mra_of_req:
        return remote.mra(about_req);
    case an_mra_of_rep:
        return remote.mra(about_rep);
    case an_mra_of_lap:
        return remote.mra(about_other);
    case a_rej:
        return remote.rej(introduced ? about_other : about_req);
    case a_rep:
        return remote.rep();
    case an_rtu:
        return remote.rtu();
    case a_dreq:
        return remote.dreq();
    case a_drep:
        return remote.drep();
    case a_sidr_req:
        return sidr_req;
    case a_sidr_rep:
        return remote.sidr_rep(ucm::udp_qkey);
    case a_lap:
        return offer;
    case another_lap:
        return offer.with(header::transaction, offer[header::transaction] + 1);
    default:
        return remote.message(Kind::apr);
    }
}

void Script::SetUpTestSuite() {
    load_module("ib_ucm");
    wiring.emplace();
}

void Script::TearDownTestSuite() {
    wiring.reset();
    EXPECT_EQ(syscall(SYS_delete_module, "ib_ucm", O_NONBLOCK), 0) << "errno " << errno;
}

Script::Script() : file(adapter) {
    ucm::check(listener_.listen(script_service), "LISTEN");
    ignore_answers();
}

void Script::send(const Message& message) {
    wiring->fabric.inject(peer_lid, wiring->lid(), message.bytes());
    settle();
}

std::vector<Message> Script::hear_all(const std::vector<Kind>& kinds) {
    settle();
    const int64_t sent = wiring->fabric.count("sent");
    const int64_t fresh = sent - std::exchange(wiring->heard, sent);
    std::vector<Message> messages;
    for (const Kind kind : kinds) {
        const auto attribute = static_cast<softib::Message>(kind);
        const softib::Traffic latest = wiring->fabric.traffic(attribute);
        if (fresh != std::ssize(kinds) ||
            latest.count == std::exchange(wiring->serials[attribute], latest.count)) {
            throw std::runtime_error(fmt::format("expected {} among {} messages, and {} came",
                                                 peer::name(kind), kinds.size(), fresh));
        }
        EXPECT_EQ(latest.dlid, peer_lid);
        messages.emplace_back(latest.mad);
    }
    return messages;
}

void Script::ignore_answers() {
    settle();
    const int64_t sent = wiring->fabric.count("sent");
    if (sent != std::exchange(wiring->heard, sent)) {
        wiring->serials = wiring->fabric.message_counts();
    }
}

ib_ucm::Event Script::notice(Notice type) const {
    const auto reply = file.get_event();
    if (reply.error != 0 || reply.body.type() != type) {
        throw std::runtime_error(
            fmt::format("expected {} and got {}", ib_ucm::name(type),
                        reply.error != 0 ? "nothing" : ib_ucm::name(reply.body.type())));
    }
    return reply.body;
}

testing::AssertionResult Script::quiet() const {
    settle();
    if (wiring->fabric.count("sent") != wiring->heard) {
        ignore_answers();
        return testing::AssertionFailure() << "the peer got a message";
    }
    if (file.readable()) {
        return testing::AssertionFailure() << "the program got " << file.get_event().body.type();
    }
    return testing::AssertionSuccess();
}

Talk Script::prepare() const {
    const Exchange remote(peer);
    return {remote,
            remote.req(script_service)
                .with(req::local_lid, peer_lid)
                .with(req::remote_lid, wiring->lid())
                .with(req::local_gid, peer_gid)
                .with(req::remote_gid, wiring->gid())
                .with(req::hop_limit, 0),
            remote.sidr_req(script_service),
            remote.message(Kind::lap)
                .with(lap::local_lid, peer_lid + 1)
                .with(lap::remote_lid, wiring->lid())
                .with(lap::local_gid, peer_gid)
                .with(lap::remote_gid, wiring->gid())};
}

Talk Script::reach(Place place) {
    Talk talk = prepare();
    if (place.side == Side::active) {
        start_actively(talk, place.stage);
    } else {
        start_passively(talk, place.stage);
    }
    carry_on(talk, place.stage);
    return talk;
}

void Script::tell(const Talk& talk, Input input, Notice type) const {
    send(talk.say(input));
    notice(type);
}

void Script::start_actively(Talk& talk, Stage stage) {
    const ib_ucm::Id& id = talk.local = ib_ucm::Id(file);
    if (stage == sidr_req_sent) {
        ucm::check(id.send_sidr_req(script_service, wiring->path, minutes_in_ms, 1));
        talk.remote.learn(hear(Kind::sidr_req));
        return;
    }
    ucm::check(id.send_req(ib_ucm::req_terms(script_service, ucm::fresh_qpn()), wiring->path));
    talk.remote.learn(hear(Kind::req));
    if (stage == idle) {
        tell(talk, a_rej, Notice::rej_received);
    } else if (stage == mra_req_rcvd) {
        tell(talk, an_mra_of_req, Notice::mra_received);
    } else if (stage != req_sent) {
        tell(talk, a_rep, Notice::rep_received);
        talk.introduced = true;
    }
    if (stage == mra_rep_sent) {
        ucm::check(id.send_mra(Exchange::patient));
        hear(Kind::mra);
    } else if (stage >= established) {
        ucm::check(id.send_rtu());
        hear(Kind::rtu);
    }
}

void Script::start_passively(Talk& talk, Stage stage) {
    const ib_ucm::Id& id = talk.local;
    if (stage == listening) {
        talk.local = ib_ucm::Id(file);
        ucm::check(id.listen(ib_ucm::assign_service_id));
    } else {
        const bool lookup = stage == sidr_req_rcvd;
        send(lookup ? talk.sidr_req : talk.req);
        talk.local = ib_ucm::Id::adopt(
            file, notice(lookup ? Notice::sidr_req_received : Notice::req_received).id);
        talk.introduced = true;
    }
    // The peer could not know this yet, but might guess it.
    talk.remote.kernel_id = be32toh(id.attributes().value().local_id);

    if (stage == idle) {
        ucm::check(id.send_rej());
        hear(Kind::rej);
    } else if (stage == mra_req_sent) {
        ucm::check(id.send_mra(Exchange::patient));
        hear(Kind::mra);
    } else if (stage >= rep_sent) {
        ucm::check(id.send_rep(ib_ucm::rep_terms(ucm::fresh_qpn(), passive_uid)));
        talk.remote.learn(hear(Kind::rep));
    }
    if (stage == mra_rep_rcvd) {
        tell(talk, an_mra_of_rep, Notice::mra_received);
    } else if (stage >= established) {
        tell(talk, an_rtu, Notice::rtu_received);
    }
}

void Script::carry_on(Talk& talk, Stage stage) {
    ib_ucm::Id& id = talk.local;
    if (stage == lap_sent || stage == mra_lap_rcvd) {
        ucm::check(id.send_lap(wiring->path));
        talk.remote.learn(hear(Kind::lap));
    } else if (stage >= lap_rcvd && stage <= lap_idle) {
        tell(talk, a_lap, Notice::lap_received);
    } else if (stage == dreq_rcvd || stage == timewait) {
        tell(talk, a_dreq, Notice::dreq_received);
    } else if (stage == dreq_sent || stage == closing) {
        ucm::check(stage == closing ? id.destroy().error : id.send_dreq());
        talk.remote.learn(hear(Kind::dreq));
    }

    if (stage == mra_lap_rcvd) {
        tell(talk, an_mra_of_lap, Notice::mra_received);
    } else if (stage == mra_lap_sent) {
        ucm::check(id.send_mra(Exchange::patient));
        hear(Kind::mra);
    } else if (stage == lap_idle) {
        ucm::check(id.send_apr());
        hear(Kind::apr);
    } else if (stage == timewait) {
        ucm::check(id.send_drep());
        hear(Kind::drep);
    }
}

// A line reads like "scripted 0000002a remote=00000000 service=... REP_SENT<REQ_RCVD<IDLE ...".
std::string Script::stage_of(const Talk& talk) {
    const std::string ids = read_file(std::string(debugfs_root) + "/ib_cm/ids");
    const size_t line = ids.find(fmt::format("{} {:08x} ", adapter, talk.remote.kernel_id));
    if (line == std::string::npos) {
        return name(gone);
    }
    const size_t start = ids.find(' ', ids.find("service=", line)) + 1;
    return ids.substr(start, ids.find_first_of("< ", start) - start);
}

void Script::finish(Talk& talk) {
    talk.local = {};
    send(talk.remote.drep());
    ignore_answers();
}

} // namespace hawser::peer::native
