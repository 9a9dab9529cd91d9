/* Kernels from before December 2021, which count a message's headers against its 64 segments. */
#include "os/socket.h"

#include "wire/frames.h"

#include "os_testing.h"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { OLD_MAX_SEGMENTS = 64, IPV6_AND_UDP_HEADERS_LENGTH = 48 };

static bool is_too_long(const struct msghdr *header)
{
    const struct cmsghdr *control = CMSG_FIRSTHDR(header);
    if (!control)
        return false;
    uint16_t segment_length = 0;
    memcpy(&segment_length, CMSG_DATA(control), sizeof segment_length);
    return header->msg_iov->iov_len + IPV6_AND_UDP_HEADERS_LENGTH >
           (size_t)segment_length * OLD_MAX_SEGMENTS;
}

/* The linker takes this instead of the C library's. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int sendmmsg(int fd, struct mmsghdr *messages, unsigned count, int flags)
{
    (void)count;
    if (!is_too_long(&messages->msg_hdr))
        return (int)syscall(SYS_sendmmsg, fd, messages, 1, flags);
    errno = EINVAL;
    return -1;
}

static void both_offloads_are_found(void **state)
{
    (void)state;
    struct os_offloads offloads;
    os_socket_probe(&offloads);
    assert_true(offloads.segmentation);
    assert_true(offloads.gro);
}

static void a_full_message_of_the_shortest_frames_is_taken(void **state)
{
    (void)state;
    struct wire_rsp_setup frames[OS_MAX_SEGMENTS] = {0};
    struct os_socket_params params = {0};
    struct os_socket_info info;
    assert_true(address_parse_host("127.0.0.1", &params.bind));
    int handle = os_socket_open(&params, &info, &err);
    assert_succeeds(handle);

    struct os_train message = {.destination = &info.local,
                               .spans = &(struct os_span){frames, sizeof frames},
                               .span_count = 1,
                               .segment_length = sizeof *frames};
    assert_int_equal(os_socket_send(handle, &message, 1).accepted, 1);
    os_socket_close(handle);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_offloads_are_found),
        cmocka_unit_test(a_full_message_of_the_shortest_frames_is_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
