// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// iw_cm has one queue for the whole machine, so no call may keep a callback of it waiting.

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

} // namespace
} // namespace hawser::lifecycle
