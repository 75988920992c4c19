// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "fault/fixture.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/command.h"
#include "lib/error.h"

namespace hawser::fault {
namespace {

std::optional<Devices> shared_devices;

} // namespace

void Sweep::SetUpTestSuite() {
    load_module("ib_ucm");
    shared_devices.emplace();
}

// Other suites follow in the same boot, and some unload ib_cm.
void Sweep::TearDownTestSuite() {
    KernelLog log;
    shared_devices.reset();
    unload_module("hawser_consumer");
    unload_module("ib_ucm");
    EXPECT_EQ(log.problems(), std::vector<std::string>());
}

Devices& Sweep::devices() {
    return shared_devices.value();
}

} // namespace hawser::fault
