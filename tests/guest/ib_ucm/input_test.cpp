// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What a program may get wrong, or may not do. Each refusal leaves the id fit for the right call.

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ib_ucm/fixture.h"
#include "lib/error.h"
#include "support/machine.h"

namespace hawser::ib_ucm {
namespace {

using enum EventType;
using ucm::Request;
using ucm::unmapped_pointer;
using ucm::user_pointer;

// The body of a command: its size, where it has the handle, and the size of its reply.
struct Shape {
    abi::Command command;
    uint16_t size;
    int handle_at;
    uint16_t reply_size = 0;

    // All zeros but the handle.
    [[nodiscard]] Request request(uint32_t handle) const {
        Request request(command, uint8_t{0}, reply_size);
        request.resize(size);
        if (handle_at >= 0) {
            std::memcpy(&request.body.at(handle_at), &handle, sizeof(handle));
        }
        return request;
    }
};

constexpr std::array<Shape, 18> shapes{{
    {abi::create_id, 16, -1, 4},
    {abi::destroy_id, 16, 8, 4},
    {abi::attr_id, 16, 8, 24},
    {abi::listen, 24, 16},
    {abi::notify, 8, 0},
    {abi::send_req, 64, 0},
    {abi::send_rep, 40, 16},
    {abi::send_rtu, 16, 8},
    {abi::send_dreq, 16, 8},
    {abi::send_drep, 16, 8},
    {abi::send_rej, 32, 0},
    {abi::send_mra, 16, 8},
    {abi::send_lap, 24, 16},
    {abi::send_apr, 32, 0},
    {abi::send_sidr_req, 40, 0},
    {abi::send_sidr_rep, 40, 0},
    {abi::event, 32, -1, 192},
    {abi::init_qp_attr, 16, 8, sizeof(ib_uverbs_qp_attr)},
}};

// A copy of `valid` with one member changed.
template <typename Struct, typename Member>
Struct with(Struct valid, Member Struct::*member, uint64_t value) {
    valid.*member = static_cast<Member>(value);
    return valid;
}

class Input : public MediumTest {
protected:
    Pair pair{route};
};
ON_BOTH_MEDIA(Input);

IB_UCM_TEST_P(Input, EveryCommandChecksItsLengthsAndItsHandle) {
    const uint32_t handle = pair.active.handle();
    for (const Shape& shape : shapes) {
        SCOPED_TRACE(shape.command);
        EXPECT_EQ(pair.client.send(shape.request(handle).resize(shape.size - 1)), EINVAL);
        Request overlong = shape.request(handle);
        ++overlong.header.in;
        EXPECT_EQ(pair.client.send(overlong), EINVAL);
        if (shape.reply_size != 0) {
            Request cramped = shape.request(handle);
            --cramped.header.out;
            EXPECT_EQ(pair.client.send(cramped), ENOSPC);
        }
        if (shape.handle_at >= 0) {
            EXPECT_EQ(pair.client.send(shape.request(ucm::unknown_handle)), ENOENT);
            EXPECT_EQ(pair.server.send(shape.request(handle)), EINVAL);
        }
    }
    EXPECT_EQ(pair.client.send({shapes.size(), abi::OnId{}}), EINVAL);
    EXPECT_EQ(pair.client.send({UINT32_MAX, abi::OnId{}}), EINVAL);
    EXPECT_EQ(pair.client.write("1234567", 7), EINVAL);
    EXPECT_EQ(pair.client.write(reinterpret_cast<void*>(unmapped_pointer), 64), EFAULT);
    pair.connect();
}

IB_UCM_TEST_P(Input, ABadPointerIsAFault) {
    const uint32_t handle = pair.active.handle();
    EXPECT_EQ(pair.client.send({abi::create_id, abi::CreateId{1, unmapped_pointer}, 4}), EFAULT);
    EXPECT_EQ(pair.client.send({abi::destroy_id, abi::OnId{unmapped_pointer, handle, 0}, 4}),
              EFAULT);
    EXPECT_EQ(pair.client.send({abi::attr_id, abi::OnId{unmapped_pointer, handle, 0}, 24}), EFAULT);
    EXPECT_EQ(object_counts().at("ib_ucm/context"), 2);

    abi::Req req = pair.req;
    req.id = handle;
    req.len = 1;
    req.data = req.primary_path = user_pointer(&pair.path);
    for (const auto member :
         {&abi::Req::data, &abi::Req::primary_path, &abi::Req::alternate_path}) {
        EXPECT_EQ(pair.client.send({abi::send_req, with(req, member, unmapped_pointer)}), EFAULT);
    }
    EXPECT_EQ(pair.client.send({abi::send_req, with(req, &abi::Req::primary_path, 0)}), EINVAL);

    pair.request();
    const abi::Info rej{pair.passive.handle(), rej_consumer, unmapped_pointer, 0, 1, 0, {}};
    EXPECT_EQ(pair.server.send({abi::send_rej, rej}), EFAULT);
    pair.respond();
    const abi::PrivateData rtu{unmapped_pointer, handle, 1, {}};
    EXPECT_EQ(pair.client.send({abi::send_rtu, rtu}), EFAULT);
    pair.establish();
}

IB_UCM_TEST_P(Input, AnEventThatCannotBeDeliveredIsKept) {
    EXPECT_EQ(pair.client.get_event().error, EAGAIN);
    pair.request();
    ASSERT_EQ(pair.passive.send_rej(rej_consumer, "data", "info"), 0);
    ASSERT_TRUE(pair.client.readable(scaled(default_timeout)));

    abi::EventReply reply{};
    std::string data(149, '#');
    std::string info(5, '#');
    using Get = abi::EventGet;
    const Get exact{
        user_pointer(&reply), user_pointer(data.data()), user_pointer(info.data()), 148, 4, {}};
    const auto get = [&](const Get& body) {
        return pair.client.send({abi::event, body, sizeof(reply)});
    };
    EXPECT_EQ(get(with(exact, &Get::data_len, 147)), ENOMEM);
    EXPECT_EQ(get(with(exact, &Get::info_len, 3)), ENOMEM);
    for (const auto member : {&Get::response, &Get::data, &Get::info}) {
        EXPECT_EQ(get(with(exact, member, unmapped_pointer)), EFAULT);
    }

    ASSERT_EQ(get(exact), 0);
    EXPECT_EQ(EventType{reply.event}, rej_received);
    EXPECT_EQ(data, padded("data", 148) + '#');
    EXPECT_EQ(info, "info#");
    EXPECT_EQ(get(exact), EAGAIN);
    EXPECT_EQ(pair.active.destroy().value(), 1U);
}

IB_UCM_TEST_P(Input, AReqThatMeansNothingIsRefused) {
    const abi::Req& good = pair.req;
    const Path& path = pair.path;
    for (const uint64_t type : {uint64_t{ucm::qp_ud}, uint64_t{0x102}}) {
        EXPECT_EQ(pair.active.send_req(with(good, &abi::Req::qp_type, type), path), EINVAL) << type;
    }
    for (const uint64_t mtu : {0, 6, 15, 0x80}) {
        EXPECT_EQ(pair.active.send_req(good, with(path, &Path::mtu, mtu)), EINVAL) << mtu;
    }
    EXPECT_EQ(pair.active.send_req(good, with(path, &Path::pkey, htobe16(0x8123))), ENOENT);
    EXPECT_EQ(pair.active.send_req(good, path, pattern(93)), EINVAL);
    EXPECT_EQ(pair.active.send_req(good, path, pattern(255)), EINVAL);

    EXPECT_EQ(pair.active.attributes().value().service_id, 0U);
    EXPECT_EQ(pair.request("good").data, padded("good", 92));
}

IB_UCM_TEST_P(Input, LaterMessagesThatDoNotFitAreRefused) {
    using abi::Rep;
    pair.request();
    EXPECT_EQ(pair.passive.send_rep(pair.rep, pattern(197)), EINVAL);
    EXPECT_EQ(pair.passive.send_mra(20, pattern(223)), EINVAL);
    EXPECT_EQ(pair.passive.send_rej(rej_consumer, pattern(149)), EINVAL);
    EXPECT_EQ(pair.passive.send_rej(rej_consumer, {}, pattern(73)), EINVAL);
    EXPECT_EQ(pair.passive.qp_attr(0).error, EINVAL);
    EXPECT_EQ(pair.passive.qp_attr(0x100 + qp_rtr).error, EINVAL);
    EXPECT_EQ(pair.respond("good").data, padded("good", 196));

    EXPECT_EQ(pair.passive.notify(0x100 + communication_established), EINVAL);
    EXPECT_EQ(pair.passive.send_rep(with(pair.rep, &Rep::uid, 99)), EINVAL);
    EXPECT_EQ(pair.active.send_rtu(pattern(225)), EINVAL);
    EXPECT_EQ(pair.establish().uid, Pair::passive_uid);

    EXPECT_EQ(pair.active.send_dreq(pattern(221)), EINVAL);
    ASSERT_EQ(pair.active.send_dreq("good"), 0);
    EXPECT_EQ(expect(pair.server, dreq_received).data, padded("good", 220));
    EXPECT_EQ(pair.passive.send_drep(pattern(225)), EINVAL);
    ASSERT_EQ(pair.passive.send_drep("good"), 0);
    EXPECT_EQ(expect(pair.client, drep_received).data, padded("good", 224));
}

IB_UCM_TEST_P(Input, SidrThatDoesNotFitIsRefused) {
    EXPECT_EQ(pair.active.send_sidr_req(pair.service, pair.path, 0, 1), EINVAL);
    EXPECT_EQ(pair.active.send_sidr_req(pair.service, pair.path, 1U << 31, 1), EINVAL);
    EXPECT_EQ(pair.active.send_sidr_req(pair.service, pair.path, 100, 1, pattern(217)), EINVAL);
    EXPECT_EQ(pair.ask("good").data, padded("good", 216));

    EXPECT_EQ(pair.passive.send_sidr_rep({}, pattern(137)), EINVAL);
    EXPECT_EQ(pair.passive.send_sidr_rep({}, {}, pattern(73)), EINVAL);
    EXPECT_EQ(pair.passive.send_rep(pair.rep), EINVAL);
    ASSERT_EQ(pair.passive.send_sidr_rep({}, "good"), 0);
    EXPECT_EQ(expect(pair.client, sidr_rep_received).data, padded("good", 136));
}

IB_UCM_TEST_P(Input, ACommandInTheWrongStateIsRefused) {
    const auto answers = [&](const Id& id) {
        return std::vector{id.send_rep(pair.rep), id.send_rtu(), id.send_drep(),      id.send_rej(),
                           id.send_mra(20),       id.send_apr(), id.send_sidr_rep({})};
    };
    const auto openings = [&](const Id& id) {
        return std::vector{id.listen(fresh_service()), id.send_req(pair.req, pair.path),
                           id.send_sidr_req(pair.service, pair.path, 100, 1)};
    };
    for (const Id* id : {&pair.active, &pair.listener}) {
        EXPECT_EQ(answers(*id), std::vector(7, EINVAL));
        EXPECT_EQ(id->send_dreq(), EINVAL);
        EXPECT_EQ(id->notify(path_migrated), EINVAL);
        EXPECT_EQ(id->qp_attr(qp_init).error, EINVAL);
    }
    EXPECT_EQ(pair.listener.listen(fresh_service()), EINVAL);

    pair.connect();
    EXPECT_EQ(answers(pair.active), std::vector(7, EINVAL));
    EXPECT_EQ(openings(pair.active), std::vector(3, EINVAL));
    ASSERT_EQ(pair.active.send_dreq(), 0);
    expect(pair.server, dreq_received);
}

// This changes the calling thread alone.
void drop_net_raw() {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, 2> sets{};
    check(syscall(SYS_capget, &header, sets.data()), "capget");
    sets[0].effective &= ~CAP_TO_MASK(CAP_NET_RAW);
    check(syscall(SYS_capset, &header, sets.data()), "capset");
}

uint64_t service_of(uint64_t port_space, uint16_t port) {
    return port_space << 16 | port;
}

class Privilege : public IbUcmTest {
protected:
    const Route route = route_on(Medium::rxe);
};

IB_UCM_TEST_F(Privilege, AnotherUserCanNeitherOpenTheNodeNorUseAnOpenFile) {
    const Channel channel(route.client);
    const Id id(channel);
    const std::string node = find_node(route.client).value();
    ucm::on_own_thread([&] {
        become_nobody();
        const Fd file(open(node.c_str(), O_RDWR | O_CLOEXEC));
        EXPECT_EQ(file ? 0 : errno, EACCES);
        EXPECT_EQ(id.listen(fresh_service()), EACCES);
    });
    EXPECT_EQ(id.listen(fresh_service()), 0);
}

IB_UCM_TEST_F(Privilege, TheServiceIdsOfRdmaCmNeedCapNetRaw) {
    ucm::on_own_thread([&] {
        drop_net_raw();
        Pair pair(route);
        for (const uint64_t space :
             {ucm::RDMA_PS_IPOIB, ucm::RDMA_PS_TCP, ucm::RDMA_PS_UDP, ucm::RDMA_PS_IB}) {
            const uint64_t service = service_of(space, 4420);
            EXPECT_EQ(pair.active.listen(service), EPERM);
            EXPECT_EQ(pair.active.send_req(req_terms(service, fresh_qpn()), pair.path), EPERM);
            EXPECT_EQ(pair.active.send_sidr_req(service, pair.path, 100, 1), EPERM);
        }
        // Neither id is rdma_cm's, but each range takes some in.
        EXPECT_EQ(pair.active.listen(0, uint64_t{0xff} << 56), EPERM);
        EXPECT_EQ(pair.active.listen(fresh_service() + 1, 1), EPERM);
        EXPECT_EQ(Id(pair.client).listen(fresh_service(), ~uint64_t{0xff}), 0);
        EXPECT_EQ(Id(pair.client).listen(assign_service_id), 0);
        pair.connect();
    });
}

IB_UCM_TEST_F(Privilege, WithItAClientReachesAListenerOfRdmaCm) {
    const ucm::Address address(ucm::second_ip, ucm::fresh_port());
    const uint64_t service = service_of(ucm::RDMA_PS_TCP, address.port());
    const ucm::Channel server;
    const ucm::Id listener = ucm::listening(server, address);
    const Channel client(route.client);
    const Id active(client);
    EXPECT_EQ(active.listen(service), EBUSY);

    // rdma_cm's header: the IP version, and each address at the end of 16 bytes.
    std::string header(36, '\0');
    header[1] = 0x40;
    std::memcpy(&header[16], &route.out.sgid[12], 4);
    std::memcpy(&header[32], &route.out.dgid[12], 4);
    ASSERT_EQ(active.send_req(req_terms(service, fresh_qpn()), route.out, header + "hello"), 0);
    const ucm::Event request = ucm::expect(server, ucm::EventType::connect_request);
    const ucm::Id passive = ucm::Id::adopt(server, request.id);
    EXPECT_EQ(request.data(), padded("hello", 56));

    ASSERT_EQ(passive.accept(ucm::conn_param(fresh_qpn(), "welcome")), 0);
    EXPECT_EQ(expect(client, rep_received).data, padded("welcome", 196));
    ASSERT_EQ(active.send_rtu(), 0);
    ucm::expect(server, ucm::EventType::established);
}

} // namespace
} // namespace hawser::ib_ucm
