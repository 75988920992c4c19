// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What a run leaves behind, in a form that every subcommand shares.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace hawser::results {

// One JUnit test case.
struct Case {
    std::string name;
    double seconds = 0;
    std::string failure{}; // One line, or empty for a pass.
    std::string details{};
    std::string output{};
};

// Its strings have been through printable(), line by line.
struct Record {
    std::string command; // "stress" or "bench".
    std::string text;
    std::string json;
    double seconds = 0;
    int signal = 0;
    std::optional<uint32_t> seed{};
    std::vector<Case> cases{};
    std::map<std::string, std::string> evidence{}; // More files for a failure's folder, by name.

    bool failed() const {
        return std::ranges::any_of(cases, [](const Case& test) { return !test.failure.empty(); });
    }
};

std::string to_junit(const Record& record);

} // namespace hawser::results
