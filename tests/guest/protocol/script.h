// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The fixture of conversations between ib_ucm ids and a peer on the software InfiniBand fabric.
// No port has the peer's LID: it injects its messages, and reads the kernel's off the switch.
#pragma once

#include "lib/ib_ucm.h"
#include "support/dialogue.h"
#include "support/softib.h"

namespace hawser::peer::native {

using Notice = ib_ucm::EventType;

// ib_cm's states. An idle id has had its request rejected, and a closing one was destroyed while
// connected.
enum class Stage {
    idle,
    listening,
    sidr_req_sent,
    sidr_req_rcvd,
    req_sent,
    mra_req_rcvd,
    rep_rcvd,
    mra_rep_sent,
    req_rcvd,
    mra_req_sent,
    rep_sent,
    mra_rep_rcvd,
    // The rest follow a handshake.
    established,
    lap_sent,
    mra_lap_rcvd,
    lap_rcvd,
    mra_lap_sent,
    lap_idle,
    dreq_sent,
    dreq_rcvd,
    timewait,
    closing,
    gone,
};

// As debugfs shows it.
std::string name(Stage stage);

enum class Side { active, passive };

struct Place {
    Side side;
    Stage stage;
};

std::ostream& operator<<(std::ostream& out, Place place);

// All that a peer can say. Requests and a_lap are copies of any that it has sent before.
enum class Input {
    a_req,
    // For the same QP, under another id.
    a_rebooted_req,
    an_mra_of_req,
    an_mra_of_rep,
    an_mra_of_lap,
    a_rej,
    a_rep,
    an_rtu,
    a_dreq,
    a_drep,
    a_sidr_req,
    a_sidr_rep,
    a_lap,
    another_lap,
    an_apr,
};

std::ostream& operator<<(std::ostream& out, Input input);

// Both ends of one connection.
struct Talk {
    Message say(Input input) const;

    Exchange remote;
    Message req;
    Message sidr_req;
    // Without the kernel's id.
    Message lap;
    ib_ucm::Id local{};
    // Whether the kernel has had a request or a REP from the peer.
    bool introduced = false;
};

class Script : public Dialogue {
public:
    static void SetUpTestSuite();
    static void TearDownTestSuite();

protected:
    Script();

    // Returns once the kernel has done all that the message causes.
    static void send(const Message& message);
    // The kernel's messages since the last. Throws if one is missing, or if there is any other.
    static std::vector<Message> hear_all(const std::vector<Kind>& kinds);
    static Message hear(Kind kind) { return hear_all({kind}).front(); }
    // Forgets any messages since the last.
    static void ignore_answers();
    // The event that is queued. Throws if there is none, or another.
    ib_ucm::Event notice(Notice type) const;
    // Succeeds if there is no message and no event.
    testing::AssertionResult quiet() const;

    Talk reach(Place place);
    static std::string stage_of(const Talk& talk);
    // Destroys the id, and answers any DREQ so that it is not resent.
    static void finish(Talk& talk);

    const ib_ucm::Channel file;

private:
    Talk prepare() const;
    void start_actively(Talk& talk, Stage stage);
    void start_passively(Talk& talk, Stage stage);
    void carry_on(Talk& talk, Stage stage);
    void tell(const Talk& talk, Input input, Notice type) const;

    const ib_ucm::Id listener_{file};
};

} // namespace hawser::peer::native
