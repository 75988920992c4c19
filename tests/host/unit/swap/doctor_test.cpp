// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// hawser doctor on machines that no guest resembles.
#include "tools/swap/doctor.h"

#include <gtest/gtest.h>

#include "temporary_tree.h"
#include "tools/swap/settings.h"

namespace hawser::swapping {
namespace {

class Doctor : public testing::Test {
protected:
    Doctor() { tree.write("proc/self/status", "Name:\thawser\nCapEff:\t0000000000010000\n"); }

    std::vector<Check> checks() const { return examine({tree.root(), release, {}, {}}); }

    void expect(const std::string& name, Health health, const std::string& words) const {
        for (const Check& check : checks()) {
            if (check.name == name) {
                EXPECT_EQ(check.health, health) << check.detail;
                EXPECT_NE(check.detail.find(words), std::string::npos) << check.detail;
                EXPECT_EQ(check.remedy.empty(), health == Health::ok) << check.detail;
                return;
            }
        }
        ADD_FAILURE() << "no check of " << name;
    }

    TemporaryTree tree;
    std::string release = "6.12.9-amd64";
};

TEST_F(Doctor, KnowsTheSupportedKernels) {
    expect("kernel", Health::ok, "6.12.9");
    release = "6.1.0-59-amd64";
    expect("kernel", Health::ok, "6.1.0");
    for (const char* newer : {"6.10.3", "7.3.8+deb13-amd64", "10.0.1"}) {
        release = newer;
        expect("kernel", Health::ok, newer);
    }
    for (const char* older : {"6.0.19", "5.15.0-91-generic"}) {
        release = older;
        expect("kernel", Health::problem, "not supported");
    }
}

TEST(Settings, AreReadAsTheKernelReadsThem) {
    const auto unknown = unknown_settings("m", "a-b=1\tflag  dyndbg=\"file x.c +p\" typo=2",
                                          {{"m", {"a_b", "flag"}}});
    ASSERT_EQ(unknown.size(), 1U);
    EXPECT_EQ(unknown[0].problem, "m has no setting 'typo', so that is ignored");
}

TEST_F(Doctor, SeesAForeignIbCore) {
    const std::string index = "lib/modules/6.12.9-amd64/modules.dep";
    tree.write(index, "updates/ib_cm.ko: kernel/core/ib_core.ko.xz\nkernel/core/ib_core.ko.xz:\n");
    expect("kernel", Health::ok, "6.12.9");
    tree.write(index, "updates/dkms/ib_core.ko: updates/dkms/mlx_compat.ko\n");
    expect("kernel", Health::problem, "MLNX_OFED");
    tree.write("sys/module/ib_core/taint", "\n");
    expect("kernel", Health::ok, "6.12.9");
    tree.write("sys/module/ib_core/taint", "OE\n");
    expect("kernel", Health::problem, "MLNX_OFED");
}

TEST_F(Doctor, SeesAKernelThatCannotSwap) {
    tree.write("proc/sys/kernel/modules_disabled", "1\n");
    expect("kernel", Health::problem, "modules_disabled");
    tree.write("lib/modules/6.12.9-amd64/modules.builtin", "kernel/drivers/core/ib_cm.ko\n");
    expect("kernel", Health::problem, "built in");
}

TEST_F(Doctor, WantsHeadersAndBothSets) {
    expect("modules", Health::problem, "no hawser modules");
    expect("stock", Health::problem, "no stock modules");
    expect("headers", Health::problem, "none in");
    tree.write("lib/modules/6.12.9-amd64/build/Module.symvers", "");
    expect("headers", Health::ok, "/build");
}

TEST_F(Doctor, SaysWhySignaturesAreNeeded) {
    const std::string lockdown = "sys/kernel/security/lockdown";
    tree.write(lockdown, "[none] integrity confidentiality\n");
    expect("signing", Health::ok, "Secure Boot is off");
    tree.write("sys/module/module/parameters/sig_enforce", "Y\n");
    expect("signing", Health::problem, "sig_enforce");
    tree.write(lockdown, "none [integrity] confidentiality\n");
    expect("signing", Health::problem, "is locked down");
    tree.write("sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c",
               {6, 0, 0, 0, 1});
    expect("signing", Health::problem, "Secure Boot has");
}

TEST_F(Doctor, WantsAnActivePort) {
    expect("devices", Health::warning, "no RDMA device");
    tree.write("sys/class/infiniband/mlx5_0/ports/1/state", "2: INIT\n");
    expect("devices", Health::warning, "mlx5_0/1 is INIT");
    tree.write("sys/class/infiniband/mlx5_0/ports/2/state", "4: ACTIVE\n");
    expect("devices", Health::ok, "mlx5_0/2 is ACTIVE");
}

TEST_F(Doctor, WantsDebugfsPrivilegeAndTheNode) {
    expect("permissions", Health::warning, "debugfs");
    tree.write("proc/self/status", "CapEff:\t000001fffffeffff\n");
    expect("permissions", Health::warning, "cannot change modules");
    tree.write("sys/module/rdma_ucm/refcnt", "0\n");
    expect("permissions", Health::problem, "rdma_cm does not exist");
}

TEST_F(Doctor, SeesAMixedSet) {
    expect("stack", Health::warning, "ib_cm none");
    tree.write("sys/module/ib_cm/version", "hawser-0.1.0\n");
    tree.write("sys/module/rdma_cm/refcnt", "0\n");
    expect("stack", Health::problem, "ib_cm hawser, rdma_cm stock");
}

TEST_F(Doctor, AdmitsToAUserThatItCannotSee) {
    tree.write("sys/module/rdma_cm/holders/rdma_ucm", "");
    tree.write("sys/module/rdma_cm/refcnt", "2\n");
    expect("in use", Health::warning, "rdma_cm has a user that cannot be seen");
}

TEST_F(Doctor, KeepsADevicesNameAsText) {
    tree.write("sys/class/infiniband/\x1b[2J\xff/ports/1/state", "4: ACTIVE\n");
    EXPECT_NE(to_text(checks()).find(R"(\x1b[2J\xff/1)"), std::string::npos);
    EXPECT_NE(to_json(checks()).find(R"(\\x1b[2J\\xff/1)"), std::string::npos);
}

} // namespace
} // namespace hawser::swapping
