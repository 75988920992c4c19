// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "support/guest_test.h"

#include "lib/fd.h"
#include "lib/text.h"
#include "lib/wait.h"
#include "support/parameter.h"

namespace hawser {
namespace {

void set_first_resend(std::string_view milliseconds) {
    const std::string path = parameter_path("ib_cm", "first_resend_ms");
    if (path_exists(path)) {
        write_file(path, milliseconds);
    }
}

} // namespace

void GuestTest::resend_as_linux() {
    set_first_resend("3600000");
}

void GuestTest::resend_early() {
    set_first_resend("0");
}

GuestTest::GuestTest() : baseline_(object_counts()) {
    resend_as_linux();
    if (on_hawser() && baseline_.empty()) {
        ADD_FAILURE() << "no object counts under " << debugfs_root;
    }
    // An id that lingers from an earlier test may be sending or receiving at this moment.
    baseline_.erase("ib_cm/send");
    baseline_.erase("ib_cm/event");
}

GuestTest::~GuestTest() {
    try {
        resend_early();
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
