// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Faults while a device is added. ib_core registers it whatever its clients say, so the module
// that met the fault goes without that device until it is added again.

#include <sys/stat.h>
#include <unistd.h>

#include "fault/fixture.h"
#include "lib/error.h"

namespace hawser::fault {
namespace {

FAULT_TEST_F(Sweep, AddingADeviceUnderAWildcardListener) {
    const ucm::Channel channel;
    const ucm::Id listener = ucm::listening(channel, ucm::Address("0.0.0.0", ucm::fresh_port()));
    const Counts before = quiet_counts();

    Swept swept = sweep([&](Trial& trial) {
        trial.start();
        const softib::Device added(devices().fabric, "added", 2);
        trial.stop();

        const Counts now = object_counts();
        const auto gained = [&](const std::string& name) { return now.at(name) - before.at(name); };
        const bool whole = gained("ib_cm/port") == 2 && gained("ib_cm/listener") == 1 &&
                           gained("rdma_cm/device") == 1 && gained("ib_ucm/device") == 1;
        EXPECT_NE(gained("ib_cm/port"), 1);

        // Whatever has become of this device, the others can still be listened on.
        ucm::listening(channel, ucm::Address("0.0.0.0", ucm::fresh_port()));
        if (!whole) {
            trial.start_over("the device is not served in full");
        }
    });
    EXPECT_GT(swept.faults_in("cm_port_open"), 2) << "the second port has to fail too";
}

FAULT_TEST_F(Sweep, MakingADevicesFolderInConfigfs) {
    sweep([](Trial& trial) {
        const std::string folder = "/sys/kernel/config/rdma_cm/" + devices().roce.name();
        trial.start();
        trial.insist([&] { return mkdir(folder.c_str(), 0700) == 0 ? 0 : errno; });
        trial.stop();
        EXPECT_TRUE(path_exists(folder + "/ports/1/default_roce_mode"));
        check(rmdir(folder.c_str()), "remove " + folder);
    });
}

} // namespace
} // namespace hawser::fault
