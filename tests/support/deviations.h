// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Tests that expect Hawser to differ from the stock modules. Each names a row of
// docs/deviations.md by its key, and fails if there is no such row.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

namespace hawser {

// Whether this guest was booted with Hawser's modules.
bool on_hawser();

// Whether tests expect Hawser's side of every row. With HAWSER_STRICT=1 they do so on stock too,
// and a failure then shows what stock does instead.
bool held_to_hawser();

// The same, for one row. Throws std::runtime_error for an unknown key.
bool deviates(std::string_view key);

// Records a test for hawser_only_filter(). For the macros below.
bool mark_hawser_only(const char* pattern, const char* key);

// The marked tests, or those with `key`, as patterns of a GoogleTest filter. Throws if one names
// an unknown key.
std::string hawser_only_filter(std::string_view key = {});

} // namespace hawser

// TEST_F and TEST_P for what only Hawser has. On stock such a test is left out, not skipped.
#define HAWSER_ONLY_TEST_F(fixture, name, key)                                                     \
    const bool fixture##_##name##_marked = ::hawser::mark_hawser_only(#fixture "." #name, key);    \
    TEST_F(fixture, name)

#define HAWSER_ONLY_TEST_P(fixture, name, key)                                                     \
    const bool fixture##_##name##_marked =                                                         \
        ::hawser::mark_hawser_only(#fixture "." #name "/*:*/" #fixture "." #name "/*", key);       \
    TEST_P(fixture, name)
