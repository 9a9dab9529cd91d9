#include "top/screen.h"

#include "base/bits.h"
#include "model/describe.h"
#include "output.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <stdarg.h>
#include <unistd.h>
#include <wchar.h>

/* From the top: two lines on the driver, one for trouble that no stream has, and the headings. From
 * the bottom: the keys, and the selected stream under a rule. */
#define HEADING_Y 3
#define DETAIL_LINES 7

enum colour { PLAIN, RED, YELLOW };

/* A negative width sets the text to the left. The channel takes what remains. */
static const int widths[COLUMNS] = {-7, 7, -14, 5, 5, 8, 5, 0};

int screen_open(struct error *err)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return error_set(err, 0,
                         "this needs a terminal; for a pipe or a file there is skua streams");
    setlocale(LC_CTYPE, "");
    if (!newterm(NULL, stdout, stdin))
        return error_set(err, 0, "the terminal type in TERM is not known; try TERM=xterm");
    cbreak();
    noecho();
    keypad(stdscr, true);
    curs_set(0);
    if (has_colors() && start_color() == OK && use_default_colors() == OK) {
        init_pair(RED, COLOR_RED, -1);
        init_pair(YELLOW, COLOR_YELLOW, -1);
    }
    return 0;
}

void screen_close(void)
{
    endwin();
}

/* Writes at the cursor and stops at the edge, where curses would wrap. What the locale cannot show
 * becomes '?'. */
PRINTF_LIKE(2) static void put(attr_t style, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    attr_set(style & ~A_COLOR, (short)PAIR_NUMBER(style), NULL);
    for (const char *at = text; *at;) {
        wchar_t character = 0;
        size_t length = mbrtowc(&character, at, MB_CUR_MAX, &(mbstate_t){0});
        bool printable = length <= MB_CUR_MAX && wcwidth(character) > 0;
        if (getcurx(stdscr) + (printable ? wcwidth(character) : 1) >= COLS)
            break;
        addnwstr(printable ? &character : L"?", 1);
        at += printable ? length : 1;
    }
    attr_set(A_NORMAL, PLAIN, NULL);
}

static attr_t style_of(enum trouble trouble)
{
    if (trouble == TROUBLE_NONE)
        return A_NORMAL;
    return A_BOLD | (attr_t)COLOR_PAIR(trouble == TROUBLE_STALLED ? RED : YELLOW);
}

static void draw_driver(const struct view *view)
{
    const struct snapshot *snapshot = &view->snapshot;
    move(0, 0);
    if (!view->has_driver) {
        const char *problem = view->problem.text;
        put(style_of(TROUBLE_STALLED), "Waiting: %.*s", (int)strcspn(problem, "\n"), problem);
        return;
    }
    put(A_BOLD, "%s %s", snapshot->driver.is_skua ? "Skua" : "Aeron", snapshot->driver.version);
    put(A_NORMAL, "  pid %jd  %s", (intmax_t)snapshot->driver.pid, view->directory);

    size_t troubled = 0;
    ARRAY_EACH (const struct stream_entry, stream, &snapshot->streams)
        troubled += stream->trouble != TROUBLE_NONE;
    ARRAY_EACH (const struct diagnosis, diagnosis, &snapshot->diagnoses) {
        if (diagnosis->stream)
            continue;
        move(2, 0);
        put(style_of(diagnosis->trouble), "! See skua why: %s", diagnosis->text);
        break;
    }
    move(1, 0);
    put(A_NORMAL, "streams %zu  ", snapshot->streams.count);
    put(style_of(troubled > 0 ? TROUBLE_STALLED : TROUBLE_NONE), "in trouble %zu", troubled);
    put(A_NORMAL, "  clients %zu  UDP out %s/s in %s/s  errors %s", snapshot->clients.count,
        describe_amount(view->sent_per_second).text,
        describe_amount(view->received_per_second).text,
        output_grouped(snapshot->system[SYSTEM_ERRORS]).text);
}

