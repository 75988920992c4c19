// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// One rdma_ucm file for many owners of ids.
#pragma once

#include <functional>
#include <map>

#include "lib/ucm.h"

namespace hawser::dialogues {

class Switchboard {
public:
    using Handler = std::function<void(const ucm::Event&)>;

    const ucm::Channel& channel() const { return channel_; }

    // A listener, whose handler gets its requests.
    ucm::Id listen(const ucm::Address& address, Handler handler) {
        ucm::Id id(channel_, ++last_uid_);
        ucm::check(id.bind(address), "BIND");
        ucm::check(id.listen(), "LISTEN");
        listeners_[last_uid_] = id.handle();
        handlers_[id.handle()] = std::move(handler);
        return id;
    }

    // A handler stays until its handle is given to another id. A destroyed id has no events.
    void watch(const ucm::Id& id, Handler handler) { handlers_[id.handle()] = std::move(handler); }

    // Hands one event, which must be waiting, to its handler.
    void dispatch() {
        const ucm::Event event = channel_.get_event().value();
        const bool request = event.type() == ucm::EventType::connect_request;
        // A copy, since the handler may replace itself.
        const Handler handler = handlers_.at(request ? listeners_.at(event.uid) : event.id);
        handler(event);
    }

private:
    ucm::Channel channel_;
    uint64_t last_uid_ = 0;
    std::map<uint64_t, uint32_t> listeners_;
    std::map<uint32_t, Handler> handlers_;
};

} // namespace hawser::dialogues
