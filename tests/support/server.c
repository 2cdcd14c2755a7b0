#include "server.h"

#include "support.h"

#include <netinet/in.h>
#include <pthread.h>
#include <unistd.h>

static int listener;
static pthread_t server;
static server_answer *answer;

static void *serve(void *unused)
{
    for (int client; (client = accept(listener, NULL, NULL)) >= 0;) {
        char request[2048] = "";
        size_t length = 0;
        while (!strstr(request, "\r\n\r\n") && length + 1 < sizeof request &&
               read(client, request + length, 1) == 1)
            length++;
        FILE *stream = fdopen(client, "w");
        answer(stream, request);
        fclose(stream);
    }
    return unused;
}

const char *server_start(server_answer *with)
{
    static char url[64];
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
    socklen_t size = sizeof address;
    answer = with;
    listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    CHECK(!bind(listener, (struct sockaddr *)&address, size) && !listen(listener, 8) &&
              !getsockname(listener, (struct sockaddr *)&address, &size) &&
              !pthread_create(&server, NULL, serve, NULL),
          "cannot serve on the loopback address");
    setenv("no_proxy", "127.0.0.1", 1);
    sprintf(url, "http://127.0.0.1:%d/", ntohs(address.sin_port));
    return url;
}

int server_stop(void **state)
{
    (void)state;
    shutdown(listener, SHUT_RDWR);
    return pthread_join(server, NULL) || close(listener);
}
