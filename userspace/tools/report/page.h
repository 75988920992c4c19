// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// From result files to one HTML page.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/report/chart.h"
#include "tools/report/field.h"

namespace hawser::report {

// One run's part of the page.
struct Section {
    std::string title;
    std::string summary;
    std::string html;
    std::optional<Bar> mean_removal{}; // For comparing stress runs.
    std::string source{};
    std::string verdict{};
};

Section stress_section(const Field& result);
Section bench_section(const Field& result);

// Throws std::invalid_argument if the file is missing or holds no result that this version knows,
// and std::system_error if it cannot be read.
std::vector<Section> read_sections(const std::string& path);

// The bench.json of make bench. Throws likewise.
Field read_gathered(const std::string& path);

// Failed runs come first.
std::string page(std::vector<Section> sections);

} // namespace hawser::report
