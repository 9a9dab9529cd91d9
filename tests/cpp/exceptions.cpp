/* A handler that throws: the exception reaches the poll's caller, and no message comes twice. */
#include <skua/client.h>

#include <cstdio>
#include <stdexcept>
#include <string>

static void append(void *context, const void *data, size_t length, const skua_header *)
{
    std::string message(static_cast<const char *>(data), length);
    *static_cast<std::string *>(context) += message;
    if (message == "!")
        throw std::runtime_error("^");
}

int main()
{
    skua_client *client = nullptr;
    skua_publication *publication = nullptr;
    skua_subscription *subscription = nullptr;
    if (skua_connect(nullptr, &client) < 0 ||
        skua_subscription_add(client, "aeron:ipc", 1, 0, &subscription) < 0 ||
        skua_publication_add(client, "aeron:ipc", 1, 0, &publication) < 0 ||
        skua_publication_wait(publication, -1) < 0) {
        std::fprintf(stderr, "%s\n", skua_last_error());
        return 1;
    }
    for (char letter : std::string("ab!c!d"))
        skua_publication_offer(publication, &letter, 1);

    const std::string expected = "ab!^c!^d";
    std::string seen;
    while (seen.size() < expected.size() && skua_subscription_wait(subscription, -1) > 0) {
        try {
            skua_subscription_poll(subscription, append, &seen, 10);
        } catch (const std::runtime_error &error) {
            seen += error.what();
        }
    }
    skua_client_close(client);
    std::printf("saw %s\n", seen.c_str());
    return seen == expected ? 0 : 1;
}
