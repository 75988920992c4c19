// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The events that librdmacm may report for one id.
#pragma once

#include <rdma/rdma_cma.h>

#include "tools/stress/model.h"

namespace hawser::stress {

class RdmaModel : public Model {
public:
    using Model::Model;

    void called(Call call, int error, const Circumstances& now) override;
    void device_gone() const override;

    void got(rdma_cm_event_type event, int status, const Circumstances& now);

private:
    enum class Binding : uint8_t { none, unknown, bound };

    void got_removal(const Circumstances& now);

    Binding binding_ = Binding::none;
};

} // namespace hawser::stress
