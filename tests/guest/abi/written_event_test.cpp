// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// WRITE_CM_EVENT: an application's events to itself.
#include <array>

#include "support/guest_test.h"
#include "support/kernel.h"
#include "support/parameter.h"
#include "support/steps.h"

namespace hawser::ucm {
namespace {

class WrittenEvent : public GuestTest {
protected:
    static constexpr uint32_t user = 18;
    static constexpr uint32_t internal = 19;

    static int write(const Channel& to, uint32_t handle, uint32_t event, uint64_t argument = 0) {
        struct {
            uint32_t id, reserved, event, status;
            uint64_t argument;
            std::array<uint8_t, 296> rest;
        } body{handle, 0, event, 77, argument, {}};
        body.rest.fill(0xa5);
        return to.send({24, body});
    }

    const Channel channel;
    Id id{channel, 0x1122334455667788};
};

TEST_F(WrittenEvent, ComesBackInOrderWithItsArgumentAlone) {
    if (!has_service_records() && !deviates("newer-calls")) {
        EXPECT_EQ(write(channel, id.handle(), user), EINVAL);
        return;
    }
    constexpr uint64_t argument = 0xfedcba9876543210;
    for (const uint32_t type : {user, internal, user}) {
        check(write(channel, id.handle(), type, argument + type));
    }
    for (const uint32_t type : {user, internal}) {
        const Event event = channel.get_event().value();
        rdma_ucm_event_resp wanted{0x1122334455667788, id.handle(), type, 77, {}, 0, {}};
        const uint64_t sum = argument + type;
        std::memcpy(&wanted.param, &sum, sizeof(sum));
        EXPECT_EQ(std::memcmp(&event, &wanted, offsetof(rdma_ucm_event_resp, reserved)), 0);
    }
    EXPECT_EQ(id.destroy().value(), 2U);
    EXPECT_EQ(channel.get_event().error, EAGAIN);
}

TEST_F(WrittenEvent, NeedsItsOwnTypeATagAndTheIdsFile) {
    for (const uint32_t type : {0U, 9U, 17U, 20U, UINT32_MAX}) {
        EXPECT_EQ(write(channel, id.handle(), type), EINVAL) << type;
    }
    const Id untagged(channel, 0);
    EXPECT_EQ(write(channel, untagged.handle(), user), EINVAL);
    const Channel stranger;
    EXPECT_EQ(write(stranger, id.handle(), user), EINVAL);
    const bool known = has_service_records() || deviates("newer-calls");
    EXPECT_EQ(write(channel, unknown_handle, user), known ? ENOENT : EINVAL);
    EXPECT_FALSE(channel.readable() || stranger.readable());
}

HAWSER_ONLY_TEST_F(WrittenEvent, StopsAtTheFilesLimit, "limits") {
    const Parameter limit("rdma_ucm", "max_events", "2");
    EXPECT_EQ(write(channel, id.handle(), user), 0);
    EXPECT_EQ(write(channel, id.handle(), user), 0);
    EXPECT_EQ(write(channel, id.handle(), user), ENOBUFS);
    check(channel.get_event().error);
    EXPECT_EQ(write(channel, id.handle(), user), 0);
}

} // namespace
} // namespace hawser::ucm
