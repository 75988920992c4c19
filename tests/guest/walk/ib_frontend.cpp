// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Walking on ib_ucm.
#include <system_error>

#include "lib/ib_ucm.h"
#include "walk/frontend.h"

namespace hawser::walk {
namespace {

class IbFrontend : public Frontend {
public:
    // A device, and the path from it to the other end.
    struct End {
        std::string device;
        ib_ucm::Path path;
    };

    IbFrontend(std::array<End, 2> ends, bool alternate_paths)
        : ends_(std::move(ends)), alternate_paths_(alternate_paths) {
        // So that timewait ends within the life of an id, which can then be used again.
        for (End& end : ends_) {
            end.path.packet_life_time = 9;
        }
    }

    std::shared_ptr<const ucm::CommandFile> open(unsigned slot) const override {
        try {
            return std::make_shared<ib_ucm::Channel>(ends_.at(slot % 2).device);
        } catch (const std::system_error& failure) {
            const int error = failure.code().value();
            if (error != ENODEV && error != ENOENT && error != ENXIO) {
                throw;
            }
            return nullptr;
        }
    }

    ucm::Reply<uint32_t> create(const ucm::CommandFile& file, uint64_t uid,
                                bool /*datagram*/) const override {
        return file.call<uint32_t>(ib_ucm::abi::create_id, ib_ucm::abi::CreateId{uid, 0});
    }

    ucm::Reply<Event> read(const ucm::CommandFile& file) const override {
        const auto [error, event] = static_cast<const ib_ucm::Channel&>(file).get_event();
        if (error != 0) {
            return {error};
        }
        const Type type = event.type();
        const bool request = type == Type::req_received || type == Type::sidr_req_received;
        return {0, {std::string(ib_ucm::name(type)), event.event, event.uid, event.id, request}};
    }

    ucm::Reply<uint32_t> destroy(const Turn& turn) const override { return Id(turn).destroy(); }

    std::optional<ucm::Reply<uint32_t>> migrate(const Turn& /*turn*/,
                                                const ucm::CommandFile& /*to*/) const override {
        return std::nullopt;
    }

    bool start(const Turn& turn) const override {
        if (turn.id().role == Role::listener) {
            return listen(turn);
        }
        return turn.id().datagram ? sidr_req(turn) : req(turn);
    }

    bool react(const Turn& turn, const Event& event) const override {
        const auto type = static_cast<Type>(event.type);
        const bool asked =
            type == Type::req_received || type == Type::rep_received || type == Type::lap_received;
        if (asked && turn.random.one_in(6)) {
            mra(turn);
        }

        switch (type) {
        case Type::req_received:
            return turn.random.one_in(10) ? !rej(turn) : rep(turn);
        case Type::rep_received:
            return rtu(turn);
        case Type::rtu_received:
        case Type::user_established:
        case Type::apr_received:
            if (alternate_paths_ && turn.random.one_in(3)) {
                return lap(turn);
            }
            return turn.random.one_in(2) || dreq(turn);
        case Type::lap_received:
            return apr(turn);
        case Type::dreq_received:
            return drep(turn);
        case Type::sidr_req_received:
            return !sidr_rep(turn);
        case Type::timewait_exit:
            return turn.random.one_in(3) && req(turn);
        case Type::mra_received:
        case Type::drep_received:
            return true;
        default:
            return false;
        }
    }

    void meddle(const Turn& turn) const override {
        using Self = IbFrontend;
        static constexpr std::array commands = {
            &Self::listen, &Self::req,      &Self::rep,      &Self::rtu,   &Self::dreq,
            &Self::drep,   &Self::rej,      &Self::mra,      &Self::lap,   &Self::apr,
            &Self::query,  &Self::sidr_req, &Self::sidr_rep, &Self::notify};
        (this->*commands.at(turn.random.below(commands.size())))(turn);
    }

    std::string_view connected() const override { return "RTU_RECEIVED"; }

    std::vector<Goal> goals() const override {
        return {{"DREQ_RECEIVED", 10}, {"REJ_RECEIVED", 3},
                {"MRA_RECEIVED", 1},   {"SIDR_REP_RECEIVED", 1},
                {"TIMEWAIT_EXIT", 1},  {"APR_RECEIVED", alternate_paths_ ? 1U : 0U}};
    }

