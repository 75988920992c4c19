// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "walk/victims.h"

#include <sys/wait.h>

#include <csignal>
#include <stdexcept>

#include "lib/text.h"
#include "lib/wait.h"
#include "walk/walk.h"

namespace hawser::walk {
namespace {

constexpr std::string_view all_well = "ok";

void walk_until_killed(const Frontend& frontend, uint64_t seed, const Link& link) {
    const uint64_t steps = 100 + Random({seed}).below(200);
    Ledger ledger;
    bool told = false;
    Walk(frontend, ledger, seed).run(2, [&] {
        if (!told && ledger.total("step") >= steps) {
            told = true;
            link.send(all_well);
        }
        return wait_readable(link.fd(), {});
    });
    link.send("it found: " + join(ledger.findings(), "; "));
    (void)link.receive();
}

std::string run_victim(const Frontend& frontend, uint64_t seed) {
    Child victim("victim", [&](const Link& link) { walk_until_killed(frontend, seed, link); });
    const auto first_word = victim.link().receive();
    victim.kill();
    const auto last_word = victim.link().receive();
    if (!wait_until([&] { return victim.status().has_value(); })) {
        return "it outlived SIGKILL";
    }
    const int status = *victim.status();
    if (!first_word || !WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL) {
        return "it ended with status " + std::to_string(status);
    }
    return last_word.value_or(*first_word);
}

} // namespace

Victims::Victims(const Frontend& frontend, uint64_t seed)
    : parent_("victims", [&](const Link& link) {
          Random random({seed, UINT64_MAX});
          while (link.receive()) {
              link.send(run_victim(frontend, random.next()));
          }
      }) {}

Victims::~Victims() {
    parent_.link().close();
    waitpid(parent_.pid(), nullptr, 0);
}

void Victims::kill_one() {
    parent_.link().send("go");
    const std::string answer = parent_.link().receive().value_or("its parent ended");
    if (answer != all_well) {
        throw std::runtime_error("a forked walker failed: " + answer);
    }
}

} // namespace hawser::walk
