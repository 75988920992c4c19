// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "limits/fixture.h"

#include "lib/command.h"
#include "lib/fd.h"
#include "support/machine.h"

namespace hawser::peer {

int64_t parameter_value(const std::string& module, const std::string& name) {
    return std::stoll(read_file(parameter_path(module, name)));
}

Gain::Gain(std::string module, std::string name)
    : module_(std::move(module)), name_(std::move(name)), before_(counters(module_).at(name_)) {}

int64_t Gain::operator()() const {
    return counters(module_).at(name_) - before_;
}

void Limits::TearDown() {
    for (const Message& message : collect(peer)) {
        if (message.kind() == Kind::dreq) {
            deliver(peer, Message(Kind::drep)
                              .with(header::transaction, message[header::transaction])
                              .with(local_id, message[remote_id])
                              .with(remote_id, message[local_id]));
        }
    }
}

uint64_t Limits::service_of(const ucm::Id& id, uint16_t port_space) {
    return service_id(port_space, id.source().port());
}

int Limits::create_id(const ucm::Channel& on) {
    const ucm::rdma_ucm_create_id body{1, 0, ucm::RDMA_PS_TCP, 0, {}};
    return on.call<uint32_t>(ucm::RDMA_USER_CM_CMD_CREATE_ID, body).error;
}

void Limits::deliver(const Peer& from, const Message& message) {
    from.send(message);
    settle();
}

void Limits::send_requests(const Peer& from, uint64_t to, int count) {
    // Well within what QP 1 can hold.
    constexpr int burst = 64;
    const Message model = Exchange(from).req(to);
    for (int sent = 1; sent <= count; ++sent) {
        const Exchange next(from);
        from.send(model.with(local_id, next.id).with(req::qpn, next.qpn));
        if (sent % burst == 0 || sent == count) {
            settle();
        }
    }
}

void IbLimits::SetUpTestSuite() {
    load_module("ib_ucm");
}

// Other suites follow in the same boot, and some unload ib_cm.
void IbLimits::TearDownTestSuite() {
    unload_module("ib_ucm");
}

} // namespace hawser::peer
