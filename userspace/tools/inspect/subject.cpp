// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/inspect/subject.h"

#include <fmt/core.h>
#include <rdma/rdma_cma.h>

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

// On RoCE, a GID is an IP address.
std::string gid_host(const std::string& gid) {
    constexpr std::string_view ipv4_mark = "::ffff:";
    if (gid.starts_with(ipv4_mark) && gid.find('.') != std::string::npos) {
        return gid.substr(ipv4_mark.size());
    }
    return gid == "::" ? "" : gid;
}

Owner owner_of(const Record& record, const std::string& prefix) {
    if (const auto pid = static_cast<pid_t>(record.number(prefix + "pid"))) {
        return {pid, record.text(prefix + "comm")};
    }
    // The kernel keeps only the start of a long name, but a symbol has all of it.
    const Owner named{0, record.text(prefix + "module")};
    const Owner handler = Owner::of_symbol(record.text(prefix + "handler"));
    return handler.name.starts_with(named.name) ? handler : named;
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

std::string Owner::text() const {
    if (pid != 0) {
        return fmt::format("{}[{}]", name.empty() ? "?" : name, pid);
    }
    return name.empty() ? "" : "[" + name + "]";
}

Subject Subject::of(const Record& record, const std::string& prefix) {
    Subject subject{record.text(prefix + "device"), Endpoint::parse(record.text(prefix + "src")),
                    Endpoint::parse(record.text(prefix + "dst")), owner_of(record, prefix),
                    record.number(prefix + "passive") != 0};
    if (!prefix.empty() || record.has("src") || record.has("dst")) {
        return subject;
    }
    subject.local.host = gid_host(record.text("local"));
    subject.peer.host =
        record.has("peer_lid") ? "lid " + record.text("peer_lid") : gid_host(record.text("peer"));
    name_service(subject.passive || record.text("state") == "LISTEN" ? subject.local : subject.peer,
                 record.text("service"));
    return subject;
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
