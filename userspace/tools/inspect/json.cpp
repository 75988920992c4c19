// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/inspect/json.h"

#include <nlohmann/json.hpp>

namespace hawser::inspect {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

Json document(const char* command) {
    return {{"format_version", format_version}, {"command", command}};
}

Json or_null(const std::string& text) {
    return text.empty() ? Json() : Json(text);
}

Json describe(const Endpoint& end) {
    return {{"host", or_null(end.host)},
            {"port", end.port ? Json(*end.port) : Json()},
            {"service_id", or_null(end.service)}};
}

Json describe(const Owner& owner) {
    const bool process = owner.pid != 0;
    return {{"pid", process ? Json(owner.pid) : Json()},
            {"process", process ? or_null(owner.name) : Json()},
            {"module", process ? Json() : or_null(owner.name)}};
}

Json describe(const Subject& subject, const Json& more) {
    Json json = {{"device", or_null(subject.device)},
                 {"local", describe(subject.local)},
                 {"peer", describe(subject.peer)},
                 {"owner", describe(subject.owner)},
                 {"passive", subject.passive}};
    json.update(more);
    return json;
}

Json describe(const Connection& one) {
    const Json backlog =
        one.backlog ? Json{{"unread", one.backlog->unread}, {"limit", one.backlog->limit}} : Json();
    return describe(one, {{"layer", one.layer},
                          {"state", one.state},
                          {"history", one.history},
                          {"rdma_cm_id", or_null(one.rdma_cm_id)},
                          {"ib_cm_id", or_null(one.ib_cm_id)},
                          {"age_ms", one.age.count()},
                          {"qpn", one.qpn},
                          {"peer_qpn", one.peer_qpn},
                          {"netns", one.netns != 0 ? Json(one.netns) : Json()},
                          {"resends", one.resends},
                          {"backlog", backlog},
                          {"waiting", one.waiting},
                          {"shares", one.shares},
                          {"references", one.references},
                          {"destroyed", one.ended},
                          {"in_callback", one.in_callback},
                          {"device_removing", one.removing}});
}

Json describe(const Failure& failure) {
    return describe(failure, {{"cause", failure.cause},
                              {"by", failure.by},
                              {"text", failure.text},
                              {"ongoing", failure.ongoing},
                              {"age_ms", failure.age.count()},
                              {"span_ms", failure.span.count()},
                              {"count", failure.count},
                              {"resends", failure.resends},
                              {"status", failure.status},
                              {"history", failure.history}});
}

Json describe(const Blocker& blocker) {
    return {{"kind", blocker.kind},
            {"devices", blocker.devices},
            {"owner", describe(blocker.owner)},
            {"text", blocker.text}};
}

template <typename Item> Json describe_all(const std::vector<Item>& items) {
    Json list = Json::array();
    for (const Item& item : items) {
        list.push_back(describe(item));
    }
    return list;
}

} // namespace

std::string to_json(const std::vector<Connection>& connections) {
    Json json = document("list");
    json["connections"] = describe_all(connections);
    return json.dump(2) + "\n";
}

std::string to_json(const std::vector<Failure>& failures, size_t omitted,
                    const std::vector<Blocker>& blockers) {
    Json json = document("why");
    json["failures"] = describe_all(failures);
    json["omitted"] = omitted;
    json["blockers"] = describe_all(blockers);
    return json.dump(2) + "\n";
}

std::string to_json(const TraceEvent& event) {
    Json json = document("watch");
    json.update({{"time_us", event.time.count()},
                 {"layer", or_null(event.layer)},
                 {"id", or_null(event.id)},
                 {"type", event.type}});
    for (const auto& [key, value] : event.details) {
        const bool number = key == "status" || key == "port" || key == "count" || key == "again";
        json[key] = number && !value.empty() ? Json(std::atoll(value.c_str())) : or_null(value);
    }
    return json.dump() + "\n";
}

} // namespace hawser::inspect
