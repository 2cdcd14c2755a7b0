#include "serve/http.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define SPARE_FILES ((size_t)64)
/* A client may not read a refusal while it is still sending, so this much is read and dropped. */
#define DRAINED_BYTES (16 * BODY_LIMIT)
#define PATIENCE_SECONDS 5 /* for slow clients, on the way out */

struct connection {
    int socket;
    enum { AWAITED, IN_LANE, ANSWERED, DROPPED } state;
    uint64_t since; /* the last change of that */
};

struct exchange {
    struct request request;
    struct connection *connection;
    size_t n_received;
    bool is_finished;
    char allowed[ALLOWED_SIZE];
};

static void set_state(struct http *http, struct connection *connection, int state)
{
    if (connection->state != DROPPED)
        *connection = (struct connection){ connection->socket, state, ++http->clock };
}

/* Makes room by dropping whichever has kept the server waiting longest. So slow and silent clients
 * cannot shut others out. */
static void drop_slowest(struct http *http)
{
#define TOO_MANY                                                                                   \
    "{\"error\": \"there are too many connections, and this one was the slowest; try again\"}"
    struct connection *slowest = NULL;
    size_t n_live = 0;
    for (size_t i = 0; i < http->connections.count; i++) {
        struct connection *c = http->connections.items[i];
        n_live += c->state != DROPPED;
        if (c->state != DROPPED && c->state != IN_LANE && (!slowest || c->since < slowest->since))
            slowest = c;
    }
    if (n_live <= http->limit || !slowest)
        return;
    char reply[320];
    const int size =
        snprintf(reply, sizeof reply,
                 "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nRetry-After: "
                 "1\r\nContent-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s",
                 strlen(TOO_MANY), TOO_MANY);
    if (slowest->state == AWAITED)
        send(slowest->socket, reply, (size_t)size, MSG_DONTWAIT | MSG_NOSIGNAL);
    shutdown(slowest->socket, SHUT_RDWR);
    slowest->state = DROPPED;
}

static void on_connection(void *context, struct MHD_Connection *theirs, void **slot,
                          enum MHD_ConnectionNotificationCode code)
{
    struct http *http = context;
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        struct connection *own = calloc(1, sizeof *own);
        /* NOLINTNEXTLINE(bugprone-sizeof-expression): a list of pointers */
        if (own && list_push(&http->connections, own, &(struct error){ 0 })) {
            own->socket =
                MHD_get_connection_info(theirs, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
            set_state(http, *slot = own, AWAITED);
            drop_slowest(http);
        } else {
            free(own);
        }
    } else if (*slot) {
        size_t i = 0;
        while (http->connections.items[i] != *slot)
            i++;
        http->connections.items[i] = http->connections.items[--http->connections.count];
        free(*slot);
    }
    http->service->n_connections = http->connections.count;
}

static const char *header(struct MHD_Connection *theirs, const char *name)
{
    return MHD_lookup_connection_value(theirs, MHD_HEADER_KIND, name);
}

static enum MHD_Result keep_parameter(void *context, enum MHD_ValueKind kind, const char *key,
                                      const char *value)
{
    (void)kind;
    struct request *request = context;
    return list_push(&request->query, key, &request->err) &&
           list_push(&request->query, value ? value : "", &request->err);
}

static bool admit(const struct http *http, struct exchange *own, struct MHD_Connection *theirs,
                  const char *method, const char *path)
{
    struct request *request = &own->request;
    struct error *err = &request->err, unrouted = { 0 };
    struct sockaddr_storage address = { 0 };
    getsockname(own->connection->socket, (struct sockaddr *)&address,
                &(socklen_t){ sizeof address });
    char *password = NULL, *user = MHD_basic_auth_get_username_password(theirs, &password);
    const struct credentials given = {
        header(theirs, "Host"),           header(theirs, "Origin"),
        header(theirs, "Sec-Fetch-Site"), header(theirs, "Sec-Fetch-Mode"),
        header(theirs, "Authorization"),  password
    };
    route_find(request, method, path, own->allowed, &unrouted);
    access_check(&http->access, request, given, (struct sockaddr *)&address, err);
    MHD_free(user);
    MHD_free(password);
    const enum phase phase = http->service->phase;
    if (error_merge(err, &unrouted) && phase != PHASE_READY)
        request_refuse(request, STATUS_UNAVAILABLE, err,
                       phase == PHASE_STARTING ? "the server is loading; try again in a moment"
                                               : "the server is stopping");
    MHD_get_connection_values(theirs, MHD_GET_ARGUMENT_KIND, keep_parameter, request);
    return !err->failed;
}

