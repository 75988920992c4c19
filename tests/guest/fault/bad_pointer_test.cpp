// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The sweep that needs no fault points, and so runs on both stacks: the nth user buffer that
// rdma_ucm is given is not mapped. The command fails, and works when it is given again.

#include <sys/mman.h>
#include <unistd.h>

#include <iostream>

#include "fault/fixture.h"
#include "lib/error.h"

namespace hawser::ucm {
namespace {

// Sends commands. Ahead of the one that has the nth buffer, it sends a copy with that one spoilt.
class Spoiler {
public:
    explicit Spoiler(unsigned nth) : left_(nth) {
        if (page_ == MAP_FAILED) {
            throw_errno("mmap");
        }
        hawser::check(mprotect(edge(), page_size_, PROT_NONE), "mprotect");
    }
    Spoiler(const Spoiler&) = delete;
    Spoiler& operator=(const Spoiler&) = delete;
    ~Spoiler() { munmap(page_, 2 * page_size_); }

    bool struck() const { return left_ <= 0; }

    void send(const Channel& channel, const Request& request) {
        // The header cannot be read, or the header alone can.
        const std::vector<uint8_t> bytes = request.bytes();
        for (const size_t readable : {size_t{0}, sizeof(Header)}) {
            if (--left_ == 0) {
                std::memcpy(edge() - readable, bytes.data(), readable);
                EXPECT_EQ(channel.write(edge() - readable, bytes.size()), EFAULT);
            }
        }
        check(channel.send(request));
    }

    // For a command with a pointer in it.
    template <typename Body, typename Pointer>
    void send(const Channel& channel, uint32_t command, Body body, Pointer Body::*pointer,
              uint16_t reply_size = 0) {
        if (--left_ == 0) {
            Body spoilt = body;
            spoilt.*pointer = user_pointer(edge());
            EXPECT_EQ(channel.send({command, spoilt, reply_size}), EFAULT);
        }
        send(channel, {command, body, reply_size});
    }

    template <typename T, typename Body>
    T call(const Channel& channel, uint32_t command, Body body) {
        T reply{};
        body.response = user_pointer(&reply);
        send(channel, command, body, &Body::response, sizeof(reply));
        return reply;
    }

    Id create(const Channel& channel, uint16_t port_space) {
        const rdma_ucm_create_id body{1, 0, port_space, 0, {}};
        return Id::adopt(channel, call<uint32_t>(channel, RDMA_USER_CM_CMD_CREATE_ID, body));
    }

    void bind(const Id& id, const Address& address) {
        rdma_ucm_bind body{id.handle(), address.size(), 0, {}};
        address.copy_to(&body.addr, sizeof(body.addr));
        send(id.channel(), {RDMA_USER_CM_CMD_BIND, body});
    }

    Event expect(const Channel& channel, EventType type) {
        await_event(channel);
        return fault::Trial::require(
            call<Event>(channel, RDMA_USER_CM_CMD_GET_EVENT, rdma_ucm_get_event{}), type);
    }

private:
    char* edge() const { return static_cast<char*>(page_) + page_size_; }

    int64_t left_;
    size_t page_size_ = static_cast<size_t>(getpagesize());
    void* page_ =
        mmap(nullptr, 2 * page_size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
};

class BadPointer : public GuestTest {
protected:
    static void sweep(void (*scenario)(Spoiler&)) {
        const Counts before = fault::quiet_counts();
        unsigned faults = 0;
        for (; !HasFailure(); ++faults) {
            SCOPED_TRACE("with buffer " + std::to_string(faults + 1));
            Spoiler spoiler(faults + 1);
            ASSERT_NO_THROW(scenario(spoiler));
            ASSERT_NO_THROW(fault::await_counts(before));
            if (!spoiler.struck()) {
                break;
            }
        }
        EXPECT_GT(faults, 0U);
        std::cout << faults << " faults" << std::endl;
    }
};

TEST_F(BadPointer, ListenConnectAndAccept) {
    sweep([](Spoiler& user) {
        const Address address(first_ip, fresh_port());
        const Channel server;
        const Channel client;
        const Id listener = user.create(server, RDMA_PS_TCP);
        const int on = 1;
        user.send(server, RDMA_USER_CM_CMD_SET_OPTION,
                  rdma_ucm_set_option{user_pointer(&on), listener.handle(), RDMA_OPTION_ID,
                                      RDMA_OPTION_ID_REUSEADDR, sizeof(on)},
                  &rdma_ucm_set_option::optval);
        user.bind(listener, address);
        user.send(server, {RDMA_USER_CM_CMD_LISTEN, rdma_ucm_listen{listener.handle(), 1}});

        const Id active = routed(client, address);
        user.send(client, {RDMA_USER_CM_CMD_CONNECT,
                           rdma_ucm_connect{conn_param(fresh_qpn()), active.handle(), 0, {}}});
        const Id passive = Id::adopt(server, user.expect(server, EventType::connect_request).id);
        const auto route = user.call<rdma_ucm_query_route_resp>(
            server, RDMA_USER_CM_CMD_QUERY_ROUTE, rdma_ucm_query{0, passive.handle(), 0});
        EXPECT_EQ(route.num_paths, 1U);
        user.send(server, {RDMA_USER_CM_CMD_ACCEPT,
                           rdma_ucm_accept{1, conn_param(fresh_qpn()), passive.handle(), 0, {}}});
        user.expect(client, EventType::connect_response);
        check(active.establish());
        expect(server, EventType::established);
    });
}

TEST_F(BadPointer, Join) {
    sweep([](Spoiler& user) {
        const Channel channel;
        const Id id = bound(channel, Address(first_ip), datagrams);
        const Address group("233.252.0.9");
        rdma_ucm_join_mcast join{0, 1, id.handle(), group.size(), 0, {}};
        group.copy_to(&join.addr, sizeof(join.addr));

        const auto handle = user.call<uint32_t>(channel, RDMA_USER_CM_CMD_JOIN_MCAST, join);
        EXPECT_EQ(user.expect(channel, EventType::multicast_join).id, handle);
        EXPECT_EQ(id.leave(handle).value(), 1U);
        EXPECT_EQ(read_file("/proc/net/igmp").find("0900FCE9"), std::string::npos);
    });
}

} // namespace
} // namespace hawser::ucm
