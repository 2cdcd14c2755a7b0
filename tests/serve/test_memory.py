import json
from concurrent.futures import ThreadPoolExecutor

from conftest import example


def test_memory_is_flat_over_100000_requests(server):
    def client(count):
        connection = server.connect()
        for i in range(count):
            if i % 500 == 0:
                added = server.ask("POST", "/examples", example(f"Ana {i}", person="Ana"))
                server.ask("GET", "/suggest")
                server.ask("GET", "/progress")
                server.ask("DELETE", f"/examples/{added['id']}")
            body = json.dumps({"texts": [f"we met Ana {i}"]}) if i % 10 else "{"
            connection.request("POST", "/tag", body.encode())
            reply = connection.getresponse()
            assert reply.read() and reply.status == (200 if i % 10 else 400)

    with ThreadPoolExecutor(4) as clients:
        list(clients.map(client, [2500] * 4))
        before = server.memory()
        list(clients.map(client, [25000] * 4))
    print(f"{before:.1f} MiB, and then {server.memory():.1f}")
    assert server.memory() - before < 3  # 30 bytes a request
