// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/device.h"

#include <infiniband/verbs.h>
#include <rdma/rdma_netlink.h>

#include <cstdio>

#include "lib/command.h"
#include "lib/error.h"
#include "lib/fd.h"
#include "lib/netlink.h"
#include "lib/text.h"
#include "lib/ucm.h"
#include "lib/wait.h"

namespace hawser {
namespace {

constexpr size_t longest_name = 63;

NetlinkRequest device_request(int command, uint16_t flags = 0) {
    return {NETLINK_RDMA, static_cast<uint16_t>(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command)), flags};
}

NetlinkRequest request_about(const std::string& name, int command) {
    const auto index = device_index(name);
    if (!index) {
        throw_errno("find device " + name, ENODEV);
    }
    NetlinkRequest request = device_request(command);
    mnl_attr_put_u32(request.message(), RDMA_NLDEV_ATTR_DEV_INDEX, *index);
    return request;
}

} // namespace

std::optional<uint32_t> device_index(const std::string& name) {
    std::optional<uint32_t> found;
    device_request(RDMA_NLDEV_CMD_GET, NLM_F_DUMP)
        .send("list RDMA devices", [&](const nlmsghdr& reply) {
            const nlattr* its_name = find_attribute(reply, RDMA_NLDEV_ATTR_DEV_NAME);
            const nlattr* index = find_attribute(reply, RDMA_NLDEV_ATTR_DEV_INDEX);
            if (its_name != nullptr && index != nullptr && name == mnl_attr_get_str(its_name)) {
                found = mnl_attr_get_u32(index);
            }
        });
    return found;
}

std::optional<std::string> uverbs_path_of(const std::string& name) {
    const std::string verbs_class = "/sys/class/infiniband_verbs/";
    for (const std::string& node : list_directory(verbs_class)) {
        const auto owner = try_read_file(verbs_class + node + "/ibdev");
        if (owner && trim(*owner) == name) {
            return "/dev/infiniband/" + node;
        }
    }
    return std::nullopt;
}

void rename_device(const std::string& name, const std::string& new_name) {
    NetlinkRequest request = request_about(name, RDMA_NLDEV_CMD_SET);
    mnl_attr_put_strz(request.message(), RDMA_NLDEV_ATTR_DEV_NAME, new_name.c_str());
    request.send("rename device " + name);
}

std::optional<SoftLink> soft_link(const std::string& name) {
    if (!uverbs_path_of(name)) {
        return std::nullopt;
    }
    SoftLink link;
    NetlinkRequest file = request_about(name, RDMA_NLDEV_CMD_GET_CHARDEV);
    mnl_attr_put_strz(file.message(), RDMA_NLDEV_ATTR_CHARDEV_TYPE, "uverbs");
    file.send("find the driver of " + name, [&](const nlmsghdr& reply) {
        if (const nlattr* driver = find_attribute(reply, RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID)) {
            const uint32_t id = mnl_attr_get_u32(driver);
            link.type = id == RDMA_DRIVER_RXE ? "rxe" : id == RDMA_DRIVER_SIW ? "siw" : "";
        }
    });
    if (link.type.empty()) {
        return std::nullopt;
    }
    NetlinkRequest port = request_about(name, RDMA_NLDEV_CMD_PORT_GET);
    mnl_attr_put_u32(port.message(), RDMA_NLDEV_ATTR_PORT_INDEX, 1);
    port.send("find the interface of " + name, [&](const nlmsghdr& reply) {
        if (const nlattr* netdev = find_attribute(reply, RDMA_NLDEV_ATTR_NDEV_NAME)) {
            link.netdev = mnl_attr_get_str(netdev);
        }
    });
    return link;
}

void add_soft_device(const std::string& name, const SoftLink& link) {
    if (name.size() > longest_name || link.netdev.size() > longest_name) {
        throw_errno("add device " + name, ENAMETOOLONG);
    }
    NetlinkRequest request = device_request(RDMA_NLDEV_CMD_NEWLINK);
    mnl_attr_put_strz(request.message(), RDMA_NLDEV_ATTR_DEV_NAME, name.c_str());
    mnl_attr_put_strz(request.message(), RDMA_NLDEV_ATTR_LINK_TYPE, link.type.c_str());
    mnl_attr_put_strz(request.message(), RDMA_NLDEV_ATTR_NDEV_NAME, link.netdev.c_str());
    request.send("add device " + name + " on " + link.netdev);
}

void remove_soft_device(const std::string& name) {
    request_about(name, RDMA_NLDEV_CMD_DELLINK).send("remove device " + name);
}

std::optional<std::string> find_device_with(const Address& address) {
    const ucm::Channel channel;
    const ucm::Id id(channel);
    if (id.bind(ucm::Address::from_bytes(address.with_port(0).get(), address.size())) != 0) {
        return std::nullopt;
    }
    const auto reply = id.query().value();
    for (const std::string& name : list_directory("/sys/class/infiniband")) {
        if (reply.node_guid != 0 && device_index(name) == reply.ibdev_index) {
            return name;
        }
    }
    return std::nullopt;
}

std::string device_with(const Address& address) {
    std::optional<std::string> found;
    if (!wait_until([&] { return (found = find_device_with(address)).has_value(); },
                    std::chrono::seconds(1))) {
        throw EnvironmentError("no RDMA device has the address " + address.host());
    }
    return *found;
}

void require_device(const std::string& name) {
    if (!device_index(name)) {
        throw EnvironmentError("there is no RDMA device named '" + name + "'; see rdma link");
    }
}

LocalAddress first_rdma_address(const std::optional<std::string>& name) {
    if (name) {
        require_device(*name);
    }
    for (const LocalAddress& local : local_addresses()) {
        const auto owner =
            local.address.family() == AF_INET ? find_device_with(local.address) : std::nullopt;
        if (owner && *owner == name.value_or(*owner)) {
            return local;
        }
    }
    throw EnvironmentError(name ? *name + " has no IPv4 address on an interface that is up"
                                : "no RDMA device has an IPv4 address");
}

bool RemovableDevice::present() const {
    return path_exists("/sys/class/infiniband/" + name());
}

std::optional<std::string> RemovableDevice::uverbs_path() const {
    return uverbs_path_of(name());
}

SoftDevice::SoftDevice(std::string name, std::string netdev)
    : name_(std::move(name)), netdev_(std::move(netdev)) {
    SoftDevice::add();
}

SoftDevice::SoftDevice(std::string name, std::string netdev, const std::vector<std::string>& cidrs)
    : name_(std::move(name)), netdev_(std::move(netdev)),
      own_netdev_(std::in_place, netdev_, cidrs) {
    SoftDevice::add();
}

SoftDevice::~SoftDevice() {
    try {
        if (device_index(name_)) {
            SoftDevice::remove();
        }
    } catch (const std::exception& error) {
        std::fprintf(stderr, "hawser: %s\n", error.what());
    }
}

void SoftDevice::add() {
    load_module("rdma_rxe");
    add_soft_device(name_, {"rxe", netdev_});
}

void SoftDevice::remove() {
    remove_soft_device(name_);
}

} // namespace hawser
