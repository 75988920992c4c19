// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/device.h"

#include <rdma/rdma_netlink.h>

#include <cstdio>

#include "lib/command.h"
#include "lib/error.h"
#include "lib/fd.h"
#include "lib/netlink.h"
#include "lib/text.h"

namespace hawser {
namespace {

constexpr size_t longest_name = 63;

NetlinkRequest device_request(int command, uint16_t flags = 0) {
    return {NETLINK_RDMA, static_cast<uint16_t>(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command)), flags};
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

bool RemovableDevice::present() const {
    return path_exists("/sys/class/infiniband/" + name());
}

std::optional<std::string> RemovableDevice::uverbs_path() const {
    const std::string verbs_class = "/sys/class/infiniband_verbs/";
    for (const std::string& node : list_directory(verbs_class)) {
        const auto owner = try_read_file(verbs_class + node + "/ibdev");
        if (owner && trim(*owner) == name()) {
            return "/dev/infiniband/" + node;
        }
    }
    return std::nullopt;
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
    if (name_.size() > longest_name || netdev_.size() > longest_name) {
        throw_errno("add device " + name_, ENAMETOOLONG);
    }
    load_module("rdma_rxe");

    NetlinkRequest request = device_request(RDMA_NLDEV_CMD_NEWLINK);
    mnl_attr_put_strz(request.message(), RDMA_NLDEV_ATTR_DEV_NAME, name_.c_str());
    mnl_attr_put_strz(request.message(), RDMA_NLDEV_ATTR_LINK_TYPE, "rxe");
    mnl_attr_put_strz(request.message(), RDMA_NLDEV_ATTR_NDEV_NAME, netdev_.c_str());
    request.send("add device " + name_ + " on " + netdev_);
}

void SoftDevice::remove() {
    const std::string what = "remove device " + name_;
    const auto index = device_index(name_);
    if (!index) {
        throw_errno(what, ENODEV);
    }
    NetlinkRequest request = device_request(RDMA_NLDEV_CMD_DELLINK);
    mnl_attr_put_u32(request.message(), RDMA_NLDEV_ATTR_DEV_INDEX, *index);
    request.send(what);
}

} // namespace hawser
