// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/inspect/impairment.h"

#include <fmt/core.h>

#include <algorithm>

#include "lib/fd.h"
#include "lib/objects.h"
#include "lib/text.h"

namespace hawser::inspect {
namespace {

// Takes a network of IPv6, to which those of IPv4 are mapped, and puts it as it was typed.
std::string peer_text(const std::string& network) {
    constexpr std::string_view mapped = "::ffff:";
    constexpr int ipv6_bits = 128;
    constexpr int mapped_bits = 96;
    const size_t slash = network.find('/');
    if (slash == std::string::npos) {
        return network;
    }
    const bool ipv4 = network.starts_with(mapped) && network.find('.') != std::string::npos;
    const std::string host = network.substr(0, slash).substr(ipv4 ? mapped.size() : 0);
    const int bits = std::stoi(network.substr(slash + 1));
    return bits == ipv6_bits ? host : fmt::format("{}/{}", host, bits - (ipv4 ? mapped_bits : 0));
}

// "sent and received req, rep messages"
std::string covered_text(const std::vector<Impairment::Tally>& tallies) {
    std::vector<std::string> directions;
    std::vector<std::string> kinds;
    for (const Impairment::Tally& tally : tallies) {
        if (std::ranges::count(directions, tally.direction) == 0) {
            directions.insert(directions.begin(), tally.direction);
        }
        if (std::ranges::count(kinds, tally.message) == 0) {
            kinds.push_back(tally.message);
        }
    }
    return fmt::format("{} {} messages", join(directions, " and "),
                       kinds.size() == message_kinds.size() ? "CM" : join(kinds, ", "));
}

} // namespace

Impairment Impairment::of(const Record& record) {
    Impairment one;
    one.owner = Subject::of(record).owner;
    one.action = record.text("action");
    one.delay = std::chrono::milliseconds(record.number("delay_ms"));
    one.probability = static_cast<double>(record.number("chance")) / certain_chance;
    one.count = record.number("count");
    one.seed = record.number("seed");
    one.device = record.text("device");
    one.peer = peer_text(record.text("network"));
    if (record.has("port")) {
        one.port = record.number("port");
    }
    one.left = std::chrono::milliseconds(record.number("left_ms"));
    one.spared = record.number("spared");
    for (const std::string& text : record.all("tally")) {
        const std::vector<std::string> parts = split(text, ',');
        one.tallies.push_back(
            {parts.at(0), parts.at(1), std::stoll(parts.at(2)), std::stoll(parts.at(3))});
        one.matched += one.tallies.back().matched;
        one.hit += one.tallies.back().hit;
    }
    return one;
}

std::vector<Impairment> read_impairments(const std::string& root) {
    const auto text = try_read_file(root + debugfs_root + "/ib_cm/impairments");
    std::vector<Impairment> impairments;
    for (const std::string& line : split(text.value_or(""), '\n')) {
        impairments.push_back(Impairment::of(Record(line)));
    }
    return impairments;
}

std::string to_text(const Impairment& impairment) {
    const bool by_chance = impairment.probability < 1;
    const std::string& action = impairment.action;
    std::vector<std::string> words = {action.substr(0, action.rfind("ed")) + "ing"};
    const auto add = [&](bool applies, const std::string& text) {
        if (applies) {
            words.push_back(text);
        }
    };
    add(by_chance, fmt::format("{:g}% of", 100 * impairment.probability));
    words.push_back(covered_text(impairment.tallies));
    add(impairment.delay.count() != 0, fmt::format("by {}ms", impairment.delay.count()));
    add(!impairment.device.empty(), "on " + impairment.device);
    add(!impairment.peer.empty(), "of the peer " + impairment.peer);
    add(impairment.port.has_value(), fmt::format("on port {}", impairment.port.value_or(0)));
    add(by_chance, fmt::format("with seed {}", impairment.seed));
    const std::string limit =
        impairment.count != 0 ? counted(impairment.count, "message") + " and " : "";
    // Rounded to the second first, so that a new rule of 10m does not read 9m.
    const auto left = std::chrono::ceil<std::chrono::seconds>(impairment.left);
    return fmt::format("{}, for up to {}{}", join(words, " "), limit, age_text(left));
}

std::string summary(const Impairment& impairment) {
    if (impairment.matched == 0) {
        return "no message matched\n";
    }
    std::string text = fmt::format("{} {} of {} that matched\n", impairment.action, impairment.hit,
                                   counted(impairment.matched, "message"));
    for (const Impairment::Tally& tally : impairment.tallies) {
        if (tally.matched != 0) {
            text += fmt::format("  {:<8}  {:<8}  {} of {}\n", tally.direction, tally.message,
                                tally.hit, tally.matched);
        }
    }
    if (impairment.spared != 0) {
        text += fmt::format("  {} more went on unharmed: too many were waiting, memory was short, "
                            "or the device was going\n",
                            impairment.spared);
    }
    return text;
}

} // namespace hawser::inspect
