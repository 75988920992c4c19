// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// RDMA devices that can be taken away and brought back.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/interfaces.h"
#include "lib/netdev.h"

namespace hawser {

// Failures throw std::system_error.
class RemovableDevice {
public:
    RemovableDevice() = default;
    RemovableDevice(const RemovableDevice&) = delete;
    RemovableDevice& operator=(const RemovableDevice&) = delete;
    virtual ~RemovableDevice() = default;

    virtual const std::string& name() const = 0;

    // Returns once the device is registered with every client.
    virtual void add() = 0;

    // Returns once every client has let go. That cannot be interrupted, and on rxe it
    // includes the closing of every uverbs file, so a process that has one needs another thread.
    virtual void remove() = 0;

    bool present() const;

    // The character device, such as "/dev/infiniband/uverbs0", while there is one.
    std::optional<std::string> uverbs_path() const;
};

// An rxe device. It is added on construction and, if present, removed on destruction.
class SoftDevice : public RemovableDevice {
public:
    // On an existing interface.
    SoftDevice(std::string name, std::string netdev);

    // On a dummy interface of its own, with addresses such as "198.51.100.1/24".
    SoftDevice(std::string name, std::string netdev, const std::vector<std::string>& cidrs);

    ~SoftDevice() override;

    const std::string& name() const override { return name_; }
    const std::string& netdev() const { return netdev_; }
    void add() override;
    void remove() override;

private:
    std::string name_;
    std::string netdev_;
    std::optional<DummyNetdev> own_netdev_;
};

// The kernel's index of an RDMA device. A device that is added again gets a new one.
std::optional<uint32_t> device_index(const std::string& name);

// Throws EnvironmentError if there is none of that name.
void require_device(const std::string& name);

// The character device of an RDMA device, while there is one.
std::optional<std::string> uverbs_path_of(const std::string& name);

void rename_device(const std::string& name, const std::string& new_name);

// What a software device is made from.
struct SoftLink {
    std::string type; // "rxe" or "siw"
    std::string netdev;
};

// Nothing for any other kind of device.
std::optional<SoftLink> soft_link(const std::string& name);

void add_soft_device(const std::string& name, const SoftLink& link);
void remove_soft_device(const std::string& name);

// The RDMA device to which rdma_ucm binds a local address.
std::optional<std::string> find_device_with(const Address& address);

// The same, but waits for a new device to take the address up, and throws EnvironmentError if none
// does.
std::string device_with(const Address& address);

// The first IPv4 address of the named RDMA device, or of any. Throws EnvironmentError.
LocalAddress first_rdma_address(const std::optional<std::string>& name);

} // namespace hawser
