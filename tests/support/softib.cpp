// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "support/softib.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "lib/command.h"
#include "lib/error.h"
#include "lib/fd.h"
#include "lib/text.h"
#include "lib/ucm_address.h"

namespace hawser::softib {
namespace {

constexpr const char* module_name = "hawser_softib";
const std::string directory = "/sys/kernel/debug/hawser_softib/";

// What the SA says of every path, in the kernel's numbers.
constexpr uint8_t exactly = 2;
constexpr uint8_t mtu_2048 = 4;
constexpr uint8_t rate_10_gbps = 3;
constexpr uint8_t packet_lifetime = 12;
constexpr unsigned pkey_table_size = 16;

int fabrics = 0;

void command(const std::string& line) {
    if (const int error = try_command(line)) {
        throw_errno("softib: " + line, error);
    }
}

std::string attribute(const Port& port, const std::string& name) {
    return std::string(trim(read_file(
        fmt::format("/sys/class/infiniband/{}/ports/{}/{}", port.device, port.number, name))));
}

template <typename Number> Number number_from(const std::string& text, int base = 0) {
    return static_cast<Number>(std::stoul(text, nullptr, base));
}

} // namespace

int try_command(const std::string& line) {
    const Fd control = Fd::open(directory + "control", O_WRONLY);
    return write(control.get(), line.data(), line.size()) < 0 ? errno : 0;
}

Fabric::Fabric() {
    load_module(module_name);
    ++fabrics;
}

Fabric::~Fabric() {
    if (--fabrics == 0 && syscall(SYS_delete_module, module_name, O_NONBLOCK) != 0) {
        ADD_FAILURE() << "cannot unload " << module_name << ": errno " << errno;
    }
}

void Fabric::impair(const Impairment& impairment) const {
    command(fmt::format("impair {} {} {} {} {}", impairment.seed, impairment.drop_percent,
                        impairment.duplicate_percent, impairment.delay_percent,
                        impairment.max_delay.count()));
}

void Fabric::lose(Message message, unsigned count) const {
    command(fmt::format("lose {} {}", static_cast<unsigned>(message), count));
}

void Fabric::set_sa(Sa behaviour, std::chrono::milliseconds delay) const {
    constexpr std::array names{"answer", "fail", "silent"};
    command(fmt::format("sa {} {}", names.at(static_cast<size_t>(behaviour)), delay.count()));
}

void Fabric::inject(uint16_t slid, uint16_t dlid, std::span<const uint8_t> mad) const {
    const std::array lids{htons(slid), htons(dlid)};
    std::string packet(reinterpret_cast<const char*>(lids.data()), sizeof(lids));
    packet.append(reinterpret_cast<const char*>(mad.data()), mad.size());
    write_file(directory + "inject", packet);
}

Counts Fabric::counters() const {
    return parse_counts(read_file(directory + "counters"));
}

Counts Fabric::completion() const {
    return parse_counts(read_file(directory + "completion"));
}

Traffic Fabric::traffic(Message message) const {
    Traffic traffic;
    for (const std::string& line : split(read_file(directory + "messages"), '\n')) {
        if (number_from<Message>(line) != message) {
            continue;
        }
        const std::vector<std::string> fields = split(line, ' ');
        traffic.count = number_from<int64_t>(fields.at(1));
        traffic.slid = number_from<uint16_t>(fields.at(2));
        traffic.dlid = number_from<uint16_t>(fields.at(3));
        traffic.pkey = number_from<uint16_t>(fields.at(4));
        traffic.sl = number_from<uint8_t>(fields.at(5));
        traffic.global = number_from<bool>(fields.at(6));
        for (size_t i = 0; i < traffic.mad.size(); i += sizeof(uint64_t)) {
            const uint64_t word = htobe64(std::stoull(fields.at(7).substr(2 * i, 16), nullptr, 16));
            std::memcpy(&traffic.mad.at(i), &word, sizeof(word));
        }
    }
    return traffic;
}

std::map<Message, int64_t> Fabric::message_counts() const {
    std::map<Message, int64_t> counts;
    for (const std::string& line : split(read_file(directory + "messages"), '\n')) {
        counts[number_from<Message>(line)] = number_from<int64_t>(line.substr(line.find(' ')));
    }
    return counts;
}

uint16_t Port::lid() const {
    return number_from<uint16_t>(attribute(*this, "lid"));
}

std::string Port::gid() const {
    return ucm::gid_text(raw_gid().data());
}

std::array<uint8_t, 16> Port::raw_gid() const {
    std::array<uint8_t, 16> raw{};
    if (inet_pton(AF_INET6, attribute(*this, "gids/0").c_str(), raw.data()) != 1) {
        throw_errno("read the GID of " + device, EPROTO);
    }
    return raw;
}

std::vector<uint16_t> Port::pkeys() const {
    std::vector<uint16_t> used;
    for (unsigned i = 0; i < pkey_table_size; ++i) {
        if (const auto pkey = number_from<uint16_t>(attribute(*this, fmt::format("pkeys/{}", i)))) {
            used.push_back(pkey);
        }
    }
    return used;
}

void Port::set_up(bool up) const {
    command(fmt::format("{} {} {}", up ? "up" : "down", device, number));
}

void Port::set_pkeys(const std::vector<uint16_t>& pkeys) const {
    command(fmt::format("pkeys {} {} {}", device, number, fmt::join(pkeys, " ")));
}

ib_user_path_rec path(const Port& from, const Port& to, uint16_t pkey) {
    ib_user_path_rec record{};
    std::ranges::copy(from.raw_gid(), record.sgid);
    std::ranges::copy(to.raw_gid(), record.dgid);
    record.slid = htons(from.lid());
    record.dlid = htons(to.lid());
    record.pkey = htons(pkey);
    record.reversible = 1;
    record.mtu = mtu_2048;
    record.mtu_selector = exactly;
    record.rate = rate_10_gbps;
    record.rate_selector = exactly;
    record.packet_life_time = packet_lifetime;
    record.packet_life_time_selector = exactly;
    return record;
}

Device::Device(const Fabric& /*fabric*/, std::string name, unsigned ports, const Habits& habits)
    : name_(std::move(name)),
      add_command_(fmt::format("add {} {} {}", name_, ports, fmt::join(habits, " "))) {
    Device::add();
}

Device::Device(const Fabric& /*fabric*/, std::string name, const std::string& netdev,
               const Habits& habits)
    : name_(std::move(name)),
      add_command_(fmt::format("roce {} {} {}", name_, netdev, fmt::join(habits, " "))) {
    Device::add();
}

Device::~Device() {
    try {
        if (present()) {
            Device::remove();
        }
    } catch (const std::exception& error) {
        ADD_FAILURE() << error.what();
    }
}

void Device::add() {
    command(add_command_);
}

void Device::remove() {
    command("remove " + name_);
}

int Device::migrate(uint32_t qp_number) const {
    return try_command(fmt::format("migrate {} {}", name_, qp_number));
}

} // namespace hawser::softib
