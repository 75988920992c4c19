// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <nlohmann/json.hpp>

#include <array>

#include "lib/text.h"
#include "tools/bench/report.h"

namespace hawser::bench {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

Json json_of(const std::optional<double>& value) {
    return value ? Json(*value) : Json();
}

Json json_of(const Spread& spread) {
    return {{"median", spread.median}, {"min", spread.least}, {"max", spread.most}};
}

Json json_of(const std::optional<Ratio>& ratio) {
    constexpr std::array bounds = {"exact", "at_least", "at_most", "unknown"};
    if (!ratio) {
        return nullptr;
    }
    Json json = json_of(ratio->spread);
    json["bound"] = bounds.at(static_cast<size_t>(ratio->bound));
    return json;
}

Json json_of(const Sample& sample) {
    return {
        {"round", sample.round},
        {"finished", sample.finished},
        {"done", sample.done},
        {"failed", sample.failed},
        {"seconds", sample.seconds()},
        {"deferred_seconds", sample.usage.deferred},
        {"cpu_seconds", sample.usage.cpu},
        {"quiet", sample.usage.quiet},
        {"p50_seconds", json_of(sample.p50)},
        {"p99_seconds", json_of(sample.p99)},
        {"messages", sample.usage.messages},
        {"resent", sample.usage.resent},
        {"kernel_bytes", sample.usage.memory},
    };
}

Json json_of(const Result& result, size_t setup) {
    const std::vector<Sample>& samples = result.by_setup[setup];
    const Summary summary = summarise(samples);
    Json json = {
        {"seconds", summary.seconds ? json_of(*summary.seconds) : Json()},
        {"speedup", setup == 0 ? Json() : json_of(paired_ratio(result.by_setup[0], samples))},
        {"deferred_seconds", json_of(summary.deferred)},
        {"cpu_seconds", json_of(summary.cpu)},
        {"p50_seconds", json_of(summary.p50)},
        {"p99_seconds", json_of(summary.p99)},
        {"kernel_bytes_each", json_of(summary.memory_each)},
        {"unfinished", summary.unfinished},
        {"failed", summary.failed},
        {"messages", summary.messages},
        {"resent", summary.resent},
        {"samples", Json::array()},
    };
    for (const Sample& sample : samples) {
        json["samples"].push_back(json_of(sample));
    }
    return json;
}

} // namespace

std::string to_json(const Report& report) {
    const Options& options = report.options;
    Json json = {
        {"format_version", format_version},
        {"command", "bench"},
        {"result", report.verdict()},
        {"kernel", printable(report.kernel)},
        {"server_kernel", options.server ? Json(printable(report.server_kernel)) : Json()},
        {"cpus", report.cpus},
        {"ranks", report.ranks},
        {"rounds", options.rounds},
        {"limit_seconds", options.limit.count() / 1e3},
        {"quiet_seconds", options.quiet.count() / 1e3},
        {"seconds", report.elapsed},
        {"stacks", Json::array()},
        {"results", Json::array()},
        {"kernel_log", Json::array()},
    };
    for (const Setup& setup : options.setups) {
        json["stacks"].push_back(setup.name());
    }
    for (const Result& result : report.results) {
        Json entry = {{"workload", result.choice.workload},
                      {"phase", result.phase},
                      {"count", result.choice.count}};
        for (size_t setup = 0; setup < options.setups.size(); setup++) {
            entry["stacks"][options.setups[setup].name()] = json_of(result, setup);
        }
        json["results"].push_back(entry);
    }
    for (const std::string& line : report.kernel_log) {
        json["kernel_log"].push_back(printable(line));
    }
    return json.dump(2) + "\n";
}

} // namespace hawser::bench
