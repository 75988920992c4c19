// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <gtest/gtest.h>

#include <algorithm>
#include <array>

extern "C" {
#include "rdma_cm/transport/ip_header.h"
}

namespace {

using Bytes = std::array<u8, CMA_IP_HEADER_SIZE>;

TEST(IpHeader, AnIpv4AddressEndsItsField) {
    const cma_ip_header header = {4, 0x1234, {192, 0, 2, 1}, {198, 51, 100, 2}};
    Bytes expected = {0x00, 0x40, 0x12, 0x34};
    std::copy_n(header.src, 4, &expected[16]);
    std::copy_n(header.dst, 4, &expected[32]);

    Bytes bytes;
    bytes.fill(0xaa);
    cma_ip_header_encode(&header, bytes.data());
    EXPECT_EQ(bytes, expected);

    cma_ip_header back;
    ASSERT_TRUE(cma_ip_header_decode(bytes.data(), &back));
    EXPECT_EQ(back.ip_version, 4);
    EXPECT_EQ(back.src_port, 0x1234);
    EXPECT_TRUE(std::ranges::equal(back.src, header.src));
    EXPECT_TRUE(std::ranges::equal(back.dst, header.dst));
}

TEST(IpHeader, AnIpv6AddressFillsItsField) {
    Bytes bytes = {0x00, 0x60, 0xff, 0x01};
    for (size_t i = 4; i < bytes.size(); ++i) {
        bytes.at(i) = static_cast<u8>(i);
    }

    cma_ip_header header;
    ASSERT_TRUE(cma_ip_header_decode(bytes.data(), &header));
    EXPECT_EQ(header.ip_version, 6);
    EXPECT_EQ(header.src_port, 0xff01);
    EXPECT_EQ(header.src[0], 4);
    EXPECT_EQ(header.dst[15], 35);

    Bytes again;
    cma_ip_header_encode(&header, again.data());
    EXPECT_EQ(again, bytes);
}

TEST(IpHeader, AnUnknownVersionIsRefused) {
    const Bytes bytes = {0x10, 0x40};
    cma_ip_header header;
    EXPECT_FALSE(cma_ip_header_decode(bytes.data(), &header));
}

} // namespace
