// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Faults while the modules load. Each run is the retry of the one before: it repeats every step
// that had to be undone, and fails with another errno if something was left registered.

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "fault/fixture.h"
#include "lib/command.h"
#include "lib/text.h"

namespace hawser::fault {
namespace {

// In the order of loading, each with the object count that shows it has taken on the guest's
// device.
struct Module {
    std::string name;
    std::string sign;
};

const std::array<Module, 4> modules = {{
    {"ib_cm", "ib_cm/port"},
    {"rdma_cm", "rdma_cm/device"},
    {"rdma_ucm", "rdma_cm/device"},
    {"ib_ucm", "ib_ucm/device"},
}};

// Returns 0 or the errno. Starting modprobe each time would take several times as long.
int insert(const Fd& file, const std::string& parameters = {}) {
    return syscall(SYS_finit_module, file.get(), parameters.c_str(), 0) == 0 ? 0 : errno;
}

Fd open_module(const std::string& name) {
    const std::string steps = check_command({"modprobe", "--show-depends", name});
    for (const std::string& line : split(steps, '\n')) {
        const std::vector<std::string> words = split(line, ' ');
        if (words.size() >= 2 && words[1].ends_with("/" + name + ".ko")) {
            return Fd::open(words[1], O_RDONLY);
        }
    }
    throw std::runtime_error("modprobe knows no file for " + name + ": " + steps);
}

void load_and_unload(Trial& trial, const Module& module, const Fd& file) {
    trial.start();
    const int error =
        insert(file, module.name == "ib_cm" ? "fail_nth=" + std::to_string(trial.nth()) : "");
    trial.stop();
    const bool serves = error == 0 && object_counts().at(module.sign) == 1;
    unload_module(module.name);

    EXPECT_TRUE(error == 0 || error == ENOMEM) << "errno " << error;
    if (!serves) {
        trial.blame(error != 0 ? "the load failed" : "the device was passed over");
    }
}

class LoadSweep : public GuestTest {
protected:
    static void unload_all() {
        for (auto module = modules.rbegin(); module != modules.rend(); ++module) {
            unload_module(module->name);
        }
    }

    void TearDown() override {
        unload_module("ib_ucm");
        load_module("rdma_ucm");
    }
};

FAULT_TEST_F(LoadSweep, EachModule) {
    unload_all();
    for (const Module& module : modules) {
        SCOPED_TRACE(module.name);
        const Fd file = open_module(module.name);
        sweep([&](Trial& trial) { load_and_unload(trial, module, file); });
        ucm::check(insert(file), "load");
    }
    ucm::Pair().connect();
}

} // namespace
} // namespace hawser::fault
