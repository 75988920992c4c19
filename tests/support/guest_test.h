// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The base of every guest test's fixture.
#pragma once

#include <gtest/gtest.h>

#include "lib/kernel_log.h"
#include "lib/objects.h"
#include "support/deviations.h"

namespace hawser {

// Fails the test if the kernel reported a problem during it, or if Hawser's object counts do not
// return to what they were. The audit is in the destructor, so it follows the destruction of a
// derived fixture's members, and a derived SetUp() or TearDown() need not call the base's.
//
// A scripted test cannot allow for a resend whenever the machine is slow, so it starts with Linux's
// timing.
class GuestTest : public testing::Test {
protected:
    GuestTest();
    ~GuestTest() override;

    // Both do nothing on stock. Loading ib_cm brings early resends back too.
    static void resend_as_linux();
    static void resend_early();

    // The counts from before the test and its fixture's members. Empty on stock.
    const Counts& baseline() const { return baseline_; }

private:
    void audit_objects() const;

    KernelLog log_;
    Counts baseline_;
};

} // namespace hawser
