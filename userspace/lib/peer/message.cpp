// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/peer/message.h"

#include <fmt/core.h>

#include <algorithm>
#include <ostream>
#include <stdexcept>

namespace hawser::peer {
namespace {

constexpr uint8_t class_cm = 7;
constexpr uint8_t method_send = 3;

uint8_t bit_mask(size_t bit) {
    return static_cast<uint8_t>(0x80U >> (bit % 8));
}

} // namespace

std::string name(Kind kind) {
    static constexpr std::array names = {"req",  "mra",      "rej",      "rep", "rtu", "dreq",
                                         "drep", "sidr_req", "sidr_rep", "lap", "apr"};
    const size_t index = static_cast<size_t>(kind) - static_cast<size_t>(Kind::req);
    return index < names.size() ? names.at(index)
                                : fmt::format("attribute {:#x}", static_cast<unsigned>(kind));
}

std::ostream& operator<<(std::ostream& out, Kind kind) {
    return out << name(kind);
}

Message::Message(Kind kind) {
    *this = with(header::base_version, 1)
                .with(header::management_class, class_cm)
                .with(header::class_version, 2)
                .with(header::method, method_send)
                .with(header::attribute, static_cast<uint16_t>(kind));
}

Message::Message(std::span<const uint8_t, mad_size> bytes) {
    std::copy(bytes.begin(), bytes.end(), bytes_.begin());
}

uint64_t Message::operator[](Field field) const {
    uint64_t value = 0;
    for (size_t bit = field.first_bit; bit < field.first_bit + field.width; ++bit) {
        value = value << 1 | ((bytes_.at(bit / 8) & bit_mask(bit)) != 0 ? 1 : 0);
    }
    return value;
}

std::string Message::operator[](Block block) const {
    const auto part = bytes().subspan(block.offset, block.size);
    return {part.begin(), part.end()};
}

Message Message::with(Field field, uint64_t value) const {
    Message copy = *this;
    for (size_t bit = field.first_bit + field.width; bit-- > field.first_bit; value >>= 1) {
        uint8_t& byte = copy.bytes_.at(bit / 8);
        byte =
            static_cast<uint8_t>((value & 1) != 0 ? byte | bit_mask(bit) : byte & ~bit_mask(bit));
    }
    if (value != 0) {
        throw std::out_of_range(fmt::format("value too wide for a field of {} bits", field.width));
    }
    return copy;
}

Message Message::with(Block block, std::string_view value) const {
    if (value.size() > block.size) {
        throw std::out_of_range(fmt::format("value too long for a block of {} bytes", block.size));
    }
    Message copy = *this;
    const auto part = std::span(copy.bytes_).subspan(block.offset, block.size);
    std::fill(std::copy(value.begin(), value.end(), part.begin()), part.end(), 0);
    return copy;
}

std::ostream& operator<<(std::ostream& out, const Message& message) {
    out << fmt::format("{} header={:08x} transaction={:x} modifier={:x}", name(message.kind()),
                       message[Field{0, 32}], message[header::transaction],
                       message[header::modifier]);
    for (size_t offset = 0; offset < mad_size - mad_header_size; offset += 4) {
        if (const uint64_t word = message[field(offset, 0, 32)]; word != 0) {
            out << fmt::format(" {}:{:08x}", offset, word);
        }
    }
    return out;
}

} // namespace hawser::peer
