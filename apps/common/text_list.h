/* text_list.h: the values of an option that may be given many times. It borrows the texts. */
#pragma once

#include <stddef.h>

#define TEXT_LIST_CAPACITY 64

struct text_list {
    const char *items[TEXT_LIST_CAPACITY];
    size_t count;
};
