/* error.h: a failure as a value: the code that a client gets, and a text with cause and remedy.
 *
 * Threads:   none; the caller owns the struct.
 * Ownership: allocates nothing. */
#pragma once

/* The numbers are those of the client protocol. */
enum error_code {
    ERROR_NONE = 0,
    ERROR_INVALID_CHANNEL = 1,
    ERROR_UNKNOWN_SUBSCRIPTION = 2,
    ERROR_UNKNOWN_PUBLICATION = 3,
    ERROR_UNKNOWN_COUNTER = 5,
    ERROR_UNKNOWN_COMMAND = 6,
    ERROR_MALFORMED_COMMAND = 7,
    ERROR_NOT_SUPPORTED = 8,
    ERROR_UNKNOWN_HOST = 9,
    ERROR_TRY_AGAIN = 10,
    ERROR_GENERIC = 11,
    ERROR_STORAGE_SPACE = 12,
    ERROR_IMAGE_REJECTED = 13,
};

/* This leaves room for the longest channel URI and a message about it. */
#define ERROR_TEXT_CAPACITY 5120

struct error {
    enum error_code code;
    int os_errno; /* 0 unless a system call failed. */
    char text[ERROR_TEXT_CAPACITY];
};

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

PRINTF_LIKE(4)
void error_record(struct error *err, enum error_code code, int os_errno, const char *format, ...);

/* Adds to the end of the text, for context that only the caller has. */
PRINTF_LIKE(2) void error_append(struct error *err, const char *format, ...);

/* The two ways to fail. Each yields a negative int, which the caller returns; they are macros so
 * that the compiler and the analyser can see that. */

/* A failure with the description of `os_errno` added, unless that is 0. A full file system gets
 * ERROR_STORAGE_SPACE, anything else ERROR_GENERIC. */
#define error_set(err, os_errno, ...) (error_record(err, ERROR_GENERIC, os_errno, __VA_ARGS__), -1)

/* A refusal with the code that the client is to get. */
#define error_refuse(err, code, ...) (error_record(err, code, 0, __VA_ARGS__), -1)
