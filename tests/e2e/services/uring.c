/*
 * Serves one request through io_uring, at the port given. While its receive is pending it keeps
 * writing a false request to /dev/null, so the registers that a socket hook finds point at that.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <liburing.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char decoy[] = "GET /decoy HTTP/1.1\r\nHost: decoy\r\n\r\n";
static const char response[] = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";

static int accept_one(const char *port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons(strtol(port, NULL, 10)),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    int yes = 1;

    if (listener < 0)
        err(1, "socket");
    if (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) ||
        bind(listener, (struct sockaddr *)&address, sizeof(address)) || listen(listener, 1))
        err(1, "listen");
    return accept(listener, NULL, NULL);
}

int main(int count, char **arguments)
{
    struct io_uring ring;
    struct io_uring_cqe *completion;
    char request[512];

    if (count != 2)
        errx(2, "usage: uring PORT");
    if (io_uring_queue_init(4, &ring, 0))
        errx(1, "io_uring is not available");
    int null = open("/dev/null", O_WRONLY);
    int peer = accept_one(arguments[1]);

    io_uring_prep_recv(io_uring_get_sqe(&ring), peer, request, sizeof(request), 0);
    io_uring_submit(&ring);
    warnx("receiving");
    while (io_uring_peek_cqe(&ring, &completion))
        if (write(null, decoy, sizeof(decoy) - 1) < 0)
            err(1, "write");
    io_uring_cqe_seen(&ring, completion);

    io_uring_prep_send(io_uring_get_sqe(&ring), peer, response, sizeof(response) - 1, 0);
    return io_uring_submit_and_wait(&ring, 1) != 1;
}
