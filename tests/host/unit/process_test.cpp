// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Commands, helper processes, and what /proc says about them.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/child.h"
#include "lib/command.h"
#include "lib/tasks.h"
#include "lib/wait.h"
#include "temporary_tree.h"
#include "tools/stress/job.h"

namespace hawser {
namespace {

using namespace std::chrono_literals;

int await_status(Child& child) {
    EXPECT_TRUE(wait_until([&] { return child.status().has_value(); }));
    return child.status().value();
}

void echo(const Link& link) {
    while (const auto message = link.receive()) {
        link.send(*message);
    }
}

TEST(Command, PassesArgumentsAsText) {
    EXPECT_EQ(check_command({"printf", "%s", "$HOME; `id` *"}), "$HOME; `id` *");
}

TEST(Command, ReportsStatusAndBothStreams) {
    const CommandResult result = run_command({"sh", "-c", "echo out; echo err >&2; exit 7"});
    EXPECT_EQ(result.status, 7);
    EXPECT_EQ(result.output, "out\nerr\n");
    EXPECT_THROW(check_command({"false"}), std::runtime_error);
    EXPECT_THROW(run_command({"/no/such/program"}), std::system_error);
}

TEST(Command, LeavesADaemonAnOutputThatTakesAnything) {
    const TemporaryTree tree;
    const char* script = "cd $0; echo up; (until [ -e go ]; do sleep 0.01; done; "
                         "head -c 1000000 /dev/zero && [ -p /dev/stdout ] && touch done) &";
    EXPECT_EQ(check_command({"sh", "-c", script, tree.root()}), "up\n");
    tree.write("go", "");
    EXPECT_TRUE(wait_until([&] { return path_exists(tree.root() + "/done"); }));
}

void terminate_once_it_speaks(stress::Job& job) {
    ASSERT_TRUE(wait_until([&] { return !job.output().empty(); }));
    job.terminate();
    ASSERT_TRUE(wait_until([&] { return job.gone(); }));
}

TEST(Job, SeesACrashBehindItsShell) {
    stress::Job job({"sh", "-c", R"(ulimit -c 0
        sh -c 'trap "kill -ABRT $$" TERM; echo up; while :; do sleep 0.01; done'; true)"});
    terminate_once_it_speaks(job);
    EXPECT_EQ(job.status(), 128 + SIGTERM);
    EXPECT_EQ(job.crash(), 128 + SIGABRT);
}

TEST(Job, TerminatesAChildThatIsBornLate) {
    stress::Job job({"sh", "-c", R"(trap 'trap - TERM; sleep 1000 & exit' TERM
        echo up; while :; do sleep 0.01; done)"});
    terminate_once_it_speaks(job);
    EXPECT_EQ(job.crash(), std::nullopt);
}

TEST(Wait, EndsWithTheConditionOrTheDeadline) {
    int looks = 0;
    EXPECT_TRUE(wait_until([&] { return ++looks == 3; }));
    EXPECT_EQ(looks, 3);
    EXPECT_FALSE(wait_until([] { return false; }, 1ms));
}

TEST(Child, KeepsMessagesApartAndEndsWithItsLink) {
    Child child("echo", echo);
    child.link().send("one");
    child.link().send(std::string(2 * Link::longest_message, 'x'));
    EXPECT_EQ(child.link().receive(), "one");
    EXPECT_EQ(child.link().receive(), std::string(Link::longest_message, 'x'));
    child.link().close();
    EXPECT_EQ(await_status(child), 0);
}

TEST(Child, DoesNotKeepAnEarlierChildsLinkOpen) {
    Child first("first", echo);
    Child second("second", echo);
    first.link().close();
    EXPECT_EQ(await_status(first), 0);
    second.kill();
    EXPECT_EQ(WTERMSIG(await_status(second)), SIGKILL);
}

TEST(Child, ExitsWithOneOnAnException) {
    Child child("thrower", [](const Link&) { throw std::runtime_error("no"); });
    EXPECT_FALSE(child.link().receive());
    EXPECT_EQ(WEXITSTATUS(await_status(child)), 1);
}

TEST(FileHolders, FollowAFileThatIsOpenDeletedOrOnlyMapped) {
    const TemporaryTree tree;
    const std::string path = std::filesystem::canonical(tree.write("uverbs1", "x"));
    const Fd longer_name = Fd::open(tree.write("uverbs10", "x"), O_RDONLY);
    EXPECT_TRUE(file_holders(path).empty());

    Fd file = Fd::open(path, O_RDONLY);
    unlink(path.c_str());
    ASSERT_EQ(file_holders(path).size(), 1U);
    EXPECT_EQ(file_holders(path).front().pid, getpid());

    void* mapping = mmap(nullptr, 1, PROT_READ, MAP_SHARED, file.get(), 0);
    file.reset();
    EXPECT_EQ(file_holders(path).size(), 1U);
    munmap(mapping, 1);
    EXPECT_TRUE(file_holders(path).empty());
}

TEST(BlockedTasks, AreThoseInUninterruptibleSleepAndThoseAskedFor) {
    const TemporaryTree proc;
    proc.write("7/task/7/stat", "7 (calm) S 1 7");
    proc.write("7/task/8/stat", "8 (a) S (b) D 1 7");
    proc.write("7/task/8/stack", "[<0>] inner+0x1/0x2 [ib_cm]\n[<0>] outer+0x3/0x4\n");
    proc.write("9/task/9/stat", "9 (x) D ) S 1 9");
    proc.write("10/task/10/stat", "");
    proc.write("self/task/1/stat", "1 (link) D 1 1");

    const std::vector<Task> tasks = blocked_tasks({}, proc.root());
    ASSERT_EQ(tasks.size(), 1U);
    EXPECT_EQ(tasks[0].pid, 8);
    EXPECT_EQ(tasks[0].name, "a) S (b");
    EXPECT_EQ(tasks[0].stack, (std::vector<std::string>{"inner+0x1/0x2 [ib_cm]", "outer+0x3/0x4"}));
    EXPECT_EQ(blocked_tasks({9}, proc.root()).size(), 2U);
}

} // namespace
} // namespace hawser
