#include "config/properties.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"
#include "config/config.h"
#include "config/value.h"

struct lines {
    struct chars rest;
    int number; /* The number of the line that was taken last. */
};

static struct chars take_line(struct lines *lines)
{
    struct chars line = {lines->rest.at, 0};
    while (line.at && line.length < lines->rest.length && line.at[line.length] != '\n' &&
           line.at[line.length] != '\r')
        line.length++;
    lines->rest = (struct chars){line.at + line.length, lines->rest.length - line.length};
    chars_skip(&lines->rest, "\r");
    chars_skip(&lines->rest, "\n");
    lines->number++;
    return line;
}

static bool is_blank_or_comment(struct chars line)
{
    line = chars_trim(line);
    return line.length == 0 || line.at[0] == '#' || line.at[0] == '!';
}

/* After a line that ends in a backslash, Java ends the value at a blank line, while the stock C
 * driver reads on. Indentation shows which of the two the writer had in mind. Comments inside a
 * value are skipped. */
static struct chars take_continuation(struct lines *lines)
{
    struct lines ahead = *lines;
    bool after_blank = false;

    while (ahead.rest.length > 0) {
        struct chars line = take_line(&ahead);
        if (is_blank_or_comment(line)) {
            after_blank |= chars_trim(line).length == 0;
            continue;
        }
        if (after_blank && !chars_is_blank(line.at[0]))
            break;
        *lines = ahead;
        return line;
    }
    return chars_of("");
}

/* Joins `line` and its continuations, each without the blanks around it. `out` has room for the
 * whole file. */
static struct chars join_lines(struct lines *lines, struct chars line, char *out)
{
    size_t length = 0;
    for (;;) {
        line = chars_trim(line);
        size_t backslashes = 0;
        while (backslashes < line.length && line.at[line.length - 1 - backslashes] == '\\')
            backslashes++;
        bool continues = backslashes % 2 == 1;

        memcpy(out + length, line.at, line.length - continues);
        length += line.length - continues;
        if (!continues)
            return chars_trim((struct chars){out, length});
        line = take_continuation(lines);
    }
}

/* Cuts the property's name off the line, and leaves its value in `rest`. */
static struct chars take_name(struct chars *rest)
{
    struct chars name = {rest->at, 0};
    while (name.length < rest->length) {
        char c = name.at[name.length];
        if (c == '=' || c == ':' || chars_is_blank(c))
            break;
        name.length += c == '\\' && name.length + 1 < rest->length ? 2 : 1;
    }
    *rest = chars_trim((struct chars){name.at + name.length, rest->length - name.length});
    if (chars_skip(rest, "=") || chars_skip(rest, ":"))
        *rest = chars_trim(*rest);
    return name;
}

/* Turns the four digits of \uXXXX into UTF-8. Returns its length, or 0 if they are not that. */
static size_t put_code_point(struct chars text, char *out)
{
    char digits[8];
    int64_t code = 0;

    if (text.length < 4)
        return 0;
    snprintf(digits, sizeof digits, "0x%.4s", text.at);
    if (!value_integer(chars_of(digits), &code) || code == 0)
        return 0;
    if (code < 0x80) {
        out[0] = (char)code;
        return 1;
    }
    size_t length = code < 0x800 ? 2 : 3;
    for (size_t i = length - 1; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3f));
    out[0] = (char)((length == 2 ? 0xc0 : 0xe0) | code);
    return length;
}

/* Writes the text with its backslash escapes resolved, and a NUL. The result is never longer than
 * the text. */
static void unescape(struct chars text, char *out)
{
    static const char letters[] = "tnrf";
    static const char controls[] = "\t\n\r\f";

    for (size_t i = 0; i < text.length; i++) {
        if (text.at[i] != '\\' || i + 1 == text.length) {
            *out++ = text.at[i];
            continue;
        }
        char c = text.at[++i];
        struct chars after = {text.at + i + 1, text.length - i - 1};
        size_t length = c == 'u' ? put_code_point(after, out) : 0;
        const char *letter = strchr(letters, c);
        if (length > 0) {
            out += length;
            i += 4;
        } else {
            *out++ = (char)(letter ? controls[letter - letters] : c);
        }
    }
    *out = '\0';
}

static int check_text(struct chars text, const char *path, struct error *err)
{
    if (text.length > CONFIG_MAX_PROPERTIES_LENGTH)
        return error_set(err, 0, "%s is longer than the limit for a properties file, %s", path,
                         text_size(CONFIG_MAX_PROPERTIES_LENGTH).text);
    if (chars_has(text, '\0'))
        return error_set(err, 0, "%s holds NUL bytes, so it is binary or UTF-16; save it as UTF-8",
                         path);
    return 0;
}

int properties_read(struct chars text, const char *path, property_fn *on_property, void *context,
                    struct error *err)
{
    if (check_text(text, path, err) < 0)
        return -1;
    /* Editors may put a byte-order mark first, and joining files then moves it to any line. */
    static const char byte_order_mark[] = "\xef\xbb\xbf";

    struct lines lines = {.rest = text};
    char *joined = memory_new(2 * text.length + 2);
    char *name = joined + text.length;
    int rc = 0;

    while (rc == 0 && lines.rest.length > 0) {
        struct chars line = take_line(&lines);
        chars_skip(&line, byte_order_mark);
        if (is_blank_or_comment(line))
            continue;

        struct property property = {.name = name, .line = lines.number};
        struct chars rest = join_lines(&lines, line, joined);
        unescape(take_name(&rest), name);
        char *value = name + strlen(name) + 1;
        unescape(rest, value);
        property.value = value;
        rc = on_property(context, &property, err);
    }
    free(joined);
    return rc;
}
