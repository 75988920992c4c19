// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The result so far of a run in a guest, which the guest's runner completes if the guest dies.
#pragma once

#include "tools/results/store.h"

namespace hawser::results {

// It does nothing unless $HAWSER_PENDING names a folder. The file goes with this object.
class Pending {
public:
    explicit Pending(Destination destination);
    Pending(const Pending&) = delete;
    Pending& operator=(const Pending&) = delete;
    ~Pending();

    bool wanted() const { return !path_.empty(); }
    void update(const std::string& json) const;

private:
    Destination destination_;
    std::string path_;
};

} // namespace hawser::results
