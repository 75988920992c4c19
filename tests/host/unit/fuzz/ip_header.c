// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The codec of rdma_cm's IP addressing header.
#include "fuzz.h"

#include "rdma_cm/transport/ip_header.h"

enum { SOURCE = 4, DESTINATION = 20, FIELD = 16 };

// An address is the end of its field, and the rest of the member is zero.
static void check_address(const u8* address, const u8* field, size_t size) {
    u8 expected[FIELD];
    fill(expected, sizeof(expected), field + FIELD - size, size);
    REQUIRE(!memcmp(address, expected, FIELD));
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    u8 bytes[CMA_IP_HEADER_SIZE], again[CMA_IP_HEADER_SIZE];
    struct cma_ip_header header;
    fill(bytes, sizeof(bytes), data, size);
    memset(&header, 0xaa, sizeof(header));
    REQUIRE(cma_ip_header_decode(bytes, &header) == (bytes[0] == 0));
    if (bytes[0] != 0) {
        return 0;
    }

    const size_t address_size = header.ip_version == 4 ? 4 : FIELD;
    REQUIRE(header.ip_version == bytes[1] / 16);
    REQUIRE(header.src_port == bytes[2] * 256 + bytes[3]);
    check_address(header.src, bytes + SOURCE, address_size);
    check_address(header.dst, bytes + DESTINATION, address_size);

    // Encoding gives the bytes back with zeros for all that is unused, whatever the members hold.
    memset(header.src + address_size, 0xaa, FIELD - address_size);
    memset(header.dst + address_size, 0xaa, FIELD - address_size);
    memset(again, 0x55, sizeof(again));
    cma_ip_header_encode(&header, again);
    bytes[1] &= 0xf0;
    memset(bytes + SOURCE, 0, FIELD - address_size);
    memset(bytes + DESTINATION, 0, FIELD - address_size);
    REQUIRE(!memcmp(again, bytes, sizeof(bytes)));
    return 0;
}
