// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/scoreboard.h"

#include <sys/mman.h>

#include "lib/error.h"

namespace hawser::stress {

Load Team::load() const {
    Load total;
    for (const Score& score : scores) {
        total.established += score.established;
        total.exchanges += score.exchanges;
        total.handshakes += score.handshakes;
    }
    return total;
}

void Scoreboard::begin_removal() {
    if (removing) {
        return;
    }
    for (Team& team : teams) {
        team.load_at_removal = team.load();
    }
    removing = true;
}

int Scoreboard::established() const {
    int total = 0;
    for (const Team& team : teams) {
        total += team.load().established;
    }
    return total;
}

uint64_t Scoreboard::progress() const {
    uint64_t total = 0;
    for (const Team& team : teams) {
        for (const Score& score : team.scores) {
            total += score.progress;
        }
    }
    return total;
}

std::shared_ptr<Scoreboard> Scoreboard::create() {
    void* memory = mmap(nullptr, sizeof(Scoreboard), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        throw_errno("map shared memory");
    }
    return {new (memory) Scoreboard(), [](Scoreboard* board) { munmap(board, sizeof(*board)); }};
}

} // namespace hawser::stress