static void draw_headings(const struct view *view)
{
    static const char *const titles[COLUMNS] = {"KIND",  "STREAM",  "STATE", "IN/s",
                                                "OUT/s", "BACKLOG", "LOST",  "CHANNEL"};
    move(HEADING_Y, 0);
    put(A_REVERSE, "  ");
    for (enum column column = 0; column < COLUMNS; column++) {
        bool sorted = column == view->order;
        int padding = max_i32(abs(widths[column]) - (int)strlen(titles[column]), 0);
        const char *arrow = column_descends(column) != view->reversed ? "v" : "^";
        put(A_REVERSE | (sorted ? A_BOLD : A_NORMAL), "%*s%s%s%*s",
            widths[column] > 0 ? padding : 0, "", titles[column], sorted ? arrow : " ",
            widths[column] < 0 ? padding : 0, "");
    }
    put(A_REVERSE, "%*s", COLS, "");
}

/* Leaves out "aeron:udp?" and the like. The KIND column says the medium, and the narrowest terminal
 * has room for little more than an address. */
static const char *short_channel(const char *channel)
{
    static const char *const prefixes[] = {"aeron:udp?endpoint=", "aeron:udp?", "aeron:"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(channel, prefixes[i]))
            return channel + strlen(prefixes[i]);
    return channel;
}

static void draw_row(const struct stream_entry *stream, bool selected)
{
    attr_t style = style_of(stream->trouble) | (selected ? A_REVERSE : A_NORMAL);
    put(style, "%c %*s %*d %*s %*s %*s %*s %*s %s%*s", stream->trouble ? '!' : ' ',
        widths[COLUMN_KIND], describe_kind(stream->kind), widths[COLUMN_STREAM], stream->stream_id,
        widths[COLUMN_STATE], describe_condition(stream), widths[COLUMN_IN],
        describe_amount(stream->in_bytes_per_second).text, widths[COLUMN_OUT],
        describe_amount(stream->out_bytes_per_second).text, widths[COLUMN_BACKLOG],
        describe_amount(stream->backlog_length).text, widths[COLUMN_LOST],
        describe_amount(stream->lost_length).text, short_channel(stream->channel), COLS, "");
}

/* Breaks the text at blanks, over the lines from `y` up to `end_y`. Returns the next free one. */
static int draw_wrapped(attr_t style, const char *text, int y, int end_y)
{
    for (; *text && y < end_y; y++) {
        size_t length = strlen(text), width = (size_t)max_i32(COLS - 1, 1);
        const char *blank = length > width ? memrchr(text, ' ', width + 1) : NULL;
        length = blank ? (size_t)(blank - text) : min_size(length, width);
        move(y, 0);
        put(style, "%.*s", (int)length, text);
        text += length + (blank != NULL);
    }
    return y;
}

/* Lists the peers over the lines from `y` up to `end_y`. Returns the next free one. */
static int draw_peers(const struct stream_entry *stream, int y, int end_y)
{
    const char *role = stream->kind == STREAM_SEND ? "receiver" : "source";
    for (size_t i = 0; i < stream->peers.count && y < end_y; i++, y++) {
        move(y, 0);
        if (y + 1 == end_y && i > 0 && i + 1 < stream->peers.count)
            put(A_NORMAL, "and %zu more %ss; see skua streams", stream->peers.count - i, role);
        else
            put(A_NORMAL, "%s: %s", role, describe_peer(stream, &stream->peers.items[i]).text);
    }
    return y;
}

static void draw_clients(const struct snapshot *snapshot, const struct stream_entry *stream, int y)
{
    move(y, 0);
    put(A_NORMAL, "position %s  NAKs %s", output_grouped(stream->position).text,
        describe_amount(stream->naks).text);
    if (stream->skipped_length > 0)
        put(style_of(TROUBLE_LOSING), "  skipped %s", describe_amount(stream->skipped_length).text);
    y = draw_peers(stream, y + 1, LINES - 2) - 1;
    if (stream->publisher_id != ABSENT) {
        move(++y, 0);
        put(A_NORMAL, "publisher: %s", describe_client(snapshot, stream->publisher_id).text);
    }
    for (size_t i = 0; i < stream->readers.count && ++y < LINES - 1; i++) {
        const struct stream_reader *reader = &stream->readers.items[i];
        move(y, 0);
        put(A_NORMAL, "%s: %s, %s behind", reader->is_spy ? "spy" : "subscriber",
            describe_client(snapshot, reader->client_id).text,
            text_rounded_size(reader_lag_length(stream, reader)).text);
    }
}

