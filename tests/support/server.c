#include "server.h"

#include "support.h"

#include <netinet/in.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static int listener;
static pthread_t server;
static server_answer *answer;

static SSL_CTX *_Atomic tls;
static char url[64];

static void serve_one(BIO *client)
{
    char request[8192] = "", *response;
    size_t length = 0, size;
    while (!strstr(request, "\r\n\r\n") && length + 1 < sizeof request &&
           BIO_read(client, request + length, 1) == 1)
        length++;
    if (length == 0)
        return;
    FILE *stream = open_memstream(&response, &size);
    answer(stream, request);
    fclose(stream);
    BIO_write(client, response, (int)size);
    free(response);
}

static void *serve(void *unused)
{
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, NULL);
    for (int socket; (socket = accept(listener, NULL, NULL)) >= 0;) {
        BIO *client = BIO_new_socket(socket, BIO_CLOSE);
        char first = 0;
        if (recv(socket, &first, 1, MSG_PEEK) == 1 && first == SSL3_RT_HANDSHAKE)
            client = BIO_push(BIO_new_ssl(tls, 0), client);
        serve_one(client);
        BIO_free_all(client);
    }
    return unused;
}

const char *server_certify(const char *path)
{
    EVP_PKEY *key = NULL;
    EVP_PKEY_CTX *maker = EVP_PKEY_CTX_new_id(EVP_PKEY_ED25519, NULL);
    CHECK(EVP_PKEY_keygen_init(maker) == 1 && EVP_PKEY_keygen(maker, &key) == 1, "no key");
    X509 *certificate = X509_new();
    X509_NAME *name = X509_get_subject_name(certificate);
    X509_EXTENSION *address = X509V3_EXT_conf_nid(NULL, NULL, NID_subject_alt_name, "IP:127.0.0.1");
    FILE *file = fopen(path, "w");
    SSL_CTX_free(tls);
    tls = SSL_CTX_new(TLS_server_method());
    CHECK(X509_set_version(certificate, 2) && X509_add_ext(certificate, address, -1) &&
              X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const uint8_t *)"test", -1, -1,
                                         0) &&
              X509_set_issuer_name(certificate, name) && X509_set_pubkey(certificate, key) &&
              X509_gmtime_adj(X509_getm_notBefore(certificate), -60) &&
              X509_gmtime_adj(X509_getm_notAfter(certificate), 3600) &&
              X509_sign(certificate, key, NULL) && PEM_write_X509(file, certificate) &&
              SSL_CTX_use_certificate(tls, certificate) && SSL_CTX_use_PrivateKey(tls, key),
          "no certificate");
    fclose(file);
    X509_EXTENSION_free(address);
    X509_free(certificate);
    EVP_PKEY_free(key);
    EVP_PKEY_CTX_free(maker);
    return format("https%s", url + strlen("http"));
}

const char *server_start(server_answer *with)
{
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
    const int failed = pthread_join(server, NULL) || close(listener);
    SSL_CTX_free(tls);
    return failed;
}
