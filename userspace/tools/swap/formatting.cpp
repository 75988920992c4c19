// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Swaps and checks as text and as JSON. Within one version, keys may be added but never changed.
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "lib/text.h"
#include "tools/swap/doctor.h"
#include "tools/swap/swap.h"

namespace hawser::swapping {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

// In the order of their enumerations.
constexpr std::array result_names = {"swapped", "unchanged", "refused", "rolled_back", "failed"};
constexpr std::array kind_names = {"module", "process", "configfs", "reference"};
constexpr std::array health_names = {"ok", "warning", "problem"};

std::string verdict(const Report& report) {
    const std::string now = report.after == Stack::none
                                ? "no stack is loaded"
                                : fmt::format("the {} stack is loaded", to_string(report.after));
    switch (report.result) {
    case Result::swapped:
        return "Done: " + now;
    case Result::unchanged:
        return "Nothing to do: " + now;
    case Result::refused:
        return "Refused, and nothing was changed: " + now;
    case Result::rolled_back:
        return "Failed, and rolled back: " + now;
    case Result::failed:
        break;
    }
    return "Failed, and so did the way back: try hawser unload, or reboot";
}

} // namespace

std::string to_text(const Report& report) {
    std::string text;
    const auto add = [&](const std::string& line) { text += printable(line) + "\n"; };
    if (report.result == Result::swapped) {
        for (const ModuleFile& file : report.modules) {
            add(fmt::format("{:<9} {}", file.name, file.path));
        }
    }
    for (const Obstacle& obstacle : report.obstacles) {
        add(describe(obstacle) + ": " + remedy(obstacle));
    }
    for (const std::string& warning : report.warnings) {
        add("warning: " + warning);
    }
    for (const std::string& error : report.errors) {
        add(error);
    }
    for (const std::string& line : report.kernel_log) {
        add("kernel: " + line);
    }
    add(verdict(report));
    return text;
}

std::string to_json(const Report& report) {
    Json modules = Json::array();
    for (const ModuleFile& file : report.modules) {
        modules.push_back({{"name", file.name}, {"path", printable(file.path)}});
    }
    Json obstacles = Json::array();
    for (const Obstacle& obstacle : report.obstacles) {
        obstacles.push_back({{"kind", kind_names.at(static_cast<size_t>(obstacle.kind))},
                             {"holds", obstacle.module},
                             {"name", printable(obstacle.name)},
                             {"pid", obstacle.pid != 0 ? Json(obstacle.pid) : Json()},
                             {"remedy", printable(remedy(obstacle))}});
    }
    const Json json = {{"format_version", format_version},
                       {"result", result_names.at(static_cast<size_t>(report.result))},
                       {"before", to_string(report.before)},
                       {"after", to_string(report.after)},
                       {"modules", modules},
                       {"obstacles", obstacles},
                       {"warnings", printable_lines(report.warnings)},
                       {"errors", printable_lines(report.errors)},
                       {"kernel_log", printable_lines(report.kernel_log)}};
    return json.dump(2) + "\n";
}

std::string to_text(const std::vector<Check>& checks) {
    std::string text;
    for (const Check& check : checks) {
        text += fmt::format("{:<8} {:<12} {}\n", health_names.at(static_cast<size_t>(check.health)),
                            check.name, printable(check.detail));
        if (!check.remedy.empty()) {
            text += fmt::format("{:21} to mend: {}\n", "", printable(check.remedy));
        }
    }
    return text;
}

std::string to_json(const std::vector<Check>& checks) {
    Json list = Json::array();
    for (const Check& check : checks) {
        list.push_back({{"name", check.name},
                        {"health", health_names.at(static_cast<size_t>(check.health))},
                        {"detail", printable(check.detail)},
                        {"remedy", printable(check.remedy)}});
    }
    const Json json = {
        {"format_version", format_version}, {"passed", !has_problem(checks)}, {"checks", list}};
    return json.dump(2) + "\n";
}

} // namespace hawser::swapping
