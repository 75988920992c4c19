// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// One file cannot touch another's ids. Each command here is right but for the file, so its owner
// sends it next, and that must be the first time that it has any effect.

#include "ib_ucm/fixture.h"

namespace hawser::ib_ucm {
namespace {

using enum EventType;

class Isolation : public IbUcmTest {
protected:
    // Tries the command from a file of the same device and from one of the other device.
    void only_for_its_owner(Id& id, const std::function<int(Id&)>& command) const {
        for (const Channel& stranger : strangers) {
            Id stolen = Id::adopt(stranger, id.handle());
            EXPECT_EQ(command(stolen), EINVAL);
            stolen.release();
            EXPECT_FALSE(stranger.readable());
        }
        ASSERT_EQ(command(id), 0);
    }

    const Route route = route_on(Medium::softib);
    const std::array<Channel, 2> strangers{Channel(route.client), Channel(route.server)};
    Pair pair{route};
};

IB_UCM_TEST_F(Isolation, EveryCommandOfAConnection) {
    Id& active = pair.active;
    Id& passive = pair.passive;
    only_for_its_owner(active, [&](Id& id) { return id.send_req(pair.req, pair.path); });
    passive = Id::adopt(pair.server, expect(pair.server, req_received).id);
    only_for_its_owner(passive, [](Id& id) { return id.send_mra(24); });
    expect(pair.client, mra_received);
    only_for_its_owner(passive, [&](Id& id) { return id.send_rep(pair.rep); });
    expect(pair.client, rep_received);
    only_for_its_owner(passive, [](Id& id) { return id.notify(communication_established); });
    expect(pair.server, user_established);
    only_for_its_owner(active, [](Id& id) { return id.send_rtu(); });

    only_for_its_owner(active, [](Id& id) { return id.attributes().error; });
    only_for_its_owner(active, [](Id& id) { return id.qp_attr(qp_rts).error; });
    only_for_its_owner(active, [&](Id& id) { return id.send_lap(pair.path); });
    expect(pair.server, lap_received);
    only_for_its_owner(passive, [](Id& id) { return id.send_apr(); });
    expect(pair.client, apr_received);

    only_for_its_owner(active, [](Id& id) { return id.send_dreq(); });
    expect(pair.server, dreq_received);
    only_for_its_owner(passive, [](Id& id) { return id.send_drep(); });
    expect(pair.client, drep_received);
    only_for_its_owner(active, [](Id& id) { return id.destroy().error; });
}

IB_UCM_TEST_F(Isolation, ListenRejectAndBothHalvesOfALookup) {
    Id idle(pair.server);
    only_for_its_owner(idle, [](Id& id) { return id.listen(fresh_service()); });

    pair.request();
    only_for_its_owner(pair.passive, [](Id& id) { return id.send_rej(); });
    expect(pair.client, rej_received);

    only_for_its_owner(pair.active,
                       [&](Id& id) { return id.send_sidr_req(pair.service, pair.path, 4000, 15); });
    Id asked = Id::adopt(pair.server, expect(pair.server, sidr_req_received).id);
    only_for_its_owner(asked, [](Id& id) { return id.send_sidr_rep({}); });
    expect(pair.client, sidr_rep_received);
}

IB_UCM_TEST_F(Isolation, RdmaUcmCannotMigrateAnIdOutOfAnIbUcmFile) {
    const ucm::Channel thief;
    const ucm::Id own(thief);
    uint32_t events = 0;
    for (const uint32_t handle : {pair.active.handle(), own.handle()}) {
        const ucm::rdma_ucm_migrate_id body{ucm::user_pointer(&events), handle,
                                            static_cast<uint32_t>(pair.client.fd())};
        EXPECT_EQ(thief.send({ucm::RDMA_USER_CM_CMD_MIGRATE_ID, body, sizeof(events)}), EINVAL);
    }
    pair.connect();
}

} // namespace
} // namespace hawser::ib_ucm
