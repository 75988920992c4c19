// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// One end of a connection, made through librdmacm.
#pragma once

#include "tools/stress/connection.h"
#include "tools/stress/rdma_model.h"

namespace hawser::stress {

// The id's context points to it.
class RdmaConnection : public Connection {
public:
    RdmaConnection(const Context& context, cm::Id id, Side side, const Plan& plan);
    ~RdmaConnection() override { data_.reset(); } // The QP must go before its id.

    const Model& model() const override { return model_; }

    // Throws Violation if it finds something wrong.
    void on_event(const cm::Event& event);

private:
    void take_step() override;
    void reject() override;
    void disconnect() override;

    void call(Call call, int error);
    int open_data_path();
    int connect();
    void check_private_data(const cm::Event& event) const;

    cm::Id id_;
    RdmaModel model_;
    std::string verbs_failure_; // Why the connect or accept never reached the CM.
};

} // namespace hawser::stress
