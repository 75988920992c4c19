// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What a walk sent and got, and the comparison of two such records.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace hawser::walk {

struct Step {
    // The command's name, then its arguments.
    std::string command;
    // "ok" and the reply, or the errno's name.
    std::string result;

    bool operator==(const Step& other) const = default;
};

// The steps between the opening and the closing of a set of files. Episodes are independent, so a
// difference in one does not hide those in others.
using Episode = std::vector<Step>;

// Nothing if the two agree. Otherwise the steps up to the first difference, and both its results.
std::optional<std::string> first_difference(const Episode& expected, const Episode& actual);

} // namespace hawser::walk
