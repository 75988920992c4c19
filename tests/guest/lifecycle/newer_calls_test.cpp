// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Calls that only the stock modules of newer kernels have, and Hawser's on every kernel.

#include "lifecycle/fixture.h"
#include "support/kernel.h"

namespace hawser::lifecycle {
namespace {

class NewerCalls : public LifecycleTest {
protected:
    // The kernel's enum rdma_node_type.
    enum NodeType : uint32_t { ib_ca = 1, ib_switch = 2, rnic = 4, unspecified = 7 };

    static Call restrict_to(NodeType type) { return op::plain(CONSUMER_RDMA_RESTRICT, type); }

    Handle restricted(NodeType type) {
        const Handle id = rdma_id();
        kernel.must(id, restrict_to(type));
        return id;
    }

    // If the loaded stack is not meant to have the call, checks that it does not.
    bool offered(const std::string& symbol, Handle id, const Call& call) {
        if (deviates("newer-calls") || modules_export(symbol)) {
            return true;
        }
        EXPECT_EQ(kernel.call(id, call), -EOPNOTSUPP);
        return false;
    }
};

TEST_F(NewerCalls, APreparedMraAnswersOnlyARepeat) {
    const Call prepare = op::plain(CONSUMER_IB_PREPARE_MRA);
    if (!offered("ib_prepare_cm_mra", ib_id(), prepare)) {
        return;
    }
    EXPECT_EQ(kernel.call(ib_id(), prepare), -EINVAL);

    plug();
    const Connection patient = ib_request({.active = 24}, spare);
    kernel.must(patient.server, prepare);
    EXPECT_EQ(kernel.must(patient.server, op::query).state, ib_mra_req_sent);
    EXPECT_EQ(kernel.call(patient.server, prepare), -EINVAL);
    EXPECT_EQ(sent("mra"), 0U);

    const Connection hasty = ib_request({.active = stretched(15)}, spare);
    kernel.must(hasty.server, prepare);
    kernel.await(hasty.client, Ib::mra_received);
    EXPECT_EQ(kernel.count(patient.client, Ib::mra_received), 0U);
}

TEST_F(NewerCalls, ARestrictedIdTakesOnlyItsKindOfDevice) {
    if (!offered("rdma_restrict_node_type", rdma_id(), restrict_to(rnic))) {
        return;
    }
    EXPECT_EQ(kernel.call(rdma_id(), restrict_to(ib_switch)), -EINVAL);
    EXPECT_EQ(kernel.call(rdma_bound(home.at(0)), restrict_to(ib_ca)), -EALREADY);
    EXPECT_EQ(kernel.call(restricted(ib_ca), op::bind(home.at(0))), 0);
    EXPECT_EQ(kernel.call(restricted(rnic), op::bind(home.at(0))), -ENODEV);

    const Handle freed = restricted(rnic);
    kernel.must(freed, restrict_to(unspecified));
    EXPECT_EQ(kernel.call(freed, op::bind(home.at(0))), 0);

    const Handle client = restricted(rnic);
    kernel.must(client, op::resolve_addr(home.at(port)));
    EXPECT_EQ(kernel.await(client, Rdma::addr_error).status, -ENODEV);
}

TEST_F(NewerCalls, ARestrictedWildcardListensOnlyOnItsKindOfDevice) {
    if (!offered("rdma_restrict_node_type", rdma_id(), restrict_to(rnic))) {
        return;
    }
    const Handle fitting = restricted(ib_ca);
    const Handle unfitting = restricted(rnic);
    kernel.must(fitting, op::bind(Address("0.0.0.0", port)));
    kernel.must(unfitting, op::bind(Address("0.0.0.0", port + 1)));
    kernel.must(fitting, op::listen);
    kernel.must(unfitting, op::listen);
    plug();
    for (const Site& site : {home, spare}) {
        EXPECT_EQ(rdma_probe(site.at(port)), fitting);
        EXPECT_EQ(rdma_probe(site.at(port + 1)), -rej_no_listener);
    }
}

} // namespace
} // namespace hawser::lifecycle
