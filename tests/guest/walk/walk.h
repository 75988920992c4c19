// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Threads that take random steps on shared ids and files, while signals interrupt them.
//
// A seed fixes each thread's choices, but not how the threads interleave.
#pragma once

#include <functional>

#include "walk/frontend.h"

namespace hawser::walk {

class Walk {
public:
    Walk(const Frontend& frontend, Ledger& ledger, uint64_t seed)
        : frontend_(frontend), ledger_(ledger), seed_(seed) {}

    // Walks until the first finding or until `enough`, which it asks every few milliseconds and
    // which must not throw. Then closes all files and balances the ledger.
    void run(unsigned threads, const std::function<bool()>& enough);

private:
    void step(Random& random);
    void read(Random& random, bool blocking);
    void create(Random& random);
    void reopen(unsigned slot, const std::shared_ptr<OpenFile>& old);
    Pool::Held adopt(uint64_t uid, uint32_t handle, Role role, bool datagram,
                     const std::shared_ptr<OpenFile>& home);
    void migrate(const Turn& turn);
    void destroy_alone(const Turn& turn);
    void contend(const Turn& turn);
    void wind_up();

    const Frontend& frontend_;
    Ledger& ledger_;
    const uint64_t seed_;
    Pool pool_;
};

// Runs `body`, and makes a finding of any exception.
void guarded(Ledger& ledger, const std::function<void()>& body);

} // namespace hawser::walk
