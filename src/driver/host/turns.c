#include "driver/host/turns.h"

bool turns_should_yield(struct turns *turns, struct turn turn)
{
    if (turn.sent_ns != turns->sent_ns) {
        turns->sent_ns = turn.sent_ns;
        turns->unanswered_sends++;
    }
    if (turn.received_ns != turns->received_ns) {
        turns->received_ns = turn.received_ns;
        bool is_answer =
            turns->unanswered_sends == 1 && turn.received_ns - turns->sent_ns < TURNS_ANSWER_NS;
        turns->answers = is_answer ? turns->answers + 1 : 0;
        turns->unanswered_sends = 0;
        return turns->answers >= TURNS_EXCHANGE_ANSWERS;
    }
    bool awaits_answer = turns->answers >= TURNS_EXCHANGE_ANSWERS && turns->unanswered_sends == 1 &&
                         turn.now_ns - turns->sent_ns < TURNS_ANSWER_NS;
    return !turn.did_work && !awaits_answer;
}
