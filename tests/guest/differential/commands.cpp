// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The walker's commands and their arguments. A function call takes at most one random argument,
// since the order in which arguments are evaluated is the compiler's choice.
//
// Some refusals change the id on stock and not on Hawser (the deviation `clean-refusal`). Their
// errno is compared. Then the id is destroyed, or an unrecorded command brings the stacks level.
#include <fmt/core.h>

#include <algorithm>

#include "differential/walker.h"
#include "support/steps.h"

namespace hawser::walk {

using namespace ucm;

namespace {

template <typename Field> Field as(const Address& address) {
    Field field{};
    address.copy_to(&field, sizeof(field));
    return field;
}

const std::string link_local = "fe80::1";

using Short = sockaddr_in6;
using Long = __kernel_sockaddr_storage;

std::string describe(const rdma_ucm_conn_param& param) {
    return fmt::format("valid={} qpn={:#x} data={}", param.valid, param.qp_num,
                       param.private_data_len);
}

// Whether a refused bind or resolve may have got past rdma_ucm's own checks. ENETUNREACH is left
// out, since it leaves the id bound on both stacks.
bool may_leave_marks(int error) {
    return error != 0 && error != ENOENT && error != ENOSYS && error != ENETUNREACH;
}

// The subnet of one of the two devices that a GID lies in, or nothing.
std::string subnet_of(const std::string& gid) {
    for (const char* subnet : {"192.0.2.", "198.51.100.", "2001:db8::"}) {
        if (gid.find(subnet) != std::string::npos) {
            return subnet;
        }
    }
    return "";
}

// Whether the id has a path that leaves its own device's subnet.
bool has_stray_path(const Channel& file, uint32_t handle) {
    Id id = Id::adopt(file, handle);
    const auto route = id.query_route().body;
    id.release();
    const std::string subnet =
        subnet_of(Address::from_bytes(&route.src_addr, sizeof(route.src_addr)).host());
    return route.num_paths > 0 &&
           (subnet.empty() || subnet_of(gid_text(route.ib_route[0].sgid)) != subnet ||
            subnet_of(gid_text(route.ib_route[0].dgid)) != subnet);
}

} // namespace

Address Walker::local_address() {
    const auto port = one_of<uint16_t>({7001, 7001, 7002, 7003, 0});
    if (chance(80)) {
        return Address(one_of({first_ip,
                               first_ip,
                               second_ip,
                               own_ipv4,
                               own_ipv6,
                               {"0.0.0.0"},
                               {"0.0.0.0"},
                               {"::"}}),
                       port);
    }
    return one_of({Address("127.0.0.1", port), Address("::1", port), Address(silent_ip, port),
                   Address(link_local, port), Address(first_ip).with_family(AF_UNIX), Address(),
                   Address::ib("::", RDMA_PS_TCP, port), Address::ib("::", RDMA_PS_IB, port),
                   Address::ib("fe80::5", RDMA_PS_TCP, port)});
}

Address Walker::remote_address(const Subject& subject) {
    std::vector<Address> served;
    for (const Service& service : services_) {
        if (service.port_space == subject.port_space) {
            served.push_back(service.address);
        }
    }
    if (!served.empty() && chance(85)) {
        const Address address = served[below(served.size())];
        if (address.host() == "0.0.0.0" || address.host() == "::") {
            const std::string last = address.family() == AF_INET ? first_ip : own_ipv6;
            return Address(one_of({second_ip, own_ipv4, last}), address.port());
        }
        return address;
    }
    const Address address = local_address();
    return chance(15) || address.host() == link_local ? Address("203.0.113.9", 7001) : address;
}

rdma_ucm_conn_param Walker::parameters(size_t data_limit) {
    const size_t length = chance(90) ? one_of<size_t>({0, 0, 3, data_limit})
                                     : one_of<size_t>({data_limit + 1, UINT8_MAX});
    const uint32_t excess = chance(10) ? 0xff000000 : 0;
    const auto filler = static_cast<char>('a' + below(26));
    auto param = conn_param(excess | next_number_++, std::string(length, filler));
    param.qkey = one_of<uint32_t>({0, 0x5555});
    param.srq = one_of<uint8_t>({0, 1, 2});
    param.responder_resources = one_of<uint8_t>({0, 1, 16, 255});
    param.initiator_depth = one_of<uint8_t>({0, 2, 17, 255});
    param.flow_control = one_of<uint8_t>({0, 1, 2, 3});
    param.retry_count = one_of<uint8_t>({0, 5, 7, 8});
    param.rnr_retry_count = one_of<uint8_t>({0, 4, 7, 255});
    return param;
}

void Walker::create() {
    auto port_space = one_of<uint16_t>({RDMA_PS_TCP, RDMA_PS_TCP, RDMA_PS_TCP, RDMA_PS_TCP,
                                        RDMA_PS_UDP, RDMA_PS_UDP, RDMA_PS_IB, RDMA_PS_IB});
    auto qp_type = one_of<uint8_t>({qp_rc, qp_uc, qp_ud, qp_xrc_send, qp_xrc_receive, 0, 77});
    if (chance(4)) {
        port_space = one_of<uint16_t>({RDMA_PS_IPOIB, 0, 0x107});
    } else if (!services_.empty() && chance(75)) {
        const Service& service = services_[below(services_.size())];
        port_space = service.port_space;
        if (service.qp_type != 0) {
            qp_type = service.qp_type == qp_xrc_receive ? uint8_t{qp_xrc_send} : service.qp_type;
        }
    }
    const uint64_t uid = chance(3) ? 0 : next_number_++;
    const size_t file = below(files_.size());
    const rdma_ucm_create_id body{uid, response(), port_space, qp_type, {}};
    const int error =
        send(file, {RDMA_USER_CM_CMD_CREATE_ID, body, 4},
             fmt::format("CREATE_ID ps={:#x} type={} uid={}", port_space, qp_type, uid));
    record_reply();
    if (error == 0) {
        if (port_space != RDMA_PS_IB) {
            qp_type = port_space == RDMA_PS_TCP ? qp_rc : qp_ud;
        }
        subjects_.push_back({reply_.get<uint32_t>(), file, port_space, qp_type});
    }
}

void Walker::destroy(Subject& subject) {
    const Request request(RDMA_USER_CM_CMD_DESTROY_ID,
                          rdma_ucm_destroy_id{response(), handle_of(subject), 0}, 4);
    const std::string text = fmt::format("DESTROY_ID {}", subject.handle);
    const int error = send(subject.file, request, text);
    if (error == 0) {
        reply_.set(reply_.get<uint32_t>() - subject.timewait_events);
    }
    record_reply();
    if (error == EFAULT) {
        level(subject.file, RDMA_USER_CM_CMD_DESTROY_ID,
              rdma_ucm_destroy_id{reply_.pointer(), subject.handle, 0});
    }
    if (error == 0 || error == EFAULT) {
        if (chance(10)) {
            send(subject.file, request, text);
        }
        subjects_.remove_if([&](const Subject& other) { return &other == &subject; });
    }
}

void Walker::bind(Subject& subject) {
    const Address address = local_address();
    const std::string text = fmt::format("{} {}", subject.handle, address.text());
    int error = 0;
    if (chance(30)) {
        const rdma_ucm_bind_ip body{0, as<Short>(address), handle_of(subject)};
        error = send(subject.file, {RDMA_USER_CM_CMD_BIND_IP, body}, "BIND_IP " + text);
    } else {
        const uint16_t size = chance(3) ? one_of({0, 16, 28, 128}) : address.size();
        const uint16_t reserved = chance(1) ? 1 : 0;
        const rdma_ucm_bind body{handle_of(subject), size, reserved, as<Long>(address)};
        error = send(subject.file, {RDMA_USER_CM_CMD_BIND, body},
                     fmt::format("BIND {} size={} reserved={}", text, size, reserved));
    }
    if (error == 0) {
        subject.stage = Stage::bound;
        subject.address = address;
    } else if (subject.stage == Stage::idle && may_leave_marks(error)) {
        destroy(subject);
    }
}

void Walker::listen(Subject& subject) {
    if (subject.stage == Stage::listening) {
        // Stock resets the backlog, so let that change nothing.
        drain(subject.file);
    } else {
        subject.backlog = one_of<uint32_t>({0, 1, 1, 2, 8, UINT32_MAX});
    }
    const rdma_ucm_listen body{handle_of(subject), subject.backlog};
    if (send(subject.file, {RDMA_USER_CM_CMD_LISTEN, body},
             fmt::format("LISTEN {} backlog={}", subject.handle, subject.backlog)) == 0) {
        subject.stage = Stage::listening;
        if (subject.address.port() != 0) {
            services_.push_back({subject.address, subject.port_space, subject.qp_type});
        }
    }
}

void Walker::resolve_addr(Subject& subject) {
    const Address destination = remote_address(subject);
    const Address source = chance(12) ? local_address() : Address();
    const std::string text =
        fmt::format("{} to {} from {}", subject.handle, destination.text(), source.text());
    const uint32_t handle = handle_of(subject);
    int error = 0;
    if (chance(30)) {
        const rdma_ucm_resolve_ip body{as<Short>(source), as<Short>(destination), handle, 2000};
        error = send(subject.file, {RDMA_USER_CM_CMD_RESOLVE_IP, body}, "RESOLVE_IP " + text);
    } else {
        const uint16_t source_size = chance(3) ? one_of({0, 16, 28}) : source.size();
        const uint16_t size = chance(2) ? one_of({0, 16, 28}) : destination.size();
        const rdma_ucm_resolve_addr body{
            handle, 2000, source_size, size, 0, as<Long>(source), as<Long>(destination)};
        error = send(subject.file, {RDMA_USER_CM_CMD_RESOLVE_ADDR, body},
                     fmt::format("RESOLVE_ADDR {} sizes={},{}", text, size, source_size));
    }
    if (error == 0) {
        subject.stage = Stage::resolved;
    } else if (subject.stage <= Stage::resolved && subject.stage != Stage::listening &&
               may_leave_marks(error)) {
        destroy(subject);
    }
}

void Walker::resolve_route(Subject& subject) {
    const rdma_ucm_resolve_route body{handle_of(subject), chance(3) ? 0U : 2000U};
    if (send(subject.file, {RDMA_USER_CM_CMD_RESOLVE_ROUTE, body},
             fmt::format("RESOLVE_ROUTE {} timeout={}", subject.handle, body.timeout_ms)) == 0) {
        subject.stage = Stage::routed;
    }
}

void Walker::connect(Subject& subject) {
    if (has_stray_path(files_.at(subject.file), subject.handle)) {
        return destroy(subject);
    }
    rdma_ucm_connect body{
        parameters(subject.qp_type == qp_ud ? 180 : 56), handle_of(subject), 0, {}};
    body.conn_param.valid = chance(97) ? 1 : 0;
    body.ece = {below(UINT32_MAX), below(UINT32_MAX)};
    if (send(subject.file, {RDMA_USER_CM_CMD_CONNECT, body},
             fmt::format("CONNECT {} {}", subject.handle, describe(body.conn_param))) == 0) {
        subject.stage = Stage::waiting;
        subject.unanswered = subject.qp_type != qp_ud;
    }
}

void Walker::accept(Subject& subject) {
    if (subject.unanswered) {
        return;
    }
    const uint64_t uid = chance(3) ? 0 : next_number_++;
    const size_t data_limit = subject.qp_type == qp_ud ? 136 : 196;
    rdma_ucm_accept body{uid, parameters(data_limit), handle_of(subject), 0, {}};
    body.conn_param.valid = chance(subject.stage == Stage::responded ? 5 : 93) ? 1 : 0;
    body.ece = {below(UINT32_MAX), below(UINT32_MAX)};
    if (send(subject.file, {RDMA_USER_CM_CMD_ACCEPT, body},
             fmt::format("ACCEPT {} uid={} {}", subject.handle, uid, describe(body.conn_param))) ==
        0) {
        subject.unanswered = body.conn_param.valid != 0 && subject.qp_type != qp_ud;
        subject.stage = subject.unanswered ? Stage::waiting : Stage::up;
    } else if (body.conn_param.private_data_len > data_limit) {
        level(subject.file, RDMA_USER_CM_CMD_REJECT, rdma_ucm_reject{subject.handle, 0, 0, {}, {}});
    }
}

void Walker::reject(Subject& subject) {
    if (subject.unanswered) {
        return;
    }
    const auto length = one_of<uint8_t>({0, 0, 5, 5, 136, 137, 148, 149});
    const auto reason = one_of<uint8_t>({0, 0, 0, 28, 35, 8});
    rdma_ucm_reject body{handle_of(subject), length, reason, {}, {}};
    std::ranges::fill(body.private_data, 'r');
    if (send(subject.file, {RDMA_USER_CM_CMD_REJECT, body},
             fmt::format("REJECT {} data={} reason={}", subject.handle, length, reason)) == 0) {
        subject.stage = Stage::up;
    }
}

void Walker::disconnect(Subject& subject) {
    send(subject.file, {RDMA_USER_CM_CMD_DISCONNECT, rdma_ucm_disconnect{handle_of(subject)}},
         fmt::format("DISCONNECT {}", subject.handle));
}

void Walker::notify(Subject& subject) {
    const uint32_t event = chance(80) ? communication_established : one_of({0U, 99U});
    send(subject.file, {RDMA_USER_CM_CMD_NOTIFY, rdma_ucm_notify{handle_of(subject), event}},
         fmt::format("NOTIFY {} event={}", subject.handle, event));
}

void Walker::set_option(Subject& subject) {
    const uint32_t level = chance(95) ? uint32_t{RDMA_OPTION_ID} : 2;
    const uint32_t option = chance(95) ? below(4) : 4;
    const bool flag = option == RDMA_OPTION_ID_REUSEADDR || option == RDMA_OPTION_ID_AFONLY;
    const uint64_t value =
        flag ? one_of({0, 1, 1, 256}) : below(option == RDMA_OPTION_ID_TOS ? 256 : 32);
    const uint32_t right_length = flag ? sizeof(int) : 1;
    const uint32_t length = chance(90) ? right_length : one_of({0U, 1U, 4U, 8U, UINT32_MAX});
    const uint64_t pointer =
        mistake_ == Mistake::bad_pointer ? unmapped_pointer : user_pointer(&value);
    const rdma_ucm_set_option body{pointer, handle_of(subject), level, option, length};
    send(subject.file, {RDMA_USER_CM_CMD_SET_OPTION, body},
         fmt::format("SET_OPTION {} {}.{}={} length={}", subject.handle, level, option, value,
                     length));
}

void Walker::set_path(Subject& subject) {
    const std::array<ib_path_rec_data, 2> paths = {ib_path_rec_data{}, path_};
    const uint32_t length = chance(85) ? sizeof(paths) : one_of({0, 71, 72});
    const rdma_ucm_set_option body{user_pointer(paths.data()), handle_of(subject), RDMA_OPTION_IB,
                                   RDMA_OPTION_IB_PATH, length};
    if (send(subject.file, {RDMA_USER_CM_CMD_SET_OPTION, body},
             fmt::format("SET_OPTION {} path to {} from {} length={}", subject.handle,
                         gid_text(&path_.path_rec[2]), gid_text(&path_.path_rec[6]), length)) ==
        0) {
        subject.stage = Stage::routed;
    }
}

void Walker::query(Subject& subject) {
    const uint32_t option = chance(97) ? below(3) : 3;
    const bool paths = option == RDMA_USER_CM_QUERY_PATH;
    const uint16_t out = paths ? one_of({8, 80, 80, 152}) : sizeof(rdma_ucm_query_addr_resp);
    const rdma_ucm_query body{response(), handle_of(subject), option};
    if (send(subject.file, {RDMA_USER_CM_CMD_QUERY, body, out},
             fmt::format("QUERY {} option={} out={}", subject.handle, option, out)) == 0) {
        paths ? normalise_paths(reply_) : normalise_addresses(reply_);
        if (paths && reply_.length() > sizeof(rdma_ucm_query_path_resp)) {
            path_ = reply_.get<ib_path_rec_data>(sizeof(rdma_ucm_query_path_resp));
        }
    }
    record_reply();
}

void Walker::query_route(Subject& subject) {
    const rdma_ucm_query body{response(), handle_of(subject), 0};
    if (send(subject.file, {RDMA_USER_CM_CMD_QUERY_ROUTE, body, sizeof(rdma_ucm_query_route_resp)},
             fmt::format("QUERY_ROUTE {}", subject.handle)) == 0) {
        normalise_route(reply_);
    }
    record_reply();
}

void Walker::qp_attributes(Subject& subject) {
    const uint32_t state = chance(90) ? qp_init + below(3) : one_of({0, 4, 6, 7});
    const rdma_ucm_init_qp_attr body{response(), handle_of(subject), state};
    if (send(subject.file, {RDMA_USER_CM_CMD_INIT_QP_ATTR, body, sizeof(ib_uverbs_qp_attr)},
             fmt::format("INIT_QP_ATTR {} state={}", subject.handle, state)) == 0) {
        normalise_qp_attributes(reply_);
    }
    record_reply();
}

void Walker::join(Subject& subject) {
    const Address group = chance(85) ? Address(one_of({"233.252.0.1", "233.252.0.2"}))
                                     : one_of({Address("0.0.0.0"), Address("ff0e::db8:0:1"),
                                               Address::ib("ff0e::db8:0:1", RDMA_PS_UDP, 0),
                                               Address(first_ip).with_family(AF_UNIX)});
    const uint64_t uid = next_number_++;
    const std::string text = fmt::format("{} {} uid={}", subject.handle, group.text(), uid);
    int error = 0;
    if (chance(30)) {
        const rdma_ucm_join_ip_mcast body{response(), uid, as<Short>(group), handle_of(subject)};
        error =
            send(subject.file, {RDMA_USER_CM_CMD_JOIN_IP_MCAST, body, 4}, "JOIN_IP_MCAST " + text);
    } else {
        const auto flags = one_of<uint16_t>({0, 0, 0, 0, 1, 1, 2});
        const uint16_t size = chance(3) ? one_of({0, 16, 28}) : group.size();
        const rdma_ucm_join_mcast body{response(), uid,   handle_of(subject),
                                       size,       flags, as<Long>(group)};
        error = send(subject.file, {RDMA_USER_CM_CMD_JOIN_MCAST, body, 4},
                     fmt::format("JOIN_MCAST {} flags={} size={}", text, flags, size));
    }
    record_reply();
    if (error == 0) {
        subject.groups.push_back(reply_.get<uint32_t>());
    }
}

// With no group of its own, the id names one that may be another's, or nobody's.
void Walker::leave(Subject& subject) {
    const uint32_t group =
        subject.groups.empty() ? below(3) : subject.groups[below(subject.groups.size())];
    const rdma_ucm_destroy_id body{response(),
                                   mistake_ == Mistake::unknown_handle ? unknown_handle : group, 0};
    const int error = send(subject.file, {RDMA_USER_CM_CMD_LEAVE_MCAST, body, 4},
                           fmt::format("LEAVE_MCAST group {}", group));
    record_reply();
    if (error == EFAULT) {
        level(subject.file, RDMA_USER_CM_CMD_LEAVE_MCAST,
              rdma_ucm_destroy_id{reply_.pointer(), group, 0});
    }
    if (error == 0 || error == EFAULT) {
        std::erase(subject.groups, group);
    }
}

void Walker::migrate(Subject& subject) {
    if (subject.stage == Stage::listening) {
        drain(subject.file);
    }
    const size_t target = below(files_.size());
    const size_t source =
        (subject.file + (mistake_ == Mistake::foreign_file ? 1 : 0)) % files_.size();
    // Standard output is a file of another kind, and the last is not open.
    const int fd = chance(95) ? files_.at(source).fd() : one_of({1, 1000});
    const rdma_ucm_migrate_id body{response(), handle_of(subject), static_cast<uint32_t>(fd)};
    const int error = send(target, {RDMA_USER_CM_CMD_MIGRATE_ID, body, 4},
                           fmt::format("MIGRATE_ID {} from descriptor {}", subject.handle, fd));
    if (error == 0) {
        reply_.set(reply_.get<uint32_t>() - subject.timewait_events);
    }
    record_reply();
    if (error == EFAULT) {
        level(target, RDMA_USER_CM_CMD_MIGRATE_ID,
              rdma_ucm_migrate_id{reply_.pointer(), body.id, body.fd});
    }
    if (error == 0 || error == EFAULT) {
        subject.file = target;
    }
}

} // namespace hawser::walk
