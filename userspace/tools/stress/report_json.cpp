// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The JSON form of a report. Within one version, keys may be added but never changed or dropped.
#include <nlohmann/json.hpp>

#include "lib/text.h"
#include "tools/stress/report.h"

namespace hawser::stress {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

double rounded(double seconds) {
    return std::round(seconds * 1000) / 1000;
}

Json rounded_or_null(std::optional<double> seconds) {
    return seconds ? Json(rounded(*seconds)) : Json();
}

Json workloads(const Report& report) {
    Json list = Json::array();
    for (const WorkloadResult& workload : report.workloads) {
        Json codes = Json::object();
        for (const auto& [code, count] : workload.exit_codes) {
            codes[std::to_string(code)] = count;
        }
        list.push_back({{"command", printable(workload.command)},
                        {"starts", workload.starts},
                        {"exit_codes", codes},
                        {"output", printable_lines(workload.output)}});
    }
    return list;
}

Json findings(const Report& report) {
    Json list = Json::array();
    for (const Finding& finding : report.findings) {
        Json blocked = Json::array();
        for (const Task& task : finding.blocked) {
            blocked.push_back({{"pid", task.pid},
                               {"name", printable(task.name)},
                               {"state", printable({&task.state, 1})},
                               {"stack", printable_lines(task.stack)}});
        }
        Json holders = Json::array();
        for (const Task& task : finding.holders) {
            holders.push_back({{"pid", task.pid}, {"name", printable(task.name)}});
        }
        list.push_back({{"kind", name(finding.kind)},
                        {"cycle", finding.cycle},
                        {"message", printable(finding.message)},
                        {"details", printable_lines(finding.details)},
                        {"blocked", blocked},
                        {"holders", holders}});
    }
    return list;
}

Json least_load(const Report& report) {
    if (!report.least_load) {
        return nullptr;
    }
    return {{"connections", report.least_load->established},
            {"messages", report.least_load->exchanges},
            {"handshakes", report.least_load->handshakes}};
}

Json timeline(const Report& report) {
    Json list = Json::array();
    for (const Removal& removal : report.removals) {
        list.push_back(
            {{"cycle", list.size() + 1},
             {"start_seconds", rounded(removal.start)},
             {"seconds", rounded_or_null(removal.seconds)},
             {"connections", removal.connections},
             {"workload_connections",
              removal.workload_connections ? Json(*removal.workload_connections) : Json()},
             {"recovery_seconds", rounded_or_null(removal.recovery)}});
    }
    return list;
}

Json tallies(const Totals& totals) {
    return {{"established", totals[Tally::established]},
            {"rejected", totals[Tally::rejected]},
            {"disconnected", totals[Tally::disconnected]},
            {"destroyed", totals[Tally::destroyed]},
            {"messages", totals[Tally::messages]},
            {"events", totals[Tally::events]},
            {"wildcard_requests", totals[Tally::wildcard_requests]},
            {"address_requests", totals[Tally::address_requests]},
            {"unaccepted_at_removal", totals[Tally::unaccepted]}};
}

Json removed_by_state(const Totals& totals) {
    Json states = Json::object();
    for (size_t state = 0; state < state_count; state++) {
        if (const uint64_t count = totals.removed_in.at(state)) {
            states[std::string(name(static_cast<State>(state)))] = count;
        }
    }
    return states;
}

Json by_api(const Report& report) {
    Json apis = Json::object();
    for (const Api api : report.options.apis) {
        apis[name(api)] = {{"totals", tallies(report.totals(api))},
                           {"removed_by_state", removed_by_state(report.totals(api))}};
    }
    return apis;
}

} // namespace

std::string to_json(const Report& report) {
    const Json json = {
        {"format_version", format_version},
        {"command", "stress"},
        {"result", report.verdict()},
        {"seed", report.options.seed},
        {"stack", to_string(report.stack)},
        {"kernel", printable(report.kernel)},
        {"api", report.options.api_name()},
        {"device", printable(layout().target)},
        {"driver", printable(report.driver)},
        {"removal", name(report.options.removal())},
        {"rank", report.rank},
        {"ranks", report.ranks},
        {"workers", report.options.workers},
        {"connections", report.options.connections},
        {"cycles", report.cycles},
        {"seconds",
         {{"total", rounded(report.elapsed)},
          {"add", rounded(report.seconds.add)},
          {"connect", rounded(report.seconds.connect)},
          {"churn", rounded(report.seconds.churn)},
          {"remove", rounded(report.seconds.remove)},
          {"audit", rounded(report.seconds.audit)}}},
        {"least_at_removal", least_load(report)},
        {"totals", tallies(report.totals())},
        {"removed_by_state", removed_by_state(report.totals())},
        {"by_api", by_api(report)},
        {"object_counts_checked", report.objects_checked && report.objects_waived_for.empty()},
        {"object_counts_waived_for", printable_lines(report.objects_waived_for)},
        {"module_references_checked", report.all_references_checked},
        {"kernel_memory_checked", report.growth_checked && report.memory_checked},
        {"transfers", report.transfers},
        {"workloads", workloads(report)},
        {"findings", findings(report)},
        {"removals", timeline(report)},
    };
    return json.dump(2) + "\n";
}

} // namespace hawser::stress
