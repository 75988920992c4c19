// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "isolation/helper.h"

#include <gtest/gtest.h>

#include "lib/wait.h"

namespace hawser::isolation {
namespace {

constexpr std::chrono::seconds longest_step{60};

} // namespace

Helper::Helper(std::string name, const std::function<void()>& body)
    : child_(std::move(name), [&](const Link& link) {
          try {
              body();
          } catch (const std::exception& error) {
              link.send(error.what());
          }
      }) {}

Helper::~Helper() {
    child_.kill();
    EXPECT_TRUE(wait_until([&] { return child_.status().has_value(); }, longest_step))
        << child_.name() << " does not end";
}

bool Helper::running() {
    if (!child_.status()) {
        return true;
    }
    if (const auto error = child_.link().receive()) {
        throw std::runtime_error(child_.name() + ": " + *error);
    }
    return false;
}

void await(const std::string& what, const std::function<bool()>& condition) {
    if (!wait_until(condition, longest_step)) {
        throw std::runtime_error("waited in vain for " + what);
    }
}

} // namespace hawser::isolation
