// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// ib_cm's codec, with each input as a MAD from the wire and as a message from a consumer.
#include "fuzz.h"

#include "ib_cm/proto/wire.h"

enum { BODY = 24, ATTRIBUTE = 17, FIRST_ATTRIBUTE = 0x10 };

static const u8 preamble[] = {1, 7, 2, 3};
static const size_t data_sizes[CM_KINDS] = {92, 222, 148, 196, 224, 220, 224, 216, 136, 168, 148};

// What the decoder is to accept, said again in bytes and without its tables.
static bool well_formed(const u8* mad, size_t size) {
    if (size < CM_MAD_SIZE || memcmp(mad, preamble, sizeof(preamble)) || mad[ATTRIBUTE - 1]) {
        return false;
    }
    const u8* body = mad + BODY;
    const unsigned mtu = body[50] >> 4, transport = body[43] >> 1 & 3;
    switch (mad[ATTRIBUTE] - FIRST_ATTRIBUTE) {
    case CM_REQ:
        return mtu >= 1 && mtu <= 7 && (transport < 2 || (transport == 3 && (body[51] & 7) == 1));
    case CM_MRA:
        return body[8] >> 6 != 3;
    case CM_REJ:
        return body[9] >> 1 <= 72;
    case CM_SIDR_REP:
        return body[5] <= 72;
    case CM_APR:
        return body[8] <= 72;
    default:
        return mad[ATTRIBUTE] >= 0x10 && mad[ATTRIBUTE] <= 0x1a;
    }
}

// The bits of each byte that a message of this kind has fields for.
static const u8* used_bits(enum cm_kind kind) {
    static struct cm_mad masks[CM_KINDS];
    if (cm_wire_kind(&masks[kind]) != kind) {
        struct cm_msg ones;
        memset(&ones, 0xff, sizeof(ones));
        ones.kind = kind;
        cm_wire_encode(&ones, &masks[kind]);
    }
    return masks[kind].bytes;
}

static int bits_set(const void* object, size_t size) {
    int count = 0;
    for (size_t i = 0; i < size; i++) {
        count += __builtin_popcount(((const u8*)object)[i]);
    }
    return count;
}

static void check_mad(const u8* bytes, size_t size) {
    struct cm_msg msg, again;
    memset(&msg, 0xaa, sizeof(msg));
    const bool accepted = cm_wire_decode(bytes, size, &msg);
    REQUIRE(accepted == well_formed(bytes, size));
    if (!accepted) {
        return;
    }

    const size_t data_size = data_sizes[msg.kind];
    u8 data[CM_DATA_MAX];
    fill(data, sizeof(data), bytes + CM_MAD_SIZE - data_size, data_size);
    REQUIRE(msg.kind + FIRST_ATTRIBUTE == bytes[ATTRIBUTE]);
    REQUIRE(!memcmp(msg.data, data, sizeof(data)));
    REQUIRE(msg.info_len <= CM_INFO_MAX);
    REQUIRE((msg.qpn | msg.psn | msg.eecn | msg.vendor_id) >> 24 == 0);
    REQUIRE((msg.local_timeout | msg.remote_timeout | msg.service_timeout | msg.ack_delay) < 32);

    // Encoding gives the MAD back, less its reserved bits, which made no difference.
    struct cm_mad mad;
    const u8* used = used_bits(msg.kind);
    cm_wire_encode(&msg, &mad);
    for (size_t i = 0; i < CM_MAD_SIZE; i++) {
        REQUIRE(mad.bytes[i] == (bytes[i] & used[i]));
    }
    memset(&again, 0x55, sizeof(again));
    REQUIRE(cm_wire_decode(mad.bytes, CM_MAD_SIZE, &again));
    REQUIRE(!memcmp(&msg, &again, sizeof(msg)));

    // No bit of the MAD is in two fields.
    REQUIRE(bits_set(&msg, sizeof(msg)) - bits_set(&msg.kind, sizeof(msg.kind)) ==
            bits_set(&mad, sizeof(mad)) - bits_set(preamble, sizeof(preamble)) -
                bits_set(&mad.bytes[ATTRIBUTE], 1));
}

static void check_message(const u8* data, size_t size) {
    struct cm_msg msg;
    struct cm_mad mad, again;
    fill(&msg, sizeof(msg), data, size);
    msg.kind = data[0] % CM_KINDS;

    // A value that is too wide is cut, so it cannot spill into a neighbour or a reserved bit.
    cm_wire_encode(&msg, &mad);
    REQUIRE(cm_wire_kind(&mad) == msg.kind);
    struct cm_msg decoded;
    cm_wire_decode(mad.bytes, CM_MAD_SIZE, &decoded);
    cm_wire_encode(&decoded, &again);
    REQUIRE(!memcmp(&mad, &again, sizeof(mad)));
    REQUIRE(decoded.tid == msg.tid && decoded.attr_mod == msg.attr_mod);

    const size_t length = size % 256;
    REQUIRE(cm_wire_set_data(&msg, data, length) == (length <= data_sizes[msg.kind]));
    REQUIRE(cm_wire_set_info(&msg, data, length) == (length <= CM_INFO_MAX));
    REQUIRE(length > data_sizes[msg.kind] || !memcmp(msg.data, data, length));
    REQUIRE(length > CM_INFO_MAX || (msg.info_len == length && !memcmp(msg.info, data, length)));
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    check_mad(data, size);
    if (size == 0) {
        return 0;
    }

    // Repeated to fill a MAD with a good header, so that even a short run reaches every field.
    u8 mad[CM_MAD_SIZE];
    for (size_t i = 0; i < sizeof(mad); i++) {
        mad[i] = data[i % size];
    }
    memcpy(mad, preamble, sizeof(preamble));
    mad[ATTRIBUTE - 1] = 0;
    mad[ATTRIBUTE] = FIRST_ATTRIBUTE - 1 + data[0] % (CM_KINDS + 2);
    check_mad(mad, sizeof(mad));
    check_mad(mad, data[size - 1]);

    check_message(data, size);
    return 0;
}
