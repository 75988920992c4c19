// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// One episode of the walk: random commands on a few files, each followed by a wait until the kernel
// is idle. Choices depend only on the seed and on earlier results, so two stacks that behave alike
// are sent the same commands.
//
// It steers clear of what harms the stock modules:
// - REJECT or ACCEPT on an id whose REQ or REP may be unanswered. The message goes on being resent,
//   and the id's destroy blocks for over a minute.
// - MIGRATE_ID of a listener with unread requests, and any command on the handle of an unread
//   request. Both can free the new id while its event still points at it.
// - NOTIFY of a path migration. With no alternate path, it overwrites the connection's address.
// - A link-local destination. Even a refused RESOLVE_ADDR gives the id that address's interface,
// and
//   if the id has a route, its destroy then leaves it in a table.
// - CONNECT along a path that leaves the device's subnet. One MAD that rxe cannot route stops its
//   management QP for good, under either stack.
// - An ACK timeout over 31, which becomes a shift count.
//
// It also leaves out what depends on time: TIMEWAIT_EXIT events are read but not recorded, and an
// episode is over long before anything is resent.
#pragma once

#include <array>
#include <list>
#include <random>

#include "differential/replies.h"
#include "differential/transcript.h"
#include "lib/ucm.h"
#include "support/quiet.h"

namespace hawser::walk {

// The addresses of the walk's own device, beside the guest's.
inline const std::string own_ipv4 = "198.51.100.1";
inline const std::string own_ipv6 = "2001:db8::1";

class Walker {
public:
    Walker(const QuietKernel& kernel, uint32_t seed, uint32_t episode);

    // Sends at least this many commands, then closes the files.
    Episode run(size_t commands);

private:
    // The walker's guess, which only steers it towards commands that make progress.
    enum class Stage {
        idle,
        bound,
        listening,
        resolved,
        routed,
        waiting,
        requested,
        responded,
        up
    };

    struct Subject {
        uint32_t handle;
        size_t file;
        uint16_t port_space;
        uint8_t qp_type;
        Stage stage = Stage::idle;
        // A REQ or REP has been sent, and no event has shown that it was answered.
        bool unanswered = false;
        ucm::Address address{};
        uint32_t attempts = 0;
        uint32_t backlog = 0;
        uint32_t timewait_events = 0;
        std::vector<uint32_t> groups{};
    };

    // Where a listener can be reached.
    struct Service {
        ucm::Address address;
        uint16_t port_space;
        uint8_t qp_type;
    };

    // What is wrong with the next command, apart from its arguments.
    enum class Mistake { none, unknown_handle, foreign_file, bad_pointer, in, out, cut, number };

    // walker.cpp: choosing and sending.
    uint32_t below(size_t limit) { return static_cast<uint32_t>(random_() % limit); }
    bool chance(uint32_t percent) { return below(100) < percent; }
    template <typename T> T one_of(std::initializer_list<T> values) {
        return values.begin()[below(values.size())];
    }
    void step();
    void advance(Subject& subject);
    void wander(Subject& subject);
    Subject* find(uint32_t handle);
    uint32_t handle_of(const Subject& subject) const;
    uint64_t response();
    std::string spoil(ucm::Request& request, size_t& file);
    int send(size_t file, ucm::Request request, const std::string& text);
    template <typename Body> void level(size_t file, uint32_t command, const Body& body) {
        (void)files_.at(file).send({command, body, sizeof(uint32_t)});
        kernel_.settle();
    }
    void record_reply();
    bool read_event(size_t file);
    void note_event(size_t file);
    void drain(size_t file);

    // commands.cpp: each builds one command, and notes what its result means.
    ucm::Address local_address();
    ucm::Address remote_address(const Subject& subject);
    ucm::rdma_ucm_conn_param parameters(size_t data_limit);
    void create();
    void destroy(Subject& subject);
    void bind(Subject& subject);
    void listen(Subject& subject);
    void resolve_addr(Subject& subject);
    void resolve_route(Subject& subject);
    void connect(Subject& subject);
    void accept(Subject& subject);
    void reject(Subject& subject);
    void disconnect(Subject& subject);
    void notify(Subject& subject);
    void set_option(Subject& subject);
    void set_path(Subject& subject);
    void query(Subject& subject);
    void query_route(Subject& subject);
    void qp_attributes(Subject& subject);
    void join(Subject& subject);
    void leave(Subject& subject);
    void migrate(Subject& subject);

    const QuietKernel& kernel_;
    std::mt19937 random_;
    uint32_t next_number_;
    std::array<ucm::Channel, 3> files_;
    std::list<Subject> subjects_;
    std::vector<Service> services_;
    // The last path that a query returned.
    ib_path_rec_data path_{};
    Mistake mistake_ = Mistake::none;
    ReplyBuffer reply_;
    Episode steps_;
};

} // namespace hawser::walk
