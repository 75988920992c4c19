// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// An RDMA device that the harness did not create.
#pragma once

#include <chrono>

#include "lib/device.h"
#include "tools/unplug/adapter.h"
#include "tools/unplug/request.h"
#include "tools/unplug/saved_interface.h"

namespace hawser::unplug {

class NamedDevice : public RemovableDevice {
public:
    // Notes how the device is set up, and changes nothing. Throws EnvironmentError if the method
    // does not suit it, or would take something else away too. `patience` is how long the device
    // may take to go, and to come back.
    NamedDevice(const Request& request, std::chrono::milliseconds patience);

    const std::string& name() const override { return name_; }
    const Address& address() const { return home_.address; }
    bool iwarp() const;

    // "rxe", "siw", or the driver of the adapter, such as "mlx5_core".
    std::string driver() const;

    // Returns once the device has its name, its interfaces and its address again.
    void add() override;

    // A flap returns once the port is up again.
    void remove() override;

    // As add(), but after a step that may have failed halfway.
    void restore();

private:
    Steps choose_steps(const Request& request);
    void save_adapter(const std::string& interface);
    void check_nothing_else_goes() const;
    void put_back() const;
    bool holds_in_time(const std::function<bool()>& condition) const;

    std::string name_;
    Method method_;
    bool by_commands_;
    std::chrono::milliseconds patience_;
    std::chrono::milliseconds flap_time_;
    LocalAddress home_;
    std::optional<SoftLink> soft_;
    std::string guid_;
    bool has_uverbs_file_;
    std::vector<SavedInterface> interfaces_;
    Steps steps_;
    bool taken_ = false;
    bool gone_ = false;     // It was removed, and nothing has been tried yet to bring it back.
    bool was_down_ = false; // Whether a flap has set the interface down.
};

} // namespace hawser::unplug
