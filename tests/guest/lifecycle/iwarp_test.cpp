// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Kernel consumers on iWARP.

#include "lib/command.h"
#include "lifecycle/fixture.h"

namespace hawser::lifecycle {
namespace {

class Iwarp : public LifecycleTest {
protected:
    Iwarp() {
        load_module("siw");
        add_soft_device(site.device, {"siw", netdev.name()});
    }
    void TearDown() override {
        kernel.finish();
        remove_soft_device(site.device);
    }

    const Site site{"siw_spare", "203.0.113.1"};
    const DummyNetdev netdev{"siw_net", {site.host + "/24"}};
};

// iw_cm has one queue for the whole machine, so no call may keep a callback of it waiting.
// siw frees a QP only once iw_cm has dealt with its CLOSE, which is queued behind the reply.
TEST_F(Iwarp, AQpCanBeDestroyedWhileTheReplyToItsConnectIsQueued) {
    const Handle listener = rdma_listener(site.at(port));
    kernel.once(listener, Rdma::connect_request, {op::create_qp, op::accept, op::hold});
    const Handle client = rdma_resolved(site.at(port));
    kernel.must(client, op::create_qp);
    kernel.must(client, op::connect);
    const Event request = kernel.await_held(listener, Rdma::connect_request);
    allow_for_misbehaviour();

    const Background destroy(kernel, client, op::destroy);
    EXPECT_TRUE(destroy.stays_blocked());
    kernel.release(request);
    EXPECT_EQ(destroy.wait().result, 0);
    kernel.await(request.id, Rdma::established);
    kernel.await(request.id, Rdma::disconnected);
}

// siw can lose the data of a reject that comes before the connect has returned.
TEST_F(Iwarp, ARejectCarriesItsPrivateData) {
    const Handle listener = rdma_listener(site.at(port));
    const Handle client = rdma_resolved(site.at(port));
    kernel.must(client, op::create_qp);
    kernel.must(client, op::connect);
    const Event request = kernel.await(listener, Rdma::connect_request);
    kernel.must(request.id, op::with_data(CONSUMER_RDMA_REJECT, "full"));
    EXPECT_EQ(kernel.await(client, Rdma::rejected).text(), "full");
}

} // namespace
} // namespace hawser::lifecycle
