// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "isolation/yardstick.h"

#include <gtest/gtest.h>

#include "support/steps.h"

namespace hawser::isolation {

Yardstick::Yardstick(std::atomic<int>& ticks)
    : thread_([&ticks](const std::stop_token& stop) {
          try {
              while (!stop.stop_requested()) {
                  std::this_thread::sleep_for(std::chrono::milliseconds(10));
                  ucm::Pair().connect();
                  ++ticks;
              }
          } catch (const std::exception& error) {
              ADD_FAILURE() << "on the device without a storm: " << error.what();
          }
      }) {}

} // namespace hawser::isolation
