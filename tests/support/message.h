/* message.h: test messages, whose length and every byte follow from their number. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Lengths are uneven, from 8 bytes up. One message in 16 is fragmented at the default MTU. */
#define MESSAGE_CAPACITY 5000

/* Returns the length. */
size_t message_make(uint64_t number, uint8_t message[MESSAGE_CAPACITY]);

/* False if the message is not exactly what message_make gives for the number in it. */
bool message_check(const void *message, size_t length, uint64_t *number);
