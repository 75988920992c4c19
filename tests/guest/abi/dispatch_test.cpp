// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What every command has in common: the header, the sizes, the handle and the reply's pointer.
// Each test spoils a valid command, and then sends the valid one to show that nothing changed.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "lib/fd.h"
#include "support/guest_test.h"
#include "support/steps.h"

namespace hawser::ucm {
namespace {

constexpr uint8_t untouched = 0xa5;
constexpr size_t header_size = sizeof(rdma_ucm_cmd_hdr);

// The state in which a command is valid.
enum class Needs { idle, resolved, routed, requested, responded, connected, event, ud, joined };

// An id in that state, and room for a reply.
struct Scene {
    explicit Scene(Needs needs) {
        reply.fill(untouched);
        if (needs == Needs::idle || needs == Needs::event) {
            own = Id(pair.client);
        } else if (needs == Needs::resolved) {
            own = resolved(pair.client, pair.address);
        } else if (needs == Needs::ud || needs == Needs::joined) {
            own = bound(pair.client, Address(first_ip), datagrams);
        } else {
            advance(needs);
        }
        if (needs == Needs::event) {
            check(own.resolve_addr(pair.address));
            await_event(pair.client);
        } else if (needs == Needs::joined) {
            group = own.join(Address("233.252.0.1")).value();
            expect(pair.client, EventType::multicast_join);
        }
    }

    void advance(Needs needs) {
        id = needs == Needs::routed ? &pair.active : &pair.passive;
        if (needs >= Needs::requested) {
            pair.request();
        }
        if (needs >= Needs::responded) {
            pair.respond();
        }
        if (needs >= Needs::connected) {
            pair.establish();
        }
    }

    const Channel& channel() const { return id->channel(); }
    uint32_t handle() const { return id->handle(); }
    uint64_t response() { return user_pointer(reply.data()); }

    size_t reply_length() const {
        const auto last = std::find_if(reply.rbegin(), reply.rend(),
                                       [](uint8_t byte) { return byte != untouched; });
        return static_cast<size_t>(reply.rend() - last);
    }

    // What can be seen of the id from outside.
    std::string state() const {
        return id->source().text() + " to " + id->destination().text() + ", " +
               std::to_string(id->query_paths().value().size()) + " paths" +
               (pair.server.readable() ? ", server event" : "") +
               (pair.client.readable() ? ", client event" : "");
    }

