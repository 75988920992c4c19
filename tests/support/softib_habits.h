// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Which driver has which habit, and the scripted peer's link on a device that has them.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "support/softib.h"

namespace hawser::softib {

// By the names that docs/guests.md gives them.
const std::map<std::string, Habits>& roce_drivers();
const std::map<std::string, Habits>& infiniband_drivers();

// From $HAWSER_HABITS: habits and RoCE drivers between commas, or "none". Nothing if that is unset
// or empty, which means rxe.
std::optional<Habits> chosen_habits();

// Whether those include this one.
bool chosen_habit(const std::string& habit);

// While it lives, each new peer::Link has a software RoCE device in place of rxe.
class LinkAdapter {
public:
    explicit LinkAdapter(Habits habits);
    LinkAdapter(const LinkAdapter&) = delete;
    LinkAdapter& operator=(const LinkAdapter&) = delete;
    ~LinkAdapter();

    const Fabric& fabric() const { return fabric_; }

    // Whether any work has slept in a device since the last call. If so, a kernel with nothing to
    // run may still have something to do.
    bool has_waited();

private:
    Fabric fabric_;
    Habits habits_;
    // The count of waits at the last call, if all of them were over.
    std::optional<int64_t> waits_;
};

} // namespace hawser::softib
