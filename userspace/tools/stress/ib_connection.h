// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// One end of a connection, made through ib_ucm. Each message that it sends carries its plan.
#pragma once

#include <map>

#include "lib/ib_ucm.h"
#include "tools/stress/connection.h"
#include "tools/stress/ib_model.h"

namespace hawser::stress {

class IbConnection : public Connection {
public:
    // The connections of one file, by handle. Each is in it for as long as it lives.
    using Index = std::map<uint32_t, IbConnection*>;

    // The uid that a client's id must have been created with. Those below are for listeners.
    static constexpr uint64_t first_uid = 256;
    static uint64_t uid_of(const Context& context) { return first_uid + context.serial; }

    IbConnection(const Context& context, ib_ucm::Id id, Index& index, Side side, const Plan& plan);
    ~IbConnection() override { index_.erase(id_.handle()); }

    const Model& model() const override { return model_; }

    // Each throws Violation if it finds something wrong.
    void start() override;
    void on_event(const ib_ucm::Event& event);
    void on_hang_up();

private:
    void take_step() override;
    void reject() override;
    void disconnect() override;

    void call(Call call, const std::function<int()>& body);
    uint32_t psn() const;
    int connect();
    int accept();
    void move_qp(const cm::QueuePair& qp, uint32_t state) const;
    void bring_up_qp();
    void check_message(const ib_ucm::Event& event) const;

    ib_ucm::Id id_;
    Index& index_;
    IbModel model_;
    uint64_t uid_;                         // What the kernel knows the id by.
    std::optional<cm::QueuePair> idle_qp_; // Until the peer's terms are known.
};

} // namespace hawser::stress
