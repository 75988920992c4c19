// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/device_resources.h"

#include <infiniband/verbs.h>
#include <rdma/rdma_netlink.h>

#include "lib/device.h"
#include "lib/error.h"
#include "lib/netlink.h"

namespace hawser {
namespace {

// Netlink gives these values of the kernel's, which no installed header has.
constexpr uint8_t qp_type_gsi = 1;
constexpr uint8_t cm_id_connected = 5;

struct TrackedResource {
    uint8_t type;
    uint8_t state;
    uint32_t port;
    pid_t maker;
};

std::vector<TrackedResource> tracked(const std::string& device, int command, uint16_t table) {
    std::vector<TrackedResource> resources;
    const std::optional<uint32_t> index = device_index(device);
    if (!index) {
        return resources;
    }
    const auto take = [&](const nlmsghdr& reply) {
        for (const nlattr* entry : nested_in(find_attribute(reply, table))) {
            const auto field = [&]<typename Value>(uint16_t type, Value (*get)(const nlattr*)) {
                const nlattr* attribute = find_nested(entry, type);
                return attribute != nullptr ? get(attribute) : Value{};
            };
            resources.push_back(
                {field(RDMA_NLDEV_ATTR_RES_TYPE, mnl_attr_get_u8),
                 field(RDMA_NLDEV_ATTR_RES_STATE, mnl_attr_get_u8),
                 field(RDMA_NLDEV_ATTR_PORT_INDEX, mnl_attr_get_u32),
                 static_cast<pid_t>(field(RDMA_NLDEV_ATTR_RES_PID, mnl_attr_get_u32))});
        }
    };
    NetlinkRequest request(NETLINK_RDMA, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), NLM_F_DUMP);
    mnl_attr_put_u32(request.message(), RDMA_NLDEV_ATTR_DEV_INDEX, *index);
    try {
        request.send("list the users of " + device, take);
    } catch (const std::system_error&) {
        // The device may just have gone, and a driver may refuse to query a QP that is going.
    }
    return resources;
}

std::vector<TrackedResource> tracked_qps(const std::string& device) {
    return tracked(device, RDMA_NLDEV_CMD_RES_QP_GET, RDMA_NLDEV_ATTR_RES_QP);
}

// The kernel's datagram QPs, such as QP1 and IPoIB's, are there whether or not anything runs.
bool is_connection(const TrackedResource& qp) {
    return qp.state == IBV_QPS_RTS &&
           (qp.maker != 0 || qp.type == IBV_QPT_RC || qp.type == IBV_QPT_UC);
}

} // namespace

std::vector<pid_t> connection_makers(const std::string& device, bool iwarp) {
    std::vector<pid_t> makers;
    for (const TrackedResource& one :
         iwarp ? tracked(device, RDMA_NLDEV_CMD_RES_CM_ID_GET, RDMA_NLDEV_ATTR_RES_CM_ID)
               : tracked_qps(device)) {
        if (iwarp ? one.state == cm_id_connected : is_connection(one)) {
            makers.push_back(one.maker);
        }
    }
    return makers;
}

std::optional<unsigned> port_with_dead_qp1(const std::string& device) {
    for (const TrackedResource& qp : tracked_qps(device)) {
        if (qp.type == qp_type_gsi && qp.state == IBV_QPS_ERR) {
            return qp.port;
        }
    }
    return std::nullopt;
}

} // namespace hawser
