// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The events that ib_ucm may report for one id.
#pragma once

#include "lib/ib_ucm_abi.h"
#include "tools/stress/model.h"

namespace hawser::stress {

class IbModel : public Model {
public:
    using Model::Model;

    void called(Call call, int error, const Circumstances& now) override;
    void device_gone() const override;

    void got(ib_ucm::EventType event, const Circumstances& now);

    // The id's file has no events left, and says that its device has gone.
    void hung_up(const Circumstances& now);

private:
    bool got_mra_ = false;
    bool sent_dreq_ = false;
};

} // namespace hawser::stress
