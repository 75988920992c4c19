// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Unloading the modules and loading them again.

#include <algorithm>

#include "lib/command.h"
#include "lib/stack.h"
#include "lifecycle/fixture.h"

namespace hawser::lifecycle {
namespace {

class Reload : public LifecycleTest {
protected:
    // Runs `meanwhile` with nothing loaded.
    void reload(const std::function<void()>& meanwhile) {
        const Stack stack = loaded_stack();
        close_consumer();
        check_command({"rmmod", "hawser_consumer", "rdma_ucm", "rdma_cm", "ib_cm"});
        EXPECT_EQ(loaded_stack(), Stack::none);
        meanwhile();
        load_module("rdma_ucm");
        kernel = Consumer();
        EXPECT_EQ(loaded_stack(), stack);
    }
};

TEST_F(Reload, NothingRunsAfterAnUnloadWithTimewaitPending) {
    // What destroyed ids leave behind: timewait of 0.5 to 2 s, and a DREQ with no answer yet.
    const Handle listener = rdma_listener(home.at(port));
    for (int connection = 0; connection < 4; ++connection) {
        const auto [client, server] = rdma_connection(listener, home.at(port));
        kernel.once(server, Rdma::disconnected, {op::disconnect});
        kernel.must(client, op::disconnect);
        kernel.await(client, Rdma::disconnected);
    }
    const Connection unanswered = rdma_connection(listener, home.at(port));
    kernel.must(unanswered.client, op::destroy);
    kernel.await(unanswered.server, Rdma::disconnected);
    if (on_hawser()) {
        EXPECT_GT(object_counts().at("ib_cm/lingering"), 0);
    }

    // A timer that was left behind would now jump into freed memory.
    reload([] { std::this_thread::sleep_for(std::chrono::milliseconds(2500)); });

    const Handle again = rdma_listener(home.at(port));
    EXPECT_EQ(rdma_probe(home.at(port)), again);
}

HAWSER_ONLY_TEST_F(Reload, ADestroyThatFindsHoldersWarnsOncePerLoad, "additions") {
    reload([] {});
    KernelLog log;
    const auto new_warnings = [&] {
        return std::ranges::count_if(log.read(), [](const LogRecord& record) {
            return record.text.find("destroyed while still referenced") != std::string::npos;
        });
    };

    // Neither a share nor a connection's own traffic is a holder.
    const Handle shared = kernel.create(op::insert_listen(home.device, service));
    kernel.create(op::insert_listen(home.device, service));
    const auto [client, server] = ib_connection();
    for (const Handle id : {shared, shared, client, server}) {
        kernel.must(id, op::destroy);
    }
    EXPECT_EQ(new_warnings(), 0);

    for (const int expected : {1, 0}) {
        const Handle id = ib_id();
        kernel.must(id, op::get);
        kernel.must(id, op::destroy);
        EXPECT_EQ(new_warnings(), expected);
    }
}

} // namespace
} // namespace hawser::lifecycle
