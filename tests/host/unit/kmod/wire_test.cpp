// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// ib_cm's codec. tests/guest/protocol checks the same layouts on the wire, with a codec of its own.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <vector>

extern "C" {
#include "ib_cm/proto/wire.h"
}

namespace {

constexpr size_t header_size = 24;

cm_msg message(cm_kind kind) {
    cm_msg msg{};
    msg.kind = kind;
    msg.mtu = 3;
    return msg;
}

cm_mad encode(const cm_msg& msg) {
    cm_mad mad;
    cm_wire_encode(&msg, &mad);
    return mad;
}

bool decodes(const cm_mad& mad, size_t length = CM_MAD_SIZE) {
    // A copy of the exact length, so that the sanitiser sees any read beyond it.
    const std::vector<u8> bytes(mad.bytes, mad.bytes + length);
    cm_msg msg;
    return cm_wire_decode(bytes.data(), bytes.size(), &msg);
}

std::vector<u8> body(const cm_mad& mad, size_t offset, size_t length) {
    return {mad.bytes + header_size + offset, mad.bytes + header_size + offset + length};
}

TEST(Wire, TheHeaderNamesClassMethodAndKind) {
    cm_msg msg = message(CM_DREP);
    msg.tid = 0x0102030405060708;
    msg.attr_mod = 0xa1a2a3a4;
    const std::array<u8, header_size> expected = {
        1, 7, 2, 3, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 0, 0x16, 0, 0, 0xa1, 0xa2, 0xa3, 0xa4};
    const cm_mad mad = encode(msg);
    EXPECT_TRUE(std::equal(expected.begin(), expected.end(), mad.bytes));
    EXPECT_EQ(cm_wire_kind(&mad), CM_DREP);

    const cm_mad empty{};
    EXPECT_EQ(cm_wire_kind(&empty), CM_KINDS);
}

TEST(Wire, FieldsShareBytesAndAreCutToTheirWidth) {
    cm_msg msg = message(CM_REQ);
    msg.remote_timeout = 20;
    msg.transport = CM_TRANSPORT_UC;
    msg.flow_control = 0xff;
    msg.psn = 0xffabcdef;
    msg.primary.flow_label = 0xfff12345;
    msg.primary.rate = 0x3f;
    const cm_mad mad = encode(msg);
    EXPECT_EQ(body(mad, 42, 6), (std::vector<u8>{0, 0xa3, 0xab, 0xcd, 0xef, 0}));
    EXPECT_EQ(body(mad, 87, 6), (std::vector<u8>{0, 0x12, 0x34, 0x50, 0x3f, 0}));
}

TEST(Wire, AVendorIdIsSpreadOverTheGapsOfARep) {
    cm_msg msg = message(CM_REP);
    msg.vendor_id = 0xaabbcc;
    msg.qpn = 0x010203;
    const cm_mad mad = encode(msg);
    EXPECT_EQ(body(mad, 12, 12), (std::vector<u8>{1, 2, 3, 0xaa, 0, 0, 0, 0xbb, 0, 0, 0, 0xcc}));

    ASSERT_TRUE(cm_wire_decode(mad.bytes, CM_MAD_SIZE, &msg));
    EXPECT_EQ(msg.vendor_id, 0xaabbccU);
}

// Each bit of a body is either carried through unchanged, or reserved and sent as zero. No bit may
// land anywhere else, which is what two overlapping fields would do.
TEST(Wire, EveryBitOfEveryKindSurvivesOrIsReserved) {
    // For a REQ these include 49 for reliable datagram service, which Linux does not offer.
    const std::array<int, CM_KINDS> unused_bits = {113, 9, 7, 4, 0, 8, 0, 16, 0, 79, 16};

    for (int kind = 0; kind < CM_KINDS; ++kind) {
        SCOPED_TRACE(cm_kind_name(static_cast<cm_kind>(kind)));
        const cm_mad base = encode(message(static_cast<cm_kind>(kind)));
        int unused = 0;
        for (size_t bit = header_size * 8; bit < size_t{CM_MAD_SIZE} * 8; ++bit) {
            cm_mad changed = base;
            changed.bytes[bit / 8] ^= 0x80 >> bit % 8;
            cm_msg msg;
            cm_wire_decode(changed.bytes, CM_MAD_SIZE, &msg);
            const cm_mad again = encode(msg);
            if (!std::ranges::equal(again.bytes, changed.bytes)) {
                EXPECT_TRUE(std::ranges::equal(again.bytes, base.bytes)) << "bit " << bit;
                ++unused;
            }
        }
        EXPECT_EQ(unused, unused_bits.at(kind));
    }
}

TEST(Wire, PrivateDataEndsTheMessageAndHasALimitPerKind) {
    const std::array<size_t, CM_KINDS> limits = {92,  222, 148, 196, 224, 220,
                                                 224, 216, 136, 168, 148};
    const std::vector<u8> data(CM_DATA_MAX + 1, 0x5a);

    for (int kind = 0; kind < CM_KINDS; ++kind) {
        cm_msg msg = message(static_cast<cm_kind>(kind));
        const size_t limit = limits.at(kind);
        EXPECT_FALSE(cm_wire_set_data(&msg, data.data(), limit + 1));
        EXPECT_TRUE(cm_wire_set_data(&msg, nullptr, limit + 1));
        EXPECT_EQ(msg.data[0], 0);
        ASSERT_TRUE(cm_wire_set_data(&msg, data.data(), limit));
        const cm_mad mad = encode(msg);
        EXPECT_EQ(mad.bytes[CM_MAD_SIZE - limit - 1], 0);
        EXPECT_EQ(mad.bytes[CM_MAD_SIZE - limit], 0x5a);
        EXPECT_EQ(mad.bytes[CM_MAD_SIZE - 1], 0x5a);
    }
}

TEST(Wire, AShortMadOrAForeignHeaderIsMalformed) {
    const cm_mad good = encode(message(CM_RTU));
    EXPECT_TRUE(decodes(good));
    for (size_t length = 0; length < CM_MAD_SIZE; ++length) {
        EXPECT_FALSE(decodes(good, length)) << length;
    }
    for (const size_t offset : {0, 1, 2, 3, 16}) {
        cm_mad bad = good;
        bad.bytes[offset] ^= 1;
        EXPECT_FALSE(decodes(bad)) << offset;
    }
    for (const u8 attribute : {0x00, 0x0f, 0x1b, 0xff}) {
        cm_mad bad = good;
        bad.bytes[17] = attribute;
        EXPECT_FALSE(decodes(bad)) << int{attribute};
    }
}

TEST(Wire, AValueThatTheSpecificationDoesNotDefineIsMalformed) {
    cm_msg req = message(CM_REQ);
    for (req.mtu = 0; req.mtu < 16; ++req.mtu) {
        EXPECT_EQ(decodes(encode(req)), req.mtu >= 1 && req.mtu <= 7);
    }

    req = message(CM_REQ);
    req.transport = 2;
    EXPECT_FALSE(decodes(encode(req)));
    req.transport = CM_TRANSPORT_EXTENDED;
    EXPECT_FALSE(decodes(encode(req)));
    req.extended_transport = CM_EXTENDED_XRC;
    EXPECT_TRUE(decodes(encode(req)));

    cm_msg mra = message(CM_MRA);
    mra.subject = 3;
    EXPECT_FALSE(decodes(encode(mra)));

    for (const cm_kind kind : {CM_REJ, CM_SIDR_REP, CM_APR}) {
        cm_msg msg = message(kind);
        msg.info_len = CM_INFO_MAX;
        EXPECT_TRUE(decodes(encode(msg)));
        ++msg.info_len;
        EXPECT_FALSE(decodes(encode(msg)));
    }
}

} // namespace
