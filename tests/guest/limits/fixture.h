// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The fixture of tests that lower a limit and then exceed it.
#pragma once

#include "support/dialogue.h"
#include "support/parameter.h"

#define LIMIT_TEST_F(fixture, name) HAWSER_ONLY_TEST_F(fixture, name, "limits")

namespace hawser::peer {

int64_t parameter_value(const std::string& module, const std::string& name);

// What one of a module's counters has gained since this was made.
class Gain {
public:
    Gain(std::string module, std::string name);
    int64_t operator()() const;

private:
    std::string module_;
    std::string name_;
    int64_t before_;
};

class Limits : public Dialogue {
protected:
    // Empties the link, whose queue an earlier test's farewells may have filled.
    void SetUp() override { collect(peer); }
    // Answers the DREQs of destroyed ids, so that the next test finds the port empty.
    void TearDown() override;

    // The RDMA device that the peer is linked to.
    static const std::string& device() { return link().device().name(); }
    static uint64_t service_of(const ucm::Id& id, uint16_t port_space = ucm::RDMA_PS_TCP);
    ucm::Address fresh_address() const { return listener.source().with_port(ucm::fresh_port()); }
    // Returns 0 or the errno. The new id stays until its file is closed.
    static int create_id(const ucm::Channel& on);
    // Returns once ib_cm has dealt with the message.
    static void deliver(const Peer& from, const Message& message);
    // Delivers that many different REQs.
    static void send_requests(const Peer& from, uint64_t to, int count);
};

// The same with ib_ucm loaded.
class IbLimits : public Limits {
public:
    static void SetUpTestSuite();
    static void TearDownTestSuite();

protected:
    // Outside rdma_cm's ranges.
    static constexpr uint64_t raw_service = 0x1000'0000'0000'0100;
};

} // namespace hawser::peer