static void draw_details(const struct snapshot *snapshot, const struct stream_entry *stream, int y)
{
    mvhline(y, 0, ACS_HLINE, COLS - 1);
    move(y + 1, 0);
    put(A_BOLD, "stream %d ", stream->stream_id);
    if (stream->kind != STREAM_WAITING)
        put(A_BOLD, "session %d ", stream->session_id);
    put(A_BOLD, "on %s", stream->channel);
    if (!stream->diagnosis) {
        draw_clients(snapshot, stream, y + 2);
        return;
    }
    y = draw_wrapped(style_of(stream->trouble), stream->diagnosis->text, y + 2, LINES - 1);
    y = draw_wrapped(A_NORMAL, stream->diagnosis->remedy, y, LINES - 1);
    draw_peers(stream, y, LINES - 1);
}

/* A tall terminal has room for more peers and clients. */
static int detail_lines(void)
{
    return max_i32(DETAIL_LINES, LINES / 4);
}

static bool has_room_for_details(void)
{
    return LINES >= HEADING_Y + 2 * DETAIL_LINES;
}

static size_t page_rows(void)
{
    return (size_t)max_i32(LINES - HEADING_Y - 2 - (has_room_for_details() ? detail_lines() : 0),
                           1);
}

void screen_draw(const struct view *view)
{
    erase();
    draw_driver(view);
    draw_headings(view);
    size_t first = view->selected - view->selected % page_rows();
    for (size_t i = first; i < min_size(first + page_rows(), view->rows.count); i++)
        if (move(HEADING_Y + 1 + (int)(i - first), 0) == OK)
            draw_row(view->rows.items[i], i == view->selected);
    if (view->rows.count > 0 && has_room_for_details())
        draw_details(&view->snapshot, view->rows.items[view->selected], LINES - 1 - detail_lines());
    move(LINES - 1, 0);
    put(A_DIM, "up/down select  left/right sort  r reverse  q quit");
    if (view->rows.count > page_rows())
        put(A_DIM, "  %zu of %zu", view->selected + 1, view->rows.count);
    refresh();
}

static void reorder(struct view *view, enum column order, bool reversed)
{
    view->order = order % COLUMNS;
    view->reversed = reversed;
    view_sort(view);
}

static bool terminal_hung_up(void)
{
    struct pollfd input = {.fd = STDIN_FILENO};
    return poll(&input, 1, 0) > 0;
}

bool screen_take_key(struct view *view, int64_t timeout_ns)
{
    timeout((int)clamp_i64(timeout_ns / MILLISECOND_NS + 1, 0, 1000));
    int key = getch();
    switch (key) {
    case KEY_UP:
    case 'k':
        view_move(view, -1);
        break;
    case KEY_DOWN:
    case 'j':
        view_move(view, 1);
        break;
    case KEY_PPAGE:
    case KEY_NPAGE:
        view_move(view, (key == KEY_PPAGE ? -1 : 1) * (int64_t)page_rows());
        break;
    case KEY_HOME:
    case KEY_END:
        view_move(view, key == KEY_HOME ? INT32_MIN : INT32_MAX);
        break;
    case KEY_LEFT:
    case '<':
        reorder(view, view->order + COLUMNS - 1, false);
        break;
    case KEY_RIGHT:
    case '>':
        reorder(view, view->order + 1, false);
        break;
    case 'r':
        reorder(view, view->order, !view->reversed);
        break;
    default:
        return key == ERR ? !terminal_hung_up() : key != 'q';
    }
    return true;
}
