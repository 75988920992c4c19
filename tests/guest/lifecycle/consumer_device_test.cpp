// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The test consumer itself: it refuses mistakes, and closing it ends all that it holds.

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "lifecycle/fixture.h"

namespace hawser::lifecycle {
namespace {

class ConsumerDevice : public LifecycleTest {};

TEST_F(ConsumerDevice, IsForRootAndForOneAtATime) {
    struct stat status {};
    ASSERT_EQ(fstat(kernel.fd(), &status), 0);
    EXPECT_EQ(status.st_mode & 0777, 0600U);

    const Fd second(open("/dev/hawser_consumer", O_RDWR));
    EXPECT_EQ(second ? 0 : errno, EBUSY);
}

TEST_F(ConsumerDevice, RefusesMalformedRequests) {
    const Handle id = rdma_id();
    Call too_much_data = op::connect;
    too_much_data.data_len = CONSUMER_DATA_SIZE + 1;
    for (const Call& call : {op::plain(CONSUMER_OP_COUNT), op::hold, too_much_data,
                             op::ib_create(std::string(CONSUMER_NAME_SIZE, 'x')),
                             op::bind(Address::ib("::", ucm::RDMA_PS_TCP, port))}) {
        EXPECT_THROW(kernel.ask(id, call), std::system_error) << "op " << call.op;
    }
    EXPECT_THROW(kernel.once(id + 1, Rdma::established, {}), std::system_error);
    EXPECT_THROW(kernel.once(id, Rdma::established, {op::rdma_create()}), std::system_error);
    EXPECT_EQ(ioctl(kernel.fd(), CONSUMER_IOC_CALL, nullptr) == 0 ? 0 : errno, EFAULT);
    EXPECT_EQ(ioctl(kernel.fd(), CONSUMER_IOC_RELEASE, 0UL) == 0 ? 0 : errno, ENOENT);
}

TEST_F(ConsumerDevice, NeverMisusesTheCm) {
    const Handle id = rdma_id();
    EXPECT_EQ(kernel.call(id + 1, op::query), -EBADF);
    EXPECT_EQ(kernel.call(id, op::rep), -ENOTTY);
    EXPECT_EQ(kernel.try_create(op::ib_create("absent")), -ENODEV);
    EXPECT_EQ(kernel.call(ib_id(), op::req(id, service)), -EDESTADDRREQ);

    kernel.once(id, Rdma::addr_resolved, {op::destroy});
    kernel.must(id, op::resolve_addr(home.at(port)));
    EXPECT_EQ(kernel.await(id, Rdma::addr_resolved).results[0], -EDEADLK);

    kernel.must(id, op::destroy);
    EXPECT_EQ(kernel.call(id, op::destroy), -ESTALE);
    EXPECT_EQ(kernel.call(id, op::query), -ESTALE);
}

TEST_F(ConsumerDevice, ClosingEndsHoldsAndIds) {
    const Handle listener = rdma_listener(home.at(port));
    kernel.once(listener, Rdma::connect_request, {op::hold});
    rdma_client(home.at(port));
    kernel.await_held(listener, Rdma::connect_request);

    { const Consumer closed = std::move(kernel); }
    kernel = Consumer();
    EXPECT_TRUE(kernel.events().empty());
    EXPECT_EQ(kernel.call(rdma_id(), op::bind(home.at(port))), 0);
}

} // namespace
} // namespace hawser::lifecycle
