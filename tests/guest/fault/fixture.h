// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The devices that most sweeps share.
#pragma once

#include "fault/sweep.h"
#include "support/guest_test.h"
#include "support/machine.h"
#include "support/softib.h"
#include "support/steps.h"

namespace hawser::fault {

inline const std::string roce_ip = "198.51.100.1";

// These go when the suite ends, which is when ib_core reports a GID that is still referenced.
struct Devices {
    SoftDevice roce{"fault_rxe", "fault_net", {roce_ip + "/24"}};
    softib::Fabric fabric;
    // `near` has the smaller GUID.
    softib::Device near{fabric, "near", 2};
    softib::Device far{fabric, "far", 2};
};

class Sweep : public GuestTest {
public:
    static void SetUpTestSuite();
    static void TearDownTestSuite();

protected:
    static Devices& devices();
};

} // namespace hawser::fault
