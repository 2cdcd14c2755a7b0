#include "serve/access.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <string.h>
#include <strings.h>

/* Any address as IPv6, where those of IPv4 are ::ffff:a.b.c.d. */
static struct in6_addr widen(struct in_addr narrow)
{
    struct in6_addr wide = { .s6_addr = { [10] = 0xff, [11] = 0xff } };
    memcpy(wide.s6_addr + 12, &narrow, sizeof narrow);
    return wide;
}

static struct in6_addr address_of(const struct sockaddr *address)
{
    return address->sa_family == AF_INET ? widen(((const struct sockaddr_in *)address)->sin_addr)
                                         : ((const struct sockaddr_in6 *)address)->sin6_addr;
}

static bool is_loopback(struct in6_addr address)
{
    return IN6_IS_ADDR_LOOPBACK(&address) ||
           (IN6_IS_ADDR_V4MAPPED(&address) && address.s6_addr[12] == 127);
}

bool address_is_loopback(const struct sockaddr *address)
{
    return is_loopback(address_of(address));
}

/* Any other name may be a stranger's, pointed at this address. The port does not matter, since a
 * tunnel changes it. */
static bool is_own_host(const struct access *access, const char *host, const struct sockaddr *own)
{
    const bool is_bracketed = *host == '[';
    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(host + is_bracketed, is_bracketed ? "]" : ":"),
             host + is_bracketed);
    for (size_t i = 0; i < access->names.count; i++)
        if (strcasecmp(name, access->names.items[i]) == 0)
            return true;
    if (strcasecmp(name, "localhost") == 0 || strcasecmp(name, access->host) == 0)
        return true;
    struct in_addr narrow;
    struct in6_addr address, ours = address_of(own);
    if (inet_pton(AF_INET, name, &narrow) == 1)
        address = widen(narrow);
    else if (inet_pton(AF_INET6, name, &address) != 1)
        return false;
    return is_loopback(address) || memcmp(&address, &ours, sizeof ours) == 0;
}

/* A link from another site may open the page, and that is all. */
static bool is_own_origin(const struct request *request, struct credentials given)
{
    if (given.origin) {
        const char *rest = text_starts_with(given.origin, "http://")    ? given.origin + 7
                           : text_starts_with(given.origin, "https://") ? given.origin + 8
                                                                        : "";
        return given.host && strcasecmp(rest, given.host) == 0;
    }
    return !given.fetch_site || strcmp(given.fetch_site, "same-origin") == 0 ||
           strcmp(given.fetch_site, "none") == 0 ||
           (given.fetch_mode && strcmp(given.fetch_mode, "navigate") == 0 && request->route &&
            request->route->lane == LANE_NONE);
}

/* By their digests, so that the time tells nothing of the length either. */
static bool is_token(const char *given, const char *token)
{
    unsigned char a[SHA256_DIGEST_LENGTH], b[SHA256_DIGEST_LENGTH];
    return given && SHA256((const unsigned char *)given, strlen(given), a) &&
           SHA256((const unsigned char *)token, strlen(token), b) &&
           CRYPTO_memcmp(a, b, sizeof a) == 0;
}

bool access_check(const struct access *access, struct request *request, struct credentials given,
                  const struct sockaddr *own, struct error *err)
{
    if (given.host && !is_own_host(access, given.host, own))
        return request_refuse(request, STATUS_FORBIDDEN, err,
                              "this server does not go by that name; if it should, start it with "
                              "--allow-host NAME");
    if (!is_own_origin(request, given))
        return request_refuse(request, STATUS_FORBIDDEN, err,
                              "pages of other sites may not use this server; call it from your own "
                              "server, with no Origin header");
    const bool is_bearer =
        given.authorization && strncasecmp(given.authorization, "Bearer ", 7) == 0;
    return !access->token || (request->route && request->route->is_open) ||
           is_token(is_bearer ? given.authorization + 7 : given.password, access->token) ||
           request_refuse(request, STATUS_UNAUTHORIZED, err,
                          "this server needs its token; send it as `Authorization: Bearer TOKEN`, "
                          "or as the password of any user");
}
