#include "support/message.h"

#include <string.h>

size_t message_make(uint64_t number, uint8_t message[MESSAGE_CAPACITY])
{
    uint64_t word = (number + 1) * UINT64_C(0x9E3779B97F4A7C15);
    size_t length = sizeof number + (word >> 32) % (number % 16 == 15 ? MESSAGE_CAPACITY - 8 : 600);

    memcpy(message, &number, sizeof number);
    for (size_t at = sizeof number; at < length; at += sizeof word) {
        word = word * UINT64_C(6364136223846793005) + 1;
        memcpy(message + at, &word, sizeof word);
    }
    return length;
}

bool message_check(const void *message, size_t length, uint64_t *number)
{
    uint8_t expected[MESSAGE_CAPACITY];

    if (length < sizeof *number)
        return false;
    memcpy(number, message, sizeof *number);
    return message_make(*number, expected) == length && memcmp(expected, message, length) == 0;
}
