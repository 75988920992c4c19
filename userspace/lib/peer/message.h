// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
//
// Connection management datagrams, laid out as in chapter 12 of the InfiniBand specification. This
// codec shares nothing with the kernel modules, so that it is an independent check of theirs.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <span>
#include <string>
#include <string_view>

namespace hawser::peer {

constexpr size_t mad_size = 256;
constexpr size_t mad_header_size = 24;

// A message's attribute id.
enum class Kind : uint16_t {
    req = 0x10,
    mra,
    rej,
    rep,
    rtu,
    dreq,
    drep,
    sidr_req,
    sidr_rep,
    lap,
    apr,
};

// The lower-case name, which is also that of the kind's counters in sysfs.
std::string name(Kind kind);
std::ostream& operator<<(std::ostream& out, Kind kind);

// A big-endian number. Bits count from the most significant bit of the datagram's first byte.
struct Field {
    size_t first_bit;
    size_t width;
};

// A run of bytes.
struct Block {
    size_t offset;
    size_t size;
};

// The specification's tables give positions from the end of the common header.
constexpr Field field(size_t byte, size_t bit, size_t width) {
    return {(mad_header_size + byte) * 8 + bit, width};
}
constexpr Block block(size_t byte, size_t size) {
    return {mad_header_size + byte, size};
}

namespace header {
constexpr Field base_version{0, 8};
constexpr Field management_class{8, 8};
constexpr Field class_version{16, 8};
constexpr Field method{24, 8};
constexpr Field transaction{64, 64};
constexpr Field attribute{128, 16};
constexpr Field modifier{160, 32};
} // namespace header

// The sender's communication id; in both SIDR messages, the request id.
constexpr Field local_id = field(0, 0, 32);
// The receiver's communication id. REQ and the SIDR messages have none.
constexpr Field remote_id = field(4, 0, 32);

namespace req {
constexpr Field vendor = field(5, 0, 24);
constexpr Field service = field(8, 0, 64);
constexpr Field guid = field(16, 0, 64);
constexpr Field qpn = field(32, 0, 24);
constexpr Field responder_resources = field(35, 0, 8);
constexpr Field initiator_depth = field(39, 0, 8);
constexpr Field remote_response_timeout = field(43, 0, 5);
constexpr Field transport = field(43, 5, 2);
constexpr Field flow_control = field(43, 7, 1);
constexpr Field psn = field(44, 0, 24);
constexpr Field local_response_timeout = field(47, 0, 5);
constexpr Field retry_count = field(47, 5, 3);
constexpr Field pkey = field(48, 0, 16);
constexpr Field mtu = field(50, 0, 4);
constexpr Field rnr_retry_count = field(50, 5, 3);
constexpr Field max_retries = field(51, 0, 4);
constexpr Field srq = field(51, 4, 1);
constexpr Field extended_transport = field(51, 5, 3);
constexpr Field local_lid = field(52, 0, 16);
constexpr Field remote_lid = field(54, 0, 16);
constexpr Block local_gid = block(56, 16);
constexpr Block remote_gid = block(72, 16);
constexpr Field flow_label = field(88, 0, 20);
constexpr Field rate = field(91, 2, 6);
constexpr Field traffic_class = field(92, 0, 8);
constexpr Field hop_limit = field(93, 0, 8);
constexpr Field ack_timeout = field(95, 0, 5);
constexpr Block data = block(140, 92);
} // namespace req

namespace mra {
constexpr Field subject = field(8, 0, 2);
constexpr Field service_timeout = field(9, 0, 5);
} // namespace mra

namespace rej {
constexpr Field subject = field(8, 0, 2);
constexpr Field info_length = field(9, 0, 7);
constexpr Field reason = field(10, 0, 16);
// The additional information of a timeout: the sender's GUID.
constexpr Field info_guid = field(12, 0, 64);
constexpr Block data = block(84, 148);

enum Reason : uint16_t {
    timeout = 4,
    invalid_id = 6,
    invalid_service = 8,
    stale_connection = 10,
    consumer = 28,
};
} // namespace rej

// The message that an MRA or a REJ is about.
enum Subject : uint8_t { about_req, about_rep, about_other };

namespace rep {
constexpr Field qpn = field(12, 0, 24);
constexpr Field vendor_high = field(15, 0, 8);
constexpr Field eecn = field(16, 0, 24);
constexpr Field vendor_middle = field(19, 0, 8);
constexpr Field psn = field(20, 0, 24);
constexpr Field vendor_low = field(23, 0, 8);
constexpr Field responder_resources = field(24, 0, 8);
constexpr Field initiator_depth = field(25, 0, 8);
constexpr Field ack_delay = field(26, 0, 5);
constexpr Field flow_control = field(26, 7, 1);
constexpr Field rnr_retry_count = field(27, 0, 3);
constexpr Field srq = field(27, 3, 1);
constexpr Field guid = field(28, 0, 64);
constexpr Block data = block(36, 196);
} // namespace rep

namespace dreq {
constexpr Field remote_qpn = field(8, 0, 24);
} // namespace dreq

namespace lap {
constexpr Field qpn = field(12, 0, 24);
constexpr Field local_lid = field(20, 0, 16);
constexpr Field remote_lid = field(22, 0, 16);
constexpr Block local_gid = block(24, 16);
constexpr Block remote_gid = block(40, 16);
} // namespace lap

namespace apr {
constexpr Field info_length = field(8, 0, 8);
} // namespace apr

namespace sidr_req {
constexpr Field pkey = field(4, 0, 16);
constexpr Field service = field(8, 0, 64);
constexpr Block data = block(16, 216);
} // namespace sidr_req

namespace sidr_rep {
constexpr Field status = field(4, 0, 8);
constexpr Field info_length = field(5, 0, 8);
constexpr Field vendor_high = field(6, 0, 16);
constexpr Field qpn = field(8, 0, 24);
constexpr Field vendor_low = field(11, 0, 8);
constexpr Field service = field(12, 0, 64);
constexpr Field qkey = field(20, 0, 32);
constexpr Block data = block(96, 136);

enum Status : uint8_t { success, unsupported, rejected };
} // namespace sidr_rep

class Message {
public:
    // A valid common header, and zeros.
    explicit Message(Kind kind);
    explicit Message(std::span<const uint8_t, mad_size> bytes);

    [[nodiscard]] Kind kind() const { return static_cast<Kind>((*this)[header::attribute]); }
    [[nodiscard]] std::span<const uint8_t, mad_size> bytes() const { return bytes_; }

    uint64_t operator[](Field field) const;
    std::string operator[](Block block) const;
    // A copy with one part changed. Throws std::out_of_range if the value does not fit.
    [[nodiscard]] Message with(Field field, uint64_t value) const;
    [[nodiscard]] Message with(Block block, std::string_view value) const;

    bool operator==(const Message& other) const = default;

private:
    std::array<uint8_t, mad_size> bytes_{};
};

// The kind, then each non-zero word with its offset from the end of the common header.
std::ostream& operator<<(std::ostream& out, const Message& message);

} // namespace hawser::peer
