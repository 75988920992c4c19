// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/inspect/subject.h"

#include <fmt/core.h>
#include <rdma/rdma_cma.h>

#include "lib/fd.h"
#include "lib/text.h"

namespace hawser::inspect {
namespace {

void name_service(Endpoint& end, const std::string& hex) {
    const uint64_t service = std::strtoull(hex.c_str(), nullptr, 16);
    const uint64_t space = service >> 16;
    if (space == RDMA_PS_TCP || space == RDMA_PS_UDP || space == RDMA_PS_IB ||
        space == RDMA_PS_IPOIB) {
        end.port = static_cast<uint16_t>(service);
    } else if (service != 0) {
        end.service = fmt::format("{:#x}", service);
    }
}

} // namespace

Endpoint Endpoint::parse(const std::string& address) {
    const size_t colon = address.rfind(':');
    if (colon == std::string::npos) {
        return {};
    }
    Endpoint end{address.substr(0, colon), std::atoi(address.c_str() + colon + 1), ""};
    std::erase_if(end.host, [](char character) { return character == '[' || character == ']'; });
    const bool unset = end.port == 0 && (end.host == "0.0.0.0" || end.host == "::");
    return unset ? Endpoint{} : end;
}

std::string Endpoint::text() const {
    if (!port && service.empty()) {
        return host;
    }
    const bool bracket = host.find_first_of(": ") != std::string::npos;
    return (host.empty() ? "*"
            : bracket    ? "[" + host + "]"
                         : host) +
           ":" + (port ? std::to_string(*port) : service);
}

Owner Owner::of_symbol(const std::string& symbol) {
    const size_t open = symbol.find('[');
    if (open == std::string::npos) {
        return {};
    }
    return {0, symbol.substr(open + 1, symbol.find_first_of("] ", open) - open - 1)};
}

Owner Owner::of_process(pid_t pid, const std::string& proc) {
    const std::string line = try_read_file(fmt::format("{}/{}/comm", proc, pid)).value_or("\n");
    return {pid, printable(line.substr(0, line.size() - 1))};
}

std::string Owner::text() const {
    if (pid != 0) {
        return fmt::format("{}[{}]", name.empty() ? "?" : name, pid);
    }
    return name.empty() ? "" : "[" + name + "]";
}

void Subject::learn_from_ib_cm(const Record& record) {
    constexpr std::string_view ipv4_mark = "::ffff:";
    device = record.text("device");
    passive = record.number("passive") != 0;
    peer.host = record.has("peer_lid") ? "lid " + record.text("peer_lid") : record.text("peer");
    if (peer.host.starts_with(ipv4_mark) && peer.host.find('.') != std::string::npos) {
        peer.host.erase(0, ipv4_mark.size());
    }
    name_service(passive || record.text("state") == "LISTEN" ? local : peer,
                 record.text("service"));
}

void Subject::learn_from_rdma_cm(const Record& record, const std::string& proc) {
    device = record.text("device");
    passive = record.number("passive") != 0;
    if (record.has("src")) {
        local = Endpoint::parse(record.text("src"));
        peer = Endpoint::parse(record.text("dst"));
    }
    const auto pid = static_cast<pid_t>(record.number("pid"));
    if (record.has("comm")) {
        owner = {pid, record.text("comm")};
    } else {
        owner = pid != 0 ? Owner::of_process(pid, proc) : Owner::of_symbol(record.text("handler"));
    }
}

bool Filter::matches(const Subject& subject) const {
    const Owner& its = subject.owner;
    return (!device || device == subject.device) &&
           (!host || host == subject.local.host || host == subject.peer.host) &&
           (!port || port == subject.local.port || port == subject.peer.port) &&
           (!owner || owner == its.name || (its.pid != 0 && owner == std::to_string(its.pid)));
}

std::string id_key(const Record& record) {
    return record.has("id") ? record.text("device") + "/" + record.text("id") : "";
}

std::string age_text(std::chrono::milliseconds age) {
    constexpr std::pair<int64_t, const char*> units[] = {
        {86400000, "d"}, {3600000, "h"}, {60000, "m"}, {1000, "s"}};
    for (const auto& [length, suffix] : units) {
        if (age.count() >= 2 * length) {
            return std::to_string(age.count() / length) + suffix;
        }
    }
    return std::to_string(age.count()) + "ms";
}

std::string counted(int64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

} // namespace hawser::inspect