static void refuse_size(struct request *request)
{
    if (!request->err.failed)
        request_refuse(request, STATUS_TOO_LARGE, &request->err,
                       "the body has more than %zu MiB; send several requests", BODY_LIMIT >> 20);
}

static enum MHD_Result send_reply(struct http *http, struct exchange *own,
                                  struct MHD_Connection *theirs)
{
    const struct request *request = &own->request;
    const unsigned status = request->status;
    const bool is_json = request->err.failed || !request->route->type;
    const char *const headers[][2] = {
        { "Content-Type", is_json ? "application/json" : request->route->type },
        { "Cache-Control", "no-store" },
        { "X-Content-Type-Options", "nosniff" },
        { "Content-Security-Policy",
          "default-src 'self'; frame-ancestors 'none'; form-action 'none'" },
        { "Allow", status == STATUS_NO_SUCH_METHOD ? own->allowed : NULL },
        { "WWW-Authenticate", status == STATUS_UNAUTHORIZED ? "Basic realm=\"exner\"" : NULL },
        { "Retry-After", status == STATUS_TOO_MANY || status == STATUS_UNAVAILABLE ? "1" : NULL },
    };
    struct MHD_Response *response = MHD_create_response_from_buffer(
        request->reply_size, request->reply, MHD_RESPMEM_PERSISTENT);
    if (!response)
        return MHD_NO;
    for (size_t i = 0; i < COUNT(headers); i++)
        if (headers[i][1])
            MHD_add_response_header(response, headers[i][0], headers[i][1]);
    const enum MHD_Result queued = MHD_queue_response(theirs, status, response);
    MHD_destroy_response(response);
    http->service->n_replies[status / 100]++;
    set_state(http, own->connection, ANSWERED);
    return queued;
}

static void stay_awake(struct request *request)
{
    (void)request;
}

static void wake(struct request *request)
{
    MHD_resume_connection(request->connection);
}

/* Once the body is whole. */
static enum MHD_Result answer(struct http *http, struct exchange *own,
                              struct MHD_Connection *theirs)
{
    struct request *request = &own->request;
    own->is_finished = true;
    if (!request->err.failed &&
        !(request->out = open_memstream(&request->reply, &request->reply_size)))
        error_out_of_memory(&request->err);
    if (request->err.failed || request->route->lane == LANE_NONE) {
        if (!request->err.failed)
            request->route->run(request, &request->err);
        request_finish(request);
        return send_reply(http, own, theirs);
    }
    set_state(http, own->connection, IN_LANE);
    request->on_reply = wake;
    MHD_suspend_connection(theirs);
    if (!lane_add(lane_of(request), request))
        request_finish(request);
    return MHD_YES;
}