    void listen_everywhere() const override {
        for (const End& end : ends_) {
            const ib_ucm::Channel file(end.device);
            ucm::check(ib_ucm::Id(file).listen(first_service, all_services), "LISTEN");
        }
    }

private:
    using Id = Borrowed<ib_ucm::Id, ib_ucm::Channel>;
    using Type = ib_ucm::EventType;

    static constexpr uint64_t first_service = 0x2000'0000'0000'0000;
    static constexpr uint64_t services = 2;
    static constexpr uint64_t all_services = ~(services - 1);
    // About 4 ms, so that resends and timeouts meet the commands.
    static constexpr uint8_t short_time = 10;

    static uint64_t service(const Turn& turn) {
        return first_service + turn.random.below(services);
    }

    const ib_ucm::Path& path(const Turn& turn) const {
        return ends_.at(turn.hold.home->slot % 2).path;
    }

    // A passive id may have no uid, and then its requests could not be traced to it.
    bool listen(const Turn& turn) const {
        const bool range = turn.random.one_in(3);
        return turn.id().role != Role::passive &&
               turn.book(
                   "listen",
                   Id(turn).listen(range ? first_service : service(turn), range ? all_services : 0),
                   {EBUSY});
    }

    bool req(const Turn& turn) const {
        auto terms = ib_ucm::req_terms(service(turn), turn.qp_number());
        if (turn.random.one_in(5)) {
            terms.local_cm_response_timeout = terms.remote_cm_response_timeout = short_time;
            terms.max_cm_retries = turn.random.below(4);
        }
        return turn.book("req", Id(turn).send_req(terms, path(turn)), {EADDRNOTAVAIL});
    }

    bool sidr_req(const Turn& turn) const {
        const uint32_t timeout_ms = turn.random.one_in(5) ? 4 : 4000;
        return turn.book("sidr_req",
                         Id(turn).send_sidr_req(service(turn), path(turn), timeout_ms, 2),
                         {EADDRNOTAVAIL});
    }

    bool rep(const Turn& turn) const {
        return turn.book("rep",
                         Id(turn).send_rep(ib_ucm::rep_terms(turn.qp_number(), turn.id().uid)));
    }

    bool rtu(const Turn& turn) const { return turn.book("rtu", Id(turn).send_rtu()); }
    bool dreq(const Turn& turn) const { return turn.book("dreq", Id(turn).send_dreq()); }
    bool drep(const Turn& turn) const { return turn.book("drep", Id(turn).send_drep()); }
    bool rej(const Turn& turn) const { return turn.book("rej", Id(turn).send_rej()); }
    bool lap(const Turn& turn) const { return turn.book("lap", Id(turn).send_lap(path(turn))); }
    bool apr(const Turn& turn) const { return turn.book("apr", Id(turn).send_apr()); }

    bool mra(const Turn& turn) const {
        return turn.book("mra", Id(turn).send_mra(short_time + turn.random.below(10)));
    }

    bool sidr_rep(const Turn& turn) const {
        return turn.book("sidr_rep", Id(turn).send_sidr_rep({}));
    }

    bool notify(const Turn& turn) const {
        const auto event =
            turn.random.one_in(2) ? ib_ucm::communication_established : ib_ucm::path_migrated;
        return turn.book("notify", Id(turn).notify(event), {EISCONN});
    }

    bool query(const Turn& turn) const {
        const Id id(turn);
        return turn.book("query", id.attributes().error) &&
               turn.book("qp_attr", id.qp_attr(ib_ucm::qp_init + turn.random.below(3)).error);
    }

    std::array<End, 2> ends_;
    const bool alternate_paths_;
};

} // namespace

std::unique_ptr<Frontend> ib_frontend(const RoceEnds& ends) {
    const auto end = [&](size_t from) {
        return IbFrontend::End{ends.device, ib_ucm::roce_path(Address(ends.ips.at(from)),
                                                              Address(ends.ips.at(1 - from)))};
    };
    return std::make_unique<IbFrontend>(std::array{end(0), end(1)}, false);
}

std::unique_ptr<Frontend> ib_frontend(const IbEnds& ends) {
    const auto end = [&](size_t from) {
        return IbFrontend::End{ends.at(from).device,
                               softib::path(ends.at(from), ends.at(1 - from))};
    };
    return std::make_unique<IbFrontend>(std::array{end(0), end(1)}, true);
}

} // namespace hawser::walk
