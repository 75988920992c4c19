// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Walking on rdma_ucm.
#include "support/subnet.h"
#include "walk/frontend.h"

namespace hawser::walk {
namespace {

class RdmaFrontend : public Frontend {
public:
    // For one port space, with port 0.
    struct Addresses {
        std::array<ucm::Address, 2> ends;
        ucm::Address wildcard;
    };

    RdmaFrontend(const Addresses& connected, const Addresses& datagram, bool multicast)
        : connected_(connected), datagram_(datagram), multicast_(multicast) {}

    std::shared_ptr<const ucm::CommandFile> open(unsigned /*slot*/) const override {
        return std::make_shared<ucm::Channel>();
    }

    ucm::Reply<uint32_t> create(const ucm::CommandFile& file, uint64_t uid,
                                bool datagram) const override {
        return {0, ucm::Id(channel(file), uid, port_space(datagram)).release()};
    }

    ucm::Reply<Event> read(const ucm::CommandFile& file) const override {
        const auto [error, event] = channel(file).get_event();
        if (error != 0) {
            return {error};
        }
        const Type type = event.type();
        const bool request = type == Type::connect_request;
        const bool group = type == Type::multicast_join || type == Type::multicast_error;
        const bool repeats =
            request || group || type == Type::addr_error || type == Type::route_error;
        return {0, {ucm::name(type), event.event, event.uid, event.id, request, group, !repeats}};
    }

    ucm::Reply<uint32_t> destroy(const Turn& turn) const override { return Id(turn).destroy(); }

    std::optional<ucm::Reply<uint32_t>> migrate(const Turn& turn,
                                                const ucm::CommandFile& to) const override {
        if (turn.id().role == Role::listener && !requests_move_) {
            return std::nullopt;
        }
        return Id(turn).migrate(channel(to));
    }

    bool start(const Turn& turn) const override {
        return turn.id().role == Role::listener ? bind(turn) && listen(turn) : resolve(turn);
    }

    bool react(const Turn& turn, const Event& event) const override {
        switch (static_cast<Type>(event.type)) {
        case Type::addr_resolved:
            return multicast_ && turn.id().datagram && turn.random.one_in(2) ? join(turn)
                                                                             : route(turn);
        case Type::route_resolved:
            return connect(turn);
        case Type::connect_request:
            return turn.random.one_in(10) ? !reject(turn) : accept(turn);
        case Type::connect_response:
            return establish(turn);
        case Type::established:
            return turn.random.one_in(2) || disconnect(turn);
        case Type::disconnected:
            return disconnect(turn) && turn.random.one_in(2);
        case Type::multicast_join:
            return turn.random.one_in(2) || leave(turn);
        default:
            return false;
        }
    }

    void meddle(const Turn& turn) const override {
        using Self = RdmaFrontend;
        static constexpr std::array commands = {
            &Self::bind,   &Self::listen,     &Self::resolve, &Self::route,     &Self::connect,
            &Self::accept, &Self::establish,  &Self::reject,  &Self::join,      &Self::leave,
            &Self::notify, &Self::disconnect, &Self::query,   &Self::set_option};
        (this->*commands.at(turn.random.below(commands.size())))(turn);
    }

    std::string_view connected() const override { return "ESTABLISHED"; }

    std::vector<Goal> goals() const override {
        return {{"CONNECT_RESPONSE", 10},
                {"DISCONNECTED", 10},
                {"REJECTED", 3},
                {"DEVICE_REMOVAL", 1},
                {"MULTICAST_JOIN", multicast_ ? 1U : 0U},
                {"migrate", 10}};
    }

    void listen_everywhere() const override {
        const ucm::Channel file;
        for (const bool datagram : {false, true}) {
            for (uint16_t port = first_port; port < first_port + ports; port++) {
                const ucm::Id id(file, 1, port_space(datagram));
                ucm::check(id.bind(addresses(datagram).wildcard.with_port(port)), "BIND");
                ucm::check(id.listen(), "LISTEN");
            }
        }
    }

private:
    using Id = Borrowed<ucm::Id, ucm::Channel>;
    using Type = ucm::EventType;

    static constexpr uint16_t first_port = 7700;
    static constexpr uint16_t ports = 2;

    static const ucm::Channel& channel(const ucm::CommandFile& file) {
        return static_cast<const ucm::Channel&>(file);
    }

    static uint16_t port_space(bool datagram) {
        return (datagram ? ucm::datagrams : ucm::Transport{}).port_space;
    }

    const Addresses& addresses(bool datagram) const { return datagram ? datagram_ : connected_; }

