// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "isolation/bystander.h"

#include "isolation/hosts.h"
#include "lib/wait.h"
#include "support/steps.h"

namespace hawser::isolation {
namespace {

constexpr uint16_t first_bystander_port = 7700;
constexpr uint32_t first_bystander_qpn = 0x100000;

ucm::Event expect_success(const ucm::Channel& channel, EventType type) {
    const auto event = channel.wait_event(scaled(std::chrono::seconds(10)));
    if (!event) {
        throw std::runtime_error("no " + name(type) + " came");
    }
    if (event->type() != type || event->code() != 0) {
        throw std::runtime_error(name(event->type()) + " came, with status " +
                                 std::to_string(event->code()));
    }
    return *event;
}

} // namespace

Bystander::Bystander(Deed deed, uint16_t number, std::optional<uint16_t> far_port)
    : deed_(deed), qpn_(first_bystander_qpn + number) {
    const bool near_serves = deed == Deed::accept;
    const ucm::Address service(near_serves ? near_ip : far_ip,
                               far_port.value_or(first_bystander_port + number));
    if (!far_port) {
        listener_ = ucm::listening(server_, service);
    }
    active_ = routed_from(client_, near_serves ? far_ip : near_ip, service);
    if (deed == Deed::disconnect) {
        handshake();
    }
}

void Bystander::handshake() {
    ucm::check(active_.connect(ucm::conn_param(qpn_)), "CONNECT");
    if (listener_) {
        passive_ = ucm::Id::adopt(server_, expect_success(server_, EventType::connect_request).id);
        ucm::check(passive_.accept(ucm::conn_param(qpn_)), "ACCEPT");
    }
    expect_success(client_, EventType::connect_response);
    ucm::check(active_.establish(), "ACCEPT of the response");
    if (listener_) {
        expect_success(server_, EventType::established);
    }
}

void Bystander::act() {
    if (deed_ != Deed::disconnect) {
        handshake();
        return;
    }
    ucm::check(active_.disconnect(), "DISCONNECT");
    if (listener_) {
        expect_success(server_, EventType::disconnected);
        ucm::check(passive_.disconnect(), "DISCONNECT");
    }
    expect_success(client_, EventType::disconnected);
}

} // namespace hawser::isolation
