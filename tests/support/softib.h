// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The software InfiniBand fabric of docs/guests.md. Failures throw std::system_error.
#pragma once

#include <rdma/ib_user_sa.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "lib/device.h"
#include "lib/objects.h"

namespace hawser::softib {

constexpr uint16_t default_pkey = 0xffff;

// The attribute ids of the CM's messages.
enum class Message : uint16_t {
    req = 0x10,
    mra,
    rej,
    rep,
    rtu,
    dreq,
    drep,
    sidr_req,
    sidr_rep,
    lap,
    apr,
};

// What happens to packets between ports. The SA's traffic is spared.
struct Impairment {
    uint32_t seed = 0;
    unsigned drop_percent = 0;
    unsigned duplicate_percent = 0;
    unsigned delay_percent = 0;
    std::chrono::milliseconds max_delay{0};
};

// The messages of one kind that have entered the switch, lost or not, and the latest of them.
struct Traffic {
    int64_t count = 0;
    uint16_t slid = 0;
    uint16_t dlid = 0;
    uint16_t pkey = 0;
    uint8_t sl = 0;
    bool global = false;
    std::array<uint8_t, 256> mad{};
};

// The manual lists the names.
using Habits = std::set<std::string>;

enum class Sa { answer, fail, silent };

// One command for the module: 0, or its errno.
[[nodiscard]] int try_command(const std::string& line);

// The switch and its subnet administrator. Loads the module, and unloads it on destruction, so
// settings and counters start afresh; one that is made while another lives is that same fabric.
// It outlives its devices.
class Fabric {
public:
    Fabric();
    Fabric(const Fabric&) = delete;
    Fabric& operator=(const Fabric&) = delete;
    ~Fabric();

    // impair({}) ends it.
    void impair(const Impairment& impairment) const;
    // Drops the next `count` CM messages of one kind. Replaces the earlier count for that kind.
    void lose(Message message, unsigned count) const;
    void set_sa(Sa behaviour, std::chrono::milliseconds delay = {}) const;
    // Hands a MAD to a port's QP 1. No port need have the source LID.
    void inject(uint16_t slid, uint16_t dlid, std::span<const uint8_t> mad) const;

    // The manual lists the names.
    Counts counters() const;
    int64_t count(const std::string& name) const { return counters().at(name); }
    // Fields of the latest successful receive's work completion.
    Counts completion() const;
    Traffic traffic(Message message) const;
    // The count alone, of each kind that has been seen.
    std::map<Message, int64_t> message_counts() const;
};

// A port of a device that is present. Its LID and GID are the same each time the device is added,
// as long as devices are added in the same order.
struct Port {
    std::string device;
    uint8_t number;

    uint16_t lid() const;
    // Written like an IPv6 address, as ucm::Address::ib() takes it.
    std::string gid() const;
    std::array<uint8_t, 16> raw_gid() const;
    // The entries that are in use.
    std::vector<uint16_t> pkeys() const;

    // These return once ib_core's caches show the change. A port starts up, with default_pkey.
    void set_up(bool up) const;
    void set_pkeys(const std::vector<uint16_t>& pkeys) const;
};

// The record that the SA would give for this path.
ib_user_path_rec path(const Port& from, const Port& to, uint16_t pkey = default_pkey);

// Added on construction and, if present, removed on destruction. Removal does not wait for
// processes that have the device's uverbs file open.
class Device : public RemovableDevice {
public:
    Device(const Fabric& fabric, std::string name, unsigned ports = 1, const Habits& habits = {});
    // A RoCE device on an interface.
    Device(const Fabric& fabric, std::string name, const std::string& netdev, const Habits& habits);
    ~Device() override;

    const std::string& name() const override { return name_; }
    void add() override;
    void remove() override;

    Port port(uint8_t number = 1) const { return {name_, number}; }

    // Moves a QP that is in RTS, with an armed alternate path, to that path, and raises
    // IB_EVENT_PATH_MIG on it. Returns 0 or the errno.
    [[nodiscard]] int migrate(uint32_t qp_number) const;

private:
    std::string name_;
    std::string add_command_;
};

} // namespace hawser::softib
