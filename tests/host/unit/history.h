// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Histories of an id, written as words, for the tests of the stress checkers.
#pragma once

#include <gtest/gtest.h>

#include "lib/text.h"
#include "tools/stress/model.h"

namespace hawser::stress {

template <class Checker> class HistoryTest : public testing::Test {
protected:
    // A history is calls, with ":errno" if they fail, and events, with ":status". Words that begin
    // with "+" change the circumstances. Returns the final state's name, or the complaint.
    std::string play(const std::string& history) const {
        Checker model("id", history.starts_with("+requested") ? State::requested : State::idle);
        Circumstances now;
        try {
            for (const std::string& word : split(history, ' ')) {
                now.removing |= word == "+removing";
                now.peer_leaves |= word == "+peer_leaves";
                now.peer_accepts &= word != "+peer_refuses";
                if (word == "+gone") {
                    model.device_gone();
                } else if (word[0] != '+') {
                    play_word(model, word, now);
                }
            }
        } catch (const Violation& violation) {
            return violation.what();
        }
        return std::string(name(model.state()));
    }

    void expect_complaint(const std::string& history, const std::string& complaint) const {
        const std::string result = play(history);
        EXPECT_TRUE(result.starts_with("id: " + complaint + ";"))
            << history << "\ngave: " << result;
    }

private:
    // Returns false if there is no such event.
    virtual bool play_event(Checker& model, const std::string& event, int status,
                            const Circumstances& now) const = 0;

    void play_word(Checker& model, const std::string& word, const Circumstances& now) const {
        const std::vector<std::string> parts = split(word, ':');
        const int number = parts.size() > 1 ? std::stoi(parts[1]) : 0;
        for (int call = 0; call <= static_cast<int>(Call::disconnect); call++) {
            if (name(static_cast<Call>(call)) == parts[0]) {
                model.called(static_cast<Call>(call), number, now);
                return;
            }
        }
        if (!play_event(model, parts[0], number, now)) {
            throw std::logic_error("unknown word " + word);
        }
    }
};

} // namespace hawser::stress
