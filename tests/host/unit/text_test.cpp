// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Escaping, and the parsers of what people type.
#include <gtest/gtest.h>

#include "lib/address.h"
#include "lib/text.h"
#include "lib/units.h"

namespace hawser {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using Strings = std::vector<std::string>;

TEST(Printable, KeepsPlainText) {
    EXPECT_EQ(printable("rping -s \"a\" ~"), "rping -s \"a\" ~");
}

TEST(Printable, EscapesWhatATerminalWouldActOn) {
    EXPECT_EQ(printable("\033[2J\r\n\0\x7f\x9b"s), "\\x1b[2J\\x0d\\x0a\\x00\\x7f\\x9b");
}

TEST(Printable, TellsAnEscapeFromItsImitation) {
    EXPECT_EQ(printable("\\x1b"), "\\\\x1b");
}

TEST(Printable, GivesOnlyPrintableAsciiForEveryByte) {
    for (int byte = 0; byte < 256; byte++) {
        for (const char character : printable(std::string(1, static_cast<char>(byte)))) {
            EXPECT_TRUE(character >= ' ' && character <= '~') << byte;
        }
    }
}

TEST(Text, TrimsSplitsAndJoins) {
    EXPECT_EQ(trim(" \ta b\r\n"), "a b");
    EXPECT_EQ(trim(" \n"), "");
    EXPECT_EQ(split(",a,,b", ','), (Strings{"a", "b"}));
    EXPECT_EQ(split("", ','), Strings{});
    EXPECT_EQ(join({"", "a", "b"}, ", "), ", a, b");
}

TEST(ParseCount, TakesSuffixesAndBothLimits) {
    EXPECT_EQ(parse_count("1", 1, 5), 1U);
    EXPECT_EQ(parse_count("010", 1, 10), 10U);
    EXPECT_EQ(parse_count("10k", 1, 10000), 10000U);
    EXPECT_EQ(parse_count("2M", 0, UINT64_MAX), 2000000U);
}

TEST(ParseCount, RefusesAllElse) {
    for (const char* text : {"", "0", "0k", "10001", "11k", "-1", "+1", " 1", "1 ", "1.5k", "k",
                             "1kk", "1K", "0x10", "18446744073709551616", "18446744073709552k"}) {
        EXPECT_THROW(parse_count(text, 1, 10000), std::invalid_argument) << text;
    }
}

TEST(ParseDuration, TakesEachUnit) {
    EXPECT_EQ(parse_duration("500ms"), 500ms);
    EXPECT_EQ(parse_duration("90s"), 90s);
    EXPECT_EQ(parse_duration("2m"), 2min);
    EXPECT_EQ(parse_duration("5min"), 5min);
    EXPECT_EQ(parse_duration("1d"), 24h);
    EXPECT_EQ(parse_duration("8760h"), 8760h);
}

TEST(ParseDuration, RefusesAllElse) {
    for (const char* text : {"", "90", "0s", "-1s", "s", "1.5s", "1m30s", "1 s", "1y", "8761h"}) {
        EXPECT_THROW(parse_duration(text), std::invalid_argument) << text;
    }
}

TEST(Address, PrintsBothFamilies) {
    EXPECT_EQ(Address("192.0.2.1", 7471).to_string(), "192.0.2.1:7471");
    EXPECT_EQ(Address("2001:db8::1").with_port(80).to_string(), "[2001:db8::1]:80");
}

TEST(Address, ComparesFamilyHostAndPort) {
    const Address address("192.0.2.1", 1);
    EXPECT_TRUE(address == Address(address.get()));
    EXPECT_FALSE(address == Address("192.0.2.2", 1));
    EXPECT_FALSE(address == Address("192.0.2.1", 2));
    EXPECT_FALSE(Address("0.0.0.0") == Address("::"));
}

TEST(Address, RefusesNamesAndUnknownInterfaces) {
    for (const char* text : {"", "example", "192.0.2", "192.0.2.1/24", "fe80::1%no-such-link"}) {
        EXPECT_THROW(Address{text}, std::invalid_argument) << text;
    }
}

} // namespace
} // namespace hawser