    static ucm::Address some_port(const Turn& turn, const ucm::Address& address) {
        return address.with_port(first_port + turn.random.below(ports));
    }

    bool bind(const Turn& turn) const {
        const Addresses& all = addresses(turn.id().datagram);
        const auto address = some_port(turn, turn.random.one_in(2) ? all.wildcard : all.ends[1]);
        return turn.book("bind", Id(turn).bind(address), {EADDRINUSE, EADDRNOTAVAIL, ENODEV});
    }

    bool listen(const Turn& turn) const {
        return (turn.id().role == Role::listener || requests_move_) &&
               turn.book("listen", Id(turn).listen(turn.random.one_in(5) ? 1 : 0),
                         {EADDRINUSE, EADDRNOTAVAIL});
    }

    bool resolve(const Turn& turn) const {
        const auto& ends = addresses(turn.id().datagram).ends;
        const size_t to = turn.random.one_in(8) ? 0 : 1;
        return turn.book("resolve_addr",
                         Id(turn).resolve_addr(some_port(turn, ends.at(to)), ends.at(1 - to)),
                         {EADDRNOTAVAIL, ENODEV});
    }

    bool route(const Turn& turn) const {
        return turn.book("resolve_route", Id(turn).resolve_route(), {ENODEV});
    }

    bool connect(const Turn& turn) const {
        return turn.book("connect", Id(turn).connect(ucm::conn_param(turn.qp_number())), {ENODEV});
    }

    bool accept(const Turn& turn) const {
        return turn.book("accept",
                         Id(turn).accept(ucm::conn_param(turn.qp_number()), turn.id().uid));
    }

    bool establish(const Turn& turn) const { return turn.book("establish", Id(turn).establish()); }

    bool reject(const Turn& turn) const { return turn.book("reject", Id(turn).reject()); }

    bool disconnect(const Turn& turn) const {
        return turn.book("disconnect", Id(turn).disconnect());
    }

    bool notify(const Turn& turn) const {
        return turn.book("notify", Id(turn).notify(ucm::communication_established), {EISCONN});
    }

    // The group's events bear the id's uid, since they count on it.
    bool join(const Turn& turn) const {
        const auto [error, group] = Id(turn).join(group_, turn.id().uid);
        if (error == 0) {
            turn.id().group = group;
        }
        return turn.book("join", error, {ENODEV, EADDRNOTAVAIL});
    }

    // The group may have been left already, and its handle may be another's by now.
    bool leave(const Turn& turn) const {
        return turn.book("leave", Id(turn).leave(turn.id().group).error, {ENOENT});
    }

    bool query(const Turn& turn) const {
        const Id id(turn);
        return turn.book("query", id.query().error) && turn.book("query", id.query_route().error) &&
               turn.book("query", id.query_paths().error) &&
               turn.book("qp_attr", id.qp_attr(ucm::qp_init + turn.random.below(3)).error);
    }

    bool set_option(const Turn& turn) const {
        using namespace ucm;
        const Borrowed<ucm::Id, Channel> id(turn);
        const auto small = static_cast<uint8_t>(turn.random.below(32));
        return turn.book("set_option", id.set_option(RDMA_OPTION_ID_TOS, small)) &&
               turn.book("set_option", id.set_option(RDMA_OPTION_ID_REUSEADDR, small % 2));
    }

    const Addresses connected_;
    const Addresses datagram_;
    // On InfiniBand every join is refused, for want of IPoIB's broadcast group.
    const bool multicast_;
    const ucm::Address group_{"233.252.0.1"};
    // Otherwise a request's id is not on the file from which its event was read.
    const bool requests_move_ = deviates("unread-request");
};

} // namespace

std::unique_ptr<Frontend> rdma_frontend(const RoceEnds& ends) {
    const RdmaFrontend::Addresses addresses{{ucm::Address(ends.ips[0]), ucm::Address(ends.ips[1])},
                                            ucm::Address("0.0.0.0")};
    return std::make_unique<RdmaFrontend>(addresses, addresses, true);
}

std::unique_ptr<Frontend> rdma_frontend(const IbEnds& ends) {
    const auto addresses = [&](ucm::Transport transport) {
        return RdmaFrontend::Addresses{
            {ucm::ib_address(ends[0], 0, transport), ucm::ib_address(ends[1], 0, transport)},
            ucm::Address::ib("::", transport.port_space, 0)};
    };
    return std::make_unique<RdmaFrontend>(addresses({}), addresses(ucm::datagrams), false);
}

} // namespace hawser::walk
