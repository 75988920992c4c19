// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What differs between the two user ABIs, as a walk sees them.
#pragma once

#include <initializer_list>

#include "support/softib.h"
#include "walk/ledger.h"
#include "walk/pool.h"

namespace hawser::walk {

// One thread's turn with one id.
struct Turn {
    const Pool::Hold& hold;
    Random& random;
    Ledger& ledger;

    SharedId& id() const { return *hold.id; }
    const ucm::CommandFile& file() const { return *hold.home->file; }

    // Books a command's result, and returns whether it worked. Any may fail with EINVAL for the
    // wrong state, with ENXIO after a removal, and in a contest with ENOENT. `also` lists the rest.
    bool book(std::string_view command, int error, std::initializer_list<int> also = {}) const;

    // Now and then a number is one that is in use, which makes its connection stale.
    uint32_t qp_number() const { return 2 + random.below(random.one_in(30) ? 2 : 0xffff00); }
};

// An Id of the library that leaves its handle alone when it goes.
template <typename Id, typename Channel> struct Borrowed : Id {
    explicit Borrowed(const Turn& turn)
        : Id(Id::adopt(static_cast<const Channel&>(turn.file()), turn.id().handle)) {}
    ~Borrowed() { Id::release(); }
};

struct Goal {
    std::string_view what;
    uint64_t times;
};

// Any thread may call any method, also in a forked process.
class Frontend {
public:
    virtual ~Frontend() = default;

    // Null while the device is away.
    virtual std::shared_ptr<const ucm::CommandFile> open(unsigned slot) const = 0;
    // Replies with the handle.
    virtual ucm::Reply<uint32_t> create(const ucm::CommandFile& file, uint64_t uid,
                                        bool datagram) const = 0;
    virtual ucm::Reply<Event> read(const ucm::CommandFile& file) const = 0;
    // These two reply with the number of events read. An id that may not move gives nothing.
    virtual ucm::Reply<uint32_t> destroy(const Turn& turn) const = 0;
    virtual std::optional<ucm::Reply<uint32_t>> migrate(const Turn& turn,
                                                        const ucm::CommandFile& to) const = 0;

    // What a sensible program does with a new id, and on an event. False if the id is finished.
    virtual bool start(const Turn& turn) const = 0;
    virtual bool react(const Turn& turn, const Event& event) const = 0;
    // Any command, whatever the state.
    virtual void meddle(const Turn& turn) const = 0;

    // The event that completes a connection on its passive side.
    virtual std::string_view connected() const = 0;
    // What else a walk must have seen, by the ledger's names.
    virtual std::vector<Goal> goals() const = 0;
    // Listens once on all that walks listen on. Throws std::system_error.
    virtual void listen_everywhere() const = 0;
};

// The two ends of every connection: addresses of one rxe device, or InfiniBand ports of two.
struct RoceEnds {
    std::string device;
    std::array<std::string, 2> ips;
};
using IbEnds = std::array<softib::Port, 2>;

std::unique_ptr<Frontend> rdma_frontend(const RoceEnds& ends);
std::unique_ptr<Frontend> rdma_frontend(const IbEnds& ends);
std::unique_ptr<Frontend> ib_frontend(const RoceEnds& ends);
std::unique_ptr<Frontend> ib_frontend(const IbEnds& ends);

} // namespace hawser::walk