/* It is called for the headers, for each piece of the body, at the body's end, and on waking. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *theirs, const char *path,
                                  const char *method, const char *version, const char *piece,
                                  size_t *piece_size, void **slot)
{
    (void)version;
    struct http *http = context;
    struct exchange *own = *slot;
    if (!own) {
        struct connection *connection =
            MHD_get_connection_info(theirs, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
        if (!connection || !(own = *slot = calloc(1, sizeof *own)))
            return MHD_NO;
        http->n_in_flight++;
        own->request =
            (struct request){ http->service, .on_reply = stay_awake, .connection = theirs };
        own->connection = connection;
        set_state(http, connection, AWAITED);
        admit(http, own, theirs, method, path);
        const char *length = header(theirs, "Content-Length");
        const size_t size = length ? strtoull(length, NULL, 10) : 0;
        if (size > BODY_LIMIT)
            refuse_size(&own->request);
        const bool is_hopeless = size > DRAINED_BYTES || header(theirs, "Expect");
        return own->request.err.failed && is_hopeless ? answer(http, own, theirs) : MHD_YES;
    }
    if (*piece_size == 0)
        return own->is_finished ? send_reply(http, own, theirs) : answer(http, own, theirs);
    own->n_received += *piece_size;
    if (own->n_received > BODY_LIMIT)
        refuse_size(&own->request);
    if (!own->request.err.failed)
        char_list_append(&own->request.body, piece, *piece_size, &own->request.err);
    *piece_size = 0;
    return own->n_received <= DRAINED_BYTES;
}

static void on_completed(void *context, struct MHD_Connection *theirs, void **slot,
                         enum MHD_RequestTerminationCode code)
{
    (void)theirs, (void)code;
    struct http *http = context;
    struct exchange *own = *slot;
    if (!own)
        return;
    set_state(http, own->connection, AWAITED);
    request_free(&own->request);
    free(own);
    *slot = NULL;
    http->n_in_flight--;
}

/* On failure: -1. */
static int listen_on(struct http *http, const struct addrinfo *place, struct error *err)
{
    const char *host = http->access.host;
    if (!http->access.token && !address_is_loopback(place->ai_addr)) {
        error_set(err, ERROR_USAGE,
                  "--host: other machines could reach %s, so it needs a token; put a long random "
                  "one in EXNER_TOKEN, or in a file for --token-file",
                  host);
        return -1;
    }
    struct sockaddr_in6 bound = { 0 }; /* IPv4 has its port in the same place */
    const int listener = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener >= 0 &&
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == 0 &&
        bind(listener, place->ai_addr, place->ai_addrlen) == 0 &&
        listen(listener, SOMAXCONN) == 0 &&
        getsockname(listener, (struct sockaddr *)&bound, &(socklen_t){ sizeof bound }) == 0) {
        http->port = ntohs(bound.sin6_port);
        return listener;
    }
    error_set(err, ERROR_NETWORK, "cannot listen on %s, port %zu (%s); give another %s", host,
              http->port, strerror(errno), errno == EADDRNOTAVAIL ? "--host" : "--port");
    if (listener >= 0)
        close(listener);
    return -1;
}

bool http_start(struct http *http, struct error *err)
{
    struct addrinfo *places;
    char port[24];
    snprintf(port, sizeof port, "%zu", http->port);
    const int failure = getaddrinfo(http->access.host, port,
                                    &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &places);
    if (failure)
        return error_set(err, ERROR_NETWORK, "--host: %s: %s; give an address of this machine",
                         http->access.host, gai_strerror(failure));
    const int listener = listen_on(http, places, err);
    freeaddrinfo(places);
    if (listener < 0)
        return false;
    struct rlimit files = { .rlim_cur = RLIM_INFINITY };
    getrlimit(RLIMIT_NOFILE, &files);
    http->limit =
        min_size(CONNECTION_LIMIT, max_size(files.rlim_cur, 2 * SPARE_FILES) - SPARE_FILES);
    http->daemon = MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, http,
        MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)(http->limit + SPARE_FILES / 2), MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, http, MHD_OPTION_NOTIFY_COMPLETED,
        on_completed, http, MHD_OPTION_END);
    return http->daemon || error_set(err, ERROR_NETWORK,
                                     "cannot start serving (%s); raise the "
                                     "limits on files and processes",
                                     strerror(errno));
}

static void await_clients(const struct http *http)
{
    for (const double start = clock_seconds();
         http->n_in_flight > 0 && clock_seconds() - start < PATIENCE_SECONDS;)
        usleep(2000);
}

void http_stop(struct http *http)
{
    http->service->phase = PHASE_STOPPING;
    await_clients(http); /* that are still sending */
    service_stop(http->service);
    await_clients(http); /* that are still reading */
    if (http->daemon)
        MHD_stop_daemon(http->daemon);
    free(http->connections.items);
}
