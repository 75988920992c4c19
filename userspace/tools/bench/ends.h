// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What the client and the server have in common: many ids on one blocking event channel.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/address.h"
#include "lib/device.h"
#include "lib/ucm.h"
#include "lib/verbs.h"

namespace hawser::bench {

inline constexpr uint16_t first_port = 20200;
inline constexpr uint32_t resolve_timeout_ms = 60000;

inline ucm::Address ucm_address(const Address& address) {
    return ucm::Address::from_bytes(address.get(), address.size());
}

// One end of a connection. Its uid is its index plus one.
struct End {
    ucm::Id id;
    std::optional<cm::QueuePair> qp;
};

class Ends {
public:
    // With a device, every connection has a real QP on it.
    Ends(size_t count, const std::optional<std::string>& qp_device);
    Ends(const Ends&) = delete;
    Ends& operator=(const Ends&) = delete;
    ~Ends() { close(); }

    const ucm::Channel& channel() const { return channel_; }
    size_t size() const { return ends_.size(); }
    End& operator[](size_t index) { return ends_.at(index); }
    void grow() { ends_.emplace_back(); }

    // Blocks. Nothing if the thread was woken.
    std::optional<ucm::Event> next_event() const;

    // Gives the end a QP, if QPs are in use, and the parameters that offer it. Returns the errno.
    int prepare(End& end, ucm::rdma_ucm_conn_param& param);

    // Takes the end's QP, if it has one, to RTS. Returns the errno.
    static int make_ready(const End& end);

    static void destroy(End& end);

    // Closes the file with all its ids, as the exit of a process does.
    void close();

private:
    ucm::Channel channel_;
    std::optional<cm::Domain> domain_;
    std::optional<cm::CompletionQueue> queue_;
    std::vector<End> ends_;
};

} // namespace hawser::bench