    Pair pair;
    Id own;
    const Id* id = &own;
    uint32_t group = 0;
    uint8_t tos = 32;
    std::array<uint8_t, 512> reply{};
};

template <typename Field> Field as(const Address& address) {
    Field field{};
    address.copy_to(&field, sizeof(field));
    return field;
}

sockaddr_in6 short_address(const std::string& ip) {
    return as<sockaddr_in6>(Address(ip));
}

__kernel_sockaddr_storage long_address(const std::string& ip) {
    return as<__kernel_sockaddr_storage>(Address(ip));
}

constexpr uint16_t ipv4_size = sizeof(sockaddr_in);

struct Command {
    const char* name;
    Needs needs;
    // The valid form, naming `handle` and replying to `response`.
    Request (*build)(Scene& scene, uint32_t handle, uint64_t response);
    // The least `out` that is accepted, and the size of the whole reply.
    uint16_t least_out = 0;
    uint16_t full_out = 0;
    // The least `in` that is accepted. Most commands do not look at it.
    uint16_t least_in = 0;
};

void PrintTo(const Command& command, std::ostream* out) {
    *out << command.name;
}

#define COMMAND(name, needs, ...)                                                                  \
#name, Needs::needs,                                                                           \
        []([[maybe_unused]] Scene & scene, [[maybe_unused]] uint32_t handle,                       \
           [[maybe_unused]] uint64_t                                                               \
               response) { return Request(RDMA_USER_CM_CMD_##name, __VA_ARGS__); }

// GET_OPTION has no valid form, and is tested apart.
const std::vector<Command> commands = {
    {COMMAND(CREATE_ID, idle, rdma_ucm_create_id{1, response, RDMA_PS_TCP, 0, {}}), 4, 4},
    {COMMAND(DESTROY_ID, idle, rdma_ucm_destroy_id{response, handle, 0}), 4, 4},
    {COMMAND(BIND_IP, idle, rdma_ucm_bind_ip{0, short_address(first_ip), handle})},
    {COMMAND(RESOLVE_IP, idle, rdma_ucm_resolve_ip{{}, short_address(first_ip), handle, 2000})},
    {COMMAND(RESOLVE_ROUTE, resolved, rdma_ucm_resolve_route{handle, 2000})},
    {COMMAND(QUERY_ROUTE, routed, rdma_ucm_query{response, handle, 0}), 200, 208},
    {COMMAND(CONNECT, routed, rdma_ucm_connect{conn_param(fresh_qpn()), handle, 0, {}}), 0, 0, 280},
    {COMMAND(LISTEN, idle, rdma_ucm_listen{handle, 8})},
    {COMMAND(ACCEPT, requested, rdma_ucm_accept{1, conn_param(fresh_qpn()), handle, 0, {}}), 0, 0,
     288},
    {COMMAND(REJECT, requested, rdma_ucm_reject{handle, 0, 0, {}, {}})},
    {COMMAND(DISCONNECT, connected, rdma_ucm_disconnect{handle})},
    {COMMAND(INIT_QP_ATTR, requested, rdma_ucm_init_qp_attr{response, handle, qp_rtr}), 144, 144},
    {COMMAND(GET_EVENT, event, rdma_ucm_get_event{response}), 324, 336},
    {COMMAND(SET_OPTION, idle,
             rdma_ucm_set_option{user_pointer(&scene.tos), handle, RDMA_OPTION_ID,
                                 RDMA_OPTION_ID_TOS, 1})},
    {COMMAND(NOTIFY, responded, rdma_ucm_notify{handle, communication_established})},
    {COMMAND(JOIN_IP_MCAST, ud,
             rdma_ucm_join_ip_mcast{response, 1, short_address("233.252.0.1"), handle}),
     4, 4},
    {COMMAND(LEAVE_MCAST, joined, rdma_ucm_destroy_id{response, handle, 0}), 4, 4},
    {COMMAND(MIGRATE_ID, idle,
             rdma_ucm_migrate_id{response, handle, static_cast<uint32_t>(scene.channel().fd())}),
     0, 4},
    {COMMAND(QUERY, routed, rdma_ucm_query{response, handle, RDMA_USER_CM_QUERY_ADDR}), 272, 280},
    {COMMAND(BIND, idle, rdma_ucm_bind{handle, ipv4_size, 0, long_address(first_ip)})},
    {COMMAND(RESOLVE_ADDR, idle,
             rdma_ucm_resolve_addr{handle, 2000, 0, ipv4_size, 0, {}, long_address(first_ip)})},
    {COMMAND(JOIN_MCAST, ud,
             rdma_ucm_join_mcast{response, 1, handle, ipv4_size, 0, long_address("233.252.0.1")}),
     4, 4},
};

bool is_one_of(const Command& command, std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, command.name) != names.end();
}

template <typename Predicate> auto commands_where(Predicate predicate) {
    std::vector<Command> chosen;
    std::ranges::copy_if(commands, std::back_inserter(chosen), predicate);
    return testing::ValuesIn(chosen);
}

class EveryCommand : public GuestTest, public testing::WithParamInterface<Command> {
protected:
    uint32_t subject() { return GetParam().needs == Needs::joined ? scene.group : scene.handle(); }

    Request form(uint32_t handle, uint64_t response) {
        Request request = GetParam().build(scene, handle, response);
        request.header.out = GetParam().full_out;
        return request;
    }

    Request valid() { return form(subject(), scene.response()); }

    int send(const Request& request) {
        const int error = scene.channel().send(request);
        if (error == 0 && request.header.cmd == RDMA_USER_CM_CMD_NOTIFY) {
            // On stock, a destroy that overtakes this event waits out the resends of the REP.
            expect(scene.channel(), EventType::established);
        }
        return error;
    }

    void expect_no_change() {
        EXPECT_EQ(scene.state(), before);
        EXPECT_EQ(scene.reply_length(), 0U);
        EXPECT_EQ(send(valid()), 0);
    }

    Scene scene{GetParam().needs};
    const std::string before = scene.state();
};

// A page that is followed by one that cannot be read.
class GuardedPage {
public:
    GuardedPage()
        : start_(static_cast<uint8_t*>(
              mmap(nullptr, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
        check(mprotect(start_, size, PROT_READ | PROT_WRITE) == 0 ? 0 : errno, "mprotect");
    }
    GuardedPage(const GuardedPage&) = delete;
    ~GuardedPage() { munmap(start_, 2 * size); }

    // Places the first bytes of a write so that the rest would lie in the unreadable page.
    const uint8_t* place(const std::vector<uint8_t>& bytes, size_t readable) {
        std::copy_n(bytes.begin(), readable, start_ + size - readable);
        return start_ + size - readable;
    }

private:
    static constexpr size_t size = 4096;
    uint8_t* start_;
};

TEST_P(EveryCommand, RefusesAWriteThatIsCutShortOrUnreadable) {
    const auto bytes = valid().bytes();
    const Channel& channel = scene.channel();
    for (const size_t length : {size_t{0}, header_size - 1, header_size, bytes.size() - 1}) {
        EXPECT_EQ(channel.write(bytes.data(), length), EINVAL) << length << " bytes";
    }

    Request overlong = valid();
    overlong.header.in = UINT16_MAX;
    EXPECT_EQ(send(overlong), EINVAL);

    GuardedPage page;
    for (const size_t readable : {size_t{0}, header_size, bytes.size() - 1}) {
        EXPECT_EQ(channel.write(page.place(bytes, readable), bytes.size()), EFAULT)
            << readable << " readable bytes";
    }
    expect_no_change();
}

TEST_P(EveryCommand, RefusesOtherCredentialsThanTheOpeners) {
    const Request request = valid();
    on_own_thread([&] {
        // The C library's wrapper would change every thread.
        ASSERT_EQ(syscall(SYS_setresgid, 65534, 65534, 65534), 0);
        EXPECT_EQ(send(request), EACCES);
    });
    expect_no_change();
}

TEST_P(EveryCommand, AcceptsItsShortestFormAndNothingShorter) {
    Request request = valid();
    request.header.in = GetParam().least_in;
    request.header.out = GetParam().least_out;
    if (Request shorter = request; shorter.header.in-- > 0) {
        EXPECT_EQ(send(shorter), EINVAL);
    }
    if (Request shorter = request; shorter.header.out-- > 0) {
        EXPECT_EQ(send(shorter), ENOSPC);
    }
    EXPECT_EQ(scene.state(), before);

    EXPECT_EQ(send(request), 0);
    // MIGRATE_ID does not look at `out`.
    EXPECT_EQ(scene.reply_length(),
              is_one_of(GetParam(), {"MIGRATE_ID"}) ? GetParam().full_out : GetParam().least_out);
}

TEST_P(EveryCommand, AcceptsALongerFormAndRepliesWithItsOwnSize) {
    Request request = valid().resize(1024);
    request.header.out = 512;
    EXPECT_EQ(send(request), 0);
    EXPECT_EQ(scene.reply_length(), GetParam().full_out);
}

INSTANTIATE_TEST_SUITE_P(, EveryCommand, testing::ValuesIn(commands),
                         testing::PrintToStringParamName());

using CommandWithHandle = EveryCommand;

TEST_P(CommandWithHandle, RefusesUnknownAndForeignHandles) {
    EXPECT_EQ(send(form(unknown_handle, scene.response())), ENOENT);
    EXPECT_EQ(send(form(UINT32_MAX, scene.response())), ENOENT);
    const Channel stranger;
    if (is_one_of(GetParam(), {"MIGRATE_ID"})) {
        const Id foreign(stranger);
        EXPECT_EQ(send(form(foreign.handle(), scene.response())), EINVAL);
    } else {
        EXPECT_EQ(stranger.send(valid()), EINVAL);
    }
    expect_no_change();
}

INSTANTIATE_TEST_SUITE_P(, CommandWithHandle, commands_where([](const Command& command) {
                             return !is_one_of(command, {"CREATE_ID", "GET_EVENT"});
                         }),
                         testing::PrintToStringParamName());

using CommandWithReply = EveryCommand;

TEST_P(CommandWithReply, ReportsAnUnwritableReply) {
    EXPECT_EQ(send(form(subject(), unmapped_pointer)), EFAULT);
    if (is_one_of(GetParam(), {"DESTROY_ID", "LEAVE_MCAST"}) && !deviates("clean-refusal")) {
        EXPECT_EQ(send(valid()), ENOENT);
    } else {
        expect_no_change();
    }
}

INSTANTIATE_TEST_SUITE_P(, CommandWithReply, commands_where([](const Command& command) {
                             return command.full_out > 0;
                         }),
                         testing::PrintToStringParamName());

using CommandOnDevice = EveryCommand;

TEST_P(CommandOnDevice, IsRefusedUntilTheIdHasADevice) {
    const Transport transport = GetParam().needs == Needs::ud ? datagrams : Transport{};
    const Id idle(scene.channel(), 1, transport.port_space);
    const Id wildcard = bound(scene.channel(), Address("0.0.0.0"), transport);
    const Id listener = listening(scene.channel(), Address("0.0.0.0"), transport);
    for (const Id* id : {&idle, &wildcard, &listener}) {
        EXPECT_EQ(send(form(id->handle(), scene.response())), EINVAL);
    }
    EXPECT_EQ(idle.bind(Address(first_ip)), 0);
    EXPECT_EQ(wildcard.listen(), 0);
    expect_no_change();
}

INSTANTIATE_TEST_SUITE_P(, CommandOnDevice, commands_where([](const Command& command) {
                             return is_one_of(command, {"RESOLVE_ROUTE", "CONNECT", "ACCEPT",
                                                        "REJECT", "DISCONNECT", "INIT_QP_ATTR",
                                                        "NOTIFY", "JOIN_IP_MCAST", "JOIN_MCAST"});
                         }),
                         testing::PrintToStringParamName());

using Dispatch = GuestTest;

TEST_F(Dispatch, RefusesUnknownCommands) {
    const Channel channel;
    const std::array<uint8_t, 512> zeros{};
    for (const uint32_t number : {25U, 256U, 0x10000U, 0x80000000U, UINT32_MAX}) {
        EXPECT_EQ(channel.send({number, zeros, 512}), EINVAL) << number;
    }
}

TEST_F(Dispatch, GetOptionIsNotImplemented) {
    const Channel channel;
    const Id id(channel);
    Request request(RDMA_USER_CM_CMD_GET_OPTION, rdma_ucm_set_option{0, id.handle(), 0, 0, 0});
    EXPECT_EQ(channel.send(request), ENOSYS);
    request.header.in++;
    EXPECT_EQ(channel.send(request), EINVAL);
}

TEST_F(Dispatch, TheDeviceIsOpenToAllAndOnlyWritten) {
    const Channel channel;
    struct stat status {};
    ASSERT_EQ(fstat(channel.fd(), &status), 0);
    EXPECT_EQ(status.st_mode, S_IFCHR | 0666U);
    EXPECT_EQ(read_file("/sys/class/misc/rdma_cm/abi_version"), "4\n");

    char byte = 0;
    EXPECT_EQ(read(channel.fd(), &byte, 1), -1);
    EXPECT_EQ(errno, EINVAL);
    EXPECT_EQ(lseek(channel.fd(), 0, SEEK_SET), -1);
    EXPECT_EQ(errno, ESPIPE);
}

TEST_F(Dispatch, HandlesAreTheLowestFreeAcrossFiles) {
    const Channel one;
    const Channel other;
    Id first(one);
    const Id second(other);
    const uint32_t freed = first.handle();
    EXPECT_GT(second.handle(), freed);

    check(first.destroy().error);
    const rdma_ucm_create_id faulting{1, unmapped_pointer, RDMA_PS_TCP, 0, {}};
    EXPECT_EQ(one.send({RDMA_USER_CM_CMD_CREATE_ID, faulting, 4}), EFAULT);
    EXPECT_EQ(Id(other).handle(), freed);
}

} // namespace
} // namespace hawser::ucm
