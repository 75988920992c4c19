// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "support/guest_test.h"

#include "lib/text.h"
#include "lib/wait.h"

namespace hawser {

GuestTest::GuestTest() : baseline_(object_counts()) {
    if (on_hawser() && baseline_.empty()) {
        ADD_FAILURE() << "no object counts under " << debugfs_root;
    }
    // An id that lingers from an earlier test may be resending its DREQ at this moment.
    baseline_.erase("ib_cm/send");
}

GuestTest::~GuestTest() {
    try {
        audit_objects();
        for (const std::string& problem : log_.problems()) {
            ADD_FAILURE() << "kernel log: " << problem;
        }
    } catch (const std::exception& error) {
        ADD_FAILURE() << "the audit failed: " << error.what();
    }
}

void GuestTest::audit_objects() const {
    std::vector<std::string> differences;
    const bool settled = wait_until([&] {
        differences = count_differences(baseline_, object_counts());
        return differences.empty();
    });
    EXPECT_TRUE(settled) << "object counts: " << join(differences, "; ");
}

} // namespace hawser
